# Stalls that come and go: --until, and the episodes of a plain --watch.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../patient
load ../waits

setup_file() {
    build_target waits/hiccups.c
    build_target waits/restless.c
}

@test "--until dumps while a stall stands, among threads that start meanwhile" {
    stage hiccups recurring threads
    dump --watch 10m --until pile-up --min-age 0.2 "$PID"
    assert_status 4
    assert_json '.findings[0] | .kind == "pile-up" and .age_ms >= 200 and (.victims | length) == 3'
    assert_json '.findings[0].threads[0].tid == thread("holder").tid and (thread("holder") | has_frames(["rehash"]))'
}

@test "--until sees the processes that join a tree meanwhile" {
    stage hiccups recurring children
    dump --watch 10m --until pile-up --min-age 0.2 --tree "$PID"
    assert_status 4
    assert_json '.findings[0] | .kind == "pile-up" and ([.victims[].pid] | unique | length) == 3'
}

@test "--until gives an age to waiters that wake on a timer" {
    stage hiccups retrying
    dump --watch 10m --until pile-up --min-age 1.5 "$PID"
    assert_status 4
    assert_json '.findings[0] | .kind == "pile-up" and .age_ms >= 1500'
}

@test "--until notices that a process is stopped" {
    stage hiccups retrying
    target=$PID
    spawn "$VSTACK" --watch 10m --until stopped --min-age 0.2 "$target"
    wait_until pgrep -P "$PID"
    kill -STOP "$target"
    wait_until grep -q '^STOPPED' "$LOG"
}

@test "--until passes over other kinds and shorter stalls, and dumps at the end" {
    stage hiccups recurring threads
    dump --watch 1.5 --until stopped,pile-up --min-age 1m "$PID"
    assert_status 0
    assert_json '.watched_ms >= 1500 and .findings == [] and .episodes == []'
}

@test "--until stops no thread before the dump, even one that cannot be sampled" {
    forbid_perf_events
    start "$BIN/restless" mixed work
    dump --watch 1 --until pile-up "$PID"
    assert_json '[threads.stops] | add <= 2'
    assert_json 'thread("busy").activity == "busy"'
}

@test "a plain watch lists its episodes in every format, and saves them" {
    stage hiccups recurring threads
    dump --watch 3 "$PID"
    assert_status 0
    assert_json 'thread("holder").tid as $holder | any(.episodes[]; .kind == "pile-up" and .function == "rehash"
        and [.threads[].tid] == [$holder] and (.victims | length) == 3 and .duration_ms >= 100)'
    cp "$DUMP" saved.json
    for format in text html; do
        run_vstack -f "$format" saved.json
        assert_contains "$output" "came and went"
    done
    dump saved.json
    assert_json '.episodes == $saved[0].episodes and .watched_ms == $saved[0].watched_ms' --slurpfile saved saved.json
}

@test "--until ends at a spin" {
    start "$BIN/restless" mixed flag
    dump --watch 10 --until spin "$PID"
    [[ $(query 'thread("busy").capture') == no-stop ]] || skip "perf events are forbidden"
    assert_status 4
    assert_json '.findings[0] | .kind == "spin" and .age_ms >= 1000'
}

@test "a watch ends when its target does" {
    start sh -c 'echo ready; exec sleep 1'
    dump --watch 10m --until pile-up "$PID"
    ((status < 4))
}

@test "--until needs --watch" {
    run_vstack --until pile-up $$
    assert_status 2
    assert_contains "$stderr" "--until needs --watch"
}
