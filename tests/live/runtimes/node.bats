#!/usr/bin/env bats
# JavaScript frames, against V8's own stack trace. With VSTACK_RUNTIME, it is that folder's Node.js which runs.

load ../helpers

NODE=${VSTACK_RUNTIME:+$VSTACK_RUNTIME/bin/}node
# shellcheck disable=SC2016 # these are jq's variables
PLACES='def places: [threads.frames[] | select(.language == "javascript" and (.file // "" | endswith("/blocked.js"))) |
    [(.function | if startswith("<anonymous") then null else . end), .line]];
def truth: $truth[0];'

setup() {
    need_program "$NODE"
    need_attach
    cd "$BATS_TEST_TMPDIR" || return
}

major_version() {
    local version
    version=$("$NODE" --version)
    version=${version#v}
    echo "${version%%.*}"
}

is_readable() {
    (($(major_version) >= 20 && $(major_version) <= 24))
}

# scene NAME [NODE-OPTION]...
scene() {
    is_readable || skip "needs Node.js 20 to 24"
    start "$NODE" --allow-natives-syntax "${@:2}" "$TARGETS/node/blocked.js" "$1"
}

dump_asleep() {
    scene "$@"
    wait_asleep "$PID"
    dump "$PID"
    assert_status 0
}

assert_places() {
    assert_json "$PLACES $1" --slurpfile truth truth.json
}

@test "interpreted functions have V8's names and lines, in their places among the native frames" {
    dump_asleep asleep
    assert_places 'places == truth'
    assert_json ".processes[0].runtime == {name: \"node\", version: \"${READY[0]}\"}"
    assert_json "thread($PID) | .complete and all(.frames[]; .method != \"scan\")"
    assert_json "thread($PID) | .frames |= map(select(.internal | not)) | has_frames([\"各\", \"Builtins_ArrayMap\", \"größe\"])"
}

@test "a worker has its frames" {
    dump_asleep worker
    assert_places 'places == truth'
    assert_json "all(thread($PID).frames[]; .language == null)"
}

@test "a synchronous child process shows Node's own functions too" {
    dump_asleep child
    assert_places 'places == truth'
    assert_json 'any(threads.frames[]; .function == "execFileSync" and .file == "node:child_process")'
}

@test "lines count as V8 counts them, with every kind of line end and an offset" {
    dump_asleep evaluated
    assert_places 'places == truth and places[1] == ["generated", 1005]'
}

@test "TurboFan's code has its inlined functions and lines" {
    dump_asleep optimised
    assert_places 'places == truth'
    assert_json '[threads.frames[] | select(.language and .inlined).function] == ["inner", "middle"]'
}

@test "Maglev's code has them too" {
    (($(major_version) >= 24)) || skip "Maglev is on from Node.js 24"
    dump_asleep maglev
    assert_places 'places == truth'
    assert_json '[threads.frames[] | select(.language and .inlined).function] == ["inner", "middle"]'
}

@test "the baseline compiler's code has names, and no guessed line" {
    dump_asleep baseline
    assert_places 'places == (truth | map(if IN(.[0]; "inner", "middle", "outer") then [.[0], null] else . end))'
}

@test "code that V8 has given up has no guessed line" {
    dump_asleep deoptimised
    assert_places 'places - truth == [["outer", null]]'
}

@test "a stopped process and its core have the frames" {
    dump_asleep optimised
    kill -STOP "$PID"
    wait_until in_state "$PID" T
    dump "$PID"
    assert_places 'places == truth'
    need_program gdb
    gdb -q -nx -batch -readnever -p "$PID" -ex 'gcore core' >/dev/null 2>&1
    dump core
    rm core
    assert_places 'places == truth'
}

shows() {
    dump "$PID"
    assert_json "[thread($PID).frames[] | select(.language).function] | index($1) == 0"
}

@test "a regular expression that backtracks is shown with the function that runs it" {
    scene regexp
    wait_until shows '["<regular expression>", "regexp"]'
}

@test "a function that spins is shown in a dump and in a profile" {
    scene spin
    wait_until shows '["churn", "spin"]'
    run_vstack profile -d 1 -f folded "$PID"
    assert_status 0
    assert_contains "$output" ";processImmediate;spin;churn "
}

@test "text folds the machinery away, and --native and pstack have no JavaScript" {
    dump_asleep asleep
    run_vstack "$PID"
    assert_contains "$output" "blocked.js:27"
    assert_contains "$output" "idle threads of the runtime"
    refute_contains "$output" "InterpreterEntryTrampoline"
    run_vstack --native "$PID"
    refute_contains "$output" "blocked.js"
    run_vstack -f pstack "$PID"
    refute_contains "$output" "Ledger"
}

@test "a version that cannot be read gets a note and its native frames" {
    ! is_readable || skip "needs a Node.js that vstack cannot read"
    start "$NODE" "$TARGETS/node/blocked.js" asleep
    dump "$PID"
    assert_status 0
    assert_contains "$stderr" "no JavaScript frames of Node.js ${READY[0]}"
    assert_json "thread($PID).frames | length > 0 and all(.[]; .language == null)"
}
