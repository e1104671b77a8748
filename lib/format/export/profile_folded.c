/* "outer;...;inner WEIGHT", for flamegraph.pl and its kin. A comparison has two weights, as difffolded.pl gives. */
#include "format/profile_formats.h"

#include <stdlib.h>
#include <string.h>

struct line {
    const struct vs_folded_stacks *paths;
    size_t path;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    const struct vs_label *labels = a->paths->labels.items;
    const struct vs_folded_stack *x = &a->paths->paths.items[a->path], *y = &b->paths->paths.items[b->path];
    for (size_t i = 0; i < x->count && i < y->count; i++) {
        if (x->items[i] == y->items[i])
            continue;
        int order = strcmp(labels[x->items[i]].name, labels[y->items[i]].name);
        return order ? order : VS_COMPARE(x->items[i], y->items[i]);
    }
    return VS_COMPARE(x->count, y->count);
}

/* `before` may be NULL. */
static void put_lines(struct vs_out *out, const struct vs_folded_stacks *paths, const uint64_t *before,
                      const uint64_t *after)
{
    size_t count = paths->paths.count;
    VS_AUTOFREE struct line *lines = vs_calloc(count, sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = (struct line){paths, i};
    vs_sort(lines, count, sizeof *lines, compare_lines);

    for (const struct line *line = lines; line < lines + count; line++) {
        const struct vs_folded_stack *path = &paths->paths.items[line->path];
        for (size_t i = 0; i < path->count; i++) {
            const char *name = paths->labels.items[path->items[i]].name;
            vs_out_escaped(out, *name ? name : "??", VS_ESCAPE_FOLDED);
            vs_out_char(out, i + 1 < path->count ? ';' : ' ');
        }
        if (before) {
            vs_out_decimal(out, before[line->path]);
            vs_out_char(out, ' ');
        }
        vs_out_decimal(out, after[line->path]);
        vs_out_char(out, '\n');
    }
}

void vs_profile_folded(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    struct vs_folded_stacks *paths = vs_folded_stacks_of(profile, view->key);
    put_lines(out, paths, NULL, vs_folded_stacks_weigh(paths, profile));
    vs_folded_stacks_free(paths);
}

void vs_changes_folded(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view)
{
    (void)view;
    struct vs_folded_stacks *paths = vs_folded_stacks_of_diff(diff);
    put_lines(out, paths, vs_folded_stacks_weigh(paths, diff->before->profile),
              vs_folded_stacks_weigh(paths, diff->after->profile));
    vs_folded_stacks_free(paths);
}
