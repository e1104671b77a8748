# Listen queues, chains of waits through other processes, and advice that depends on who asks and how a job stopped.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../waits

setup_file() {
    build_target waits/serving.c
}

@test "a listener is listed with its queue, and an empty queue is no finding" {
    stage serving idle unix
    dump "$PID"
    assert_json '.processes[0] | .listeners_complete
        and (.listeners | map([.address, .waiting, .limit, .stalled_ms])) == [["service.sock", 0, 20, null]]'
    assert_json '.findings == []'
}

@test "a backlog names the workers that clients keep busy, over TCP and unix sockets" {
    for family in tcp unix; do
        stage serving pool "$family"
        dump "$PID"
        assert_finding backlog suspected worker
        assert_json '.processes[0].listeners | map([.waiting, .limit, .acceptor_sign]) == [[3, 20, "serves"]]'
    done
}

@test "a backlog over IPv6" {
    grep -qs '^0*1 ' /proc/net/if_inet6 || skip "needs IPv6 on loopback"
    stage serving pool tcp6
    dump "$PID"
    assert_finding backlog suspected worker
    assert_json '.processes[0].listeners[0].address | startswith("[::1]:")'
}

@test "a backlog in another network namespace" {
    need_root
    unshare --net true || skip "cannot make a network namespace"
    STAGE_IN=(unshare --net)
    stage serving pool unix
    dump "$PID"
    assert_finding backlog suspected worker
}

@test "--fail-on and --min-age apply to a backlog, also in a saved dump" {
    stage serving pool tcp
    dump --fail-on backlog --min-age 0.2 "$PID"
    assert_status 4
    cp "$DUMP" saved.json
    dump --fail-on backlog --min-age 0.1 saved.json
    assert_status 4
    assert_json '.processes == $saved[0].processes and .findings == $saved[0].findings' --slurpfile saved saved.json
    dump --fail-on backlog --min-age 1h saved.json
    assert_status 0
}

@test "a queue that is never empty but moves is no backlog" {
    for family in tcp unix; do
        cd "$BATS_TEST_TMPDIR"
        start "$BIN/serving" busy "$family"
        dump "$PID"
        assert_json '.findings == [] and .processes[0].listeners[0].waiting > 0'
        end_started
    done
}

@test "the thread whose code calls accept is named, without symbols too, and the advice leads to the head" {
    build_as stripped waits/serving.c -s -fno-plt
    for program in serving stripped; do
        stage "$program" dispatcher tcp
        dump "$PID"
        assert_finding backlog suspected dispatcher
        assert_json '.findings[0].advice | contains($head)' --arg head "$(id_of backup)"
        end_started
    done
}

@test "the backlog of a parent names the worker processes that share its listener" {
    stage serving prefork tcp
    dump "$PID"
    assert_finding backlog suspected worker
}

@test "a listener behind many descriptors is found when connections wait for it" {
    stage serving late-listener tcp
    dump "$PID"
    assert_finding backlog suspected worker
}

finds_upstream() {
    dump "$(id_of proxy)"
    [[ $(query '.findings | length') == 1 ]]
}

@test "a poll set leads to a stalled upstream" {
    for family in tcp unix; do
        stage serving pool "$family"
        wait_until finds_upstream
        assert_finding backlog suspected worker
        assert_evidence "proxy (PID $(id_of proxy)) is connected to"
        assert_json 'thread("proxy").wait.upstreams | map(.connections) == [5]'
        assert_json '.processes | map(.outsider) == [false, true]'
    done
}

@test "so does an epoll set that is too large to list" {
    (($(ulimit -Hn) >= 4096)) || skip "needs 4,096 descriptors"
    stage serving large-proxy tcp
    wait_until finds_upstream
    assert_finding backlog suspected main
    run_vstack "$(id_of proxy)"
    assert_contains "$output" "in epoll_wait, no answer from 127.0.0.1:"
}

@test "an upstream is found in another network namespace" {
    need_root
    need_program ip nsenter
    unshare --net ip link add inner type veth || skip "cannot make a veth pair"
    stage serving two-networks
    wait_until finds_upstream
    assert_finding backlog suspected main
    assert_evidence "is connected to 10.0.0.1:"
}

@test "a chain is followed to its head; each outsider takes a line, and none is in the pstack layout" {
    stage serving chain
    wait_until eval '[[ $(id_of sleeper) ]] && has_settled'
    dump "$(id_of front)"
    assert_json '[.processes[] | [.name, .outsider]] == [["front", false], ["middle", true], ["sleeper", true]]'
    run_vstack "$(id_of front)"
    assert_equal "$(grep -cw 'sleeper' <<<"$output")" 1
    assert_equal "$(grep -c '^Thread' <<<"$output")" 1
    run_vstack -v "$(id_of front)"
    assert_equal "$(grep -c '^Thread' <<<"$output")" 3
    run_vstack -f pstack "$(id_of front)"
    assert_equal "$(grep -c '^#0' <<<"$output")" 1
}

@test "a chain through threaded processes is shown if it leads to a lock" {
    stage serving threaded-chain
    wait_until eval '[[ $(id_of locker) ]] && has_settled'
    dump "$PID"
    assert_json '[.processes[].name] == ["main", "link", "link", "backup"] and .findings == []'
}

@test "an idle pipe's writer is sought among relatives, and everywhere once something is wrong" {
    stage serving far-writer open
    wait_until eval '[[ $(id_of far) ]] && has_settled'
    dump "$PID"
    assert_wait reader pipe near
    assert_json 'thread($tid).wait.doubt | contains("relatives")' --argjson tid "$(id_of reader)"
    kill -STOP "$(id_of near)"
    wait_until eval '[[ $(scene_threads) == *" T near"* ]]'
    dump "$PID"
    assert_wait reader pipe "near far"
}

@test "a pipe's writer that is no close relative is found" {
    stage serving far-writer closed
    wait_until eval '[[ $(id_of far) ]] && has_settled'
    dump "$PID"
    assert_wait reader pipe far
}

@test "a process that does nothing but poll a pipe is followed to its other end" {
    stage serving chain poll
    wait_until eval '[[ $(id_of sleeper) ]] && has_settled'
    dump "$(id_of front)"
    assert_json '[.processes[].name] == ["front", "middle", "sleeper"] and .findings == []'
}

@test "a job that used its terminal from the background needs fg, and any other needs SIGCONT" {
    local -A remedy=([read]=fg [set-up]=fg [stop]=CONT)
    for action in "${!remedy[@]}"; do
        stage serving job "$action"
        for member in user bystander; do
            dump "$(id_of "$member")"
            assert_json '.findings | length == 1 and (.[0].advice | test("\\b\($word)\\b"))' --arg word "${remedy[$action]}"
        done
    done
}

@test "an ordinary user who cannot see the other end of a wait is told that root could" {
    need_other_user
    cd "$BATS_TEST_TMPDIR"
    mkfifo -m 666 feed
    spawn sh -c 'exec sleep 100 >feed'
    spawn "${AS_NOBODY[@]}" cat feed
    wait_until grep -q pipe_ "/proc/$PID/wchan"
    need_no_yama
    as_nobody dump "$PID"
    assert_status 0
    assert_contains "$stderr" "run vstack as root to follow it"
    dump "$PID"
    refute_contains "$stderr" "as root"
}
