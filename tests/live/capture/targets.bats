# The ways to name what is to be dumped, and the ways to capture it.

load ../helpers
load ../patient

setup_file() {
    build_patient
    PATIENT_NAME=framed build_patient -fno-omit-frame-pointer
    NO_PID=$(($(</proc/sys/kernel/pid_max) + 1))
    export NO_PID
}

pids_dumped() {
    query '.processes[].pid' | xargs
}

@test "--no-stop, --stop-all and the default give parked threads the same frames" {
    for PATIENT_NAME in patient framed; do
        start_patient idle=2 "plugin=$BIN/plugin.so" fragile
        wait_asleep "$PID"
        # On arm64, only a stop tells who called the leaf functions that two of them sleep in.
        stacks='threads | select($machine != "aarch64" or (.name | test("getevents|semop") | not))
            | "\(.tid) \(.complete) \([.frames[] | [.pc, .function, .file, .line, .inlined]])"'
        dump --no-stop "$PID"
        assert_json 'threads | .capture == "no-stop" and .complete and .pause_us == null'
        unstopped=$(query "$stacks")
        dump "$PID"
        assert_equal "$(query "$stacks")" "$unstopped"
        dump --stop-all --stop-timeout 5 "$PID"
        assert_json 'threads | .capture == "ptrace" and .pause_us > 0'
        assert_equal "$(query "$stacks")" "$unstopped"
    done
}

@test "with perf events, not even a running thread is stopped" {
    need_root
    start_patient idle=2 busy
    dump_patiently "$PID"
    assert_status 0
    assert_role_frames idle busy
    assert_json 'threads | .capture == "no-stop" and .stops == 0'
}

@test "without them, only the thread that computes is stopped" {
    forbid_perf_events
    start_patient idle=2 busy
    dump_patiently "$PID"
    assert_status 0
    assert_role_frames idle busy
    assert_json '[threads | select(.capture == "ptrace") | [.name, .state, .syscall]] == [["busy", "R", null]]'
    assert_json 'thread("idle") | .syscall.name | test("pause|ppoll")'
}

@test "--no-stop never stops a running thread, and says so if that leaves it without a stack" {
    start_patient idle busy
    busy=$PID/$(tid_named "$PID" busy)
    before=$(status_field "$busy" voluntary_ctxt_switches)
    dump --no-stop "$PID"
    assert_json 'thread("busy") | .capture != "ptrace"
        and if .frames == [] then $status == 3 and .note else has_frames(["toil"]) end' --argjson status "$status"
    assert_equal "$(status_field "$busy" voluntary_ctxt_switches)" "$before"
}

@test "a process is described by its name, parent, command line, memory and modules" {
    start_patient idle
    dump "$PID"
    assert_json '.processes[] | [.pid, .ppid, .name, .cmdline] == [$pid, $ppid, "patient", [$program, $fifo, "idle"]]' \
        --argjson pid "$PID" --argjson ppid "$(status_field "$PID" PPid)" --arg program "$BIN/patient" \
        --arg fifo "$COMMANDS"
    assert_equal "$(query '.processes[].memory.data_bytes / 1024') kB" "$(status_field "$PID" VmData)"
    assert_equal "$(query '.processes[].modules[] | select(.path == $path).build_id' --arg path "$BIN/patient")" \
        "$(readelf -n "$BIN/patient" | sed -n 's/.*Build ID: //p')"
}

@test "PID/TID and a bare TID mean one thread" {
    start_patient idle=3
    tid=$(tid_named "$PID" idle)
    for target in "$PID/$tid" "$tid"; do
        dump "$target"
        assert_status 0
        assert_equal "$(pids_dumped) $(query threads.tid)" "$PID $tid"
        assert_role_frames idle
    done
    dump "$PID/$tid" "$PID/$PID"
    assert_equal "$(query threads.tid | sort -n | xargs)" "$(printf '%s\n' "$PID" "$tid" | sort -n | xargs)"
}

@test "a thread of another process is refused" {
    start_patient idle
    first=$PID
    start_patient idle
    run_vstack "$first/$PID"
    assert_status 1
    assert_contains "$stderr" "$PID"
}

@test "several targets come in the order given, each once" {
    start_patient idle
    first=$PID
    start_patient idle
    dump "$PID" -p "$first" "$PID/$PID" "$PID"
    assert_status 0
    assert_equal "$(pids_dumped)" "$PID $first"
    assert_all_threads_listed
}

@test "a process that does not exist is named, and the others are still dumped" {
    run_vstack "$NO_PID"
    assert_status 1
    assert_contains "$stderr" "$NO_PID: no such process"
    start_patient idle
    dump "$NO_PID" "$PID"
    assert_status 3
    assert_contains "$stderr" "$NO_PID"
    assert_role_frames idle
}

@test "vstack refuses its own PID" {
    run --separate-stderr bash -c 'exec "$0" $$' "$VSTACK"
    assert_status 1
    assert_contains "$stderr" "own process"
}

@test "--pidfile takes the first line, as programs and editors write it" {
    start_patient idle
    for layout in '%s' '%s\n' '%s\r\n' '\xef\xbb\xbf%s\r\n' ' \t%s \n\n' '%s\n/var/lib/data\n1700000000\n5432\n'; do
        # shellcheck disable=SC2059 # the layout is the format
        printf "$layout" "$PID" >"$BATS_TEST_TMPDIR/server.pid"
        dump --no-source --pidfile "$BATS_TEST_TMPDIR/server.pid"
        assert_status 0
        assert_equal "$(pids_dumped)" "$PID"
    done
    for order in LE BE; do
        printf '\xef\xbb\xbf%s\r\n' "$PID" | iconv -f UTF-8 -t "UTF-16$order" >"$BATS_TEST_TMPDIR/server.pid"
        dump --no-source --pidfile "$BATS_TEST_TMPDIR/server.pid"
        assert_equal "$(pids_dumped)" "$PID"
    done
}

@test "a PID that comes through a pipe in pieces, or lies across the limit, is not taken for a shorter one" {
    start_patient idle
    dump --no-source --pidfile <(printf '\n%s' "${PID:0:1}" && sleep 0.5 && echo "${PID:1}")
    assert_equal "$(pids_dumped)" "$PID"
    printf '%4096s0\n' "$PID" >"$BATS_TEST_TMPDIR/padded.pid"
    run_vstack --pidfile "$BATS_TEST_TMPDIR/padded.pid"
    assert_status 1
    assert_contains "$stderr" "4096 bytes"
}

@test "a pidfile that is missing, empty, stale, garbled or endless is named" {
    start_patient idle
    cd "$BATS_TEST_TMPDIR"
    : >empty.pid
    echo "$NO_PID" >stale.pid
    echo "${PID}x" >garbled.pid
    echo $((PID + 2 ** 32)) >overflowing.pid
    echo "-$PID" >negative.pid
    mkdir folder.pid
    for file in missing.pid *.pid /dev/zero; do
        run_vstack --pidfile "$file"
        assert_status 1
        assert_contains "$stderr" "$file"
        refute_contains "$stderr" deadline
    done
}

@test "--tree takes in grandchildren and the children of any thread, and no one else" {
    need_attach
    start_patient idle # a bystander
    LAUNCH=(bash -c '"$@" & wait' -)
    start_patient vfork=2
    child=$(pgrep -P "$PID")
    PATIENT=$child wait_until has_settled
    dump --no-source --tree "$PID"
    assert_status 0
    assert_equal "$(query '.processes[].pid' | sort)" "$( (echo "$PID" && echo "$child" && pgrep -P "$child") | sort)"
    assert_json '.processes | length == 4'
}

@test "--state keeps the threads in those states" {
    start_patient idle=2 busy vfork=2
    dump --state D "$PID"
    assert_status 0
    assert_json '[threads.name] == ["vfork", "vfork"]'
    dump_patiently --state RD "$PID"
    assert_json '[threads.name] | sort == ["busy", "vfork", "vfork"]'
    dump --state T "$PID"
    assert_status 0
    assert_json '[threads] == []'
}

@test "--state that keeps no thread says that none was analysed" {
    start_patient idle
    run_vstack --state Z "$PID"
    assert_status 0
    assert_contains "$output" "no thread was selected, so none was analysed"
}

@test "--depth cuts a stack and says so" {
    start_patient idle
    dump --depth 2 "$PID"
    assert_status 0
    assert_json 'threads | (.frames | length == 2) and (.complete | not) and .stop_reason'
}

@test "a /proc of another PID namespace is refused, for its IDs would stop other processes" {
    need_root
    unshare --pid --fork true || skip "needs namespaces"
    start_patient idle
    local command
    for command in "$PID" "profile -d 0.1 $PID" "count -- true"; do
        # shellcheck disable=SC2086 # several words
        VSTACK_PREFIX=(unshare --pid --fork) && run_vstack $command
        assert_status 1
        assert_contains "$stderr" "/proc belongs to another PID namespace"
    done
    start unshare --pid --fork --mount-proc --kill-child sh -c 'echo ready && exec sleep 1000'
    VSTACK_PREFIX=(nsenter --mount --target "$(pgrep -P "$PID")")
    run_vstack 1
    assert_status 1
    assert_contains "$stderr" "/proc belongs to another PID namespace"
}
