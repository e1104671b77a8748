#!/usr/bin/env bats
# The first screen of the text: what it leaves out, what it never cuts, and in which order it comes.

# shellcheck disable=SC2016 # the dollars are jq's

load ../live/helpers
load golden

CLASS='warehouse_management::inventory_replication::EventuallyConsistentPartitionCoordinator<std::map<int, long> >'

setup() {
    cd "$BATS_TEST_DIRNAME/dumps-v1" || return
}

# edited FILE FILTER [ARG]...: the text of a dump that jq has changed. Without findings, the verdict is made anew.
edited() {
    jq --arg class "$CLASS" "$JQ_PRELUDE"'
        def at($tid): threads | select(.tid == $tid);
        def only($tids): .findings = [] | .processes[0].threads |= map(select(.tid | IN($tids[])))
            | .processes[0].thread_count = ($tids | length);
        def libc($name): {pc: "0x1", function: $name, module: "/lib/libc.so.6", offset: "0x1", method: "cfi"};
        def own($name): libc($name) | .module = "/bin/bankd";
        '"$2" "$1" >"$BATS_TEST_TMPDIR/edited.json"
    run_vstack "${@:3}" "$BATS_TEST_TMPDIR/edited.json"
}

widest() {
    LC_ALL=C.UTF-8 wc -L <<<"$output"
}

# The functions of the stacks, or the TIDs of the summary's rows, on one line.
frames() {
    awk '$1 ~ /^#[0-9]+$/ { print $2 }' <<<"$output" | xargs
}
rows() {
    awk '/^ *[0-9]+ +[0-9]+  / { print $2 }' <<<"$output" | xargs
}

@test "COLUMNS sets the width, before the terminal does, unless it is no width" {
    run_vstack stacks.json
    local piped=$output narrow
    on_terminal 80 --color never stacks.json
    narrow=$output
    [[ $narrow != "$piped" ]]
    COLUMNS=80 run_vstack stacks.json
    assert_equal "$output" "$narrow"
    SHELL=/bin/sh COLUMNS=80 on_terminal 200 --color never stacks.json
    assert_equal "$output" "$narrow"
    for columns in '' 0 -80 80x 99999999999999999999; do
        COLUMNS=$columns run_vstack stacks.json
        assert_equal "$output" "$piped"
    done
}

@test "at any width, a function keeps its own name and its line, and a lock its name" {
    local long='(threads.frames[] | select(.function == "lock_account")) |= (
            .function = $class + "::merge_batch<" + $class + ">(" + $class + " const&) const"
            | .file = "/src/eventually_consistent_partition_coordinator.cc" | .line = 12345)
        | (threads.wait | select(.object == "accounts").object) = $class + "::registry_mutex" | .findings = []'
    for columns in 72 80 120; do
        COLUMNS=$columns edited deadlock.json "$long"
        (($(widest) <= columns))
        assert_equal "$(grep -cE '^  #2 .*merge_batch.* .*:12345 ' <<<"$output")" 2
        assert_contains "$output" "registry_mutex,"
        COLUMNS=$columns edited deadlock.json "$long" --summary
        (($(widest) <= columns))
        grep -qE '^1 +4713 .*merge_batch' <<<"$output"
    done
    COLUMNS=80 edited deadlock.json "$long" -v
    assert_contains "$output" "$CLASS::merge_batch<$CLASS>($CLASS const&) const"
    assert_contains "$(tr -s ' \n' ' ' <<<"$output")" "mutex $CLASS::registry_mutex"
}

@test "an own name that fills the line sends its source to the next" {
    local name=reconcile_every_partition_of_the_inventory_with_its_replicas_now
    COLUMNS=80 edited deadlock.json "only([4722]) | threads.frames[1].function = \"$name\""
    assert_contains "$output" "  #1  $name"$'\n'
    assert_contains "$output" "bank.c:140"
    (($(widest) <= 80))
    COLUMNS=80 edited deadlock.json "only([4722]) | threads.frames[1].function = \"$name$name\""
    grep -qE '^  #1  reconcile.*\.\.\..*replicas_now  bank.c:140' <<<"$output"
    (($(widest) <= 80))
}

@test "one long name does not cost the other frames the names of their files" {
    COLUMNS=80 edited deadlock.json 'only([4722]) | threads.frames[0] |= (.file = "/src/subprocess.c" | .line = 1955)
        | threads.frames[1].function = "refresh_the_customer_entitlement_cache_from_upstream_service"'
    assert_contains "$output" " subprocess.c:1955"
    assert_contains "$output" refresh_the_customer_entitlement_cache_from_upstream_service
    (($(widest) <= 80))
}

@test "the start of a std::thread is left out, wherever the compiler found the headers" {
    edited deadlock.json 'def header($name; $folder): own($name) | .file = $folder + "/thread" | .line = 1;
        only([4721, 4722])
        | at(4721).frames = [own("audit"), header("std::__invoke<F>", "std::thread::_State_impl<F>::_M_run";
            "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12"), libc("start_thread")]
        | at(4722).frames = [own("retry"), header("std::__1::__invoke<F>", "std::__1::__thread_proxy<F>";
            "/usr/lib/llvm-14/bin/../include/c++/v1"), libc("start_thread")]'
    assert_equal "$(frames)" "audit retry"
}

@test "Rust's frames below main and below a thread's closure are left out" {
    edited deadlock.json 'def std($name): own($name) | .file = "/rustc/5980/library/std/src/rt.rs" | .line = 1;
        only([4721, 4722])
        | at(4721).frames = [own("bank::main"), std("std::rt::lang_start::{{closure}}",
            "<&dyn core::ops::function::Fn<()> as core::ops::function::FnOnce<()>>::call_once",
            "std::rt::lang_start_internal"), own("main"), libc("__libc_start_main")]
        | at(4722).frames = [own("bank::retry"), std("std::panic::catch_unwind"), own("__rust_try"),
            std("<std::sys::thread::unix::Thread>::new::thread_start"), libc("start_thread")]'
    assert_equal "$(frames)" "bank::main bank::retry"
}

@test "a Python thread that waits for a child is placed in the program's own code" {
    edited deadlock.json 'def python($name; $file): own($name) | .language = "python" | .file = $file | .line = 1;
        only([4722]) | threads.frames = [libc("wait4"), python("Popen.wait"; "/usr/lib/python3.11/subprocess.py"),
            python("export"; "/srv/subprocess.py")]' --summary
    grep -qE '^1 +4722 .*  export$' <<<"$output"
}

@test "of the C library, a wait shows only the call that the program made, unless -v is given" {
    edited deadlock.json 'only([4715])'
    assert_equal "$(frames)" "pthread_mutex_lock serve"
    assert_equal "$(grep -c 'folded; -v shows them' <<<"$output")" 1
    edited deadlock.json 'only([4715])' -v
    assert_equal "$(awk '/^  #/ { print $3 }' <<<"$output" | xargs)" \
        "__lll_lock_wait pthread_mutex_lock serve start_thread clone3"
    refute_contains "$output" folded
}

@test "the C library's frames stay where they are the story" {
    edited deadlock.json 'only([4721]) | threads.frames |= [libc("_int_malloc", "malloc")] + .'
    assert_equal "$(frames)" "_int_malloc malloc checksum audit"
    edited deadlock.json 'only([4722]) | threads.frames = [libc("pause"), own("flush"), libc("exit", "__libc_start_main")]'
    assert_equal "$(frames)" "pause flush exit"
    edited deadlock.json 'only([4722]) | threads.frames = [libc("futex_wait", "exit", "__libc_start_main")]'
    assert_equal "$(frames)" "futex_wait exit __libc_start_main"
    edited deadlock.json 'only([4722]) | threads.frames = [libc("pause", "__restore_rt", "malloc"), own("main")]
        | threads.frames[2].method = "signal"'
    assert_equal "$(frames)" "pause __restore_rt malloc main"
    run_vstack core.json
    assert_equal "$(frames)" "raise abort check pause main"
}

@test "without a finding: busy threads, those that are held up, the main thread, and then the idle ones" {
    edited stacks.json 'only([200, 203, 204, range(210; 217)])' --summary
    assert_equal "$(rows)" "203 204 200 210"
    assert_contains "$(head -n 4 <<<"$output")" 'Busy: 203 "jit" used 95% of a CPU, mostly in run_script'
}

@test "a worker that blocks comes before the many in their event loops" {
    edited deadlock.json 'at(4711) as $loop | at(4722) as $sleeper | .findings = [] | .processes[0] as $process
        | .processes = [range(1; 5) as $pid | $process | .pid = $pid | .thread_count = 1
            | .threads = [if $pid == 4 then $sleeper else $loop end | .tid = $pid]]' --summary
    assert_equal "$(rows)" "4 1"
}

@test "a stopped thread is only stopped, whatever it waited for before" {
    edited deadlock.json 'only([4711, 4722]) | threads.state = "T"' --summary
    assert_equal "$(grep -c ' is stopped  ' <<<"$output")" 2
    assert_equal "$(grep -cE '^1 +47.* stopped  ' <<<"$output")" 2
    edited deadlock.json 'only([4711, 4722]) | threads.state = "T"'
    assert_contains "$output" '"mailer": stopped 900ms while in clock_nanosleep'
    refute_contains "$output" polls
}

@test "a note that a finding covers is left to -v, also in a saved dump, and another note stays" {
    local queue='only([4713, 4715, 4716, 4720]) | threads.wait |= (.owners = [] | .ownership = "unrecorded")'
    edited deadlock.json "$queue" --json -o "$BATS_TEST_TMPDIR/saved.json"
    assert_equal "$(jq '.caveats | length' "$BATS_TEST_TMPDIR/saved.json")" 2
    for file in edited saved; do
        run_vstack "$BATS_TEST_TMPDIR/$file.json"
        assert_contains "$output" "3 threads behind mutex accounts, holder unknown"
        assert_equal "$(grep '^Note' <<<"$output")" \
            "Note: 1 thread on mutex accounts+0x40: not analysed, as it records no owner"
    done
    run_vstack -v "$BATS_TEST_TMPDIR/saved.json"
    assert_equal "$(grep -c '^Note' <<<"$output")" 2
}

@test "a hint is given once, and so are the evidence and advice of like findings" {
    edited deadlock.json '.findings += .findings
        | .notices = [range(4) | {message: "notice \(.)", hint: (if . % 2 == 0 then "be root" else null end)}]'
    assert_equal "$(grep -c 'Next: keep this dump' <<<"$output")" 1
    assert_contains "$output" "Evidence and next: as above"
    assert_equal "$stderr" $'vstack: notice 0\nvstack: notice 2\nhint: be root\nvstack: notice 1\nvstack: notice 3'
}

@test "the first line, the census, a finding's rows and the table count the same threads" {
    run_vstack --summary host.json
    assert_contains "${lines[0]}" "11 processes (1 not read), 10 threads"
    assert_contains "${lines[0]}" "; and 1 thread of 1 other process"
    assert_equal "$(awk '/^ *[0-9]+ +[0-9]+  / { sum += $1 } END { print sum }' <<<"$output")" 11
    # An earlier finding names the same three.
    assert_contains "$(grep -A 2 '^PILE-UP.*3 threads behind' <<<"$output")" '3 x "web"'
    run_vstack --state R deadlock.json
    assert_contains "$output" "... and 6 more threads"
    edited deadlock.json 'only([4711, 4722]) | at(4722).exited = true
        | .processes += [.processes[0] | .pid = 9 | .outsider = true | .threads |= [.[0] | .tid = 9]]' -v
    assert_contains "${lines[0]}" "2 threads, RSS 12.4 MiB; and 1 thread of 1 other process"
    assert_contains "$output" "Threads: 1 asleep, 1 exited."
}

@test "a wait does not count for the mark of a cut stack" {
    jq '.frames = [{function: "poll", module: "libc.so.6"}, {function: "[incomplete]", module: "[incomplete]"}]
        | .stacks[] = [0, 1]' ../profiles-v1/wall.json >"$BATS_TEST_TMPDIR/cut.json"
    run_vstack "$BATS_TEST_TMPDIR/cut.json"
    assert_equal "$(sed -n 5p <<<"$output" | xargs | cut -d' ' -f4)" poll
    assert_equal "$(grep -A1 SELF <<<"$output" | xargs | cut -d' ' -f10)" poll
}

@test "a wall-clock profile is headed by where the program waits, and -v keeps the kernel's frames" {
    run_vstack ../profiles-v1/wall.json
    assert_equal "$(sed -n 5,6p <<<"$output" | xargs)" "33.3% 1 futex main 33.0% 1 clock_nanosleep keep_journal"
    refute_contains "$output" hrtimer_nanosleep
    run_vstack diff ../profiles-v1/wall.json ../profiles-v1/wall.json
    refute_contains "$output" __futex_wait
    run_vstack -v ../profiles-v1/wall.json
    assert_contains "$output" "WAITS IN"
    assert_contains "$output" hrtimer_nanosleep
}
