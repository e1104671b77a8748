#!/usr/bin/env bats
# A core that is compressed or on a pipe gives what the plain file gives.

# shellcheck disable=SC2154 # bats sets $stderr

load ../live/helpers

PACKERS=("zstd -q" "xz -0" "gzip -n1")

setup_file() {
    tar -xf "$BATS_TEST_DIRNAME/cores.tar.xz" -C "$BATS_FILE_TMPDIR"
    open "$BATS_FILE_TMPDIR/locks.cycle.core"
    query .processes >"$BATS_FILE_TMPDIR/plain"
}

setup() {
    need_program zstd xz gzip
    cd "$BATS_TEST_TMPDIR" || return
    CORE=$BATS_FILE_TMPDIR/locks.cycle.core
    mkdir spool
    export TMPDIR=$PWD/spool
}

open() {
    dump --no-source --sysroot "$BATS_FILE_TMPDIR" "$@"
}

assert_whole() {
    open "$@"
    assert_status 4
    assert_json '.partial | not'
    query .processes | diff -u "$BATS_FILE_TMPDIR/plain" -
    assert_equal "$(ls -A spool)" ''
}

# assert_refused CAUSE ARGUMENT...
assert_refused() {
    open "${@:2}"
    assert_status 1
    assert_contains "$stderr" "$1"
}

# in_frames PACKER [PADDING]: the first frame ends inside the ELF magic, and the second is empty.
in_frames() {
    head -c 3 "$CORE" | $1
    $1 </dev/null
    printf %b "${2:-}"
    tail -c +4 "$CORE" | split -b 1000000 --filter "$1"
    printf %b "${2:-}"
}

# announce BYTES: the core, with a last segment that ends there.
announce() {
    python3 -c 'import struct, sys
core = bytearray(open(sys.argv[1], "rb").read())
last = 64 + 56 * (struct.unpack_from("H", core, 56)[0] - 1)
struct.pack_into("Q", core, last + 32, int(sys.argv[2]) - struct.unpack_from("Q", core, last + 8)[0])
sys.stdout.buffer.write(core)' "$CORE" "$1"
}

@test "each format opens by its content, from a file, a pipe and stdin" {
    for packer in cat "${PACKERS[@]}"; do
        $packer <"$CORE" >packed
        assert_whole packed
        assert_whole <(cat packed)
        assert_json '.time == null'
    done
    assert_whole - <packed
    mkfifo named
    spawn cp packed named
    assert_whole named
}

@test "a pipe may bring the magic number in pieces" {
    xz -0 <"$CORE" >packed
    assert_whole <(dd if=packed bs=1 count=40 status=none && tail -c +41 packed)
}

@test "several frames, streams or members, with padding or rubbish after them" {
    for packer in "${PACKERS[@]}"; do
        assert_whole <(in_frames "$packer" '\0\0\0\0')
        assert_whole <($packer <"$CORE" && echo)
    done
}

@test "zstd's skippable frames, as pzstd writes them first and a seek table last" {
    local skippable='\x50\x2a\x4d\x18\x04\0\0\0size'
    assert_whole <(printf %b "$skippable" && in_frames "zstd -q" "$skippable")
}

@test "a window beyond zstd's default limit is used, and one beyond the memory is named" {
    assert_whole <(zstd -q --long=28 <"$CORE")
    printf '\x28\xb5\x2f\xfd\x00\xf8\x01\0\0' >vast
    assert_refused "its zstd window needs more memory" vast
}

@test "one that is cut off gives what it has" {
    for packer in "${PACKERS[@]}"; do
        $packer <"$CORE" >packed
        open <(head -c -300 packed)
        assert_contains "$stderr" "its ${packer% *} data is cut off"
        assert_json '.partial and ([threads] | length) == ($plain[0][0].threads | length)' \
            --slurpfile plain "$BATS_FILE_TMPDIR/plain"
        assert_refused "its ${packer% *} data is cut off" <(head -c 20 packed)
    done
}

@test "a wrong checksum is refused" {
    { gzip -n1 <"$CORE" | head -c -8 && printf 12345678; } >packed
    assert_refused "its gzip data is damaged" packed
    { zstd -q <"$CORE" | head -c -4 && printf 1234; } >packed
    assert_refused "its zstd data is damaged" packed
}

@test "what holds no core, or too large a one, is refused before it is unpacked" {
    assert_refused "what it holds is no core" <(zstd -q </dev/zero)
    assert_refused "the limit of 256 GiB" <(announce $((1 << 40)) | cat - /dev/zero | zstd -q)
    assert_refused "unpack it first, with lz4 -d" <(printf '\4"M\30')
}

@test "the deadline holds for a writer that stalls, and what came is shown" {
    mkfifo named
    spawn bash -c 'exec >named; head -c -100000 "$0"; exec sleep 100' "$CORE"
    open --timeout 2 named
    assert_contains "$stderr" "the deadline came first"
    assert_json '.partial and ([threads] | length) > 1'
}

@test "a core may be larger than the memory" {
    [[ -z ${ASAN_OPTIONS:-} ]] || skip "a sanitizer needs more address space"
    local size=$((600 << 20))
    announce "$size" >large
    truncate -s "$size" large
    zstd -q -1 large
    VSTACK_PREFIX=(prlimit --data=$((200 << 20)))
    open --timeout 50 large.zst
    assert_status 4
    assert_json '.partial | not'
}

@test "a folder for the copy that is missing or full is named" {
    TMPDIR=/no/such/folder assert_refused "its copy cannot be made in /no/such/folder" <(cat "$CORE")
    VSTACK_PREFIX=(prlimit --fsize=60000)
    open <(cat "$CORE")
    assert_contains "$stderr" "its copy cannot grow in $TMPDIR"
    assert_json '.partial and ([threads] | length) > 1'
}

@test "cores with the same IDs each keep their own verdict" {
    cp "$CORE" twin
    gzip -n1 <"$CORE" >packed
    for other in twin packed; do
        open "$CORE" "$other"
        assert_status 4
        assert_json '[.findings[] | [.dump, .certainty]] == [[0, "proven"], [1, "proven"]]'
    done
}

@test "a core after its program, as gdb takes them, is still one dump" {
    gzip -n1 <"$CORE" >packed
    open "$VSTACK" packed
    assert_json '.dumps == null and (.findings | length) == 1'
    assert_contains "$stderr" "--exe"
}

@test "several cores are not said to be of this host and hour" {
    cp "$CORE" one
    cp "$BATS_FILE_TMPDIR/bfd.nested.core" other
    touch -d 2020-02-02T00:00Z one other
    open one other
    assert_json '.dumps == null and .host.name == null and .time == "2020-02-02T00:00:00Z"'
    touch other
    open one other
    assert_json '.time == null'
}

@test "compressed cores open side by side, and beside a saved dump" {
    gzip -n1 <"$CORE" >packed
    open packed <(zstd -q <"$BATS_FILE_TMPDIR/bfd.nested.core")
    assert_json '(.partial | not) and (.processes | length) == 2'
    cp "$DUMP" saved.json
    open saved.json packed
    assert_json '.processes | length == 3'
}
