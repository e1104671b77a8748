#!/usr/bin/env bats
# Wrong usage, files that are no dumps, and where the report goes.

load ../helpers

setup_file() {
    build_as bank "$TOP/demo/bank.c"
    start "$BIN/bank"
    export BANK=$PID SAMPLE=$TOP/tests/golden/dumps-v1/deadlock.json
}

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

# assert_refused STATUS CAUSE ARG...
assert_refused() {
    run_vstack "${@:3}"
    assert_status "$1"
    assert_equal "$output" ""
    [[ $stderr == "vstack: "* ]] || fail "stderr is: $stderr"
    assert_contains "${stderr%%$'\n'*}" "$2"
}

# As run_vstack, for a command line with redirections in which "$0" is vstack.
run_shell() {
    run --separate-stderr timeout -s KILL 60 bash -c "$1" "$VSTACK"
}

@test "wrong usage names what is at fault" {
    assert_refused 2 "no target"
    assert_refused 2 "did you mean --summary?" --sum "$BANK"
    assert_refused 2 "unknown option -x" -vx "$BANK"
    assert_refused 2 "--timeout needs a value" "$BANK" --timeout
    assert_refused 2 "--tree takes no value" --tree=1 "$BANK"
    assert_refused 2 "--rate is for a profile, not a dump" --rate 5 "$BANK"
    assert_refused 2 "--by is for a profile or count" --by thread "$SAMPLE"
    assert_refused 2 "exclude each other" --no-stop --stop-all "$BANK"
    assert_refused 2 "--exe is for a core" --exe a.out "$BANK"
    assert_refused 2 "must be the first word" -v profile "$BANK"
    assert_refused 2 "two saved files" diff "$SAMPLE"
    assert_refused 2 "is not a PID" profile make
    assert_refused 2 "not both" count "$BANK" -- true
}

@test "bad values are refused, not rounded" {
    for value in -1 0 nan inf 1e3 0x10 5x 1,5 366d; do
        assert_refused 2 "bad --timeout '$value'" "--timeout=$value" "$BANK"
    done
    for value in 0 1.5 1000001 18446744073709551617; do
        assert_refused 2 "bad --depth" --depth "$value" "$BANK"
    done
    for value in 0 "" $((BANK + (1 << 32))) "$BANK/" "$BANK/0"; do
        assert_refused 2 "bad target" "$value"
    done
    assert_refused 2 "expected deadlock, dead-owner," --fail-on pile-up,fire "$BANK"
    assert_refused 2 "bad --state" --state d "$BANK"
    assert_refused 2 "bad --cpu" profile --cpu 3-1 "$BANK"
    assert_refused 2 'bad --format '\''a\x1bb'\' -f $'a\eb' "$BANK"
}

@test "options may be clustered, attached and placed anywhere" {
    run_vstack -tvfjson "-p$BANK" --depth=2 --timeout 1.5m
    assert_status 4
    assert_equal "$(jq -c '[.processes[].threads[].frames | length] | unique' <<<"$output")" "[2]"
}

@test "a saved dump gives the live one's report in every format, through stdin too" {
    "$VSTACK" --json -o saved.json "$BANK" || (($? == 4))
    dump - <saved.json
    assert_status 4
    cmp "$DUMP" saved.json
    for format in pstack folded; do
        run_vstack -f "$format" "$BANK"
        local live=$output
        run_vstack -f "$format" saved.json
        assert_equal "$output" "$live"
    done
}

@test "the text of a live deadlock opens with the cycle, and counts the crowd once" {
    run_vstack "$BANK"
    assert_status 4
    assert_contains "${lines[1]}" "DEADLOCK (proven"
    assert_contains "${lines[2]}" "waits for mutex savings, held by $(tid_named "$BANK" withdraw)"
    assert_equal "$(grep -c '^20 threads .*"teller"' <<<"$output")" 1
    run_vstack --no-group "$BANK"
    assert_equal "$(grep -c '^Thread ' <<<"$output")" 23
}

@test "as pstack it prints frames only, and exits with 0 or 1" {
    ln -s "$VSTACK" pstack
    VSTACK=./pstack run_vstack "$BANK"
    assert_status 0
    assert_equal "$(grep -vE '^(Thread [0-9]+ \(|#[0-9]+ )' <<<"$output")" ""
    [[ ${lines[0]} == "Thread 23 (Thread 0x"* ]]
    VSTACK=./pstack run_vstack --frobnicate
    assert_status 1
}

@test "as gstack it has the layout, the -v and the exit status of gdb's script" {
    ln -s "$VSTACK" gstack
    run_vstack -f gstack "$BANK"
    assert_status 0
    local by_format=$output
    VSTACK=./gstack run_vstack "$BANK"
    assert_status 0
    assert_equal "$(grep -v '^#' <<<"$output")" "$(grep -v '^#' <<<"$by_format")"
    assert_equal "$(grep -c '^$' <<<"$output")" 22
    [[ ${lines[-1]} == *" in main ("* ]]
    VSTACK=./gstack run_vstack -v
    assert_status 0
    [[ $output == "vstack "[0-9]* ]]
    for wrong in --frobnicate -x 2147483647; do
        VSTACK=./gstack run_vstack "$wrong"
        assert_status 2
    done
    VSTACK=./gstack run_vstack
    assert_status 1
}

@test "gstack gives a lone thread a header, and a 32-bit program short addresses" {
    jq '.processes |= [.[0] | .threads |= .[:1] | .thread_count = 1 | .word_size = 4 | .threads[].frames[].pc = "0x8048"]' \
        "$SAMPLE" >lone.json
    run_vstack -f gstack lone.json
    [[ ${lines[0]} == "Thread 1 ("* && ${lines[1]} == "#0  0x00008048 in "* ]]
    run_vstack -f pstack lone.json
    [[ ${lines[0]} == "#0  0x0000000000008048 in "* ]]
}

@test "a file that is no dump is refused with the cause" {
    assert_refused 1 "such file" missing.json
    assert_refused 1 "directory" .
    : >file
    assert_refused 1 "empty" file
    head -c 3000 "$SAMPLE" >file
    assert_refused 1 "cut off" file
    gzip <"$SAMPLE" >file
    assert_refused 1 "compressed" file
    jq '.version = 2' "$SAMPLE" >file
    assert_refused 1 "version 2" file
    cp "$SAMPLE" file
    truncate -s 3G file
    assert_refused 1 "limit of 2 GiB" file
    assert_refused 1 "neither a core nor JSON" /dev/zero
    assert_refused 1 "cannot read missing.json" diff "$SAMPLE" missing.json
}

@test "editors, mail and 2>&1 leave a saved dump as it was" {
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' "$SAMPLE"; } >copy1
    jq -cS . "$SAMPLE" >copy2
    iconv -f UTF-8 -t UTF-16 "$SAMPLE" >copy3
    { cat "$SAMPLE" && printf 'vstack: a notice\nhint: its hint\n'; } >copy4
    dump "$SAMPLE"
    assert_json '[threads] != []'
    local wanted=$output
    for file in copy[1-4]; do
        dump "$file"
        assert_equal "$output" "$wanted"
    done
}

@test "-o replaces a file with a private one, through a link too" {
    echo old >report
    chmod 666 report
    ln -s report link
    run_vstack -o link "$SAMPLE"
    assert_status 4
    assert_equal "$output" ""
    assert_equal "$(stat -c %a report)" 600
    assert_contains "$(<report)" DEADLOCK
    assert_equal "$(ls -A)" $'link\nreport'
}

@test "-o leaves the old file alone if writing or the dump fails" {
    echo old >report
    run_shell 'ulimit -f 1; "$0" --json -o report "$SAMPLE"'
    assert_status 1
    assert_contains "$stderr" "cannot write report: file too large"
    assert_refused 1 "such file" -o report missing.json
    assert_equal "$(<report)" old
    assert_equal "$(ls -A)" report
}

@test "-o that cannot work is refused before the run" {
    assert_refused 1 "cannot write nowhere/report" --watch 1h -o nowhere/report "$BANK"
    assert_refused 1 "is a directory" --watch 1h -o . "$BANK"
}

@test "-o writes into a pipe, and appends to /dev/stdout" {
    run_shell 'mkfifo pipe; "$0" -o pipe "$SAMPLE" & cat pipe'
    assert_contains "$output" DEADLOCK
    [[ -p pipe ]]
    echo first >log
    "$VSTACK" -o /dev/stdout "$SAMPLE" >>log || (($? == 4))
    assert_equal "$(head -n 2 log | cut -c1-8)" $'first\nPID 4711'
}

@test "a full or closed stdout gives status 1 and the cause" {
    run_shell '"$0" "$BANK" >/dev/full'
    assert_status 1
    assert_contains "$stderr" "no space left"
    run_shell '"$0" "$BANK" >&-'
    assert_status 1
    assert_contains "$stderr" "cannot write to stdout"
}

@test "a reader that has left gives status 1 and no message" {
    run_shell 'exec > >(:); wait $!; "$0" "$SAMPLE"'
    assert_status 1
    assert_equal "$stderr" ""
}

@test "every CPU of a list must exist" {
    assert_refused 2 "this host has CPUs" profile --cpu 0,8191 "$BANK"
}
