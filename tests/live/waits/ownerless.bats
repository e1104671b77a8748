# Hangs on locks that record no owner, and the healthy programs that look like them.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../waits

setup_file() {
    build_target waits/ownerless.c
    build_as stripped waits/ownerless.c -static -s
}

# THREAD SUSPECTS
assert_suspects() {
    assert_json '[thread($tids[0]).wait.suspects[].tid] == $suspects' \
        --argjson tids "$(ids_of "$1")" --argjson suspects "$(ids_of "$2")"
}

assert_no_finding() {
    assert_status 0
    assert_json '.findings == []'
}

# Without a view of all descriptors, as for an ordinary user, no cycle of file locks is proven.
assert_cycle_of_file_locks() {
    local certainty=proven
    [[ $(query 'any(threads.wait.doubt; . != null)') == false ]] || certainty=suspected
    assert_finding deadlock "$certainty" "$@"
}

# Runs CHECK on a dump of SCENE, in a program with symbols and in a static one without.
in_both_builds() {
    local build
    for build in ownerless stripped; do
        rm -f "$BATS_TEST_TMPDIR/zone"
        stage "$build" "${@:2}"
        dump --tree "$PID"
        "$1"
    done
}

dump_core() {
    need_program gcore
    gcore -o core "$1" >/dev/null 2>&1
    dump "core.$1"
}

once_is_in_a_cycle() {
    assert_finding deadlock suspected "main loader"
    assert_suspects main loader
}

@test "the thread that runs a once is its suspect, and not one that runs another" {
    in_both_builds once_is_in_a_cycle once
    dump_core "$PID"
    once_is_in_a_cycle
}

@test "a once's routine that needs the same once waits for itself" {
    stage ownerless once recursive
    dump "$PID"
    assert_finding deadlock suspected loader
}

@test "a once whose routine is on no stack is abandoned, also in a saved dump" {
    stage ownerless once abandoned
    dump "$PID"
    assert_finding dead-owner suspected user
    jq '.findings = []' "$DUMP" >saved.json
    dump saved.json
    assert_finding dead-owner suspected user
}

@test "a once is not called abandoned while a stack is cut short" {
    stage ownerless once abandoned
    dump --depth 2 "$PID"
    assert_no_finding
}

@test "a static that was inlined has its maker as the suspect, and is abandoned in a forked child" {
    need_program g++
    need_arch x86_64
    build_target waits/statics.cc -O2 -s
    stage statics forked not
    dump "$PID"
    assert_suspects user maker
    assert_no_finding
    stage statics forked
    dump --tree "$PID"
    assert_finding dead-owner suspected child
    assert_evidence forked
}

child_is_proven_stuck() {
    assert_finding dead-owner proven child
    assert_evidence forked
}

@test "a lock of the C library that came over a fork is proven dead" {
    in_both_builds child_is_proven_stuck time-zone forked
    dump_core "$(id_of child)"
    assert_finding deadlock proven child
}

@test "a handler that re-enters localtime waits for itself, and one in another thread only queues" {
    stage ownerless time-zone
    dump "$PID"
    assert_finding deadlock suspected logger
    rm zone
    stage ownerless time-zone queues
    dump "$PID"
    assert_suspects other logger
    assert_no_finding
}

logger_waits_for_itself() {
    assert_finding deadlock suspected logger
    assert_json '.findings[0].suspects[0].why | contains("signal handler")'
}

@test "a handler is seen to re-enter through another function that takes the same lock" {
    need_arch x86_64
    in_both_builds logger_waits_for_itself time-zone tzset
}

@test "a crash handler or a callback that re-enters malloc waits for itself" {
    stage ownerless crash-handler
    dump "$PID"
    assert_finding deadlock suspected main
    stage ownerless callback
    dump "$PID"
    assert_finding deadlock suspected printer
}

upgrader_is_proven_stuck() {
    assert_finding deadlock proven upgrader main
}

@test "an upgraded read lock is proven once no thread is left, also in a core and in a saved dump" {
    in_both_builds upgrader_is_proven_stuck upgrade
    jq '.findings = []' "$DUMP" >saved.json
    dump saved.json
    upgrader_is_proven_stuck
    dump_core "$PID"
    upgrader_is_proven_stuck
}

@test "it is no finding while a timeout or a handler can wake another thread, or one is left out" {
    local variant
    for variant in timed handler; do
        stage ownerless upgrade "$variant"
        dump "$PID"
        assert_no_finding
    done
    stage ownerless upgrade
    dump "$(id_of upgrader)"
    assert_no_finding
}

@test "a lone thread on a semaphore is suspected, unless a handler or another process can post it" {
    stage ownerless alone
    dump "$PID"
    assert_finding deadlock suspected main
    local variant
    for variant in handler shared; do
        stage ownerless alone "$variant"
        dump "$PID"
        assert_no_finding
    done
}

setuid_waits_for_the_deaf() {
    assert_wait main setxid "deaf also-deaf"
    assert_json 'thread("main").wait.owners_needed == "all"'
    assert_finding deadlock proven "main deaf"
}

@test "setuid waits for all threads that block its signal" {
    in_both_builds setuid_waits_for_the_deaf change-ids
}

mutex_is_no_change_of_ids() {
    assert_wait main mutex main
    assert_finding deadlock proven main
}

@test "a mutex on the stack is not taken for a change of IDs, whatever lies before it" {
    in_both_builds mutex_is_no_change_of_ids lookalike
}

destroyer_waits_for_the_worker() {
    assert_wait main condvar worker
    assert_finding dead-owner suspected worker main
}

@test "pthread_cond_destroy waits for the waiter" {
    in_both_builds destroyer_waits_for_the_worker destroy
}

@test "a page fault whose pager wants the faulting thread's mutex is suspected, unless another thread could serve it" {
    stage ownerless page-fault
    [[ $(id_of main) ]] || skip "needs userfaultfd"
    dump "$PID"
    assert_wait main page-fault main
    assert_finding deadlock suspected "main pager"
    stage ownerless page-fault spare
    dump "$PID"
    assert_no_finding
}

@test "a writer needs all readers of a file, so one that waits for it is a deadlock" {
    local variant
    for variant in flock ofd; do
        end_started
        stage ownerless readers "$variant"
        dump "$PID"
        assert_wait writer file-lock "main sleeper"
        assert_json '[thread("writer", "main").wait.owners_needed] == ["all", "any"]'
        assert_cycle_of_file_locks "main writer"
    done
}

@test "that is only suspected if some readers share one lock" {
    stage ownerless readers mixed
    dump "$PID"
    assert_finding deadlock suspected "main writer"
}

@test "workers behind a lock that they inherited are no deadlock until their parent waits for them" {
    stage ownerless inherited
    dump --tree "$PID"
    assert_wait worker file-lock "main worker"
    assert_no_finding
    end_started
    stage ownerless inherited reaping
    dump --tree "$PID"
    assert_cycle_of_file_locks "main worker"
}
