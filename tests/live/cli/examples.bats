# The files in examples/, run as their comments say.
load ../helpers

setup_file() {
    build_target "$TOP/demo/bank.c"
    ln -s "$VSTACK" "$BIN/vstack"
}

setup() {
    PATH=$BIN:$PATH
    FOLDER=$BATS_TEST_TMPDIR/saved
    mkdir "$FOLDER"
}

recipe() {
    jq -r -L "$TOP/examples" "include \"recipes\"; $1" "$DUMP"
}

# The unit's ExecStop, with this test's paths and a wait of $1 seconds.
stop_as_systemd_would() {
    local line
    read -ra line < <(sed -n 's/^ExecStop=+//p' "$TOP/examples/dump-before-kill.conf")
    assert_equal "${line[3]}" '$MAINPID'
    run "$TOP/examples/${line[0]##*/}" "$1" "$FOLDER" "${@:2}"
    assert_status 0
}

@test "a service that ignores SIGTERM is dumped, and left for systemd to kill" {
    start env --ignore-signal=TERM "$BIN/bank"
    stop_as_systemd_would 0.3 "$PID"
    assert_contains "$output" DEADLOCK
    dump "$FOLDER"/*.json
    assert_json 'findings("deadlock")[0].threads[0].pid == $pid' --argjson pid "$PID"
    in_state "$PID" S
}

@test "a service that stops, or had ended already, leaves no dump" {
    spawn sh -c 'sleep 600 & echo $!; wait'
    wait_until test -s "$LOG"
    stop_as_systemd_would 60 "$(<"$LOG")"
    [[ ! -e /proc/$(<"$LOG") ]]
    stop_as_systemd_would 60
    assert_equal "$(ls "$FOLDER")" ''
}

@test "the cron check speaks only of a deadlock or of its own failure" {
    need_attach
    cp "$BIN/bank" "$BIN/bank$$"
    cp "$(command -v sleep)" "$BIN/idle$$"
    run "$TOP/examples/check-deadlock" "idle$$" "$FOLDER"
    assert_status 1
    assert_contains "$output" "idle$$"

    spawn "idle$$" 600
    start "bank$$"
    run "$TOP/examples/check-deadlock" "idle$$" "$FOLDER"
    assert_status 0
    assert_equal "$output$(ls "$FOLDER")" ''

    run "$TOP/examples/check-deadlock" "bank$$" "$FOLDER"
    assert_status 4
    assert_contains "$output" DEADLOCK
    assert_contains "$output" "Saved as $(ls "$FOLDER"/*.json)"
}

@test "each jq recipe answers its question" {
    cp "$BIN/bank" "$FOLDER/bank"
    start "$FOLDER/bank"
    rm "$FOLDER/bank"
    dump "$PID"
    local save withdraw
    save=$(tid_named "$PID" save) withdraw=$(tid_named "$PID" withdraw)
    assert_contains "$(recipe verdict)" 'deadlock (proven): '
    assert_equal "$(recipe deadlocked_pids)" "$PID"
    assert_contains "$(recipe waiters)" "$save save waits for mutex savings, held by $withdraw"
    assert_equal "$(recipe wait_counts)" $'22 mutex\n1 join'
    assert_equal "$(recipe 'inside("^transfer")' | sort)" "$(printf '%s\n' "$save" "$withdraw" | sort)"
    assert_equal "$(recipe stale_modules)" "$FOLDER/bank"
}

@test "a container is dumped from its host, with what was started in it later" {
    need_root
    unshare --pid --fork --mount-proc true || skip "needs namespaces"
    # The program exists only in the container's own mounts.
    start unshare --pid --fork --mount-proc sh -c 'mount -t tmpfs none "$1" && cp "$2" "$1" && exec "$1/bank"' sh "$FOLDER" \
        "$BIN/bank"
    local first
    first=$(pgrep -P "$PID")
    start nsenter --target "$first" --pid sh -c 'echo ready; exec sleep 600'
    wait_until pgrep -P "$PID" -x sleep
    printf '#!/bin/sh\n[ "$4" = shop ] && echo %s || echo 0\n' "$first" >"$BIN/engine"
    chmod +x "$BIN/engine"

    DUMP=$BATS_TEST_TMPDIR/dump.json
    ENGINE=engine run "$TOP/examples/dump-container" shop --json -o "$DUMP"
    assert_status 4
    assert_json '[.processes[].name] | sort == ["bank", "sleep"]'
    assert_frames save transfer save
    ENGINE=engine run "$TOP/examples/dump-container" closed
    assert_status 1
}
