# Frozen cgroups for live tests; load it after helpers. Its teardown thaws and removes them.

teardown() {
    [[ ${CGROUP:-} ]] && thaw
    end_started
    [[ -z ${CGROUP:-} ]] || wait_until rmdir "$CGROUP"
}

# freeze VERSION PID: puts the process into a frozen cgroup of its own.
freeze() {
    local root own
    need_root
    if (($1 == 1)); then
        root=$(findmnt -nfo TARGET -t cgroup -O freezer) own=$(sed -n 's/^[0-9]*:freezer://p' /proc/self/cgroup)
    else
        root=$(findmnt -nfo TARGET -t cgroup2) own=$(sed -n 's/^0:://p' /proc/self/cgroup)
    fi || true
    [[ $root && -w $root$own ]] || skip "needs a writable cgroup of version $1"
    CGROUP=$(mktemp -d "$root$own/vstack-test.XXXXXX")
    echo "$2" >"$CGROUP/cgroup.procs"
    if (($1 == 1)); then
        echo FROZEN >"$CGROUP/freezer.state"
        wait_until grep -q FROZEN "$CGROUP/freezer.state"
    else
        echo 1 >"$CGROUP/cgroup.freeze"
        wait_until grep -q 'frozen 1' "$CGROUP/cgroup.events"
    fi
}

thaw() {
    if [[ -e $CGROUP/freezer.state ]]; then
        echo THAWED >"$CGROUP/freezer.state"
    else
        echo 0 >"$CGROUP/cgroup.freeze"
    fi
}
