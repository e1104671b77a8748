#!/usr/bin/env bats
# Stored cores give the stacks, waits and findings that are expected of them. `record` makes both.

load ../live/helpers

setup_file() {
    tar -xf "$BATS_TEST_DIRNAME/cores.tar.xz" -C "$BATS_FILE_TMPDIR"
}

# assert_core NAME [STATUS]
assert_core() {
    dump --sysroot "$BATS_FILE_TMPDIR" "$BATS_FILE_TMPDIR/$1.core"
    assert_status "${2:-0}"
    jq -c -f "$BATS_TEST_DIRNAME/essence.jq" "$DUMP" | diff -u "$BATS_TEST_DIRNAME/expected/$1.jsonl" -
}

# The callers are named here as well, so that a wrong stack cannot be recorded as the right one.
assert_callers() {
    assert_json 'any(threads; .complete and has_frames(["rest", "lower", "descend"]) and has_frames($callers / " "))' \
        --arg callers "$*"
}

assert_walks() {
    assert_core "$1.variable_frame.3000"
    assert_callers descend variable_frame main
    assert_core "$1.alternate"
    assert_callers first_instruction_traps trapping alternate main
}

assert_deadlock() {
    assert_core "$1" 4
    assert_json '[.findings[] | [.kind, .certainty, (.threads | length)]] == [["deadlock", "proven", 2]]'
}

@test "GNU ld" {
    assert_walks bfd
}

@test "lld" {
    assert_walks lld
}

@test "mold" {
    assert_walks mold
}

@test "static-pie" {
    assert_walks static-pie
}

@test "only .debug_frame" {
    assert_walks debug-frame
}

@test "no tables, without and with frame pointers" {
    assert_walks no-tables
    assert_walks frame-pointers
}

@test "musl" {
    assert_walks musl
    assert_core musl.threaded
    assert_callers descend second_thread
}

@test "i386, with both kinds of signal frame" {
    assert_walks i386
    assert_core i386.trapping.1
    assert_callers first_instruction_traps trapping main
}

@test "a handler that was interrupted in turn" {
    assert_core bfd.nested
    assert_callers first_instruction_traps on_first_signal
}

@test "a call through a null pointer, and generated code" {
    assert_core bfd.wild_call.0
    assert_callers '??' wild_call main
    assert_core bfd.generated
    assert_callers descend '??' generated main
}

@test "a smashed stack and a circular one end with a reason" {
    for name in bfd.overrun.2 bfd.circular; do
        assert_core "$name"
        assert_json 'threads | (.complete | not) and (.stop_reason | test("corrupt"))'
    done
}

@test "a cycle of mutexes is proven with glibc, on i386 and with musl" {
    assert_deadlock locks.cycle
    assert_deadlock locks-i386.cycle
    assert_deadlock locks-musl.cycle.recursive
}

@test "every kind of glibc lock is recognised" {
    assert_core locks.one-of-each
    assert_json '["mutex", "rwlock", "condvar", "semaphore", "barrier", "once", "join", "stdio-lock", "futex"]
        - [threads.wait.kind] == []'
}
