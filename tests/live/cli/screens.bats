#!/usr/bin/env bats
# What the text says only of a live target.

load ../helpers

setup() {
    need_attach
}

@test "a master gets a hint of --tree, unless its children are in the dump" {
    [[ -e /proc/$$/task/$$/children ]] || skip "the kernel does not list children"
    start bash -c 'sleep 100 & echo "ready $!"; exec sleep 100'
    local child=${READY[0]}
    run_vstack "$PID"
    assert_contains "$(head -n 4 <<<"$output")" "PID $PID has child processes that were not dumped; --tree adds them"
    for arguments in "--tree $PID" "$PID $child" "$child" "--json $PID"; do
        # shellcheck disable=SC2086 # several words
        run_vstack $arguments
        assert_status 0
        refute_contains "$output" "--tree"
    done
}

@test "--watch --summary names a busy thread on its first lines, although that is no spin" {
    build_target waits/restless.c
    start "$BIN/restless" mixed work
    run_vstack --watch $((${VSTACK_VM:-0} ? 4 : 1)) --summary "$PID"
    assert_contains "$(head -n 4 <<<"$output")" "Busy: $(tid_named "$PID" busy) \"busy\" used "
}
