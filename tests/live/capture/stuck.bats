# Threads that cannot be stopped still show their stacks, and run on when their wait ends.

load ../helpers
load ../patient
load ../freezer

setup_file() {
    build_patient
}

assert_frozen_is_dumped() {
    start_patient idle=3 busy
    freeze "$1" "$PATIENT"
    echo "early ping" 1<>"$COMMANDS"
    dump "$PID"
    assert_status 0
    assert_role_frames idle busy
    assert_json 'threads | .kernel_frames != []'
    assert_released
    refute_contains "$(<"$CHART")" "done early"
    thaw
    assert_unharmed
}

is_traced_by() {
    every_thread TracerPid "$1\$" && has_settled
}

start_strace() {
    need_program strace
    spawn strace -f -qq -o /dev/null -p "$PATIENT"
    STRACE=$PID
    wait_until is_traced_by "$STRACE"
}

@test "a vfork parent in state D shows its user stack and its call, and carries on" {
    start_patient idle busy vfork
    dump_patiently "$PID"
    assert_status 0
    assert_role_frames idle busy vfork
    assert_json 'thread("vfork") | .state == "D" and .capture == "no-stop" and (.syscall.name | test("vfork|clone"))'
    tell release
    wait_until has_said "carried on"
    assert_unharmed
}

@test "a thread in state D shows the kernel's own account of its stack; a sleeper does with -k" {
    need_root
    start_patient idle vfork
    for role in vfork idle; do
        tid=$(tid_named "$PID" $role)
        truth=$(sed 's/^[^ ]* //; s/+.*//' "/proc/$PID/task/$tid/stack")
        dump "$PID"
        if [[ $role == idle ]]; then
            assert_json 'thread("idle").kernel_frames == []'
            dump -k "$PID"
        fi
        assert_equal "$(query "thread($tid).kernel_frames[].function")" "$truth"
    done
}

@test "the waits for 200 threads that never stop overlap" {
    start_patient vfork=200 busy
    # One after the other they would take 100 s, and the deadline would cut them off.
    for mode in --no-source --stop-all; do
        dump --stop-timeout 0.5 "$mode" "$PID"
        assert_status 0
        assert_json '[threads | select(.name == "vfork" and .capture == "no-stop")] | length == 200'
        assert_role_frames vfork
    done
    tell release
    wait_until has_said "carried on" 200
    assert_unharmed
}

@test "a thread that did not stop in time runs on if it wakes while vstack is still at work" {
    PATH=$PATH:/sbin ldconfig -p | grep -q libdebuginfod.so.1 || skip "needs libdebuginfod"
    # After the capture, vstack asks about a stripped program, and waits for a server that never answers.
    build_as stripped waits/hiccups.c -s -Wl,--build-id
    start "$BIN/stripped" retrying
    stripped=$PID
    start python3 "$TARGETS/names/symbol_server.py" "$BATS_TEST_TMPDIR" silent
    port=${READY[0]}
    export DEBUGINFOD_URLS=http://127.0.0.1:$port DEBUGINFOD_CACHE_PATH=$BATS_TEST_TMPDIR/cache no_proxy=127.0.0.1
    start_patient vfork
    start_vstack --stop-all --debuginfod --timeout 5m "$PATIENT" "$stripped"
    vstack=$PID
    wait_until grep -q "$(printf '0100007F:%04X 01' "$port")" /proc/net/tcp # an established connection
    worker=$(pgrep -P "$vstack")
    tell release
    wait_until has_said "carried on"
    assert_equal "$(pgrep -P "$vstack")" "$worker"
}

@test "a process in a frozen cgroup of version 1 is dumped and stays frozen" {
    assert_frozen_is_dumped 1
}

@test "a process in a frozen cgroup of version 2 is dumped and stays frozen" {
    assert_frozen_is_dumped 2
}

@test "a process that strace holds is read as it sleeps, and strace keeps it" {
    start_patient idle=3
    start_strace
    for mode in --no-source --stop-all; do
        dump "$mode" "$PATIENT"
        assert_status 0
        assert_role_frames idle
        assert_json 'threads | .capture == "no-stop"'
    done
    is_traced_by "$STRACE"
    tell ping
}

@test "a running thread that strace holds names the tracer, and has no stack without saying so" {
    start_patient idle busy
    start_strace
    dump "$PATIENT"
    assert_role_frames idle
    assert_json 'thread("busy") | if .frames == [] then $status == 3 and (.note | contains($tracer))
        else has_frames(["toil"]) end' --arg tracer "$STRACE" --argjson status "$status"
    is_traced_by "$STRACE"
}

@test "a process that gdb has stopped is dumped, and stays with gdb" {
    need_program gdb
    start_patient idle busy
    spawn gdb -nx -batch -readnever -p "$PATIENT" -ex 'shell echo ready; exec sleep 100'
    wait_until grep -q '^ready' "$LOG"
    dump "$PATIENT"
    assert_status 0
    assert_role_frames idle busy
    all_in_state t
}

@test "a thread that is caught on its way out of a signal handler shows what the signal interrupted" {
    need_program gdb
    need_arch x86_64
    start_patient signals
    DUMP=$BATS_TEST_TMPDIR/dump.json
    # Seven bytes into the trampoline stands its system call.
    timeout 60 gdb -nx -batch -readnever -p "$PID" -ex 'handle SIG34 SIG35 nostop noprint' -ex 'tbreak on_signal' \
        -ex continue -ex up -ex 'tbreak *$pc + 7' -ex continue -ex "shell $VSTACK --json -o $DUMP $PID"
    assert_json 'any(threads; .frames[1].method == "signal")'
    assert_json 'threads | select(.name | startswith("signal")) | .complete'
}

@test "a thread that the kernel runs for io_uring has no user stack, which is no failure" {
    start_patient idle io_uring
    has_said "no io_uring" && skip "needs io_uring"
    wait_until grep -q '^iou-' "/proc/$PID"/task/*/comm
    for mode in --no-source --stop-all; do
        dump --stop-timeout 5 "$mode" "$PID"
        assert_status 0
        assert_json 'threads | select(.name | startswith("iou-")) | .frames == []'
    done
    assert_unharmed
}
