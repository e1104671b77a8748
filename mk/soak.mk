# `make soak` dumps a self-checking process DUMPS times, killing vstack at random, and fails on any sign of harm.
# `make false-alarms` dumps healthy programs, busy and idle, ALARM_DUMPS times each, and fails on a false alarm.

DUMPS ?= 10000
SEED ?= 1
ALARM_DUMPS ?= 1000
ALARM_RUNS := build/soak/healthy:loaded apache:trickle \
	$(foreach server,mariadb postgres nginx apache,$(server):loaded $(server):idle)

.PHONY: soak false-alarms
soak: $(PROGRAM) build/soak/patient build/soak/forbid
	@python3 tests/soak/soak.py --dumps $(DUMPS) --seed $(SEED) $(abspath $(PROGRAM)) build/soak/patient \
		build/soak/forbid

false-alarms: $(PROGRAM) build/soak/healthy
	@for run in $(ALARM_RUNS); do tests/soak/false_alarms $(PROGRAM) $${run%:*} $(ALARM_DUMPS) $${run#*:} || exit; done

build/soak/healthy: $(addprefix tests/targets/waits/,healthy.c scene.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -pthread -Itests/targets -o $@ $<

build/soak/forbid: tests/targets/observe/forbid.c
	@mkdir -p $(@D)
	$(CC) -O2 -o $@ $< -lseccomp

build/soak/patient: $(addprefix tests/targets/faults/,patient.c bulk.c calls.c signals.c patient.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -pthread -fno-optimize-sibling-calls -o $@ $(filter %.c,$^)
