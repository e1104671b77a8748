#include "pc_info.h"

#include "vstack/module/pclntab.h"

#define READING_TABLES "reading the unwind tables of %s"

struct vs_unwinder *vs_unwinder_new(struct vs_guard *guard)
{
    struct vs_unwinder *unwinder = vs_calloc(1, sizeof *unwinder);
    *unwinder = (struct vs_unwinder){.guard = guard, .libunwind = vs_libunwind_new(), .libdw = vs_libdw_new()};
    return unwinder;
}

void vs_unwinder_free(struct vs_unwinder *unwinder)
{
    if (!unwinder)
        return;
    VS_HASH_FREE(unwinder->sites);
    vs_departures_free(unwinder->departures);
    vs_libunwind_free(unwinder->libunwind);
    vs_libdw_free(unwinder->libdw);
    free(unwinder);
}

void vs_cursor_copy(struct vs_cursor *to, const struct vs_cursor *from)
{
    *to = *from;
    if (from->site == &from->unkept)
        to->site = &to->unkept;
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
    struct vs_site *site = cursor->site;
    const struct vs_loaded *loaded = cursor->loaded;
    uint64_t pc = cursor->regs.pc;
    struct vs_instruction call;
    struct vs_go_frame go;
    site->signal_return = find_signal_return(code, cursor);
    site->is_code |= site->signal_return != NULL;
    site->unreadable = !vs_code_at(code, inside(cursor)).size && !site->signal_return;
    /* Go's runtime makes up calls, to start and to preempt a goroutine. */
    site->can_be_returned_to = !cursor->is_return || site->signal_return || vs_code_call_before(code, pc, &call) ||
                               site->unreadable || (loaded && vs_go_frame_at(loaded->module, site->key.offset, &go));
}

static void find_unkept(struct vs_code *code, struct vs_cursor *cursor, bool generated)
{
    const struct vs_mapping *mapping = vs_space_mapping(code->space, inside(cursor));
    cursor->site = &cursor->unkept;
    cursor->unkept = (struct vs_site){.is_code = mapping && mapping->executable, .generated = generated};
    if (cursor->unkept.is_code)
        inspect(code, cursor);
}

/* Each frame of each walk is looked up, so the hash is a single multiplication. */
static unsigned hash_of(struct vs_site_key key)
{
    return (unsigned)((key.offset + ((uint64_t)key.module << 24)) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static void find_new(struct vs_unwinder *unwinder, struct vs_code *code, struct vs_cursor *cursor,
                     struct vs_site_key key)
{
    struct vs_site *site = cursor->site = vs_calloc(1, sizeof *site);
    site->key = key;
    site->is_code = in_code_segment(cursor->loaded->module, key.offset - key.is_return);
    HASH_ADD_BYHASHVALUE(hh, unwinder->sites, key, sizeof key, hash_of(key), site);
    VS_STEP(step, unwinder->guard, READING_TABLES, cursor->loaded->path);
    if (step.banned) {
        site->can_be_returned_to = site->measured = true;
        site->way = VS_WAY_NONE;
    } else {
        inspect(code, cursor);
    }
}

void vs_site_find(struct vs_unwinder *unwinder, struct vs_code *code, struct vs_cursor *cursor)
{
    const struct vs_loaded *loaded = vs_space_module(code->space, cursor->regs.pc);
    cursor->loaded = loaded && loaded->module && loaded->module->arch == code->arch ? loaded : NULL;
    if (!cursor->loaded) {
        find_unkept(code, cursor, !loaded);
        return;
    }
    struct vs_site_key key = {cursor->regs.pc - loaded->bias, (uint32_t)loaded->module->index, cursor->is_return};
    HASH_FIND_BYHASHVALUE(hh, unwinder->sites, &key, sizeof key, hash_of(key), cursor->site);
    if (!cursor->site)
        find_new(unwinder, code, cursor, key);
}

static enum vs_way study_go(const struct vs_arch *arch, const struct vs_cursor *cursor)
{
    struct vs_go_frame go;
    if (!vs_go_frame_at(cursor->loaded->module, inside(cursor) - cursor->loaded->bias, &go) || go.size < 0 ||
        go.size > INT32_MAX / 2)
        return VS_WAY_NONE;
    if (go.outermost || (go.switches_stack && cursor->is_return))
        return go.outermost ? VS_WAY_OUTERMOST : VS_WAY_STACK_SWITCH;
    struct vs_rule *rule = &cursor->site->rule;
    *rule = vs_rule_at_entry(arch);
    rule->cfa_offset += (int32_t)go.size;
    if (go.size)
        rule->kept = 0;
    if (go.size && arch->link != VS_NO_REGISTER) {
        rule->return_register = VS_NO_REGISTER;
        rule->return_offset = -rule->cfa_offset;
    }
    return VS_WAY_RULE;
}

struct lesson {
    struct vs_unwinder *unwinder;
    const struct vs_cursor *cursor;
};

static enum vs_outcome step_by_library(void *context, struct vs_stride *stride)
{
    const struct lesson *lesson = context;
    return vs_site_step(lesson->unwinder, lesson->cursor, stride);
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

static enum vs_way study_cfi(struct vs_unwinder *unwinder, const struct vs_cursor *cursor, enum vs_way library)
{
    struct lesson lesson = {unwinder, cursor};
    bool simple = false;
    cursor->site->way = library;
    switch (vs_rule_learn(cursor->loaded->module->arch, step_by_library, &lesson, &cursor->site->rule, &simple)) {
    case VS_STEPPED:
        take_in_return_address(cursor->loaded->module->arch, &cursor->site->rule);
        return simple ? VS_WAY_RULE : library;
    case VS_OUTERMOST:
        return VS_WAY_OUTERMOST;
    default:
        return VS_WAY_NONE;
    }
}

/* libunwind 1.6 cannot read the rows of a function that signs its return address, and silently takes it for a leaf. */
static enum vs_way study_libunwind(struct vs_unwinder *unwinder, const struct vs_cursor *cursor)
{
    enum vs_way way = study_cfi(unwinder, cursor, VS_WAY_LIBUNWIND);
    bool saw_return_address = way == VS_WAY_RULE && cursor->site->rule.return_register == VS_NO_REGISTER;
    return cursor->loaded->module->arch->link == VS_NO_REGISTER || saw_return_address ? way : VS_WAY_NONE;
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
           cursor->site->key.offset - header.e_entry < LONGEST &&
           vs_code_leads_to(code, header.e_entry + cursor->loaded->bias, cursor->regs.pc).answer == VS_YES;
}

static enum vs_way study_code(struct vs_code *code, const struct vs_cursor *cursor)
{
    return vs_code_rule_at(code, cursor->regs.pc, &cursor->site->rule) ? VS_WAY_CODE : VS_WAY_NONE;
}

static enum vs_way study_module(struct vs_unwinder *unwinder, struct vs_code *code, const struct vs_cursor *cursor)
{
    VS_STEP(step, unwinder->guard, READING_TABLES, cursor->loaded->path);
    if (step.banned)
        return VS_WAY_NONE;
    enum vs_way way = study_go(code->arch, cursor);
    if (way == VS_WAY_NONE)
        way = study_libunwind(unwinder, cursor);
    /* libunwind is given the address before a return address, but the table of a lock's stub reads the pc. */
    if (way == VS_WAY_NONE ||
        (way == VS_WAY_LIBUNWIND && cursor->is_return && vs_code_jump_ahead(code, cursor->regs.pc))) {
        enum vs_way by_libdw = study_cfi(unwinder, cursor, VS_WAY_LIBDW);
        way = by_libdw == VS_WAY_NONE ? way : by_libdw;
    }
    if (way == VS_WAY_LIBUNWIND || way == VS_WAY_LIBDW)
        cursor->site->keeps_fp = !cursor->is_return && vs_code_has_restored_fp(code, cursor->regs.pc);
    if (way == VS_WAY_NONE)
        way = is_entry_code(code, cursor) ? VS_WAY_OUTERMOST : study_code(code, cursor);
    return way;
}

enum vs_way vs_site_way(struct vs_unwinder *unwinder, struct vs_code *code, const struct vs_cursor *cursor)
{
    struct vs_site *site = cursor->site;
    if (site->way != VS_WAY_UNSTUDIED)
        return site->way;
    if (!site->is_code)
        site->way = VS_WAY_NONE;
    else
        site->way = cursor->loaded ? study_module(unwinder, code, cursor) : study_code(code, cursor);
    return site->way;
}

static enum vs_outcome step_by_libunwind(struct vs_unwinder *unwinder, const struct vs_cursor *cursor,
                                         struct vs_stride *stride)
{
    struct vs_extent function = {0};
    enum vs_outcome outcome = vs_libunwind_step(unwinder->libunwind, cursor->loaded, inside(cursor), stride, &function);
    if (function.end)
        cursor->site->function =
            (struct vs_extent){function.start - cursor->loaded->bias, function.end - cursor->loaded->bias};
    return outcome;
}

enum vs_outcome vs_site_step(struct vs_unwinder *unwinder, const struct vs_cursor *cursor, struct vs_stride *stride)
{
    const struct vs_site *site = cursor->site;
    enum vs_outcome outcome = VS_NO_RULE;
    if (site->way == VS_WAY_RULE || site->way == VS_WAY_CODE)
        return vs_rule_apply(&site->rule, stride);
    if (site->way == VS_WAY_LIBUNWIND)
        outcome = step_by_libunwind(unwinder, cursor, stride);
    else if (site->way == VS_WAY_LIBDW)
        outcome = vs_libdw_step(unwinder->libdw, cursor->loaded, cursor->regs.pc, cursor->is_return, stride);
    int fp = (int)stride->arch->fp;
    if (outcome == VS_STEPPED && site->keeps_fp && vs_regs_has(stride->regs, fp))
        vs_regs_set(stride->caller, fp, stride->regs->value[fp]);
    return outcome;
}

struct vs_arrival vs_site_reached_from(struct vs_code *code, const struct vs_cursor *cursor, uint64_t entry)
{
    struct vs_site *site = cursor->site;
    uint64_t question = entry - (cursor->loaded ? cursor->loaded->bias : 0);
    if (site->function.end && site->function.start == question)
        return (struct vs_arrival){VS_YES, -1};
    if (site->asked_entry != question) {
        site->asked_entry = question;
        site->reached = vs_code_leads_to(code, entry, cursor->regs.pc);
    }
    return site->reached;
}

uint64_t vs_site_function_start(struct vs_unwinder *unwinder, const struct vs_cursor *cursor)
{
    const struct vs_loaded *loaded = cursor->loaded;
    if (cursor->site->function.end)
        return cursor->site->function.start + loaded->bias;
    if (!loaded)
        return 0;
    VS_STEP(step, unwinder->guard, READING_TABLES, loaded->path);
    return step.banned ? 0 : vs_libdw_function_start(unwinder->libdw, loaded, inside(cursor));
}

struct vs_frame_size vs_site_frame_size(struct vs_unwinder *unwinder, struct vs_code *code,
                                        const struct vs_cursor *cursor)
{
    struct vs_site *site = cursor->site;
    const struct vs_loaded *loaded = cursor->loaded;
    if (site->measured || !loaded)
        return site->frame_size;
    VS_STEP(step, unwinder->guard, READING_TABLES, loaded->path);
    if (step.banned)
        return site->frame_size;
    struct vs_extent function = {vs_site_function_start(unwinder, cursor),
                                 site->function.end ? site->function.end + loaded->bias : 0};
    site->measured = true;
    site->frame_size = vs_code_frame_size(code, function, cursor->regs.pc);
    return site->frame_size;
}
