# `make bench-profile` measures vstack profile beside perf, and vstack count beside strace -c, and fails if a goal is
# missed. PARTS="report slowdown count" picks some of it.

.PHONY: bench-profile
bench-profile: $(PROGRAM) build/bench/load
	@python3 -B tests/bench/observing.py --vstack $(abspath $(PROGRAM)) $(PARTS)
