#!/usr/bin/env bats
# Walks through programs of every build and stacks of every shape.

# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $output

load ../helpers
load ../stacks

setup_file() {
    build_shapes shapes
}

# each_way CHECK...: dumps $PID as it sleeps, which shows only sp and pc, and then with all its registers.
each_way() {
    for way in --no-stop --stop-all; do
        dump --no-source --capture proc "$way" "$PID"
        "$@"
    done
}

# assert_built_walks NAME [FLAG]...
assert_built_walks() {
    need_compiler "${TARGET_CC:-gcc}" "${@:2}"
    build_shapes "$@"
    assert_walks "$BIN/$1"
}

assert_walks() {
    start_asleep "$1"
    each_way assert_descent plain main
    start_asleep "$1" variable_frame 3000
    each_way assert_descent variable_frame main
    start_asleep "$1" alternate
    each_way assert_interrupted on_fault first_instruction_traps trapping alternate main
}

# assert_interrupted HANDLER INTERRUPTED [CALLER]...: one frame, the trampoline's, lies between the first two.
assert_interrupted() {
    assert_descent
    assert_frames "$PID" "${@:2}"
    assert_json "thread($PID) | (functions | index(\$handler)) as \$at | .frames[\$at + 2]
        | .method == \"signal\" and (.function // \"??\") == \$interrupted" --arg handler "$1" --arg interrupted "$2"
}

assert_ends_after() {
    assert_status 0
    assert_frames "$PID" "${DESCENT[@]}"
    assert_json "thread($PID) | functions[-1] == \"$1\" and (.complete | not) and (.stop_reason | test(\"$2\"))"
}

# assert_method METHOD FUNCTION...: by which the frames of these functions were found.
assert_method() {
    for function in "${@:2}"; do
        assert_json "thread($PID).frames[] | select(.function == \"$function\") | .method == \"$1\""
    done
}

is_in_generated_code() {
    dump --no-source --stop-all --stop-timeout 5 "$PID"
    [[ $(query "thread($PID).frames[0].module") == null ]]
}

# overwrite FILE OFFSET BYTES
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek=$(($2)) conv=notrunc status=none
}

@test "GNU ld" {
    assert_walks "$BIN/shapes"
    assert_method cfi descend
}

@test "lld" {
    assert_built_walks lld -fuse-ld=lld
}

@test "mold, at a fixed address" {
    assert_built_walks mold -fuse-ld=mold -no-pie
}

@test "gold, with code and headers in one segment" {
    assert_built_walks gold -fuse-ld=gold
}

@test "segments aligned for huge pages" {
    assert_built_walks aligned -Wl,-z,max-page-size=0x200000
}

@test "static" {
    assert_built_walks static -static
}

@test "static-pie" {
    assert_built_walks static-pie -static-pie
}

@test "frame pointers" {
    assert_built_walks pointers -O0 -fno-omit-frame-pointer
}

@test "an .eh_frame_hdr without its search table" {
    local program=$BATS_TEST_TMPDIR/unindexed
    cp "$BIN/shapes" "$program"
    overwrite "$program" "$(readelf -lW "$program" | awk '$1 == "GNU_EH_FRAME" { print $2 }') + 2" '\xff\xff'
    assert_walks "$program"
    assert_method cfi descend
}

@test "section headers that are garbled" {
    local program=$BATS_TEST_TMPDIR/garbled
    build_shapes exported -rdynamic
    cp "$BIN/exported" "$program"
    overwrite "$program" 40 '\xf0\xff\xff\x7f'
    start_asleep "$program"
    dump "$PID"
    assert_frames "$PID" '??' '??' descend '??' main
    assert_json "thread($PID).complete"
}

@test "only .debug_frame, plain and compressed" {
    for compression in none zlib; do
        assert_built_walks "debug-frame-$compression" "${NO_TABLES[@]}" -g "-gz=$compression"
        assert_method cfi descend
    done
}

@test "only the .debug_frame of a debug file, plain and compressed" {
    build_shapes debug-frame-none "${NO_TABLES[@]}" -g -gz=none
    for compression in none zlib; do
        local program=$BATS_TEST_TMPDIR/$compression
        objcopy --only-keep-debug "--compress-debug-sections=$compression" "$BIN/debug-frame-none" "$program.debug"
        objcopy --strip-all "--add-gnu-debuglink=$program.debug" "$BIN/debug-frame-none" "$program"
        assert_walks "$program"
        assert_method cfi descend
    done
}

@test "no tables and no frame pointers" {
    assert_built_walks bare "${NO_TABLES[@]}"
    assert_method scan descend
}

@test "frame pointers and no tables" {
    assert_built_walks bare-pointers "${NO_TABLES[@]}" -fno-omit-frame-pointer
    assert_method frame-pointer descend
}

@test "frame pointers confirm the frames of code whose epilogues go by sp" {
    TARGET_CC=clang assert_built_walks clang-pointers "${NO_TABLES[@]}" -fno-omit-frame-pointer
    start_asleep "$BIN/clang-pointers"
    each_way assert_method frame-pointer descend plain main
}

@test "functions that never return keep their callers, without tables" {
    for pointers in -fomit-frame-pointer -fno-omit-frame-pointer; do
        build_as "no-return$pointers" stacks/no_return.c "$TARGETS/stacks/descend.c" "${AS_DISTRIBUTED[@]}" \
            "${NO_TABLES[@]}" "$pointers" -fno-toplevel-reorder -fno-reorder-functions
        start_asleep "$BIN/no-return$pointers"
        each_way assert_descent job worker dispatch main
    done
}

@test "musl" {
    TARGET_CC=musl-gcc assert_built_walks musl
    start_asleep "$BIN/musl" threaded
    dump --no-source "$PID"
    assert_frames "$(tids "$PID" | grep -vx "$PID")" "${DESCENT[@]}" second_thread
    assert_json 'threads.complete'
}

@test "musl, static" {
    TARGET_CC=musl-gcc assert_built_walks musl-static -static
}

@test "i386, with both kinds of signal frame" {
    assert_built_walks i386 -m32
    start_asleep "$BIN/i386" trapping 1
    each_way assert_interrupted on_fault first_instruction_traps trapping main
}

@test "a handler that was interrupted in turn" {
    start_asleep "$BIN/shapes" nested
    each_way assert_interrupted on_fault first_instruction_traps on_first_signal
    assert_frames "$PID" nested main
}

@test "a call through a null or wild pointer" {
    for address in 0 0x1234; do
        start_asleep "$BIN/shapes" wild_call "$address"
        each_way assert_interrupted on_fault '??' wild_call main
    done
}

@test "a call that is a function's last instruction" {
    start_asleep "$BIN/shapes" last_call
    each_way assert_descent no_way_back last_call main
}

@test "generated code that keeps a frame pointer" {
    need_arch x86_64
    start_asleep "$BIN/shapes" generated
    each_way assert_descent '??' generated main
}

@test "finished calls in the frame of generated code are not its callers" {
    build_library descend.so
    build_as generated stacks/generated.c "$BIN/descend.so" -Wl,-z,now
    for entry in call jump; do
        start_asleep "$BIN/generated" "$entry"
        each_way assert_descent '??' scheduler main
    done
    start "$BIN/generated" spin
    wait_until is_in_generated_code
    assert_json "thread($PID) | functions[1] == \"scheduler\""
}

@test "a thread whose leader has exited" {
    start_asleep "$BIN/shapes" leaderless
    wait_until in_state "$PID" Z
    dump --no-source "$PID"
    PID=$(tids "$PID" | grep -vx "$PID") assert_descent second_thread
}

@test "a coroutine's stack, on the heap and in .bss" {
    for in_bss in 0 1; do
        start_asleep "$BIN/shapes" coroutine "$in_bss"
        each_way assert_frames "$PID" "${DESCENT[@]}" plain
        assert_json "thread($PID) | functions | length <= index(\"plain\") + 2"
    done
}

@test "a deep stack is cut at --depth, and whole if that allows" {
    start_asleep "$BIN/shapes" recurse 20000
    each_way assert_ends_after recurse depth
    assert_json "thread($PID).frames | length == 1024"
    dump --no-source --depth 30000 "$PID"
    assert_descent recurse
    assert_json "thread($PID) | [functions[] | select(. == \"recurse\")] | length == 20000"
}

@test "a smashed stack ends with a reason, though old frames lie beyond" {
    start_asleep "$BIN/shapes" overrun 2
    each_way assert_ends_after overrun .
}

@test "a stack that leads round in a circle ends with a reason" {
    start_asleep "$BIN/shapes" circular
    dump --no-source "$PID"
    assert_ends_after circular corrupt
}

@test "a busy program stopped at random instants always has the stack that it says it has" {
    need_program python3 readelf
    build_as busy stacks/busy.c -fomit-frame-pointer
    local stops=${RANDOM_STOPS:-3000}
    [[ -z ${ASAN_OPTIONS:-} ]] || stops=600 # a sanitized vstack takes far longer to start
    python3 "$TOP/tests/live/stacks/random_stops.py" "$VSTACK" "$BIN/busy" "$stops" >"$BATS_TEST_TMPDIR/places"
    DUMP=$BATS_TEST_TMPDIR/places
    echo "# stops: $(<"$DUMP")" >&3
    assert_json '.body > 0 and .library > 0 and .vdso > 0 and .prologue_or_epilogue + .plt > 0'
}
