#!/usr/bin/env bats
# Every format of a dump, compared with what it should be. UPDATE=1 writes dump-reports anew: read the difference.
# The files in dumps-v1 are in version 1 of the format, which every release must open whole. Never write them anew.

load ../live/helpers
load golden

setup() {
    export REPORTS=$BATS_TEST_DIRNAME/dump-reports
    cd "$BATS_TEST_DIRNAME/dumps-v1" || return
}

@test "text" {
    local -A wanted=([deadlock]=4 [host]=3 [stacks]=4 [core]=3)
    for name in "${!wanted[@]}"; do
        run_vstack "$name.json"
        assert_status "${wanted[$name]}"
        assert_golden "$name.txt"
    done
}

@test "--summary, --no-group and -v" {
    run_vstack --summary deadlock.json
    assert_golden deadlock.summary.txt
    run_vstack --no-group host.json
    assert_golden host.no-group.txt
    run_vstack -v stacks.json
    assert_golden stacks.verbose.txt
}

@test "the values of arguments" {
    run_vstack --args args.json
    assert_golden args.txt
    run_vstack --args -v args.json
    assert_golden args.verbose.txt
    run_vstack --args -f pstack args.json
    assert_golden args.pstack
}

@test "long values take a line each" {
    run_vstack --args <(jq '.processes[0].threads[] |= (.tid as $tid | .frames[].args |= (values | [
        {name: "sql", type: "char *", value: "0x1 \"UPDATE accounts SET balance = 0 WHERE id = \($tid)\""},
        {name: "path", type: "char *", value: "0x1 \"/var/lib/bank/accounts/2026/ledger.db\""},
        {name: "tries", type: "int", value: "3"}]))' args.json)
    (($(grep -cE '^ +sql="UPDATE [^"]* = ([0-9]+)" \(thread \1\)$' <<<"$output") > 1))
    grep -qE '^ +path="/var/lib/bank/accounts/2026/ledger.db"$' <<<"$output"
    grep -qE '^ +tries=3$' <<<"$output"
}

@test "a runtime's own frames in one thread of a group do not shift its values" {
    run_vstack --args <(jq '.processes[0].threads[1].frames |= [.[0] | .internal = true] + .' args.json)
    assert_golden args.txt
}

@test "pstack, gstack, folded and dot" {
    for name in deadlock host stacks; do
        for format in pstack gstack folded dot; do
            run_vstack -f "$format" "$name.json"
            assert_golden "$name.$format"
        done
    done
}

@test "graphviz takes the graphs without a word" {
    need_program dot
    for file in *.json; do
        run_vstack -f dot "$file"
        assert_contains "$(dot -Tsvg <<<"$output" 2>"$BATS_TEST_TMPDIR/said")" "</svg>"
        assert_equal "$(<"$BATS_TEST_TMPDIR/said")" ""
    done
}

@test "the comparison of two dumps" {
    run_vstack diff deadlock.json deadlock-later.json
    assert_status 0
    assert_golden diff.txt
    run_vstack diff --json deadlock.json deadlock-later.json
    assert_golden diff.json
}

@test "text fits a terminal of 80 columns, but for a single long word" {
    on_terminal 80 --color never stacks.json
    assert_golden stacks.narrow.txt
    for file in *.json; do
        on_terminal 80 --color never "$file"
        assert_equal "$(LC_ALL=C.UTF-8 grep -E '.{81}' <<<"$output" | grep '[^ ] ')" ""
    done
}

@test "colour comes on a terminal, unless NO_COLOR is set, and changes nothing else" {
    NO_COLOR=1 on_terminal 80 host.json
    local plain=$output
    refute_contains "$plain" $'\e'
    NO_COLOR='' on_terminal 80 host.json
    assert_contains "$output" $'\e[1;33mSTOPPED'
    assert_equal "$(sed -E $'s/\e\\[[0-9;]*m//g' <<<"$output")" "$plain"
}

@test "every value of a version 1 file comes out again" {
    for file in *.json; do
        dump --args "$file"
        assert_json '. as $new | $old[0] | paths(type != "object" and type != "array") as $path
            | $path == ["version"] or getpath($path) == ($new | getpath($path))' --slurpfile old "$file"
    done
}

@test "--state and --depth narrow a saved dump, and leave its verdict" {
    dump --state R --depth 2 deadlock.json
    assert_status 4
    assert_json '[threads | [.tid, (.frames | length), .complete]] == [[4721, 2, false]]'
    run_vstack --state T deadlock.json
    assert_contains "$output" "No thread matches"
}

@test "--min-age and --fail-on ask new questions of a saved dump" {
    run_vstack --fail-on spin,stopped host.json
    assert_status 4
    dump --fail-on pile-up --min-age 1m host.json
    assert_status 3
    assert_json '[.findings[].kind] == ["stopped", "uninterruptible"]'
}

@test "an option that a saved file cannot follow is named" {
    local option
    for option in --watch=5 --tree --kernel --no-stop --stop-all --stop-timeout=1 --no-source --debuginfod; do
        run_vstack "$option" deadlock.json
        assert_contains "$stderr" "${option%=*} has no effect"
    done
    run_vstack --state S --depth 3 --min-age 1 --summary deadlock.json
    refute_contains "$stderr" "no effect"
}

@test "an age that is a lower bound reads so" {
    jq '.processes[].threads[].last_ran_is_lower_bound = true' deadlock.json >"$BATS_TEST_TMPDIR/bound.json"
    run_vstack "$BATS_TEST_TMPDIR/bound.json"
    assert_contains "$output" "asleep at least "
    run_vstack deadlock.json
    refute_contains "$output" "asleep at least "
    assert_contains "$output" "(proven, for at least "
}

@test "a partial page points to its own notices" {
    run_vstack -f html host.json
    assert_contains "$output" "the notices below say why"
    refute_contains "$output" stderr
}

@test "a comparison names each member once" {
    run_vstack diff --json deadlock.json deadlock-later.json
    assert_equal "$(grep -c '"of"' <<<"$output")" 1
}

@test "a lock that changed hands while it was read is still one lock" {
    local waiters='.findings = [] | .processes[0].threads |= map(select(.tid == 4715 or .tid == 4716))'
    run_vstack <(jq "$waiters | .processes[0].threads[0].wait.owners[0].tid = 4711" deadlock.json)
    assert_contains "$output" "wait for mutex accounts"
    refute_contains "$output" "different mutexes"
}
