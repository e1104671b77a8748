/* Reading a running thread from one perf sample, which it cannot notice. */
#include "stack_copy.h"
#include "vstack/perf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Inside sigreturn the kernel is swapping one set of registers for another, and a sample can hold some of each. */
static bool is_in_sigreturn(const struct vs_live *live, uint64_t pc)
{
    struct vs_memory memory = vs_space_memory(live->space);
    for (const struct vs_signal_return *known = live->arch->signal_returns; known->length; known++) {
        uint8_t code[sizeof known->code];
        if (vs_memory_read(&memory, pc - known->length, code, known->length) &&
            memcmp(code, known->code, known->length) == 0)
            return true;
    }
    return false;
}

void vs_read_sample(const struct vs_live *live, struct vs_reading *reading, int64_t patience)
{
    uint8_t *bytes = vs_realloc(NULL, VS_PERF_MOST_STACK, 1);
    struct vs_perf_glimpse glimpse;
    reading->error = -vs_perf_glimpse(reading->tid, patience, bytes, &glimpse);
    bool usable = !reading->error && glimpse.arch == live->arch;
    if (!usable || is_in_sigreturn(live, glimpse.regs.pc)) {
        reading->sighting = usable || reading->error == ETIMEDOUT ? VS_SEEN_RUNNING : VS_SEEN_REFUSED;
        free(bytes);
        return;
    }
    reading->sighting = VS_SEEN_SAMPLED;
    reading->regs = glimpse.regs;
    reading->point.number = -1;
    reading->stack.pieces[0] = (struct vs_stack_piece){glimpse.regs.value[live->arch->sp], glimpse.stack_size, bytes};
    reading->stack.count = 1;
    reading->pthread = vs_find_pthread(live, reading);
}
