# The edges of a proof about locks in memory: how long it has stood, and whom the ID in a shared lock may mean.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../waits

setup_file() {
    build_target waits/locks.c
    build_target waits/recovering.c
}

in_containers() {
    need_root
    STAGE_IN=(unshare --pid --fork --mount-proc)
    "${STAGE_IN[@]}" true || skip "needs PID namespaces"
}

has_slept_a_while() {
    dump --no-stop --fail-on deadlock "$PID"
    [[ $(query '[thread("left", "right").last_ran_ms] | min >= 500') == true ]]
}

@test "a new cycle is proven only once it has stood for 250 ms" {
    cd "$BATS_TEST_TMPDIR"
    start "$BIN/locks" cycle
    dump "$PID"
    wait_until has_settled
    [[ $status == 4 ]] || dump "$PID"
    assert_finding deadlock proven "left right" victim
    assert_json '.findings[0].age_ms >= 250'
}

@test "a cycle that has stood for long is proven without a delay" {
    [[ -e /proc/self/sched ]] || skip "needs /proc/PID/sched"
    stage locks cycle
    wait_until has_slept_a_while
    run_vstack --debug --no-stop "$PID"
    assert_status 4
    # shellcheck disable=SC2154 # set by run
    refute_contains "$stderr" "to stand"
}

@test "a mutex that is handed from thread to thread is no deadlock" {
    stage recovering handed-over
    local log=
    for _ in 1 2 3 4 5; do
        dump --debug "$PID"
        assert_status 0
        assert_json '.findings == []'
        log+=$stderr
    done
    assert_contains "$log" "to stand"
}

# Stops it at a moment when the main thread waits.
is_stopped_waiting() {
    kill -CONT "$PID"
    wait_until in_state "$PID" S
    kill -STOP "$PID"
    wait_until in_state "$PID" T
    wait_until has_settled
    dump "$PID"
    [[ $(query 'findings("deadlock") | length') == 1 ]]
}

@test "nor is one proven while its process is stopped" {
    need_arch x86_64 # arm64 does not show the call that a thread was stopped in
    stage recovering handed-over
    wait_until is_stopped_waiting
    assert_status 0
    assert_evidence "once the process goes on"
}

# The timer may strike between the two looks at a thread, which is then in no finding.
is_found() {
    dump "$PID"
    [[ $(query '.findings | length') == 1 ]]
}

@test "a timer that keeps waking a waiter hides neither a cycle nor a dead owner" {
    stage recovering ticking cycle
    wait_until is_found
    assert_finding deadlock proven "main other"
    stage recovering ticking orphan
    wait_until is_found
    assert_finding dead-owner proven main
}

@test "a thread that waits for itself and keeps waking for a signal is only suspected" {
    stage recovering ticking itself
    wait_until is_found
    assert_finding deadlock suspected main
    assert_evidence "within the last 250 ms"
}

@test "a holder that has unmapped a shared mutex is not dead until it has ended" {
    stage recovering hold unmapped
    local holder=$PID
    stage recovering want
    local first=$PID
    stage recovering want
    dump "$first" "$PID"
    assert_status 0
    assert_json '.findings == [] and [threads.wait | .kind, .ownership] == ["mutex", "unknown", "mutex", "unknown"]'
    [[ $(readlink /proc/self/ns/pid) == "pid:[4026531836]" ]] || skip "the rest needs a view of the whole host"
    kill -KILL "$holder"
    wait_until test ! -e "/proc/$holder"
    dump "$PID"
    assert_finding dead-owner proven main
}

@test "of two containers whose programs are both PID 1, neither is proven to wait for itself" {
    in_containers
    for way in mapped unmapped; do
        stage recovering hold "$way"
        stage recovering want
        dump "$(id_of main)"
        assert_status 0
        [[ $way == unmapped ]] || assert_json '.findings == [] and (.processes[0].threads[0].wait.owners | length) == 2'
        VSTACK_PREFIX=(nsenter --pid --mount --target "$(id_of main)")
        dump 1
        VSTACK_PREFIX=()
        assert_status 0
        assert_evidence "outside this PID namespace"
        end_started
        rm segment
    done
}

@test "inside a container, a cycle of its own locks is still proven" {
    in_containers
    stage locks cycle
    VSTACK_PREFIX=(nsenter --pid --mount --target "$(id_of main)")
    dump 1
    assert_status 4
}
