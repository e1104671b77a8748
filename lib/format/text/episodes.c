/* The stalls that came and went during --watch. */
#include "dump.h"

#include <stdlib.h>

enum {
    EPISODES_SHOWN = 5
};

static int longest_first(const void *left, const void *right)
{
    const struct vs_episode *a = left, *b = right;
    return VS_COMPARE(b->duration_ms, a->duration_ms) ?: VS_COMPARE(a->start_ms, b->start_ms);
}

static void put_episode(struct vs_terminal *terminal, const struct vs_episode *episode)
{
    struct vs_out *out = &terminal->text;
    vs_out_printf(out, "at %.1fs ", (double)episode->start_ms / 1000);
    vs_terminal_style(terminal, VS_STYLE_WARNING);
    vs_out_text(out, vs_finding_kinds[episode->kind].name);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_printf(out, " for %s: ", vs_phrase_age(episode->duration_ms).text);
    vs_out_safe(out, episode->summary);
    vs_terminal_shorten_names(terminal);
    if (episode->function) {
        vs_out_text(out, ", in ");
        vs_out_name(out, episode->function, VS_LONG_NAME);
    }
    vs_terminal_paragraph(terminal, 2, 6);
}

static void put_heading(struct vs_terminal *terminal, const struct vs_snapshot *snapshot, size_t shown)
{
    size_t count = snapshot->episode_count;
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_printf(&terminal->text, "%zu episode%s", count, vs_plural(count));
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_printf(&terminal->text, " came and went in %s of watching", vs_phrase_age(snapshot->watched_ms).text);
    if (shown < count)
        vs_out_printf(&terminal->text, "; the %zu longest%s", shown, terminal->verbose ? "" : " (-v lists more)");
    vs_out_char(&terminal->text, ':');
    vs_terminal_paragraph(terminal, 0, 4);
}

void vs_text_episodes(struct vs_dump_terminal *dump)
{
    struct vs_terminal *terminal = &dump->terminal;
    const struct vs_snapshot *snapshot = dump->snapshot;
    VS_VEC(struct vs_episode) episodes = {0};
    VS_EACH (episode, &snapshot->episodes)
        VS_PUSH(&episodes, *episode);
    if (!episodes.count)
        return;
    if (!terminal->verbose && episodes.count > EPISODES_SHOWN) {
        VS_SORT(&episodes, longest_first);
        episodes.count = EPISODES_SHOWN;
    }
    vs_terminal_blank(terminal);
    put_heading(terminal, snapshot, episodes.count);
    VS_EACH (episode, &episodes)
        put_episode(terminal, episode);
    if (!snapshot->findings.count) {
        vs_terminal_style(terminal, VS_STYLE_STRONG);
        vs_out_text(&terminal->text, "Next:");
        vs_terminal_style(terminal, VS_STYLE_PLAIN);
        vs_out_printf(&terminal->text, " get the stacks of one: --watch 10m --until %s --min-age 0.1",
                      vs_finding_kinds[episodes.items->kind].name);
        vs_terminal_paragraph(terminal, 2, 6);
    }
    free(episodes.items);
}
