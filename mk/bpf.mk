# clang compiles the task iterator's programs to one BPF object for all architectures, which the assembler embeds.

CLANG ?= clang
BPF_FLAGS = -target bpf -mcpu=v3 -ffreestanding -std=gnu11 -Wall -Wextra $(if $(WERROR),-Werror) \
	$(shell $(PKG_CONFIG) --cflags-only-I libbpf)
TASK_OBJECT := $(BUILD)/lib/capture/bpf/tasks.bpf.o

ifneq ($(ITERATOR),)
VS_CPPFLAGS += -DVS_TASK_OBJECT='"$(TASK_OBJECT)"'
$(BUILD)/lib/capture/bpf/task_object.o: $(TASK_OBJECT)
$(BUILD)/lib/capture/bpf/task_object.o: VS_CFLAGS += -fno-lto
endif

# -g gives the BTF that relocation needs.
$(TASK_OBJECT): lib/capture/bpf/tasks.bpf.c lib/capture/bpf/task_record.h | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-compilation-dir=. -c -o $@ $<
