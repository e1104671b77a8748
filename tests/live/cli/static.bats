# `make static`: one file that needs nothing around it.
load ../helpers
load ../waits

setup_file() {
    build_target "$TOP/demo/bank.c"
    # A virtual machine is given the file ready-made. Libraries from elsewhere may have no static form.
    # It is the link that is tested, and optimising would take longer than all these tests.
    [[ ${VSTACK_STATIC:-} ]] || env -u MAKEFLAGS -u PKG_CONFIG_PATH -u LDFLAGS \
        make -s -C "$TOP" -j"$(nproc)" WERROR=1 CFLAGS=-O0 STATIC_BUILD=build/static-test static
}

setup() {
    ROOT=$BATS_TEST_TMPDIR/root
    install -D "${VSTACK_STATIC:-$TOP/build/static-test/vstack}" "$ROOT/vstack"
}

@test "it names no interpreter and no library" {
    run readelf --program-headers --dynamic "$ROOT/vstack"
    assert_contains "$output" LOAD
    refute_contains "$output" INTERP
    refute_contains "$output" NEEDED
}

@test "it dumps a process from a chroot that holds nothing else but /proc" {
    need_root
    unshare --mount true || skip "needs the right to mount"
    start "$BIN/bank"
    mkdir "$ROOT/proc"
    VSTACK_PREFIX=(unshare --mount sh -c 'mount -t proc proc "$1/proc" && exec chroot "$@"' sh "$ROOT")
    VSTACK=/vstack dump "$PID"
    assert_status 4
    assert_frames save transfer save
    assert_json 'threads | .complete'
    assert_json 'thread("save").frames | any(.function == "transfer" and .line > 0)'
}

@test "without /proc it says so" {
    need_root
    start "$BIN/bank"
    VSTACK_PREFIX=(chroot "$ROOT")
    VSTACK=/vstack run_vstack "$PID"
    assert_status 1
    assert_contains "$stderr" '/proc is not mounted'
}

@test "the notices name the source of each library that went in" {
    [[ ! ${VSTACK_STATIC:-} ]] || skip "needs the machine that built the file"
    need_program dpkg-query
    run "$TOP/scripts/list-notices" "$TOP/build/static-test/link.map"
    assert_status 0
    local source
    for source in glibc elfutils libunwind libseccomp libiberty jansson uthash; do
        grep -q "^====.* source package $source=[0-9]" <<<"$output"
    done
}

@test "it finds a deadlock in a program of musl's, linked either way" {
    need_program musl-gcc
    TARGET_CC=musl-gcc build_as musl waits/locks.c
    TARGET_CC=musl-gcc build_as musl-static waits/locks.c -static
    for program in musl musl-static; do
        stage "$program" cycle recursive
        VSTACK=$ROOT/vstack dump "$PID"
        assert_status 4
        assert_json 'threads | .complete'
    done
}
