#!/usr/bin/env bats
# --args: each value is right or null, however the program was built, and is shown only on request.

# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $stderr

load ../helpers
load ../names
load ../patient

KEEP_FRAMES=-fno-optimize-sibling-calls

setup_file() {
    build_target values/kinds.c "$KEEP_FRAMES" -Wl,--build-id
    build_as plain values/kinds.c -O0
    build_target values/pool.c "$KEEP_FRAMES"
}

# build_kinds [FLAG]...: to ./kinds.
build_kinds() {
    "${TARGET_CC:-gcc}" -O2 -g "$KEEP_FRAMES" -I"$TARGETS" -o kinds "$TARGETS/values/kinds.c" "$@"
}

# The calls of a function, a line each, with "?" for null and "ADDRESS" for an address that is not tiny.
calls_of() {
    query 'threads.frames[] | select(.function // "" | sub("\\(.*"; "") == $name)
        | [.args[] | "\(.name)=\(.value // "?" | sub("0x[0-9a-f]{4,}"; "ADDRESS"))"] | join(", ")' --arg name "$1"
}

assert_call() {
    assert_equal "$(calls_of "$1")" "$2"
}

# What every compiler keeps.
assert_kinds() {
    assert_call numbers "negative=-42, highest=18446744073709551615, letter=10 '\\n', yes=true, colour=BELOW, access=(READ | APPEND)"
    assert_call texts 'literal=ADDRESS "a literal", secret=ADDRESS "hunter2", none=0x0, wild=0x10, '$(
    )'awkward=ADDRESS "\033[2J\n<b>\"\\\377 é", endless=ADDRESS "'"$(printf 'x%.0s' {1..200})"'"...'
    assert_call folded 'row=1500, constant=64'
    assert_call host 'row=500, callback=ADDRESS <forget>'
    assert_call recurse $'depth=0\ndepth=1\ndepth=2'
    [[ $(calls_of forget) == gone=@(\?|1001)', kept=1002' ]] || fail "forget($(calls_of forget))"
}

check_kinds() {
    build_kinds "$@" 2>errors || skip "the compiler refuses $*: $(<errors)"
    look_at ./kinds --args
    assert_kinds
}

@test "every kind of value in C, with its type" {
    look_at "$BIN/plain" --args
    assert_kinds
    [[ $(calls_of reals) == 'ratio=0.75, price=-1234.5, wide=1.1000000000000000000'+([0-9])', point=...' ]] ||
        fail "reals($(calls_of reals))"
    assert_call sleep_for_good ''
    assert_equal "$(query 'threads.frames[] | select(.function | IN("reals", "host")) | .args[].type' | paste -sd,)" \
        'float,double,long double,struct point,long int,void (*)(long int, long int)'
    assert_json 'threads.frames[] | select(.function == "_start") | has("args") | not'
}

@test "a long string is not cut within a character" {
    build_kinds -DACCENT_AT=199
    look_at ./kinds --args
    assert_contains "$(calls_of texts)" "endless=ADDRESS \"$(printf 'x%.0s' {1..199})\"..."
}

@test "optimised code: a value that is gone is null, and one that only the caller knows is shown" {
    look_at "$BIN/kinds" --args
    assert_kinds
    assert_call forget 'gone=?, kept=1002'
    assert_call overwrite 'a=-1, b=-2, c=-3, d=-4, e=-5, f=-6'
}

@test "clang, also with split DWARF" {
    need_program clang
    TARGET_CC=clang check_kinds
    TARGET_CC=clang check_kinds -gsplit-dwarf
}

@test "DWARF 4, link-time optimisation and compressed sections" {
    check_kinds -gdwarf-4
    check_kinds -flto -gz
}

@test "a 32-bit program" {
    need_arch x86_64
    check_kinds -m32
}

@test "split DWARF in .dwo and .dwp files" {
    check_kinds -gsplit-dwarf -gdwarf-5
    check_kinds -gsplit-dwarf -gdwarf-4
    need_program dwp
    dwp -e kinds -o kinds.dwp
    rm ./*.dwo
    look_at ./kinds --args
    assert_kinds
}

@test "a separate debug file with dwz's common file" {
    need_program dwz
    cp "$BIN/kinds" kinds
    cp "$BIN/plain" sibling
    dwz -m "$PWD/common" kinds sibling
    move_debug_info kinds "debug/$(build_id_path kinds)"
    look_at ./kinds --args --debug-dir debug
    assert_kinds
    dump --args "$PID"
    assert_json 'threads.frames[] | select(.module | endswith("/kinds")) | has("args") | not'
}

@test "without source lines, a frame has the arguments of its own function" {
    look_at "$BIN/kinds" --args --no-source
    assert_call host 'row=500, callback=ADDRESS <forget>'
}

check_cxx() {
    "$@" -g -std=c++17 "$KEEP_FRAMES" -I"$TARGETS" -o texts "$TARGETS/values/texts.cc"
    look_at ./texts --args
    assert_call shop::order 'brief=@ADDRESS: "a\000b", lengthy=ADDRESS "too long to lie inside the object", '$(
    )'copy="by value", part="long", size=shop::Size::large, count=@ADDRESS: 3'
}

@test "std::string and string_view, in both ABIs of libstdc++" {
    check_cxx "${TARGET_CC:-g++}" -O2
    check_cxx "${TARGET_CC:-g++}" -D_GLIBCXX_USE_CXX11_ABI=0
}

@test "std::string of libc++" {
    clang++ -stdlib=libc++ -xc++ -fsyntax-only - <<<'#include <string>' 2>/dev/null || skip "needs clang and libc++"
    check_cxx clang++ -stdlib=libc++
}

@test "Rust's &str and String" {
    need_program rustc
    rustc -g "$TARGETS/values/texts.rs"
    look_at ./texts --args
    assert_call texts::order 'part="two", owned="owned", borrowed=ADDRESS "one two three", count=200'
}

@test "a core, also compressed and on a pipe" {
    need_program gcore
    look_at "$BIN/kinds"
    DEBUGINFOD_URLS='' gcore -o core "$PID" >/dev/null 2>&1
    dump --args "core.$PID"
    assert_kinds
    dump --args <(gzip -1 <"core.$PID")
    assert_kinds
}

@test "no value differs from gdb's" {
    need_program gdb
    look_at "$BIN/kinds" --args --stop-all
    LC_ALL=C.UTF-8 run gdb -nx -batch -iex 'set debuginfod enabled off' -p "$PID" -ex "python DUMP = '$DUMP'" \
        -x "$BATS_TEST_DIRNAME/gdb_args.py"
    [[ $output =~ ([0-9]+)\ of\ ([0-9]+),\ 0\ differ ]] || fail "$output"
    ((BASH_REMATCH[2] > 25 && BASH_REMATCH[1] * 100 >= BASH_REMATCH[2] * 85)) || fail "$output"
}

@test "no format has a value without the option, not even from a saved dump" {
    look_at "$BIN/kinds" --args
    cp "$DUMP" saved.json
    sed 's/"hostname": *"/&other-/' saved.json >other.json
    for format in text json pstack gstack html; do
        for source in "$PID" saved.json; do
            run_vstack -v -f "$format" "$source"
            refute_contains "$output$stderr" hunter2
        done
    done
    assert_contains "$stderr" "--args shows them"
    for format in text json; do
        run_vstack -f "$format" saved.json other.json
        refute_contains "$output" hunter2
        run_vstack --args -f "$format" saved.json other.json
        assert_contains "$output" hunter2
    done
    dump --args saved.json
    assert_kinds
}

@test "a string stays text in each format" {
    look_at "$BIN/kinds"
    for format in pstack gstack; do
        run_vstack --args -f "$format" "$PID"
        assert_contains "$output" ' in forget (gone=<optimized out>, kept=1002) at '
        assert_contains "$output" ' "\033[2J\n<b>\"\\\377 é", endless=0x'
    done
    run_vstack --args "$PID"
    assert_contains "$output" 'gone=?, kept=1002'
    assert_contains "$output" 'literal="a literal", secret="hunter2", none=0x0'
    refute_contains "$output" $'\033'
    run_vstack --args -f html "$PID"
    assert_contains "$output" '\033[2J\n&lt;b&gt;'
}

@test "sleepers are not stopped, and a group shows who has which value" {
    look_at "$BIN/pool" --args
    assert_json 'threads | .stops == 0'
    COLUMNS=160 run_vstack --args "$PID"
    assert_contains "$output" '12 threads '
    assert_contains "$output" 'retries=3, buffer=<varies>'
    assert_contains "$output" "query=\"SELECT 1\" (10 threads), \"DROP TABLE t\" (thread $(tid_named "$PID" odd)), \"VACUUM\""
    assert_contains "$output" 'request=<as query in #'
    refute_contains "$(<"$LOG")" woken
}

@test "strings that the deadline cost are not blamed on their thread" {
    build_kinds -gsplit-dwarf
    build_as tripwire.so faults/tripwire.c -shared -fPIC
    look_at ./kinds
    # The supervisor is held until the worker is done, so that only the time for copying threads runs out.
    TRIP_FILE=.dwo trip mmap 'kill -STOP $SUPERVISOR; sleep 2.5
        (while grep -qs "^State:.[^Z]" /proc/$PPID/status; do sleep 0.05; done; kill -CONT $SUPERVISOR) >&- 2>&- &' \
        dump --args --no-source --timeout 3 "$PID"
    assert_status 3
    assert_contains "$stderr" "the deadline came before the strings of 1 thread were read"
    refute_contains "$stderr" "stay still"
    assert_contains "$(calls_of texts)" 'literal=ADDRESS "a literal", secret=ADDRESS, '
}

@test "/proc gives the values that a callee saved, and says how many it lacks" {
    look_at "$BIN/kinds" --args --capture proc
    assert_kinds
    look_at "$BIN/pool" --args --capture proc
    assert_json 'thread("odd") | .stops == 0 and (.frames[] | select(.function == "await_reply").args[0].value == null)'
    assert_contains "$stderr" "left out: /proc does not show the registers of a sleeping thread"
}

@test "the task iterator gives the values in a sleeper's registers" {
    need_iterator
    look_at "$BIN/pool" --args
    assert_json 'thread("odd") | .stops == 0
        and (.frames[] | select(.function == "await_reply").args[0].value | tonumber > 2)'
    refute_contains "$stderr" "left out"
}

is_seen_crunching() {
    dump --args "$@" "$PID"
    assert_json 'thread("cruncher").frames[0] | .function == "crunch" and (.args[2].value // "" | endswith("\""))'
}

@test "a running thread's registers and memory are of one instant" {
    start "$BIN/pool" busy
    wait_until is_seen_crunching
    assert_json 'thread("cruncher").frames[0].args | map(.value) as [$round, $twice, $text]
        | ($twice | tonumber) == 2 * ($round | tonumber) and ($text | endswith(" \"round \($round)\""))'
}

@test "under --no-stop, a running thread's pointers have no text" {
    start "$BIN/pool" busy
    dump --args --no-stop "$PID"
    assert_json 'thread("cruncher") | .stops == 0 and all(.frames[].args[]?.value // ""; contains("round ") | not)'
}

check_anywhere() {
    "$@" -D_GNU_SOURCE -g -pthread "$KEEP_FRAMES" -I"$TARGETS" -o anywhere "$TARGETS/values/anywhere.c"
    look_at ./anywhere --args
    local known='[.frames[].args[]? | select(.value and (.name | startswith("ends_")))]'
    assert_equal "$(query "threads | $known | select(any(.value[-2:] != .name[-2:]) or
        (map(.value[:-2]) | unique | length > 1)) | map(\"\(.name)=\(.value)\") | join(\" \")")" ''
    assert_json "[threads | ${known}[]] | length > 300"
    end_started
}

@test "values are right or null at any instruction" {
    check_anywhere "${TARGET_CC:-gcc}" -O0
    check_anywhere "${TARGET_CC:-gcc}" -O2
    need_program clang
    check_anywhere clang -O0
    check_anywhere clang -O2
}

# build_tails [FLAG]...
build_tails() {
    "${TARGET_CC:-gcc}" -O2 -g -I"$TARGETS" -o tails "$TARGETS/values/tails.c" "$@"
}

@test "values are followed through tail calls, unless those may have gone round" {
    build_tails
    look_at ./tails --args
    assert_call last 'sum=41'
    assert_call middle 'doubled=40'
    assert_call first 'given=20'
    [[ $(calls_of ping) == left=@(\?|0) ]] || fail "ping($(calls_of ping))"
}

@test "a folded function never has the parameters of its twin" {
    need_program ld.gold
    build_tails -ffunction-sections -fuse-ld=gold -Wl,--icf=all
    assert_equal "$(nm tails | awk '/ as_(un)?signed$/ { print $1 }' | uniq | wc -l)" 1
    look_at ./tails --args
    assert_call as_unsigned 'count=18446744073709551615'
}
