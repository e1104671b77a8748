/* Demangled names of functions. */
#include "vstack/base.h"

#include <string.h>

/* Whether `text` is what may follow a parameter list: qualifiers, or a compiler's "[clone .cold]". */
static bool ends_a_signature(const char *text)
{
    return !*text || vs_starts_with(text, " [clone ") || (*text == ' ' && !strpbrk(text, ":<>(){}"));
}

char *vs_bare_function(const char *name)
{
    char *bare = vs_strdup(name), *close = strrchr(bare, ')');
    if (!close || !ends_a_signature(close + 1))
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
