/* An episode is a finding that looks in a row have shown: of one kind, and each time with some thread of the last. */
#include "episodes.h"

#include "vstack/analyze/groups.h"
#include "vstack/analyze/verdict.h"
#include "vstack/base/index.h"

#include <stdlib.h>

enum {
    FEWEST_STEADY_LOOKS = 3 /* two may find the same queue by chance */
};

#define SET_ITEMS(arena, to, from) \
    do { \
        (to)->count = 0; \
        VS_EACH (item, from) \
            VS_APPEND(arena, to, *item); \
    } while (0)

/* Who is in a finding. */
struct involved {
    vs_episode_members culprits, victims;
    struct vs_index culprit_index, index; /* the second has both */
};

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
    free(episode->tasks.items);
    free(episode->task_victims.items);
    free(logged->steady_threads.items);
    free(logged->steady_victims.items);
}

static vs_episode_members members_of(const vs_ids *ids, const vs_task_ids *tasks)
{
    vs_episode_members members = {0};
    VS_EACH (id, ids)
        VS_PUSH(&members, (struct vs_episode_member){*id, 0});
    VS_EACH (id, tasks)
        VS_PUSH(&members, (struct vs_episode_member){{id->pid, 0}, id->task});
    return members;
}

static void index_members(struct vs_index *index, const vs_episode_members *members)
{
    VS_EACH (member, members)
        vs_index_bytes(index, member, sizeof *member);
}

static struct involved involved_in(const struct vs_finding *finding)
{
    struct involved who = {.culprits = members_of(&finding->threads, &finding->tasks),
                           .victims = members_of(&finding->victims, &finding->task_victims)};
    index_members(&who.culprit_index, &who.culprits);
    index_members(&who.index, &who.culprits);
    index_members(&who.index, &who.victims);
    return who;
}

static void free_involved(struct involved *who)
{
    free(who->culprits.items);
    free(who->victims.items);
    vs_index_free(&who->culprit_index);
    vs_index_free(&who->index);
}

static size_t count_among(const vs_episode_members *members, const struct vs_index *index)
{
    size_t count = 0;
    VS_EACH (member, members)
        count += vs_index_has(index, member, sizeof *member);
    return count;
}

static size_t size_of(const struct vs_episode *episode)
{
    return episode->threads.count + episode->victims.count + episode->tasks.count + episode->task_victims.count;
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
    SET_ITEMS(NULL, &episode->threads, &finding->threads);
    SET_ITEMS(NULL, &episode->victims, &finding->victims);
    SET_ITEMS(NULL, &episode->tasks, &finding->tasks);
    SET_ITEMS(NULL, &episode->task_victims, &finding->task_victims);
}

static void weigh_age(struct vs_logged_episode *logged, const struct vs_finding *finding, const struct involved *who,
                      int64_t now_ms)
{
    bool steady = logged->steady_looks &&
                  count_among(&logged->steady_threads, &who->culprit_index) == logged->steady_threads.count &&
                  count_among(&logged->steady_victims, &who->index) == logged->steady_victims.count;
    if (!steady) {
        logged->steady_since_ms = now_ms;
        logged->steady_looks = 0;
    }
    SET_ITEMS(NULL, &logged->steady_threads, &who->culprits);
    SET_ITEMS(NULL, &logged->steady_victims, &who->victims);
    int64_t steady_ms = ++logged->steady_looks >= FEWEST_STEADY_LOOKS ? now_ms - logged->steady_since_ms : 0;
    logged->stood_ms = VS_MAX(finding->age_ms, steady_ms);
    logged->longest_stood_ms = VS_MAX(logged->longest_stood_ms, logged->stood_ms);
    logged->seen_ms = now_ms;
}

static bool is_continued_by(const struct vs_logged_episode *logged, const struct vs_finding *finding,
                            const struct involved *who)
{
    return logged->episode.kind == finding->kind &&
           (count_among(&logged->steady_threads, &who->index) || count_among(&logged->steady_victims, &who->index));
}

/* Takes the episode that the finding continues out of the open ones, or begins one. */
static struct vs_logged_episode take_episode(struct vs_episode_log *log, const struct vs_finding *finding,
                                             const struct involved *who, int64_t now_ms)
{
    VS_EACH (open, &log->open) {
        if (!is_continued_by(open, finding, who))
            continue;
        struct vs_logged_episode taken = *open;
        *open = log->open.items[--log->open.count];
        return taken;
    }
    int64_t start_ms = now_ms - VS_MAX(finding->age_ms, 0);
    /* A finding can lapse for a look and come back with all its age. */
    VS_EACH (closed, &log->closed) {
        int64_t end_ms = closed->episode.start_ms + closed->episode.duration_ms;
        if (end_ms > start_ms && is_continued_by(closed, finding, who))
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
        VS_CLEANUP(free_involved) struct involved who = involved_in(finding);
        struct vs_logged_episode logged = take_episode(log, finding, &who, now_ms);
        if (who.culprits.count + who.victims.count >= size_of(&logged.episode))
            describe(&logged.episode, snapshot, finding);
        weigh_age(&logged, finding, &who, now_ms);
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
    VS_EACH (victim, &logged->steady_victims)
        if (!vs_index_has(tids, &victim->id.tid, sizeof(pid_t)))
            logged->steady_victims.items[kept++] = *victim;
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
    SET_ITEMS(arena, &copy.threads, &episode->threads);
    SET_ITEMS(arena, &copy.victims, &episode->victims);
    SET_ITEMS(arena, &copy.tasks, &episode->tasks);
    SET_ITEMS(arena, &copy.task_victims, &episode->task_victims);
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
        const vs_episode_members *members = open->steady_victims.count ? &open->steady_victims : &open->steady_threads;
        if (members->count && open->stood_ms)
            VS_APPEND(
                arena, &snapshot->watched_ages,
                (struct vs_watched_age){open->episode.kind, members->items->id, members->items->task, open->stood_ms});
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
