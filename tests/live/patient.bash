# The patient, a target that says when it comes to harm (tests/targets/faults/patient.c); load this after helpers.
#
# build_patient [FLAG]...       in setup_file; also builds plugin.so and the tripwire
# start_patient ROLE...         sets $PID, $PATIENT and $CHART, its output; the words in ${LAUNCH[@]} go before it
# tell COMMAND                  the patient does it and answers
# assert_released               alive, with no thread stopped or traced
# assert_unharmed               released, answering, and with nothing to complain of
# assert_role_frames ROLE...    each thread of these roles has its whole stack in $DUMP
# trip CALLS COMMAND RUN...     RUN's vstack runs COMMAND at one of these calls (tests/targets/faults/tripwire.c)
# forbid_perf_events            vstack then cannot sample a running thread, and stops one that only computes
# assert_ends_within SECONDS RUN...

LAUNCH=()

build_patient() {
    build_as "${PATIENT_NAME:-patient}" faults/patient.c "$TARGETS"/faults/{bulk,calls,signals}.c \
        -fno-optimize-sibling-calls "$@"
    build_as plugin.so faults/plugin.c -shared -fPIC -fno-optimize-sibling-calls
    build_as tripwire.so faults/tripwire.c -shared -fPIC
}

start_patient() {
    COMMANDS=$(mktemp -u "$(scratch)/commands.XXXXXX")
    mkfifo -m 666 "$COMMANDS"
    start "${LAUNCH[@]}" "$BIN/${PATIENT_NAME:-patient}" "$COMMANDS" "$@"
    PATIENT=$PID CHART=$LOG
    wait_until has_settled
}

has_settled() {
    local task name stat
    for task in "/proc/$PATIENT"/task/*; do
        { read -r name <"$task/comm" && read -r stat <"$task/stat"; } 2>/dev/null || continue
        case $name in
        idle | plugin | timer | in_*) [[ $stat == *") S "* ]] || return ;;
        vfork) [[ $stat == *") D "* ]] || return ;;
        esac
    done
}

tell() {
    local tag=$SRANDOM
    echo "$tag $*" 1<>"$COMMANDS"
    wait_until grep -qx "done $tag" "$CHART"
}

has_said() {
    (($(grep -c "$1" "$CHART") >= ${2:-1}))
}

is_gone() {
    [[ ! -e /proc/$1 ]] || in_state "$1" ZX
}

is_released() {
    ! grep -qsE '^(State:.[tT]|TracerPid:.[1-9])' "/proc/$PATIENT"/task/*/status
}

# every_thread FIELD PATTERN
every_thread() {
    ! grep -h "^$1:" "/proc/$PATIENT"/task/*/status | grep -qv ":.$2"
}

all_in_state() {
    every_thread State "$1"
}

assert_released() {
    [[ -e /proc/$PATIENT ]] || fail "the patient has died:" "$(tail "$CHART")"
    wait_until is_released
}

assert_unharmed() {
    assert_released
    tell ping
    assert_released # a stop that was still pending has shown by now
    assert_equal "$(grep '^harm' "$CHART")" ""
}

assert_role_frames() {
    local role
    for role; do
        assert_json 'threads | select(.name == $role) | .complete and (has_frames({
            idle: ["rest", "idle_thread"], busy: ["toil", "busy_thread"], vfork: ["wait_for_vfork", "vfork_thread"],
            open: ["wait_for_file", "open_thread"], events: ["event_thread"], signaller: ["signal_itself"],
            plugin: ["rest", "plugin_relay", "plugin_call", "plugin_thread"]}[$role])
            or ($machine == "aarch64" and .state != "R" and .capture == "no-stop" and has_frames(["toil", "??"])))' \
            --arg role "$role"
    done
}

assert_all_threads_listed() {
    assert_equal "$(query '.processes[] | select(.pid == $pid).threads[].tid' --argjson pid "$PATIENT" | sort -n)" \
        "$(tids "$PATIENT")"
}

# A busy machine can keep a running thread from its stop for longer than the default allows.
dump_patiently() {
    dump --no-source --stop-timeout 5 "$@"
}

start_vstack() {
    spawn "${VSTACK_PREFIX[@]}" "$VSTACK" "$@"
}

forbid_perf_events() {
    build_target observe/forbid.c -lseccomp
    VSTACK_PREFIX+=("$BIN/forbid" perf_event_open)
}

trip() {
    local VSTACK_PREFIX=("${VSTACK_PREFIX[@]}")
    [[ $1 != ptrace* ]] || forbid_perf_events
    VSTACK_PREFIX+=(env "LD_PRELOAD=$BIN/tripwire.so" "TRIP_CALLS=$1"
        "TRIP_COMMAND=echo \$PPID >>$(scratch)/tripped; $2")
    rm -f "$(scratch)/tripped"
    "${@:3}"
}

has_tripped() {
    [[ -s $(scratch)/tripped ]]
}

# For a promised limit on time. It may take three tries, as a busy machine can delay any one run.
assert_ends_within() {
    local began took overhead=${VSTACK_VM:+1} # under an emulator, the shell's own part counts
    for _ in 1 2 3; do
        began=${EPOCHREALTIME/[.,]/}
        "${@:2}"
        took=$((${EPOCHREALTIME/[.,]/} - began))
        ((took <= ($1 + overhead) * 1000000)) && return
    done
    fail "took $((took / 1000)) ms, wanted at most $1 s"
}
