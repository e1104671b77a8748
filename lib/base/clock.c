/* The monotonic clock, and sleeping. */
#include "vstack/base/base.h"

#include <time.h>

int64_t vs_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * VS_SECOND + now.tv_nsec;
}

struct timespec vs_timespec(int64_t duration)
{
    duration = VS_MAX(duration, 0);
    return (struct timespec){.tv_sec = duration / VS_SECOND, .tv_nsec = duration % VS_SECOND};
}

void vs_sleep(int64_t duration)
{
    struct timespec time = vs_timespec(duration);
    nanosleep(&time, NULL);
}
