/* Errors with a message and a hint. */
#include "vstack/base/base.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct vs_error *vs_error_new(const char *format, ...)
{
    struct vs_error *error = vs_calloc(1, sizeof *error);
    va_list arguments;
    va_start(arguments, format);
    error->message = vs_vformat(format, arguments);
    va_end(arguments);
    return error;
}

struct vs_error *vs_error_of_errno(int code)
{
    char buffer[128];
    const char *why = strerror_r(code, buffer, sizeof buffer);
    bool capital = why[0] && islower((unsigned char)why[1]); /* but "RPC" and "I/O" stay as they are */
    struct vs_error *error = vs_error_new("%c%s", capital ? tolower((unsigned char)why[0]) : why[0], why + 1);
    error->code = code;
    return error;
}

struct vs_error *vs_error_errno(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VS_AUTOFREE char *what = vs_vformat(format, arguments);
    va_end(arguments);

    struct vs_error *error = vs_error_of_errno(code);
    VS_AUTOFREE char *why = error->message;
    error->message = vs_format("%s: %s", what, why);
    return error;
}

struct vs_error *vs_error_hint(struct vs_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    free(error->hint);
    error->hint = vs_vformat(format, arguments);
    va_end(arguments);
    return error;
}

void vs_error_free(struct vs_error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->hint);
    free(error);
}
