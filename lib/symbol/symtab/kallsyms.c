/* The kernel takes tens of milliseconds to print its symbols. A profile lets that pass while it samples. */
#include "symbol/symbolizer.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#define PATH "/proc/kallsyms"
enum {
    LONGEST = 256 << 20
};

struct vs_kallsyms {
    pthread_t reader;
    bool reading;
    char *text;
    size_t length;
    char changes[32];
};

/* The kernel counts its announcements, among them that of each module that it loads. */
static bool read_changes(char *text, size_t size)
{
    return vs_read_small(AT_FDCWD, "/sys/kernel/uevent_seqnum", text, size) > 0;
}

static void *read_ahead(void *argument)
{
    struct vs_kallsyms *copy = argument;
    if (read_changes(copy->changes, sizeof copy->changes))
        copy->text = vs_read_all(AT_FDCWD, PATH, LONGEST, &copy->length);
    return NULL;
}

void vs_symbolizer_expect_kernel(struct vs_symbolizer *symbolizer)
{
    if (symbolizer->kallsyms)
        return;
    struct vs_kallsyms *copy = symbolizer->kallsyms = vs_calloc(1, sizeof *copy);
    copy->reading = vs_thread_start(&copy->reader, read_ahead, copy);
}

static void await(struct vs_kallsyms *copy)
{
    if (copy->reading)
        pthread_join(copy->reader, NULL);
    copy->reading = false;
}

FILE *vs_kallsyms_open(struct vs_kallsyms *copy)
{
    if (copy)
        await(copy);
    char changes[sizeof copy->changes];
    bool current = copy && copy->length && read_changes(changes, sizeof changes) && !strcmp(changes, copy->changes);
    return current ? fmemopen(copy->text, copy->length, "r") : fopen(PATH, "re");
}

void vs_kallsyms_free(struct vs_kallsyms *copy)
{
    if (!copy)
        return;
    await(copy);
    free(copy->text);
    free(copy);
}
