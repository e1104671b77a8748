# `make -j2 -k lint` checks every file that changed since it last passed; `make lint FILES="a.c b.bats"` only those.

NOT_TEXT := -not -name '*.xz' -not -name '*.zst' -not -name '*.gz'
FILES ?= $(sort $(wildcard vstack.c .ci/run) \
	$(shell find $(wildcard demo include lib tests scripts examples man completions) -type f \
		-not -path 'tests/fuzz/seeds/*' -not -path 'tests/golden/*/*' -not -name '*.pyc' $(NOT_TEXT)))
LINT := build/lint
# How many steps clang's analyzer may take in one function; its own default. A tenth of it is five times as fast.
ANALYZER_NODES ?= 225000

with_interpreter = $(shell awk '/^.!.*[\/ ]($(1))$$/ { print FILENAME } { nextfile }' $(FILES) /dev/null)
stamps = $(patsubst %,$(LINT)/%.$(1),$(2))

define stamp
@mkdir -p $(@D) && touch $@
endef

.PHONY: lint layers
ifneq ($(filter lint,$(MAKECMDGOALS)),)
FILES := $(FILES)
PYTHON_FILES := $(sort $(filter %.py,$(FILES)) $(call with_interpreter,python3))
lint: $(call stamps,format,$(filter %.c %.h %.cc,$(FILES))) \
	layers \
	$(call stamps,shellcheck,$(sort $(filter %.bash %.bats %.sh,$(FILES)) $(call with_interpreter,sh|bash))) \
	$(call stamps,flake8,$(PYTHON_FILES)) \
	$(call stamps,mypy,$(filter-out tests/targets/%,$(PYTHON_FILES))) \
	$(call stamps,eslint,$(filter %.js,$(filter-out tests/targets/%,$(FILES)))) \
	$(call stamps,groff,$(filter man/%.1 man/%.5 man/%.7,$(FILES))) \
	$(call stamps,tidy,$(filter %.c,$(FILES)))
endif

$(LINT)/%.format: % .clang-format
	@clang-format --dry-run --Werror $<
	$(stamp)

layers:
	@scripts/check-layers

$(LINT)/%.shellcheck: %
	@shellcheck $(if $(filter %.bash,$<),--shell=bash) $<
	$(stamp)

$(LINT)/%.flake8: % .flake8
	@flake8 $<
	$(stamp)

$(LINT)/%.mypy: %
	@MYPYPATH=$(<D) mypy --strict --no-error-summary --cache-dir=$(LINT)/mypy/$(<D) $<
	$(stamp)

# Only Debian's own build of Node.js looks there by itself.
$(LINT)/%.eslint: % .eslintrc.json
	@NODE_PATH=/usr/share/nodejs eslint --format unix $<
	$(stamp)

# groff exits with 0 whatever it warns of.
$(LINT)/%.groff: %
	@! groff -t -man -Tutf8 -ww -z $< 2>&1 | grep .
	$(stamp)

# The kernel's names for its types and members are reserved ones, and its helpers return pointers as numbers.
$(LINT)/%.bpf.c.tidy: %.bpf.c .clang-tidy
	@clang-tidy --quiet --checks=-bugprone-reserved-identifier,-cert-dcl37-c,-cert-dcl51-cpp,-performance-no-int-to-ptr \
		$< -- $(BPF_FLAGS) -g -fno-caret-diagnostics
	$(stamp)

$(LINT)/%.tidy: % .clang-tidy $(shell find include lib tests -name '*.h' -o -name .clang-tidy)
	@clang-tidy --quiet $< -- $(VS_CPPFLAGS) -Itests/targets -std=gnu11 $(WARNINGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	$(stamp)
