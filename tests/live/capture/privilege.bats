# Too little privilege gets its cause and the next step; root is not led astray by what a target has planted.

load ../helpers
load ../patient

setup_file() {
    build_patient
}

setup() {
    need_other_user
}

without() {
    local VSTACK_PREFIX=(setpriv --bounding-set "$1" --inh-caps "$1")
    "${@:2}"
}

# Starts a patient with a library, and leaves the library's path free for something else.
start_and_remove_library() {
    LIBRARY=$BATS_TEST_TMPDIR/plugin.so
    cp "$BIN/plugin.so" "$LIBRARY"
    start_patient idle "plugin=$LIBRARY"
    rm "$LIBRARY"
}

assert_planted_is_not_opened() {
    need_program strace
    local calls=$BATS_TEST_TMPDIR/calls
    for drop in -sys_boot -sys_admin,-checkpoint_restore; do # with and without map_files
        VSTACK_PREFIX=(setpriv --bounding-set "$drop" strace -fqqyz -e 'trace=/^open' -o "$calls"
            -E "ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0")
        dump --timeout 50 "$PID"
        assert_status 0
        assert_role_frames idle
        assert_json 'thread("plugin") | .complete and has_frames(["plugin_call", "plugin_thread"])'
        refute_contains "$stderr" "gave up"
        assert_contains "$(<"$calls")" /libc.so
        assert_equal "$(grep -v O_PATH "$calls" | grep -E "= [0-9]+<$LIBRARY( \(deleted\))?>$")" ""
    done
}

@test "an ordinary user gets the stacks of their own process" {
    LAUNCH=("${AS_NOBODY[@]}")
    start_patient idle busy
    as_nobody dump --stop-timeout 5 "$PID"
    assert_status 0
    assert_role_frames idle busy
    assert_unharmed
}

@test "without the right to kernel stacks, a thread in state D shows its wchan, and what is missing is said" {
    LAUNCH=("${AS_NOBODY[@]}")
    start_patient vfork
    as_nobody dump "$PID"
    assert_status 0
    assert_role_frames vfork
    assert_json 'thread("vfork") | .kernel_frames == [] and .wchan == $wchan' \
        --rawfile wchan "/proc/$PID/task/$(tid_named "$PID" vfork)/wchan"
    as_nobody run_vstack "$PID"
    assert_contains "$output$stderr" CAP_SYS_ADMIN
}

@test "another user's process is refused with its owner's name, and the user's own is still dumped" {
    start_patient busy
    roots=$PID
    as_nobody run_vstack "$roots"
    assert_status 1
    assert_contains "$stderr" "$roots"
    assert_contains "$stderr" "hint: it belongs to user root"

    LAUNCH=("${AS_NOBODY[@]}")
    start_patient idle
    as_nobody dump "$roots" "$PID"
    assert_status 3
    assert_role_frames idle
    assert_json '.processes[0] | .error and .threads == []'
}

@test "root without CAP_SYS_PTRACE, as in a container, is told of the capability" {
    LAUNCH=("${AS_NOBODY[@]}")
    start_patient idle
    without -sys_ptrace run_vstack "$PID"
    assert_status 1
    assert_contains "$stderr" CAP_SYS_PTRACE
}

@test "where Yama is on, a refusal names the setting" {
    unshare --mount true || skip "needs mount namespaces"
    # The setting is a stand-in that only vstack sees; what the kernel objects to is the patient's group.
    LAUNCH=(setpriv --reuid=65534 --regid=65533 --clear-groups)
    start_patient idle
    AS_NOBODY=(unshare --mount sh -ec 'mount -t tmpfs none /proc/sys/kernel; mkdir /proc/sys/kernel/yama
        echo 1 >/proc/sys/kernel/yama/ptrace_scope; exec "$@"' - "${AS_NOBODY[@]}")
    as_nobody run_vstack "$PID"
    assert_status 1
    assert_contains "$stderr" "kernel.yama.ptrace_scope is 1"
}

@test "a FIFO at a library's path is not opened" {
    start_and_remove_library
    mkfifo "$LIBRARY" "$LIBRARY (deleted)"
    assert_planted_is_not_opened
}

@test "a device at a library's path is not opened" {
    start_and_remove_library
    mknod "$LIBRARY" c 1 5 || skip "needs the right to make a device" # as /dev/zero
    mknod "$LIBRARY (deleted)" c 1 5
    assert_planted_is_not_opened
}

@test "a link inside a chroot does not lead vstack out of it" {
    need_program strace
    local jail=$BATS_TEST_TMPDIR/jail outside=$BATS_TEST_TMPDIR/outside calls=$BATS_TEST_TMPDIR/calls
    mkdir -p "$jail/bin"
    objcopy --only-keep-debug "$BIN/plugin.so" "$outside"
    objcopy --strip-debug --add-gnu-debuglink="$outside" "$BIN/plugin.so" "$jail/plugin.so"
    ln -s "$outside" "$jail/outside"
    cp "$BIN/patient" "$jail/bin"
    ldd "$BIN/patient" | grep -o '/[^ ]*' | xargs cp --parents -t "$jail"
    mkfifo "$jail/commands"
    start chroot "$jail" /bin/patient /commands plugin=/plugin.so
    wait_asleep "$PID"

    VSTACK_PREFIX=(strace -fqqy -e 'trace=/^open' -o "$calls" -E "ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0")
    dump "$PID"
    assert_json '[threads | select(has_frames(["rest", "plugin_relay", "plugin_call"]))] | length == 1'
    assert_contains "$(<"$calls")" outside
    refute_contains "$(<"$calls")" "<$outside>"
}
