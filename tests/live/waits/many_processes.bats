# Many processes that wait for one thing. Ten times as many may cost 15 times as much, counted in reads and in bytes.

# shellcheck disable=SC2016,SC2154 # the variables in filters are jq's

load ../helpers
load ../waits

FEW=30
MANY=300

setup_file() {
    build_target waits/workers.c
}

# Saves the dump as COUNT.json, and prints how many reads it took. A shell's counters take in those of its children.
count_reads() (
    local shell=$BASHPID
    "$VSTACK" --tree --json "$PID" >"$1.json" 2>/dev/null || true
    sed -n 's/^syscr: //p' "/proc/$shell/io"
)

size_as() {
    "$VSTACK" --min-age 0 "$1" "$2.json" 2>/dev/null | wc -c
}

assert_in_proportion() {
    (($2 > 0 && $3 <= 15 * $2)) || fail "$1: $2 for $FEW processes, $3 for $MANY"
}

# assert_growth SCENE KIND OWNER_COUNT. Leaves the larger dump in $DUMP.
assert_growth() {
    [[ -e /proc/self/io ]] || skip "the kernel does not count reads"
    local count reads=() format
    for count in "$FEW" "$MANY"; do
        end_started
        stage workers "$1" "$count"
        reads+=("$(count_reads "$count")")
    done
    ((reads[1] > 5 * MANY)) || fail "the worker's reads were not counted"
    assert_in_proportion reads "${reads[@]}"
    for format in --summary --format={text,json,dot,html,folded,pstack}; do
        assert_in_proportion "$format" "$(size_as "$format" "$FEW")" "$(size_as "$format" "$MANY")"
    done
    DUMP=$PWD/$MANY.json
    assert_json '[threads.wait | select(.kind == $kind)] | length > 0
        and all(.owner_count == $count and (.owners | length) <= 64)' --arg kind "$2" --argjson count "$3"
}

@test "on one pipe" {
    assert_growth pipe pipe $((MANY + 1))
    assert_json '.findings == [] and ([.owner_sets[].owners[].pid] | sort) == ([.processes[].pid] | sort)'
    run_vstack "$DUMP"
    assert_contains "$output" "and $((MANY - 2)) more"
}

@test "on one pipe, with nobody left to write" {
    assert_growth pipe-deadlock pipe $((MANY + 1))
    assert_json '[.findings[] | [.kind, (.threads | length)]] == [["deadlock", $all]]' --argjson all $((MANY + 1))
}

@test "on one FIFO" {
    assert_growth fifo pipe $((MANY + 1))
}

@test "on one unix socket" {
    assert_growth unix-deadlock socket $((MANY + 1))
}

@test "on one TCP connection" {
    assert_growth tcp socket $((MANY + 1))
}

@test "on one listener" {
    assert_growth listener socket 0
}

@test "behind an flock that all have inherited" {
    assert_growth flock file-lock $((MANY + 1))
}

@test "behind one fcntl lock" {
    assert_growth range file-lock 1
    assert_json '[findings("pile-up")[].victims | length] == [$many]' --argjson many "$MANY"
}

@test "each for its own byte of a file that all have locked" {
    assert_growth bytes file-lock $((MANY + 1))
}

@test "behind one shared mutex" {
    assert_growth mutex mutex 1
}

@test "behind one dead owner" {
    assert_growth dead-owner mutex 0
    assert_json '[findings("dead-owner")[].threads | length] == [$many]' --argjson many "$MANY"
}

@test "each behind a dead owner of its own" {
    assert_growth dead-owners mutex 0
    assert_json 'findings("dead-owner") | length == $many' --argjson many "$MANY"
}

@test "in a ring of shared mutexes" {
    assert_growth ring mutex 1
    assert_json '[findings("deadlock")[].threads | length] == [$many]' --argjson many "$MANY"
}

@test "in a ring inside a container" {
    unshare --pid --fork true || skip "cannot make a PID namespace"
    STAGE_IN=(unshare --pid --fork --kill-child)
    assert_growth ring mutex 1
    assert_json '[findings("deadlock")[].threads | length] == [$many]' --argjson many "$MANY"
}

@test "as the children of a parent that waits for any" {
    assert_growth children child "$MANY"
}

@test "a saved dump gives the same verdict, and proves nothing without its whole lists of owners" {
    stage workers pipe-deadlock 70
    dump --tree "$PID"
    # As if nothing had been out of sight, so that this holds without root as well.
    jq '.processes[].threads[].wait.doubt = null | .findings = []' "$DUMP" >whole.json
    dump whole.json
    assert_status 4
    assert_json '[.findings[] | [.certainty, (.threads | length)]] == [["proven", 71]]'
    local edit
    for edit in 'del(.owner_sets)' '.owner_sets[].owners |= .[1:]' '.processes[].threads[].wait.owner_set = 99'; do
        dump <(jq "$edit" whole.json)
        assert_status 0
        assert_json 'threads.wait | select(.kind == "pipe") | .owner_count == 71 and .owner_set == null'
    done
}

@test "the one who can go on counts though it is not among the listed owners" {
    stage workers pipe-deadlock 70
    dump --tree "$PID"
    jq '.processes[].threads[].wait.doubt = null | .findings = [] | .owner_sets[0].owners[-1].pid as $last
        | (.processes[] | select(.pid == $last).threads[]) |= (.wait = null | .state = "R")' "$DUMP" >running.json
    dump running.json
    assert_status 0
}

@test "a dump with many owners follows the schema" {
    python3 -c 'import jsonschema' || skip "needs Python's jsonschema"
    stage workers pipe 70
    dump --tree "$PID"
    "$TOP/tests/live/cli/check_schema.py" "$DUMP"
}
