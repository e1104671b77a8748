# While a descriptor is in flight, no cycle through descriptors is proven anywhere on the host.
# bats file_tags=alone

load ../helpers
load ../waits

setup_file() {
    build_target waits/streams.c
}

@test "a descriptor in flight may be the pipe's other end" {
    need_whole_view
    stage streams full-pipe in-flight
    grep -qs scm_fds "/proc/$(id_of receiver)"/fdinfo/* || skip "needs Linux 5.6"
    dump "$PID"
    assert_finding deadlock suspected "main child"
    assert_evidence "in flight to process $(id_of receiver)"
    kill -KILL "$(id_of receiver)"
    wait_until in_state "$(id_of receiver)" Z
    dump "$PID"
    assert_finding deadlock proven "main child"
}
