/* Turns symbols into the names that programmers write. */
#include "demangle.h"

#include "vstack/symbol/symbol.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* libiberty's own limit refuses every symbol beyond 1,024 bytes, which templates reach; ours bounds the stack. */
#define CPLUS_OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT)

enum {
    MOST_VISITS = 1 << 16, /* to the parts of a name, which back-references share */
    MOST_D_EXPANSION = 1 << 24
};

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
    return symbol[0] == '_' &&
           (symbol[1] == 'Z' || symbol[1] == 'R' || (symbol[1] == 'D' && isdigit((uint8_t)symbol[2])));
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
    return cplus_demangle_v3_callback(symbol, CPLUS_OPTIONS, collect, &demangling);
}

void vs_demangle_plainly(const char *symbol, struct vs_name_buffer *buffer)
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

static struct demangle_component *without_qualifiers(struct demangle_component *name)
{
    while (name->type == DEMANGLE_COMPONENT_CONST_THIS || name->type == DEMANGLE_COMPONENT_REFERENCE_THIS ||
           name->type == DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS)
        name = name->u.s_binary.left;
    return name;
}

/* Leaves out the signature of each function that only says where a lambda or a local class was defined. */
static void drop_enclosing_signatures(struct demangle_component *root)
{
    VS_VEC(struct demangle_component *) pending = {0};
    VS_PUSH(&pending, root);
    for (int visits = 0; pending.count && visits < MOST_VISITS; visits++) {
        struct demangle_component *part = pending.items[--pending.count];
        switch (part ? part->type : DEMANGLE_COMPONENT_NAME) {
        case DEMANGLE_COMPONENT_LOCAL_NAME:
            if (part->u.s_binary.left->type == DEMANGLE_COMPONENT_TYPED_NAME)
                part->u.s_binary.left = without_qualifiers(part->u.s_binary.left->u.s_binary.left);
            __attribute__((fallthrough));
        case DEMANGLE_COMPONENT_QUAL_NAME:
        case DEMANGLE_COMPONENT_TYPED_NAME:
        case DEMANGLE_COMPONENT_TAGGED_NAME:
        case DEMANGLE_COMPONENT_TEMPLATE:
        case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST:
        case DEMANGLE_COMPONENT_FUNCTION_TYPE:
        case DEMANGLE_COMPONENT_ARGLIST:
        case DEMANGLE_COMPONENT_CONST:
        case DEMANGLE_COMPONENT_CONST_THIS:
        case DEMANGLE_COMPONENT_POINTER:
        case DEMANGLE_COMPONENT_REFERENCE:
        case DEMANGLE_COMPONENT_REFERENCE_THIS:
        case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
        case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
            VS_PUSH(&pending, part->u.s_binary.left);
            VS_PUSH(&pending, part->u.s_binary.right);
            break;
        default:
            break;
        }
    }
    free(pending.items);
}

static bool print_tree(struct demangle_component *tree, struct vs_name_buffer *buffer)
{
    struct demangling demangling = {.buffer = buffer};
    if (setjmp(demangling.full))
        return true;
    return cplus_demangle_print_callback(CPLUS_OPTIONS, tree, collect, &demangling);
}

/* Where lambdas are handed from template to template, those signatures share parts, which libiberty takes for a loop.
 */
static bool demangle_nested(const char *symbol, struct vs_name_buffer *buffer)
{
    VS_AUTOFREE void *memory = NULL;
    struct demangle_component *tree = cplus_demangle_v3_components(symbol, CPLUS_OPTIONS, &memory);
    drop_enclosing_signatures(tree);
    return tree && print_tree(tree, buffer);
}

/* How far back the reference of D's at `at` points; 0 if there is none. Its last digit, of base 26, is in lower case.
 */
static size_t d_reference_at(const char *symbol, size_t at)
{
    size_t distance = 0;
    for (const char *digit = symbol + at + 1; symbol[at] == 'Q' && isalpha((uint8_t)*digit); digit++) {
        distance = distance * 26 + (size_t)(tolower((uint8_t)*digit) - 'a');
        if (distance > at)
            break;
        if (islower((uint8_t)*digit))
            return distance;
    }
    return 0;
}

/* Each reference to a type can double a name, and libiberty spells out all of it before it returns any. A type ends
 * before the reference to it, which bounds the work. An identifier begins with a digit, and refers to nothing. */
static bool is_d_name_in_bounds(const char *symbol)
{
    size_t length = strlen(symbol);
    VS_AUTOFREE size_t *size_before = vs_calloc(length + 1, sizeof *size_before);
    for (size_t at = 0; at < length && size_before[at] <= MOST_D_EXPANSION; at++) {
        size_t target = at - d_reference_at(symbol, at);
        size_t repeated = isdigit((uint8_t)symbol[target]) ? 0 : size_before[at] - size_before[target];
        size_before[at + 1] = size_before[at] + 1 + repeated;
    }
    return size_before[length] && size_before[length] <= MOST_D_EXPANSION;
}

bool vs_demangle_further(const char *name, struct vs_name_buffer *buffer)
{
    buffer->length = 0;
    if (vs_starts_with(name, "_Z"))
        return demangle_nested(name, buffer);
    VS_AUTOFREE char *text =
        vs_starts_with(name, "_D") && is_d_name_in_bounds(name) ? dlang_demangle(name, DMGL_PARAMS) : NULL;
    if (text)
        vs_name_append(buffer, text);
    return text;
}

void vs_demangle(const char *symbol, struct vs_name_buffer *buffer)
{
    struct vs_name_buffer further;
    vs_demangle_plainly(symbol, buffer);
    if (vs_demangle_further(buffer->text, &further))
        *buffer = further;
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

bool vs_is_name_of(const char *name, const char *demangled)
{
    if (!name || !vs_starts_with(demangled, name))
        return false;
    VS_AUTOFREE char *bare = vs_bare_function(demangled);
    return !strcmp(name, demangled) || !strcmp(name, bare);
}
