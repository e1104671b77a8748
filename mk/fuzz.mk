# `make fuzzers` builds tests/fuzz/NAME.c to build/sanitize/tests/fuzz/NAME. `make fuzz` also runs each for FUZZ_SECONDS,
# keeping what it learns in build/sanitize/corpus. FUZZERS="NAME..." picks some.

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 10
FUZZ_BUILD := build/sanitize
# The sanitized tests use the same objects. clang builds them, as gcc's UBSan ignores log_path beside ASan.
SANITIZED = $(MAKE) --no-print-directory CC=clang BUILD=$(FUZZ_BUILD) PROGRAM=$(FUZZ_BUILD)/vstack \
	CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
FUZZ_RUNS := $(FUZZERS:%=fuzz-%)

.PHONY: fuzz fuzzers sanitized $(FUZZ_RUNS)
fuzz: $(FUZZ_RUNS)

fuzzers:
	+@$(SANITIZED) $(FUZZERS:%=$(FUZZ_BUILD)/tests/fuzz/%)

sanitized:
	+@$(SANITIZED) test-programs

$(FUZZ_RUNS): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/tests/fuzz/$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 -print_funcs=0 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*)

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(ARCHIVE)
	$(CC) $(VS_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(VS_LIBS)
