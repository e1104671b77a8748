#!/usr/bin/env bats
# The HTML pages, used in Chromium at the widths of a desktop and a phone. The tests themselves are in tests/pages.

# Chromium passes descriptors over sockets, which weakens the proofs of other tests.
# bats file_tags=alone

load ../helpers

setup() {
    need_program chromium chromedriver
    /usr/bin/python3 -c 'import selenium' 2>/dev/null || skip "needs python3-selenium"
}

in_browser() {
    env -C "$TOP/tests/pages" VSTACK="$VSTACK" TMPDIR="$BATS_TEST_TMPDIR" /usr/bin/python3 -B -m unittest "$1" 3>&-
}

@test "a dump's page: search, lists, copying, the graph, tasks, runtimes, arguments and a crash" {
    in_browser dumps
}

@test "a fleet's page: findings, odd hosts, and the hosts of each stack" {
    in_browser fleets
}

@test "a profile's page: the flame graph, the timeline, Back, and a comparison" {
    in_browser profiles
}

@test "all text has enough contrast in light and dark, and only links look like links" {
    in_browser colours
}
