# The locks of PostgreSQL and MariaDB, as the distribution ships them. The servers' own views are the oracle.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../servers

postgres_client() {
    CLIENT=(timeout 60 psql -XAtq -h "$SERVER_FOLDER" -U test postgres -c)
}

mariadb_client() {
    CLIENT=(timeout 60 mariadb --no-defaults -NB -S "$SERVER_FOLDER/socket" shop -e)
}

answers() {
    [[ $("${CLIENT[@]}" "$2") == "$1" ]]
}

# send SQL [COUNT]: from clients that stay connected until it is done.
send() {
    local PID i
    for ((i = 0; i < ${2:-1}; i++)); do
        spawn "${CLIENT[@]}" "$1"
    done
}

backends() {
    "${CLIENT[@]}" "select pid from pg_stat_activity where pid <> pg_backend_pid() and $1"
}

await_backends() {
    wait_until answers "$1" "select count(*) from pg_stat_activity where $2"
}

await_connections() {
    wait_until answers "$1" "select count(*) from information_schema.processlist where $2"
}

has_finding() {
    dump "${@:2}"
    assert_json 'any(.findings[]; .summary | contains($part))' --arg part "$1"
}

# has_pile_up PART-OF-SUMMARY VICTIMS FIELD TID ARG...: that thread alone is among its `threads` or `suspects`.
has_pile_up() {
    dump "${@:5}"
    assert_json '[findings("pile-up")[] | select(.summary | contains($part))] | length == 1
        and (.[0] | (.victims | length) == $victims and [.[$field][].tid] == [$tid])' \
        --arg part "$1" --argjson victims "$2" --arg field "$3" --argjson tid "$4"
}

# A waiter may be caught awake, or not yet asleep when the server lists it.
assert_pile_up() {
    wait_until has_pile_up "$@" || has_pile_up "$@"
    assert_status 0
}

@test "PostgreSQL: the holders of a table, of a row, and of a table that ALTER TABLE waits for" {
    start_server postgres 3
    postgres_client
    assert_pile_up "lock relation" 3 threads "$(backends "state = 'idle in transaction'")" --tree "$PID"

    "${CLIENT[@]}" 'create table orders as select 1 as amount; create table prices ()'
    send 'update orders set amount = 2; select pg_sleep(600)'
    send 'select * from prices; select pg_sleep(600)'
    await_backends 2 "wait_event = 'PgSleep'"
    send 'update orders set amount = 3' 3
    send 'alter table prices add cents int'
    await_backends 7 "wait_event_type = 'Lock'"
    send 'select count(*) from prices' 4
    await_backends 11 "wait_event_type = 'Lock'"
    assert_pile_up "lock transactionid" 3 threads "$(backends "query like 'update%sleep%'")" --tree "$PID"
    assert_pile_up "5 threads behind" 5 threads "$(backends "query like '%prices;%'")" --tree "$PID"
    end_server
}

@test "PostgreSQL: backends queue for a lightweight lock" {
    need_program gdb
    start_server postgres 0
    postgres_client
    local holder
    holder=$(backends "state = 'idle in transaction'")
    "${CLIENT[@]}" 'create table orders ()'
    # Lock 8 is WALWrite, which every commit needs.
    gdb -nx -batch -iex 'set debuginfod enabled off' -p "$holder" \
        -ex 'call (int) LWLockAcquire((char *) MainLWLockArray + 8 * 128, 0)' >/dev/null 2>&1
    send 'insert into orders default values' 3
    await_backends 3 "wait_event = 'WALWrite'"
    wait_until has_finding "threads behind PostgreSQL lightweight lock" --tree "$PID"
    kill -KILL "$holder"
    end_server
}

@test "MariaDB: a metadata lock has a name, a suspect and an age" {
    start_server mariadb 4
    mariadb_client
    # The first connection is the holder's; the load generator has an idle one too.
    local holder
    holder=$("${CLIENT[@]}" "select tid from information_schema.processlist where command = 'Sleep' order by id limit 1")
    assert_pile_up "metadata lock shop.stock" 4 suspects "$holder" --min-age 1.5 "$PID"
    assert_server_serves
}

@test "MariaDB: row locks and table locks" {
    start_server mariadb 1
    mariadb_client
    "${CLIENT[@]}" 'create table orders (id int primary key, amount int); insert into orders values (1, 1);
        create table notes (id int) engine = myisam; insert into notes values (1), (2)'
    send 'begin; update orders set amount = 2; select sleep(600)'
    send 'select sleep(601) from notes'
    await_connections 2 "state = 'User sleep'"
    send 'update orders set amount = 3 where id = 1' 3
    send 'update notes set id = 3' 3
    await_connections 6 "info like 'update%'"
    assert_pile_up "InnoDB row locks" 3 suspects \
        "$("${CLIENT[@]}" "select tid from information_schema.processlist where info = 'select sleep(600)'")" "$PID"
    await_connections 3 "state = 'Waiting for table level lock'"
    wait_until has_finding "3 threads behind table locks" "$PID"
    end_server
}
