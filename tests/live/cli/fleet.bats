# Fleets of real dumps. Each host is a process of its own, so addresses and IDs differ as they do between machines.

# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $stderr

load ../helpers

setup_file() {
    build_target reports/branch.c
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# save_as HOST COMMAND...
save_as() {
    start "${@:2}"
    wait_asleep "$PID"
    dump "$PID"
    jq --arg name "$1" '.host.name = $name' "$DUMP" >"$1.saved"
    end_started
}

show() {
    run_vstack "$@" ./*.saved
    words=$(tr -s ' \n' ' ' <<<"$output")
}

@test "processes with one deadlock are one finding, and one that waits elsewhere stands out" {
    save_as ash "$BIN/branch" deadlock
    save_as beech "$BIN/branch" deadlock
    save_as cedar "$BIN/branch" upstream
    save_as elm "$BIN/branch"
    show
    assert_status 4
    assert_contains "$words" "On 2 of 4 hosts: ash, beech. As on ash: DEADLOCK (proven"
    assert_contains "$words" 'cedar: 12 threads "worker" in fetch_rates'
    assert_contains "$words" "52 threads on all 4 hosts"
}

@test "a live target joins the saved dumps as one more" {
    save_as ash "$BIN/branch"
    start "$BIN/branch" deadlock
    wait_asleep "$PID"
    dump ash.saved "$PID"
    assert_status 4
    assert_json '[.findings[] | .host, .threads[0].pid] == [$host, $pid]' --arg host "$(uname -n)" --argjson pid "$PID"
    assert_json '[.dumps[].file] | sort == [null, "ash.saved"]'
}

@test "each core beside them is a dump of its own, and of no known host" {
    need_program gcore prlimit
    save_as ash "$BIN/branch"
    start prlimit --stack=262144 "$BIN/branch" deadlock # for a small core
    wait_asleep "$PID"
    gcore -o first "$PID" >/dev/null
    mv "first.$PID" first
    ln first second
    dump ash.saved first second
    assert_status 4
    assert_json '[.dumps[] | [.file, .host.name]] == [["ash.saved", "ash"], ["first", null], ["second", null]]'
    assert_json '[.findings[].dump] == [1, 2]'
}

@test "goroutines are merged, their findings too, and a leak on one host stands out" {
    need_program go
    need_attach
    GOCACHE=${GOCACHE:-${TARGET_CACHE:-$BATS_RUN_TMPDIR}/go} GOPATH=$BIN/go GOFLAGS=-buildvcs=false GOTOOLCHAIN=local \
        CGO_ENABLED=0 go build -o "$BIN/shop" "$TARGETS/go/shop.go"
    save_as ash "$BIN/shop" leak 5
    save_as beech "$BIN/shop" leak 6
    save_as cedar "$BIN/shop" leak 200
    show
    assert_contains "$words" "cedar: 200 goroutines in main."
    assert_contains "$words" "211 goroutines on all 3 hosts"

    save_as elm "$BIN/shop" pile 5
    save_as fir "$BIN/shop" pile 9
    show --fail-on pile-up
    assert_status 4
    assert_contains "$words" "On 2 of 5 hosts: elm, fir. As on fir: PILE-UP"
    dump ./*.saved
    assert_json '[.findings[].victims[] | select(.task) | .host] | unique == ["elm", "fir"]'
}

@test "Python's frames and tasks tell stacks apart" {
    need_program /usr/bin/python3
    need_attach
    local host scene=(/usr/bin/python3 -B "$TARGETS/runtimes/scenes.py")
    for host in ash beech; do
        save_as $host "${scene[@]}" tasks
    done
    save_as cedar "${scene[@]}" rlocks
    show
    assert_contains "$words" "On cedar (1 of 3 hosts): DEADLOCK"
    assert_contains "$words" "2 asyncio tasks on 2 of 3 hosts: ash, beech."
    show -f folded
    assert_contains "$output" "python3;[asyncio];stream;rows;Event.wait 2"
}
