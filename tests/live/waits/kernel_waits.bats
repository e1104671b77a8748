# Waits that the kernel keeps: files and their locks, pipes, sockets and children, and who is at the other end.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../waits
load ../freezer

setup_file() {
    build_target waits/blocked.c
    build_target waits/streams.c
}

assert_one_of_each() {
    local server
    server=127.0.0.1:$(<port)
    assert_wait pipe-in pipe pipe-writer
    assert_wait pipe-out pipe pipe-reader
    assert_wait fifo pipe feeder "$PWD/feed"
    assert_wait fifo-open pipe "" "$PWD/unopened"
    assert_wait tcp socket tcp-server "$server"
    assert_wait unix socket unix-server service.sock
    assert_wait accept socket ""
    assert_wait eventfd other "" "anon_inode:[eventfd]"
    assert_wait select poll "" service.sock
    assert_wait epoll poll "" "$server"
    assert_wait poll poll ""
    assert_json '[thread("poll").wait.polled[].object] == [$server, "anon_inode:[eventfd]"]' --arg server "$server"
    assert_wait sleep sleep ""
    assert_wait child child heir
    assert_json 'thread("any-child").wait.owners | length == 9'
    assert_wait flock file-lock heir "$PWD/whole"
    assert_wait range file-lock tail-holder "$PWD/ranges"
    assert_wait ofd file-lock ofd-holder "$PWD/described"
    assert_json '[threads | select(.wait.timed).name] | sort == ["futex", "poll", "sleep"]'
    assert_json '.findings == []'
}

@test "every kind of wait is decoded, with the process at its other end" {
    stage blocked one-of-each
    dump "$PID"
    assert_one_of_each
}

@test "every kind is decoded in a 32-bit program" {
    build_as i386 waits/blocked.c -m32 2>/dev/null || skip "needs gcc -m32"
    stage i386 one-of-each
    dump "$PID"
    assert_one_of_each
}

@test "every kind is decoded across PID, network and mount namespaces" {
    need_root
    need_program ip
    STAGE_IN=(unshare --pid --net --fork --mount-proc sh -c 'ip link set lo up && exec "$@"' sh)
    "${STAGE_IN[@]}" true || skip "needs namespaces"
    stage blocked one-of-each
    dump "$(id_of main)"
    assert_one_of_each
}

@test "every kind is decoded without privilege" {
    need_other_user
    chmod -R a+rX "$BATS_FILE_TMPDIR"
    STAGE_IN=("${AS_NOBODY[@]}")
    stage blocked one-of-each
    as_nobody dump "$PID"
    assert_one_of_each
}

@test "the call behind restart_syscall is named" {
    stage blocked one-of-each
    kill -STOP "$PID"
    wait_until in_state "$PID/$(id_of sleep)" T
    wait_until has_settled
    kill -CONT "$PID"
    wait_until has_settled
    dump "$PID"
    assert_json '[thread("sleep", "futex").syscall.name] == ["clock_nanosleep", "futex"]'
    assert_json 'thread("poll").syscall.name | IN("poll", "ppoll")'
    assert_one_of_each
}

@test "holders of locks join the dump, and the other ends of idle waits do not" {
    stage blocked one-of-each
    dump "$PID"
    assert_json '[.processes[].name] | sort == ["heir", "main", "ofd-holder", "pipe-reader", "tail-holder"]'
}

@test "a cycle of file locks is proven" {
    need_whole_view
    for family in flock ofd; do
        stage blocked file-cycle "$family"
        dump "$PID"
        assert_finding deadlock proven "main other"
        end_started
    done
}

@test "a cycle that a timer's signal could end is only suspected" {
    [[ -e /proc/self/timers ]] || skip "needs /proc/PID/timers"
    stage blocked file-cycle timer
    dump "$PID"
    assert_finding deadlock suspected "main other"
}

@test "a wait for a file lock, a child or a pipe is only suspected in a process that catches SIGALRM" {
    need_whole_view
    stage blocked file-cycle alarm
    dump "$PID"
    assert_finding deadlock suspected "main other"
    assert_evidence SIGALRM
    for catcher in parent child; do
        stage streams full-pipe "$catcher"
        dump "$PID"
        assert_finding deadlock suspected "main child"
        assert_evidence SIGALRM
    done
}

@test "a wait is only suspected while a child's exit can end it through a handler" {
    need_whole_view
    stage streams full-pipe second-child
    dump "$PID"
    assert_finding deadlock suspected "main child"
    assert_evidence SIGCHLD
}

@test "inside a container, a pipe of its first process may be shared with the outside" {
    need_root
    STAGE_IN=(unshare --pid --fork --mount-proc)
    "${STAGE_IN[@]}" true || skip "needs PID namespaces"
    stage streams full-pipe
    VSTACK_PREFIX=(nsenter --pid --mount --target "$(id_of main)")
    dump 1
    assert_status 0
    assert_evidence "outside this PID namespace"
}

# assert_zero_copy pipe|socket read|write CALL...
assert_zero_copy() {
    local call
    need_whole_view
    for call in "${@:3}"; do
        stage streams zero-copy "$call,$1,$2"
        dump "$PID"
        assert_wait child "$1" main
        assert_json '(thread("child").wait.detail == "to write") == ($way == "write")' --arg way "$2"
        assert_finding deadlock proven "main child"
        end_started
    done
}

@test "a deadlock on a full pipe is proven, whichever call writes" {
    assert_zero_copy pipe write sendfile splice-file splice tee vmsplice vector
}

@test "a deadlock on an empty pipe is proven, whichever call reads" {
    assert_zero_copy pipe read splice-file splice tee vmsplice vector
}

@test "a deadlock on a socket is proven through sendfile and splice" {
    ! grep -q 'net_cls\|net_prio' /proc/self/cgroup || skip "sockets are not asked for timeouts under network cgroups"
    assert_zero_copy socket write sendfile splice
    assert_zero_copy socket read splice
}

@test "a FIFO that sendfile fills has its reader named" {
    stage streams zero-copy sendfile,fifo,write
    dump "$PID"
    assert_wait child pipe main "$PWD/fifo"
    assert_finding deadlock suspected "main child"
}

# dump_without_wchan PID [COMMAND]: as on x86 before Linux 5.16, and after COMMAND in a mount namespace of its own.
dump_without_wchan() {
    need_root
    unshare --mount true || skip "needs mount namespaces"
    printf 0 >zero
    VSTACK_PREFIX=(unshare --mount --propagation private sh -ec
        "mount --no-mtab --bind zero /proc/$1/task/$1/wchan; mount --no-mtab --bind /dev/null /proc/$1/task/$1/stack
        ${2:-:}; exec \"\$@\"" sh)
    dump "$PID"
    VSTACK_PREFIX=()
}

@test "without a wchan, sendfile from a file still waits for its pipe, and tee for either" {
    stage streams zero-copy sendfile,pipe,write
    dump_without_wchan "$(id_of child)"
    assert_wait child pipe main
    stage streams zero-copy tee,pipe,write
    PID=$(id_of child)
    dump_without_wchan "$PID"
    assert_json 'thread("child").wait | .kind == "other" and (.object | test("^pipe.* or pipe"))'
}

@test "without a view of all descriptors, a cycle of file locks is only suspected" {
    need_other_user
    chmod -R a+rX "$BATS_FILE_TMPDIR"
    STAGE_IN=("${AS_NOBODY[@]}")
    stage blocked file-cycle
    as_nobody dump "$PID"
    assert_finding deadlock suspected "main other"
    assert_evidence "could not be looked into"
}

@test "a parent that waits for a child whose output it does not read is proven from either side" {
    need_whole_view
    stage blocked unread-output
    for name in main child; do
        dump "$(id_of $name)"
        assert_finding deadlock proven "main child"
    done
}

@test "it is only suspected while another thread could read the pipe" {
    stage blocked unread-output helper
    dump "$PID"
    assert_finding deadlock suspected "main child"
    assert_evidence '"helper" could end a wait'
}

@test "two processes that both read, or both write, are a cycle, but not a proven one with a timeout" {
    need_whole_view
    ! grep -q 'net_cls\|net_prio' /proc/self/cgroup || skip "sockets are not asked for timeouts under network cgroups"
    for way in read write; do
        stage blocked standoff "$way"
        dump "$PID"
        assert_finding deadlock proven "main other"
    done
    stage blocked standoff timed
    dump "$PID"
    assert_finding deadlock suspected "main other"
    assert_evidence "has a timeout"
}

@test "a pipe that a waiting parent keeps open is proven, unless its signal handler could use it" {
    need_whole_view
    stage blocked lifeline
    dump "$PID"
    assert_finding deadlock proven "main child"
    stage blocked lifeline handled
    dump "$PID"
    assert_finding deadlock suspected "main child"
}

@test "a process that reads its own pipe is idle if a signal handler or a newcomer could write to it" {
    need_whole_view
    for way in fifo handler; do
        stage blocked own-input "$way"
        dump "$PID"
        assert_wait main pipe main
        assert_json '.findings == []'
    done
    stage blocked own-input pipe
    dump "$PID"
    assert_finding deadlock proven main
}

@test "a holder that is closed to us is found in the kernel's table of locks" {
    need_other_user
    need_no_yama
    need_program flock
    chmod -R a+rX "$BATS_FILE_TMPDIR"
    cd "$BATS_TEST_TMPDIR"
    install -m 666 /dev/null shared.lock
    start flock --no-fork shared.lock sh -c 'echo ready; exec sleep 600'
    local holder=$PID
    spawn "${AS_NOBODY[@]}" flock shared.lock true
    wait_until grep -q -- "-> FLOCK .* $PID " /proc/locks
    as_nobody dump "$PID"
    assert_status 0
    assert_json '.processes[0].threads[0].wait.owners == [{pid: $holder, tid: null}]' --argjson holder "$holder"
}

@test "a stopped holder is named with those behind it, and stays stopped" {
    stage blocked behind-holder
    kill -STOP "$(id_of holder)"
    wait_until in_state "$(id_of holder)" T
    dump "$PID"
    assert_json '[.findings[].kind] == ["stopped", "pile-up"]'
    assert_json '.findings[0] | (.victims | length) == 3 and .advice == "let it go on: kill -CONT \(.threads[0].pid)"'
    in_state "$(id_of holder)" T
}

assert_frozen_holder() {
    stage blocked behind-holder
    freeze "$1" "$(id_of holder)"
    dump "$PID"
    thaw
    assert_json 'thread("holder").wait | .kind == "frozen" and (.object | endswith($group))' --arg group "${CGROUP##*/}"
    assert_json '.findings[0] | .kind == "stopped" and (.summary | contains("is frozen, and holds up 3 threads"))'
}

@test "a holder in a frozen cgroup of version 1 is named" {
    assert_frozen_holder 1
}

@test "a holder in a frozen cgroup of version 2 is named" {
    assert_frozen_holder 2
}

assert_frozen_child() {
    stage streams full-pipe
    freeze "$1" "$(id_of child)"
    dump_without_wchan "$(id_of child)"
    assert_status 0
    dump_without_wchan "$(id_of child)" "mount -t tmpfs none ${CGROUP%/*}"
    assert_status 0
    assert_json 'findings("deadlock") | length == 1'
    PID=$(id_of child)
    dump_without_wchan "$PID"
    assert_json 'thread("child").wait.kind == "frozen"'
}

@test "a child that is frozen by version 1 is in no proof, also without a wchan or a view of its cgroup" {
    assert_frozen_child 1
}

@test "a child that is frozen by version 2 is in no proof, also without a wchan or a view of its cgroup" {
    assert_frozen_child 2
}

@test "a vfork parent is uninterruptible, and its child is named" {
    stage blocked vfork
    wait_until in_state "$PID/$(id_of parent | head -n 1)" D
    dump "$PID"
    assert_json 'findings("uninterruptible")[0].summary | test("uninterruptible .*in (vfork|clone)")'
    assert_json 'thread("parent").wait | .kind == "child" and .owners[0].pid == $child' --argjson child "$(pgrep -P "$PID")"
}

@test "a wait on a hung FUSE mount names the path, the mount and its server" {
    need_root
    [[ -w /dev/fuse ]] || skip "needs FUSE"
    unshare --mount true || skip "needs mount namespaces"
    # shellcheck disable=SC2046 # a list of flags
    build_target faults/moodyfs.c $(pkg-config --cflags --libs fuse3)
    mkdir "$BATS_TEST_TMPDIR"/{store,mount}
    start unshare --mount --propagation private "$BIN/moodyfs" "$BATS_TEST_TMPDIR"/{store,mount}
    local server=$PID server_log=$LOG
    touch "$BATS_TEST_TMPDIR/store/hang"
    STAGE_IN=(nsenter --mount --target "$server" env --chdir "$BATS_TEST_TMPDIR")
    stage blocked open mount/report
    wait_until grep -q holding "$server_log"
    dump "$PID"
    assert_status 0
    assert_json 'thread("opener").wait | .kind == "file" and .object == "\($here)/mount/report"
        and .mount.point == "\($here)/mount" and (.mount.type | startswith("fuse"))' --arg here "$PWD"
    if grep -qs fuse_connection "/proc/$server"/fdinfo/*; then
        assert_json 'thread("opener").wait.mount.server == $server' --argjson server "$server"
    fi
}
