# `make soak` dumps a self-checking process DUMPS times, killing vstack at random, and fails on any sign of harm.

DUMPS ?= 10000
SEED ?= 1

.PHONY: soak
soak: $(PROGRAM) build/soak/patient
	@python3 tests/soak/soak.py --dumps $(DUMPS) --seed $(SEED) $(abspath $(PROGRAM)) build/soak/patient

build/soak/patient: $(addprefix tests/targets/faults/,patient.c calls.c signals.c patient.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -pthread -fno-optimize-sibling-calls -o $@ $(filter %.c,$^)
