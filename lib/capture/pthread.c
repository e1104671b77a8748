/* Finds a thread's pthread_t by a list that lies inside the struct, and that glibc tells the kernel of. */
#include "stack_copy.h"
#include "vstack/arch/libc_layout.h"
#include "vstack/capture/core.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    GLIBC_FUTEX_OFFSET = -32, /* the second word of the list's head; musl's differs */
    SMALLEST_STRUCT = 0x600,
    LARGEST_STRUCT = 0xa00,
    STRUCT_ALIGNMENT = 16
};

static bool word_is(struct vs_thread_copy *copy, uint64_t address, uint64_t expected)
{
    struct vs_memory stack = vs_stack_copy_memory(&copy->stack), target = vs_space_memory(copy->live->space);
    uint64_t word;
    return (vs_memory_word(&stack, address, sizeof word, &word) ||
            vs_memory_word(&target, address, sizeof word, &word)) &&
           word == expected;
}

uint64_t vs_find_pthread(struct vs_thread_copy *copy)
{
    const struct vs_live_process *live = copy->live;
    const struct vs_glibc_layout *layout = live->arch->glibc;
    uint64_t list = copy->robust_list;
    size_t size;
    if (!layout->robust_list || !live->space)
        return 0;
    if (!list && (syscall(SYS_get_robust_list, copy->tid, &list, &size) != 0 || !list))
        return 0;
    uint64_t pthread = list - layout->robust_list;
    bool is_glibc = word_is(copy, list + sizeof list, (uint64_t)GLIBC_FUTEX_OFFSET) &&
                    (layout->below_thread_pointer || word_is(copy, pthread, pthread));
    return is_glibc ? pthread : 0;
}

/* The struct's size differs between releases. Its list's head starts with a link, which is never null. */
uint64_t vs_core_pthread(const struct vs_core *core, const struct vs_core_thread *thread)
{
    const struct vs_glibc_layout *layout = core->arch->glibc;
    if (!layout->below_thread_pointer)
        return thread->thread_pointer;
    for (uint64_t size = LARGEST_STRUCT, head[2]; size >= SMALLEST_STRUCT; size -= STRUCT_ALIGNMENT) {
        uint64_t pthread = thread->thread_pointer - size;
        if (vs_memory_read(&core->memory, pthread + layout->robust_list, head, sizeof head) && head[0] &&
            head[1] == (uint64_t)GLIBC_FUTEX_OFFSET)
            return pthread;
    }
    return 0;
}
