# `make test-runtimes` runs the tests of each runtime against the whole range of its versions, from conda-forge.
# A row is RUNTIME:PACKAGE,PACKAGE... Its environment is made once, below RUNTIME_CACHE. Then tests/live/runtimes/RUNTIME*.bats
# run with VSTACK_RUNTIME set to that folder; without it, they use what Debian has installed.

RUNTIME_CACHE ?= $(HOME)/.cache/vstack-test-runtimes

RUNTIME_ROWS += $(foreach v,3.8 3.9 3.10 3.11 3.12 3.13 3.14,python:python=$(v)) python:python-freethreading=3.14
RUNTIME_ROWS += $(foreach v,8 11 17 20 21 23 24 25,java:openjdk=$(v))
RUNTIME_ROWS += $(foreach v,18 20 22 24,node:nodejs=$(v))
RUNTIME_ROWS += $(foreach v,1.19 1.20 1.21 1.22 1.23 1.24 1.25 1.26,go:go-nocgo=$(v))

.PHONY: test-runtimes
test-runtimes: $(PROGRAM)
	@set -e; for row in $(RUNTIME_ROWS); do \
		packages=$${row#*:}; folder=$(RUNTIME_CACHE)/$$(echo $$packages | tr =, --); \
		echo "# $$packages"; \
		[ -d $$folder ] || micromamba create -qy -p $$folder --override-channels -c conda-forge $$(echo $$packages | tr , ' '); \
		VSTACK=$(abspath $(PROGRAM)) VSTACK_RUNTIME=$$folder bats tests/live/runtimes/$${row%%:*}*.bats; \
	done

.PHONY: record-python
record-python: $(BUILD)/tests/offline/python/recorder
	tests/offline/python/record $< $(NAME) $(FOLDER)

$(BUILD)/tests/offline/python/recorder: $(BUILD)/tests/offline/python/recorder.o $(ARCHIVE)
	$(CC) $(VS_CFLAGS) $(LDFLAGS) -o $@ $^ $(VS_LIBS)
