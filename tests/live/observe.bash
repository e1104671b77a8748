# For profiles and counts of the programs in tests/targets/observe; load this after helpers.
#
# begin_observing COMMAND ARG...   start vstack COMMAND --json, and wait until it observes; sets $OBSERVER
# work                             let the target that was started last through its gate, and wait until it is done
# work_unread                      the same while vstack's worker is stopped
# end_observing                    press Ctrl-C; sets $status, $output, $stderr and $DUMP
# observe COMMAND ARG...           all three
# observe_command COMMAND ARG...   run vstack COMMAND --json to its end; sets the same
# assert_rows JSON                 the keys and counts of a count, all of them
# cut_by KEY                       replace $DUMP by the same result with other rows
#
# Filters may also use row("KEY"), share("KEY"), reach("KEY"), the share that has it anywhere in the stack, and
# near(WANTED).

# shellcheck disable=SC2034,SC2154 # variables pass between bats, the helpers and the tests

JQ_PRELUDE+='
def row($key): first(.rows[] | select(.key == $key)) // {self: 0, total: 0, count: 0};
def share($key): row($key).self / .total;
def reach($key): row($key).total / .total;
def near($wanted): (. - $wanted | fabs) < (if $ENV.VSTACK_VM then 0.2 else 0.12 end);
def timed: [.histogram[].count] | add // 0;
'

need_perf_events() {
    ((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "needs perf events"
}

need_first_pid_namespace() {
    [[ $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]] || skip "needs the host's PID namespace"
}

start_target() {
    start "${LAUNCH[@]}" "$@"
    TARGET=$PID TARGET_LOG=$LOG
}

begin_observing() {
    DUMP=$(scratch)/result.json
    spawn "${VSTACK_PREFIX[@]}" "$VSTACK" "$1" --json -d 100 -o "$DUMP" "${@:2}"
    OBSERVER=$PID OBSERVER_LOG=$LOG
    wait_until grep -q 'Ctrl-C ends early' "$OBSERVER_LOG" || fail "$(<"$OBSERVER_LOG")"
}

work() {
    kill -USR1 "$TARGET"
    wait_until grep -q '^done' "$TARGET_LOG"
}

work_unread() {
    local worker
    worker=$(pgrep -P "$OBSERVER")
    kill -STOP "$worker"
    work
    kill -CONT "$worker"
}

end_observing() {
    kill -INT "$(pgrep --session "$OBSERVER" --exact vstack)"
    status=0
    wait "$OBSERVER" || status=$?
    stderr=$(<"$OBSERVER_LOG") output=$(<"$DUMP")
}

observe() {
    begin_observing "$@"
    work
    end_observing
}

observe_command() {
    DUMP=$(scratch)/result.json
    run_vstack "$1" --json "${@:2}"
    printf '%s\n' "$output" >"$DUMP"
}

describe_dump() {
    query '"total \(.total), lost \(.lost)", limit(20; .rows[] | del(.histogram) | tojson)'
}

assert_rows() {
    assert_json '([.rows[] | {key, value: .count}] | from_entries) == $wanted' --argjson wanted "$1"
}

cut_by() {
    "$VSTACK" --json --by "$1" -o "$DUMP" "$DUMP" 2>/dev/null
}

enter_pid_namespace() {
    need_root
    unshare --pid --fork --mount-proc true || skip "needs PID namespaces"
    start unshare --pid --fork --mount-proc --kill-child bash -c 'echo ready; sleep 1000 & wait'
    VSTACK_PREFIX=(nsenter --target "$(pgrep -P "$PID")" --pid --mount)
    [[ $("${VSTACK_PREFIX[@]}" cat /proc/1/comm) == bash ]]
}
