#!/usr/bin/env bats
# Files, lines and inlined calls: each way to store them, and each place to find them.

# shellcheck disable=SC2154 # bats sets $stderr

load ../helpers
load ../names

check_source() {
    look_at ./ladder "$@"
    assert_ladder_has_source
    refute_contains "$stderr" ladder
}

check_flags() {
    build_ladder ladder "$@" 2>errors || skip "the compiler refuses $*: $(<errors)"
    check_source
    rm ladder
}

@test "DWARF 2 to 5, and 64-bit DWARF" {
    for version in 2 3 4 5; do
        check_flags "-gdwarf-$version"
    done
    check_flags -gdwarf64
}

@test "link-time optimisation, whose entries refer to other units" {
    check_flags -flto
}

@test "a 32-bit program" {
    need_arch x86_64
    check_flags -m32 -gz
}

@test "sections compressed with zlib, in both styles" {
    check_flags -Wl,--compress-debug-sections=zlib
    check_flags -Wl,--compress-debug-sections=zlib-gnu
}

@test "sections compressed with zstd" {
    check_flags -Wl,--compress-debug-sections=zstd
}

@test "a unit behind much compressed debug info, with an index and without" {
    local libc
    libc=$(gcc -print-file-name=libc.so.6)
    gcc -c -DMEBIBYTES=10 -DFILLING="\"$libc\"" "$NAMES/ballast.S"
    for compression in zlib zstd; do
        build_ladder indexed ballast.o -flto -Wl,--compress-debug-sections=$compression 2>errors || skip "$(<errors)"
        objcopy --rename-section .debug_aranges=.debug_unknown indexed unindexed
        for program in indexed unindexed; do
            look_at ./$program
            assert_ladder_has_source
        done
    done
}

@test "no .debug_aranges, or one that leaves a unit out" {
    need_program clang
    TARGET_CC=clang check_flags
    clang -O2 -g -fPIE -c "$NAMES/ladder.c"
    gcc -O2 -g -o ladder "$NAMES/climb.c" ladder.o
    check_source
}

@test "the debug info of code that the linker dropped is not taken for other code's" {
    {
        echo 'void dropped(volatile int *p) {'
        yes '*p += 1;' | head -n 3000
        echo '}'
    } >dropped.c
    check_flags dropped.c -ffunction-sections -Wl,--gc-sections
}

@test "split DWARF in .dwo files, of gcc and clang" {
    need_program clang
    for compiler in gcc clang; do
        TARGET_CC=$compiler check_flags -gsplit-dwarf -gdwarf-4
        TARGET_CC=$compiler check_flags -gsplit-dwarf -gdwarf-5
    done
}

@test "split DWARF in a .dwp file" {
    need_program dwp
    build_ladder ladder -gsplit-dwarf -gdwarf-4
    dwp -e ladder -o ladder.dwp
    rm ./*.dwo
    check_source
}

@test "a .dwo file of another build is not used, and the right one is found by --debug-dir" {
    build_ladder ladder -gsplit-dwarf
    mkdir right
    mv ladder right
    cp ./*.dwo right
    build_ladder ladder -gsplit-dwarf -Dfolded=mistaken
    mv right/ladder .
    look_at ./ladder
    assert_frames "$PID" bottom rung ladder
    assert_contains "$stderr" "ladder.dwo of this build"
    check_source --debug-dir right
}

@test "dwz's common file, at its own path or below --debug-dir" {
    need_program dwz
    build_ladder ladder
    build_ladder sibling -DBOTTOM=other
    mkdir -p debug/.dwz
    dwz -m "$PWD/debug/.dwz/common" ladder sibling
    check_source

    mv debug moved
    look_at ./ladder
    assert_frames "$PID" bottom '??' rung ladder
    assert_contains "$stderr" ".dwz/common of this build"
    check_source --debug-dir moved
}

@test "debug info alone names the functions where the symbol table is gone" {
    build_ladder ladder
    objcopy --strip-all --keep-section='.debug_*' ladder
    look_at ./ladder
    assert_ladder_has_source
}

@test "a debug file by build ID, below the second of two --debug-dir" {
    build_ladder ladder
    move_debug_info ladder "symbols/$(build_id_path ladder)"
    check_source --debug-dir "$PWD" --debug-dir symbols
}

@test "a debug file by debuglink, checked by its CRC where there is no build ID" {
    build_ladder ladder -Wl,--build-id=none
    move_debug_info ladder .debug/ladder.debug
    objcopy --add-gnu-debuglink=.debug/ladder.debug ladder
    check_source

    echo >>.debug/ladder.debug
    look_at ./ladder
    assert_ladder_has_no_names
    assert_contains "$stderr" "it is of another build"
}

@test "the debug file of another build gives no names" {
    build_ladder ladder -s
    build_ladder other -DBOTTOM=mistaken
    move_debug_info other "symbols/$(build_id_path ladder)"
    look_at ./ladder --debug-dir symbols
    assert_ladder_has_no_names
    assert_contains "$stderr" "it is of another build than $PWD/ladder"
}

@test "a debug file that only the container has" {
    build_ladder ladder
    move_debug_info ladder "inside/debug/$(build_id_path ladder)"
    [[ -d /usr/lib/debug ]] || skip "needs the folder /usr/lib/debug"
    start_contained 'mount --bind inside/debug /usr/lib/debug; exec ./ladder'
    dump "$PID"
    assert_ladder_has_source
}

@test "a debug file is found although the profiled process has exited" {
    cat >brief.c <<'END'
static __attribute__((noinline)) void spin(void) { for (volatile int i = 0; i < 300000000; i++); }
int main(void) { spin(); }
END
    gcc -O1 -g -o brief brief.c
    move_debug_info brief brief.debug
    objcopy --add-gnu-debuglink=brief.debug brief
    run_vstack profile --format folded -- ./brief
    ((status != 1)) || skip "cannot profile here: $stderr"
    assert_contains "$output" "main;spin"
}

@test "damaged debug info costs the lines of that module, and says so" {
    build_ladder ladder
    yes | head -c 500 >noise
    objcopy --update-section .debug_info=noise ladder
    look_at ./ladder
    assert_frames "$PID" bottom rung ladder main
    assert_contains "$stderr" "the debug info of $PWD/ladder is damaged"
}

@test "many stacks, for which unpacking starts early, get the same lines as one" {
    build_ladder ladder -gz
    local others=()
    for _ in {1..30}; do
        start ./ladder
        others+=("$PID")
    done
    wait_asleep "$PID"
    check_source "${others[@]}"
    assert_json '[threads | [.frames[] | select(.module | endswith("/ladder")) | .line]] | length == 31'
}

# serve [silent]: strips the program, and points the client at a server that has its debug file.
serve() {
    PATH=$PATH:/sbin ldconfig -p | grep -q libdebuginfod.so.1 || skip "needs libdebuginfod"
    build_ladder ladder
    move_debug_info ladder "served/buildid/$(build_id_of ladder)/debuginfo"
    start python3 "$NAMES/symbol_server.py" served "$@"
    REQUESTS=$LOG
    export DEBUGINFOD_URLS=http://127.0.0.1:${READY[0]} DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
}

@test "debuginfod is asked with --debuginfod, and only then" {
    serve
    look_at ./ladder
    assert_ladder_has_no_names
    refute_contains "$(<"$REQUESTS")" GET
    check_source --debuginfod
}

@test "what debuginfod sends is checked too" {
    serve
    build_ladder other -DBOTTOM=mistaken
    cp other served/buildid/*/debuginfo
    look_at ./ladder --debuginfod
    assert_ladder_has_no_names
}

@test "a debuginfod server that never answers costs only its own names" {
    serve silent
    look_at ./ladder --debuginfod --timeout 3
    assert_ladder_has_no_names
    assert_frames "$PID" sleep '??'
    assert_contains "$stderr" "cannot use debuginfod: there was no answer in time"
}
