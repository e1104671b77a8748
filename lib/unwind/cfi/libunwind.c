/* A libunwind address space whose memory and registers come from our copy, and whose tables from our own modules. */
#include "cfi.h"

#include <libunwind-ptrace.h>
#include <string.h>

/* libunwind exports this for address spaces like ours, but installs no header for it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table, unw_proc_info_t *info,
                               int need_unwind_info, void *argument);

/* A DWARF expression can loop, and libunwind would follow it for ever. It reads a word for each byte of the tables. */
enum {
    MOST_READS = 1 << 18
};

struct request {
    const struct vs_loaded_module *loaded;
    uint64_t pc;
    struct vs_unwind_step *step;
    unw_dyn_info_t table;
    struct vs_extent function;
    enum vs_outcome failure;
    unsigned reads;
    struct vs_bytes tables; /* from the head of the search table on, where nearly all reads fall */
};

/* libunwind is shown only the entry that matters: each probe of its own search would cost several calls back to us. */
static bool find_table(const struct vs_loaded_module *loaded, uint64_t pc, unw_dyn_info_t *table)
{
    struct vs_frame_entry entry;
    if (!vs_module_frame_entry(loaded->module, pc - loaded->bias, &entry))
        return false;
    *table = (unw_dyn_info_t){.start_ip = loaded->start, .end_ip = loaded->end, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table->u.rti.segbase = loaded->bias + entry.base;
    table->u.rti.table_data = loaded->bias + entry.address;
    table->u.rti.table_len = VS_FRAME_ENTRY_SIZE / sizeof(unw_word_t);
    return true;
}

/* Told UNW_ENOINFO, libunwind would go on by guessing, and not say so. */
static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    struct request *request = argument;
    if (ip < request->table.start_ip || ip >= request->table.end_ip ||
        search_unwind_table(space, ip, &request->table, info, need_unwind_info, argument) < 0)
        return -UNW_EINVAL;
    if (!request->function.end)
        request->function = (struct vs_extent){info->start_ip, info->end_ip};
    return 0;
}

/* libunwind reads aligned words, which may straddle the edge of a segment. */
static unw_word_t module_word(const struct vs_loaded_module *loaded, uint64_t address)
{
    unw_word_t word = 0;
    for (size_t done = 0; done < sizeof word;) {
        struct vs_bytes bytes = vs_module_at(loaded->module, address + done - loaded->bias);
        size_t size = VS_MIN(bytes.size, sizeof word - done);
        if (size)
            memcpy((char *)&word + done, bytes.data, size);
        done += VS_MAX(size, 1);
    }
    return word;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *argument)
{
    (void)space;
    struct request *request = argument;
    const struct vs_loaded_module *loaded = request->loaded;
    if (write || ++request->reads > MOST_READS)
        return -UNW_EINVAL;
    uint64_t into = address - request->table.u.rti.segbase;
    if (into < request->tables.size && request->tables.size - into >= sizeof *value) {
        memcpy(value, request->tables.data + into, sizeof *value);
        return 0;
    }
    if (address >= loaded->start && address < loaded->end) {
        /* A stack may lie in the module's own data. */
        uint64_t sp = request->step->regs->value[request->step->arch->sp];
        bool near_sp = sp >= loaded->start && address >= sp;
        if (!near_sp || !vs_step_read_word(request->step, address, value))
            *value = module_word(loaded, address);
        return 0;
    }
    if (vs_step_read_word(request->step, address, value))
        return 0;
    request->failure = VS_NO_MEMORY;
    return -UNW_EINVAL;
}

/* libunwind numbers general registers as DWARF does; its pc is the first number past them. */
static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write, void *argument)
{
    (void)space;
    struct request *request = argument;
    const struct vs_regs *regs = request->step->regs;
    if (write)
        return -UNW_EREADONLYREG;
    if (number == request->step->arch->register_count) {
        *value = request->pc;
        return 0;
    }
    if (!vs_regs_has(regs, number)) {
        request->failure = VS_LACKS_REGISTER;
        request->step->missing = (uint64_t)number;
        return -UNW_EBADREG;
    }
    *value = regs->value[number];
    return 0;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *argument)
{
    (void)space, (void)argument;
    *list = 0;
    return -UNW_ENOINFO;
}

static int no_float_registers(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
                              void *argument)
{
    (void)space, (void)number, (void)write, (void)argument;
    memset(value, 0, sizeof *value);
    return -UNW_EBADREG;
}

struct unw_addr_space *vs_libunwind_new(void)
{
    /* Every accessor that would reach the live target is replaced or removed. */
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_proc_info;
    accessors.get_dyn_info_list_addr = no_dynamic_info;
    accessors.access_mem = access_mem;
    accessors.access_reg = access_reg;
    accessors.access_fpreg = no_float_registers;
    accessors.resume = NULL;
    accessors.get_proc_name = NULL;
#if UNW_VERSION >= UNW_VERSION_CODE(1, 7)
    accessors.ptrauth_insn_mask = NULL;
#endif

    /* Later releases read more accessors under the same soname, and must find them empty. */
    unw_accessors_t with_room[2] = {accessors};
    unw_addr_space_t libunwind = unw_create_addr_space(with_room, 0);
    if (!libunwind)
        vs_out_of_memory();
    /* Its cache is keyed by bare addresses, which mean something else in each process. */
    unw_set_caching_policy(libunwind, UNW_CACHE_NONE);
    return libunwind;
}

void vs_libunwind_free(struct unw_addr_space *libunwind)
{
    unw_destroy_addr_space(libunwind);
}

static void read_caller(unw_cursor_t *cursor, const struct vs_unwind_step *step)
{
    const struct vs_arch *arch = step->arch;
    unw_word_t value = 0;
    unw_get_reg(cursor, UNW_REG_IP, &value);
    *step->caller = (struct vs_regs){.pc = value};
    for (int number = 0; number < arch->register_count; number++)
        if ((arch->preserved >> number & 1 || number == arch->sp) && unw_get_reg(cursor, number, &value) == 0)
            vs_regs_set(step->caller, number, value);
}

enum vs_outcome vs_libunwind_step(struct unw_addr_space *libunwind, const struct vs_loaded_module *loaded, uint64_t pc,
                                  struct vs_unwind_step *step, struct vs_extent *function)
{
    struct request request = {.loaded = loaded, .pc = pc, .step = step, .failure = VS_NO_RULE};
    unw_cursor_t cursor;
    if (step->arch != vs_arch_native() || !find_table(loaded, pc, &request.table) ||
        unw_init_remote(&cursor, libunwind, &request) < 0)
        return VS_NO_RULE;
    request.tables = vs_module_at(loaded->module, request.table.u.rti.segbase - loaded->bias);
    int stepped = unw_step(&cursor);
    if (!request.function.end)
        return VS_NO_RULE;
    *function = (struct vs_extent){request.function.start - loaded->bias, request.function.end - loaded->bias};
    if (stepped <= 0)
        return stepped == 0 ? VS_OUTERMOST : request.failure;
    read_caller(&cursor, step);
    return VS_STEPPED;
}
