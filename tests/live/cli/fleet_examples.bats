# The examples that collect a fleet's dumps. A host is a folder here, with the pidfile of its server; ssh, sudo and
# kubectl are stand-ins that run the command in that folder.

# shellcheck disable=SC2016,SC2154 # the stand-ins have variables of their own; bats sets $stderr

load ../helpers

stand_in() {
    { echo '#!/bin/bash' && cat; } >"$BIN/$1"
    chmod +x "$BIN/$1"
}

add_host() {
    start "$BIN/branch" "${@:2}"
    wait_asleep "$PID"
    mkdir -p "$HOSTS/$1"
    echo "$PID" >"$HOSTS/$1/the app's.pid"
}

setup_file() {
    export HOSTS=$BATS_FILE_TMPDIR/hosts
    build_target reports/branch.c
    ln -s "$VSTACK" "$BIN/vstack"
    add_host web1
    add_host web2 deadlock
    export HUNG=$PID
    add_host web3
    mkdir "$HOSTS/stopped"
    stand_in sudo <<<'[[ $1 == -n ]] && exec "${@:2}"'
    stand_in ssh <<'END'
while (($#)) && [[ $1 != -- ]]; do shift; done
cd "$HOSTS/${2:-none}" 2>/dev/null || { echo "ssh: connect to host $2 port 22: No route to host" >&2; exit 255; }
echo "Warning: Permanently added '$2' to the list of known hosts." >&2
exec sh -c "${*:3}"
END
    stand_in kubectl <<'END'
case $* in
'get pods --namespace shop --selector app=bankd --field-selector status.phase=Running --output name')
    printf 'pod/%s\n' web1 web2 web3 stopped ;;
'get pods '*) ;;
'exec --namespace shop --container app pod/'*' -- '*) cd "$HOSTS/${6#pod/}" && exec "${@:8}" ;;
*) echo "kubectl: unexpected: $*" >&2; exit 1 ;;
esac
END
}

setup() {
    PATH=$BIN:$PATH
    cd "$BATS_TEST_TMPDIR" || return
}

# The folder "outage" has the dumps of web1 to web3, and an empty file for each of the other hosts given.
assert_collected() {
    assert_equal "$(stat -c %a outage)" 700
    dump outage/*.json
    assert_status 4
    assert_json '[.dumps[].file] | sort == ["outage/web1.json", "outage/web2.json", "outage/web3.json"]'
    assert_json '[.dumps[.findings[].dump].file, .findings[].threads[0].pid] == ["outage/web2.json", $pid]' \
        --argjson pid "$HUNG"
    assert_equal "$(query '.skipped[] | "\(.file): \(.reason)"')" "$(printf 'outage/%s.json: it is empty\n' "$@")"
}

@test "over ssh, each host's dump is kept, and a host that gives none is named" {
    printf '%s\r\n' '# the shop' down web1 '' web2 web3 web1 stopped >hosts.txt
    run --separate-stderr "$TOP/examples/dump-over-ssh" outage --pidfile "the app's.pid" <hosts.txt
    assert_status 4
    assert_contains "$output" DEADLOCK
    assert_contains "$stderr" "down: ssh: connect to host down"
    assert_contains "$stderr" "the app's.pid"
    refute_contains "$stderr" "'web1'"
    assert_collected down stopped

    run "$TOP/examples/dump-over-ssh" outage --pidfile "the app's.pid" <<<web1
    assert_status 1
    assert_contains "$output" "File exists"
}

@test "with kubectl, each running pod's dump is kept" {
    NAMESPACE=shop CONTAINER=app run "$TOP/examples/dump-pods" outage app=bankd --pidfile "the app's.pid"
    assert_status 4
    assert_contains "$output" DEADLOCK
    assert_contains "$output" "pod/stopped: vstack: "
    assert_collected stopped

    run "$TOP/examples/dump-pods" other app=none --name bankd
    assert_status 1
    assert_equal "$output" "no running pod matches app=none"
}

@test "with Ansible, each host's dump is kept, whatever its status" {
    need_program ansible-playbook
    cat >inventory <<END
[web]
web[1:3] ansible_connection=local
stopped ansible_connection=local
down ansible_ssh_executable=$BIN/ssh
[all:vars]
ansible_become=false
ansible_python_interpreter=/usr/bin/python3
END
    local play=(env HOME="$PWD" LC_ALL=C.UTF-8 ANSIBLE_PIPELINING=1 ansible-playbook -i inventory
        "$TOP/examples/dump-hosts.yml" -e "folder=$PWD/outage"
        -e "{\"options\": \"--pidfile \\\"$HOSTS/{{ inventory_hostname }}/the app's.pid\\\"\"}")
    run "${play[@]}"
    assert_contains "$output" UNREACHABLE
    assert_collected down stopped

    run "${play[@]}"
    assert_contains "$output" "File exists"
    refute_contains "$output" "TASK [Dump]"
}

@test "the jq recipes name the host of each ID" {
    local host
    for host in web1 web2; do
        vstack --json --pidfile "$HOSTS/$host/the app's.pid" | jq --arg name $host '.host.name = $name' >$host.json
    done
    dump web1.json web2.json
    recipe() { jq -r -L "$TOP/examples" "include \"recipes\"; $1" "$DUMP"; }
    assert_equal "$(recipe deadlocked_pids)" "web2: $HUNG"
    assert_equal "$(recipe bugs)" "$(query '.findings[0].fingerprint') deadlock: web2"
    assert_contains "$(recipe verdict)" "web2: deadlock (proven)"
    assert_equal "$(recipe waiters | grep -c '^web2: [0-9]* clerk waits for mutex')" 2
    assert_equal "$(recipe 'inside("^main$")' | cut -d: -f1)" $'web1\nweb2'
}
