/* Turns symbols into the names that programmers write. */
#include "demangle.h"

#include "vstack/symbol/symbol.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

static void add_bytes(struct vs_name_buffer *buffer, const char *text, size_t length)
{
    size_t taken = VS_MIN(length, VS_NAME_LIMIT - buffer->length);
    if (taken) /* libiberty passes NULL for an empty name */
        memcpy(buffer->text + buffer->length, text, taken);
    buffer->length += taken;
    buffer->text[buffer->length] = '\0';
    if (taken < length)
        memset(buffer->text + VS_NAME_LIMIT - 3, '.', 3);
}

void vs_name_append(struct vs_name_buffer *buffer, const char *text)
{
    add_bytes(buffer, text, strnlen(text, VS_NAME_LIMIT + 1));
}

bool vs_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_clone_word(const char *word)
{
    static const char *const words[] = {"cold",     "isra",   "constprop",  "part",        "clone", "llvm",
                                        "lto_priv", "__uniq", "localalias", "specialized", NULL};
    return vs_name_index(words, word) >= 0;
}

/* "read_all.isra.0.cold" is code of read_all, and "lock.3" is a static variable named lock. */
static void drop_suffixes(char *symbol)
{
    for (char *dot; (dot = strrchr(symbol, '.')) && dot != symbol && (is_number(dot + 1) || is_clone_word(dot + 1));)
        *dot = '\0';
}

struct demangling {
    struct vs_name_buffer *buffer;
    jmp_buf full;
};

/* Back-references let a short symbol stand for an endless name, and libiberty has no way to be told to stop. */
static void collect(const char *text, size_t length, void *context)
{
    struct demangling *demangling = context;
    bool overflows = length > VS_NAME_LIMIT - demangling->buffer->length;
    add_bytes(demangling->buffer, text, length);
    if (overflows)
        longjmp(demangling->full, 1);
}

static bool demangle(const char *symbol, struct vs_name_buffer *buffer)
{
    struct demangling demangling = {.buffer = buffer};
    if (setjmp(demangling.full))
        return true;
    /* Rust goes first, as its legacy symbols are valid C++ too. */
    buffer->length = 0;
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, collect, &demangling))
        return buffer->length;
    buffer->length = 0;
    /* libiberty's own limit refuses every symbol beyond 1,024 bytes, which templates reach; ours bounds the stack. */
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(symbol, options, collect, &demangling);
}

void vs_demangle(const char *symbol, struct vs_name_buffer *buffer)
{
    static const char glibc_internal[] = "__GI_";
    if (vs_starts_with(symbol, glibc_internal) && symbol[strlen(glibc_internal)])
        symbol += strlen(glibc_internal);

    struct vs_name_buffer bare;
    bare.length = 0;
    vs_name_append(&bare, symbol);
    char *version = strchr(bare.text, '@');
    if (version && version != bare.text)
        *version = '\0';
    drop_suffixes(bare.text);

    if (vs_is_mangled(bare.text) && demangle(bare.text, buffer))
        return;
    buffer->length = 0;
    vs_name_append(buffer, bare.text);
}

const char *vs_demangle_into(struct vs_arena *arena, const char *symbol)
{
    struct vs_name_buffer buffer;
    vs_demangle(symbol, &buffer);
    return vs_arena_strdup(arena, buffer.text);
}

const char *vs_demangle_type(struct vs_arena *arena, const char *name)
{
    static const char lead[] = "typeinfo name for ";
    VS_AUTOFREE char *symbol = vs_format("_ZTS%s", name);
    const char *text = vs_demangle_into(arena, symbol);
    return vs_starts_with(text, lead) ? text + strlen(lead) : vs_arena_strdup(arena, name);
}
