#!/usr/bin/env bats
# Which runtime is read in a process that has two.

load ../helpers

# stand_in NAME SYMBOL: a library with the symbol by which a reader knows its runtime, too large for a gap between others.
stand_in() {
    echo "char $2[8], padding[4 << 20];" >"$BATS_TEST_TMPDIR/$1.c"
    build_as "$1.so" "$BATS_TEST_TMPDIR/$1.c" -shared -fPIC
}

@test "a runtime that was loaded later does not hide the first" {
    need_attach
    [[ $(ulimit -s) != unlimited ]] || skip "without a limit on the stack, libraries are mapped from the bottom up"
    stand_in HotSpot gHotSpotVMStructs
    stand_in node v8dbg_SmiTag
    local pair
    for pair in HotSpot:node node:HotSpot; do
        start env LD_PRELOAD="$BIN/${pair%:*}.so $BIN/${pair#*:}.so" sh -c 'echo ready; kill -STOP $$'
        dump "$PID"
        assert_equal "$(query '.processes[0].runtime.name')" "${pair%:*}"
    done
}
