/* Line tables. The program is run once for all queries, and no rows are kept. */
#include "internal.h"
#include "symbol/demangle.h"

struct path {
    struct vs_value name;
    uint64_t folder;
    const char *joined;
};
typedef VS_VEC(struct path) paths;

struct vs_line_table {
    const struct vs_unit *unit;
    struct vs_encoding encoding;
    uint8_t instruction_size, line_range, first_special;
    int line_base;
    struct vs_bytes operand_counts;
    paths folders, files;
};

/* Before DWARF 5, both lists count from 1. */
static void read_old_paths(struct vs_reader *header, paths *list, bool are_files)
{
    VS_PUSH(list, (struct path){0});
    for (const char *name; (name = vs_take_string(header)) && *name;) {
        struct path path = {.name = {.form = DW_FORM_string, .text = name}};
        if (are_files) {
            path.folder = vs_take_unsigned(header);
            vs_take_unsigned(header); /* time */
            vs_take_unsigned(header); /* size */
        }
        VS_PUSH(list, path);
    }
}

static void read_paths(struct vs_reader *header, struct vs_encoding encoding, paths *list)
{
    uint64_t field_count = vs_take(header, 1);
    const struct vs_reader layout = *header;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        vs_take_unsigned(header);
    for (uint64_t count = vs_take_unsigned(header); count > 0; count--) {
        struct vs_reader fields = layout;
        struct path path = {0};
        size_t left = header->left;
        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t content = vs_take_unsigned(&fields);
            struct vs_value value = vs_take_value(header, encoding, vs_take_unsigned(&fields));
            if (content == DW_LNCT_path)
                path.name = value;
            else if (content == DW_LNCT_directory_index)
                path.folder = value.number;
        }
        if (header->left == left) {
            vs_reader_fail(header);
            return;
        }
        VS_PUSH(list, path);
    }
}

static bool read_header(struct vs_line_table *table, struct vs_reader *reader)
{
    uint16_t version = table->encoding.version = (uint16_t)vs_take(reader, 2);
    if (version >= 5)
        vs_take(reader, 2); /* the sizes of addresses and segments */
    struct vs_reader header = vs_reader_of(vs_take_bytes(reader, vs_take(reader, table->encoding.offset_size)));
    table->instruction_size = (uint8_t)vs_take(&header, 1);
    vs_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, and whether rows start statements */
    table->line_base = (int)(vs_take(&header, 1) ^ 0x80) - 0x80;
    table->line_range = (uint8_t)vs_take(&header, 1);
    table->first_special = (uint8_t)vs_take(&header, 1);
    if (version < 2 || version > 5 || !table->line_range || !table->first_special)
        return false;
    table->operand_counts = vs_take_bytes(&header, table->first_special - 1U);
    if (version >= 5) {
        read_paths(&header, table->encoding, &table->folders);
        read_paths(&header, table->encoding, &table->files);
    } else {
        read_old_paths(&header, &table->folders, false);
        read_old_paths(&header, &table->files, true);
    }
    return !header.failed;
}

struct row {
    uint64_t address;
    struct vs_line line;
};

struct machine {
    const struct vs_line_table *table;
    const vs_queries *queries;
    struct vs_line *lines;
    vs_lines *all; /* may be NULL */
    struct row row, last;
    bool in_sequence;
    size_t next; /* the first query that this sequence has not passed */
};

static void start_sequence(struct machine *machine)
{
    machine->row = (struct row){.line = {.file = 1, .number = 1}};
    machine->in_sequence = false;
}

/* A row holds up to the address of the next, so of several at one address the last counts. */
static void emit_row(struct machine *machine)
{
    const vs_queries *queries = machine->queries;
    uint64_t address = machine->row.address;
    if (!machine->in_sequence)
        machine->next = vs_is_dropped(address) ? queries->count : vs_queries_from(queries, address);
    for (; machine->next < queries->count && queries->items[machine->next].address < address; machine->next++) {
        struct vs_line *line = &machine->lines[machine->next];
        if (machine->all)
            VS_PUSH(machine->all, machine->last.line);
        if (line->number)
            line->has_others = true;
        else
            *line = machine->last.line;
    }
    machine->last = machine->row;
    machine->in_sequence = true;
}

static void advance(struct machine *machine, uint64_t instructions)
{
    machine->row.address += instructions * machine->table->instruction_size;
}

static void run_extended(struct machine *machine, struct vs_reader *program)
{
    struct vs_reader operands = vs_reader_of(vs_take_bytes(program, vs_take_unsigned(program)));
    uint64_t opcode = vs_take(&operands, 1);
    if (opcode == DW_LNE_end_sequence) {
        emit_row(machine);
        start_sequence(machine);
    } else if (opcode == DW_LNE_set_address) {
        machine->row.address = vs_take(&operands, operands.left);
    }
}

static void run_standard(struct machine *machine, struct vs_reader *program, unsigned opcode)
{
    const struct vs_line_table *table = machine->table;
    switch (opcode) {
    case 0:
        run_extended(machine, program);
        break;
    case DW_LNS_copy:
        emit_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, vs_take_unsigned(program));
        break;
    case DW_LNS_advance_line:
        machine->row.line.number += (uint32_t)vs_take_signed(program);
        break;
    case DW_LNS_set_file:
        machine->row.line.file = vs_take_unsigned(program);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (255U - table->first_special) / table->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += vs_take(program, 2);
        break;
    default:
        for (uint64_t count = vs_bytes_word(table->operand_counts, opcode - 1, 1); count > 0; count--)
            vs_take_unsigned(program);
    }
}

static void run(struct machine *machine, struct vs_reader program)
{
    const struct vs_line_table *table = machine->table;
    start_sequence(machine);
    while (program.left) {
        unsigned opcode = (unsigned)vs_take(&program, 1);
        if (opcode < table->first_special) {
            run_standard(machine, &program, opcode);
            continue;
        }
        opcode -= table->first_special;
        advance(machine, opcode / table->line_range);
        machine->row.line.number += (uint32_t)(table->line_base + (int)(opcode % table->line_range));
        emit_row(machine);
    }
}

static struct vs_line_table *read_table(const struct vs_unit *unit, struct machine machine)
{
    if (!unit->root.lines.form)
        return NULL;
    struct vs_line_table *table = vs_calloc(1, sizeof *table);
    *table = (struct vs_line_table){.unit = unit, .encoding = unit->encoding};
    struct vs_section *section = &unit->dwarf->sections[VS_DEBUG_LINE];
    uint64_t offset = unit->root.lines.number;
    struct vs_reader whole = vs_reader_of(vs_section_at(section, offset, vs_table_size(section, offset)));
    struct vs_reader reader = vs_take_table(&whole, &table->encoding.offset_size);
    if (!read_header(table, &reader)) {
        unit->dwarf->damaged = true;
        vs_line_table_free(table);
        return NULL;
    }
    machine.table = table;
    run(&machine, reader);
    return table;
}

struct vs_line_table *vs_line_table_read(const struct vs_unit *unit, const vs_queries *queries, struct vs_line *lines)
{
    return read_table(unit, (struct machine){.queries = queries, .lines = lines});
}

struct vs_line_table *vs_line_table_read_all(const struct vs_unit *unit, struct vs_query query, vs_lines *all)
{
    vs_queries queries = {.items = &query, .count = 1};
    return read_table(unit, (struct machine){.queries = &queries, .lines = &(struct vs_line){0}, .all = all});
}

static void add_folder(struct vs_name_buffer *path, const char *folder)
{
    if (!folder || !*folder)
        return;
    vs_name_append(path, folder);
    if (path->text[path->length - 1] != '/')
        vs_name_append(path, "/");
}

static const char *folder_at(const struct vs_line_table *table, uint64_t index)
{
    const char *name =
        index < table->folders.count ? vs_value_string(table->unit, table->folders.items[index].name) : NULL;
    return name || index ? name : vs_value_string(table->unit, table->unit->root.folder);
}

const char *vs_line_table_path(struct vs_line_table *table, uint64_t file, struct vs_arena *arena)
{
    if (!table || file >= table->files.count)
        return NULL;
    struct path *path = &table->files.items[file];
    const char *name = path->joined ? NULL : vs_value_string(table->unit, path->name);
    if (!name || !*name)
        return path->joined;
    struct vs_name_buffer whole;
    whole.length = 0;
    if (name[0] != '/') {
        /* A reproducible build gives a relative working folder, which would only be in the way. */
        const char *working = folder_at(table, 0), *folder = folder_at(table, path->folder);
        if (path->folder && folder && folder[0] != '/' && working && working[0] == '/')
            add_folder(&whole, working);
        add_folder(&whole, folder);
    }
    vs_name_append(&whole, name);
    return path->joined = vs_arena_strdup(arena, whole.text);
}

void vs_line_table_free(struct vs_line_table *table)
{
    if (!table)
        return;
    free(table->folders.items);
    free(table->files.items);
    free(table);
}
