# Options that search every process. vstack runs in a PID namespace, where it can see only what the test has started.

load ../helpers
load ../patient

setup_file() {
    build_patient
}

setup() {
    need_root
    unshare --pid --fork --mount-proc true || skip "needs PID namespaces"
    start unshare --pid --fork --mount-proc --kill-child bash -c 'echo ready; sleep 1000 & wait'
    INIT=$(pgrep -P "$PID")
    VSTACK_PREFIX=(nsenter --target "$INIT" --pid --mount)
    [[ $("${VSTACK_PREFIX[@]}" cat /proc/1/comm) == bash ]]
}

# admit NAME ROLE...: starts a patient of that name inside; sets $PATIENT, and $INNER, its PID in there.
admit() {
    cp -n "$BIN/patient" "$BIN/$1"
    LAUNCH=("${VSTACK_PREFIX[@]}")
    PATIENT_NAME=$1 start_patient "${@:2}"
    PATIENT=$(pgrep -P "$PID")
    wait_until has_settled
    INNER=$(status_field "$PATIENT" NSpid | awk '{ print $NF }')
}

@test "--all dumps every process but vstack's own" {
    admit first idle
    admit second busy
    dump_patiently --all
    assert_status 0
    assert_json '[.processes[].name] == ["bash", "sleep", "first", "second"]'
    assert_role_frames idle busy
    assert_unharmed
}

@test "--all --state D shows only the stuck threads and their processes" {
    admit first idle
    admit second idle vfork=2
    dump --all --state D
    assert_status 0
    assert_json '[.processes[] | select(.pid == $pid) | .threads[].name] == ["vfork", "vfork"]' --argjson pid "$INNER"
    assert_json 'all(.processes[].name; . != "first")'
    assert_role_frames vfork
}

@test "--all takes processes that come and go in its stride" {
    admit lasting idle
    spawn "${VSTACK_PREFIX[@]}" bash -c 'while :; do sleep 0.002; done'
    for _ in {1..20}; do
        dump_patiently --all
        assert_status 0
    done
    assert_role_frames idle
}

@test "--name takes every process of exactly that name" {
    admit server idle
    first=$INNER
    admit server idle
    second=$INNER
    admit server2 idle
    dump --no-source --name server
    assert_status 0
    assert_equal "$(query '.processes[].pid' | xargs)" "$first $second"
}

@test "--name knows names that are longer than the kernel keeps" {
    admit a-rather-long-name-two idle
    admit a-rather-long-name-one idle
    dump --no-source --name a-rather-long-name-one
    assert_equal "$(query '.processes[].pid')" "$INNER"
}

@test "--name knows names with characters that /proc escapes" {
    for name in 'back\slash' $'new\nline' 'not\newline' 'long\enough\to\be\cut'; do
        admit "$name" idle
        dump --no-source --name "$name"
        assert_status 0
        assert_equal "$(query '.processes[].pid')" "$INNER"
    done
}

@test "--name knows a long name when a script's interpreter has an option, or a title has replaced the arguments" {
    printf '#!/bin/bash -e\necho ready; sleep 1000 & wait\n' >"$BIN/a-rather-long-script"
    chmod +x "$BIN/a-rather-long-script"
    start "${VSTACK_PREFIX[@]}" "$BIN/a-rather-long-script"
    cp "$BASH" "$BIN/a-rather-long-server"
    start "${VSTACK_PREFIX[@]}" bash -c 'exec -a "server: idle" "$0" -c "echo ready; sleep 1000 & wait"' \
        "$BIN/a-rather-long-server"
    for name in a-rather-long-script a-rather-long-server; do
        dump --no-source --name "$name"
        assert_json '[.processes[] | select(.outsider | not).name] == [$name[:15]]' --arg name "$name"
    done
}

@test "--name that matches nothing, or only vstack itself, says so" {
    for name in nobody-home vstack; do
        run_vstack --name "$name"
        assert_status 1
        assert_contains "$stderr" "$name"
    done
}

@test "from outside a namespace, IDs are the outer ones" {
    admit server idle busy
    VSTACK_PREFIX=()
    dump_patiently "$PATIENT"
    assert_status 0
    assert_all_threads_listed
    assert_role_frames idle busy
}

@test "a process that takes over the target's PID during a dump is neither shown as the target nor stopped" {
    [[ -e /proc/sys/kernel/ns_last_pid ]] || skip "needs ns_last_pid"
    admit before busy
    cp "$BIN/patient" "$BIN/after"
    cd "$BATS_TEST_TMPDIR"
    mkfifo commands
    cat >swap <<END
mkdir $PWD/once || exit
kill -KILL $INNER
while [ -e /proc/$INNER ]; do sleep 0.01; done
echo $((INNER - 1)) >/proc/sys/kernel/ns_last_pid
$BIN/after $PWD/commands idle >$PWD/after.log &
until grep -q ready $PWD/after.log; do sleep 0.01; done
END
    TRIP_FILE=maps trip openat "sh $PWD/swap" dump "$INNER"
    assert_equal "$("${VSTACK_PREFIX[@]}" cat "/proc/$INNER/comm")" after
    [[ $status == [013] ]]
    [[ -z $output ]] || assert_json 'all(.processes[]; .name == "after" or all(.threads[]; .frames == []))'
}
