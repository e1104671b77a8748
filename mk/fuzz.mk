# `make fuzzers` builds tests/fuzz/NAME.c to build/fuzz/tests/fuzz/NAME. `make fuzz` also runs each for FUZZ_SECONDS,
# keeping what it learns in build/fuzz/corpus. FUZZERS="NAME..." picks some.

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 10
FUZZ_BUILD := build/fuzz
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_RUNS := $(FUZZERS:%=fuzz-%)

.PHONY: fuzz fuzzers $(FUZZ_RUNS)
fuzz: $(FUZZ_RUNS)

fuzzers:
	@$(MAKE) --no-print-directory CC=clang CFLAGS='$(FUZZ_CFLAGS)' BUILD=$(FUZZ_BUILD) \
		$(FUZZERS:%=$(FUZZ_BUILD)/tests/fuzz/%)

$(FUZZ_RUNS): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/tests/fuzz/$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 -print_funcs=0 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*)

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(ARCHIVE)
	$(CC) $(VS_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(VS_LIBS)
