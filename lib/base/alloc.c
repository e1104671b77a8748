/* The heap, and scope-bound cleanup. */
#include "vstack/base/base.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void vs_free_at(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

/* A function that reports through errno may leave its scope after setting it. */
void vs_close_at(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void vs_out_of_memory(void)
{
    (void)fputs("vstack: cannot go on: out of memory\n", stderr);
    _exit(VS_EXIT_NO_MEMORY);
}

static void *or_exit(void *block)
{
    if (!block)
        vs_out_of_memory();
    return block;
}

void *vs_calloc(size_t count, size_t size)
{
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *vs_realloc(void *block, size_t count, size_t size)
{
    return or_exit(reallocarray(block, count ? count : 1, size ? size : 1));
}

char *vs_strdup(const char *text)
{
    return or_exit(strdup(text));
}

char *vs_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *vs_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vs_vformat(format, arguments);
    va_end(arguments);
    return text;
}
