#!/usr/bin/env bats
# Stacks of running threads that one perf sample does not hold.

# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $output

load ../helpers
load ../observe

setup() {
    need_perf_events
}

# start_buffers KIB [FLAG]...
start_buffers() {
    build_as "buffers-$*" stacks/buffers.c "-DKIB=$1" -fomit-frame-pointer -fno-optimize-sibling-calls \
        -fno-stack-clash-protection "${@:2}"
    start "$BIN/buffers-$*"
}

has_run_for() {
    (($(cut -d' ' -f1 "/proc/$PID/schedstat") >= $1 * 1000000))
}

# Sets $output to the folded stacks of half a second of the target's time.
profile_folded() {
    begin_observing profile -r 499 -f folded "$TARGET"
    PID=$TARGET wait_until has_run_for $(($(cut -d' ' -f1 "/proc/$TARGET/schedstat") / 1000000 + 500))
    end_observing
}

# share_of PATTERN: in percent of the samples.
share_of() {
    awk -v pattern="$1" '{ all += $NF } $0 ~ pattern { some += $NF } END { print int(100 * some / all) }' <<<"$output"
}

assert_callers_in_profile() {
    TARGET=$PID
    profile_folded
    (($(share_of 'main;(left;with_buffer;left|right;with_buffer;right)_leaf') >= 75)) || fail "$output"
    refute_contains "$output" 'left;with_buffer;right_leaf'
    refute_contains "$output" 'right;with_buffer;left_leaf'
}

@test "a running thread's deep stack is whole and of one instant, without a stop" {
    need_root # for BPF
    printf '5.5\n%s\n' "$(uname -r)" | sort -CV || skip "needs Linux 5.5"
    for kib in 100 3000; do
        start_buffers "$kib"
        for _ in {1..8}; do
            dump --no-source --stop-timeout 5 "$PID"
            assert_json "thread($PID) | .complete and .stops == 0 and has_frames([\"main\"])
                and (functions as \$all | [\"left\", \"right_leaf\"], [\"right\", \"left_leaf\"] | . - \$all != [])"
        done
        end_started
    done
}

# The kernel's way to ask for a single tick hangs the whole machine on many releases of Linux 6.16 and 6.17.
@test "a running thread is sampled without PERF_EVENT_IOC_REFRESH" {
    need_program strace
    local calls=$BATS_TEST_TMPDIR/calls
    start_buffers 1
    VSTACK_PREFIX=(strace -fqq -e trace=ioctl -o "$calls" -E "ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0")
    dump --no-source --no-stop --stop-timeout 5 "$PID"
    assert_json "thread($PID) | has_frames([\"main\"])"
    assert_contains "$(<"$calls")" PERF_EVENT_IOC_ENABLE
    refute_contains "$(<"$calls")" PERF_EVENT_IOC_REFRESH
}

@test "without BPF and stops, a deep stack is cut and says so" {
    build_target observe/forbid.c -lseccomp
    VSTACK_PREFIX=("$BIN/forbid" bpf)
    start_buffers 100
    wait_until is_cut
}

is_cut() {
    dump --no-source --no-stop --stop-timeout 5 "$PID"
    [[ $(query 'threads | (.complete | not) and functions[-1] == "with_buffer" and (.note | test("only the top"))') == true ]]
}

@test "a profile's stacks go on past pages that were never touched" {
    need_root # for a ring that holds large samples
    start_buffers 32
    assert_callers_in_profile
}

@test "a profile follows frame pointers beyond the copy of the stack" {
    [[ ! $(ls -A /sys/class/{uio,vfio,vfio-dev}/* 2>/dev/null) ]] || skip "the host has drivers in user space"
    start_buffers 200 -fno-omit-frame-pointer
    assert_callers_in_profile
}

@test "the kernel is not asked to follow frame pointers on a host with drivers in user space" {
    need_root # to mount
    unshare -m true || skip "needs a mount namespace"
    start_buffers 200 -fno-omit-frame-pointer
    TARGET=$PID
    VSTACK_PREFIX=(unshare -m sh -c 'mount -t tmpfs none /sys/class && mkdir -p /sys/class/uio/uio0 && exec "$@"' -)
    profile_folded
    (($(share_of '^.incomplete.;with_buffer;') >= 75)) || fail "$output"
}

@test "a profile allocates no pages for a stack in shared memory" {
    need_root # for a ring that holds large samples
    build_target stacks/shared_stack.c -fomit-frame-pointer -fno-stack-clash-protection
    start "$BIN/shared_stack"
    TARGET=$PID
    local before
    before=$(grep RssShmem "/proc/$PID/status")
    profile_folded
    assert_contains "$output" '[incomplete];compute'
    assert_equal "$(grep RssShmem "/proc/$TARGET/status")" "$before"
}
