# What the tests of the verdict share; load it after helpers.
#
# stage PROGRAM SCENE [VARIANT]      start a target of tests/targets/waits in the test's folder, and let it settle
# id_of NAME                         the ID of the thread of this name, in any process of the scene
# assert_wait THREAD KIND OWNERS [OBJECT]      OWNERS are names, separated by blanks
# assert_finding KIND CERTAINTY THREADS [VICTIMS]      the only finding; both are lists of names

# shellcheck disable=SC2016 # the variables in filters are jq's

stage() {
    cd "$BATS_TEST_TMPDIR" || return
    start "${STAGE_IN[@]}" "$BIN/$1" "${@:2}"
    wait_until has_settled
}

scene_threads() {
    ps -L -o tid=,state=,comm= --sid "$PID"
}

has_settled() {
    [[ $(scene_threads) != *" R "* ]]
}

id_of() {
    scene_threads | awk -v name="$1" '$3 == name { print $1 }'
}

ids_of() {
    local name
    for name in $1; do
        id_of "$name"
    done | sort -nu | paste -sd, | sed 's/.*/[&]/'
}

assert_wait() {
    assert_json 'thread($tids[0]).wait | .kind == $kind and ([.owners[] | .tid // .pid] | sort) == $owners
        and ($object == "" or .object == $object)' \
        --argjson tids "$(ids_of "$1")" --arg kind "$2" --argjson owners "$(ids_of "$3")" --arg object "${4:-}"
}

assert_finding() {
    assert_json '(.findings | length) == 1 and (.findings[0] | .kind == $kind and .certainty == $certainty
        and ([.threads[] | .tid // .pid] | sort) == $threads and ([.victims[].tid] | sort) == $victims)' \
        --arg kind "$1" --arg certainty "$2" --argjson threads "$(ids_of "$3")" --argjson victims "$(ids_of "${4:-}")"
    if [[ $2 == proven ]]; then assert_status 4; else assert_status 0; fi
}

assert_evidence() {
    assert_json '.findings[0].evidence | contains($part)' --arg part "$1"
}

# A proof has to look into every process.
need_whole_view() {
    need_root
    local process
    for process in /proc/[0-9]*; do
        [[ $process == /proc/1 || $(LC_ALL=C ls -l "$process/fd" 2>&1) != *denied* ]] || skip "$process is closed to us"
    done
}
