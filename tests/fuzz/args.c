/*
 * The reader of arguments, on this fuzzer's own code and debug info. The input is a list of changes to the latter: a
 * section, an offset, a count and that many bytes. It also serves as the registers and as all of the memory.
 */
#include "vstack/symbol/args.h"
#include "symbol/values/print.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unistr.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    REACH = 1 << 13, /* this file is linked first, so its unit is at the start of each section */
    FRAMES = 24,
    FRAME_SPACING = 61
};
static const char *const section_names[] = {".debug_info", ".debug_abbrev",      ".debug_loclists", ".debug_rnglists",
                                            ".debug_addr", ".debug_str_offsets", ".debug_str",      ".debug_line"};

struct self {
    struct vs_modules *modules;
    struct vs_address_space *space;
    struct section {
        uint8_t *bytes, original[REACH];
        size_t size;
    } sections[VS_COUNT(section_names)];
};

/* The module is mapped privately, so the changes reach no file. */
static struct self *open_self(void)
{
    static struct self self;
    if (self.space)
        return &self;
    self.modules = vs_modules_new(NULL);
    assert(!vs_space_open(self.modules, getpid(), getpid(), &self.space));
    const struct vs_module *module = vs_space_module(self.space, (uintptr_t)open_self)->module;
    for (size_t i = 0; i < VS_COUNT(section_names); i++) {
        struct vs_bytes bytes = vs_module_section(module, section_names[i], NULL);
        struct section *section = &self.sections[i];
        *section = (struct section){(uint8_t *)bytes.data, .size = VS_MIN(bytes.size, (size_t)REACH)};
        size_t lead = (uintptr_t)bytes.data % (size_t)getpagesize();
        assert(bytes.size && mprotect(section->bytes - lead, lead + section->size, PROT_READ | PROT_WRITE) == 0);
        memcpy(section->original, section->bytes, section->size);
    }
    return &self;
}

static void change(struct self *self, struct vs_bytes input)
{
    for (struct section *section = self->sections; section < self->sections + VS_COUNT(section_names); section++)
        memcpy(section->bytes, section->original, section->size);
    for (size_t at = 0, length; at + 4 < input.size; at += 4 + length) {
        struct section *section = &self->sections[input.data[at] % VS_COUNT(section_names)];
        size_t offset = vs_bytes_word(input, at + 1, 2) % section->size;
        length = VS_MIN((size_t)input.data[at + 3] % 16, VS_MIN(input.size - at - 4, section->size - offset));
        memcpy(section->bytes + offset, input.data + at + 4, length);
    }
}

static size_t read_input(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct vs_bytes *input = context;
    size_t offset = input->size ? address % input->size : 0, length = VS_MIN(size, input->size - offset);
    if (length)
        memcpy(buffer, input->data + offset, length);
    return length;
}

/* Returns how many values are known. */
static size_t check_args(const struct vs_args *args)
{
    size_t known = 0;
    for (; args; args = args->inner)
        VS_EACH (arg, args) {
            assert(arg->name && (!arg->value || (arg->type && strlen(arg->value) < VS_PRINTED_SIZE)));
            known += arg->value != NULL;
        }
    return known;
}

/* Few strings occur among this file's own arguments, so the input is also printed as each kind. */
static void print_strings(const struct vs_memory *memory)
{
    static const struct vs_type character = {.kind = VS_TYPE_CHARACTER, .size = 1};
    static const enum vs_type_kind kinds[] = {VS_TYPE_POINTER, VS_TYPE_STRING, VS_TYPE_COW_STRING,
                                              VS_TYPE_LIBCXX_STRING};
    for (size_t i = 0; i < VS_COUNT(kinds); i++) {
        struct vs_type type = {.kind = kinds[i], .size = 8, .target = &character, .length_offset = 8};
        struct vs_value_location location = vs_location_in_memory(0);
        struct vs_printed printed;
        if (vs_print_value(&type, &location, memory, &printed))
            assert(strlen(printed.text) == printed.length && !strpbrk(printed.text, "\033\n\r") &&
                   !u8_check((const uint8_t *)printed.text, printed.length));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct self *self = open_self();
    struct vs_bytes input = {data, size};
    change(self, input);
    struct vs_arena *arena = vs_arena_new();
    struct vs_symbolizer *symbolizer =
        vs_symbolizer_new(arena, NULL, self->modules, &(struct vs_symbol_options){.source = true});
    struct vs_frame frames[FRAMES];
    struct vs_regs regs[FRAMES];
    for (size_t i = 0; i < FRAMES; i++) {
        uint64_t pc = (uintptr_t)LLVMFuzzerTestOneInput + (i + size % FRAMES) * FRAME_SPACING + 1;
        regs[i] = (struct vs_regs){.pc = pc};
        for (int number = 0; number < VS_MAX_REGISTERS; number++)
            vs_regs_set(&regs[i], number, vs_bytes_word(input, i + (size_t)number, 8));
        frames[i] = (struct vs_frame){.pc = pc,
                                      .location = vs_symbolizer_location(symbolizer, self->space, pc, i % 2),
                                      .regs = &regs[i],
                                      .method = VS_METHOD_CFI,
                                      .is_return = i % 2};
    }
    vs_symbolizer_add_source(symbolizer);

    struct vs_arg_reader *reader = vs_arg_reader_new(symbolizer);
    struct vs_memory memory = {read_input, &input};
    vs_args_read(reader, self->space, (struct vs_frames){frames, FRAMES}, &memory);
    size_t known = 0;
    for (size_t i = 0; i < FRAMES; i++)
        known += check_args(frames[i].args);
    assert(size || known);
    print_strings(&memory);
    vs_arg_reader_free(reader);
    vs_symbolizer_free(symbolizer);
    vs_arena_free(arena);
    return 0;
}
