/* An episode is a finding that looks in a row have shown: of one kind, and each time with some thread of the last. */
#include "episodes.h"

#include "vstack/analyze/groups.h"
#include "vstack/analyze/verdict.h"
#include "vstack/base/index.h"

#include <stdlib.h>

enum {
    FEWEST_STEADY_LOOKS = 3 /* two may find the same queue by chance */
};

static void set_ids(struct vs_arena *arena, vs_ids *to, const vs_ids *from)
{
    to->count = 0;
    VS_EACH (id, from)
        VS_APPEND(arena, to, *id);
}

static void set_text(const char **to, const char *from)
{
    free((char *)*to);
    *to = from ? vs_strdup(from) : NULL;
}

static void free_episode(struct vs_logged_episode *logged)
{
    struct vs_episode *episode = &logged->episode;
    set_text(&episode->summary, NULL);
    set_text(&episode->fingerprint, NULL);
    set_text(&episode->function, NULL);
    free(episode->threads.items);
    free(episode->victims.items);
    free(logged->steady_threads.items);
    free(logged->steady_victims.items);
}

static void index_ids(struct vs_index *index, const vs_ids *ids)
{
    VS_EACH (id, ids)
        vs_index_bytes(index, id, sizeof *id);
}

static size_t count_among(const vs_ids *ids, const struct vs_index *index)
{
    size_t count = 0;
    VS_EACH (id, ids)
        count += vs_index_has(index, id, sizeof *id);
    return count;
}

static const char *function_of(const struct vs_snapshot *snapshot, const vs_ids *ids)
{
    VS_EACH (process, &snapshot->processes)
        for (size_t i = 0; ids->count && (*process)->pid == ids->items->pid && i < (*process)->threads.count; i++) {
            const struct vs_thread *thread = &(*process)->threads.items[i];
            const struct vs_frame *frame = thread->tid == ids->items->tid ? vs_first_app_frame(thread) : NULL;
            if (frame)
                return frame->location->function;
        }
    return NULL;
}

static void describe(struct vs_episode *episode, const struct vs_snapshot *snapshot, const struct vs_finding *finding)
{
    set_text(&episode->summary, finding->summary);
    set_text(&episode->fingerprint, finding->fingerprint);
    set_text(&episode->function, function_of(snapshot, &finding->threads));
    set_ids(NULL, &episode->threads, &finding->threads);
    set_ids(NULL, &episode->victims, &finding->victims);
}

/* `involved` holds the threads and victims of the finding. */
static void weigh_age(struct vs_logged_episode *logged, const struct vs_finding *finding,
                      const struct vs_index *involved, int64_t now_ms)
{
    VS_CLEANUP(vs_index_free) struct vs_index culprits = {0};
    index_ids(&culprits, &finding->threads);
    bool steady = logged->steady_looks &&
                  count_among(&logged->steady_threads, &culprits) == logged->steady_threads.count &&
                  count_among(&logged->steady_victims, involved) == logged->steady_victims.count;
    if (!steady) {
        logged->steady_since_ms = now_ms;
        logged->steady_looks = 0;
    }
    set_ids(NULL, &logged->steady_threads, &finding->threads);
    set_ids(NULL, &logged->steady_victims, &finding->victims);
    int64_t steady_ms = ++logged->steady_looks >= FEWEST_STEADY_LOOKS ? now_ms - logged->steady_since_ms : 0;
    logged->stood_ms = VS_MAX(finding->age_ms, steady_ms);
    logged->longest_stood_ms = VS_MAX(logged->longest_stood_ms, logged->stood_ms);
    logged->seen_ms = now_ms;
}

static bool is_continued_by(const struct vs_logged_episode *logged, const struct vs_finding *finding,
                            const struct vs_index *involved)
{
    return logged->episode.kind == finding->kind &&
           (count_among(&logged->steady_threads, involved) || count_among(&logged->steady_victims, involved));
}

/* Takes the episode that the finding continues out of the open ones, or begins one. */
static struct vs_logged_episode take_episode(struct vs_episode_log *log, const struct vs_finding *finding,
                                             const struct vs_index *involved, int64_t now_ms)
{
    VS_EACH (open, &log->open) {
        if (!is_continued_by(open, finding, involved))
            continue;
        struct vs_logged_episode taken = *open;
        *open = log->open.items[--log->open.count];
        return taken;
    }
    int64_t start_ms = now_ms - VS_MAX(finding->age_ms, 0);
    /* A finding can lapse for a look and come back with all its age. */
    VS_EACH (closed, &log->closed) {
        int64_t end_ms = closed->episode.start_ms + closed->episode.duration_ms;
        if (end_ms > start_ms && is_continued_by(closed, finding, involved))
            start_ms = end_ms;
    }
    return (struct vs_logged_episode){.episode = {.kind = finding->kind, .start_ms = VS_MAX(start_ms, 0)}};
}

static void drop_shortest(struct vs_episode_log *log)
{
    struct vs_logged_episode *shortest = log->closed.items;
    VS_EACH (closed, &log->closed)
        if (closed->episode.duration_ms <= shortest->episode.duration_ms)
            shortest = closed;
    free_episode(shortest);
    *shortest = log->closed.items[--log->closed.count];
}

static int64_t shortest_ms(const struct vs_episode_log *log)
{
    return VS_MAX(log->min_age_ms, VS_SHORTEST_EPISODE_MS);
}

static void close_episode(struct vs_episode_log *log, struct vs_logged_episode *logged, int64_t end_ms)
{
    if (logged->longest_stood_ms < shortest_ms(log)) {
        free_episode(logged);
        return;
    }
    logged->episode.duration_ms = end_ms - logged->episode.start_ms;
    VS_PUSH(&log->closed, *logged);
    log->closed_count++;
    if (log->closed.count > VS_MOST_EPISODES)
        drop_shortest(log);
}

void vs_episode_log_update(struct vs_episode_log *log, const struct vs_snapshot *snapshot, int64_t now_ms)
{
    __typeof__(log->open) standing = {0};
    VS_EACH (finding, &snapshot->findings) {
        VS_CLEANUP(vs_index_free) struct vs_index involved = {0};
        index_ids(&involved, &finding->threads);
        index_ids(&involved, &finding->victims);
        struct vs_logged_episode logged = take_episode(log, finding, &involved, now_ms);
        if (finding->threads.count + finding->victims.count >=
            logged.episode.threads.count + logged.episode.victims.count)
            describe(&logged.episode, snapshot, finding);
        weigh_age(&logged, finding, &involved, now_ms);
        VS_PUSH(&standing, logged);
    }
    VS_EACH (ended, &log->open)
        close_episode(log, ended, (ended->seen_ms + now_ms) / 2);
    free(log->open.items);
    log->open = standing;
}

/* Returns whether the last of its victims has left. */
static bool lose_victims(struct vs_logged_episode *logged, const struct vs_index *tids)
{
    size_t kept = 0;
    VS_EACH (id, &logged->steady_victims)
        if (!vs_index_has(tids, &id->tid, sizeof id->tid))
            logged->steady_victims.items[kept++] = *id;
    if (kept == logged->steady_victims.count)
        return false;
    logged->steady_victims.count = kept;
    logged->steady_looks = 0;
    return !kept;
}

void vs_episode_log_depart(struct vs_episode_log *log, const struct vs_index *tids, int64_t then_ms)
{
    size_t kept = 0;
    VS_EACH (open, &log->open)
        if (tids->count && lose_victims(open, tids))
            close_episode(log, open, VS_MAX(then_ms, open->seen_ms));
        else
            log->open.items[kept++] = *open;
    log->open.count = kept;
}

bool vs_episode_log_is_due(const struct vs_episode_log *log, int64_t now_ms)
{
    VS_EACH (open, &log->open)
        if (open->stood_ms < shortest_ms(log) && open->stood_ms + now_ms - open->seen_ms >= log->min_age_ms)
            return true;
    return false;
}

bool vs_episode_log_has_stood(const struct vs_episode_log *log, unsigned kinds)
{
    VS_EACH (open, &log->open)
        if ((kinds & VS_FINDING_BIT(open->episode.kind)) && open->stood_ms >= log->min_age_ms)
            return true;
    return false;
}

static struct vs_episode copy_into(struct vs_arena *arena, const struct vs_episode *episode)
{
    struct vs_episode copy = {episode->kind,
                              episode->start_ms,
                              episode->duration_ms,
                              .summary = vs_arena_strdup(arena, episode->summary),
                              .fingerprint = vs_arena_strdup(arena, episode->fingerprint),
                              .function = vs_arena_strdup(arena, episode->function)};
    set_ids(arena, &copy.threads, &episode->threads);
    set_ids(arena, &copy.victims, &episode->victims);
    return copy;
}

static int compare_starts(const void *left, const void *right)
{
    const struct vs_episode *a = left, *b = right;
    return VS_COMPARE(a->start_ms, b->start_ms) ?: VS_COMPARE(a->kind, b->kind);
}

void vs_episode_log_publish(const struct vs_episode_log *log, struct vs_snapshot *snapshot)
{
    struct vs_arena *arena = snapshot->arena;
    VS_EACH (closed, &log->closed)
        VS_APPEND(arena, &snapshot->episodes, copy_into(arena, &closed->episode));
    VS_SORT(&snapshot->episodes, compare_starts);
    snapshot->episode_count = log->closed_count;
    VS_EACH (open, &log->open) {
        const vs_ids *ids = open->steady_victims.count ? &open->steady_victims : &open->steady_threads;
        if (ids->count && open->stood_ms)
            VS_APPEND(arena, &snapshot->watched_ages,
                      (struct vs_watched_age){open->episode.kind, ids->items[0], open->stood_ms});
    }
}

void vs_episode_log_free(struct vs_episode_log *log)
{
    VS_EACH (open, &log->open)
        free_episode(open);
    VS_EACH (closed, &log->closed)
        free_episode(closed);
    free(log->open.items);
    free(log->closed.items);
}
