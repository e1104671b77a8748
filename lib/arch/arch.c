/* Choosing an architecture, and reading its words. */
#include "tables.h"

#include <string.h>

static const struct vs_arch *const all[] = {&vs_arch_x86_64, &vs_arch_i386, &vs_arch_aarch64};
const char vs_arch_names[] = "x86-64, i386 and arm64";

const struct vs_arch *vs_arch_native(void)
{
#if defined(__x86_64__)
    return &vs_arch_x86_64;
#elif defined(__aarch64__)
    return &vs_arch_aarch64;
#else
#error "vstack runs on x86-64 and arm64; CONTRIBUTING.md says how to add an architecture"
#endif
}

const struct vs_arch *vs_arch_for_machine(unsigned machine)
{
    for (size_t i = 0; i < VS_COUNT(all); i++)
        if (all[i]->machine == machine)
            return all[i];
    return NULL;
}

const struct vs_arch *vs_arch_for_word_size(unsigned word_size)
{
    const struct vs_arch *native = vs_arch_native();
    if (word_size == native->word_size)
        return native;
    return native->compat && word_size == native->compat->word_size ? native->compat : NULL;
}

uint64_t vs_arch_word(const struct vs_arch *arch, const void *words, size_t index)
{
    uint64_t word = 0;
    const char *at = (const char *)words + index * arch->word_size;
    /* A copy of a fixed size is one instruction. */
    if (arch->word_size == sizeof(uint32_t))
        memcpy(&word, at, sizeof(uint32_t));
    else
        memcpy(&word, at, sizeof word);
    return word;
}

int64_t vs_arch_signed(const struct vs_arch *arch, uint64_t word)
{
    return arch->word_size == 4 ? (int32_t)word : (int64_t)word;
}

void vs_regs_load(const struct vs_arch *arch, const struct vs_reg_layout *layout, const void *words,
                  struct vs_regs *regs)
{
    *regs = (struct vs_regs){.pc = vs_arch_word(arch, words, (size_t)layout->pc)};
    for (int number = 0; number < arch->register_count; number++)
        vs_regs_set(regs, number, vs_arch_word(arch, words, (size_t)layout->slot[number]));
}
