/* Shortens a name by its brackets and separators alone, so one set of rules serves all languages. */
#include "short_name.h"

#include "vstack/format/format.h"

#include <ctype.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define ELLIPSIS "..."
#define NO_ARGUMENTS "<...>"

enum {
    LEAST_OF_CLASS = 8 /* columns that are worth showing of a class whose start is cut off */
};

/* wcwidth would need a locale, and the report would depend on it. */
size_t vs_next_columns(const char **at, const char *end)
{
    if ((unsigned char)**at < 0x80) {
        ++*at;
        return 1;
    }
    ucs4_t code;
    *at += u8_mbtouc(&code, (const uint8_t *)*at, (size_t)(end - *at));
    int columns = uc_width(code, "UTF-8");
    return columns < 0 ? 1 : (size_t)columns;
}

size_t vs_columns(const char *start, const char *end)
{
    size_t columns = 0;
    while (start < end)
        columns += vs_next_columns(&start, end);
    return columns;
}

static size_t width_of(const char *text)
{
    return vs_columns(text, text + strlen(text));
}

/* Past the bracket that closes the one at `open`. A name that was cut off may have none; then it is `end`. */
static const char *past_brackets(const char *open, const char *end)
{
    char close = *open == '<' ? '>' : *open == '(' ? ')' : ']';
    size_t depth = 1;
    for (const char *at = open + 1; at < end; at++) {
        depth += *at == *open;
        if (*at == close && at[-1] != '-' && --depth == 0)
            return at + 1;
    }
    return end;
}

/* Where `word` stands outside of angle brackets, or NULL. */
static const char *find_outside(const char *at, const char *end, const char *word)
{
    for (; at < end; at = *at == '<' ? past_brackets(at, end) : at + 1)
        if (at + strlen(word) <= end && vs_starts_with(at, word))
            return at;
    return NULL;
}

/* The length of "operator<<" or "operator()", whose brackets enclose nothing; 0 for other text. */
static size_t operator_length(const char *at)
{
    size_t length = strlen("operator");
    if (!vs_starts_with(at, "operator"))
        return 0;
    bool is_pair = vs_starts_with(at + length, "()") || vs_starts_with(at + length, "[]");
    return length + (is_pair ? 2 : strspn(at + length, "<>=-"));
}

/* Writes what stands for a pair of brackets after a name, and returns where to go on. */
static const char *put_brackets(struct vs_out *out, const char *open, const char *end)
{
    const char *past = past_brackets(open, end);
    if (*open == '(') /* the parameters of the function around a lambda */
        return vs_starts_with(past, " const") ? past + strlen(" const") : past;
    if (vs_starts_with(open, "[abi:"))
        return past;
    if (past - open <= (ptrdiff_t)strlen(NO_ARGUMENTS) && past[-1] != '.')
        vs_out_bytes(out, open, (size_t)(past - open));
    else
        vs_out_text(out, *open == '<' ? NO_ARGUMENTS : "[...]");
    return past;
}

/* Rust's "parse::<T>". In the same place, "<impl T>" and gcc's "<lambda()>" are parts of the name. */
static bool is_turbofish(const char *at)
{
    return vs_starts_with(at, "::<") && !vs_starts_with(at, "::<impl ") && !vs_starts_with(at, "::<lambda") &&
           !vs_starts_with(at, "::<unnamed");
}

static void put_without_arguments(struct vs_out *out, const char *start, const char *end)
{
    for (const char *at = start; at < end;) {
        if (at + strlen("::") < end && is_turbofish(at)) {
            at = put_brackets(out, at + strlen("::"), end);
            continue;
        }
        bool begins_part = at == start || strchr(":.", at[-1]);
        size_t length = begins_part ? operator_length(at) : 0;
        /* At the start of a part, brackets are the name: "(*conn)", "(anonymous namespace)", "<module>". */
        if (!length && strchr("<([", *at) && !begins_part) {
            at = put_brackets(out, at, end);
            continue;
        }
        length = VS_MIN(length ?: 1, (size_t)(end - at));
        vs_out_bytes(out, at, length);
        at += length;
    }
}

/* Of Rust's "<Type as Trait>" and "<impl Trait for Type>", the type. Returns where to go on. */
static const char *put_rust_type(struct vs_out *out, const char *open, const char *end)
{
    const char *past = past_brackets(open, end), *first = open + 1, *last = past - 1;
    if (!vs_starts_with(past, "::")) {
        put_without_arguments(out, open, end);
        return end;
    }
    if (vs_starts_with(first, "impl ")) {
        const char *word = find_outside(first, last, " for ");
        first = word ? word + strlen(" for ") : first + strlen("impl ");
    }
    last = find_outside(first, last, " as ") ?: last;
    put_without_arguments(out, first, find_outside(first, last, " + ") ?: last); /* "dyn Trait + Send" is its trait */
    return past;
}

char *vs_plain_name(const char *name)
{
    VS_AUTOFREE char *bare = vs_bare_function(name);
    const char *at = bare, *end = bare + strlen(bare);
    const char *impl = *bare == '<' ? bare : find_outside(bare, end, "::<impl ");
    struct vs_out out = VS_OUT_MEMORY;
    if (impl)
        at = put_rust_type(&out, strchr(impl, '<'), end);
    put_without_arguments(&out, at, end);
    vs_out_string(&out);
    return out.bytes;
}

/* Whether a part of a name says nothing without the one before it: a closure, or a piece that a compiler split off. */
static bool is_anonymous(const char *part)
{
    static const char *const numbered[] = {"", "func", "gowrap", "deferwrap", "$_"};
    static const char *const starts[] = {"{",     "<",     "operator()", "_FUN",     "(anonymous ",
                                         "part.", "isra.", "constprop.", "lto_priv."};
    for (size_t i = 0; i < VS_COUNT(numbered); i++)
        if (vs_starts_with(part, numbered[i]) && isdigit((unsigned char)part[strlen(numbered[i])]))
            return true;
    for (size_t i = 0; i < VS_COUNT(starts); i++)
        if (vs_starts_with(part, starts[i]))
            return true;
    return strcmp(part, "cold") == 0;
}

/* Where the part before the one at `part` begins; `name` if there is none. */
static const char *previous_part(const char *name, const char *part, bool dotted)
{
    for (const char *at = part - (part > name); at > name + 1; at--) {
        bool after_dot = (at[-1] == '.' && at[-2] != '.' && *at != '.') || at[-1] == '/';
        if (dotted ? after_dot : at[-1] == ':' && at[-2] == ':')
            return at;
    }
    return name;
}

static void remove_all(char *text, const char *word)
{
    char *to = text;
    for (const char *from = text; *from;)
        if (vs_starts_with(from, word))
            from += strlen(word);
        else
            *to++ = *from++;
    *to = '\0';
}

/* "Class<...>::own" is too wide. */
static char *shorten_class(const char *class, const char *own, size_t room, bool may_cut)
{
    VS_AUTOFREE char *qualifier = vs_format("%.*s", (int)(own - class), class);
    VS_AUTOFREE char *function = vs_strdup(own);
    remove_all(qualifier, NO_ARGUMENTS);
    remove_all(function, NO_ARGUMENTS);
    size_t needed = width_of(function), columns = width_of(qualifier);
    if (needed + columns <= room)
        return vs_format("%s%s", qualifier, function);
    if (!may_cut || vs_starts_with(class, "(anonymous ") || needed + strlen(ELLIPSIS) + LEAST_OF_CLASS > room)
        return vs_strdup(function);
    const char *kept = qualifier, *end = qualifier + strlen(qualifier);
    while (strlen(ELLIPSIS) + columns + needed > room)
        columns -= vs_next_columns(&kept, end);
    return vs_format(ELLIPSIS "%s%s", kept, function);
}

static char *shorten(const char *name, size_t room, bool may_cut)
{
    VS_AUTOFREE char *bare = vs_bare_function(name);
    if (width_of(bare) <= room)
        return vs_strdup(bare);
    VS_AUTOFREE char *plain = vs_plain_name(name);
    /* The dots of a file's name separate nothing: "libc.so.6+0x1f30", or a JIT's "spin /srv/app.js:27". */
    bool dotted = !strpbrk(plain, ": +");
    const char *end = plain + strlen(plain), *own = previous_part(plain, end, dotted);
    while (own > plain && is_anonymous(own))
        own = previous_part(plain, own, dotted);
    const char *start = previous_part(plain, own, dotted);
    size_t columns = vs_columns(start, end);
    if (columns > room)
        return shorten_class(start, own, room, may_cut);
    while (start > plain) {
        const char *wider = previous_part(plain, start, dotted);
        if ((columns += vs_columns(wider, start)) > room)
            break;
        start = wider;
    }
    return vs_strdup(start);
}

char *vs_short_name(const char *name, size_t room)
{
    return shorten(name, room, true);
}

char *vs_short_name_uncut(const char *name, size_t room)
{
    return shorten(name, room, false);
}

/* The end of a word with all that its brackets enclose; NULL if they never close. `end` is at the final NUL. */
static const char *word_end(const char *start, const char *end)
{
    const char *at = start;
    while (at <= end && (unsigned char)*at > ' ' && !strchr(",;)\"", *at)) {
        size_t length = operator_length(at);
        at = !length && strchr("<([", *at) ? past_brackets(at, end + 1) : at + (length ?: 1);
    }
    return at > end ? NULL : at - (at[-1] == ':');
}

static void put_word(struct vs_out *out, const char *start, const char *end, size_t room)
{
    size_t length = (size_t)(end - start);
    if (length <= room || !memmem(start, length, "::", 2) || memchr(start, '/', length) ||
        memchr(start, '\33', length)) {
        vs_out_bytes(out, start, length);
        return;
    }
    VS_AUTOFREE char *name = vs_format("%.*s", (int)length, start);
    VS_AUTOFREE char *shortened = vs_short_name(name, room);
    vs_out_text(out, shortened);
}

char *vs_shorten_names_in(const char *sentence, size_t room)
{
    struct vs_out out = VS_OUT_MEMORY;
    const char *at = sentence, *end = strstr(sentence, "::") ? sentence + strlen(sentence) : sentence;
    for (const char *past; at < end; at = past) {
        bool may_be_name = isalpha((unsigned char)*at) || strchr("_</", *at) || vs_starts_with(at, "(anonymous ");
        if (!(past = may_be_name ? word_end(at, end) : at + 1))
            break;
        put_word(&out, at, past, room);
    }
    /* A name that the demangler cut off ends in an ellipsis, within its brackets. */
    const char *ellipsis = at < end ? strstr(at, ELLIPSIS) : NULL;
    if (ellipsis) {
        put_word(&out, at, ellipsis + strlen(ELLIPSIS), room);
        at = ellipsis + strlen(ELLIPSIS);
    }
    vs_out_text(&out, at);
    vs_out_string(&out);
    return out.bytes;
}
