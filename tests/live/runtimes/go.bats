#!/usr/bin/env bats
# Goroutines, against the runtime's own traceback. With VSTACK_RUNTIME, it is that folder's Go which builds the target.

# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $stderr

load ../helpers

GO=${VSTACK_RUNTIME:+$VSTACK_RUNTIME/bin/}go
TASKS='def tasks: .processes[0].tasks[];
def in($function): [tasks | select(any(.frames[]; .function == "main." + $function))];'

# build NAME CGO_ENABLED [FLAG]...
build() {
    mkdir -p "$BIN"
    local sources=(shop.go)
    (($2)) && sources=(.)
    GOCACHE=${GOCACHE:-${TARGET_CACHE:-$BATS_RUN_TMPDIR}/go} GOPATH=$BIN/go GOFLAGS=-buildvcs=false GOTOOLCHAIN=local \
        CGO_ENABLED=$2 CC=gcc env -C "$TARGETS/go" "$GO" build "${@:3}" -o "$BIN/$1" "${sources[@]}"
}

setup_file() {
    need_program "$GO"
    need_attach
    build shop 0 -ldflags='-s -w'
}

play() {
    start env -C "$(scratch)" TRACEBACK=traceback GOTRACEBACK="${GOTRACEBACK:-}" "${LAUNCHER[@]}" "$BIN/${SHOP:-shop}" "$@"
}

assert_tasks() {
    assert_json "$TASKS $1" "${@:2}" ||
        fail "$(query "$TASKS"' tasks | [.id, .state, .wait.object, .frames[].function] | @text')"
}

# Each goroutine but the first has the lines of the scene's file, and the creator, that the runtime gave.
assert_as_traceback() {
    local wanted
    wanted=$(awk '/^goroutine/ { id = $2; printf "\n%s", id } /^created by/ { printf " by" }
        match($0, /shop\.go:[0-9]+/) { printf " %s", substr($0, RSTART + 8, RLENGTH - 8) }' "$(scratch)/traceback" |
        grep ' by [0-9]' | sort -n)
    assert_equal "$(query "$TASKS"' tasks | select(.created_by.file // "" | endswith("shop.go")) | .created_by.line as $by
        | [.id, (.frames[] | select((.file | endswith("shop.go")) and .line != $by).line), "by", $by] | join(" ")')" \
        "$wanted"
    (($(wc -l <<<"$wanted") == 13))
}

assert_waits() {
    local i=0 row
    for row in receiver:channel sender:channel locker:mutex writer:rwlock joiner:wait-group starter:once listener:condvar; do
        assert_tasks 'any(in($name)[].wait; .kind == $kind and .object == $object)' \
            --arg name "${row%:*}" --arg kind "${row#*:}" --arg object "${READY[i++]}"
    done
    assert_tasks 'in("reader")[0].wait.key == in("writer")[0].wait.key, in("receiver")[1].wait.object == "nil",
        (in("chooser")[0].wait | .kind == "select" and (.object | test("^0x\\w+, 0x\\w+$"))),
        in("sleeper")[0].wait.kind == "sleep"'
}

@test "a stripped program's goroutines have their frames, creators and waits, and none is stopped" {
    play waits
    dump "$PID"
    assert_status 0
    assert_as_traceback
    assert_waits
    assert_tasks 'in("acceptor")[0].wait | .kind == "socket" and .object == $door' --arg door "${READY[7]}"
    assert_tasks 'in("inKernel")[0] as $task | $task.state == "syscall", (thread($task.tid) | has_frames(["main.inKernel"]))'
    assert_tasks '(threads | .stops == 0), .findings == [], (tasks | .stop_reason == null and .frames[0].language == "go")'
    assert_equal "go$(query '.processes[0].runtime.version')" "$("$GO" env GOVERSION)"
}

@test "so have those of a position-independent program with C in it, and of its core" {
    build mixed 1 -buildmode=pie -ldflags='-s -w'
    GOTRACEBACK=crash SHOP=mixed play waits
    dump "$PID"
    assert_as_traceback
    kill -STOP "$PID"
    wait_until in_state "$PID" T
    dump "$PID"
    assert_as_traceback
    [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]] ||
        skip "needs the kernel to write cores to the working folder"
    prlimit --core=unlimited --pid "$PID"
    kill -ABRT "$PID"
    kill -CONT "$PID"
    wait "$PID" || true
    dump "$(scratch)"/core*
    assert_as_traceback
    assert_waits
}

@test "a thread in C goes on into its Go callers, and a call back from C into its own" {
    build mixed 1 -buildmode=pie -ldflags='-s -w'
    SHOP=mixed play c
    wait_asleep "$PID"
    dump "$PID"
    assert_tasks 'thread(in("query")[0].tid) | .complete, .syscall.name == "pause", has_frames(["main.query", "main.handle"])'
    assert_tasks 'in("called_back") == in("relay"), in("relay")[0].stop_reason == null'
    run_vstack -f pstack "$DUMP"
    assert_contains "$output" runtime.asmcgocall
    refute_contains "$output" main.handle
    dump --native "$PID"
    assert_json '.processes[0].tasks == [], all(threads.frames[]; .language == null and .function != "main.handle")'
}

@test "a goroutine in a container has the thread ID that we see" {
    need_root
    local LAUNCHER=(unshare --pid --fork --kill-child)
    play waits
    dump "$(pgrep -P "$PID")"
    assert_tasks 'thread(in("inKernel")[0].tid) | has_frames(["main.inKernel"])'
}

@test "a running goroutine has a stack that it had" {
    play busy
    dump --stop-all "$PID"
    assert_tasks 'in("spinner") | length == 1, (.[0] | .stop_reason == null and .wait == null)'
}

@test "locks taken in opposite orders are a suspected deadlock, which a saved dump keeps" {
    play cycle
    dump "$PID"
    assert_status 0
    assert_tasks '[in("transfer")[].id] as $cycle | in("locker")[0].id as $victim | .findings | length == 1, (.[0]
        | .kind == "deadlock", .certainty == "suspected", ([.threads[].task] | sort) == $cycle,
          ([.suspects[].task] | sort) == $cycle, [.victims[].task] == [$victim])'
    cp "$DUMP" "$(scratch)/saved.json"
    dump "$(scratch)/saved.json"
    cmp "$DUMP" "$(scratch)/saved.json"
    run_vstack --fail-on deadlock "$(scratch)/saved.json"
    assert_status 4
    assert_contains "$output" "DEADLOCK (suspected): 2 goroutines probably in a cycle"
}

@test "so are global locks, and one that is taken twice" {
    play global-cycle
    dump "$PID"
    assert_json 'findings("deadlock")[0].threads | length == 2'
    play recursion
    dump "$PID"
    assert_tasks '[findings("deadlock")[0].threads[].task] == [in("(*till).recount")[].id]'
}

@test "a dump of some threads says that it left the goroutines unread" {
    play cycle
    dump --state RS "$PID"
    assert_json '.processes[0].tasks == [], any(.caveats[]; startswith("goroutines were not read"))'
}

@test "a pile-up names the goroutine between Lock and Unlock, and not one that has let go" {
    play pile 5
    dump "$PID"
    assert_tasks '[in("(*till).hoard")[].id] as $holder | findings("pile-up")[0]
        | [.suspects[].task] == $holder, (.victims | length) == 5'
}

@test "idle pools are no finding, and contended locks no deadlock" {
    play pool 6
    dump "$PID"
    assert_tasks '.findings == [], .caveats == [], (in("worker") | map(select(.wait.idle)) | length == 5)'
    play contended 8
    for _ in {1..10}; do
        dump "$PID"
        assert_tasks 'findings("deadlock") == [], (tasks | select(.created_by.function == "main.contended") | .id > 0)'
    done
}

@test "a leak takes a few lines, stands out, and grows in a diff" {
    play leak 500
    run_vstack "$PID"
    assert_contains "$output" "500 of them (98%) were created by main.leak"
    assert_contains "$output" "wait for 500 different channels (to receive)"
    refute_contains "$output" runtime.gopark
    ((${#lines[@]} < 24))
    run_vstack -f folded "$PID"
    assert_contains "$output" ";main.receiver;main.inlined 500"
    run_vstack -f html "$PID"
    assert_contains "$output" '<span class="strong">500 goroutines'

    cd "$(scratch)"
    "$VSTACK" --json -o before.json "$PID"
    kill -USR1 "$PID"
    wait_until grep -q ^again "$LOG"
    "$VSTACK" --json -o after.json "$PID"
    run_vstack diff before.json after.json
    [[ $output =~ \+500\ +1000\ +main.inlined ]] || fail "$output"
    DUMP=diff.json
    "$VSTACK" diff --json before.json after.json >"$DUMP"
    assert_json '.tasks[0] | .before == 500 and .after == 1000 and .created_by == "main.leak"'
}

@test "tasks, their findings and their comparison fit the schemas" {
    /usr/bin/python3 -c 'from jsonschema import Draft202012Validator' 2>/dev/null || skip "needs python3-jsonschema 4"
    play pile 3
    cd "$(scratch)"
    "$VSTACK" --json -o dump.json "$PID"
    "$VSTACK" diff --json -o diff.json dump.json dump.json
    /usr/bin/python3 "$TOP/tests/live/cli/check_schema.py" dump.json diff.json
}

@test "a program whose runtime cannot be read gives its threads and a note" {
    LC_ALL=C sed 's/atomicstatus/atomicsecret/g' "$BIN/shop" >"$BIN/garbled"
    chmod +x "$BIN/garbled"
    SHOP=garbled play waits
    dump "$PID"
    assert_status 0
    assert_contains "$stderr" "cannot read the goroutines of"
    assert_json '.processes[0].tasks == [], any(threads; has_frames(["main.inKernel"]))'
}
