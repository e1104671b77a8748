#!/usr/bin/env bats
# The saved dumps of many hosts, shown as one. The hosts are edited copies of dumps-v1, so they all have the same IDs.
# fleets-v1/fleet.json is in version 1 of the format. Never write it anew.

# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $stderr

load ../live/helpers
load golden

SAMPLES=$BATS_TEST_DIRNAME/dumps-v1
EDITS='
def recount: .processes[0] |= (.thread_count = (.threads | length));
def hung: .;
def healthy: .findings = [] | del(.processes[0].threads[] | select(.wait.kind == "mutex")) | recount;
def mailer: .processes[0].threads[] | select(.name == "mailer");
def mailers($count): .processes[0].threads += [mailer | .tid += range(1; $count)] | recount;
def own_frames: .processes[0].threads[].frames[] | select(.module == "/usr/sbin/bankd");
'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# hosts FILTER NAME...: saves NAME.json for each, from the deadlock's dump as the filter leaves it.
hosts() {
    local name text
    text=$(jq "$EDITS $1"' | .host.name = "@host@"' "$SAMPLES/deadlock.json")
    for name in "${@:2}"; do
        echo "${text/@host@/$name}" >"$name.json"
    done
}

# The text of all files, with each run of blanks and line ends as one blank.
show() {
    run_vstack "$@" ./*.json
    words=$(tr -s ' \n' ' ' <<<"$output")
}

count() {
    grep -cE -- "$1" <<<"$output" || true
}

@test "one bug on 40 hosts is one finding, on the first screen, and each stack is shown once" {
    hosts hung web{1..40}
    hosts healthy web{41..60}
    show
    assert_status 4
    assert_contains "$words" "60 hosts, 60 processes, 420 threads"
    assert_contains "$words" "40 DEADLOCK web1, web2, web3"
    assert_contains "$words" "On 40 of 60 hosts. As on web1: DEADLOCK (proven"
    assert_contains "$words" "Hosts: $(printf 'web%d, ' {1..39})web40 "
    assert_equal "$(count '^DEADLOCK')" 1
    assert_equal "$(count '^ *#[0-9]+ +(debit|credit|serve|checksum|retry) ')" 5
    assert_contains "$words" "160 threads on 40 of 60 hosts"
    assert_contains "$words" "60 threads on all 60 hosts"
}

@test "long names do not push the finding off the first screen, and the text fits" {
    hosts hung checkout-7d9f8b6c5d-x{1001..1040}
    hosts 'healthy | mailers(30)' checkout-7d9f8b6c5d-x2000
    echo '{' >"a-file-whose-name-is-rather-long-and-which-is-cut-off.json"
    local width
    for width in 80 120; do
        on_terminal "$width" --color never ./*.json
        assert_contains "$(head -n 10 <<<"$output")" "DEADLOCK (proven"
        assert_contains "$(head -n 10 <<<"$output" | grep 'unlike the rest')" x2000
        assert_equal "$(grep -E ".{$((width + 1))}" <<<"$output")" ""
    done
    show -v
    assert_contains "$words" "$(printf 'checkout-7d9f8b6c5d-x%d, ' {1001..1039})"
}

@test "a function's own name survives in the table, and folded frames are announced" {
    local name=rebuild_every_secondary_index_of_the_ledger_in_one_go
    hosts '(own_frames | select(.function == "lock_account")).function = "'$name'"' web1 web2
    COLUMNS=80 show --summary
    assert_contains "$(sed -n '/WHERE$/,$p' <<<"$output")" "$name"
    assert_equal "$(grep -E '.{81}' <<<"$output")" ""
    show
    assert_equal "$(count 'are folded; -v shows them')" 1
    show -v
    assert_equal "$(count 'are folded')" 0
}

@test "a finding is shown from the host where it is worst, and says where it is only suspected" {
    hosts '.findings[0].certainty = "suspected"' ash
    hosts '.findings[0].victims |= .[:1]' beech
    hosts hung cedar
    hosts '.findings[0].age_ms = 3600000' elm
    hosts '.findings[0].fingerprint = "0badf00d"' fir
    show
    assert_contains "$words" "On 4 of 5 hosts: ash, beech, cedar, elm; only suspected on ash; longest, for at least 1h"
    assert_contains "$words" "on elm. As on cedar: DEADLOCK (proven"
    assert_contains "$words" "On fir (1 of 5 hosts): DEADLOCK"
}

@test "a host with a stack of its own, a crowd in one, or none in one is unlike the rest" {
    hosts healthy web{1..9}
    hosts 'healthy | mailer |= (.frames[1].function = "resolve" | .last_ran_ms = 60000)' stuck
    hosts 'healthy | mailers(50)' crowded
    hosts 'healthy | del(mailer) | recount' lacking
    show
    assert_status 0
    assert_contains "$words" "3 unlike the rest crowded, stuck, lacking"
    assert_contains "$words" 'stuck: 1 thread "mailer" in resolve'
    assert_contains "$words" 'crowded: 50 threads "mailer" in retry'
    assert_contains "$words" 'lacking: no thread "mailer" in retry'
}

@test "another build, kernel or time is said, and other addresses, lines and C libraries split no stack" {
    hosts healthy web{1..6}
    hosts 'healthy | .processes[0].modules[0].build_id = "77aa00" | own_frames |= (.line += 7 | .offset = "0x99")' built
    hosts 'healthy | .host.kernel = "6.12.3" | mailer.frames[0] |= (.function = null | .pc = "0x7000")' booted
    hosts 'healthy | .time = "2026-12-24T01:00:00Z"' stale
    show
    assert_contains "$words" "built: bankd has build ID 77aa00; most have 9f3c41"
    assert_contains "$words" "booted: Linux 6.12.3; most have 6.1.0"
    assert_contains "$words" "stale: dumped at 2026-12-24T01:00:00Z"
    assert_equal "$(count '^9 threads on all 9 hosts')" 3
    hosts 'healthy | .time = "2026-12-23T23:00:00-11:00"' edited
    show
    assert_contains "$words" "Dumped from 2026-12-24T01:00:00Z to 2026-12-25T05:32:00Z."
}

@test "the numbers of a JVM's generated classes split neither a stack nor a finding" {
    local number
    for number in 7 8 9; do
        hosts '.findings = [] | .processes[0].threads[1] |= (.wait.of_runtime = true | .frames[3] |=
            (.language = "java" | .function = "Bank$$Lambda$'$number'.run"))' "web$number"
    done
    show
    assert_contains "$words" "On all 3 hosts: web7, web8, web9. As on web7: DEADLOCK"
    assert_equal "$(count '^ *#[0-9]+ +Bank..Lambda')" 1
}

@test "findings of one kind on the same hosts take one line of the outcomes" {
    hosts '.findings += [.findings[0] | .fingerprint = ("0a", "0b")]' ash beech
    hosts '.findings[0].fingerprint = "0c"' cedar
    show
    assert_contains "$words" "bankd 2 DEADLOCK (3 different) ash, beech 1 DEADLOCK cedar On"
    assert_equal "$(count '^DEADLOCK')" 4
}

@test "cores that crashed in one place are one crash" {
    local host
    for host in ash beech; do
        jq --arg name $host '.host.name = $name' "$SAMPLES/core.json" >$host.json
    done
    hosts healthy cedar
    show
    assert_contains "$words" "2 CRASHED ash, beech"
    assert_equal "$(count 'by SIGABRT: ')" 1
}

@test "within one build, a wait at another line is another stack" {
    hosts healthy web{1..4}
    hosts 'healthy | mailer.frames[1].line = 152' other
    show
    assert_contains "$words" 'other: 1 thread "mailer" in retry at bank.c:152'
}

@test "where every host is caught at other work, none is unlike the rest" {
    local number
    for number in {1..6}; do
        hosts "healthy | .processes[0].threads[1].frames[0].function = \"step$number\"" "web$number"
    done
    show
    assert_contains "$words" step6
    refute_contains "${words,,}" "unlike the rest"
}

@test "JSON gives each process and finding its host, and equal IDs do not mix" {
    hosts hung oak
    hosts healthy ash yew
    dump yew.json oak.json ash.json
    assert_status 4
    assert_json '[.processes[] | [.host, .dump, .pid, (.threads | length)]]
        == [["ash", 0, 4711, 3], ["oak", 1, 4711, 9], ["yew", 2, 4711, 3]]'
    assert_json '[.findings[] | ., .threads[], .victims[] | .host] == [range(7) | "oak"]'
    assert_json '[.dumps[] | [.file, .host.name]] == [["ash.json", "ash"], ["oak.json", "oak"], ["yew.json", "yew"]]'
    dump --min-age 1 "$DUMP"
    assert_json '[.findings[] | .host] == ["oak"]'
}

@test "a saved fleet opens as its files did, also with its keys sorted" {
    : >empty.json
    local files=("$SAMPLES"/*.json empty.json) format wanted
    run_vstack --args --json -o fleet "${files[@]}"
    jq -S . fleet >sorted
    for format in text json folded; do
        run_vstack --args -f "$format" "${files[@]}"
        wanted=$output
        run_vstack --args -f "$format" fleet
        assert_status 4
        assert_equal "$output" "$wanted"
        run_vstack --args -f "$format" sorted
        assert_equal "$output" "$wanted"
    done
}

@test "every value of a version 1 fleet comes out again" {
    local file=$BATS_TEST_DIRNAME/fleets-v1/fleet.json
    dump "$file"
    assert_json '. as $new | $old[0] | del(.notices, .caveats) | paths(type != "object" and type != "array") as $path
        | getpath($path) == ($new | getpath($path))' --slurpfile old "$file"
}

@test "a saved fleet takes further dumps, and what it has already counts once" {
    hosts healthy ash beech
    : >late.json
    run_vstack --json -o fleet ./*.json
    assert_status 3
    hosts hung late
    dump fleet ./*.json
    assert_status 4
    assert_json '[.dumps[].host.name] == ["ash", "beech", "late"] and .skipped == []'
    assert_contains "$stderr" "each counts once"

    : >ash.json
    dump fleet ./ash.json
    assert_json '[.skipped[].file] | sort == ["./ash.json", "./late.json"]'
}

@test "a saved fleet whose records lack their dump is refused" {
    local change
    for change in '.processes[0].dump = 99' 'del(.findings[0].dump)' 'del(.dumps)'; do
        jq "$change" "$BATS_TEST_DIRNAME/fleets-v1/fleet.json" >changed
        run_vstack changed
        assert_status 1
        assert_contains "$stderr" '"dumps"'
    done
}

@test "folded stacks add up the hosts" {
    hosts hung web{1..3}
    hosts healthy web{4..5}
    show -f folded
    assert_equal "$(count ';serve;.* 12$')" 1
    assert_equal "$(count ';retry;.* 5$')" 1
    assert_equal "$(awk '{ sum += $NF } END { print sum }' <<<"$output")" 33
}

@test "two dumps of one host, and dumps without a host, are told apart by their files" {
    cp "$SAMPLES"/deadlock{,-later}.json .
    show
    assert_contains "$words" "2 dumps of 1 host,"
    assert_contains "$words" "On both dumps: db1[deadlock.json], db1[deadlock-later.json]."
    jq 'del(.host)' deadlock.json >nameless.json
    show
    assert_contains "$words" "3 dumps, 3 processes"
    assert_contains "$words" ", [nameless.json]. As on"
    dump ./*.json
    assert_json '[.processes[] | [.host, .dump]] == [["db1", 0], ["db1", 1], [null, 2]]'
}

@test "a file that is cut off or no dump is named and skipped" {
    hosts healthy ash beech
    head -c 2000 ash.json >cut.json
    : >empty.json
    echo 'ssh: connection refused' >words.json
    cp "$BATS_TEST_DIRNAME/profiles-v1/cpu.json" .
    mkdir folder.json
    gzip <ash.json >packed.json
    show missing
    assert_status 3
    assert_contains "$words" "2 hosts,"
    assert_contains "$words" "7 files skipped"
    refute_contains "$words" "No findings"
    local said
    for said in 'cut.json: it is cut off' 'empty.json: it is empty' 'words.json: it is neither' 'missing: no such file' \
        'cpu.json: it is a profile' 'folder.json: it is a directory' 'packed.json: it is compressed'; do
        assert_contains "$words" "$said"
        assert_contains "$stderr" "$said"
    done
    dump ash.json cut.json
    assert_json '.partial and .inconclusive and [.skipped[].file] == ["cut.json"] and (.processes | length) == 1'

    run_vstack cut.json empty.json
    assert_status 1
    assert_equal "$output" ""
    hosts hung cedar
    show
    assert_status 4
}

@test "a pipe that stays silent costs only its own dump" {
    hosts healthy ash beech
    mkfifo silent
    local writer
    exec {writer}<>silent
    dump --timeout 2 silent ash.json - <beech.json
    exec {writer}>&-
    assert_status 3
    assert_json '[.dumps[].host.name] == ["ash", "beech"] and [.skipped[].file] == ["silent"]'
}

@test "a dump without a verdict is no all-clear" {
    hosts healthy ash beech
    hosts 'healthy | .inconclusive = true | .partial = true' cedar
    show
    assert_status 3
    assert_contains "$words" "1 No verdict cedar 2 nothing found ash, beech"
}

@test "--fail-on, --min-age, --state and --depth apply to each dump" {
    hosts healthy ash beech
    cp "$SAMPLES/host.json" .
    show
    assert_status 3
    show --fail-on stopped
    assert_status 4
    dump --fail-on pile-up --min-age 1m ./*.json
    assert_status 3
    assert_json '[.findings[] | [.host, .kind]] == [["db1", "stopped"], ["db1", "uninterruptible"]]'
    dump --state R --depth 1 ash.json beech.json
    assert_json '[.processes[] | [.host, (.threads[] | .name, (.frames | length))]]
        == [["ash", "audit", 1], ["beech", "audit", 1]]'
    show --state Z,X --tree
    assert_contains "$stderr" "--tree has no effect"
}

@test "--summary has a line for each stack, and --no-group each dump by itself" {
    hosts hung ash beech
    show --summary
    assert_equal "$(count '^ *#[0-9]')" 0
    assert_equal "$(count '^ *[0-9]+ +all 2 ')" 6
    show --no-group
    assert_equal "$(count '^==> (ash|beech) <==$')" 2
    assert_equal "$(count '^DEADLOCK \(')" 2
}

@test "a format without a place for hosts, and a comparison, refuse a fleet" {
    hosts hung ash beech
    show -f pstack
    assert_status 2
    assert_contains "$stderr" "has no place for hosts"
    run_vstack diff ash.json "$BATS_TEST_DIRNAME/fleets-v1/fleet.json"
    assert_status 2
    assert_contains "$stderr" "dumps of a fleet"
}

@test "a host's name passes for no other names, no count and no word of the report" {
    hosts hung ash all 12 'elm\", \"fir'
    hosts healthy oak
    show
    assert_contains "$words" '4 DEADLOCK "12", "all", ash, "elm\x22, \x22fir"'
}

@test "a finding on every host needs no list of them" {
    hosts hung web{1..70}
    show --summary
    assert_contains "$words" "On all 70 hosts. As on web1:"
    refute_contains "$words" "Hosts:"
}

@test "a host that is unlike the rest is not among those where nothing was found" {
    hosts hung ash
    hosts healthy web{1..9}
    hosts 'healthy | mailers(50)' crowded
    show
    assert_contains "$words" "1 unlike the rest crowded 9 nothing found all but ash, crowded"
}

@test "what ssh and kubectl print around a dump does not lose it" {
    hosts hung ash elm
    sed -i -e '1i Defaulted container "app" out of: app, proxy' -e '$a command terminated with exit code 4' ash.json
    sed -i -e "1i Warning: Permanently added 'elm' (ED25519)." -e '$a Connection to elm closed.\r' elm.json
    show
    assert_contains "$words" "2 DEADLOCK ash, elm"
    assert_equal "$stderr" ""
}

@test "a host's name stays text, and does not pass for two" {
    hosts hung ash
    jq '.host.name = "elm, fir\u001b[2J\n"' ash.json >odd.json
    show -v
    assert_contains "$words" 'ash, "elm, fir\x1b[2J\x0a"'
    refute_contains "$output$stderr" $'\e'
}
