/* The command line. A core's notes keep 80 bytes of it and lose where each argument ends; the main stack has it all:
 * argc, the pointers to the arguments, those to the environment, the auxiliary vector, then the strings. */
#include "core.h"

#include <string.h>

enum {
    MOST_POINTERS = 1 << 16,
    MOST_TEXT = 1 << 20
};

/* The vector lies just below the random bytes that it points to. */
static uint64_t find_auxv(const struct vs_core_file *file)
{
    enum {
        FARTHEST = 4096
    };
    size_t word_size = file->core.arch->word_size;
    uint64_t top = vs_core_auxv(file, AT_RANDOM) & -(uint64_t)word_size;
    for (uint64_t address = top; top > FARTHEST && address > top - FARTHEST; address -= word_size) {
        struct vs_bytes held = vs_core_at(file, address);
        if (file->auxv.size >= 4 * word_size && held.size >= 4 * word_size &&
            memcmp(held.data, file->auxv.data, 4 * word_size) == 0)
            return address;
    }
    return 0;
}

/* Pointers are large numbers, so the first word that counts those above it is argc. */
static uint64_t find_argc(const struct vs_core_file *file, uint64_t auxv)
{
    size_t word_size = file->core.arch->word_size;
    uint64_t address = auxv;
    for (size_t i = 0; auxv && i < MOST_POINTERS; i++) {
        address -= word_size;
        uint64_t count = vs_core_word(file, address);
        if (count && count < i && !vs_core_word(file, address + (count + 1) * word_size))
            return address;
    }
    return 0;
}

/* A program may have rewritten the strings to set its title, or reordered the pointers to parse its options. So the
 * strings are taken as they lie, from the lowest on, and only while they agree with the notes. */
static bool read_arguments(struct vs_core_file *file, uint64_t argc)
{
    size_t word_size = file->core.arch->word_size, count = vs_core_word(file, argc);
    uint64_t start = UINT64_MAX;
    for (size_t i = 1; i <= count; i++) {
        uint64_t pointer = vs_core_word(file, argc + i * word_size);
        start = pointer > argc ? VS_MIN(start, pointer) : start;
    }
    const char *rest = file->command;
    for (uint64_t address = start; count--;) {
        const char *argument = vs_core_string(file, address);
        if (!argument || address - start > MOST_TEXT)
            return false;
        size_t length = strlen(argument), common = strnlen(rest, length);
        if (memcmp(rest, argument, common) != 0)
            return false;
        rest += common + (rest[common] == ' ');
        VS_APPEND(file->arena, &file->core.arguments, argument);
        address += length + 1;
    }
    return !*rest;
}

void vs_core_find_arguments(struct vs_core_file *file)
{
    vs_strings *arguments = &file->core.arguments;
    if (!file->command || !*file->command)
        return;
    uint64_t argc = find_argc(file, find_auxv(file));
    if (!argc || !read_arguments(file, argc)) {
        arguments->count = 0;
        VS_APPEND(file->arena, arguments, file->command);
    }
    while (arguments->count > 1 && !*arguments->items[arguments->count - 1])
        arguments->count--;
}
