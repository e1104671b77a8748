# Locks in memory: what each thread waits for, and the cycles and dead owners that follow.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../waits

setup_file() {
    build_target waits/locks.c
    build_as stripped waits/locks.c -static -s
}

build_i386() {
    build_as "$1" waits/locks.c -m32 "${@:2}" 2>/dev/null || skip "needs gcc -m32"
}

build_musl() {
    need_program musl-gcc
    TARGET_CC=musl-gcc build_as musl waits/locks.c
}

# Each row is a thread, its kind of wait, the owner and the lock's symbol.
assert_one_of_each() {
    local thread kind owner symbol
    while IFS=, read -r thread kind owner symbol; do
        [[ $1 == named ]] || symbol=
        assert_wait "$thread" "$kind" "$owner" "$symbol"
    done <<END
mutex,mutex,main,gate
timed,mutex,main,gate
retake,mutex,main,retaken
reader,rwlock,main,written
writer,rwlock,main,written
behind-reader,rwlock,,being_read
second-writer,rwlock,,being_read
condvar,condvar,,inbox
used-condvar,condvar,,used_inbox
semaphore,semaphore,,tickets
barrier,barrier,,lap
once,once,,set_up_once
join,join,initialiser,
stdio,stdio-lock,main,
raw,futex,,impostor
END
    assert_json '[threads | select(.wait.timed).tid] | sort == $tids' --argjson tids "$(ids_of "timed used-condvar")"
    assert_status 0
}

dump_core() {
    need_program gcore
    gcore -o "$BATS_TEST_TMPDIR/core" "$1" >/dev/null 2>&1
    dump "$BATS_TEST_TMPDIR/core.$1"
}

in_container() {
    need_root
    STAGE_IN=(unshare --pid --fork --mount-proc)
    "${STAGE_IN[@]}" true || skip "needs PID namespaces"
}

@test "every kind of lock is recognised, with its name and its owner" {
    stage locks one-of-each
    dump "$PID"
    assert_one_of_each named
}

@test "every kind is recognised in a static program without symbols" {
    stage stripped one-of-each
    dump "$PID"
    assert_one_of_each unnamed
    assert_json 'thread("mutex") | .wait.object == .syscall.args[0]'
}

@test "every kind is recognised in 32-bit programs" {
    build_i386 i386
    stage i386 one-of-each
    dump "$PID"
    assert_one_of_each named
    build_i386 i386-stripped -static -s
    stage i386-stripped one-of-each
    dump "$PID"
    assert_one_of_each unnamed
}

@test "every kind is recognised in a core" {
    stage locks one-of-each
    dump_core "$PID"
    assert_one_of_each named
}

@test "the verdict says which locks it could not analyse" {
    stage locks one-of-each
    run_vstack "$PID"
    assert_contains "$output" "2 threads on rwlock being_read: not analysed"
    refute_contains "${output,,}" "no deadlock"
}

@test "musl's locks have owners only where they record one" {
    build_musl
    stage musl one-of-each
    dump "$PID"
    assert_wait mutex mutex "" gate
    assert_wait join join initialiser
    assert_wait stdio stdio-lock main
    assert_wait raw futex ""
    stage musl cycle recursive
    dump "$PID"
    assert_finding deadlock proven "left right" victim
    stage musl cycle
    dump "$PID"
    assert_finding pile-up suspected "" "right victim"
}

@test "threads that wait for a C++ static are a pile-up, with its maker as the suspect" {
    need_program g++
    build_target waits/statics.cc
    stage statics guard
    dump "$PID"
    assert_wait user once ""
    assert_finding pile-up suspected "" user
    assert_json '[.findings[0].suspects[].tid] == [thread("maker").tid]'
}

@test "a cycle is proven for each type of mutex, with or without symbols" {
    for program in locks stripped; do
        for type in normal recursive checking adaptive robust; do
            stage "$program" cycle "$type"
            dump "$PID"
            assert_finding deadlock proven "left right" victim
            end_started
        done
    done
}

@test "a cycle through a join is proven" {
    stage locks join-cycle
    dump "$PID"
    assert_finding deadlock proven "joiner joined"
}

@test "a cycle with a timeout is only suspected, unless --fail-on asks for it" {
    stage locks cycle timed
    dump "$PID"
    assert_finding deadlock suspected "left right" victim
    assert_evidence "has a timeout"
    dump --fail-on deadlock "$PID"
    assert_status 4
}

@test "the thread that closed a priority-inheritance cycle is blamed" {
    stage locks cycle inheriting
    dump "$PID"
    assert_json 'findings("pile-up")[0].threads | length == 1 and (.[0].tid | IN($pair[]))' \
        --argjson pair "$(ids_of "left right")"
}

@test "a stopped process is still proven to be deadlocked" {
    need_arch x86_64 # arm64 does not show the call that a thread was stopped in
    stage locks cycle
    kill -STOP "$PID"
    wait_until in_state "$PID/$(id_of left)" T
    wait_until has_settled
    dump "$PID"
    assert_status 4
    assert_json '[.findings[].kind] == ["deadlock", "stopped"]'
}

@test "a cycle through shared memory leads into a process that was not named" {
    for type in shared shared-robust; do
        stage locks cycle "$type"
        dump "$PID"
        assert_finding deadlock proven "left right" victim
        assert_json 'thread("right") | .capture == "no-stop" and has_frames(["cross_right"])'
    done
}

@test "one victim alone leads to the cycle that it waits behind" {
    stage locks cycle
    dump "$PID/$(id_of victim | head -n 1)"
    assert_status 4
    assert_json '[threads.name] | sort == ["left", "right", "victim"]'
}

@test "owners in a container are given by our IDs" {
    in_container
    for type in normal shared; do
        stage locks cycle "$type"
        dump "$(id_of main)"
        assert_finding deadlock proven "left right" victim
    done
    stage locks orphan
    dump "$(id_of main)"
    assert_finding dead-owner proven waiter
}

@test "owners are found in a core that was taken from outside the container" {
    in_container
    stage locks queue 3
    dump_core "$(id_of main)"
    assert_finding pile-up suspected holder victim
}

@test "a lock whose owner has ended is proven dead" {
    for lock in mutex rwlock stdio shared; do
        stage locks orphan "$lock"
        dump "$PID"
        assert_finding dead-owner proven waiter
    done
}

@test "a core shows a dead owner, and proves none for a lock that came over a fork" {
    stage locks orphan
    dump_core "$PID"
    assert_json '[.findings[].kind] == ["dead-owner"]'
    assert_json '.findings[0].certainty == "proven" or $waiter < .processes[0].pid' --argjson waiter "$(id_of waiter)"
    stage locks forked
    dump_core "$(id_of child)"
    assert_finding dead-owner suspected waiter
}

@test "a main thread that has left is a dead owner too" {
    stage locks orphan main
    wait_until in_state "$PID" Z
    dump "$PID"
    assert_finding dead-owner proven waiter
}

@test "a lock that another thread held at the fork is dead in the child" {
    stage locks forked another
    dump "$(id_of child)"
    assert_finding dead-owner proven waiter
    assert_evidence forked
}

@test "a lock that the forking thread held belongs to the child's main thread" {
    stage locks forked
    dump "$(id_of child)"
    assert_wait waiter mutex child gate
    assert_json '.findings == []'
}

@test "a child of vfork waits for the living owner in its parent" {
    need_attach
    stage locks vforked
    dump "$(id_of child)"
    assert_wait child mutex holder gate
    assert_status 0
}

@test "once the parent is gone, a lock from before the fork is at most suspected" {
    stage locks forked parent-leaves
    dump "$(id_of child)"
    assert_finding dead-owner suspected waiter
}

@test "three threads behind a holder are a pile-up, two are none, and --min-age waits for it to stand" {
    stage locks queue 2
    dump --fail-on pile-up "$PID"
    assert_status 0
    stage locks queue 3
    dump "$PID"
    assert_finding pile-up suspected holder victim
    dump --fail-on pile-up "$PID"
    assert_status 4
    dump --fail-on pile-up --min-age 1h "$PID"
    assert_status 0
}

@test "the same bug has the same fingerprint in another run, and another bug has another" {
    local prints=()
    for scene in cycle cycle join-cycle; do
        stage locks "$scene"
        dump "$PID"
        prints+=("$(query '.findings[0].fingerprint')")
    done
    assert_equal "${prints[1]}" "${prints[0]}"
    [[ ${prints[2]} != "${prints[0]}" && ${prints[2]} != null ]]
}

@test "a saved dump gives the same verdict after the process is gone" {
    stage locks cycle
    dump "$PID"
    local verdict
    verdict=$(query '.findings | tojson')
    cp "$DUMP" saved.json
    end_started
    dump saved.json
    assert_status 4
    assert_equal "$(query '.findings | tojson')" "$verdict"
}
