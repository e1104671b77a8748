# `make static` builds one file that needs no library at run time. Under VS_STATIC the code uses neither dlopen nor NSS;
# the linker warns of both, and that fails the build. `make static-notices` collects the licences of what went in.

STATIC_BUILD ?= build/static

.PHONY: static static-notices
static:
	$(MAKE) STATIC=1 BUILD=$(STATIC_BUILD) PROGRAM=$(STATIC_BUILD)/vstack

static-notices: static
	scripts/list-notices $(STATIC_BUILD)/link.map >$(STATIC_BUILD)/NOTICES

ifdef STATIC
# libdw asks for libbz2, which its package does not bring and only code that vstack leaves out would use.
STATIC_LIBS = $(filter-out -lbz2,$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)))
VS_CPPFLAGS += -DVS_STATIC
VS_CFLAGS += -fstack-protector-strong
# Not -static-pie: Debian's static libunwind is not position-independent.
VS_LIBS = -static -Wl,--fatal-warnings,-z,relro,-z,now,-Map=$(BUILD)/link.map \
	-Wl,--start-group $(BPF_LIBS) $(STATIC_LIBS) $(ARCHIVE) -Wl,--end-group -liberty $(UNISTRING_LIBS) -lm -lrt $(LDLIBS)
endif
