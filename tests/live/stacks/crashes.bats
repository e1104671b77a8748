#!/usr/bin/env bats
# Why the process of a core died, and no cause where it only looks like one.

# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $stderr

load ../helpers
load ../stacks

HARDENED=(-g0 -w -fstack-protector-strong -D_FORTIFY_SOURCE=2)
EXCEPTION='uncaught exception of type depot::Empty<int>'

setup_file() {
    build_target stacks/die.cc "${HARDENED[@]}"
}

setup() {
    need_kernel_cores
    cd "$BATS_TEST_TMPDIR" || return
    PROGRAM=$BIN/die
}

await_core() {
    wait_until test ! -e "/proc/$PID"
    [[ ! -e core.$PID ]] || mv "core.$PID" core
}

# die HOW [HANDLER]
die() {
    rm -f core
    spawn prlimit --core=unlimited --stack=$((1 << 20)) "$PROGRAM" "$@"
    await_core
}

# assert_cause PATTERN "HOW [HANDLER]"...: the pattern of no message is "null".
assert_cause() {
    local way words
    for way in "${@:2}"; do
        read -ra words <<<"$way"
        die "${words[@]}"
        dump --no-source core
        assert_json '.processes[0].crash | .signal and (.message | tostring | test("^\($wanted)$"))' --arg wanted "$1" ||
            fail "$way: $(query '.processes[0].crash' -c)"
    done
}

need_resume_flag() {
    "$PROGRAM" probe || skip "needs an x86 processor that sets the resume flag at a fault"
}

# assert_caught "HOW HANDLER" JSON
assert_caught() {
    # shellcheck disable=SC2086 # two words
    die $1
    dump --no-source core
    assert_json ".processes[0].crash.caught | del(.tid) == $2" || fail "$1: $(query '.processes[0].crash' -c)"
}

@test "a fault has its code and address, in text, in JSON and in a saved dump" {
    die thread-null
    dump --no-source core
    assert_status 0
    assert_json '.processes[0].crash == {signal: "SIGSEGV", code: "SEGV_MAPERR", address: "0x18", sender: null, message: null, caught: null}'
    assert_json '.processes[0] | .threads[0].tid != .pid and (.threads[0] | has_frames(["abort_or_not"]))'
    for file in core "$DUMP"; do
        run_vstack --no-source "$file"
        [[ ${lines[1]} == "KILLED by SIGSEGV: thread "*" took it in abort_or_not" ]] || fail "$output"
        assert_equal "${lines[2]}" "  Signal: nothing is mapped at address 0x18 (SEGV_MAPERR)"
    done
}

@test "a signal from outside has its sender" {
    spawn prlimit --core=unlimited sleep 100
    wait_until grep -qx sleep "/proc/$PID/comm"
    local sender=$BASHPID
    kill -SEGV "$PID"
    await_core
    dump --no-source core
    assert_json ".processes[0].crash == {signal: \"SIGSEGV\", code: \"SI_USER\", address: null, sender: $sender, message: null, caught: null}"
    run_vstack --no-source core
    assert_contains "$output" "sent with kill by process $sender (SI_USER)"
}

@test "a file that reached its limit is not said to be somebody's kill" {
    spawn prlimit --core=unlimited --fsize=$((64 << 20)) dd if=/dev/zero of=large bs=1M seek=64 count=1
    await_core
    run_vstack --no-source core
    assert_contains "$output" "Signal: most likely a file reached its size limit (SI_USER)"
}

@test "glibc's last words" {
    assert_cause "die: .*check_stock.*Assertion .items > 0' failed[.]" assert thread-assert "assert raise"
    assert_cause 'free[(][)]: invalid pointer' free
    assert_cause '.* stack smashing detected .*' smash
    assert_cause '.* buffer overflow detected .*' fortify
}

@test "a message that the program survived is not the cause" {
    assert_cause null abort stale-abort stale-null
}

@test "an uncaught exception gives its type, and not its text" {
    assert_cause "$EXCEPTION" throw thread-throw noexcept throw-in-catch "throw raise"
    assert_cause 'uncaught exception of type std::range_error' rethrow
    refute_contains "$output" 'a secret'
}

@test "an uncaught exception with LLVM's runtime" {
    need_compiler gcc -l:libc++abi.so.1
    # It comes before libstdc++, and so takes its place.
    build_as llvm stacks/die.cc "${HARDENED[@]}" -Xlinker --no-as-needed -l:libc++abi.so.1
    PROGRAM=$BIN/llvm
    assert_cause "$EXCEPTION" throw thread-throw
    assert_json '.processes[0].threads[0] | any(.frames[]; .function == "__cxa_throw" and (.module | test("libc[+][+]abi")))'
    assert_cause null abort-in-catch
}

@test "an exception that was caught is not called uncaught" {
    assert_cause null terminate abort-in-catch
    assert_cause 'std::terminate was called after an exception of type std::range_error' terminate-in-catch
}

@test "a stack overflow, on any stack and with frames of any size" {
    assert_cause 'stack overflow' overflow thread-overflow large-frames huge-frame coroutine
}

@test "a stack overflow into a guard that is inside the stack's mapping" {
    die inner-guard
    [[ -e core ]] || skip "needs MADV_GUARD_INSTALL, which is in Linux 6.13"
    assert_cause 'stack overflow' inner-guard
}

@test "other faults near a stack are no overflow" {
    assert_cause null deep-null freed-stack jump
}

@test "a crash handler hides neither the cause nor the place" {
    assert_cause 'stack overflow' "overflow stackless" "overflow raise" "overflow abort"
    run_vstack --no-source core
    assert_contains "$output" "took it in a signal handler that interrupted sink<"
    assert_cause 'stack overflow' "thread-overflow kill"
    run_vstack --no-source core
    [[ $output == *"Note: thread "*" is in a signal handler that interrupted sink<"* ]] || fail "$output"
}

@test "the fault that a crash handler caught has its code and address" {
    [[ $(uname -m) == aarch64 ]] || need_resume_flag
    for way in "null return" "null info" "thread-null info"; do
        assert_caught "$way" '{signal: "SIGSEGV", code: "SEGV_MAPERR", address: "0x18", sender: null}'
        assert_json '.processes[0] | .crash.code == "SI_TKILL" and .crash.caught.tid == .threads[0].tid'
    done
    for file in core "$DUMP"; do
        run_vstack --no-source "$file"
        assert_equal "${lines[2]}" "  Caught first: SIGSEGV, nothing is mapped at address 0x18 (SEGV_MAPERR)"
    done
}

@test "a handler without SA_SIGINFO leaves the address of a page fault" {
    need_resume_flag
    for way in "null raise" "null abort" "null faulty" "thread-null kill"; do
        assert_caught "$way" '{signal: null, code: null, address: "0x18", sender: null}'
    done
    assert_json '.processes[0] | .crash.caught.tid == .threads[1].tid'
    run_vstack --no-source core
    assert_contains "$output" "Caught first: a page fault at address 0x18"
}

@test "other faults that a handler caught, also in a 32-bit program" {
    need_resume_flag
    assert_caught "garbled info" '{signal: "SIGSEGV", code: "SI_KERNEL", address: null, sender: null}'
    die trap info
    dump --no-source core
    assert_json '.processes[0].crash.caught | .signal == "SIGILL" and .code == "ILL_ILLOPN" and .address'
    need_compiler g++ -m32
    build_as narrow stacks/die.cc "${HARDENED[@]}" -m32
    PROGRAM=$BIN/narrow
    assert_caught "null info" '{signal: "SIGSEGV", code: "SEGV_MAPERR", address: "0x18", sender: null}'
    assert_caught "null raise" '{signal: null, code: null, address: "0x18", sender: null}'
}

@test "a fault that the program survived is not taken for a later signal" {
    need_arch x86_64
    for way in "stale-fault raise" "stale-fault info" "assert info" "abort return"; do
        assert_caught "$way" null
    done
}

@test "a signal from outside keeps its sender through a handler" {
    spawn prlimit --core=unlimited "$PROGRAM" wait info
    wait_until grep -qx waiting "/proc/$PID/comm"
    local sender=$BASHPID
    kill -ABRT "$PID"
    await_core
    run_vstack --no-source core
    assert_contains "$output" "Caught first: SIGABRT, sent with kill by process $sender (SI_USER)"
}

@test "a handler that interrupted an inlined call names that call" {
    build_as inlined stacks/die.cc -w
    PROGRAM=$BIN/inlined
    die inlined raise
    run_vstack core
    assert_contains "$output" "a signal handler that interrupted store_inlined"
}

@test "a fault inside a handler is placed there" {
    die null faulty
    run_vstack --no-source core
    assert_contains "$output" "took it in on_crash"
}

@test "the system call that seccomp refused" {
    assert_cause 'seccomp forbids the system call getppid' seccomp
}

@test "the cause does not depend on --depth" {
    die throw
    dump --no-source --depth 1 core
    assert_json '.processes[0].crash.message == $wanted' --arg wanted "$EXCEPTION"
}

@test "a static program, with and without symbols" {
    need_arch x86_64
    build_as static stacks/die.cc "${HARDENED[@]}" -static-pie
    PROGRAM=$BIN/static
    die assert
    run_vstack core
    assert_contains "$output" "took it in check_stock"
    PROGRAM=$PWD/stripped
    strip -o "$PROGRAM" "$BIN/static"
    assert_cause ".*Assertion .items > 0' failed[.]" assert
    assert_cause '.* of type depot::Empty<int>' throw
    assert_cause null stale-abort abort-in-catch
}

@test "dumps of many hosts keep different causes apart" {
    die assert
    dump --no-source core
    jq '.host.name = "a"' "$DUMP" >a.json
    jq '.host.name = "b" | .processes[0].crash.message = "another \u001b[2J"' "$DUMP" >b.json
    run_vstack a.json b.json
    assert_contains "$output" "Assertion"
    assert_contains "$output" "Cause: another"
    refute_contains "$output" $'\e'
}
