# `make soak` dumps a self-checking process DUMPS times, killing vstack at random, and fails on any sign of harm.
# `make false-alarms` dumps healthy, busy programs 1,000 times each, and fails on a proven finding.

DUMPS ?= 10000
SEED ?= 1

.PHONY: soak false-alarms
soak: $(PROGRAM) build/soak/patient build/soak/forbid
	@python3 tests/soak/soak.py --dumps $(DUMPS) --seed $(SEED) $(abspath $(PROGRAM)) build/soak/patient \
		build/soak/forbid

false-alarms: $(PROGRAM) build/soak/healthy
	@for subject in build/soak/healthy mariadb postgres; do tests/soak/false_alarms $(PROGRAM) $$subject 1000 || exit; done

build/soak/healthy: $(addprefix tests/targets/waits/,healthy.c scene.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -pthread -Itests/targets -o $@ $<

build/soak/forbid: tests/targets/observe/forbid.c
	@mkdir -p $(@D)
	$(CC) -O2 -o $@ $< -lseccomp

build/soak/patient: $(addprefix tests/targets/faults/,patient.c bulk.c calls.c signals.c patient.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -pthread -fno-optimize-sibling-calls -o $@ $(filter %.c,$^)
