# Short of memory or time, vstack gives up detail first, keeps what it has, and says when it reached no verdict.

load ../helpers
load ../patient

setup_file() {
    build_patient -gsplit-dwarf -gz
    build_target faults/crowd.c
    # A library whose debug info takes 64 MiB to unpack, in a section that is not read as a stream.
    objcopy --dump-section ".debug_abbrev=$BIN/section" "$BIN/plugin.so" "$BIN/large.so"
    head -c 64M < <(yes "$(seq -s ' ' 40)") >>"$BIN/section"
    objcopy --update-section ".debug_abbrev=$BIN/section" "$BIN/large.so"
    objcopy --compress-debug-sections "$BIN/large.so"
    rm "$BIN/section"
}

setup() {
    ulimit -c 0
}

teardown() {
    end_started
    [[ -z ${GROUP:-} ]] || { wait_until rmdir "$GROUP/inner" && rmdir "$GROUP"; }
}

# Targets in ${LAUNCH[@]} and vstack then share a cgroup, whose parent gets the limit.
share_cgroup() {
    local root
    need_root
    ! ldd "$VSTACK" | grep -q 'lib[at]san' || skip "a sanitizer's own memory is not in the budget"
    if root=$(findmnt -nfo TARGET -t cgroup -O memory); then
        root+=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
        LIMIT=memory.limit_in_bytes USAGE=memory.usage_in_bytes EVENTS=memory.oom_control
    else
        root=$(findmnt -nfo TARGET -t cgroup2) && grep -qw memory "$root/cgroup.subtree_control" || root=
        LIMIT=memory.max USAGE=memory.current EVENTS=memory.events
    fi
    [[ -w $root ]] || skip "needs a writable memory cgroup"
    GROUP=$(mktemp -d "$root/vstack-test.XXXXXX")
    mkdir "$GROUP/inner"
    LAUNCH=(sh -c 'echo 0 >"$0" && exec "$@"' "$GROUP/inner/cgroup.procs")
    VSTACK_PREFIX=("${LAUNCH[@]}")
}

leave_mib() {
    echo $(($(<"$GROUP/$USAGE") + ($1 << 20))) >"$GROUP/$LIMIT"
}

assert_nobody_was_killed() {
    assert_equal "$(grep -shx 'oom_kill [1-9].*' "$GROUP"/{,inner/}"$EVENTS")" ""
    in_state "$PID" RS
}

start_crowd() {
    start "${LAUNCH[@]}" "$BIN/crowd" "$@"
    wait_asleep "$PID"
}

@test "in the target's cgroup, inlined calls go first, and the stacks and the verdict stay" {
    share_cgroup
    start_crowd 500 400 64
    leave_mib 32
    run_vstack --timeout 50 -f folded "$PID"
    assert_status 4
    assert_contains "$stderr" "inlined calls are left out"
    refute_contains "$stderr" "memory ran short"
    assert_equal "$(grep -c 'digger;dig;dig' <<<"$output")" 1
    assert_nobody_was_killed
}

@test "with less still, stacks go too, and that is said" {
    share_cgroup
    start_crowd 500 900 64
    for spare in 12 6 3; do
        leave_mib "$spare"
        dump --timeout 50 "$PID"
        assert_contains "$stderr" "memory ran short"
        [[ $status == 1 ]] || assert_json '.partial and .inconclusive'
        assert_nobody_was_killed
    done
}

@test "debug info that does not fit costs only its own module's lines" {
    share_cgroup
    start_patient "plugin=$BIN/large.so"
    leave_mib 32
    dump "$PID"
    assert_status 0
    assert_contains "$stderr" "no lines for $BIN/large.so"
    assert_json 'thread("plugin").frames[] | select(.function == "rest") | .line'
    assert_nobody_was_killed
}

@test "a profile that outgrows the memory ends early" {
    share_cgroup
    start_crowd 500 900 64
    leave_mib 6
    run_vstack profile --wall --duration 15 --timeout 50 "$PID"
    [[ $status == [13] ]]
    assert_contains "$stderr" "memory ran short"
    assert_nobody_was_killed
}

@test "threads with equal stacks each get their inlined calls" {
    start_crowd 6 2 0
    dump "$PID"
    assert_json '[threads | select(has_frames(["fourth", "third", "second", "first", "dig"]))] | length == 6'
    assert_json '[threads | select(has_frames(["fourth"])) | .frames] | unique | length == 4'
}

@test "under any limit on address space, a deadlock is never an all-clear" {
    local kib proven=0
    start_crowd 0 0 0
    prlimit --as=$((1 << 30)) "$VSTACK" --version || skip "this build needs much address space"
    for kib in {6000..26000..1000} 1000000; do
        VSTACK_PREFIX=(prlimit "--as=$((kib << 10))")
        run_vstack "$PID"
        ((status != 0)) || fail "status 0 with $kib KiB" "$stderr"
        refute_contains "$output" "No findings"
        proven=$((proven + (status == 4)))
    done
    ((proven))
}

start_pipe_reader() {
    start bash -c 'sleep 1000 | cat & echo ready $!; wait'
    READER=${READY[0]}
    need_attach
    wait_until grep -qx cat "/proc/$READER/comm"
    wait_asleep "$READER"
}

@test "a step of the waits that is given up leaves no verdict, in every format and when reopened" {
    start_pipe_reader
    dump "$READER"
    assert_status 0
    assert_json '.inconclusive == false'
    TRIP_FILE=fdinfo trip openat 'kill -ABRT $PPID' dump "$READER"
    has_tripped
    assert_status 3
    assert_json '.inconclusive and .partial and all(threads; .frames != [])'
    for format in text html dot; do
        run_vstack -f "$format" "$DUMP"
        assert_status 3
        assert_contains "$output" "No verdict"
        refute_contains "$output" "No findings"
    done
}

@test "so do waits that are cut short" {
    start_pipe_reader
    TRIP_FILE=fdinfo trip openat 'kill -INT $SUPERVISOR; while kill -0 $PPID; do sleep 0.05; done' run_vstack "$READER"
    assert_status 3
    assert_contains "$output" "No verdict"
}

@test "a failure in the debug info does not cost the verdict" {
    start_patient idle
    TRIP_FILE=.dwo trip mmap 'kill -ABRT $PPID' dump "$PID"
    assert_contains "$stderr" "gave up"
    assert_status 0
    assert_role_frames idle
}

@test "what was captured is kept when the fresh start after a late failure finds less" {
    start_patient idle
    TRIP_FILE=.dwo trip mmap "kill -KILL $PID; while grep -qs . /proc/$PID/maps; do sleep 0.02; done; kill -ABRT \$PPID" \
        dump "$PID"
    assert_status 3
    assert_contains "$stderr" "a fresh start captured less"
    assert_role_frames idle
    assert_json '.inconclusive == false'
}

@test "debug info that is stuck under --args costs only the values" {
    start_patient idle
    TRIP_FILE=.dwo trip mmap 'while kill -0 $PPID; do sleep 0.05; done 2>&-' dump --args --no-source "$PID"
    assert_contains "$stderr" "gave up looking for the split debug info of "
    assert_role_frames idle
    assert_json '.inconclusive == false'
}

@test "a small module gets its lines before a large one's debug info is unpacked" {
    start_patient "plugin=$BIN/large.so"
    VSTACK_PREFIX=(taskset -c "$(first_cpu)")
    TRIP_FILE=.dwo trip mmap "grep RssAnon /proc/\$PPID/status >$(scratch)/memory" dump --timeout 50 "$PID"
    read -r _ kib _ <"$(scratch)/memory"
    ((kib < 60000)) || fail "$kib KiB were in use by then"
    assert_json 'thread("plugin").frames[] | select(.function == "plugin_call" or .function == "rest") | .line'
}
