/* A stub has no symbol. It jumps through a slot, and the relocation of that slot says where to. */
#include "spelling.h"
#include "table.h"

#include <string.h>

/* Past any endbr64, bnd prefix or load of the slot's number: jmp *slot(%rip). */
static uint64_t x86_64_slot(struct vs_bytes stub, uint64_t address)
{
    size_t at = vs_bytes_word(stub, 0, 4) == 0xfa1e0ff3 ? 4 : 0;
    at += vs_bytes_word(stub, at, 2) == 0xbb41 ? 6 : 0;
    at += vs_bytes_word(stub, at, 1) == 0xf2;
    if (vs_bytes_word(stub, at, 2) != 0x25ff)
        return 0;
    return address + at + 6 + (uint64_t)(int32_t)vs_bytes_word(stub, at + 2, 4);
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_slot(struct vs_bytes stub, uint64_t address)
{
    uint64_t adrp = vs_bytes_word(stub, 0, 4), ldr = vs_bytes_word(stub, 4, 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = UINT64_C(1) << 20;
    return (address & ~UINT64_C(0xfff)) + (((pages ^ sign) - sign) << 12) + (ldr >> 10 & 0xfff) * 8;
}

static uint64_t slot_of(const struct vs_module *module, const char *section, uint64_t address)
{
    GElf_Shdr header;
    struct vs_bytes stubs = vs_module_section(module, section, &header);
    if (!stubs.size || address - header.sh_addr >= stubs.size)
        return 0;
    uint64_t size = header.sh_entsize == 8 ? 8 : 16, start = (address - header.sh_addr) / size * size;
    struct vs_bytes stub = {stubs.data + start, VS_MIN(size, stubs.size - start)};
    switch (vs_bytes_word(module->image, offsetof(Elf64_Ehdr, e_machine), 2)) {
    case EM_X86_64:
        return x86_64_slot(stub, header.sh_addr + start);
    case EM_AARCH64:
        return arm64_slot(stub, header.sh_addr + start);
    default:
        return 0;
    }
}

static const char *target_of(const struct vs_module *module, const struct vs_table *dynamic, uint64_t slot)
{
    static const char *const sections[] = {".rela.plt", ".rela.dyn"};
    for (size_t i = 0; i < VS_COUNT(sections); i++) {
        struct vs_bytes relocations = vs_module_section(module, sections[i], NULL);
        for (size_t at = 0; at < relocations.size; at += sizeof(Elf64_Rela)) {
            if (vs_bytes_word(relocations, at, 8) != slot)
                continue;
            size_t index = ELF64_R_SYM(vs_bytes_word(relocations, at + offsetof(Elf64_Rela, r_info), 8));
            return index < dynamic->count ? vs_table_symbol(dynamic, index).name : "";
        }
    }
    return "";
}

void vs_plt_name(const struct vs_module *module, const struct vs_table *dynamic, vs_queries *queries,
                 struct vs_arena *arena)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    VS_EACH (query, queries) {
        uint64_t slot = 0;
        for (size_t i = 0; dynamic->wide && !slot && i < VS_COUNT(sections); i++)
            slot = slot_of(module, sections[i], query->address);
        const char *target = slot ? target_of(module, dynamic, slot) : "";
        if (!*target)
            continue;
        struct vs_spelling name;
        vs_spell(target, &name);
        query->place->function = vs_arena_format(arena, "%s@plt", name.text);
    }
    vs_queries_drop_named(queries);
}
