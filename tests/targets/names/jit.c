/* jit FILE: calls ladder() through a copy of a function in anonymous memory, and writes a perf map of it to FILE. */
#include "ladder.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

extern const char first[] __asm__("__start_stencil"), beyond[] __asm__("__stop_stencil");

#ifdef IN_GAP /* between the program's segments, if those are aligned to 2 MiB */
extern char program[] __asm__("__executable_start");
#define PLACE (program + (1 << 20))
#else
#define PLACE NULL
#endif

__attribute__((used, section("stencil"))) static void call_next(void (*next)(void))
{
    next();
    STAY();
}

int main(int argc, char **argv)
{
    size_t size = (size_t)(beyond - first);
    char *code = mmap(PLACE, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *map = argc == 2 && code != MAP_FAILED ? fopen(argv[1], "w") : NULL;
    if (!map)
        return 1;
    memcpy(code, first, size);
    __builtin___clear_cache(code, code + size);
    fprintf(map, "%p %zx JS:collected\n%p %zx JS:*handle request app.js:7\n", (void *)code, size, (void *)code, size);
    fclose(map);
    ((void (*)(void (*)(void)))code)(ladder);
    return 0;
}
