/* Reading a running thread from one perf sample, which it cannot notice. */
#include "stack_copy.h"
#include "vstack/perf.h"

#include <errno.h>
#include <stdlib.h>

void vs_read_sample(const struct vs_live *live, struct vs_reading *reading, int64_t patience)
{
    uint8_t *bytes = vs_realloc(NULL, VS_PERF_MOST_STACK, 1);
    struct vs_perf_glimpse glimpse;
    reading->error = -vs_perf_glimpse(reading->tid, patience, bytes, &glimpse);
    if (reading->error || glimpse.arch != live->arch) {
        reading->sighting = reading->error == ETIMEDOUT ? VS_SEEN_RUNNING : VS_SEEN_REFUSED;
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
