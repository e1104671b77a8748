# Locks that record no owner: their suspects, and the idle pools that look like them.

# shellcheck disable=SC2016 # the variables in filters are jq's

load ../helpers
load ../waits

CRATES=/usr/share/cargo/registry

setup_file() {
    build_target waits/own_locks.cc
}

# build_rust NAME [FLAG]...
build_rust() {
    need_program rustc
    need_attach
    [[ -e $BIN/$1 ]] || rustc --edition 2021 -O -o "$BIN/$1" "${@:2}" "$TARGETS/waits/own_locks.rs"
}

# From Debian's copy of the crate, without the network.
build_parking_lot() {
    need_program cargo
    need_attach
    compgen -G "$CRATES/parking_lot-0.12*" >/dev/null || skip "needs librust-parking-lot-dev"
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' '[package]' 'name = "parking"' 'version = "1.0.0"' 'edition = "2021"' '[dependencies]' \
        'parking_lot = "0.12"' '[[bin]]' 'name = "parking"' "path = \"$TARGETS/waits/own_locks.rs\"" >Cargo.toml
    cargo rustc -q --release --offline --config 'source.crates-io.replace-with="debian"' \
        --config "source.debian.directory=\"$CRATES\"" -- --cfg parking -A warnings
    cp target/release/parking "$BIN"
}

assert_first_suspect() {
    assert_json '.findings[0].suspects[0] | .tid == $tid and (.why | contains($why))' \
        --argjson tid "$(id_of holder)" --arg why "$1"
}

# assert_suspected_pile_up KIND [WHY]
assert_suspected_pile_up() {
    dump "$PID"
    assert_finding pile-up suspected "" waiter
    assert_wait waiter "$1" ""
    assert_first_suspect "${2:-another call in the function}"
}

assert_all_clear() {
    dump --tree --fail-on pile-up "$PID"
    assert_json '.findings == []'
    assert_status 0
}

@test "a lock on a condition variable is told from a pool by its name" {
    stage own_locks condvar
    assert_suspected_pile_up lock
    stage own_locks condvar pool
    assert_all_clear
}

@test "every format shows a suspect as a guess, also from a saved dump" {
    stage own_locks condvar
    dump "$PID"
    local holder
    holder=$(id_of holder)
    COLUMNS=200 run_vstack "$DUMP"
    assert_contains "$output" "probably held by $holder"
    assert_contains "$output" "Suspect: $holder"
    run_vstack -f html "$DUMP"
    assert_contains "$output" "suspected of holding a lock"
    run_vstack -f dot "$DUMP"
    assert_contains "$output" "-> t$holder [style=dotted, label=\" suspect\"]"
}

@test "a queue at an accept mutex is idle, unless its threads want something else" {
    for variant in accept poll; do
        stage own_locks accept-mutex "$variant"
        assert_all_clear
        assert_json 'thread("waiter").wait.idle'
    done
    stage own_locks accept-mutex others
    dump "$PID"
    assert_finding pile-up suspected holder waiter
}

@test "waiters that wake on a timer get an age, or the dump says that they did not" {
    stage own_locks timer
    dump --min-age 1 "$PID"
    assert_finding pile-up suspected holder waiter
    assert_json '.findings[0].age_ms >= 1000'
    dump --min-age 1m --timeout 2 "$PID"
    assert_status 3
    assert_contains "$stderr" "longer than --min-age"
}

@test "a System V semaphore is a lock only if it is taken as one" {
    unshare --ipc true || skip "needs an IPC namespace"
    STAGE_IN=(unshare --ipc)
    stage own_locks semaphore
    dump --tree "$PID"
    assert_finding pile-up suspected holder waiter
    assert_wait waiter semaphore holder "0 of set 0"
    stage own_locks semaphore jobs
    assert_all_clear
}

@test "a backend is suspected by its title where the server's locks cannot be read" {
    stage own_locks titles
    dump --tree "$PID"
    assert_finding pile-up suspected "" waiter
    assert_first_suspect "in a transaction"
    assert_json '.findings[0].suspects | length == 1'
}

@test "Abseil's mutex, and a pool that waits for a condition on it" {
    pkg-config --exists absl_synchronization || skip "needs libabsl-dev"
    # shellcheck disable=SC2046 # a list of flags
    build_as abseil waits/own_locks.cc -DABSEIL $(pkg-config --libs absl_synchronization)
    stage abseil abseil
    assert_suspected_pile_up mutex
    stage abseil abseil pool
    assert_all_clear
}

@test "musl's default mutex, also in a static program without symbols" {
    need_program musl-gcc
    TARGET_CC=musl-gcc build_as musl waits/held.c
    TARGET_CC=musl-gcc build_as musl-stripped waits/held.c -static -s
    stage musl queue
    assert_suspected_pile_up mutex
    stage musl-stripped queue
    dump "$PID"
    assert_finding pile-up suspected "" waiter
}

@test "Rust's Mutex and RwLock, with symbols and without" {
    build_rust rust
    strip -o "$BIN/rust-stripped" "$BIN/rust"
    for program in rust rust-stripped; do
        stage "$program" mutex
        assert_suspected_pile_up mutex
        stage "$program" elsewhere
        assert_suspected_pile_up mutex "address is in its frames"
        stage "$program" rwlock
        assert_suspected_pile_up rwlock
        for scene in pool condvar; do
            stage "$program" "$scene"
            assert_all_clear
        done
    done
}

@test "a thread that locks a Rust Mutex twice is suspected of waiting for itself" {
    build_rust rust
    stage rust twice
    dump "$PID"
    assert_finding deadlock suspected holder waiter
    assert_first_suspect "a second time"
}

@test "parking_lot's Mutex and RwLock" {
    build_parking_lot
    for kind in mutex rwlock; do
        stage parking "$kind"
        assert_suspected_pile_up "$kind"
    done
}
