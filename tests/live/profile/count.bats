# vstack count, on programs whose calls are known.

load ../helpers
load ../observe

setup_file() {
    build_target observe/calls.c -g0 -fomit-frame-pointer
    build_target observe/forbid.c -lseccomp
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" || return
}

# The first byte of a function, as the target has it in memory.
first_byte() {
    local base offset
    base=$(sed -n '1s/-.*//p' "/proc/$TARGET/maps")
    offset=$(nm "$BIN/calls" | sed -n "s/ T $1\$//p")
    dd if="/proc/$TARGET/mem" bs=1 skip=$((16#$base + 16#$offset)) count=1 status=none | od -An -tx1
}

has_first_byte() {
    [[ $(first_byte "$1") == "$2" ]]
}

@test "system calls are counted with their errors and their time" {
    start_target "$BIN/calls" mixed
    mounts=$(</proc/self/mountinfo)
    begin_observing count "$TARGET"
    assert_equal "$(</proc/self/mountinfo)" "$mounts"
    "$BIN/calls" mixed now
    work
    end_observing
    assert_status 0
    assert_json '[row("getppid", "chdir", "rt_sigreturn") | [.count, .errors]] == [[320, 0], [40, 10], [5, 0]]'
    assert_json 'row("clock_nanosleep") | .count == 10 and .time_ns >= 20e6'
    assert_json 'all(.rows[]; timed == .count)'
}

@test "a command's counts are those of strace" {
    need_program strace
    observe_command count -- "$BIN/calls" files now
    rm -r below early
    strace -c -U name,calls,errors -o table "$BIN/calls" files now
    assert_equal "$(query '.rows[] | select(.key != "exit_group") | "\(.key) \(.count) \(.errors)"' | sort)" \
        "$(awk 'NR > 2 && !/^(-|total|execve)/ { print $1, $2, $3 + 0 }' table | sort)"
}

@test "a 32-bit program's calls have their own names" {
    need_arch x86_64
    build_as calls32 observe/calls.c -m32 || skip "needs gcc-multilib"
    start_target "$BIN/calls32" mixed
    observe count --syscall getppid,chdir "$TARGET"
    assert_rows '{"getppid": 320, "chdir": 40}'
}

@test "no call of threads that start meanwhile is missed" {
    start_target "$BIN/calls" threads
    observe count --syscall getppid --by thread "$TARGET"
    assert_json '[.rows[] | [(.key | endswith(" asker")), .count]] == [range(8) | [true, 5000]]'
}

@test "past a limit threads are lumped together, and the total stays exact" {
    observe_command count --syscall getppid --by process -- "$BIN/calls" churn 10500 now
    assert_json '.total == 10500 and (.threads | length) == 10001'
    assert_contains "$stderr" "lumped together"
}

@test "children count with --tree only" {
    start_target "$BIN/calls" family
    observe count --syscall getppid --by process --tree "$TARGET"
    assert_json '[.rows[] | [(.key | split(" ")[1]), .count]] == [["offspring", 300], ["calls", 20]]'
    start_target "$BIN/calls" family
    observe count --syscall getppid "$TARGET"
    assert_rows '{"getppid": 20}'
}

@test "--all counts processes that start later, and not vstack" {
    enter_pid_namespace
    begin_observing count --all --by process
    "${VSTACK_PREFIX[@]}" "$BIN/calls" family now
    end_observing
    assert_json 'any(.rows[]; .key | endswith(" offspring")) and all(.rows[]; .key | endswith(" vstack") | not)'
    cut_by syscall
    assert_json 'row("getppid").count == 320'
}

@test "calls are told apart by their stacks" {
    run_vstack count --syscall getppid -f folded -- "$BIN/calls" mixed now
    assert_equal "$(grep -o 'mixed;.*' <<<"$output" | sort)" $'mixed;often;ask;getppid 300\nmixed;seldom;ask;getppid 20'
}

@test "a descriptor's number is followed from file to file, however briefly each is open" {
    need_first_pid_namespace
    start_target "$BIN/calls" files
    observe count --syscall write --by file "$TARGET"
    assert_rows "$(printf '{"%s": 70, "%s": 25, "%s": 40, "%s": 60, "[none]": 4, "%s": 1}' \
        "$PWD/early" "$PWD"/below/{a,b,c} "$TARGET_LOG")"
}

@test "without BPF, a file that was gone too soon is unknown, never another" {
    start_target "$BIN/calls" files
    VSTACK_PREFIX=("$BIN/forbid" bpf)
    observe count --syscall write --by file "$TARGET"
    assert_json 'row($dir + "/early").count == 70 and row("[unknown]").count > 0' --arg dir "$PWD"
    assert_json '[row($dir + "/below/" + ("a", "b", "c")).count] | .[0] <= 25 and .[1] <= 40 and .[2] <= 60' \
        --arg dir "$PWD"
    assert_contains "$stderr" "only with BPF"
}

@test "calls that take a path have it as their file, in the children of a command too" {
    need_first_pid_namespace
    observe_command count --by file -- sh -c "$BIN/calls lookups now; true"
    assert_json '[row($missing, "/dev/null") | [.count, .errors]] == [[20, 20], [10, 0]]' --arg missing "$PWD/missing"
}

@test "calls that find no room are counted exactly, and told" {
    (($(uname -r | cut -d. -f1) >= 6)) || skip "needs Linux 6.0"
    start_target "$BIN/calls" flood 600000
    begin_observing count --syscall getppid "$TARGET"
    work_unread
    end_observing
    assert_status 3
    assert_json '.lost > 0 and .total + .lost == 600000'
    assert_contains "$stderr" "calls were lost"
}

@test "memory does not grow with the number of calls" {
    start_target "$BIN/calls" flood 400000
    begin_observing count --syscall getppid "$TARGET"
    worker=$(pgrep -P "$OBSERVER")
    own_memory() { awk '/^Rss(Anon|Shmem)/ { kib += $2 } END { print kib }' "/proc/$worker/status"; }
    before=$(own_memory)
    work
    after=$(own_memory)
    end_observing
    assert_json '.total > 100000'
    ((after - before < 1024))
}

@test "functions are counted and timed, through recursion, tables of jumps and a jump into a library" {
    start_target "$BIN/calls" functions
    observe count --function descend --function hand_over --function choose --function empty "$TARGET"
    assert_status 0
    assert_rows '{"descend": 60, "choose": 60, "hand_over": 20, "empty": 20}'
    assert_json 'all(.rows[]; timed == .count)'
    assert_json 'row("descend", "hand_over") | .time_ns >= .count * 2e6 and all(.histogram[]; .to_ns > 2e6)'
}

@test "a command has its probes before it runs, in libraries too" {
    observe_command count --function hand_over --function libc.so.6:usleep -- "$BIN/calls" functions now
    assert_status 0
    assert_rows '{"usleep": 40, "hand_over": 20}'
    assert_json 'all(.rows[]; timed == .count)'
}

@test "a jump into a library is followed however the program is linked" {
    build_as no-plt observe/calls.c -fno-plt
    build_as fixed observe/calls.c -no-pie
    for program in no-plt fixed; do
        [[ $program == fixed || $MACHINE == x86_64 ]] || continue # elsewhere its jump goes through any register
        observe_command count --function hand_over -- "$BIN/$program" functions now
        assert_json 'row("hand_over") | .count == 20 and timed == 20'
    done
}

@test "a library's function is counted in the target alone" {
    start_target "$BIN/calls" allocate
    begin_observing count --function libc.so.6:getppid --function malloc "$TARGET"
    "$BIN/calls" mixed now
    work
    end_observing
    assert_json 'row("getppid").count == 0 and row("malloc").count >= 100'
}

@test "function calls of new threads and children count, with their stacks" {
    start_target "$BIN/calls" threads
    observe count --function ask "$TARGET"
    assert_rows '{"ask": 8}'
    end_started
    run_vstack count --function ask -f folded -- "$BIN/calls" family now
    assert_status 0
    assert_equal "$(grep -o '[a-z]*;ask .*' <<<"$output" | sort)" $'often;ask 1\nseldom;ask 1'
}

@test "a process whose main thread has exited is probed through another" {
    start_target "$BIN/calls" threads headless
    wait_until in_state "$TARGET" Z
    observe count --function ask "$TARGET"
    assert_status 0
    assert_json 'row("ask") | .count == 8 and timed == 8'
}

@test "a call that never returns is counted but not timed" {
    observe_command count --function flee -- "$BIN/calls" functions now
    assert_json 'row("flee") | .count == 10 and timed == 5'
    assert_contains "$stderr" "5 calls are counted but not timed"
}

@test "exceptions still pass through a counted function" {
    build_target observe/throws.cc
    observe_command count --function shop::check -- "$BIN/throws"
    assert_json 'row("shop::check") | .count == 100 and timed == 75'
    refute_contains "$stderr" "$BIN/throws was ended"
    refute_contains "$stderr" "exited with"
}

@test "goroutines still grow their stacks in a counted function" {
    need_program go
    HOME=$BATS_FILE_TMPDIR CGO_ENABLED=0 go build -o grows "$TARGETS/observe/grows.go"
    observe_command count --function main.climb -- ./grows
    assert_json 'row("main.climb") | .count == 500 and timed == 500 and .time_ns >= 500 * 2e6'
    refute_contains "$stderr" "exited with"
}

@test "no probe is left behind, even by SIGKILL" {
    start_target "$BIN/calls" functions
    original=$(first_byte descend)
    for signal in INT KILL; do
        begin_observing count --function descend "$TARGET"
        run ! has_first_byte descend "$original"
        kill "-$signal" "$OBSERVER"
        wait "$OBSERVER" || true
        [[ $signal == KILL ]] || has_first_byte descend "$original"
        wait_until has_first_byte descend "$original"
    done
    work
}

@test "a function that is not there is an error" {
    start_target "$BIN/calls" functions
    run_vstack count --function descend --function nowhere "$TARGET"
    assert_status 1
    assert_contains "$stderr" "cannot count nowhere"
    run_vstack count --function nowhere -- true
    assert_status 1
    assert_contains "$stderr" "cannot count nowhere"
}

@test "what is lacking is named, and the command is not run" {
    need_other_user
    as_nobody run_vstack count -- touch ran
    assert_status 1
    assert_contains "$stderr" "needs root"
    as_nobody run_vstack count --function main -- touch ran
    assert_status 1
    assert_contains "$stderr" "needs root"
    VSTACK_PREFIX=("$BIN/forbid" perf_event_open)
    run_vstack count -- touch ran
    assert_status 1
    assert_contains "$stderr" "perf_event_open"
    VSTACK_PREFIX=("$BIN/forbid" bpf)
    run_vstack count --function malloc -- touch ran
    assert_status 1
    assert_contains "$stderr" "BPF"
    [[ ! -e ran ]]
}

@test "unknown calls, CPUs and keys are wrong usage" {
    run_vstack count --syscall wirte -- true
    assert_status 2
    assert_contains "$stderr" "wirte"
    run_vstack count --cpu 4000 -- true
    assert_status 2
    run_vstack count --function main --by file -- true
    assert_status 2
}

@test "a function that is named twice has each call once in a row" {
    observe_command count --function nap --function nap -- "$BIN/calls" functions now
    assert_rows '{"nap": 20}'
    observe_command count --function calls:nap --function nap -- "$BIN/calls" functions now
    assert_rows '{"calls:nap": 20, "nap": 20}'
    assert_json 'all(.rows[]; timed == .count)'
}

@test "a return from a signal handler is given no caller that it does not have" {
    observe_command count --syscall rt_sigreturn --by stack -- "$BIN/calls" mixed now
    assert_json '.total == 5 and all(.rows[]; .key | test("^[[]incomplete[]];[^;]+$"))'
}
