/* Where CPython keeps things. scripts/python-layouts says which member of which struct each one is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Offsets, unless a comment says otherwise. What a version lacks is 0. */
struct vs_py_layout {
    int32_t interpreters, runtime_gil;
    int32_t interpreter_next, interpreter_threads, interpreter_modules, interpreter_gil;
    int32_t gil_holder, gil_locked, gil_condition;
    int32_t thread_next, thread_ident, thread_frame, thread_cframe, thread_attached;
    int32_t cframe_previous, cframe_frame;
    int32_t frame_previous, frame_code, frame_position, frame_entry, frame_globals;
    int32_t frame_locals, frame_stack, frame_top, frame_state, frame_block_count, frame_block_level;
    int32_t code_name, code_file, code_first_line, code_lines, code_names, code_local_count, code_handlers;
    int32_t code_first_traceable, code_bytecode, code_copies;
    int32_t generator_frame, generator_state;
    int32_t generator_created; /* the state of one that has not started */
    int32_t object_size;       /* of the header, after which each type's own members begin */
    int32_t object_type, object_dict;
    int32_t type_name, type_flags, type_size, type_dict_offset, type_keys;
    int32_t text_state, text_ascii, text_compact;
    int32_t bytes_data, tuple_items, set_mask, set_table, dict_keys, dict_values, values_items;
    int32_t function_definition, function_self, descriptor_definition;
};

struct vs_py_version {
    int minor;
    bool free_threaded;
    struct vs_py_layout layout;
    /* From 3.13 the interpreter has a table of its own. These are the places of our members in that, or 0. */
    struct vs_py_layout published;
};
/* Ended by a `minor` of 0. */
extern const struct vs_py_version vs_py_versions[];
