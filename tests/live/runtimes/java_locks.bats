#!/usr/bin/env bats
# The verdict on Java's locks, and on waits for the JVM itself.

load ../helpers
load ../java

assert_cycles() {
    assert_status 4
    assert_json 'cycles("proven") == ["join-1 join-2", "mixed-1 mixed-2", "monitor-1 monitor-2", "notify-1 notify-2",
        "rwlock-1 rwlock-2", "upgrade-1"]'
    assert_json 'cycles("suspected") == ["patient-1 patient-2"] and named("patient-2").wait.timed'
    assert_json 'named("orphan").tid as $tid | findings("dead-owner") | map([.certainty, .threads[].tid]) == [["proven", $tid]]'
    assert_as_reported
}

with_flags() {
    need_flags "$@"
    play "$@" Harbour stuck
    dump "$PID"
}

@test "cycles through monitors, locks and joins are proven, and one with a timeout is not" {
    play Harbour stuck
    dump "$PID"
    assert_cycles
    assert_json '[named("mixed-1", "mixed-2", "rwlock-2", "join-1").wait.kind] == ["monitor", "mutex", "rwlock", "join"]'
    assert_json '[findings("deadlock")[].fingerprint] | unique | length > 3'
    assert_json '.processes[0].runtime_notes == []'
    local tid
    tid=$(query 'named("mixed-1").tid')
    cp "$DUMP" "$(scratch)/saved.json"
    dump "$(scratch)/saved.json"
    assert_cycles
    dump "$tid"
    assert_json 'cycles("proven") == ["mixed-1 mixed-2"]'
}

@test "the same with wide references and classes" {
    with_flags -XX:+UseParallelGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers
    assert_cycles
}

@test "the same with Shenandoah" {
    with_flags -XX:+UseShenandoahGC
    assert_cycles
}

@test "the same with compact headers" {
    with_flags -XX:+UnlockExperimentalVMOptions -XX:+UseCompactObjectHeaders
    assert_cycles
}

@test "a reference that ZGC has yet to mend proves nothing" {
    with_flags -XX:+UnlockExperimentalVMOptions -XX:+UseZGC -Xmx64m
    assert_as_reported
    assert_json 'cycles("proven") | index("monitor-1 monitor-2")'
    assert_json '(named("mixed-2").wait | .owners[0].tid // .suspects[0].tid) == named("mixed-1").tid'
    assert_json 'named("mixed-2").wait.owners != [] or any(.caveats[]; test("ZGC"))'
}

@test "the same in a PID namespace, whose thread IDs are not ours" {
    need_root
    unshare --pid --fork true || skip "needs PID namespaces"
    PREFIX=(unshare --pid --fork --kill-child)
    play Harbour stuck
    dump "$(pgrep -P "$PID")"
    assert_cycles
}

@test "a cycle through a native lock is proven, also past code without unwind tables" {
    build_as liblock.so java/lock.c -shared -fPIC -g0 -fno-asynchronous-unwind-tables -fomit-frame-pointer
    play Harbour foreign "$BIN/liblock.so"
    dump "$PID"
    assert_json 'cycles("proven") == ["native-1 native-2"]'
    assert_json 'named("native-2") | .wait.object == "gangway" and .complete
        and has_frames(["Java_Harbour_lockNatively", "Harbour.lockNatively"])'
}

@test "threads that take turns to accept are idle" {
    play Harbour acceptors
    dump "$PID"
    assert_json '.findings == [] and ([threads | select(.wait.idle)] | length == 4)'
}

is_held_up() {
    dump --min-age 0 "$PID"
    [[ $(query '[threads | select(.wait.kind == "safepoint")] | length > 3') == true ]]
}

@test "a thread that keeps the JVM from a safepoint is named" {
    play -Xbatch -XX:+UseSerialGC -XX:-TieredCompilation -XX:CompileCommand=quiet \
        -XX:CompileCommand=dontinline,Harbour::count Harbour safepoint
    wait_until is_held_up
    assert_json 'named("counter").tid as $tid | findings("pile-up")[0] | .threads[0].tid == $tid and (.summary | test("safepoint"))'
    assert_json 'named("counter") | own[0].function == "Harbour.count"'
    assert_json 'any(.caveats[]; test("safepoint, held up by [0-9]+ \"counter\""))'
}
