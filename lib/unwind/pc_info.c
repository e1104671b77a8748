/* Finds and caches the rule for each code address: from Go's table, libunwind, libdw or the code itself. */
#include "pc_info.h"

#include "vstack/module/pclntab.h"

#define READING_TABLES "reading the unwind tables of %s"

struct vs_unwinder *vs_unwinder_new(struct vs_watchdog *watchdog)
{
    struct vs_unwinder *unwinder = vs_calloc(1, sizeof *unwinder);
    *unwinder = (struct vs_unwinder){.watchdog = watchdog, .arena = vs_arena_new(), .libunwind = vs_libunwind_new()};
    return unwinder;
}

void vs_unwinder_free(struct vs_unwinder *unwinder)
{
    HASH_CLEAR(hh, unwinder->infos);
    vs_index_free(&unwinder->leaf_keys);
    vs_arena_free(unwinder->arena);
    vs_libunwind_free(unwinder->libunwind);
    vs_libdw_destroy(&unwinder->libdw);
    free(unwinder);
}

void vs_unwinder_set_debug_frames(struct vs_unwinder *unwinder, struct vs_debug_frame_source source)
{
    unwinder->debug_frames = source;
}

bool vs_pc_has_cfi(struct vs_code *code, const struct vs_loaded_module *loaded, uint64_t pc)
{
    struct vs_libdw *libdw = &code->unwinder->libdw;
    const struct vs_debug_frame_source *source = &code->unwinder->debug_frames;
    if (vs_libdw_covers(libdw, loaded, pc))
        return true;
    if (vs_libdw_sought_debug_frame(libdw, loaded->module))
        return false;
    struct vs_bytes section = source->read ? source->read(source->context, code->space, loaded)
                                           : vs_module_section(loaded->module, ".debug_frame", NULL);
    vs_libdw_add_debug_frame(libdw, loaded->module, section);
    if (source->read)
        free((void *)section.data);
    return vs_libdw_covers(libdw, loaded, pc);
}

void vs_cursor_copy(struct vs_cursor *to, const struct vs_cursor *from)
{
    *to = *from;
    if (from->info == &from->uncached)
        to->info = &to->uncached;
}

/* An address inside the instruction that the frame is at. */
static uint64_t inside(const struct vs_cursor *cursor)
{
    return cursor->regs.pc - cursor->is_return;
}

static bool in_code_segment(const struct vs_module *module, uint64_t address)
{
    VS_EACH (segment, &module->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

/* A thread can be caught between the trampoline's instructions. The nearest start tells where its sp is by then. */
static const struct vs_signal_return *find_signal_return(struct vs_code *code, const struct vs_cursor *cursor)
{
    const struct vs_signal_return *found;
    for (size_t back = 0; back < (cursor->is_return ? 1 : sizeof found->code); back++)
        if ((found = vs_code_signal_return(code, cursor->regs.pc - back)) && back < found->length)
            return found;
    return NULL;
}

static void inspect(struct vs_code *code, const struct vs_cursor *cursor)
{
    struct vs_pc_info *info = cursor->info;
    const struct vs_loaded_module *loaded = cursor->loaded;
    uint64_t pc = cursor->regs.pc;
    struct vs_instruction call;
    struct vs_go_frame go;
    info->signal_return = find_signal_return(code, cursor);
    info->is_code |= info->signal_return != NULL;
    info->unreadable = !vs_code_at(code, inside(cursor)).size && !info->signal_return;
    /* Go's runtime makes up calls, to start and to preempt a goroutine. */
    info->can_be_returned_to = !cursor->is_return || info->signal_return || vs_code_call_before(code, pc, &call) ||
                               info->unreadable || (loaded && vs_go_frame_at(loaded->module, info->key.offset, &go));
}

static void find_uncached(struct vs_code *code, struct vs_cursor *cursor, bool generated)
{
    const struct vs_mapping *mapping = vs_space_mapping(code->space, inside(cursor));
    cursor->info = &cursor->uncached;
    cursor->uncached = (struct vs_pc_info){.is_code = mapping && mapping->executable, .generated = generated};
    if (cursor->uncached.is_code)
        inspect(code, cursor);
}

static unsigned hash_of(struct vs_pc_key key)
{
    return (unsigned)vs_hash_word(key.offset + ((uint64_t)key.module << 24), 32);
}

static void find_new(struct vs_code *code, struct vs_cursor *cursor, struct vs_pc_key key)
{
    struct vs_pc_info *info = cursor->info = VS_NEW(code->unwinder->arena, struct vs_pc_info);
    info->key = key;
    info->is_code = in_code_segment(cursor->loaded->module, key.offset - key.is_return);
    HASH_ADD_BYHASHVALUE(hh, code->unwinder->infos, key, sizeof key, hash_of(key), info);
    VS_STEP(step, code->unwinder->watchdog, READING_TABLES, cursor->loaded->path);
    if (step.banned) {
        info->can_be_returned_to = info->measured = info->sought_prologue = true;
        info->source = VS_SOURCE_NONE;
    } else {
        inspect(code, cursor);
    }
}

void vs_pc_info_find(struct vs_code *code, struct vs_cursor *cursor)
{
    const struct vs_loaded_module *loaded = vs_space_module(code->space, cursor->regs.pc);
    cursor->loaded = loaded && loaded->module && loaded->module->arch == code->arch ? loaded : NULL;
    if (!cursor->loaded) {
        find_uncached(code, cursor, !loaded);
        return;
    }
    struct vs_pc_key key = {cursor->regs.pc - loaded->bias, (uint32_t)loaded->module->index, cursor->is_return};
    /* Going by the pc alone, the CPU can start on the next frame while the key is still being checked. */
    struct vs_pc_info **recent = &code->unwinder->recent[vs_hash_word(cursor->regs.pc, VS_RECENT_PC_BITS)];
    cursor->info = *recent;
    if (cursor->info && memcmp(&cursor->info->key, &key, sizeof key) == 0)
        return;
    HASH_FIND_BYHASHVALUE(hh, code->unwinder->infos, &key, sizeof key, hash_of(key), cursor->info);
    if (!cursor->info)
        find_new(code, cursor, key);
    *recent = cursor->info;
}

static enum vs_rule_source rule_from_go(const struct vs_arch *arch, const struct vs_cursor *cursor)
{
    struct vs_go_frame go;
    if (!vs_go_frame_at(cursor->loaded->module, inside(cursor) - cursor->loaded->bias, &go) || go.size < 0 ||
        go.size > INT32_MAX / 2)
        return VS_SOURCE_NONE;
    if (go.outermost || (go.switches_stack && cursor->is_return))
        return go.outermost ? VS_SOURCE_OUTERMOST : VS_SOURCE_STACK_SWITCH;
    struct vs_rule *rule = &cursor->info->rule;
    *rule = vs_rule_at_entry(arch);
    rule->cfa_offset += (int32_t)go.size;
    if (go.size)
        rule->kept = 0;
    if (go.size && arch->link != VS_NO_REGISTER) {
        rule->return_register = VS_NO_REGISTER;
        rule->return_offset = -rule->cfa_offset;
    }
    return VS_SOURCE_RULE;
}

struct library_step {
    struct vs_code *code;
    const struct vs_cursor *cursor;
};

static enum vs_outcome step_by_library(void *context, struct vs_unwind_step *step)
{
    const struct library_step *at = context;
    return vs_pc_step(at->code, at->cursor, step);
}

/* No return address is saved in the caller's frame. The table of glibc's resolver on arm64 says so all the same, for it
 * forgets what the PLT has pushed. */
static void take_in_return_address(const struct vs_arch *arch, struct vs_rule *rule)
{
    if (rule->cfa_register != arch->sp || rule->return_register != VS_NO_REGISTER ||
        rule->return_offset != arch->word_size)
        return;
    int32_t forgotten = 2 * arch->word_size;
    rule->cfa_offset += forgotten;
    rule->return_offset -= forgotten;
    for (size_t i = 0; i < rule->saved_count; i++)
        rule->saved[i].offset -= forgotten;
}

static enum vs_rule_source rule_from_cfi(struct vs_code *code, const struct vs_cursor *cursor,
                                         enum vs_rule_source library)
{
    struct library_step at = {code, cursor};
    bool simple = false;
    cursor->info->source = library;
    switch (vs_rule_extract(code->arch, step_by_library, &at, &cursor->info->rule, &simple)) {
    case VS_STEPPED:
        take_in_return_address(code->arch, &cursor->info->rule);
        return simple ? VS_SOURCE_RULE : library;
    case VS_OUTERMOST:
        return VS_SOURCE_OUTERMOST;
    default:
        return VS_SOURCE_NONE;
    }
}

/* libunwind 1.6 cannot read the rows of a function that signs its return address, and silently takes it for a leaf. */
static enum vs_rule_source rule_from_libunwind(struct vs_code *code, const struct vs_cursor *cursor)
{
    enum vs_rule_source source = rule_from_cfi(code, cursor, VS_SOURCE_LIBUNWIND);
    bool saw_return_address = source == VS_SOURCE_RULE && cursor->info->rule.return_register == VS_NO_REGISTER;
    return code->arch->link == VS_NO_REGISTER || saw_return_address ? source : VS_SOURCE_NONE;
}

/* The first instructions of a program or a thread may come without unwind tables. */
static bool is_entry_code(struct vs_code *code, const struct vs_cursor *cursor)
{
    enum {
        LONGEST = 64
    };
    GElf_Ehdr header;
    if (cursor->is_return && vs_code_exits_thread(code, cursor->regs.pc))
        return true;
    return gelf_getehdr(cursor->loaded->module->elf, &header) && header.e_entry &&
           cursor->info->key.offset - header.e_entry < LONGEST &&
           vs_code_leads_to(code, header.e_entry + cursor->loaded->bias, cursor->regs.pc).answer == VS_YES;
}

static enum vs_rule_source rule_from_code(struct vs_code *code, const struct vs_cursor *cursor)
{
    enum vs_answer answer = vs_code_rule_at(code, cursor->regs.pc, cursor->is_return, &cursor->info->rule);
    cursor->info->doubtful = answer == VS_PERHAPS;
    return answer == VS_NO ? VS_SOURCE_NONE : VS_SOURCE_CODE;
}

static enum vs_rule_source rule_from_module(struct vs_code *code, const struct vs_cursor *cursor)
{
    VS_STEP(step, code->unwinder->watchdog, READING_TABLES, cursor->loaded->path);
    if (step.banned)
        return VS_SOURCE_NONE;
    enum vs_rule_source source = rule_from_go(code->arch, cursor);
    if (source == VS_SOURCE_NONE)
        source = rule_from_libunwind(code, cursor);
    /* libunwind is given the address before a return address, but the table of a lock's stub reads the pc. */
    bool in_stub = source == VS_SOURCE_LIBUNWIND && cursor->is_return &&
                   vs_code_jump_ahead(code, cursor->regs.pc, VS_LONGEST_STUB);
    /* libunwind gives up if the table finds the caller's frame pointer through one that is restored, and zero. */
    bool in_epilogue =
        source == VS_SOURCE_LIBUNWIND && !cursor->is_return && vs_code_restored_registers(code, cursor->regs.pc);
    if ((source == VS_SOURCE_NONE || in_stub || in_epilogue) && vs_pc_has_cfi(code, cursor->loaded, inside(cursor))) {
        enum vs_rule_source by_libdw = rule_from_cfi(code, cursor, VS_SOURCE_LIBDW);
        source = by_libdw == VS_SOURCE_NONE ? source : by_libdw;
    }
    if ((source == VS_SOURCE_LIBUNWIND || source == VS_SOURCE_LIBDW) && !cursor->is_return)
        cursor->info->restored = vs_code_restored_registers(code, cursor->regs.pc);
    if (source == VS_SOURCE_NONE)
        source = is_entry_code(code, cursor) ? VS_SOURCE_OUTERMOST : rule_from_code(code, cursor);
    return source;
}

enum vs_rule_source vs_pc_rule_source(struct vs_code *code, const struct vs_cursor *cursor)
{
    struct vs_pc_info *info = cursor->info;
    if (info->source != VS_SOURCE_UNKNOWN)
        return info->source;
    if (!info->is_code)
        info->source = VS_SOURCE_NONE;
    else
        info->source = cursor->loaded ? rule_from_module(code, cursor) : rule_from_code(code, cursor);
    return info->source;
}

enum vs_outcome vs_pc_step(struct vs_code *code, const struct vs_cursor *cursor, struct vs_unwind_step *step)
{
    const struct vs_pc_info *info = cursor->info;
    enum vs_outcome outcome = VS_NO_RULE;
    if (info->source == VS_SOURCE_RULE || info->source == VS_SOURCE_CODE)
        return vs_rule_apply(&info->rule, step);
    if (info->source == VS_SOURCE_LIBUNWIND)
        outcome =
            vs_libunwind_step(code->unwinder->libunwind, cursor->loaded, inside(cursor), step, &cursor->info->function);
    else if (info->source == VS_SOURCE_LIBDW)
        outcome = vs_libdw_step(&code->unwinder->libdw, cursor->loaded, cursor->regs.pc, cursor->is_return, step);
    for (int number = 0; outcome == VS_STEPPED && number < step->arch->register_count; number++)
        if ((info->restored & step->regs->known) >> number & 1)
            vs_regs_set(step->caller, number, step->regs->value[number]);
    return outcome;
}

struct vs_reachability vs_pc_reached_from(struct vs_code *code, const struct vs_cursor *cursor, uint64_t entry)
{
    struct vs_pc_info *info = cursor->info;
    uint64_t offset = entry - (cursor->loaded ? cursor->loaded->bias : 0);
    if (info->function.end && info->function.start == offset)
        return (struct vs_reachability){VS_YES, -1};
    if (info->asked_entry != offset) {
        info->asked_entry = offset;
        info->reached = vs_code_leads_to(code, entry, cursor->regs.pc);
    }
    return info->reached;
}

uint64_t vs_pc_function_start(struct vs_code *code, const struct vs_cursor *cursor)
{
    const struct vs_loaded_module *loaded = cursor->loaded;
    if (cursor->info->function.end)
        return cursor->info->function.start + loaded->bias;
    if (!loaded)
        return 0;
    VS_STEP(step, code->unwinder->watchdog, READING_TABLES, loaded->path);
    return step.banned ? 0 : vs_libdw_function_start(&code->unwinder->libdw, loaded, inside(cursor));
}

struct vs_frame_size vs_pc_frame_size(struct vs_code *code, const struct vs_cursor *cursor)
{
    struct vs_pc_info *info = cursor->info;
    const struct vs_loaded_module *loaded = cursor->loaded;
    if (info->measured || !loaded)
        return info->frame_size;
    VS_STEP(step, code->unwinder->watchdog, READING_TABLES, loaded->path);
    if (step.banned)
        return info->frame_size;
    struct vs_extent function = {vs_pc_function_start(code, cursor),
                                 info->function.end ? info->function.end + loaded->bias : 0};
    info->measured = true;
    info->frame_size = vs_code_frame_size(code, function, cursor->regs.pc);
    return info->frame_size;
}

struct vs_reserved vs_pc_reserved(struct vs_code *code, const struct vs_cursor *cursor)
{
    struct vs_pc_info *info = cursor->info;
    if (!info->sought_prologue && info->is_code && !info->unreadable)
        info->reserved = vs_code_reserved(code, cursor->regs.pc);
    info->sought_prologue = true;
    return info->reserved;
}
