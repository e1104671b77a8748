#!/usr/bin/env bats
# What call sites add to a stack: tail calls, and which of several folded functions was called.

# shellcheck disable=SC2154 # bats sets $output

load ../helpers
load ../names

# build SOURCE [FLAG]...: makes ./program.
build() {
    "${TARGET_CC:-gcc}" -O2 -g -pthread -o program "$NAMES/$1" "${REST:-$NAMES/rest.c}" "${@:2}"
}

# play ARGUMENT [OPTION]...
play() {
    start ./program "$1"
    wait_asleep "$PID"
    dump "${@:2}" "$PID"
}

# The functions between rest and main. A tail call ends in ">", and an unsettled twin in "?".
assert_between() {
    assert_equal "$(query '[threads.frames[] | .function + (if .tail_call then ">" elif .folded_with then "?" else "" end)]
        | .[index("rest") + 1 : index("main")] | join(" ")')" "$*"
}

check_tail_calls() {
    build tail_calls.c "$@"
    play chain
    assert_between append 'flush_log>' 'commit>'
    assert_line append tail_calls.c true
    assert_line flush_log tail_calls.c true
    assert_line commit tail_calls.c true
    play table
    assert_between 'go_to_rest>' 'by_table>'
    play pointer
    assert_between
}

@test "tail calls have their lines and inlined calls; a switch does not hide them, but a call by pointer does" {
    check_tail_calls
}

@test "so it is with DWARF 4, split DWARF and a static program" {
    check_tail_calls -gdwarf-4
    check_tail_calls -gsplit-dwarf
    check_tail_calls -static
}

@test "so it is with clang" {
    need_program clang
    TARGET_CC=clang check_tail_calls
}

check_unseen_exits() {
    build tail_calls.c "$@"
    play chain
    assert_between append 'flush_log>' 'commit>'
    play pointer
    assert_between
    play handler
    assert_between
}

@test "a call through a retpoline is a call by pointer" {
    [[ $(uname -m) == x86_64 ]] || skip "retpolines are for x86"
    check_unseen_exits -fcf-protection=none -mindirect-branch=thunk
    check_unseen_exits -fcf-protection=none -mindirect-branch=thunk-inline
}

@test "a table of functions at a fixed address is not taken for a switch" {
    need_program clang
    TARGET_CC=clang check_unseen_exits -fno-pie -no-pie
    play table
    assert_between 'go_to_rest>' 'by_table>'
}

@test "tail calls lead into a library, however it is bound" {
    gcc -O2 -g -shared -fPIC -pthread -o librest.so "$NAMES/rest.c"
    REST=$PWD/librest.so check_tail_calls -Wl,-z,lazy
    REST=$PWD/librest.so build tail_calls.c -fno-plt
    play table
    assert_between 'go_to_rest>' 'by_table>'
}

@test "where there are several ways, only the tail calls on all of them are shown" {
    build tail_calls.c
    play fork
    assert_between append 'flush_log>' 'before_fork>'
    play loop
    assert_between 'ping>'
}

@test "no tail call is shown without call sites in the debug info, or under --no-source" {
    build tail_calls.c
    play chain --no-source
    assert_between
    build tail_calls.c -g1
    play chain
    assert_between
}

@test "a tail call is marked in text, also from a saved dump, and both it and its caller have their arguments" {
    build tail_calls.c
    play chain --args
    assert_json 'threads.frames[] | select(.function == "main") | .args[0].name == "argc"'
    assert_json 'threads.frames[] | select(.function == "commit") | .args[0].value == "2"'
    run_vstack "$DUMP"
    grep -E 'commit .*tail_calls.c:[0-9]+ +\(tail call\)' <<<"$output"
}

check_twins() {
    build twins.c -ffunction-sections "$@"
    assert_equal "$(nm program | awk '/wait_for_/ { print $1 }' | sort -u | wc -l)" 1
    play disk
    assert_between wait_for_disk
    assert_line wait_for_disk twins.c false
    play replica
    assert_between wait_for_replica
    assert_line wait_for_replica twins.c false
    play jump
    assert_between wait_for_replica 'replicate>'
}

@test "of functions that gold folded, the one that was called is shown, with its own line" {
    need_program ld.gold
    check_twins -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all
}

@test "so it is with static functions, whose symbols gold drops" {
    need_program ld.gold
    check_twins -DLINKAGE=static -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all
    assert_equal "$(nm program | grep -c wait_for_)" 1
}

@test "so it is if the function that gold kept is in another unit" {
    need_program ld.gold
    gcc -O2 -g -ffunction-sections -c -x c -o kept.o - <<<'int rest(int); int kept(int n) { return rest(n) + 1; }'
    gcc -O2 -g -ffunction-sections -fno-ipa-icf -DLINKAGE=static -fuse-ld=gold -Wl,--icf=all -pthread -o program \
        kept.o "$NAMES/twins.c" "$NAMES/rest.c"
    assert_equal "$(nm program | grep -c wait_for_)" 0
    play replica
    assert_between wait_for_replica
    assert_line wait_for_replica twins.c false
}

@test "functions that lld folded are told apart, with clang's debug info" {
    need_program ld.lld clang
    TARGET_CC=clang check_twins -fuse-ld=lld -Wl,--icf=all
}

@test "static functions that gcc folded are told apart too" {
    build twins.c -DLINKAGE=static
    play disk
    assert_between wait_for_disk
    play replica
    assert_between wait_for_replica
}

@test "where no call site tells the twins apart, both are named" {
    need_program ld.gold
    build twins.c -DBY_POINTER -ffunction-sections -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all
    play disk --no-source
    assert_between 'wait_for_disk?'
    play pointer
    assert_json 'threads.frames[] | select(.folded_with)
        | [.function] + .folded_with | sort == ["wait_for_disk", "wait_for_replica"]'
    run_vstack "$DUMP"
    grep -E 'wait_for_[a-z]+ \(or wait_for_[a-z]+\)' <<<"$output"
}

@test "tail calls and the choice of a twin leave a fingerprint as it is" {
    need_program ld.gold
    build twins.c -ffunction-sections -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all
    DEADLOCK=1 play jump
    assert_between wait_for_replica 'replicate>'
    local with_source
    with_source=$(query '.findings[0].fingerprint')
    dump --no-source "$PID"
    assert_json '.findings[0] | .kind == "deadlock" and .fingerprint == $wanted' --arg wanted "$with_source"
}
