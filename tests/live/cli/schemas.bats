#!/usr/bin/env bats
# What vstack writes as JSON fits the schemas, and the schemas describe all of it.

load ../helpers

setup_file() {
    build_target reports/till.c
    build_target "$TOP/demo/bank.c"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    for PYTHON in /usr/bin/python3 python3; do
        "$PYTHON" -c 'from jsonschema import Draft202012Validator' 2>/dev/null && return
    done
    skip "needs python3-jsonschema 4"
}

# save FILE ARG...: whatever the status, there must be a report.
save() {
    run_vstack "${@:2}" --json --output "$1"
    [[ -s $1 ]] || fail "status $status and no report" "$stderr"
}

fit() {
    "$PYTHON" "$BATS_TEST_DIRNAME/check_schema.py" "$@"
}

deadlocked() {
    run_vstack --summary "$1"
    ((status == 4))
}

@test "dumps and their comparison" {
    need_attach
    spawn "$BIN/bank"
    local bank=$PID
    wait_until deadlocked "$bank"
    start "$BIN/till"
    save hung.json --kernel "$bank"
    save busy.json --watch 0.2 "$PID" "$bank"
    save diff.json diff hung.json busy.json
    fit hung.json busy.json diff.json
}

@test "a fleet, with a skipped file, a watched live target and a dump without a host" {
    start "$BIN/till"
    jq 'del(.host)' "$TOP/tests/golden/dumps-v1/stacks.json" >nameless
    save fleet.json --watch 0.1 "$TOP"/tests/golden/{dumps,fleets}-v1/*.json nameless missing "$PID"
    jq -e '.skipped != [] and .episodes != [] and any(.findings[]; .suspects != [])' fleet.json
    fit fleet.json
}

@test "profiles and their comparison" {
    need_attach
    start "$BIN/till"
    save cpu.json profile --duration 0.3 --rate 499 "$PID"
    save wall.json profile --duration 0.3 --wall --by thread "$PID"
    save diff.json diff cpu.json cpu.json
    jq -e '.total > 0' wall.json
    fit cpu.json wall.json diff.json
}

@test "counts and their comparison" {
    need_root
    start "$BIN/till"
    run_vstack count --duration 0.3 --by stack --json --output calls.json "$PID"
    ((status != 1)) || skip "cannot count here: ${stderr%%$'\n'*}"
    save diff.json diff --by syscall calls.json calls.json
    fit calls.json diff.json
}

@test "every kept sample, saved again, and cut by every key" {
    local sample key
    for sample in "$TOP"/tests/golden/{dumps,profiles}-v1/*.json; do
        [[ $sample == */awkward.json ]] || save "kept-${sample##*/}" "$sample"
    done
    for key in function module stack syscall file thread process cpu; do
        save "wall-$key.json" --by "$key" "$TOP/tests/golden/profiles-v1/wall.json"
    done
    for key in function thread; do
        save "functions-$key.json" --by "$key" "$TOP/tests/golden/profiles-v1/functions.json"
    done
    fit ./*.json
}

@test "a field that is missing, of another type or not described does not fit" {
    local change
    for change in 'del(.rows[0].self)' '.rows[0].self = "1"' '.rows[0].extra = 1'; do
        jq "$change" "$TOP/tests/golden/profiles-v1/cpu.json" >changed.json
        run fit changed.json
        assert_status 1
        assert_contains "$output" "rows/0"
    done
}

@test "each schema stands alone, and what two of them define under one name is the same" {
    jq -se 'map(."$defs" | to_entries[]) | group_by(.key) | all(unique | length == 1)' "$TOP"/schema/*.json
    jq -se '[.. | objects | ."$ref" // empty] | all(startswith("#/"))' "$TOP"/schema/*.json
}
