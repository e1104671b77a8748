# `make test` runs everything; `make test TESTS="plain tests/live/faults.bats"` passes its words to tests/run.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(shell find tests/unit -name '*.c'))

.PHONY: test test-programs
test:
	@tests/run $(TESTS)

test-programs: $(PROGRAM) $(UNIT_TESTS)
