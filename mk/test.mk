# `make test` runs everything; `make test TESTS="plain tests/live/waits/locks.bats"` passes its words to tests/run.
# `make check` runs only what needs no live target.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(shell find tests/unit -name '*.c'))

.PHONY: check test test-programs
check:
	@tests/run plain offline

test:
	@tests/run $(TESTS)

test-programs: $(PROGRAM) $(UNIT_TESTS)
