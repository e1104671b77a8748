#!/usr/bin/env bats
# The verdict on Python's locks.

load python

# assert_finding KIND CERTAINTY THREAD...
assert_finding() {
    assert_json '([named(($names / " ")[]).tid] | sort) as $tids
        | [.findings[] | [.kind, .certainty, ([.threads[].tid] | sort)]] == [[$kind, $certainty, $tids]]' \
        --arg kind "$1" --arg certainty "$2" --arg names "${*:3}"
}

@test "a cycle of RLocks is proven, and a joiner is its victim" {
    scene rlocks
    dump --no-source "$PID"
    assert_status 4
    assert_finding deadlock proven left right
    assert_json 'named("joiner") as $joiner | $joiner.wait.kind == "join" and .findings[0].victims[0].tid == $joiner.tid'
}

@test "a cycle through the GIL and a native mutex is proven" {
    "$PYTHON" -c 'import sys; sys.exit(not getattr(sys, "_is_gil_enabled", lambda: 1)())' || export PYTHON_GIL=1
    scene gil "$BIN/helper.so"
    is_proven() { dump --no-source "$PID" && ((status == 4)); }
    wait_until is_proven
    assert_finding deadlock proven MainThread locker
    assert_json 'named("locker").wait | .kind == "gil" and .retries and (.timed | not)'
}

@test "a cycle of Locks is suspected, whether they are taken by with or by acquire" {
    for name in locks bare_locks; do
        scene "$name"
        dump --no-source "$PID"
        assert_status 0
        assert_finding deadlock suspected left right
        assert_json 'named("right").tid as $right | named("left").wait | .owners == [] and [.suspects[].tid] == [$right]'
    done
}

@test "a thread that wants its own Lock again is the suspect" {
    scene relock
    dump --no-source "$PID"
    assert_finding deadlock suspected again
}

@test "behind a Lock, only the thread inside the with statement is suspected" {
    scene queued
    dump --no-source "$PID"
    assert_json '[threads | select(bare[:2] == ["rest", "enter"]).tid] as $holders
        | [.findings[] | [.kind, [.suspects[].tid]]] == [["pile-up", $holders]]'
}

@test "a timeout or a handler of SIGALRM leaves a cycle unproven" {
    scene timed
    dump --no-source "$PID"
    assert_finding deadlock suspected left right
    scene alarmed
    dump --no-source "$PID"
    assert_finding deadlock suspected MainThread right
}

@test "an RLock whose owner has ended" {
    scene abandoned
    dump --no-source "$PID"
    assert_finding dead-owner suspected heir
}

@test "a cycle through an import lock" {
    echo 'import threading
again = threading.Thread(target=__import__, args=[__name__], name="again", daemon=True)
again.start()
again.join()' >joins_on_import.py
    scene importing
    dump --no-source "$PID"
    assert_finding deadlock proven importer again
    assert_json 'named("again").wait.object == "joins_on_import"'
}

@test "pools that wait for work are no finding and no caveat" {
    scene idle
    dump --no-source "$PID"
    assert_json '.findings == [] and .caveats == []'
    assert_json '[threads | select(.runtime_name != "MainThread").wait] | all(.kind == "condvar") and (map(.object) | unique | length) == 3'
}

@test "a GIL that changes hands is no lock without a holder" {
    scene contended
    for _ in {1..4}; do
        dump --no-source "$PID"
        assert_json 'all(.caveats[], .findings[].summary; test("GIL.*(not analysed|holder unknown)") | not)'
        assert_json 'all(.findings[].evidence; contains("(the GIL)") | not)'
    done
}
