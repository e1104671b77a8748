/* Finds a sleeper's pthread_t without its registers: glibc tells the kernel of a list that lies inside the struct. */
#include "stack_copy.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    GLIBC_FUTEX_OFFSET = -32 /* the second word of the list's head; musl's differs */
};

static const struct layout {
    uint16_t machine, list_offset;
    bool points_to_itself;
} layouts[] = {
    {EM_X86_64, 0x2e0, true},
    {EM_AARCH64, 0xe0, false},
};

static bool word_is(struct vs_reading *reading, uint64_t address, uint64_t expected)
{
    struct vs_memory copy = vs_stack_copy_memory(&reading->stack), target = vs_space_memory(reading->live->space);
    uint64_t word;
    return (vs_memory_word(&copy, address, sizeof word, &word) ||
            vs_memory_word(&target, address, sizeof word, &word)) &&
           word == expected;
}

uint64_t vs_find_pthread(struct vs_reading *reading)
{
    const struct vs_live *live = reading->live;
    const struct layout *layout = layouts;
    while (layout < layouts + VS_COUNT(layouts) && layout->machine != live->arch->machine)
        layout++;
    uint64_t list = 0;
    size_t size;
    if (layout == layouts + VS_COUNT(layouts) || !live->space ||
        syscall(SYS_get_robust_list, reading->tid, &list, &size) != 0 || !list)
        return 0;
    uint64_t pthread = list - layout->list_offset;
    bool is_glibc = word_is(reading, list + sizeof list, (uint64_t)GLIBC_FUTEX_OFFSET) &&
                    (!layout->points_to_itself || word_is(reading, pthread, pthread));
    return is_glibc ? pthread : 0;
}
