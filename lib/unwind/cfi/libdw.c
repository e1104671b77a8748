/* Call frame information through libdw. */
#include "cfi.h"
#include "expression.h"

#include <dwarf.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 256
};

/* The Elf is our own, because libdw changes the one that it reads and names are looked up on other threads. */
struct vs_libdw_tables {
    bool opened, sought_debug_frame;
    Elf *elf, *debug_elf;
    char *debug_image;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame, *debug_frame;
};

void vs_libdw_destroy(struct vs_libdw *libdw)
{
    VS_EACH (tables, &libdw->by_module) {
        if (tables->eh_frame)
            dwarf_cfi_end(tables->eh_frame);
        dwarf_end(tables->dwarf);
        elf_end(tables->debug_elf);
        free(tables->debug_image);
        elf_end(tables->elf);
    }
    free(libdw->by_module.items);
}

static struct vs_libdw_tables *tables_of(struct vs_libdw *libdw, const struct vs_module *module)
{
    while (libdw->by_module.count <= module->index)
        VS_PUSH(&libdw->by_module, (struct vs_libdw_tables){0});
    struct vs_libdw_tables *tables = &libdw->by_module.items[module->index];
    if (tables->opened)
        return tables;
    tables->opened = true;
    tables->elf = elf_memory((char *)module->image.data, module->image.size);
    tables->eh_frame = tables->elf ? dwarf_getcfi_elf(tables->elf) : NULL;
    return tables;
}

#define SECTION_NAMES "\0.debug_frame"
/* Defines a function that makes an ELF image of one section. libdw would unpack all the debug info of a real file. */
#define DEFINE_WRAP(bits) \
    static char *wrap_##bits(const GElf_Ehdr *model, struct vs_bytes section, size_t *size) \
    { \
        struct image { \
            Elf##bits##_Ehdr header; \
            Elf##bits##_Shdr sections[3]; \
            char names[sizeof SECTION_NAMES]; \
        } *image = vs_calloc(1, *size = sizeof *image + section.size); \
        *image = (struct image){ \
            {.e_type = ET_DYN, \
             .e_machine = model->e_machine, \
             .e_version = EV_CURRENT, \
             .e_shoff = offsetof(struct image, sections), \
             .e_ehsize = sizeof image->header, \
             .e_shentsize = sizeof *image->sections, \
             .e_shnum = VS_COUNT(image->sections), \
             .e_shstrndx = 1}, \
            {[1] = {.sh_type = SHT_STRTAB, \
                    .sh_offset = offsetof(struct image, names), \
                    .sh_size = sizeof image->names}, \
             [2] = {.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof *image, .sh_size = section.size}}, \
            SECTION_NAMES}; \
        memcpy(image->header.e_ident, model->e_ident, EI_NIDENT); \
        memcpy(image + 1, section.data, section.size); \
        return (char *)image; \
    }
DEFINE_WRAP(32)
DEFINE_WRAP(64)

void vs_libdw_add_debug_frame(struct vs_libdw *libdw, const struct vs_module *module, struct vs_bytes section)
{
    struct vs_libdw_tables *tables = tables_of(libdw, module);
    GElf_Ehdr header;
    size_t size;
    tables->sought_debug_frame = true;
    if (!section.size || !gelf_getehdr(module->elf, &header))
        return;
    tables->debug_image = (vs_image_is_64bit(module->image) ? wrap_64 : wrap_32)(&header, section, &size);
    tables->debug_elf = elf_memory(tables->debug_image, size);
    tables->dwarf = tables->debug_elf ? dwarf_begin_elf(tables->debug_elf, DWARF_C_READ, NULL) : NULL;
    tables->debug_frame = tables->dwarf ? dwarf_getcfi(tables->dwarf) : NULL;
}

bool vs_libdw_sought_debug_frame(struct vs_libdw *libdw, const struct vs_module *module)
{
    return tables_of(libdw, module)->sought_debug_frame;
}

/* The row of the table that covers `pc`, on the heap; or NULL. */
static Dwarf_Frame *row_at(struct vs_libdw *libdw, const struct vs_loaded_module *loaded, uint64_t pc)
{
    const struct vs_libdw_tables *tables = tables_of(libdw, loaded->module);
    Dwarf_Frame *row = NULL;
    if (tables->eh_frame && dwarf_cfi_addrframe(tables->eh_frame, pc - loaded->bias, &row) == 0)
        return row;
    if (tables->debug_frame && dwarf_cfi_addrframe(tables->debug_frame, pc - loaded->bias, &row) == 0)
        return row;
    return NULL;
}

bool vs_libdw_covers(struct vs_libdw *libdw, const struct vs_loaded_module *loaded, uint64_t pc)
{
    VS_AUTOFREE Dwarf_Frame *row = row_at(libdw, loaded, pc);
    return row;
}

/* VS_OUTERMOST stands for a register that the row leaves undefined. */
static enum vs_outcome caller_value(Dwarf_Frame *row, int number, struct vs_expression expression,
                                    struct vs_unwind_step *step, uint64_t *value)
{
    Dwarf_Op room[3], *operations, unchanged = {.atom = DW_OP_regx, .number = (Dwarf_Word)number};
    if (dwarf_frame_register(row, number, room, &operations, &expression.count) != 0)
        return VS_NO_RULE;
    if (!expression.count && operations)
        return VS_OUTERMOST;
    expression.operations = expression.count ? operations : &unchanged;
    expression.count = VS_MAX(expression.count, 1);
    enum vs_outcome outcome = vs_expression_evaluate(&expression, step, value);
    uint8_t last = expression.operations[expression.count - 1].atom;
    if (outcome != VS_STEPPED || last == DW_OP_stack_value || last == DW_OP_regx)
        return outcome;
    return vs_step_read_word(step, *value, value) ? VS_STEPPED : VS_NO_MEMORY;
}

enum vs_outcome vs_libdw_step(struct vs_libdw *libdw, const struct vs_loaded_module *loaded, uint64_t pc,
                              bool is_return, struct vs_unwind_step *step)
{
    VS_AUTOFREE Dwarf_Frame *row = row_at(libdw, loaded, pc - is_return);
    Dwarf_Op *operations;
    struct vs_expression expression = {.pc = pc};
    if (!row || dwarf_frame_cfa(row, &operations, &expression.count) != 0)
        return VS_NO_RULE;
    expression.operations = operations;
    struct vs_regs *caller = step->caller;
    *caller = (struct vs_regs){0};
    enum vs_outcome outcome = vs_expression_evaluate(&expression, step, &expression.cfa);
    if (outcome == VS_STEPPED)
        outcome = caller_value(row, dwarf_frame_info(row, NULL, NULL, NULL), expression, step, &caller->pc);
    if (outcome != VS_STEPPED)
        return outcome;
    vs_regs_set(caller, step->arch->sp, expression.cfa);
    for (int number = 0; number < step->arch->register_count; number++) {
        uint64_t value;
        if (step->arch->preserved >> number & 1 && caller_value(row, number, expression, step, &value) == VS_STEPPED)
            vs_regs_set(caller, number, value);
    }
    return VS_STEPPED;
}

/* How far above sp the row puts the caller's frame; negative if it goes by another register. */
static int64_t height_of(Dwarf_Frame *row, const struct vs_arch *arch)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(row, &operations, &count) != 0 || count != 1)
        return -1;
    return operations->atom == DW_OP_bregx && operations->number == (Dwarf_Word)arch->sp ? (int64_t)operations->number2
                                                                                         : -1;
}

/* libdw tells only the bounds of a row. An empty frame that the next row makes deeper is an entry, not an epilogue. */
uint64_t vs_libdw_function_start(struct vs_libdw *libdw, const struct vs_loaded_module *loaded, uint64_t pc)
{
    const struct vs_arch *arch = loaded->module->arch;
    int64_t empty = vs_rule_at_entry(arch).cfa_offset, next_height = -1;
    for (int rows = 0; rows < MOST_ROWS; rows++) {
        VS_AUTOFREE Dwarf_Frame *row = row_at(libdw, loaded, pc);
        Dwarf_Addr start;
        if (!row || dwarf_frame_info(row, &start, NULL, NULL) < 0)
            break;
        int64_t height = height_of(row, arch);
        if (height == empty && next_height > empty)
            return start + loaded->bias;
        next_height = height;
        pc = start + loaded->bias - 1;
    }
    return 0;
}
