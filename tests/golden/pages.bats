#!/usr/bin/env bats
# The HTML pages, used in a headless browser.

# Chromium passes descriptors over sockets, which weakens the proofs of other tests.
# bats file_tags=alone

load ../live/helpers

setup() {
    need_program chromium
    cd "$BATS_TEST_TMPDIR" || return
    AWKWARD=$BATS_TEST_DIRNAME/profiles-v1/awkward.json
    DUMPS=$BATS_TEST_DIRNAME/dumps-v1
}

# in_browser ARG... <SCRIPT: opens the page that vstack writes, and runs the script in it; see browser.js.
in_browser() {
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --user-data-dir="$PWD/browser" "--window-size=1200,900")
    ((EUID != 0)) || flags+=(--no-sandbox)
    printf '<script>%s\nwhenLoaded(() => {%s});</script>\n' "$(<"$BATS_TEST_DIRNAME/browser.js")" "$(cat)" >checks.html
    run_vstack "$@" --format html
    sed '/^<title>/r checks.html' <<<"$output" >page.html
    run --separate-stderr timeout 120 chromium "${flags[@]}" --dump-dom "file://$PWD/page.html"
    assert_contains "$output" '<html lang="en">all is well</html>'
}

@test "a flame graph is to scale, zooms in and out, and turns over" {
    in_browser "$AWKWARD" <<'EOF'
        same(["main", "parse", "checksum", "vfs_read"].map(percentWide), [100, 85, 65, 20]);
        hover(box("checksum"));
        same(text("#detail"), "checksum (shop): 65 samples, 65.0%; self 65.0%");
        box("checksum").click();
        same([percentWide("checksum"), box("vfs_read"), one("#reset").disabled], [100, undefined, false]);
        one("#reset").click();
        same(percentWide("checksum"), 65);
        box("vfs_read").click();
        press("Escape");
        same(percentWide("vfs_read"), 20);
        enter("#order", "callees");
        same(box("checksum").offsetTop < box("main").offsetTop, true);
EOF
}

@test "a search counts each stack once, and a thread's lane narrows the graph to it" {
    in_browser "$AWKWARD" <<'EOF'
        enter("#search", "PARSE");
        same([text("#found"), all("#flame .match").length], ["85.0% of samples match", 2]);
        enter("#search", "[(");
        same(text("#found"), "no match");

        const lanes = all("button.lane");
        same(lanes.map(lane => lane.textContent), ["7/7 main\\x0aforged 780.0%", "7/8 <b>late</b>20.0%"]);
        same(lanes.map(lane => lane.querySelector("path").getBBox().x), [0, 3]);
        lanes[1].click();
        same([percentWide("checksum"), percentWide("</" + "script><script>forged=1</" + "script>")], [25, 75]);
        lanes[1].click();
        same(percentWide("checksum"), 65);
EOF
}

@test "a differential flame graph shows growth in red, and what is gone" {
    jq '.tallies |= [.[0] | .count = 600]' "$AWKWARD" >after.json
    in_browser diff "$AWKWARD" after.json <<'EOF'
        const tint = name => {
            const [red, , blue] = getComputedStyle(box(name)).backgroundColor.match(/\d+/g);
            return Math.sign(red - blue);
        };
        same(["checksum", "main", "vfs_read"].map(tint), [1, 0, -1]);
        hover(box("checksum"));
        same(text("#detail"), "checksum (shop): 65.0% before, 100.0% after, +35.0 points");
        same(text("td.key"), "checksum");
        enter("#widths", "after");
        same([percentWide("checksum"), box("vfs_read")], [100, undefined]);
EOF
}

@test "a profile without samples makes a page that says so" {
    jq '.tallies = [] | .threads = []' "$AWKWARD" >empty.json
    in_browser empty.json <<<'same([text("#detail"), all("button.lane").length], ["No samples.", 0]);'
}

@test "a stack of 20,000 frames is drawn" {
    jq '.stacks[0] = [2] + [range(20000) | 1] + [0]' "$AWKWARD" >deep.json
    in_browser deep.json <<<'same(percentWide("checksum"), 65);'
}

@test "a dump's page has the verdict, a graph that leads to the stacks, and a search" {
    jq '(.. | objects | select(.name == "audit")).name = "\u001b[<forged>\n"' "$DUMPS/deadlock.json" >dump.json
    in_browser dump.json <<'EOF'
        same(text("section.proven .sgr31").startsWith("DEADLOCK (proven"), true);
        same(arrows(), ['3 threads "worker-*" > 4713 "debit"', '4713 "debit" > 4714 "credit"',
                        '4714 "credit" > 4713 "debit"', '4717 "worker-2" > 4714 "credit"']);
        same(all(".box.proven").length, 2);

        const visible = () => all(".group:not([hidden])[open] summary .sgr1").map(title => title.textContent);
        enter("#search", "checksum");
        same([text("#found"), visible()], ["1 thread matches", ['Thread 4721 "\\x1b[<forged>\\x0a"']]);
        one("#unfold").click();
        one("#unfold").click();
        all(".box.proven")[1].click();
        same(visible(), ['Thread 4714 "credit"']);
EOF
}

@test "the graph follows waits through processes, to locks without a holder and out of the dump" {
    jq -n 'def thread($tid; $wait): {$tid, name: "t", state: "S", unmoved: true, wait: ({kind: "mutex"} + $wait)};
        def held($pid; $tid): {key: "\($pid)/\($tid)", ownership: "known", owners: [{$pid, $tid}]};
        {format: "vstack-dump", version: 1, processes: [
            {pid: 10, name: "a", threads: [thread(10; held(20; null)), thread(11; held(10; 10))]},
            {pid: 20, name: "b", threads: [thread(20; held(10; null))]},
            {pid: 30, name: "c", threads: [thread(30; held(30; 30)), thread(31; held(99; 99)),
                                           thread(32; {key: "k", object: "lost", ownership: "exited"})]}]}' >dump.json
    in_browser dump.json <<'EOF'
        same(arrows(), ['10 "t" > 20 "t"', '11 "t" > 10 "t"', '20 "t" > PID 10 a', '30 "t" > 30 "t"',
                        '31 "t" > thread 99', '32 "t" > mutex lost', 'PID 10 a > 10 "t"']);
EOF
}
