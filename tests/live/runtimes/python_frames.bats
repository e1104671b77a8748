#!/usr/bin/env bats
# Python's frames and tasks, judged by what the interpreter says of itself.

load python

@test "threads have their Python names, frames and lines, and none is stopped for that" {
    scene frames "$BIN/helper.so"
    dump --no-stop --no-source "$PID"
    assert_status 0
    assert_as_expected
    assert_json '.processes[0].runtime | .name == "python" and (.version | startswith($expected[0].version))' \
        --slurpfile expected expected
    assert_json 'named("crossing") | [functions[] | sub(".*\\."; "") | select(IN("block", "<lambda>", "call_back", "called_back"))]
        == ["block", "<lambda>", "call_back", "called_back"]'
    assert_json 'threads | .complete and .frames[-1].language == null'
    /usr/bin/python3 "$TOP/tests/live/cli/check_schema.py" "$DUMP"
}

@test "text folds the interpreter away and groups a pool, while -v, --native and pstack show it" {
    scene idle
    run_vstack --no-source "$PID"
    assert_contains "$output" '"getter-*"'
    assert_contains "$output" "queue.py:"
    refute_contains "$output" _PyEval_EvalFrameDefault
    run_vstack --no-source -v "$PID"
    assert_contains "$output" _PyEval_EvalFrameDefault
    for option in --native --format=pstack; do
        run_vstack --no-source "$option" "$PID"
        assert_contains "$output" _PyEval_EvalFrameDefault
        refute_contains "$output" queue.py
    done
}

@test "a saved dump shows the same, and its pstack layout has only the native frames" {
    scene tasks
    dump --no-source "$PID"
    cp "$DUMP" saved.json
    dump saved.json
    cmp "$DUMP" saved.json
    run_vstack --no-source -f pstack "$PID"
    live=$output
    run_vstack -f pstack saved.json
    assert_equal "$output" "$live"
}

@test "in JSON, the frames that are not inlined are still those of the machine's stack" {
    scene tasks
    local physical='[threads | [.frames[] | select(.inlined | not).pc]]' native
    dump --native "$PID"
    native=$(jq -c "def threads: .processes[].threads[]; $physical" "$DUMP")
    dump "$PID"
    assert_json "any(threads.frames[]; .language) and $physical == $native"
}

@test "a stopped process, one that is held by --stop-all, and a core" {
    need_program gcore
    scene frames
    dump --no-source --stop-all "$PID"
    assert_as_expected
    kill -STOP "$PID"
    wait_until in_state "$PID" T
    dump --no-source "$PID"
    assert_as_expected
    gcore -o core "$PID" >/dev/null 2>&1
    dump --no-source "core.$PID"
    assert_as_expected
}

@test "in another PID namespace" {
    need_root
    start unshare --pid --fork --mount-proc --kill-child "$PYTHON" -B "$SCENES" rlocks
    inner=$(pgrep -P "$PID")
    reporter_is_gone() { (($(tids "$inner" | wc -l) == 4)); }
    wait_until reporter_is_gone
    dump --no-source "$inner"
    assert_status 4
    assert_as_expected
}

@test "unfinished asyncio tasks, each with its chain of awaits" {
    scene tasks
    dump --no-source "$PID"
    assert_json '[.processes[0].tasks[].name] | sort == $expected[0].tasks' --slurpfile expected expected
    assert_json 'named("loop").tid as $loop | .processes[0].tasks | map({key: .name, value: [.state, .tid, bare]})
        | from_entries | .stream == ["waiting", null, ["wait", "rows", "stream"]]
            and .unstarted == ["ready", null, ["stream"]] and .hog == ["running", $loop, ["rest", "hog"]]'
    dump --no-source --state RS "$PID"
    assert_json '.processes[0].tasks == [], any(.caveats[]; startswith("asyncio tasks were not read"))'
}

@test "a thread that computes has its frames, and a profile charges the function that used the CPU" {
    scene busy
    dump --no-source "$PID"
    assert_json 'named("busy") | bare | index("work")'
    run_vstack profile --json --no-source -d 1 -r 499 "$PID"
    printf '%s\n' "$output" >"$DUMP"
    [[ $(query .source) == perf-events ]] || skip "needs perf events"
    assert_json '.rows | map(select(.module == null)) | max_by(.self).key == "compute"'
    refute_contains "$(query '.rows[] | select(.self * 2 > $total).key' --argjson total "$(query .total)")" _PyEval
}

@test "a profile of a command, and one by the wall clock, name Python functions too" {
    run_vstack profile -f folded --no-source -r 499 -- "$PYTHON" -c 'import time
def spin():
    while time.process_time() < 0.4: pass
spin()'
    assert_contains "$output" "<module>;spin"
    scene frames
    run_vstack profile -f folded --no-source --wall -d 0.3 "$PID"
    assert_contains "$output" "descend;descend;rest"
}

@test "a version that is not known gives native frames and a note" {
    echo 'const unsigned long Py_Version = 0x036300f0; char _PyRuntime[4096];
        int main(void) { puts("ready"); fflush(stdout); pause(); }' >future.c
    build_as future "$PWD/future.c" -rdynamic -include stdio.h -include unistd.h
    start "$BIN/future"
    dump "$PID"
    assert_status 0
    assert_contains "$stderr" "Python 3.99.0 is not known"
    assert_json '.processes[0].runtime == null and (threads | has_frames(["main"]))'
}
