# A target cannot tell that it was dumped.

load ../helpers
load ../patient

setup_file() {
    build_patient
    PATIENT_NAME=framed build_patient -fno-omit-frame-pointer
}

assert_fragile_calls_go_on() {
    start_patient fragile
    for _ in 1 2 3; do
        dump "$PID"
        assert_status 0
        assert_json '[threads | select(.name | startswith("in_"))] | length >= 7'
        assert_json 'threads | select(.name | startswith("in_")) | .name as $call
            | .capture == "no-stop" and .complete
            and (has_frames([$call, "fragile_thread"]) or ($machine == "aarch64" and has_frames(["??", "fragile_thread"])))
            and (has_frames(["litter_the_stack"]) | not)'
    done
    assert_unharmed
}

switches() {
    grep -h ctxt_switches "/proc/$PATIENT"/task/*/status
}

dump_until_timer_expires() {
    dump --no-source "$PID"
    assert_status 0
    has_said "timer expired" 2
}

has_slept_for() {
    dump --no-source "$PID"
    [[ $(query '[threads | select(.name == "idle") | .last_ran_ms >= $ms] | all' --argjson ms "$1") == true ]]
}

@test "the patient does notice a stop: --stop-all cuts its blocked write short" {
    start_patient fragile
    dump_patiently --stop-all "$PID"
    wait_until has_said "harm: in_pipe_write returned"
}

@test "calls that a stop would end early go on, and their stacks are whole" {
    assert_fragile_calls_go_on
}

@test "the same with frame pointers, which /proc does not show, and stale frames on the stack" {
    PATIENT_NAME=framed assert_fragile_calls_go_on
}

@test "a busy event loop never sees EINTR" {
    start_patient events=3
    for _ in {1..40}; do
        dump_patiently "$PID"
        assert_status 0
    done
    assert_role_frames events
    assert_unharmed
}

assert_writers_go_on() {
    start_patient writers
    for _ in {1..40}; do
        dump_patiently "$PID"
    done
    assert_json 'thread("writer") | .frames != [] or .note'
    assert_unharmed
}

@test "a busy writer's blocking writes are never cut short" {
    assert_writers_go_on
}

@test "the same where perf events are forbidden" {
    forbid_perf_events
    assert_writers_go_on
}

assert_bulk_transfers_go_on() {
    local kind
    for kind in send sendmsg pipe sendfile waitall zero urandom getrandom; do
        start_patient "bulk=$kind"
        for _ in {1..3}; do
            dump --no-source "$PID/$(tid_named "$PID" bulk)"
            assert_json 'threads | .stops == 0 and (any(functions[]; . == "bulk_thread") or .note)'
        done
        assert_unharmed
        end_started
    done
}

@test "a thread that makes large transfers between computing is never stopped" {
    assert_bulk_transfers_go_on
}

@test "nor is it where perf events are forbidden" {
    forbid_perf_events
    assert_bulk_transfers_go_on
}

# A sixth of the stops meet the call.
@test "a getrandom that a stop ends early is made again" {
    need_arch x86_64
    start_patient bulk=getrandom
    for _ in {1..40}; do
        dump_patiently --stop-all --no-source "$PID/$(tid_named "$PID" bulk)"
        assert_json 'threads | .stops > 0 and any(functions[]; . == "bulk_thread")'
    done
    assert_unharmed
}

@test "without perf events, no dump, watch or profile cuts a long read short, and the missing stack is explained" {
    forbid_perf_events
    start_patient zeros
    dump --no-source --watch 0.3 "$PID"
    assert_status 3
    assert_json 'thread("zeros") | .stops == 0 and (.note | test("would cut short"))'
    run_vstack profile -d 0.3 -r 499 "$PID"
    assert_contains "$stderr" "repeated dumps"
    assert_unharmed
}

@test "a thread that computes is stopped for a stack that no sample holds" {
    build_target observe/forbid.c -lseccomp
    VSTACK_PREFIX=("$BIN/forbid" bpf)
    start_patient deep
    dump_patiently "$PID"
    assert_json 'thread("deep") | .complete and .stops > 0 and has_frames(["descend", "deep_thread"])'
}

@test "--watch stops a busy thread only a few times, and owns up to each" {
    forbid_perf_events
    start_patient busy
    busy=$PID/$(tid_named "$PID" busy)
    before=$(status_field "$busy" voluntary_ctxt_switches)
    dump_patiently --watch 1 "$PID"
    stops=$(($(status_field "$busy" voluntary_ctxt_switches) - before))
    assert_json 'thread("busy") | .stops == $stops and .stops > 1 and .stops <= 6' --argjson stops "$stops"
    run_vstack "$DUMP"
    assert_contains "$(tr '\n' ' ' <<<"$output")" "Paused 1 thread $stops times"
}

has_system_time() {
    (($(cut -d' ' -f15 "/proc/$PATIENT/task/$1/stat") > 2))
}

@test "a thread that waits for a CPU in the middle of a long read is not stopped for want of a sample" {
    need_root # for perf events
    LAUNCH=(taskset -c "$(first_cpu)")
    start_patient zeros busy
    reader=$(tid_named "$PID" zeros)
    wait_until has_system_time "$reader"
    renice -n 19 -p "$reader"
    for _ in {1..5}; do
        dump --no-source --stop-timeout 0.005 "$PID/$reader"
        assert_json 'threads | .capture == "no-stop" or (.note | test("no CPU"))'
    done
    renice -n 0 -p "$reader"
    dump_patiently "$PID/$reader"
    assert_frames zeros zeros_thread
    assert_unharmed
}

has_user_time() {
    (($(cut -d' ' -f14 "/proc/$PATIENT/task/$1/stat") > 2))
}

is_too_late_to_stop() {
    dump --no-source --stop-timeout 0.001 "$PID/$1"
    ((status == 3))
}

@test "a thread that gets no CPU for its stop says so" {
    forbid_perf_events
    LAUNCH=(taskset -c "$(first_cpu)")
    start_patient busy=4
    starved=$(tid_named "$PID" busy)
    wait_until has_user_time "$starved"
    renice -n 19 -p "$starved"
    wait_until is_too_late_to_stop "$starved"
    assert_json 'threads | .note | test("did not stop in time")'
}

@test "a thread that meets a handler on an alternate stack whenever it gets a CPU has its whole stack sampled" {
    need_root # for perf events
    LAUNCH=(taskset -c "$(first_cpu)")
    VSTACK_PREFIX=("${LAUNCH[@]}")
    start_patient ticked
    for _ in {1..30}; do
        dump_patiently --no-stop "$PID"
        assert_json 'thread("ticked") | .complete and any(functions[]; . == "ticked_thread")'
    done
}

@test "a timeout expires however often its thread is dumped" {
    PATIENT_NAME=framed start_patient timer=700
    wait_until dump_until_timer_expires
    assert_unharmed
}

@test "sleepers are not woken" {
    start_patient idle=4 fragile
    wait_asleep "$PID"
    before=$(switches)
    dump "$PID"
    assert_role_frames idle
    assert_equal "$(switches)" "$before"
}

@test "dumping again and again does not reset how long a thread has slept" {
    for PATIENT_NAME in patient framed; do
        start_patient idle=2
        [[ -e /proc/$PID/sched ]] || skip "needs a kernel with /proc/PID/sched"
        wait_until has_slept_for 1200
    done
}

@test "every signal arrives once, in order and with its value" {
    start_patient signals
    for _ in {1..20}; do
        dump_patiently "$PID"
        assert_status 0
        dump_patiently --stop-all "$PID"
        assert_status 0
    done
    assert_role_frames signaller
    assert_unharmed
}

@test "a thread that is forever entering and leaving a handler has its whole stack at every look" {
    start_patient signals
    for _ in {1..30}; do
        dump_patiently "$PID"
        assert_role_frames signaller
    done
}

@test "a stopped target stays stopped until it is continued" {
    start_patient idle=2 busy
    kill -STOP "$PID"
    wait_until all_in_state T
    echo "early ping" 1<>"$COMMANDS"
    for mode in --no-source --no-stop --stop-all; do
        dump --stop-timeout 5 "$mode" "$PID"
        assert_status 0
        assert_role_frames idle busy
        assert_json 'threads | .state == "T"'
        wait_until all_in_state T
    done
    refute_contains "$(<"$CHART")" "done early"
    kill -CONT "$PID"
    assert_unharmed
}

@test "a SIGSTOP that is sent while a thread is held takes effect" {
    start_patient idle busy
    TRIP_AT=3 trip ptrace "kill -STOP $PID" dump_patiently "$PID"
    has_tripped
    wait_until all_in_state T
    kill -CONT "$PID"
    assert_unharmed
}

@test "a reader that does not read holds up nothing in the target, and uses up none of the deadline" {
    start_patient idle=600 busy
    pipe=$BATS_TEST_TMPDIR/pipe
    mkfifo "$pipe"
    exec {keeper}<>"$pipe" # so that opening either end does not wait for the other
    exec {reader}<"$pipe"
    spawn bash -c 'exec "${@:2}" >"$1"' - "$pipe" "$VSTACK" --json --stop-all --stop-timeout 2 --timeout 3 "$PATIENT"
    wait_until grep -q pipe_w "/proc/$PID/wchan"
    exec {keeper}>&-
    assert_unharmed
    sleep 4 # the deadline and its second of grace
    DUMP=$BATS_TEST_TMPDIR/dump.json
    cat <&"$reader" >"$DUMP"
    assert_all_threads_listed
    assert_role_frames idle
}

@test "a reader that leaves early is a failure to write" {
    start_patient idle=600
    run --separate-stderr bash -o pipefail -c '"$@" | head -c 1' - "$VSTACK" --json "$PID"
    assert_status 1
    assert_equal "$output" "{"
    assert_unharmed
}
