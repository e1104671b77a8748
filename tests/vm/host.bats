# What only a machine of one's own allows: all its processes at once, and a mount that really hangs.
# shellcheck disable=SC2154 # run_vstack sets stderr
load ../live/helpers

setup() {
    [[ ${VSTACK_VM:-} ]] || skip "needs the virtual machine of make test-vm"
    need_root
}

setup_file() {
    [[ ${VSTACK_VM:-} && $EUID == 0 ]] || return 0
    build_target "$TOP/demo/bank.c"
    build_target shipping/churn.c
    mkdir -p /export /mnt/nfs /var/lib/nfs/{v4recovery,rpc_pipefs}
    touch /etc/exports /var/lib/nfs/{etab,rmtab}
    mount -t tmpfs export /export
    mount -t nfsd nfsd /proc/fs/nfsd
    exportfs -o rw,fsid=1,no_root_squash,no_subtree_check 127.0.0.1:/export
    echo "_rpc:x:101:65534::/run/rpcbind:/bin/false" >>/etc/passwd
    install -d -o _rpc /run/rpcbind
    spawn rpcbind -f
    wait_until rpcinfo -p 127.0.0.1
    spawn rpc.mountd --foreground
    wait_until rpcinfo -t 127.0.0.1 mountd
}

teardown() {
    end_started
    if grep -q /mnt/nfs /proc/mounts; then
        serve
        umount -l /mnt/nfs
    fi
}

serve() {
    rpc.nfsd --no-nfs-version 4 2
}

mount_nfs() {
    serve
    mount.nfs -o vers=3,hard,nolock,noac,timeo=10 127.0.0.1:/export /mnt/nfs
    echo text >/mnt/nfs/file
}

# The server goes away and the client forgets what it had read, so that whoever touches the mount waits for ever.
hang_nfs() {
    sync
    rpc.nfsd 0
    echo 3 >/proc/sys/vm/drop_caches
}

@test "--all lists kernel threads, with their kernel stacks, and finds a deadlock among everything" {
    start "$BIN/bank"
    dump --all --timeout 50
    assert_status 4
    assert_json 'thread("kthreadd") | .frames == [] and any(.kernel_frames[]; .function == "kthreadd")'
    assert_json '[.processes[] | select(.ppid == 2)] | length > 20'
    assert_json '.processes[] | select(.pid == 1) | .threads[0].frames | length > 0'
    assert_json '.processes[] | .name != "vstack" and .error == null'
    assert_json '[.findings[] | [.kind, .threads[0].pid]] == [["deadlock", $pid]]' --argjson pid "$PID"
}

@test "a kernel thread is a target like any other" {
    dump 2
    assert_status 0
    assert_json 'thread(2) | .frames == [] and any(.kernel_frames[]; .function == "kthreadd")'
}

@test "a profile of the whole host shows user and kernel code" {
    start "$BIN/churn"
    run_vstack profile --all --duration 3 --timeout 50 --format folded
    assert_status 0
    grep -E 'main;churn;.*read_zero' <<<"$output" || fail "${output:0:3000}"
}

@test "--all --state D names the reader of a hung NFS mount, the file and the server" {
    mount_nfs
    hang_nfs
    spawn cat /mnt/nfs/file
    wait_until in_state "$PID" D
    sleep 2
    dump --all --state D --fail-on uninterruptible --timeout 50
    assert_status 4
    assert_json 'threads | .state == "D"'
    assert_json 'thread($pid) | .capture == "no-stop" and .complete and (.kernel_frames | any(.function | test("nfs")))' \
        --argjson pid "$PID"
    assert_json 'thread($pid) | .wait.kind == "file" and .wait.object == "/mnt/nfs/file"' --argjson pid "$PID"
    run_vstack "$PID"
    assert_contains "$output" 127.0.0.1:/export

    serve
    wait_until grep -q text "$LOG"
}

@test "a program that lies on a hung NFS mount is dumped all the same, and so is its neighbour" {
    mount_nfs
    cp "$BIN/bank" /mnt/nfs
    start "$BIN/bank"
    local neighbour=$PID
    start /mnt/nfs/bank
    hang_nfs
    dump --timeout 40 "$PID" "$neighbour"
    assert_status 4
    assert_json '.processes[] | .threads | length == 23 and all(.frames | length > 0)'
    assert_json '.processes[] | select(.pid == $pid) | .threads[] | .complete' --argjson pid "$neighbour"
    assert_json 'findings("deadlock") | length == 2'
    assert_equal "$(status_field "$PID" TracerPid)" 0
}

@test "a file to read on a hung NFS mount costs only the deadline" {
    mount_nfs
    hang_nfs
    run_vstack --timeout 3 --pidfile /mnt/nfs/file
    assert_status 1
    run_vstack --timeout 3 /mnt/nfs/file
    assert_status 1
}

@test "under Yama a user is told why a process of their own cannot be read" {
    need_other_user
    start "${AS_NOBODY[@]}" sh -c 'echo ready; exec sleep 600'
    wait_asleep "$PID"
    as_nobody run_vstack "$PID"
    [[ $status == [13] ]]
    assert_contains "$stderr" ptrace_scope
}

@test "systemd runs the example drop-in before it kills a service" {
    local units=$BATS_TEST_TMPDIR/systemd/user
    export XDG_CONFIG_HOME=$BATS_TEST_TMPDIR XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR
    mkdir -p "$units/bank.service.d" /run/systemd/system
    install -D -t /usr/local/bin "$VSTACK" "$TOP/examples/stop-or-dump"
    printf '[Service]\nExecStart=env --ignore-signal=TERM %s\nKillSignal=SIGKILL\nStandardOutput=append:%s\n' \
        "$BIN/bank" "$BATS_TEST_TMPDIR/journal" >"$units/bank.service"
    sed 's/ 60 / 1 /' "$TOP/examples/dump-before-kill.conf" >"$units/bank.service.d/dump.conf"
    spawn /lib/systemd/systemd --user
    wait_until systemctl --user start bank
    wait_until grep -q ready "$BATS_TEST_TMPDIR/journal"
    systemctl --user stop bank
    assert_contains "$(<"$BATS_TEST_TMPDIR/journal")" DEADLOCK
    dump /var/log/stop-*.json
    assert_status 4
}
