/* What events are asked to write, and how that is read back. The two must agree, so they stand side by side. */
#include "perf.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static uint64_t register_mask(const struct vs_perf_source *source)
{
    /* The word size comes only with at least one register. */
    return source->registers == VS_PERF_ALL_REGISTERS ? vs_arch_native()->perf_register_mask
                                                      : source->registers == VS_PERF_ARCH_ONLY;
}

static bool has_chain(const struct vs_perf_source *source)
{
    return source->trigger == VS_PERF_CLOCK && (source->kernel || source->user_chain);
}

/* A call's stack is matched with the call by its thread, so it needs none of the tracepoint's fields. */
static bool has_raw(const struct vs_perf_source *source)
{
    return source->trigger == VS_PERF_PROBE || (source->trigger == VS_PERF_TRACEPOINT && !source->stack_size);
}

static void set_trigger(struct perf_event_attr *attributes, const struct vs_perf_source *source)
{
    switch (source->trigger) {
    case VS_PERF_CLOCK:
        attributes->config = PERF_COUNT_SW_CPU_CLOCK;
        attributes->sample_period = source->config;
        attributes->exclude_kernel = attributes->exclude_callchain_kernel = !source->kernel;
        attributes->exclude_idle = true;
        break;
    case VS_PERF_TRACEPOINT:
        attributes->type = PERF_TYPE_TRACEPOINT;
        attributes->config = source->config;
        break;
    case VS_PERF_PROBE:
        attributes->config = PERF_COUNT_SW_BPF_OUTPUT;
        break;
    default:
        attributes->config = PERF_COUNT_SW_DUMMY;
        attributes->exclude_kernel = true;
    }
}

struct perf_event_attr vs_perf_attributes(const struct vs_perf_source *source)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       (has_chain(source) ? PERF_SAMPLE_CALLCHAIN : 0) | (has_raw(source) ? PERF_SAMPLE_RAW : 0) |
                       (source->registers ? PERF_SAMPLE_REGS_USER : 0) |
                       (source->stack_size ? PERF_SAMPLE_STACK_USER : 0),
        .sample_regs_user = register_mask(source),
        .sample_stack_user = source->stack_size,
        .disabled = true,
        .exclude_hv = true,
        .exclude_callchain_user = !source->user_chain,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .task = source->sideband,
        .comm = source->sideband,
        .comm_exec = source->sideband,
        .mmap = source->mappings,
        .mmap2 = source->mappings,
    };
    set_trigger(&attributes, source);
    return attributes;
}

int vs_perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    long fd = syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

struct sample_start {
    uint64_t id;
    uint32_t pid, tid;
    uint64_t time;
};

/* Ends every record that is not a sample. */
struct trailer {
    uint32_t pid, tid;
    uint64_t time, id;
};

bool vs_perf_peek(const void *bytes, size_t size, uint64_t *id, int64_t *time)
{
    const struct perf_event_header *header = bytes;
    if (size < sizeof *header + sizeof(struct trailer) || size % sizeof(uint64_t))
        return false;
    if (header->type == PERF_RECORD_SAMPLE) {
        const struct sample_start *start = (const void *)(header + 1);
        *id = start->id;
        *time = (int64_t)start->time;
    } else {
        const struct trailer *trailer = (const void *)((const uint8_t *)bytes + size - sizeof *trailer);
        *id = trailer->id;
        *time = (int64_t)trailer->time;
    }
    return true;
}

/* Moves in whole words, so that it stays aligned. */
struct cursor {
    uint64_t *next;
    size_t words;
};

static void *take(struct cursor *cursor, uint64_t words)
{
    if (words > cursor->words)
        return NULL;
    cursor->words -= words;
    cursor->next += words;
    return cursor->next - words;
}
#define TAKE(cursor, type) ((type *)take(cursor, sizeof(type) / sizeof(uint64_t)))

/* The addresses that follow the mark of this context, up to the next mark. */
static const uint64_t *part_of_chain(const uint64_t *chain, size_t length, uint64_t context, size_t *count)
{
    size_t start = 0;
    while (start < length && chain[start++] != context)
        continue;
    size_t end = start;
    while (end < length && chain[end] < (uint64_t)PERF_CONTEXT_MAX)
        end++;
    *count = end - start;
    return chain + start;
}

static bool parse_chain(struct cursor *cursor, struct vs_perf_record *record)
{
    const uint64_t *length = TAKE(cursor, uint64_t);
    const uint64_t *chain = length ? take(cursor, *length) : NULL;
    if (!chain)
        return false;
    record->sample.chain = part_of_chain(chain, *length, PERF_CONTEXT_KERNEL, &record->sample.chain_length);
    record->sample.user_chain = part_of_chain(chain, *length, PERF_CONTEXT_USER, &record->sample.user_chain_length);
    return true;
}

static bool parse_raw(struct cursor *cursor, struct vs_perf_record *record)
{
    uint32_t size;
    if (!cursor->words)
        return false;
    memcpy(&size, cursor->next, sizeof size);
    const uint8_t *field = take(cursor, ((uint64_t)size + sizeof size + 7) / 8);
    if (!field)
        return false;
    record->sample.raw = field + sizeof size;
    record->sample.raw_size = size;
    return true;
}

static bool parse_registers(const struct vs_perf_source *source, struct cursor *cursor, struct vs_perf_record *record)
{
    const uint64_t *abi = TAKE(cursor, uint64_t);
    if (!abi || *abi == PERF_SAMPLE_REGS_ABI_NONE)
        return abi;
    const uint64_t *words = take(cursor, (uint64_t)__builtin_popcountll(register_mask(source)));
    record->sample.arch = vs_arch_for_word_size(*abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
    if (source->registers == VS_PERF_ALL_REGISTERS)
        record->sample.registers = words;
    return words;
}

static bool parse_stack(struct cursor *cursor, struct vs_perf_record *record)
{
    const uint64_t *room = TAKE(cursor, uint64_t);
    if (!room || !*room)
        return room;
    const uint8_t *stack = *room % 8 ? NULL : take(cursor, *room / 8);
    const uint64_t *used = TAKE(cursor, uint64_t);
    if (!stack || !used || *used > *room)
        return false;
    record->sample.stack = stack;
    record->sample.stack_size = *used;
    return true;
}

static bool parse_sample(const struct vs_perf_source *source, unsigned misc, struct cursor *cursor,
                         struct vs_perf_record *record)
{
    const struct sample_start *start = TAKE(cursor, struct sample_start);
    if (!start)
        return false;
    record->type = VS_PERF_SAMPLE;
    record->pid = (pid_t)start->pid;
    record->tid = (pid_t)start->tid;
    record->sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return (!has_chain(source) || parse_chain(cursor, record)) && (!has_raw(source) || parse_raw(cursor, record)) &&
           (!source->registers || parse_registers(source, cursor, record)) &&
           (!source->stack_size || parse_stack(cursor, record));
}

static char *parse_text(struct cursor *cursor)
{
    return memchr(cursor->next, '\0', cursor->words * sizeof(uint64_t)) ? (char *)cursor->next : NULL;
}

static bool parse_task(enum vs_perf_record_type type, struct cursor *cursor, struct vs_perf_record *record)
{
    const struct task {
        uint32_t pid, parent_pid, tid, parent_tid;
    } *task = TAKE(cursor, struct task);
    if (!task)
        return false;
    record->type = type;
    record->pid = (pid_t)task->pid;
    record->tid = (pid_t)task->tid;
    record->parent.pid = (pid_t)task->parent_pid;
    record->parent.tid = (pid_t)task->parent_tid;
    return true;
}

static bool parse_ids(struct cursor *cursor, struct vs_perf_record *record)
{
    const struct ids {
        uint32_t pid, tid;
    } *ids = TAKE(cursor, struct ids);
    if (!ids)
        return false;
    record->pid = (pid_t)ids->pid;
    record->tid = (pid_t)ids->tid;
    return true;
}

static bool parse_name(unsigned misc, struct cursor *cursor, struct vs_perf_record *record)
{
    record->type = misc & PERF_RECORD_MISC_COMM_EXEC ? VS_PERF_EXEC : VS_PERF_NAME;
    return parse_ids(cursor, record) && (record->name = parse_text(cursor));
}

static bool parse_mapping(struct cursor *cursor, struct vs_perf_record *record)
{
    static const char deleted_mark[] = " (deleted)";
    const struct fields {
        uint64_t start, length, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } *fields = parse_ids(cursor, record) ? TAKE(cursor, struct fields) : NULL;
    char *path = fields ? parse_text(cursor) : NULL;
    if (!path || fields->start + fields->length <= fields->start)
        return false;

    bool deleted = vs_ends_with(path, deleted_mark);
    if (deleted)
        path[strlen(path) - strlen(deleted_mark)] = '\0';
    record->type = VS_PERF_MAPPING;
    record->mapping = (struct vs_mapping){
        .start = fields->start,
        .end = fields->start + fields->length,
        .offset = fields->inode ? fields->offset : 0,
        .inode = fields->inode,
        .device = makedev(fields->major, fields->minor),
        .readable = fields->protection & PROT_READ,
        .writable = fields->protection & PROT_WRITE,
        .executable = fields->protection & PROT_EXEC,
        .shared = fields->flags & MAP_SHARED,
        .deleted = deleted,
        .path = strcmp(path, "//anon") == 0 ? "" : path,
    };
    return true;
}

static bool parse_lost(struct cursor *cursor, struct vs_perf_record *record)
{
    const uint64_t *id_and_count = take(cursor, 2);
    if (!id_and_count)
        return false;
    record->type = VS_PERF_LOST;
    record->lost = id_and_count[1];
    return true;
}

bool vs_perf_parse(const struct vs_perf_source *source, void *bytes, size_t size, struct vs_perf_record *record)
{
    uint64_t id;
    *record = (struct vs_perf_record){0};
    if (!vs_perf_peek(bytes, size, &id, &record->time))
        return false;
    struct perf_event_header *header = bytes;
    struct cursor cursor = {(void *)(header + 1), (size - sizeof *header) / sizeof(uint64_t)};
    if (header->type == PERF_RECORD_SAMPLE)
        return parse_sample(source, header->misc, &cursor, record);

    cursor.words -= sizeof(struct trailer) / sizeof(uint64_t);
    switch (header->type) {
    case PERF_RECORD_FORK:
        return parse_task(VS_PERF_FORK, &cursor, record);
    case PERF_RECORD_EXIT:
        return parse_task(VS_PERF_EXIT, &cursor, record);
    case PERF_RECORD_COMM:
        return parse_name(header->misc, &cursor, record);
    case PERF_RECORD_MMAP2:
        return parse_mapping(&cursor, record);
    case PERF_RECORD_LOST:
        return parse_lost(&cursor, record);
    case PERF_RECORD_THROTTLE:
        record->type = VS_PERF_THROTTLED;
        return true;
    default:
        return false;
    }
}

bool vs_perf_registers(const struct vs_perf_record *record, struct vs_regs *regs)
{
    const struct vs_arch *arch = record->sample.arch;
    if (!arch || !record->sample.registers)
        return false;
    const struct vs_reg_layout *layout = &arch->perf_layout;
    uint64_t mask = arch->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    regs->known = 0;
    regs->pc = record->sample.registers[layout->pc] & mask;
    for (int number = 0; number < arch->register_count; number++)
        vs_regs_set(regs, number, record->sample.registers[layout->slot[number]] & mask);
    return true;
}

bool vs_perf_raw_word(const struct vs_perf_record *record, size_t offset, uint64_t *value)
{
    if (offset > record->sample.raw_size || record->sample.raw_size - offset < sizeof *value)
        return false;
    memcpy(value, record->sample.raw + offset, sizeof *value);
    return true;
}
