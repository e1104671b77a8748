# The BPF task iterator gives the same dump as /proc, and keeps the same promises.

load ../helpers
load ../patient
load ../freezer

setup_file() {
    build_patient
    build_target faults/movers.c -fno-optimize-sibling-calls
    build_target waits/blocked.c
    build_target waits/locks.c
    build_target stacks/shapes.c "$TARGETS/stacks/descend.c" -fno-optimize-sibling-calls
}

setup() {
    need_iterator
    unset VSTACK_CAPTURE
    cd "$BATS_TEST_TMPDIR" || return
}


# How many copies the last run, which had -D, took through the iterator.
iterated() {
    sed -n 's/.*the task iterator gave \([0-9]*\) copies/\1/p' <<<"$stderr" | awk '{ sum += $1 } END { print sum + 0 }'
}

# All but what changes with time, and how a frame was found: that may differ with more registers. On arm64, /proc also
# lacks the link register, and so some leaves' callers.
lasting_facts() {
    query '(threads | del(.last_ran_ms, .wait.upstreams, .frames[].method)
            | if $machine == "aarch64" then del(.complete, .stop_reason, .note) | .frames |= .[:1] else . end),
        (.findings[] | [.kind, .certainty, .fingerprint])'
}

# assert_same_dump COPIES ARG...: and the iterator gave at least that many copies.
assert_same_dump() {
    local by_proc ages status_by_proc
    dump -D --capture proc --no-stop --timeout 50 "${@:2}"
    assert_equal "$(iterated)" 0
    by_proc=$(lasting_facts) ages=$(query '[threads.last_ran_ms]' -c) status_by_proc=$status
    dump -D --capture bpf --no-stop --timeout 50 "${@:2}"
    assert_status "$status_by_proc"
    diff <(echo "$by_proc") <(lasting_facts)
    (($(iterated) >= $1)) || fail "the iterator gave $(iterated) copies, wanted $1" "$(grep -v ^debug <<<"$stderr")"
    assert_json '[[threads.last_ran_ms], $before] | transpose
        | all(.[0] >= .[1] and (.[0] // 0) < (.[1] // 0) + 60000)' --argjson before "$ages"
}

thread_count() {
    tids "$PID" | wc -l
}

@test "sleepers in all kinds of call, state D, a kernel worker and an exited main thread are the same" {
    start_patient idle=3 fragile vfork io_uring no-main
    wait_until in_state "$PID" Z
    wait_asleep "$PID"
    assert_same_dump $(($(thread_count) - 2)) "$PID"
    assert_same_dump $(($(thread_count) - 2)) --kernel "$PID"
    assert_json 'thread("idle").kernel_frames != []'
    assert_unharmed
}

@test "waits, their owners and a deadlock are the same" {
    local scene
    for scene in "blocked one-of-each" "locks one-of-each" "locks cycle"; do
        start "$BIN/${scene% *}" "${scene#* }"
        wait_asleep "$PID"
        assert_same_dump "$(thread_count)" "$PID"
    done
    assert_status 4
}

@test "stopped, traced and frozen threads are the same, also outside any call" {
    need_program strace
    start_patient idle=2 busy
    kill -STOP "$PATIENT"
    wait_until all_in_state T
    assert_same_dump 4 "$PATIENT"
    assert_json 'thread("busy") | .state == "T" and .syscall == null'
    spawn strace -f -qq -o /dev/null -p "$PATIENT"
    wait_until all_in_state t
    assert_same_dump 4 "$PATIENT"

    start_patient idle=2 busy
    freeze 2 "$PATIENT"
    wait_asleep "$PATIENT"
    assert_same_dump 4 "$PATIENT"
}

@test "a signal handler on its own stack, and a stack that needs further copies, are the same" {
    local shape
    for shape in alternate "variable_frame 300000"; do
        # shellcheck disable=SC2086 # a shape and its number
        start "$BIN/shapes" $shape
        wait_asleep "$PID"
        assert_same_dump 2 "$PID"
        assert_json 'threads.complete'
    done
}

@test "a 32-bit program is the same" {
    need_arch x86_64
    build_as locks32 waits/locks.c -m32 || skip "needs gcc-multilib"
    start "$BIN/locks32" cycle
    wait_asleep "$PID"
    assert_same_dump "$(thread_count)" "$PID"
    assert_status 4
}

@test "IDs are right from outside a PID namespace and from inside it" {
    start unshare --pid --fork --kill-child --mount-proc "$BIN/locks" cycle
    PID=$(pgrep -P "$PID")
    wait_asleep "$PID"
    assert_same_dump "$(thread_count)" "$PID"
    assert_status 4
    VSTACK_PREFIX=(nsenter --target "$PID" --pid --mount)
    assert_same_dump "$(thread_count)" 1
    assert_status 4
}

@test "a running thread is left to the other sources, and no sleeper is woken" {
    start_patient idle=3 busy
    local before
    before=$(grep -h ctxt_switches "/proc/$PID/task/$(tid_named "$PID" idle)/status")
    dump_patiently -D --capture bpf "$PID"
    assert_role_frames idle busy
    assert_equal "$(iterated)" 4
    assert_equal "$(grep -h ctxt_switches "/proc/$PID/task/$(tid_named "$PID" idle)/status")" "$before"
}

# Of the first batch, the second read comes before the stacks are copied. On one CPU, the third comes after. Exits near
# the end of a batch cost as many threads of the next.
@test "threads that move or exit between the two looks are read again, and the pass goes on" {
    local case step first copies prefix
    for case in "2 0 680" "3 96 670 taskset -c $(first_cpu)"; do
        read -r step first copies prefix <<<"$case"
        read -ra VSTACK_PREFIX <<<"$prefix"
        start "$BIN/movers" 700 "$first"
        wait_asleep "$PID"
        TRIP_AT=$step trip iterate "kill -USR1 $PID; until grep -q moved $LOG && ! grep -qs State:.R /proc/$PID/task/*/status
            do sleep 0.01; done" dump -D --capture bpf --no-source --timeout 60 "$PID"
        has_tripped
        assert_json '[threads | select(.name == "mover") | has_frames(["sleep_after", "mover"])] | length == 10 and all'
        assert_json '[threads | select(.exited)] | length == 10 and all(.frames == [])'
        assert_json 'threads | select(.name == "stayer") | has_frames(["sleep_after", "stayer"])'
        assert_equal "$(iterated)" "$copies"
    done
}

@test "threads so many that several CPUs share the pass are the same" {
    start "$BIN/movers" 2500
    wait_asleep "$PID"
    assert_same_dump 2501 "$PID"
}

@test "it is chosen for many threads, and not loaded for a few or for one of many" {
    start "$BIN/movers" 30
    wait_asleep "$PID"
    dump -D --no-source "$PID"
    [[ $MACHINE == aarch64 ]] || refute_contains "$stderr" iterator
    start "$BIN/movers" 200
    wait_asleep "$PID"
    dump -D --no-source "$PID"
    assert_equal "$(iterated)" 200
    VSTACK_CAPTURE=proc dump -D --no-source "$PID"
    refute_contains "$stderr" iterator
    VSTACK_CAPTURE=proc dump -D --no-source --capture bpf "$PID/$(tid_named "$PID" mover)"
    assert_equal "$(iterated)" 1
}

@test "without the privilege it is passed over, in silence unless it was asked for" {
    need_other_user
    start "${AS_NOBODY[@]}" "$BIN/movers" 200
    wait_asleep "$PID"
    as_nobody dump --no-source "$PID"
    assert_status 0
    assert_equal "$stderr" ""
    as_nobody dump --no-source --capture bpf "$PID"
    assert_status 0
    assert_json '[threads | select(.complete)] | length == 201'
    assert_contains "$stderr" "cannot use the BPF task iterator"
    assert_contains "$stderr" CAP_BPF
}

@test "the right to use BPF gives no right to another user's process" {
    need_other_user
    start "$BIN/movers" 30
    local roots=$PID
    start "${AS_NOBODY[@]}" "$BIN/movers" 30
    wait_asleep "$PID"
    AS_NOBODY+=(--inh-caps '+bpf,+perfmon' --ambient-caps '+bpf,+perfmon')
    as_nobody dump -D --capture bpf "$roots" "$PID"
    assert_equal "$(iterated)" 31
    assert_json '.processes[] | select(.pid == $pid) | .threads == [] and .error == "permission denied"' --argjson pid "$roots"
}

@test "an iterator that blocks is given up, and /proc gives the dump" {
    start "$BIN/movers" 30
    trip iterate "sleep 20" dump --capture bpf --timeout 8 "$PID"
    assert_status 0
    assert_contains "$stderr" "gave up using the BPF task iterator"
    assert_json '[threads | select(.complete)] | length == 31'
}

is_unloaded() {
    ! "$BIN/bpf_probe" "$1"
}

@test "nothing stays loaded after SIGKILL" {
    start "$BIN/movers" 30
    local target=$PID programs program
    trip iterate "sleep 600" start_vstack --capture bpf --timeout 60 "$target"
    wait_until has_tripped
    programs=$(awk '/^prog_id:/ { print $2 }' "/proc/$(<"$(scratch)/tripped")"/fdinfo/* | sort -u)
    assert_equal "$(wc -w <<<"$programs")" 2
    run ! is_unloaded "${programs%%$'\n'*}"
    kill -KILL "$PID" "-$(<"$(scratch)/tripped")"
    for program in $programs; do
        wait_until is_unloaded "$program"
    done
}
