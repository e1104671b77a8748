/* "outer;...;inner WEIGHT", for flamegraph.pl and its kin. A comparison has two weights, as difffolded.pl gives. */
#include "format/profile_wording.h"

#include <stdlib.h>
#include <string.h>

struct line {
    const struct vs_folded_stacks *folded;
    size_t stack;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    const struct vs_label *labels = a->folded->labels.items;
    const struct vs_folded_stack *x = &a->folded->stacks.items[a->stack], *y = &b->folded->stacks.items[b->stack];
    for (size_t i = 0; i < x->count && i < y->count; i++) {
        if (x->items[i] == y->items[i])
            continue;
        int order = strcmp(labels[x->items[i]].name, labels[y->items[i]].name);
        return order ? order : VS_COMPARE(x->items[i], y->items[i]);
    }
    return VS_COMPARE(x->count, y->count);
}

/* `before` may be NULL. */
static void put_lines(struct vs_out *out, const struct vs_folded_stacks *folded, const uint64_t *before,
                      const uint64_t *after)
{
    size_t count = folded->stacks.count;
    VS_AUTOFREE struct line *lines = vs_calloc(count, sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = (struct line){folded, i};
    vs_sort(lines, count, sizeof *lines, compare_lines);

    for (const struct line *line = lines; line < lines + count; line++) {
        const struct vs_folded_stack *stack = &folded->stacks.items[line->stack];
        for (size_t i = 0; i < stack->count; i++) {
            const char *name = folded->labels.items[stack->items[i]].name;
            vs_out_escaped(out, *name ? name : "??", VS_ESCAPE_FOLDED);
            vs_out_char(out, i + 1 < stack->count ? ';' : ' ');
        }
        if (before) {
            vs_out_decimal(out, before[line->stack]);
            vs_out_char(out, ' ');
        }
        vs_out_decimal(out, after[line->stack]);
        vs_out_char(out, '\n');
    }
}

void vs_profile_folded(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    struct vs_folded_stacks *folded = vs_folded_stacks_of(profile, view->key);
    put_lines(out, folded, NULL, vs_folded_stacks_weigh(folded, profile));
    vs_folded_stacks_free(folded);
}

void vs_profile_diff_folded(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view)
{
    (void)view;
    struct vs_folded_stacks *folded = vs_folded_stacks_of_diff(diff);
    put_lines(out, folded, vs_folded_stacks_weigh(folded, diff->before->profile),
              vs_folded_stacks_weigh(folded, diff->after->profile));
    vs_folded_stacks_free(folded);
}
