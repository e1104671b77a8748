# What the tests of names and of debug info share. Each test runs in an empty folder of its own.

# shellcheck disable=SC2154 # variables pass between bats, the helpers and the tests

NAMES=$TARGETS/names

setup() {
    need_attach
    cd "$BATS_TEST_TMPDIR" || return
}

# build_ladder OUTPUT [FLAG]...
build_ladder() {
    "${TARGET_CC:-gcc}" -O2 -g -Wl,--build-id -o "$1" "${@:2}" "$NAMES/climb.c" "$NAMES/ladder.c"
}

# move_debug_info PROGRAM FILE
move_debug_info() {
    mkdir -p "$(dirname "$2")"
    objcopy --only-keep-debug "$1" "$2"
    strip "$1"
}

build_id_of() {
    readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

# The path of a program's debug file below a folder of debug files.
build_id_path() {
    build_id_of "$1" | sed -E 's|(..)(.*)|.build-id/\1/\2.debug|'
}

# look_at PROGRAM [OPTION]...: starts it and dumps it asleep.
look_at() {
    start "$1"
    wait_asleep "$PID"
    dump "${@:2}" "$PID"
    assert_status 0
}

# start_contained SCRIPT: as process 1, with mounts of its own. $PID is its ID outside.
start_contained() {
    need_root
    unshare --mount --pid --fork true || skip "needs namespaces"
    start unshare --mount --pid --fork --kill-child sh -euc "$1"
    PID=$(pgrep -P "$PID")
    wait_asleep "$PID"
}

# assert_line FUNCTION FILE INLINED: the frame is at the line of FILE that is marked "in FUNCTION".
assert_line() {
    local line
    line=$(grep -nE "(/\*|//) in $1( |$)" "$NAMES/$2" | cut -d: -f1)
    assert_json "threads.frames[] | select(.function == \"$1\")
        | .file == \"$NAMES/$2\" and .line == $line and .inlined == $3"
}

assert_ladder_has_source() {
    assert_frames "$PID" bottom folded rung ladder main
    assert_line bottom ladder.c false
    assert_line folded ladder.c true
    assert_line rung ladder.c false
    assert_line ladder ladder.c false
}

assert_ladder_has_no_names() {
    assert_json '[threads.frames[] | select(.module | endswith("/ladder"))]
        | length >= 4 and all(.function == null and .file == null and .offset != null)'
}
