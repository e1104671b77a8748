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

# The worker keeps each thread's counters open, and sleeps only once it has taken its first look.
is_between_looks() {
    local worker
    worker=$(pgrep -nP "$1") && [[ $(readlink "/proc/$worker"/fd/*) == *schedstat* ]] &&
        grep -q nanosleep "/proc/$worker/wchan"
}

# outlive ARG...: kills the process $PID once a watch with these arguments is under way, and awaits the dump.
outlive() {
    local target=$PID
    DUMP=$BATS_TEST_TMPDIR/dump.json
    start_vstack --json -o "$DUMP" "$@"
    wait_until is_between_looks "$PID"
    kill -KILL "$target"
    status=0
    wait "$PID" || status=$?
}

@test "a watch ends when its target does, and shows the last stacks that it had" {
    stage hiccups retrying
    outlive --watch 10m --until stopped "$PID"
    assert_status 0
    assert_json '.findings == [] and (.partial | not) and (thread("waiter") | has_frames(["keep_trying"]))'
    assert_json 'threads | .exited and .frames != [] and .stops == 0'
    assert_contains "$(<"$LOG")" "exited during the watch"
}

@test "a busy thread that cannot be sampled keeps the stack of a stop, and the count of those" {
    forbid_perf_events
    start "$BIN/restless" mixed work
    local target=$PID busy switches
    busy=$(tid_named "$PID" busy)
    DUMP=$BATS_TEST_TMPDIR/dump.json
    switches=$(grep ^voluntary "/proc/$target/task/$busy/status")
    start_vstack --json -o "$DUMP" --watch 10m "$target"
    wait_until grep -Pq "^(?!$switches\$)voluntary" "/proc/$target/task/$busy/status"
    wait_until grep -q '^TracerPid:.0$' "/proc/$target/task/$busy/status"
    wait_until is_between_looks "$PID"
    kill -KILL "$target"
    wait "$PID"
    assert_json 'thread("busy") | .exited and .complete and .stops > 0'
}

@test "a name that no longer matches at the end of a watch is no failure" {
    cp "$(command -v sleep)" "$BIN/gone$$"
    spawn "$BIN/gone$$" 100
    wait_until grep -q nanosleep "/proc/$PID/wchan"
    outlive --watch 3 --name "gone$$"
    assert_status 0
    assert_json 'threads | .exited and has_frames(["clock_nanosleep"])'
}

@test "--until needs --watch" {
    run_vstack --until pile-up $$
    assert_status 2
    assert_contains "$stderr" "--until needs --watch"
}
