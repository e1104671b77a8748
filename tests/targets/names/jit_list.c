/*
 * jit_list FILE: calls ladder() through a copy of a function in anonymous memory. FILE is an object file with one
 * function in its first section. It is registered as a description of that copy, behind an entry that is garbage.
 */
#include "ladder.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct entry {
    struct entry *next, *previous;
    const void *file;
    uint64_t size;
};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} descriptor __asm__("__jit_debug_descriptor") = {.version = 1};

int main(int argc, char **argv)
{
    static _Alignas(16) char image[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return 1;
    size_t size = fread(image, 1, sizeof image, file);
    fclose(file);
    ElfW(Shdr) *text = (ElfW(Shdr) *)(image + ((ElfW(Ehdr) *)image)->e_shoff) + 1;
    char *code = mmap(NULL, text->sh_size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, image + text->sh_offset, text->sh_size);
    __builtin___clear_cache(code, code + text->sh_size);
    text->sh_addr = (uintptr_t)code;

    static struct entry garbage, real;
    real = (struct entry){NULL, &garbage, image, size};
    garbage = (struct entry){&real, NULL, image + 1, 100};
#ifdef ENDLESS
    garbage.next = &garbage;
#endif
    descriptor.first = &garbage;
    ((void (*)(void (*)(void)))code)(ladder);
    return 0;
}
