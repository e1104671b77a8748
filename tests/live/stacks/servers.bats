# Servers as the distribution ships them, stripped and optimised. gdb is the oracle.

load ../helpers
load ../servers

in_gdb() {
    gdb -nx -batch -iex 'set auto-load off' -iex 'set debuginfod enabled off' -iex 'set width 0' -p "$@" 2>/dev/null
}

# {"TID": "SP PC", ...} for the threads of these processes that sleep in a system call.
sleeping_places() {
    local pid
    for pid; do
        awk 'NF == 9 { split(FILENAME, path, "/"); print path[5], $8, $9 }' "/proc/$pid"/task/*/syscall
    done | jq -Rn '[inputs | split(" ") | {(.[0]): (.[1:] | join(" "))}] | add'
}

# Prints "TID same" or "TID differs ..." for each thread that was in one place before the dump, after it, and for gdb.
compare_with_gdb() {
    local pids before after pid
    mapfile -t pids < <(echo "$PID" && pgrep -P "$PID")
    before=$(sleeping_places "${pids[@]}")
    dump "$@"
    after=$(sleeping_places "${pids[@]}")
    assert_status 0
    assert_json 'all(.findings[]; .certainty != "proven")'
    assert_json '[$before | keys[] | select($after[.]) | tonumber] - [threads.tid] == []' \
        --argjson before "$before" --argjson after "$after"
    for pid in "${pids[@]}"; do
        in_gdb "$pid" -x "$BATS_TEST_DIRNAME/gdb_frames.py" | sed -n 's/^STACKS //p'
    done >"$BATS_TEST_TMPDIR/gdb.json"
    query '($gdb | add) as $gdb | threads | "\(.tid)" as $tid | $gdb[$tid] as $truth
        | select($truth and $before[$tid] == $after[$tid] and $after[$tid] == "\($truth.sp) \($truth.pcs[0])")
        | [.frames[] | select(.inlined or .language | not).pc] as $pcs
        | if $pcs == $truth.pcs and .complete then "\($tid) same" else "\($tid) differs: \($pcs), gdb \($truth.pcs)" end' \
        --slurpfile gdb "$BATS_TEST_TMPDIR/gdb.json" --argjson before "$before" --argjson after "$after"
}

# assert_same_as_gdb LEAST ARG...: at least so many threads were parked, and each has the frames that gdb finds.
assert_same_as_gdb() {
    local verdicts=$BATS_TEST_TMPDIR/verdicts
    need_program gdb
    # A thread with a timer can be caught awake between two looks that find it in the same place.
    for _ in 1 2 3; do
        compare_with_gdb "${@:2}" >"$verdicts"
        ! grep -q differs "$verdicts" && (($(wc -l <"$verdicts") >= $1)) && return
    done
    fail "wanted $1 parked threads, all as in gdb:" "$(sort -k 2 "$verdicts" | head)"
}

@test "redis: parked threads have gdb's frames" {
    start_server redis
    assert_same_as_gdb 4 "$PID"
    assert_json 'thread($pid) | has_frames(["aeMain", "main"])' --argjson pid "$PID"
    assert_server_serves
}

@test "nginx: --tree takes in the workers and their thread pools" {
    start_server nginx 2
    assert_same_as_gdb 11 --tree "$PID"
    assert_json '[.processes[].threads | length] | sort == [1, 5, 5]'
    assert_server_serves
}

@test "PostgreSQL: --pidfile and --tree show the clients that queue for a lock" {
    start_server postgres 3
    assert_same_as_gdb 6 --tree --pidfile "$SERVER_FOLDER/data/postmaster.pid"
    assert_json '[threads | select(has_frames(["WaitLatch", "ProcSleep"]))] | length == 3'
    assert_server_serves
}

@test "MariaDB: piled-up connections have gdb's frames, and pt-pmp counts them" {
    need_program pt-pmp
    start_server mariadb 40
    assert_same_as_gdb 43 "$PID"
    assert_json '[threads | select(has_frames(["MDL_wait::timed_wait", "MDL_context::acquire_lock"]))] | length == 40'

    run_vstack -f pstack -o "$BATS_TEST_TMPDIR/stacks" "$PID"
    assert_status 0
    read -r count stack < <(pt-pmp "$BATS_TEST_TMPDIR/stacks")
    assert_equal "$count" 40
    assert_contains "$stack" MDL_wait::timed_wait,MDL_context::acquire_lock
    assert_server_serves
}

@test "python: threads in a lock, an event, a queue, a selector, a read and a sleep have gdb's frames" {
    start_server python
    assert_same_as_gdb 7 "$PID"
    assert_server_serves
}
