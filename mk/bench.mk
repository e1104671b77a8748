# `make bench` races vstack against gdb and eu-stack, and fails if an answer is partial or a goal is missed.
# PARTS="few pause" picks some of it. EU_STACK=PATH adds another build of eu-stack, such as conda-forge's; one that was
# installed by `micromamba create -p build/elfutils -c conda-forge elfutils` is found without it.

EU_STACK ?= $(wildcard build/elfutils/bin/eu-stack)

.PHONY: bench
bench: $(PROGRAM) $(addprefix build/bench/,crowd floor peak) build/soak/forbid
	@python3 -B tests/bench/bench.py --vstack $(abspath $(PROGRAM)) $(EU_STACK:%=--eu-stack %) $(PARTS)

build/bench/laden: tests/targets/names/ballast.S tests/bench/crowd.c
	$(CC) -D_GNU_SOURCE -O2 -g -gz -pthread -fno-optimize-sibling-calls -fno-ipa-icf -DMEBIBYTES=400 \
		-DFILLING='"$(shell $(CC) -print-file-name=libc.so.6)"' -o $@ $^

build/bench/floor: tests/bench/floor.c $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(VS_CPPFLAGS) $(VS_CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(VS_LIBS)

build/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -pthread -fno-optimize-sibling-calls -fno-ipa-icf $(WARNINGS) -o $@ $<
