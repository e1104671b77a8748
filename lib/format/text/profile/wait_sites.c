/* The first table of a wall-clock profile: where the program waits, and in which system call. */
#include "wait_sites.h"
#include "format/profile_wording.h"

#include <stdlib.h>

enum {
    SITES_SHOWN = 10
};

struct site {
    const char *call;
    const struct vs_stack *stack; /* one of those that read the same */
    uint64_t samples;
    size_t threads, order;
};
typedef VS_VEC(struct site) site_list;

static void fit_stack(struct vs_out *out, const void *subject, size_t room)
{
    const struct vs_stack *stack = subject;
    VS_AUTOFREE struct vs_frame *frames = vs_calloc(stack->count, sizeof *frames);
    for (size_t i = 0; i < stack->count; i++)
        frames[i].location = stack->items[i];
    /* Without a name, a function is known by where it starts, as in the table below. */
    struct vs_location innermost = *stack->items[0];
    innermost.offset = innermost.start ?: innermost.offset;
    frames[0].location = &innermost;
    vs_fit_callers(out, &(struct vs_thread){.frames = {frames, stack->count}}, room);
}

/* Numbers the lines of callers. Many tallies share a stack, so each is worded once. */
struct lines {
    struct vs_index stacks, texts;
    VS_VEC(size_t) line_of_stack;
};

static size_t line_number(struct lines *lines, const struct vs_stack *stack)
{
    size_t number = vs_index_pointer(&lines->stacks, stack);
    if (number >= lines->line_of_stack.count) {
        VS_CLEANUP(vs_out_discard) struct vs_out text = VS_OUT_MEMORY;
        fit_stack(&text, stack, SIZE_MAX);
        VS_PUSH(&lines->line_of_stack, vs_index_text(&lines->texts, vs_out_string(&text)));
    }
    return lines->line_of_stack.items[number];
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return VS_COMPARE(b->samples, a->samples) ?: VS_COMPARE(a->order, b->order);
}

/* Largest first, on the heap. */
static site_list find_sites(const struct vs_profile *profile)
{
    VS_CLEANUP(vs_index_free) struct vs_index calls = {0}, keys = {0}, sleepers = {0};
    struct lines lines = {0};
    site_list sites = {0};
    VS_EACH (each, &profile->tallies) {
        const struct vs_tally *tally = *each;
        if (!tally->count || !vs_tally_is_asleep(tally))
            continue;
        size_t key[] = {line_number(&lines, tally->stack), vs_index_text(&calls, tally->syscall ?: "")};
        size_t number = vs_index_bytes(&keys, key, sizeof key), known = sleepers.count;
        if (number >= sites.count)
            VS_PUSH(&sites, (struct site){tally->syscall, tally->stack, .order = number});
        size_t sleeper[] = {number, (size_t)tally->thread->tid};
        sites.items[number].threads += vs_index_bytes(&sleepers, sleeper, sizeof sleeper) == known;
        sites.items[number].samples += tally->count;
    }
    vs_index_free(&lines.stacks);
    vs_index_free(&lines.texts);
    free(lines.line_of_stack.items);
    VS_SORT(&sites, compare_sites);
    return sites;
}

static void put_share(struct vs_out *out, const struct vs_profile *profile, uint64_t samples)
{
    vs_out_text(out, vs_phrase_percent(vs_profile_share(profile, samples)).text);
}

void vs_text_wait_sites(struct vs_terminal *terminal, const struct vs_profile *profile)
{
    static const char *const headings[] = {"SHARE", "THREADS", "CALL", "WAITS IN"};
    site_list sites = find_sites(profile);
    if (!sites.count)
        return;
    vs_terminal_blank(terminal);
    for (size_t i = 0; i < VS_COUNT(headings); i++)
        vs_out_text(vs_terminal_cell(terminal, VS_STYLE_STRONG), headings[i]);
    size_t shown = terminal->verbose ? sites.count : VS_MIN(sites.count, (size_t)SITES_SHOWN);
    for (const struct site *site = sites.items; site < sites.items + shown; site++) {
        put_share(vs_terminal_cell(terminal, VS_STYLE_PLAIN), profile, site->samples);
        vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_PLAIN), site->threads);
        vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_PLAIN), site->call ?: "-");
        vs_terminal_fitted_cell(terminal, VS_STYLE_PLAIN, fit_stack, site->stack);
    }
    vs_terminal_table(terminal, 0, "rrlE");
    uint64_t rest = 0;
    for (size_t i = shown; i < sites.count; i++)
        rest += sites.items[i].samples;
    if (rest) {
        vs_out_printf(&terminal->text, "... and %zu more, with ", sites.count - shown);
        put_share(&terminal->text, profile, rest);
        vs_out_text(&terminal->text, " between them; -v shows all");
        vs_terminal_paragraph(terminal, 0, 4);
    }
    free(sites.items);
}
