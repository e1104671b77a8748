#!/usr/bin/env bats
# Reports of live profiles, where they need more of the sampler than its counts.

load ../helpers

setup_file() {
    build_target reports/till.c
}

setup() {
    need_attach
    cd "$BATS_TEST_TMPDIR" || return
}

# profile_of FILE ARG...: the JSON is in FILE, which is also $DUMP.
profile_of() {
    run_vstack profile --duration 1 --rate 499 --json --output "$@"
    assert_status 0
    export DUMP=$1
}

@test "a function of a stripped program has one row, named by where it begins" {
    strip -o stripped "$BIN/till"
    start ./stripped 100
    profile_of stripped.json "$PID"
    assert_json '.rows[0].key == $key' --arg key "stripped+0x$(nm "$BIN/till" | sed -n 's/^0*\(.*\) t lookup$/\1/p')"
}

@test "the timeline of a wall-clock profile tells a busy thread from one that sleeps" {
    start "$BIN/till"
    wait_until in_state "$PID" S
    profile_of wall.json --wall "$PID"
    assert_json '[.threads[] | {(.name): (.timeline | add // 0)}] | add | .till == 0 and .serve > 0'
}
