# What is special on arm64: return addresses that stay in a register, and signed ones.
load ../helpers

setup() {
    need_arch aarch64
    build_as plain shipping/leaves.c -mbranch-protection=none
    build_as a-key shipping/leaves.c -mbranch-protection=pac-ret+leaf+bti
    build_as b-key shipping/leaves.c -mbranch-protection=pac-ret+b-key
    build_as no-tables shipping/leaves.c -mbranch-protection=standard -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
}

line_of() {
    grep -n "$1" "$TARGETS/shipping/leaves.c" | cut -d: -f1
}

check_stacks() {
    local name
    assert_status 0
    assert_json 'threads | .complete'
    for name in one_call two_calls by_pointer large_frame; do
        assert_frames $name syscall $name run_$name
    done
    assert_frames signalled syscall one_call handler __kernel_rt_sigreturn
    assert_frames signalled signalled run_signalled
    assert_json 'threads.frames[] | .pc | length <= 14'
}

check_program() {
    start "$BIN/$1"
    wait_asleep "$PID"
    dump "$PID"
    check_stacks
    dump --stop-all "$PID"
    check_stacks
}

need_signing() {
    grep -qw paca /proc/cpuinfo || skip "needs a processor with pointer authentication"
}

@test "unsigned return addresses" {
    check_program plain
}

@test "return addresses signed with the A key" {
    need_signing
    check_program a-key
}

@test "return addresses signed with the B key" {
    need_signing
    check_program b-key
}

@test "signed return addresses without unwind tables" {
    need_signing
    check_program no-tables
}

@test "a running leaf that has signed its link register, dumped and profiled" {
    need_signing
    need_root
    start "$BIN/a-key" spin
    wait_until tid_named "$PID" spinning
    dump "$PID"
    assert_frames spinning spinning run_spinning
    run_vstack profile --duration 1 --format folded "$PID"
    assert_contains "$output" ';run_spinning;spinning '
}

@test "a leaf's caller is worked out without a stop, and only as far as it is certain" {
    start "$BIN/a-key"
    wait_asleep "$PID"
    dump --no-stop --capture proc "$PID"
    assert_json 'threads | .complete and .capture == "no-stop"'
    assert_frames one_call syscall one_call run_one_call
    assert_json 'thread("one_call").frames[1] | .method == "scan" and .line == $line' --argjson line "$(line_of 'only call')"
    assert_frames large_frame syscall large_frame run_large_frame
    assert_frames two_calls syscall two_calls run_two_calls
    assert_json 'thread("two_calls").frames[1].line < $line' --argjson line $(($(line_of 'void two_calls') + 2))
    assert_frames by_pointer syscall '??' run_by_pointer
}

@test "a thread is stopped only where its leaf's caller is in doubt" {
    start "$BIN/plain"
    wait_asleep "$PID"
    dump --capture proc "$PID"
    assert_json 'thread("one_call").capture == "no-stop"'
    assert_json 'thread("two_calls") | .capture == "ptrace" and .frames[1].line == $line' \
        --argjson line "$(line_of 'second call')"
    assert_json 'thread("two_calls") | .syscall.name == "futex" and .wait.kind == "futex"'
}

@test "the task iterator has the link register, so no thread is stopped" {
    need_iterator
    start "$BIN/plain"
    wait_asleep "$PID"
    dump --capture auto "$PID"
    assert_json 'threads | .complete and .stops == 0'
    assert_json 'thread("two_calls").frames[1].line == $line' --argjson line "$(line_of 'second call')"
    assert_frames by_pointer syscall by_pointer run_by_pointer
}
