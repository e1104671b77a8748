# A file system that has stopped answering. It is mounted in a namespace of its own, which the patient joins.

load ../helpers
load ../patient

setup_file() {
    build_patient
    build_target faults/jammed.c
    # shellcheck disable=SC2046 # a list of flags
    build_target faults/moodyfs.c $(pkg-config --cflags --libs fuse3)
}

setup() {
    need_root
    [[ -w /dev/fuse ]] || skip "needs FUSE"
    unshare --mount true || skip "needs mount namespaces"
    STORE=$BATS_TEST_TMPDIR/store MOUNT=$BATS_TEST_TMPDIR/mount
    mkdir "$STORE" "$MOUNT"
    cp "$BIN/plugin.so" "$STORE"
    start unshare --mount --propagation private "$BIN/moodyfs" "$STORE" "$MOUNT"
    DAEMON=$PID DAEMON_LOG=$LOG
    LAUNCH=(nsenter --mount --target "$DAEMON")
}

hang() {
    touch "$STORE/hang"
}

recover() {
    rm "$STORE/hang"
}

@test "a thread that waits for a hung mount shows both stacks, and its request is left alone" {
    hang
    start_patient idle busy "open=$MOUNT/plugin.so"
    wait_until grep -q holding "$DAEMON_LOG"
    dump_patiently "$PATIENT"
    assert_status 0
    assert_role_frames idle busy open
    assert_json 'thread("open") | .capture == "no-stop" and any(.kernel_frames[].function; test("fuse"))'
    recover
    wait_until has_said "carried on"
    refute_contains "$(<"$DAEMON_LOG")" interrupted
    assert_unharmed
}

@test "a library on a hung mount costs only its own frames" {
    start_patient idle "plugin=$MOUNT/plugin.so"
    hang
    assert_ends_within 11 dump "$PATIENT"
    assert_all_threads_listed
    assert_role_frames idle
    assert_json 'thread("plugin") | has_frames(["rest"]) and (.complete or .stop_reason)'
    assert_json 'thread("plugin") | has_frames(["plugin_relay"]) or ($said | contains("plugin.so"))' \
        --arg said "$stderr"
    assert_unharmed
}

@test "when not even the library's pages are in memory, the deadline holds and the target can still map memory" {
    start_patient idle "plugin=$MOUNT/plugin.so"
    : <"/proc/$DAEMON/root$MOUNT/plugin.so" # FUSE drops a file's pages when it is opened
    hang
    assert_ends_within 4 dump --timeout 3 "$PATIENT"
    assert_all_threads_listed
    assert_role_frames idle
    assert_contains "$stderr" "gave up"
    assert_unharmed
    recover
    assert_unharmed
}

@test "a process whose program is on a hung mount costs the next process nothing" {
    cp "$BIN/patient" "$STORE"
    BIN=$MOUNT start_patient idle
    blocked=$PATIENT
    LAUNCH=()
    start_patient busy
    hang
    assert_ends_within 11 dump_patiently "$blocked" "$PATIENT"
    assert_json '[.processes[].pid] == [$first, $second]' --argjson first "$blocked" --argjson second "$PATIENT"
    assert_role_frames busy
}

# Not with pgrep, which would block on their command lines.
are_uninterruptible() {
    local files=("${@/#//proc/}")
    ! grep -q '^State:.[^D]' "${files[@]/%//status}"
}

@test "a hundred processes whose memory is locked cost the next process nothing" {
    start_patient idle
    start "${LAUNCH[@]}" "$BIN/jammed" "$MOUNT/plugin.so" "$STORE/hang" 100
    wait_until are_uninterruptible "${READY[@]}"
    dump --no-source "${READY[@]}" "$PATIENT"
    recover
    assert_status 3
    refute_contains "$stderr" deadline
    assert_role_frames idle
    assert_json '[threads | select(.name == "jammed" and .kernel_frames != [] and .note)] | length == 200'
}

@test "a pidfile that is a pipe still counts when the dump has to start again" {
    start_patient idle "plugin=$MOUNT/plugin.so"
    hang
    dump --no-source --pidfile <(echo "$PATIENT")
    assert_contains "$stderr" "gave up"
    assert_role_frames idle
}

@test "--all leaves out a worker of its own that the mount has trapped" {
    LAUNCH+=(unshare --pid --fork --mount-proc --kill-child)
    start_patient idle "plugin=$MOUNT/plugin.so"
    hang
    VSTACK_PREFIX=(nsenter --target "$(pgrep -P "$PID")" --pid --mount)
    [[ $("${VSTACK_PREFIX[@]}" cat /proc/1/comm) == patient ]]
    dump --no-source --all
    assert_contains "$stderr" "gave up"
    assert_json '[.processes[].name] == ["patient"]'
}

@test "a pidfile or a saved dump on a hung mount is given up by the deadline, and named" {
    echo 99999999 >"$STORE/server.pid"
    hang
    VSTACK_PREFIX=("${LAUNCH[@]}")
    for option in --pidfile --; do
        assert_ends_within 3 run_vstack --timeout 2 "$option" "$MOUNT/server.pid"
        assert_status 1
        assert_contains "$stderr" server.pid
    done
}

@test "debug info on a hung mount costs only itself" {
    start_patient idle
    hang
    VSTACK_PREFIX=("${LAUNCH[@]}")
    assert_ends_within 11 dump --debug-dir "$MOUNT" "$PATIENT"
    assert_role_frames idle
}

@test "a wall-clock profile shows who waits for a hung mount, and a library there costs only its own frames" {
    start_patient idle "plugin=$MOUNT/plugin.so"
    hang
    first=$PATIENT
    start_patient "open=$MOUNT/plugin.so"
    wait_until grep -q holding "$DAEMON_LOG"
    run_vstack profile --wall -d 1 -f folded "$first" "$PATIENT"
    assert_contains "$output" "idle_thread;rest"
    grep -q 'open_thread;wait_for_file;.*fuse' <<<"$output"
    recover
    wait_until has_said "carried on"
    assert_unharmed
}
