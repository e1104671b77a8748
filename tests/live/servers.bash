# Real servers for live tests; load it after helpers. The default teardown also ends the server.
#
# start_server redis | nginx WORKERS | postgres WAITERS | mariadb WAITERS | python
#                           sets $PID and $SERVER_FOLDER, or skips the test; WAITERS clients queue behind a table lock
# assert_server_serves      lifts the lock, checks that the clients get their answers, and ends the server

start_server() {
    local -A programs=([redis]=redis-server [nginx]=nginx [postgres]=pg_createcluster [mariadb]="mariadbd mariadb-slap"
        [python]=/usr/bin/python3)
    need_attach
    # shellcheck disable=SC2086 # a list of words
    PATH=$PATH:/usr/sbin need_program ${programs[$1]}
    PATIENCE=90 start "$TARGETS/servers/serve" "$@"
    SERVER_KEEPER=$PID SERVER_LOG=$LOG PID=${READY[0]} SERVER_FOLDER=${READY[1]}
}

end_server() {
    [[ ${SERVER_KEEPER:-} ]] || return 0
    kill -TERM "$SERVER_KEEPER"
    wait_until test ! -e "$SERVER_FOLDER"
    SERVER_KEEPER=
}

assert_server_serves() {
    end_server
    assert_contains "$(<"$SERVER_LOG")" served
}

teardown() {
    end_server || true
    end_started
}
