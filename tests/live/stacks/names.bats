#!/usr/bin/env bats
# Where the names of functions come from.

# shellcheck disable=SC2154 # bats sets $stderr

load ../helpers
load ../names

@test "the symbol table names static functions, and --no-source gives nothing more" {
    build_ladder ladder
    look_at ./ladder --no-source
    assert_frames "$PID" sleep bottom rung ladder main
    assert_json 'threads.frames[] | .file == null and .line == null and (.inlined | not)'
    refute_contains "$stderr" ladder
}

@test "a stripped library names what it exports, and lends that name to no neighbour" {
    gcc -O2 -fno-toplevel-reorder -shared -fPIC -s -o libladder.so "$NAMES/ladder.c"
    gcc -O2 -o ladder "$NAMES/climb.c" "$PWD/libladder.so"
    look_at ./ladder
    assert_frames "$PID" sleep '??' '??' ladder main
}

@test "a module without symbols is told of once, however many processes have it" {
    build_ladder ladder -s
    start ./ladder
    look_at ./ladder "$PID"
    assert_ladder_has_no_names
    assert_equal "$(grep -c "no symbols for $PWD/ladder" <<<"$stderr")" 1
    assert_contains "$stderr" "--debug-dir"
}

@test "MiniDebugInfo names the functions of a stripped program" {
    need_program xz
    build_ladder ladder -g0
    move_debug_info ladder mini
    xz mini
    objcopy --add-section .gnu_debugdata=mini.xz ladder
    look_at ./ladder
    assert_frames "$PID" bottom rung ladder main
}

@test "C++ names are demangled, and inlined ones have their scopes" {
    g++ -O2 -g -fno-optimize-sibling-calls -o shop "$NAMES/shop.cc"
    look_at ./shop
    assert_json '[threads.frames[].function] | index($wanted | split("\n"))' --arg wanted \
        'shop::Shelf<char>::wait(char const*, unsigned int) const
shop::Shelf<char>::take(long) const
shop::(anonymous namespace)::Clerk::serve
shop::open(int)::{lambda}::operator()
shop::open(int)
main'
}

assert_lambdas_are_readable() {
    assert_json '[threads.frames[].function] | all(startswith("_Z") | not) and
        (map(select(test("^Level<[0-9]+>::descend"))) | length > $levels)' --argjson levels "$1"
}

@test "lambdas that are handed from template to template are not left mangled" {
    need_program clang++
    clang++ -std=c++17 -O0 -DLEVELS=5 -o lambdas "$NAMES/lambdas.cc"
    look_at ./lambdas
    assert_lambdas_are_readable 5
    clang++ -std=c++17 -O2 -g -DLEVELS=5 -o lambdas "$NAMES/lambdas.cc"
    look_at ./lambdas
    assert_lambdas_are_readable 5
}

@test "a symbol that is too long to demangle gives way to the name in the debug info" {
    g++ -O2 -g -x c++ -o ladder "$NAMES/climb.c" "$NAMES/ladder.c"
    objcopy --redefine-sym "_ZL6bottomv=_ZN$(printf '5space%.0s' {1..800})6bottomEv" ladder
    look_at ./ladder --no-source
    assert_json '[threads.frames[].function] | any(startswith("_ZN5space"))'
    dump "$PID"
    assert_frames "$PID" bottom folded
}

# build_without_sizes DIRECTIVES [FLAG]...: as assembly is often written.
build_without_sizes() {
    gcc -O2 -S -o - "${@:2}" "$NAMES/ladder.c" | sed -E "/\.($1)\s/d" >ladder.s
    gcc -O2 -o ladder "$NAMES/climb.c" ladder.s
}

@test "a symbol without a size names its function, also without a type or an unwind entry" {
    build_without_sizes size
    look_at ./ladder
    assert_frames "$PID" sleep bottom rung ladder main
    build_without_sizes 'size|type'
    look_at ./ladder
    assert_frames "$PID" sleep bottom rung ladder main
    build_without_sizes size -fno-asynchronous-unwind-tables -fno-unwind-tables
    look_at ./ladder
    assert_frames "$PID" sleep bottom rung ladder main
}

@test "a symbol without a size lends its name to no neighbour" {
    local tables
    for tables in -fasynchronous-unwind-tables '-fno-asynchronous-unwind-tables -fno-unwind-tables'; do
        # shellcheck disable=SC2086 # two flags
        build_without_sizes size -fno-toplevel-reorder $tables
        strip -N rung ladder
        look_at ./ladder
        assert_frames "$PID" sleep bottom '??' ladder main
    done
}

@test "such names leave a fingerprint as it is without them" {
    gcc -O2 -S -o - "$NAMES/rest.c" | sed '/\.size\s/d' >rest.s
    gcc -O0 -pthread -o twins "$NAMES/twins.c" rest.s
    local found=()
    for name in '"rest"' null; do
        DEADLOCK=1 start ./twins disk
        wait_asleep "$PID"
        dump "$PID"
        assert_json "[threads.frames[].function] | index([$name, \"wait_for_disk\"])"
        assert_json '.findings[0].kind == "deadlock"'
        found+=("$(query '.findings[0].fingerprint')")
        strip -N rest -o stripped twins
        mv stripped twins
    done
    assert_equal "${found[@]}"
}

@test "Rust names have no hash, inlined ones neither" {
    need_program rustc
    rustc -O -g -o mill "$NAMES/mill.rs"
    look_at ./mill
    assert_frames "$PID" mill::mill::turn '<mill::mill::Stone as mill::mill::Grind>::grind' mill::main
}

@test "a symbol on which the demangler never ends costs only the names of its module" {
    # A pack expansion of a type that doubles 35 times, which libiberty searches without printing anything.
    local symbol=_Z1fDp1PI1QIiiE digit
    for digit in {1..9} {A..Z}; do
        symbol+=S0_IS${digit}_S${digit}_E
    done
    build_ladder ladder -g0 "-DBOTTOM=${symbol}E"
    look_at ./ladder --timeout 4
    assert_frames "$PID" sleep '??'
    assert_contains "$stderr" "gave up reading the symbols of $PWD/ladder"
}

check_go() {
    need_program go
    HOME=$BATS_FILE_TMPDIR CGO_ENABLED=0 go build -ldflags='-s -w' -o ferry "$@" "$NAMES/ferry.go"
    look_at ./ferry
    assert_frames "$PID" main.moor main.cross main.main
    assert_line main.moor ferry.go false
    assert_line main.cross ferry.go true
    assert_line main.main ferry.go false
}

@test "a stripped Go program has names, lines and inlined calls" {
    check_go
}

@test "so has one that is position-independent" {
    check_go -buildmode=pie
}

# The map is written to a /tmp of the target's own, under the ID that it has there.
start_jit() {
    gcc -O2 -fno-omit-frame-pointer -o jit "$NAMES/jit.c" "$NAMES/ladder.c" "$@"
    start_contained 'mount -c -t tmpfs none /tmp; exec ./jit /tmp/perf-1.map'
    MAP=/proc/$PID/root/tmp/perf-1.map
}

@test "generated code is named from the last entry of the perf map, inside the target's namespaces" {
    start_jit
    dump "$PID"
    assert_frames "$PID" ladder 'JS:*handle request app.js:7' main
}

@test "generated code in a gap between a program's segments is not taken for the program's" {
    start_jit -DIN_GAP -Wl,-z,separate-code,-z,max-page-size=0x200000
    dump "$PID"
    assert_frames "$PID" ladder 'JS:*handle request app.js:7' main
}

@test "a perf map that was copied out of the container, under the ID outside, serves too" {
    start_jit
    mv "$MAP" "/tmp/perf-$PID.map"
    dump "$PID"
    rm "/tmp/perf-$PID.map"
    assert_frames "$PID" ladder 'JS:*handle request app.js:7' main
}

@test "a perf map of another user, or from before the process, is not believed" {
    start_jit
    chown 12345 "$MAP"
    dump "$PID"
    assert_frames "$PID" ladder '??' main
    assert_contains "$stderr" "not using /tmp/perf-1.map: it belongs to another user"

    chown 0 "$MAP"
    touch -d '1 hour ago' "$MAP"
    dump "$PID"
    assert_frames "$PID" ladder '??' main
    assert_contains "$stderr" "older than the process"
}

@test "a FIFO in place of the perf map is not waited for, and the hint says how to get a map" {
    start_jit
    rm "$MAP"
    mkfifo "$MAP"
    dump "$PID"
    assert_status 0
    assert_frames "$PID" ladder '??' main
    assert_contains "$stderr" "--perf-basic-prof"
}

start_jit_list() {
    gcc -O2 -fno-omit-frame-pointer -fno-optimize-sibling-calls -c -x c -o query.o - \
        <<<'void compiled_query(void (*next)(void)) { next(); }'
    gcc -O2 -fno-omit-frame-pointer -o jit "$NAMES/jit_list.c" "$NAMES/ladder.c" "$@"
    start ./jit query.o
    wait_asleep "$PID"
}

@test "generated code is named through gdb's JIT interface" {
    start_jit_list
    dump "$PID"
    assert_frames "$PID" ladder compiled_query main
    refute_contains "$stderr" "generated at run time"
}

@test "a stripped program need only export that list" {
    start_jit_list -s -rdynamic
    dump "$PID"
    assert_frames "$PID" ladder compiled_query main
}

@test "a list that runs in a circle is given up" {
    start_jit_list -DENDLESS
    dump "$PID"
    assert_status 0
    assert_frames "$PID" ladder '??' main
}
