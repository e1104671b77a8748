# The target changes or ends while it is being dumped.

load ../helpers
load ../patient

setup_file() {
    build_patient
}

# All, some or nothing may be captured, but what is printed is whole and no deadline was needed.
assert_orderly_end() {
    [[ $status == [013] ]] || fail "status $status" "$stderr"
    [[ $status == 1 && -z $output ]] || assert_json '.format == "vstack-dump"'
    refute_contains "$stderr" deadline
    refute_contains "$stderr" crashed
}

@test "threads that come and go do not make a dump partial, and none is listed twice" {
    start_patient idle=3 churn=2
    for _ in {1..12}; do
        for mode in --no-group --stop-all; do
            dump_patiently "$mode" "$PID"
            assert_status 0
            assert_json '[threads.tid] | length == (unique | length)'
        done
    done
    assert_role_frames idle
    assert_unharmed
}

# The steps grow, since vstack may read /proc many times while it waits for a running thread.
exit_at_each() {
    local step
    LAUNCH=(bash -c '"$@" & echo "pid $!"; wait $!; echo "status $?"' -)
    for ((step = 1; ; step += 1 + step / 4)); do
        start_patient idle busy
        wait_until has_said '^pid'
        PATIENT=$(sed -n 's/^pid //p' "$CHART")
        TRIP_AT=$step trip "$1" "echo 1 exit-after-us 0 1<>$COMMANDS; sleep 0.05" \
            dump_patiently "$PATIENT"
        has_tripped || break
        assert_orderly_end
        wait_until has_said '^status 42$'
    done
    ((step > 4))
}

@test "a target that exits at any step of a dump gives its parent its own status" {
    exit_at_each pread
    exit_at_each ptrace
}

@test "a target that is killed while all its threads are held can end" {
    for step in 2 6 9; do
        start_patient idle=2 busy
        disown "$PID"
        TRIP_AT=$step trip ptrace "kill -KILL $PID" dump_patiently --stop-all "$PID"
        has_tripped
        assert_orderly_end
        wait_until test ! -e "/proc/$PID"
    done
}

@test "a target that calls exec from a second thread, over and over, goes on doing so" {
    start_patient idle=2 busy exec
    for _ in {1..15}; do
        for mode in --no-group --stop-all; do
            dump --no-source "$mode" "$PID"
            assert_orderly_end
        done
    done
    assert_released
    wait_until has_said ready $(($(grep -c ready "$CHART") + 3))
}

@test "the threads of a process whose main thread has exited have their stacks" {
    start_patient idle busy no-main
    wait_until in_state "$PID" Z
    for mode in --no-group --stop-all; do
        dump_patiently "$mode" "$PID"
        assert_status 0
        assert_role_frames idle busy
        assert_json 'thread($pid) | .state == "Z" and .frames == []' --argjson pid "$PID"
        assert_json '.processes[0] | .cmdline != [] and .memory.rss_bytes > 0'
    done
    assert_unharmed
}

is_exiting() {
    (($(cut -d' ' -f9 "/proc/$1/stat") & 4))
}

# The first process of a PID namespace stays in exit, asleep, until the others have been reaped.
@test "a process that is inside exit does not make a dump partial" {
    need_root
    start python3 -c 'import ctypes, os, signal
if ctypes.CDLL(None).unshare(0x20000000):
    print("ready", flush=True)
    signal.pause()
first = os.fork() or signal.pause()
os.fork() or os._exit(0)
os.kill(first, signal.SIGKILL)
print("ready", first, flush=True)
signal.pause()'
    [[ ${READY[0]:-} ]] || skip "needs PID namespaces"
    wait_until is_exiting "${READY[0]}"
    dump --no-source --tree "$PID"
    assert_status 0
    assert_json 'thread($tid) | .kernel_only and (.note | test("exiting"))' --argjson tid "${READY[0]}"
}

@test "workers that come and go do not make a dump of their tree partial" {
    start python3 -c 'import os
print("ready", flush=True)
while True:
    workers = [os.fork() or os._exit(0) for _ in range(4)]
    for worker in workers:
        os.waitpid(worker, 0)'
    need_root # to sample them
    for _ in {1..20}; do
        dump_patiently --tree "$PID"
        assert_status 0
    done
}

@test "a zombie is called one, and is left for its parent" {
    start python3 -c 'import os, signal
child = os.fork() or os._exit(0)
print("ready", child, flush=True)
signal.pause()'
    wait_until in_state "${READY[0]}" Z
    run_vstack "${READY[0]}"
    assert_status 0
    assert_contains "${output,,}" zombie
    in_state "${READY[0]}" Z
}

@test "two dumps at once both get the sleepers, though one holds every thread" {
    start_patient idle=3 busy
    DUMP=$BATS_TEST_TMPDIR/second.json
    TRIP_AT=11 trip ptrace "$VSTACK --json --no-source -o $DUMP $PID" run_vstack --stop-all --stop-timeout 5 "$PID"
    has_tripped
    assert_contains "$output" idle_thread
    assert_role_frames idle
    assert_unharmed
}
