/* A stub has no symbol. It jumps through a slot, and the relocation of that slot says where to. */
#include "symbol/demangle.h"
#include "symtab.h"

static uint64_t slot_of_stub(const struct vs_arch *arch, struct vs_bytes stub, uint64_t address)
{
    struct vs_instruction next;
    for (size_t at = 0; at < stub.size && arch->decode(stub.data + at, stub.size - at, address + at, &next);
         at += next.length)
        if (next.flow != VS_FLOW_NEXT)
            return next.pointer;
    return 0;
}

static uint64_t slot_of(const struct vs_module *module, const char *section, uint64_t address)
{
    GElf_Shdr header;
    struct vs_bytes stubs = vs_module_section(module, section, &header);
    if (!stubs.size || address - header.sh_addr >= stubs.size)
        return 0;
    uint64_t size = header.sh_entsize == 8 ? 8 : 16, start = (address - header.sh_addr) / size * size;
    struct vs_bytes stub = {stubs.data + start, VS_MIN(size, stubs.size - start)};
    return module->arch ? slot_of_stub(module->arch, stub, header.sh_addr + start) : 0;
}

uint64_t vs_plt_slot(const struct vs_module *module, uint64_t address)
{
    return slot_of(module, ".plt", address) ?: slot_of(module, ".plt.sec", address) ?: slot_of(module, ".plt.got", address);
}

static const char *target_of(const struct vs_module *module, const struct vs_symtab *dynamic, uint64_t slot)
{
    static const char *const sections[] = {".rela.plt", ".rela.dyn"};
    for (size_t i = 0; i < VS_COUNT(sections); i++) {
        struct vs_bytes relocations = vs_module_section(module, sections[i], NULL);
        for (size_t at = 0; at < relocations.size; at += sizeof(Elf64_Rela)) {
            if (vs_bytes_word(relocations, at, 8) != slot)
                continue;
            size_t index = ELF64_R_SYM(vs_bytes_word(relocations, at + offsetof(Elf64_Rela, r_info), 8));
            return index < dynamic->count ? vs_symtab_symbol(dynamic, index).name : "";
        }
    }
    return "";
}

void vs_plt_name(const struct vs_module *module, const struct vs_symtab *dynamic, vs_queries *queries,
                 struct vs_arena *arena)
{
    VS_EACH (query, queries) {
        uint64_t slot = dynamic->wide ? vs_plt_slot(module, query->address) : 0;
        const char *target = slot ? target_of(module, dynamic, slot) : "";
        if (!*target)
            continue;
        struct vs_name_buffer name;
        vs_demangle(target, &name);
        query->location->function = vs_arena_format(arena, "%s@plt", name.text);
        query->location->plt_target = vs_arena_strdup(arena, name.text);
    }
    vs_queries_drop_named(queries);
}
