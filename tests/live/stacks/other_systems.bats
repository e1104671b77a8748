#!/usr/bin/env bats
# What older and newer kernels and C libraries do, acted out on this machine.

# shellcheck disable=SC2016,SC2154 # the inner shell expands its own words; bats sets $stderr

load ../helpers
load ../observe

setup_file() {
    build_target systems/linux_4_18.c -lseccomp
    build_target observe/calls.c -g0
}

# on_old_kernel [COMMAND]: from now on vstack lacks the newer calls and tracefs, and runs after this shell command.
on_old_kernel() {
    need_root
    unshare --mount true || skip "needs the right to mount"
    local hide='mount -t tmpfs none /sys/kernel/tracing; mount -t tmpfs none /sys/kernel/debug'
    VSTACK_PREFIX=(unshare --mount sh -ec "$hide; ${1:-:}"'; exec "$@"' sh "$BIN/linux_4_18")
}

@test "a walk goes through a lock's stub, which is jumped to and jumps back" {
    need_arch x86_64
    build_target systems/lock_stub.c
    start "$BIN/lock_stub"
    wait_asleep "$PID"
    dump "$PID"
    assert_frames "$PID" doze take_lock_stub take_lock main
    assert_json "thread($PID).complete"
    start "$BIN/lock_stub" falsely
    wait_asleep "$PID"
    dump "$PID"
    assert_json "thread($PID) | functions[-1] == \"take_lock_falsely_stub\" and (.stop_reason | test(\"follows no call\"))"
}

@test "an overflow into a guard inside the stack's mapping shows every level" {
    build_target systems/guard_region.c
    for frame_size in 16 900 3000 20000; do
        start "$BIN/guard_region" "$frame_size"
        ((READY[0])) || skip "needs MADV_GUARD_INSTALL, of Linux 6.13"
        wait_asleep "$PID"
        dump --depth 10000 "$PID"
        assert_json "thread(\"overflow\") | .complete and (functions | map(select(. == \"sink\")) | length) - ${READY[0]} <= 1
            and (functions | index(\"overflow\")) > ${READY[0]}"
    done
}

@test "a dump needs no call that is newer than Linux 4.18" {
    build_target "$TOP/demo/bank.c"
    start "$BIN/bank"
    VSTACK_PREFIX=("$BIN/linux_4_18")
    dump "$PID"
    assert_status 4
    assert_json 'threads | .complete'
    assert_json 'thread("save").frames | any(.function == "transfer" and .line > 0)'
}

@test "a wchan that reads 0 is taken from the kernel stack" {
    spawn sleep 600
    wait_until grep -q nanosleep "/proc/$PID/wchan"
    echo -n 0 >"$BATS_TEST_TMPDIR/zero"
    on_old_kernel "mount --bind '$BATS_TEST_TMPDIR/zero' /proc/$PID/task/$PID/wchan"
    dump "$PID"
    assert_json "thread($PID).wchan | test(\"nanosleep\")"
}

@test "a command's library is probed without PTRACE_GET_SYSCALL_INFO" {
    on_old_kernel
    observe_command count --function getppid -- "$BIN/calls" mixed now
    assert_json '.total == 320'
}

@test "tracepoints are found below debugfs" {
    on_old_kernel 'mkdir /sys/kernel/debug/tracing; mount -t tracefs none /sys/kernel/debug/tracing'
    observe_command count --syscall getppid -- "$BIN/calls" mixed now
    assert_rows '{"getppid": 320}'
}

@test "where tracefs is nowhere and cannot be had, the hint says to mount it" {
    on_old_kernel
    run_vstack count -- true
    assert_status 1
    assert_contains "$stderr" "tracefs must be mounted"
}
