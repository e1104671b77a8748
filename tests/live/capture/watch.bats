# --watch, and healthy programs that never stand still.

load ../helpers
load ../waits

setup_file() {
    build_target waits/restless.c
    build_target waits/healthy.c
}

watch_busy() {
    start "$BIN/restless" mixed "$1"
    dump --watch $((${VSTACK_VM:-0} ? 4 : 1)) "${@:2}" "$PID"
    end_started
    assert_status 0
    assert_json '[thread("still", "waking", "busy").activity] == ["still", "waking", "busy"]'
}

@test "still, waking and busy threads are told apart, and varied work is no spin" {
    watch_busy work
    assert_json '.findings == []'
    assert_json 'thread("busy") | .hottest != null and .cpu.user > .cpu.system'
}

@test "holding all threads for the dump is no activity of theirs" {
    watch_busy work --stop-all
}

@test "work in the kernel is system time, and no spin" {
    watch_busy kernel
    assert_json '.findings == []'
    assert_json 'thread("busy").cpu | .system > .user'
}

@test "a spin on a lock, on a flag or through sched_yield is a finding" {
    for way in lock flag yield; do
        watch_busy "$way"
        assert_json '[.findings[] | .kind, .threads[].tid] == ["spin", thread("busy").tid]'
    done
}

@test "a holder outside the targets is watched too" {
    build_target waits/blocked.c
    stage blocked behind-holder
    dump --watch 0.1 "$PID"
    assert_json 'thread("holder").activity == "still"'
}

@test "busy healthy programs never get a proven finding" {
    "$TOP/tests/soak/false_alarms" "$VSTACK" "$BIN/healthy" 60
}

@test "the false-alarm soak fails for a program that dumps nothing" {
    local code stub=$BATS_TEST_TMPDIR/stub
    for code in 0 3; do
        printf '#!/bin/sh\nexit %d\n' "$code" >"$stub"
        chmod +x "$stub"
        run "$TOP/tests/soak/false_alarms" "$stub" "$BIN/healthy" 3
        assert_status 1
        assert_contains "$output" "has no stack"
    done
}
