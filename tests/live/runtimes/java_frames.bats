#!/usr/bin/env bats
# Java's frames and names, against what the JVM says of itself.

load ../helpers
load ../java

@test "sleeping threads have the JVM's own frames, lines and names, in place among the native ones" {
    play -Xbatch Harbour rest
    dump "$PID"
    assert_status 0
    assert_as_reported
    assert_json '.processes[0].runtime | .name == "HotSpot" and (.version | test("^[0-9]"))'
    assert_json '.findings == [] and .caveats == []'
    assert_json 'named("docker") | own[:3] | map(.inlined) == [true, true, false]'
    assert_json 'named("surveyor") | functions | index("Harbour$Chart.<clinit>") as $at
        | .[$at + 1:$at + 3] == ["StubRoutines::call_stub", "JavaCalls::call_helper"]'
    assert_json '(named("reader").wait.kind | IN("pipe", "poll")) and named("main").wait.kind == "sleep"'
    assert_json 'named("waiter").wait | .kind == "condvar" and .detail == "Harbour.class" and .owners == []'

    run_vstack "$PID"
    assert_contains "$output" 'Harbour.awaitTide'
    assert_contains "$output" 'idle threads of the runtime'
    refute_contains "$output" 'VMThread::'
    refute_contains "$output" 'ReferenceQueue'
    run_vstack "$DUMP"
    assert_contains "$output" 'Harbour.awaitTide'
    run_vstack -f pstack "$PID"
    refute_contains "$output" 'Harbour'
}

@test "a deoptimised frame keeps its inlined methods, also in a JVM that is stopped" {
    play -Xbatch Harbour deoptimised
    kill -STOP "$PID"
    wait_until in_state "$PID" T
    dump "$PID"
    assert_as_reported
    assert_json 'named("docker") | own[0].inlined'
    in_state "$PID" T
    run_vstack --min-age 0 "$PID"
    refute_contains "$output" 'VMThread::'
}

@test "a running thread has a stack that the program can have" {
    local flag round
    for flag in -XX:-Inline -Xint; do
        play "$flag" Harbour busy
        for ((round = 0; round < 10; round++)); do
            dump "$PID"
            assert_json 'named("busy") | .complete and (own | map(.function | ltrimstr("Harbour.")) | join(" ")
                | test("^(((third )?second )?first )?lambda.busy.[0-9]+ lambda.launch.[0-9]+$"))'
        done
        end_started
    done
}

@test "a profile has Java's methods" {
    play -XX:-Inline Harbour busy
    run_vstack profile -d 1 -f folded "$PID"
    assert_status 0
    assert_contains "$output" 'Harbour.first;Harbour.second'
    refute_contains "$output" 'call_stub'
}

@test "a profile of a command has them too, though the JVM starts after it" {
    run_vstack profile -f folded -- "$JAVA" -XX:-UsePerfData -Xint -cp "$BIN" Harbour brief
    assert_contains "$output" 'Harbour.first;Harbour.second'
}

@test "a virtual thread shows on its carrier, and a note owns up to the others" {
    need_flags -XX:+UnlockExperimentalVMOptions -XX:+VMContinuations
    play Harbour virtual
    dump "$PID"
    assert_json 'any(threads; .complete and any(own[]; .function | test("lambda.virtual")))'
    assert_json 'any(.caveats[]; test("virtual threads were not read"))'
    run_vstack "$DUMP"
    assert_contains "$output" 'Note: virtual threads were not read'
}
