# What the live tests share. A file of tests looks like this:
#
#     load helpers
#     setup_file() { build_target waits/abba.c; }
#     @test "a cycle is proven" {
#         start "$BIN/abba" 2
#         dump "$PID"
#         assert_status 4
#         assert_json '.findings[0].certainty == "proven"'
#     }
#
# $VSTACK is the program under test, $TOP the top folder, $TARGETS tests/targets, $BIN the built targets of this file.
#
# build_target SOURCE [FLAG]...      compile tests/targets/SOURCE (C or C++) to $BIN/its-stem, once per file
# build_as NAME SOURCE [FLAG]...     the same, to $BIN/NAME
# spawn COMMAND...                   run in the background in a new session; sets $PID, and $LOG, a file with its output
# start COMMAND...                   spawn, then wait for a line "ready [WORD]..."; the words are in ${READY[@]}
# wait_until COMMAND...              poll until it succeeds; fail after $PATIENCE seconds (default 20)
# wait_asleep PID                    wait until no thread of the process is running
# end_started                        kill what spawn and start began. The default teardown and teardown_file do this;
#                                    a file that defines its own must call it
# tids PID, tid_named PID NAME, status_field PID[/TID] FIELD, in_state PID[/TID] LETTERS      facts from /proc
#
# run_vstack ARG...                  sets $status, $output and $stderr; a run that hangs is killed after 3 x $PATIENCE
# dump ARG...                        run_vstack --json; the output is also in the file $DUMP
# query FILTER [JQ-OPTION]...        print what jq -r makes of $DUMP
# assert_json FILTER [JQ-OPTION]...  the filter gives at least one result, and all results are true. Filters may use
#                                    threads, thread(TID or "NAME"), functions, has_frames(["inner", "outer"]) and
#                                    findings("KIND"), and $machine
# assert_frames THREAD FUNCTION...   these frames are neighbours, innermost first, in a thread given by TID or name
# assert_status N, assert_equal GOT WANTED, assert_contains TEXT PART, refute_contains TEXT PART, fail MESSAGE...
#
# need_root, need_program NAME..., need_arch MACHINE, need_attach, need_no_yama      skip the test, with the reason
# need_iterator                      the same, unless the BPF task iterator must work here
# need_other_user                    then `start "${AS_NOBODY[@]}" COMMAND` runs as nobody, and so does vstack in
#                                    `as_nobody dump "$PID"`

# shellcheck disable=SC2034,SC2154 # variables pass between bats, these functions and the tests

bats_require_minimum_version 1.5.0

TOP=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
VSTACK=$(realpath -m "${VSTACK:-$TOP/vstack}")
TARGETS=$TOP/tests/targets
BIN=$BATS_FILE_TMPDIR/bin
AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)
VSTACK_PREFIX=()
PATIENCE=${PATIENCE:-20}
unset COLUMNS # the caller's would set the width of text
MACHINE=${BASH_VERSINFO[5]%%-*}

JQ_PRELUDE='
def threads: .processes[].threads[];
def thread($key): first(threads | select(.tid == $key or .name == $key)) // error("no thread \($key)");
def functions: [.frames[] | .function // "??" | sub("(?<name>.)\\(.*"; .name)];
def has_frames($wanted): functions | index($wanted) != null;
def findings($kind): [.findings[] | select(.kind == $kind)];
'

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# The folder of the running test, or that of the file during setup_file and teardown_file.
scratch() {
    echo "${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}"
}

# Targets

build_as() {
    local program=$BIN/$1 source=$2 compiler=gcc
    shift 2
    [[ $source == /* ]] || source=$TARGETS/$source
    [[ $source == *.c ]] || compiler=g++
    [[ -e $program ]] && return
    mkdir -p "$BIN"
    local command=("${TARGET_CC:-$compiler}" -D_GNU_SOURCE -O2 -g -pthread -I"$TARGETS" "$source" "$@") kept
    # Files of tests share a program, unless it is built from, or refers to, something that a test has made.
    if [[ -z ${TARGET_CACHE:-} || $source != "$TOP"/* || ${command[*]} == *@("$BATS_RUN_TMPDIR"|split-dwarf)* ]]; then
        "${command[@]}" -o "$program"
        return
    fi
    kept=$TARGET_CACHE/$(sha1sum <<<"$PWD ${program##*/} ${command[*]}" | cut -c1-40)
    [[ -e $kept ]] || { "${command[@]}" -o "$program" && cp "$program" "$kept.$$" && mv "$kept.$$" "$kept"; } || return
    [[ -e $program ]] || cp "$kept" "$program"
}

build_target() {
    local file=${1##*/}
    build_as "${file%.*}" "$@"
}

# When a process began, in clock ticks; nothing if it is gone.
birth_of() {
    local stat
    stat=$(cat "/proc/$1/stat" 2>/dev/null) || return 0 # a failed $(<file) would end the shell
    read -ra stat <<<"${stat##*) }"
    echo "${stat[19]}"
}

spawn() {
    LOG=$(mktemp "$(scratch)/log.XXXXXX")
    # Bats waits for whoever holds descriptor 3, and a shell starts background jobs with SIGINT ignored.
    setsid env --default-signal "$@" <"${STDIN:-/dev/null}" >>"$LOG" 2>&1 3>&- 4>&- &
    PID=$!
    echo "$PID $(birth_of "$PID")" >>"$(scratch)/started"
}

start() {
    spawn "$@"
    wait_until grep -q '^ready' "$LOG" || fail "$1 never said ready:" "$(<"$LOG")" || return
    read -ra READY < <(sed -n 's/^ready//p' "$LOG")
}

end_started() {
    local list pid birth now
    list=$(scratch)/started
    [[ -e $list ]] || return 0
    while read -r pid birth; do
        now=$(birth_of "$pid")
        [[ -z $now || $now == "$birth" ]] || continue # the number has passed to a stranger
        disown "$pid" 2>/dev/null || true
        kill -KILL -- "-$pid" ${now:+"$pid"} 2>/dev/null || true
    done <"$list"
    rm "$list"
}

teardown() {
    end_started
}

teardown_file() {
    end_started
}

wait_until() {
    local deadline=$((SECONDS + PATIENCE))
    until "$@" 2>/dev/null; do
        ((SECONDS < deadline)) || "$@" || fail "never came true: $*" || return
        sleep 0.02
    done
}

tids() {
    find "/proc/$1/task" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -n
}

tid_named() {
    grep -lxF -- "$2" "/proc/$1"/task/*/comm | cut -d/ -f5 | sort -n | grep -m1 .
}

status_field() {
    sed -n "s/^$2:\s*//p" "/proc/${1/\///task/}/status"
}

first_cpu() {
    status_field $$ Cpus_allowed_list | grep -o '^[0-9]*'
}

in_state() {
    [[ $(status_field "$1" State) == ["$2"]* ]]
}

is_asleep() {
    ! grep -qs '^State:.R' "/proc/$1"/task/*/status
}

wait_asleep() {
    wait_until is_asleep "$1"
}

# Running vstack

run_vstack() {
    run --separate-stderr timeout -s KILL $((3 * PATIENCE)) "${VSTACK_PREFIX[@]}" "$VSTACK" "$@"
}

dump() {
    run_vstack --json "$@"
    DUMP=$(scratch)/dump.json
    printf '%s\n' "$output" >"$DUMP"
}

query() {
    jq -r --arg machine "$MACHINE" "${@:2}" "$JQ_PRELUDE $1" "$DUMP"
}

# Assertions

assert_status() {
    [[ $status == "$1" ]] || fail "status $status, wanted $1" "${stderr:-}" "${output:0:2000}"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "got:    $1" "wanted: $2"
}

assert_contains() {
    [[ $1 == *"$2"* ]] || fail "'$2' is missing from:" "${1:0:4000}"
}

refute_contains() {
    [[ $1 != *"$2"* ]] || fail "'$2' must not be in:" "${1:0:4000}"
}

describe_dump() {
    query '(.findings[]? | "\(.kind) (\(.certainty)): \(.summary)"),
        (.processes[]? | select(.error) | "\(.pid): \(.error)"),
        limit(20; .processes[]?.threads[] | "\(.tid) \(.name) \(.state) \(.capture) \(.wait | {kind, object, owners}): "
            + "\(functions[:16] | join(" < ")) [\(.stop_reason // "complete")] \(.note // "")")'
}

assert_json() {
    [[ $(query "[$1] | length > 0 and all" "${@:2}") == true ]] ||
        fail "not true: $1" "${stderr:-}" "$(describe_dump)"
}

assert_frames() {
    assert_json 'thread($key | tonumber? // $key) | has_frames($wanted | split("\n"))' \
        --arg key "$1" --arg wanted "$(printf '%s\n' "${@:2}")"
}

# Conditions

need_root() {
    ((EUID == 0)) || skip "needs root"
}

need_program() {
    local name
    for name; do
        command -v "$name" >/dev/null || skip "needs $name"
    done
}

need_arch() {
    [[ $MACHINE == "$1" ]] || skip "needs an $1 machine"
}

# For a target that does not call PR_SET_PTRACER itself.
need_attach() {
    ((EUID == 0)) || need_no_yama
}

need_no_yama() {
    local scope=/proc/sys/kernel/yama/ptrace_scope
    [[ ! -e $scope || $(<$scope) == 0 ]] || skip "Yama restricts ptrace"
}

need_iterator() {
    need_root
    [[ ${ITERATOR-1} ]] || skip "the build leaves the task iterator out"
    [[ -e /sys/kernel/btf/vmlinux ]] || skip "needs a kernel with BTF"
    printf '6.1\n%s\n' "$(uname -r)" | sort -CV || skip "needs Linux 6.1"
    build_target systems/bpf_probe.c
    "$BIN/bpf_probe" || skip "needs the right to use BPF"
}

need_other_user() {
    need_root
    chmod a+x "$BATS_RUN_TMPDIR"
    chmod a+rwx "$(scratch)"
}

as_nobody() {
    # The build folder may lie where nobody cannot go.
    install -m 755 "$VSTACK" "$(scratch)/vstack"
    local VSTACK VSTACK_PREFIX=("${AS_NOBODY[@]}")
    VSTACK=$(scratch)/vstack
    "$@"
}
