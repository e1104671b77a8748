# Sums up files of TAP from bats and cmocka: the failures in full, the reasons for skips, and last the count.
# Exits with 1 if a test failed or none passed.

function fail(what) {
    failed++
    failed_in[FILENAME] = 1
    print "FAILED " FILENAME ": " what
}

FNR == 1 { in_failure = 0 }

/^1\.\.[0-9]+$/ { planned[FILENAME] += substr($0, 4) }
/^(not )?ok / { ran[FILENAME]++ }

# cmocka calls a skipped test "not ok N # SKIP name" and has no place for a reason.
/^(not )?ok .*# (skip|SKIP)/ {
    reason = $0
    sub(/^.*# (skip|SKIP) */, "", reason)
    skips[reason == "" ? "no reason given in " FILENAME : reason]++
    skipped++
    in_failure = 0
    next
}

/^ok / {
    passed++
    in_failure = 0
    next
}

/^not ok / {
    fail(substr($0, 8))
    in_failure = 1
    next
}

# A crash or a timeout is a failure even if no test has owned up to one.
/^Bail out!/ {
    if (!(FILENAME in failed_in))
        fail("ended with" substr($0, 10))
    next
}

in_failure { print "    " $0 }

END {
    # A file that ends early with status 0, or holds no test, has not passed.
    for (i = 1; i < ARGC; i++) {
        FILENAME = ARGV[i]
        if (!(FILENAME in failed_in) && (!ran[FILENAME] || ran[FILENAME] < planned[FILENAME]))
            fail("ran " ran[FILENAME] + 0 " of " planned[FILENAME] + 0 " tests")
    }
    for (reason in skips)
        printf "skipped %d: %s\n", skips[reason], reason
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    exit failed || !passed
}
