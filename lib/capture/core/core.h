/* A core as the files that parse it see it. */
#pragma once

#include "vstack/capture/core.h"

struct vs_core_file {
    struct vs_core core; /* first, so that each leads to the other */
    struct vs_arena *arena;
    struct vs_bytes image;
    bool mapped;
    vs_segments loads;         /* in rising order, none overlapping; p_filesz is what the file really holds */
    struct vs_bytes auxv;      /* NT_AUXV */
    struct vs_bytes file_list; /* NT_FILE */
    const char *command;       /* the start of the command line, its arguments joined by blanks */
    bool by_debugger;
};

size_t vs_core_read(void *file, uint64_t address, void *buffer, size_t size);
/* What the file holds from this address to the end of its segment. */
struct vs_bytes vs_core_at(const struct vs_core_file *file, uint64_t address);
/* The word at an address, or 0. */
uint64_t vs_core_word(const struct vs_core_file *file, uint64_t address);
/* The string at an address, or NULL. It lies in the image. */
const char *vs_core_string(const struct vs_core_file *file, uint64_t address);

void vs_core_read_notes(struct vs_core_file *file, struct vs_bytes notes);
/* A value of the auxiliary vector, or 0. */
uint64_t vs_core_auxv(const struct vs_core_file *file, uint64_t type);

void vs_core_find_arguments(struct vs_core_file *file);
void vs_core_find_mappings(struct vs_core_file *file);
/* Appends the file mappings that ELF headers in memory tell of, for a core that does not list its files. */
void vs_core_guess_files(const struct vs_core_file *file, vs_mappings *files);
