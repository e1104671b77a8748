# Builds ./vstack. Honours CC, CPPFLAGS, CFLAGS, LDFLAGS, PREFIX and DESTDIR.
# BUILD names the folder for objects, PROGRAM the result; WERROR=1 turns warnings into errors.

VERSION := 1.0.0
PREFIX ?= /usr/local
BUILD ?= build/default
PROGRAM ?= vstack
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := libunwind-ptrace libunwind-generic libdw libelf jansson libseccomp libdeflate zlib libzstd liblzma
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wstrict-prototypes \
	-Wmissing-prototypes $(if $(WERROR),-Werror)
VS_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVS_VERSION='"$(VERSION)"' -Iinclude -iquote lib \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null) $(CPPFLAGS)
VS_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
# Linked in: vstack needs a few of its functions, and loading it would add 0.3 ms to every run.
UNISTRING_LIBS ?= -l:libunistring.a
# The BPF task iterator needs clang and libbpf 1.1. `make ITERATOR=` leaves it out, as does an older libbpf.
ITERATOR ?= $(shell $(PKG_CONFIG) --exists 'libbpf < 1.1' 2>/dev/null || echo 1)
ITERATOR := $(ITERATOR)
# Linked in as well, since most runs do not use it.
BPF_LIBS ?= $(if $(ITERATOR),-l:libbpf.a)
# glibc had libdl and librt apart until 2.34.
VS_LIBS = $(BPF_LIBS) $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty $(UNISTRING_LIBS) -lm -ldl -lrt $(LDLIBS)

SOURCES := $(sort $(shell find lib -name '*.c' -not -name '*.bpf.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
ARCHIVE := $(BUILD)/libvstack.a

.PHONY: all clean
all: $(PROGRAM)

$(PROGRAM): $(BUILD)/vstack.o $(ARCHIVE)
	$(CC) $(VS_CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ $(VS_LIBS)

# Members go in by `q`, because files of different layers may share a name.
$(ARCHIVE): $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(VS_CPPFLAGS) $(VS_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(ARCHIVE)
	$(CC) $(VS_CFLAGS) $(LDFLAGS) -o $@ $^ $(VS_LIBS) -lcmocka

clean:
	rm -rf build $(PROGRAM)

.SECONDARY:
-include $(wildcard mk/*.mk) $(shell find $(wildcard $(BUILD)/*.d $(BUILD)/lib $(BUILD)/tests) /dev/null -name '*.d')
