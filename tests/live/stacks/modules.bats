#!/usr/bin/env bats
# Finding the bytes that a process really runs, whatever lies at their path by now.

# shellcheck disable=SC2016,SC2154 # jq and inner shells have variables of their own; bats sets $stderr

load ../helpers
load ../stacks

setup_file() {
    build_target stacks/host.c -ldl
    build_library old.so
    build_library new.so "${OTHER_RELEASE[@]}"
    build_shapes old
    build_shapes new "${OTHER_RELEASE[@]}"
}

setup() {
    HERE=$(realpath "$BATS_TEST_TMPDIR")
    LIBRARY=$HERE/library.so
    cp "$BIN/old.so" "$LIBRARY"
    cp "$BIN/old" "$HERE/server"
}

upgrade() {
    cp "$1" "$2.new"
    mv "$2.new" "$2"
}

# assert_module PATH FILE DELETED: the module at PATH is the build in FILE.
assert_module() {
    assert_json '[.processes[].modules[] | select(.path == $path) | [.build_id, .deleted]] == [[$id, $deleted]]' \
        --arg path "$1" --arg id "$(build_id_of "$2")" --argjson deleted "$3"
}

# Memory holds the unwind tables and the exported names, but not those of static functions.
assert_read_from_memory() {
    assert_status 0
    assert_frames "$PID" '??' '??' descend main
    assert_json "thread($PID).complete"
}

start_as_nobody() {
    need_other_user
    start_asleep "${AS_NOBODY[@]}" "$@"
}

@test "a library that was upgraded gives the names of the release that runs" {
    need_root
    start_asleep "$BIN/host" "$LIBRARY"
    upgrade "$BIN/new.so" "$LIBRARY"
    dump "$PID"
    assert_descent main
    assert_module "$LIBRARY" "$BIN/old.so" true
}

@test "a program that was upgraded or deleted gives its own names, also without root" {
    start_as_nobody "$HERE/server"
    upgrade "$BIN/new" "$HERE/server"
    as_nobody dump "$PID"
    assert_descent plain main
    assert_module "$HERE/server" "$BIN/old" true
    rm "$HERE/server"
    dump "$PID"
    assert_descent plain main
}

@test "without root, an upgraded library is read from memory and the new file is not used" {
    start_as_nobody "$BIN/host" "$LIBRARY"
    upgrade "$BIN/new.so" "$LIBRARY"
    as_nobody dump "$PID"
    assert_read_from_memory
    assert_module "$LIBRARY" "$BIN/old.so" true
}

@test "without root and without a build ID, an upgraded library is not taken for the old one" {
    build_library old-plain.so -Wl,--build-id=none
    build_library new-plain.so -Wl,--build-id=none "${OTHER_RELEASE[@]}"
    cp "$BIN/old-plain.so" "$LIBRARY"
    start_as_nobody "$BIN/host" "$LIBRARY"
    upgrade "$BIN/new-plain.so" "$LIBRARY"
    as_nobody dump "$PID"
    assert_read_from_memory
}

@test "without root, a library that was installed again as the same build is used" {
    start_as_nobody "$BIN/host" "$LIBRARY"
    upgrade "$BIN/old.so" "$LIBRARY"
    as_nobody dump "$PID"
    assert_descent main
}

@test "a library in a memfd is read, with root and without" {
    start_as_nobody "$BIN/host" "$LIBRARY" memfd
    rm "$LIBRARY"
    dump "$PID"
    assert_descent main
    as_nobody dump "$PID"
    assert_read_from_memory
}

@test "a FIFO, a device or a link to one at a library's path is never opened" {
    start_as_nobody "$BIN/host" "$LIBRARY"
    for plant in 'mkfifo -m 666' 'ln -s /dev/zero' 'ln -s /proc/self/status' mkdir; do
        rm "$LIBRARY"
        $plant "$LIBRARY"
        as_nobody dump -D "$PID"
        assert_read_from_memory
        assert_contains "$stderr" "$LIBRARY: what lies at its path is not a regular file"
    done
}

@test "a program in a container's overlay is not mistaken for the host's file at its path" {
    need_root
    unshare --mount true || skip "needs mount namespaces"
    mkdir "$HERE"/{image,app,layers}
    cp "$BIN/old.so" "$HERE/image/library.so"
    cp "$BIN/new.so" "$HERE/app/library.so"
    need_other_user
    start_asleep unshare --mount sh -ec 'cd "$1"; shift; mount -t tmpfs none layers; mkdir layers/upper layers/work
        mount -t overlay none -o lowerdir=image,upperdir=layers/upper,workdir=layers/work app; exec "$@"' \
        sh "$HERE" "${AS_NOBODY[@]}" "$BIN/host" "$HERE/app/library.so"
    dump "$PID"
    assert_descent main
    as_nobody dump "$PID"
    assert_descent main
    assert_module "$HERE/app/library.so" "$BIN/old.so" false
}

@test "a library that was loaded before chroot is found outside the new root" {
    need_root
    mkdir -p "$HERE/jail$HERE"
    cp "$BIN/new.so" "$HERE/jail$LIBRARY"
    start_asleep "$BIN/host" "$LIBRARY" chroot "$HERE/jail"
    dump "$PID"
    assert_descent main
    # Without these two capabilities, map_files is closed to root as well.
    VSTACK_PREFIX=(setpriv --bounding-set '-sys_admin,-checkpoint_restore')
    dump "$PID"
    assert_descent main
}

@test "a path may hold blanks, newlines and bytes that are no text" {
    local folder=$HERE/$'two\nlines \xff "quoted" (deleted)'
    mkdir "$folder"
    cp "$LIBRARY" "$folder/a b.so"
    start_as_nobody "$BIN/host" "$folder/a b.so"
    as_nobody dump "$PID"
    assert_descent main
    assert_module "$HERE/"$'two\nlines \\xff "quoted" (deleted)/a b.so' "$LIBRARY" false
}

@test "code and tables that were moved to anonymous memory still belong to their program" {
    for with_tables in 0 1; do
        start_asleep "$HERE/server" moved "$with_tables"
        dump "$PID"
        assert_descent moved main
        assert_json "thread($PID).frames[] | select(.function == \"lower\") | .module == \"$HERE/server\""
    done
}

@test "a library that is also mapped as data is listed once" {
    start_asleep "$BIN/host" "$LIBRARY" twice
    dump "$PID"
    assert_descent main
    assert_module "$LIBRARY" "$LIBRARY" false
}

@test "two releases at one path are told apart in one dump" {
    need_root
    start_asleep "$BIN/host" "$LIBRARY"
    local first=$PID
    upgrade "$BIN/new.so" "$LIBRARY"
    start_asleep "$BIN/host" "$LIBRARY"
    dump "$first" "$PID"
    assert_frames "$first" rest lower
    assert_frames "$PID" wrong_rest wrong_lower
}

@test "hundreds of libraries need no more than 64 descriptors" {
    local preload=()
    for number in {1..200}; do
        cp "$LIBRARY" "$HERE/$number.so"
        preload+=("$HERE/$number.so")
    done
    start_asleep env LD_PRELOAD="${preload[*]}" "$HERE/server"
    VSTACK_PREFIX=(prlimit --nofile=64)
    dump "$PID"
    assert_descent plain main
    assert_json '[.processes[].modules[] | select(.build_id == $id)] | length == 200' \
        --arg id "$(build_id_of "$LIBRARY")"
}

@test "the vDSO is a module" {
    start_asleep "$HERE/server"
    dump "$PID"
    assert_json '.processes[].modules | any(.path == "[vdso]" and .build_id != null)'
}
