/* Demangled names of functions. */
#include "vstack/base/base.h"

#include <string.h>

/* Whether `text` is what may follow a parameter list: qualifiers, or a compiler's "[clone .cold]". */
static bool ends_a_signature(const char *text)
{
    return !*text || vs_starts_with(text, " [clone ") || (*text == ' ' && !strpbrk(text, ":<>(){}"));
}

/* Debug info gives the name of a lambda without parameters, and these brackets are part of it. */
static bool ends_in_call_operator(const char *name)
{
    return vs_ends_with(name, "::operator()") || strcmp(name, "operator()") == 0;
}

char *vs_bare_function(const char *name)
{
    char *bare = vs_strdup(name), *close = strrchr(bare, ')');
    if (!close || !ends_a_signature(close + 1) || ends_in_call_operator(name))
        return bare;
    size_t depth = 0;
    for (char *at = close; at > bare; at--) {
        depth += *at == ')';
        if (*at == '(' && --depth == 0) {
            *at = '\0';
            break;
        }
    }
    return bare;
}
