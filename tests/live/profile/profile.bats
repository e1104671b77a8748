# vstack profile, on a program without frame pointers whose use of time is known.

load ../helpers
load ../observe

setup_file() {
    build_target observe/spend.c -g0 -fomit-frame-pointer
    build_as plugin.so observe/spend.c -g0 -DPLUGIN -shared -fPIC
    build_target observe/forbid.c -lseccomp
    build_as tripwire.so faults/tripwire.c -shared -fPIC
}

setup() {
    need_perf_events
    cd "$BATS_TEST_TMPDIR" || return
}

assert_split() {
    assert_json '(reach("heavy") | near(0.75)) and (reach("light") | near(0.25)) and (reach("main") | near(1))'
}

start_sleepers() {
    mkfifo orders
    start_target "$BIN/spend" sleepers orders
    wait_until tid_named "$TARGET" stuck
    wait_until in_state "$TARGET/$(tid_named "$TARGET" stuck)" D
    wait_asleep "$TARGET"
}

@test "samples follow CPU time, and Ctrl-C still reports" {
    start_target "$BIN/spend" split
    observe profile -r 997 "$TARGET"
    assert_status 0
    assert_split
    assert_json '.source == "perf-events" and .lost == 0 and .duration_s < 60'
    [[ ${VSTACK_VM:-} ]] || assert_json '.total > 300 and .total < 600' # an emulator misses ticks
    assert_contains "$stderr" "sampling $TARGET spend"
}

@test "a command is sampled until it ends, and named though it is gone" {
    observe_command profile -r 997 -- "$BIN/spend" split now
    assert_status 0
    assert_split
}

@test "without BPF, each thread has a clock of its own" {
    VSTACK_PREFIX=("$BIN/forbid" bpf)
    observe_command profile -r 997 -- "$BIN/spend" child now
    assert_split
}

@test "a 32-bit program is unwound" {
    need_arch x86_64
    build_as spend32 observe/spend.c -g0 -m32 || skip "needs gcc-multilib"
    observe_command profile -r 997 -- "$BIN/spend32" split now
    assert_split
}

@test "a new thread is sampled under the name that it takes" {
    start_target "$BIN/spend" thread
    observe profile -r 997 --by thread "$TARGET"
    assert_json '.total as $all | .rows[0] | (.key | endswith(" newcomer")) and (.self / $all | near(0.75))'
}

@test "PID/TID samples that thread alone" {
    start_target "$BIN/spend" thread
    observe profile -r 997 "$TARGET/$TARGET"
    assert_json 'reach("heavy") == 0 and (reach("light") | near(1))'
}

@test "children are sampled with --tree, and otherwise said to be left out" {
    start_target "$BIN/spend" child
    observe profile -r 997 --tree "$TARGET"
    assert_split
    start_target "$BIN/spend" child
    observe profile -r 997 "$TARGET"
    assert_json 'reach("heavy") == 0 and (reach("light") | near(1))'
    assert_contains "$stderr" "add --tree"
}

@test "a process is followed into another program" {
    cp "$BIN/spend" successor
    start_target "$BIN/spend" exec ./successor split
    begin_observing profile -r 997 "$TARGET"
    kill -USR1 "$TARGET"
    wait_until awk '/^ready/ { seen++ } END { exit seen < 2 }' "$TARGET_LOG"
    work
    end_observing
    assert_split
    cut_by process
    assert_json '.rows[0].key == "\($pid) successor"' --arg pid "$TARGET"
}

@test "a library that comes and goes meanwhile is named" {
    start_target "$BIN/spend" plugin "$BIN/plugin.so"
    observe profile -r 997 "$TARGET"
    assert_json '(reach("heavy") | near(1)) and (reach("main") | near(1))'
    cut_by module
    assert_json '.rows[0].key == $path' --arg path "$BIN/plugin.so"
}

@test "a stack that is deeper than the copy is marked, and one that fits is whole" {
    observe_command profile -- "$BIN/spend" deep 40 now
    assert_json 'row("main").total >= row("light").total and row("light").total > 0'
    observe_command profile -- "$BIN/spend" deep 200 now
    assert_json 'row("[incomplete]").total >= row("light").total and row("light").total > 0'
    assert_contains "$stderr" "deeper than"
}

@test "time in the kernel has its functions, its system call and its file" {
    need_root
    observe_command profile -r 997 -- "$BIN/spend" kernel now
    assert_json '(reach("vfs_read") | near(1)) and (reach("kernel") | near(1))'
    cut_by syscall
    assert_json 'share("read") | near(1)'
    cut_by file
    assert_json 'share("/dev/urandom") > 0.5'
}

@test "--cpu keeps the samples of those CPUs" {
    taskset -c 0,1 nproc | grep -qx 2 || skip "needs CPUs 0 and 1"
    observe_command profile -r 997 --cpu 1 -- "$BIN/spend" cpus now
    assert_json 'reach("light") | near(1)'
    cut_by cpu
    assert_json '[.rows[].key] == ["1"]'
}

@test "--name narrows a command's processes" {
    observe_command profile -r 997 --name offspring -- "$BIN/spend" child now
    assert_json 'reach("heavy") | near(1)'
}

@test "--name follows new processes of that name, and no others" {
    enter_pid_namespace
    LAUNCH=("${VSTACK_PREFIX[@]}")
    start_target "$BIN/spend" worker
    TARGET=$(pgrep -P "$TARGET")
    observe profile -r 997 --name spend
    assert_json '(reach("heavy") | near(1)) and reach("light") == 0'
}

@test "--all samples processes that start later, also brief ones, and --name narrows it" {
    enter_pid_namespace
    begin_observing profile -r 997 --all --name spend
    "${VSTACK_PREFIX[@]}" "$BIN/spend" child now
    "${VSTACK_PREFIX[@]}" "$BIN/spend" brief now
    end_observing
    assert_status 0
    assert_json 'row("light").total > 50 and row("brief_thread").total > 100 and reach("heavy") == 0'
}

@test "threads that live for less than a period are sampled, or else told of" {
    need_root
    need_first_pid_namespace
    observe_command profile -- "$BIN/spend" brief now
    assert_json 'row("brief_thread").total >= 5'
    VSTACK_PREFIX=("$BIN/forbid" bpf)
    observe_command profile -- "$BIN/spend" brief now
    assert_contains "$stderr" "has no samples"
}

@test "--wall counts every thread alike, in state D too, and wakes none" {
    start_sleepers
    observe profile --wall --by thread "$TARGET"
    assert_status 0
    assert_json '.total as $all | (.rows | length == 4) and all(.rows[]; .self / $all | near(0.25))'
    cut_by function
    assert_json '[reach("in_epoll", "in_read", "in_vfork") | near(0.25)] | all'
    assert_json 'row("heavy").total > 0'
    cut_by syscall
    assert_json 'share("read") | near(0.25)'
    cut_by file
    assert_json 'share($path) | near(0.25)' --arg path "$PWD/orders"
    refute_contains "$(<"$TARGET_LOG")" interrupted
}

@test "--wall shows where in the kernel a thread sleeps" {
    need_root
    start_sleepers
    observe_command profile --wall -d 0.2 --by module "$TARGET"
    assert_json 'share("[kernel]") == 1'
}

@test "where perf events are forbidden, dumps stand in, and that is said" {
    start_target "$BIN/spend" thread
    VSTACK_PREFIX=("$BIN/forbid" perf_event_open)
    observe profile -r 499 "$TARGET"
    assert_status 0
    assert_contains "$stderr" "repeated dumps"
    assert_json '.source == "dumps" and .total > 150 and .total < 250'
    # After a tick of system time the thread is not stopped for a while, and that time must go to no function.
    assert_json '(reach("heavy") + reach("light") + reach("[no stack]") | near(1)) and reach("heavy") > 0.1'
    assert_json '([reach("heavy"), 0.75] | max | near(0.75)) and ([reach("light"), 0.25] | max | near(0.25))'
}

@test "dumps also sample a command and its children, and sleepers with --wall" {
    VSTACK_PREFIX=("$BIN/forbid" perf_event_open)
    observe_command profile -r 499 -- "$BIN/spend" child now
    assert_json 'reach("heavy") > 0.1 and reach("light") + reach("[no stack]") > 0.1'
    start_sleepers
    observe profile --wall "$TARGET"
    assert_json '[reach("in_epoll", "in_read", "in_vfork", "main") | near(0.25)] | all'
    refute_contains "$(<"$TARGET_LOG")" interrupted
}

@test "an ordinary user samples their own process, and is refused another's" {
    need_other_user
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs kernel.perf_event_paranoid of 2"
    as_nobody observe_command profile -r 997 -- "$BIN/spend" split now
    assert_status 0
    assert_split
    assert_contains "$stderr" "in the kernel is not sampled"
    start_target "$BIN/spend" split
    as_nobody run_vstack profile "$TARGET"
    assert_status 1
    assert_contains "$stderr" "cannot observe $TARGET"
    refute_contains "$stderr" "is not sampled"
}

@test "samples that find no room are counted, told, and make the result partial" {
    [[ -z ${VSTACK_VM:-} ]] || skip "an emulator cannot sample fast enough"
    start_target "$BIN/spend" split
    begin_observing profile -r 9973 "$TARGET"
    work_unread
    end_observing
    assert_status 3
    assert_contains "$stderr" "samples were lost"
    assert_json '.lost > 0 and .lost + .total > 3000'
}

@test "a worker that crashes while it names frames costs only that step" {
    need_root
    start_target "$BIN/spend" split
    VSTACK_PREFIX=(env "LD_PRELOAD=$BIN/tripwire.so" TRIP_CALLS=openat TRIP_FILE=.build-id
        "TRIP_COMMAND=mkdir $PWD/once && kill -KILL \$PPID")
    observe profile -r 997 "$TARGET"
    assert_contains "$stderr" "gave up"
    assert_split
}

@test "a profile ends when its targets do" {
    start_target "$BIN/spend" split
    begin_observing profile "$TARGET"
    kill "$TARGET"
    wait "$OBSERVER"
    assert_contains "$(<"$OBSERVER_LOG")" "no target is left"
}

@test "a target that is missing is an error, or makes the result partial beside another" {
    run_vstack profile 2147483647
    assert_status 1
    assert_equal "$stderr" "vstack: cannot observe 2147483647: no such process"
    start_target "$BIN/spend" split
    run_vstack profile -d 0.1 2147483647 "$TARGET"
    assert_status 3
    run_vstack profile "$TARGET/2147483647"
    assert_status 1
    assert_contains "$stderr" "no such thread"
}

@test "a command that cannot be run is an error, and one that fails is told of" {
    run_vstack profile -- ./missing
    assert_status 1
    assert_contains "$stderr" "cannot run ./missing"
    run_vstack profile -- sh -c 'exit 7'
    assert_status 0
    assert_contains "$stderr" "exited with status 7"
}

@test "a command keeps its input, and its output stays out of JSON" {
    observe_command profile -- cat <<<"passed through"
    assert_json '.format == "vstack-profile"'
    assert_contains "$stderr" "passed through"
    run_vstack profile -- cat <<<"passed through"
    assert_contains "$output" "passed through"
}

@test "a command outlives --duration" {
    spawn "$VSTACK" profile -d 0.1 -- sleep 1000
    wait "$PID"
    [[ $(<"$LOG") =~ left\ running,\ as\ PID\ ([0-9]+) ]]
    wait_until in_state "${BASH_REMATCH[1]}" S
}

@test "progress shows on a terminal, and is gone before the report" {
    need_program script
    start_target "$BIN/spend" split
    TERM=xterm script -qec "$VSTACK profile -d 0.5 $TARGET" /dev/null >screen </dev/null
    assert_contains "$(<screen)" $'of 0.5 s, 0 samples\r\e[K'
    run_vstack profile -d 0.1 "$TARGET"
    refute_contains "$stderr" $'\r'
}

@test "a profile without samples still names its process" {
    start_target "$BIN/spend" split
    run_vstack profile -d 0.1 "$TARGET"
    assert_contains "$output" "CPU profile of PID $TARGET spend"
}

@test "an idle parent points to its children" {
    start bash -c 'sleep 1000 & echo ready; wait'
    wait_asleep "$PID"
    run_vstack profile -d 0.1 "$PID"
    assert_contains "$stderr" $'child processes are left out: 1\nhint: add --tree'
    run_vstack profile -d 0.1 --tree "$PID"
    refute_contains "$stderr" "left out"
}
