#!/usr/bin/env bats
# Cores that the kernel and gcore write give what the live process gave.

# shellcheck disable=SC2016,SC2154 # jq and inner shells have variables of their own; bats sets $stderr

load ../helpers
load ../stacks

setup_file() {
    build_target stacks/crash.c "${AS_DISTRIBUTED[@]}"
    build_as other stacks/crash.c "${AS_DISTRIBUTED[@]}" -Dtake_both=wrong_take
}

setup() {
    HERE=$(realpath "$BATS_TEST_TMPDIR")
    PROGRAM=$HERE/crash
    CORE=$HERE/core
    cp "$BIN/crash" "$PROGRAM"
}

# start_crash HOW [ARGUMENT]...: the target crashes once descriptor 5 is closed.
start_crash() {
    rm -f "$HERE/input"
    mkfifo "$HERE/input"
    exec 5<>"$HERE/input"
    STDIN=$HERE/input start_asleep env -C "$HERE" prlimit "--core=$(ulimit -Hc)" "$PROGRAM" "$@" 5>&-
}

crash() {
    need_kernel_cores
    exec 5>&-
    wait "$PID" || true
    [[ -e $CORE ]] || mv "$CORE.$PID" "$CORE"
}

take_gcore() {
    need_program gcore
    DEBUGINFOD_URLS='' gcore -o "$CORE" "$PID" >/dev/null 2>&1
    mv "$CORE.$PID" "$CORE"
    end_started
}

# All that must not differ, for the threads that do not crash.
essence() {
    query '(.processes[] | [.pid, .name, .cmdline, .modules]),
        ([threads | select(functions | index("culprit") | not)] | sort_by(.tid)[]
            | [.tid, .pthread, .syscall.name, .wait.kind, .wait.object, .wait.owners, .complete, (.frames | map(del(.method)))]),
        (.findings[] | [.kind, .certainty, .threads, .victims, .fingerprint])' -c
}

# assert_same_as_live WRITER
assert_same_as_live() {
    start_crash abort 'two words' '' "$(printf '%0200d' 7)"
    dump "$PID"
    assert_status 4
    local live
    live=$(essence)
    "$1"
    dump "$CORE"
    assert_status 4
    assert_equal "$(essence)" "$live"
    assert_json 'threads.capture == "core"'
    assert_equal "$stderr" ''
}

assert_named() {
    assert_status 4
    assert_json '[threads | select(.complete and (functions | index("take_both")))] | length == 2'
}

# assert_crash HOW SIGNAL FRAME...
assert_crash() {
    start_crash "$1"
    crash
    run_vstack "$CORE"
    assert_contains "$output" "$2"
    dump --no-source --depth 5000 "$CORE"
    assert_frames "$(query '.processes[0].threads[0] | select(.complete).tid')" "${@:3}"
    rm "$CORE"
}

@test "a kernel's core gives the stacks, waits and verdict of the live process" {
    assert_same_as_live crash
}

@test "gcore's gives them too, and no fatal signal" {
    assert_same_as_live take_gcore
    run_vstack "$CORE"
    refute_contains "$output" SIG
}

@test "cores of an i386 program" {
    need_compiler gcc -m32
    build_as i386 stacks/crash.c "${AS_DISTRIBUTED[@]}" -m32
    cp "$BIN/i386" "$PROGRAM"
    for writer in take_gcore crash; do
        rm -f "$CORE"
        start_crash abort
        "$writer"
        dump --no-source "$CORE"
        assert_named
        assert_json '.host.arch == "i386"'
    done
}

@test "the thread that crashed comes first, with its signal" {
    assert_crash abort SIGABRT abort culprit
    assert_crash write SIGSEGV culprit
    assert_crash call SIGSEGV '??' culprit
    assert_crash overflow SIGSEGV sink sink culprit
}

@test "a program that has moved is asked for, and --exe gives it" {
    start_crash abort
    crash
    mv "$PROGRAM" "$HERE/moved"
    dump "$CORE"
    assert_contains "$stderr" "needs the program $PROGRAM: its file was not found"
    assert_contains "$stderr" --exe
    dump --exe "$HERE/moved" "$CORE"
    assert_named
}

@test "another build of the program is never used, at its path or through --exe" {
    start_crash abort
    crash
    cp "$BIN/other" "$PROGRAM"
    dump "$CORE"
    refute_contains "$output" wrong_take
    assert_contains "$stderr" "the file at its path is another build"
    dump --exe "$BIN/other" "$CORE"
    refute_contains "$output" wrong_take
    assert_contains "$stderr" "the file given with --exe is another build"
}

@test "a library that is gone gives no frames but the one that is sure" {
    build_target stacks/host.c -ldl
    build_library library.so
    cp "$BIN/library.so" "$HERE"
    PROGRAM=$BIN/host start_crash "$HERE/library.so"
    rm "$HERE/library.so"
    kill -ABRT "$PID"
    crash
    dump --no-source "$CORE"
    assert_contains "$stderr" "needs $HERE/library.so: its file was deleted"
    # A core holds a library's first page, which on arm64 has code in it too.
    assert_json "thread($PID) | functions | join(\" \") | test(\" sleep( [?][?])+ main \")"
    assert_json "thread($PID).frames[] | select(.function == \"main\") | .method == \"scan\""
}

@test "--sysroot gives the files, and its links stay inside it" {
    start_crash abort
    take_gcore
    mkdir -p "$HERE/root$HERE" "$HERE/root/real"
    mv "$PROGRAM" "$HERE/root/real/crash"
    ln -s /real/crash "$HERE/root$PROGRAM"
    dump --sysroot "$HERE/root" "$CORE"
    assert_named
    dump --sysroot "$HERE/missing" "$CORE"
    assert_status 1
    assert_contains "$stderr" "--sysroot $HERE/missing: no such file"
}

@test "a core that does not list its files has them found through the loader" {
    start_crash abort
    crash
    python3 -c 'import sys; f = open(sys.argv[1], "r+b"); f.seek(f.read().index(b"ELIFCORE")); f.write(b"????")' "$CORE"
    dump "$CORE"
    assert_named
}

@test "files that a core gives no means to check are used with a warning" {
    start_crash abort
    echo 3 >"/proc/$PID/coredump_filter"
    crash
    dump "$CORE"
    assert_named
    assert_contains "$stderr" "cannot check $PROGRAM and"
}

@test "a core that is cut off gives what it holds" {
    start_crash abort
    crash
    # The main thread's stack is last.
    truncate -s -100K "$CORE"
    dump "$CORE"
    assert_contains "$stderr" "$CORE is cut off after"
    assert_json "thread($PID) | (.frames | map(.pc) | unique | length) == 1 and (.stop_reason | test(\"cut off\"))"
    assert_json '.processes[0].threads[0] | .complete and has_frames(["abort", "culprit"])'
    truncate -s $(($(readelf -lW "$CORE" 2>/dev/null | awk '$1 == "LOAD" { print $2; exit }'))) "$CORE"
    dump "$CORE"
    assert_status 3
    assert_json '[threads] | length == 4'
}

@test "what is no usable core is refused with its cause" {
    start_crash abort
    take_gcore
    truncate -s 100K "$CORE"
    run_vstack "$CORE"
    assert_status 1
    assert_contains "$stderr" "before the registers of any thread"
    run_vstack <(cat "$CORE")
    assert_status 1
    assert_contains "$stderr" "before the registers of any thread"
    run_vstack "$PROGRAM"
    assert_status 1
    assert_contains "$stderr" "it is a program or a library, not a core"
}

@test "an option that a core cannot follow is named" {
    start_crash abort
    take_gcore
    run_vstack --watch 5 --no-source "$CORE"
    assert_contains "$stderr" "--watch has no effect on a core"
    refute_contains "$stderr" "--no-source"
}
