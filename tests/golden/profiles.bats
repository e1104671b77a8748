#!/usr/bin/env bats
# Every format of a profile or a count, compared with what it should be. UPDATE=1 writes profile-reports anew.
# The files in profiles-v1 are in version 1 of the format, which every release must open whole. Never write them anew.

load ../live/helpers
load golden

setup() {
    export REPORTS=$BATS_TEST_DIRNAME/profile-reports
    cd "$BATS_TEST_DIRNAME/profiles-v1" || return
    SCRATCH=$BATS_TEST_TMPDIR
}

# golden FILE ARG...
golden() {
    run_vstack "${@:2}"
    assert_status 0
    assert_golden "$1"
}

# refused STATUS CAUSE ARG...
refused() {
    run_vstack "${@:3}"
    assert_status "$1"
    assert_equal "$output" ""
    assert_contains "$stderr" "$2"
}

@test "text, by the key that a file was saved with" {
    for name in cpu wall syscalls functions awkward; do
        golden "$name.txt" "$name.json"
    done
}

@test "text, cut another way" {
    golden cpu.module.txt --by module cpu.json
    golden wall.stack.txt --by stack wall.json
    golden syscalls.verbose.txt -v --by syscall syscalls.json
    golden functions.function.txt --by function functions.json
    golden awkward.file.txt --by file awkward.json
}

@test "folded and speedscope" {
    golden wall.folded -f folded wall.json
    golden awkward.folded -f folded --by thread awkward.json
    golden awkward.speedscope -f speedscope awkward.json
}

@test "comparisons" {
    golden diff.txt diff cpu.json cpu-later.json
    golden diff.folded diff -f folded cpu.json cpu-later.json
    golden diff.json diff --json --by thread cpu.json cpu-later.json
    golden diff.count.txt diff syscalls.json <(jq '.tallies[0].count += 100 | .total += 100' syscalls.json)
}

@test "version 1 opens whole: all that a file holds is there when it is saved again" {
    for name in cpu wall syscalls functions; do
        dump "$name.json"
        assert_status 0
        assert_json '. as $new | $old[0] | paths(type != "object" and type != "array") as $path
            | getpath($path) == ($new | getpath($path))' --slurpfile old "$name.json"
    done
}

@test "a file that was sorted, packed onto one line or saved by Windows reads the same" {
    jq -cS . cpu.json >"$SCRATCH/sorted.json"
    sed 's/$/\r/' cpu.json | iconv -t UTF-16 >"$SCRATCH/windows.json"
    golden cpu.txt "$SCRATCH/sorted.json"
    golden cpu.txt "$SCRATCH/windows.json"
    golden cpu.txt - <cpu.json
}

@test "lost events stay visible in a saved file and in a comparison" {
    jq '.lost = .total' cpu.json >"$SCRATCH/lossy.json"
    run_vstack "$SCRATCH/lossy.json"
    assert_status 3
    assert_contains "$output" "(50.0% of all)"
    run_vstack diff cpu.json "$SCRATCH/lossy.json"
    assert_status 0
    assert_contains "$output" "(50.0% of all)"
}

@test "what cannot be shown or compared is refused with the cause" {
    refused 2 "it holds no stacks" --by stack syscalls.json
    refused 2 "is for a dump" -f dot cpu.json
    refused 2 "a CPU profile, the second a wall-clock profile" diff cpu.json wall.json
    refused 2 "a dump, the second a count" diff ../dumps-v1/deadlock.json syscalls.json
    refused 2 "syscalls.json by module" diff --by module syscalls.json syscalls.json
    refused 2 "as text or json" diff -f html ../dumps-v1/deadlock.json ../dumps-v1/deadlock.json
    refused 1 "missing.json" diff cpu.json missing.json
    refused 1 "vstack-diff" diff cpu.json ../profile-reports/diff.json
    refused 1 "cut off" diff <(head -c 2000 cpu.json) cpu.json
}

@test "pprof is kept from a terminal" {
    on_terminal 80 -f folded cpu.json
    assert_contains "$output" "serve;lookup"
    on_terminal 80 -f pprof cpu.json
    assert_equal "$output" ""
}

# pprof FILE OPTION...
pprof() {
    need_program go
    run_vstack -f pprof -o "$SCRATCH/profile.gz" "$1"
    assert_status 0
    run go tool pprof "${@:2}" "$SCRATCH/profile.gz"
    assert_status 0
    output=$(tr -s ' ' <<<"$output")
}

@test "go tool pprof finds the samples, lines, threads and errors" {
    pprof cpu.json -top -sample_index=samples
    assert_contains "$output" "File: till"
    assert_equal "$(awk '$NF ~ /^(mix|lookup|serve)$/ { print $NF, $1, $4 }' <<<"$output")" \
        "$(jq -r '.rows[] | select(.key | test("^(mix|lookup|serve)$")) | "\(.key) \(.self) \(.total)"' cpu.json)"
    pprof cpu.json -top -lines
    assert_contains "$output" "lookup /src/till.c:26"
    pprof wall.json -top -sample_index=samples -tagfocus=thread=journal
    assert_contains "$output" "accounting for 99, 33.33% of 297"
    pprof syscalls.json -top -sample_index=errors
    assert_contains "$output" "50 100% access"
    pprof awkward.json -top
    assert_contains "$output" '\x1b[31m größe'
}

@test "a partial page points to its own notices" {
    run_vstack -f html <(jq '.partial = true' cpu.json)
    assert_contains "$output" "the notices below say why"
    refute_contains "$output" stderr
}

@test "a thread counts once however often it execs, and lumped threads are not counted exactly" {
    run_vstack <(jq '.threads += [.threads[0] | .name = "next"]' cpu.json)
    refute_contains "$output" "2 threads"
    run_vstack <(jq '.threads += [.threads[0] | .tid = 0]' cpu.json)
    assert_contains "$output" "at least 2 threads"
}

@test "a comparison says on stderr why a side is partial" {
    run_vstack diff cpu.json <(jq '.partial = true | .notices = [{message: "cannot observe 7"}]' cpu-later.json)
    assert_status 0
    assert_contains "$output" "stderr says why"
    assert_contains "$stderr" "cannot observe 7"
}

@test "an option for dumps that a saved profile cannot follow is named" {
    local option
    for option in --min-age=5 --summary --no-group --state=D --depth=3 --no-stop; do
        run_vstack "$option" cpu.json
        assert_contains "$stderr" "${option%=*} has no effect"
    done
    run_vstack diff --no-group cpu.json cpu-later.json
    assert_contains "$stderr" "--no-group has no effect"
}
