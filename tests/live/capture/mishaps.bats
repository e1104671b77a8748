# Whatever becomes of vstack, the target runs on and the user gets what there is.

load ../helpers
load ../patient

setup_file() {
    build_patient
}

setup() {
    ulimit -c 0
}

assert_worker_ends() {
    local worker
    for worker in $(<"$(scratch)/tripped"); do
        wait_until is_gone "$worker"
    done
}

# Runs the shell command before vstack's first call that touches a thread, then before its second, and so on.
at_every_step() {
    local step
    for ((step = 1; ; step++)); do
        TRIP_AT=$step trip ptrace "$1" dump_patiently "${@:2}" "$PATIENT"
        has_tripped || break
        assert_worker_ends
        assert_unharmed
    done
    # A tick of system time spares a running thread its stop. Only that, and no harm, earns a try with a new target.
    ((step > 4)) || { export BATS_TEST_RETRIES=5 && fail "only $step steps were found"; }
}

@test "SIGKILL to all of vstack at each step leaves the target running, with every signal" {
    start_patient signals busy
    at_every_step 'kill -KILL $SUPERVISOR $PPID'
}

@test "the same while every thread is held" {
    start_patient signals
    at_every_step 'kill -KILL $SUPERVISOR $PPID' --stop-all
}

@test "any signal that ends vstack also ends a worker that holds threads" {
    start_patient idle busy
    for signal in KILL TERM HUP QUIT INT USR1 ALRM; do
        TRIP_AT=8 trip ptrace "kill -$signal \$SUPERVISOR; while kill -0 \$PPID; do sleep 0.05; done" \
            dump_patiently --stop-all --timeout 50 "$PID"
        has_tripped
        assert_worker_ends
        assert_unharmed
    done
}

@test "suspending vstack, as Ctrl-Z does, does not keep the target stopped" {
    start_patient idle busy
    TRIP_AT=8 trip ptrace 'kill -STOP -$SUPERVISOR' start_vstack --stop-all --stop-timeout 5 "$PATIENT"
    wait_until in_state "$PID" T
    assert_unharmed
}

@test "Ctrl-C prints what was captured" {
    start_patient idle=2
    first=$PID
    start_patient busy
    trip ptrace 'kill -INT $SUPERVISOR; while kill -0 $PPID; do sleep 0.05; done' dump "$first" "$PID"
    assert_status 3
    assert_contains "$stderr" interrupted
    assert_json 'threads | select(.name == "idle") | .frames | length > 3'
    assert_all_threads_listed
    assert_worker_ends
    assert_unharmed
}

@test "Ctrl-C cuts a watch short" {
    start_patient idle
    VSTACK_PREFIX=(timeout --preserve-status -s INT 2)
    dump --watch 10m "$PID"
    [[ $status == [03] ]]
    assert_role_frames idle
}

@test "a worker that stands still while it holds threads is ended by the deadline, and the threads are listed" {
    start_patient idle busy
    TRIP_AT=8 assert_ends_within 3 trip ptrace 'kill -STOP $PPID' dump --stop-all --timeout 2 "$PID"
    has_tripped
    assert_all_threads_listed
    assert_json '[threads.frames != []] | all or $status == 3' --argjson status "$status"
    assert_contains "$stderr" "vstack: "
    assert_worker_ends
    assert_unharmed
}

@test "a deadline too short for the work gives valid, partial output" {
    start_patient idle=2000
    assert_ends_within 2 dump --timeout 20ms "$PID"
    [[ $status == [13] ]]
    assert_contains "$stderr" deadline
    [[ $status == 1 ]] || assert_json 'any(.notices[]; .message | contains("deadline"))'
    assert_unharmed
}

@test "a crash over one library costs only that library's names" {
    start_patient idle "plugin=$BIN/plugin.so"
    TRIP_FILE=plugin.so trip mmap 'kill -ABRT $PPID' dump "$PID"
    has_tripped
    assert_contains "$stderr" plugin.so
    assert_contains "$stderr" SIGABRT
    assert_role_frames idle
    assert_json 'thread("idle").frames[] | select(.function == "rest") | .line'
    assert_json 'thread("plugin") | has_frames(["rest"]) and any(.frames[].module; endswith("/plugin.so"))'
    assert_unharmed
}

@test "a worker that is killed once, as for want of memory, is replaced" {
    start_patient idle busy
    trip ptrace "mkdir $BATS_TEST_TMPDIR/once && kill -KILL \$PPID" dump_patiently "$PID"
    has_tripped
    assert_all_threads_listed
    assert_role_frames idle
    assert_contains "$stderr" SIGKILL
    assert_unharmed
}

@test "2,000 threads are dumped with 32 descriptors" {
    start_patient idle=2000 busy
    VSTACK_PREFIX=(prlimit --nofile=32)
    for mode in --no-source --stop-all; do
        dump --timeout 50 --stop-timeout 5 "$mode" "$PID"
        assert_status 0
        assert_all_threads_listed
        assert_role_frames idle busy
    done
    assert_unharmed
}

@test "with too few descriptors, no live thread or process is said to be gone" {
    start_patient idle=30
    for limit in {6..20}; do
        VSTACK_PREFIX=(prlimit "--nofile=$limit")
        run_vstack --no-source "$PID"
        refute_contains "$output$stderr" exited
        [[ $output != *"not read: Too many"* ]] || refute_contains "$output" "No findings"
    done
    assert_status 0
    assert_contains "$output" idle_thread
}

@test "40 processes are dumped with 32 descriptors" {
    start bash -c 'for i in {1..40}; do cp "$1" "$2/plugin$i.so"; mkfifo "$2/$i"
        "$0" "$2/$i" "plugin=$2/plugin$i.so" | sed -u s/ready/up/ & done; echo ready; wait' \
        "$BIN/patient" "$BIN/plugin.so" "$BATS_TEST_TMPDIR"
    CHART=$LOG
    need_attach
    wait_until has_said up 40
    VSTACK_PREFIX=(prlimit --nofile=32)
    dump --timeout 50 --tree "$PID"
    assert_status 0
    assert_json '[threads | select(has_frames(["plugin_relay", "plugin_call"]))] | length == 40'
}

@test "vstack works with stdin and stderr closed, and with SIGCHLD ignored" {
    start_patient idle busy
    VSTACK_PREFIX=(bash -c 'exec env --ignore-signal=CHLD "$@" <&- 2>&-' -)
    dump_patiently "$PID"
    assert_status 0
    assert_role_frames idle busy
}

@test "a short soak does no harm" {
    build_target observe/forbid.c -lseccomp
    run python3 "$TOP/tests/soak/soak.py" --dumps 60 "$VSTACK" "$BIN/patient" "$BIN/forbid"
    assert_status 0
    assert_contains "$output" "0 faults in 60 dumps"
}
