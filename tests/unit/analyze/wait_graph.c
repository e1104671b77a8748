/* The verdict on seeded random graphs, against answers that are found the slow and obvious way. */
#include "analyze/verdict/verdict.h"
#include "scenes.h"

#include <stdlib.h>

enum {
    ROUNDS = 4000,
    PROCESSES = 4,
    MOST_THREADS = 24,
    FIRST_TID = 100,
    STRANGER = 99, /* a process that is not in the snapshot */
};

struct world {
    struct vs_snapshot *snapshot;
    unsigned seed;
    int count;
    struct vs_thread *threads[MOST_THREADS];
    pid_t pids[MOST_THREADS];
};

static int pick(struct world *world, int below)
{
    return rand_r(&world->seed) / 16 % below;
}

static struct vs_id id_of(const struct world *world, int thread)
{
    return (struct vs_id){world->pids[thread], FIRST_TID + thread};
}

static struct world new_world(unsigned seed)
{
    struct world world = {.snapshot = vs_snapshot_new(vs_arena_new()), .seed = seed * 7919};
    struct vs_process *processes[PROCESSES] = {0};
    world.count = 1 + pick(&world, 1 + pick(&world, MOST_THREADS));
    for (int i = 0; i < world.count; i++) {
        int home = pick(&world, PROCESSES);
        processes[home] = processes[home] ?: add_process(world.snapshot, home + 1, MOST_THREADS);
        world.pids[i] = home + 1;
        world.threads[i] = add_thread(world.snapshot, processes[home], FIRST_TID + i);
    }
    return world;
}

static bool lists(const vs_ids *ids, int thread)
{
    VS_EACH (id, ids)
        if (id->tid == FIRST_TID + thread)
            return true;
    return false;
}

static const struct vs_finding *finding_with(const struct world *world, enum vs_finding_kind kind, int thread,
                                             bool as_victim)
{
    const struct vs_finding *found = NULL;
    VS_EACH (finding, &world->snapshot->findings)
        if (finding->kind == kind && lists(as_victim ? &finding->victims : &finding->threads, thread)) {
            assert_null(found);
            found = finding;
        }
    return found;
}

/* Each thread holds one mutex, and `next` says whose it wants, or -1. */
static void want_mutexes(struct world *world, int *next)
{
    for (int i = 0; i < world->count; i++) {
        next[i] = pick(world, 5) ? pick(world, 1 + pick(world, world->count)) : -1;
        if (next[i] < 0)
            continue;
        const char *lock = vs_arena_format(world->snapshot->arena, "lock%d", next[i]);
        add_owner(world->snapshot, add_wait(world->snapshot, world->threads[i], VS_WAIT_MUTEX, lock),
                  id_of(world, next[i]));
    }
}

static bool leads_to(const int *next, int from, int to)
{
    for (int steps = 0; steps < MOST_THREADS && (from = next[from]) >= 0; steps++)
        if (from == to)
            return true;
    return false;
}

static size_t count_behind(const struct world *world, const int *next, int head)
{
    size_t count = 0;
    for (int i = 0; i < world->count; i++)
        count += leads_to(next, i, head);
    return count;
}

/* Returns whether the thread is on a cycle. */
static bool check_chain(const struct world *world, const int *next, int thread)
{
    bool on_cycle = leads_to(next, thread, thread);
    const struct vs_finding *deadlock = finding_with(world, VS_FINDING_DEADLOCK, thread, false);
    const struct vs_finding *pile_up = finding_with(world, VS_FINDING_PILE_UP, thread, false);
    assert_int_equal(deadlock != NULL, on_cycle);
    assert_int_equal(pile_up != NULL, next[thread] < 0 && count_behind(world, next, thread) >= 3);
    for (int other = 0; other < world->count; other++) {
        bool behind = leads_to(next, other, thread), ahead = leads_to(next, thread, other);
        if (deadlock) {
            assert_true(deadlock->proven);
            assert_int_equal(lists(&deadlock->threads, other), ahead);
            assert_int_equal(lists(&deadlock->victims, other), behind && !ahead);
        }
        if (pile_up)
            assert_int_equal(lists(&pile_up->victims, other), behind);
    }
    return on_cycle;
}

TEST(chains_of_mutexes_give_exactly_their_cycles_heads_and_victims)
{
    int on_cycles = 0;
    for (unsigned seed = 1; seed <= ROUNDS; seed++) {
        struct world world = new_world(seed);
        int next[MOST_THREADS];
        want_mutexes(&world, next);
        vs_analyze(world.snapshot, 0);
        for (int i = 0; i < world.count; i++)
            on_cycles += check_chain(&world, next, i);
        vs_arena_free(world.snapshot->arena);
    }
    assert_in_range(on_cycles, ROUNDS / 2, ROUNDS * MOST_THREADS);
}

static void want_anything(struct world *world, int thread)
{
    static const enum vs_wait_kind kinds[] = {VS_WAIT_MUTEX, VS_WAIT_FILE_LOCK, VS_WAIT_PIPE, VS_WAIT_CHILD};
    struct vs_snapshot *snapshot = world->snapshot;
    const char *lock = vs_arena_format(snapshot->arena, "lock%d", thread);
    struct vs_wait *wait = add_wait(snapshot, world->threads[thread], kinds[pick(world, VS_COUNT(kinds))], lock);
    wait->timed = !pick(world, 20);
    wait->doubt = pick(world, 20) ? NULL : "who knows";
    world->threads[thread]->unmoved = pick(world, 20);
    if (!pick(world, 20)) {
        wait->ownership = pick(world, 2) ? VS_OWNERSHIP_EXITED : VS_OWNERSHIP_UNRECORDED;
        return;
    }
    for (int owners = wait->kind == VS_WAIT_MUTEX ? 1 : 1 + pick(world, 2); owners--;) {
        struct vs_id owner = id_of(world, pick(world, world->count));
        owner.tid = wait->kind == VS_WAIT_MUTEX ? owner.tid : 0;
        add_owner(snapshot, wait, pick(world, 30) ? owner : (struct vs_id){STRANGER, 0});
    }
}

static bool can_act(const struct world *world, struct vs_id owner, const bool *free)
{
    for (int other = 0; other < world->count; other++)
        if (free[other] && owner.pid == world->pids[other] && (!owner.tid || owner.tid == FIRST_TID + other))
            return true;
    return owner.pid == STRANGER;
}

static bool can_go_on(const struct world *world, int thread, const bool *free)
{
    const struct vs_wait *wait = world->threads[thread]->wait;
    if (!wait || wait->timed || wait->doubt || !world->threads[thread]->unmoved ||
        wait->ownership == VS_OWNERSHIP_UNRECORDED)
        return true;
    size_t able = 0;
    VS_EACH (owner, &wait->owners)
        able += can_act(world, *owner, free);
    return able && (!wait->needs_all || able == wait->owners.count);
}

/* Plays it out: whoever can go on does, and frees those that wait for it. Returns whether any thread is left. */
static bool play_out(const struct world *world, bool *free)
{
    bool any_stuck = false;
    for (int pass = 0; pass <= world->count; pass++) {
        any_stuck = false;
        for (int i = 0; i < world->count; i++)
            any_stuck |= !(free[i] = can_go_on(world, i, free));
    }
    return any_stuck;
}

static void check_threads_to_recheck(const struct world *world)
{
    vs_thread_list suspects = {0};
    vs_threads_to_recheck(world->snapshot, &suspects);
    for (int i = 0; i < world->count; i++) {
        bool listed = false;
        VS_EACH (suspect, &suspects)
            listed |= *suspect == world->threads[i];
        assert_true(listed || !(finding_with(world, VS_FINDING_DEADLOCK, i, false) ||
                                finding_with(world, VS_FINDING_DEAD_OWNER, i, false)));
    }
    free(suspects.items);
}

TEST(a_finding_is_proven_exactly_when_some_thread_can_never_go_on)
{
    int hung = 0;
    for (unsigned seed = 1; seed <= ROUNDS; seed++) {
        struct world world = new_world(seed);
        for (int i = 0; i < world.count; i++)
            if (pick(&world, 12))
                want_anything(&world, i);
        bool free[MOST_THREADS] = {0}, any_stuck = play_out(&world, free);
        vs_analyze(world.snapshot, 0);
        assert_int_equal(vs_findings_fail(world.snapshot, 0), any_stuck);
        for (int i = 0; i < world.count; i++) {
            const struct vs_finding *blame = finding_with(&world, VS_FINDING_DEADLOCK, i, false)
                                                 ?: finding_with(&world, VS_FINDING_DEAD_OWNER, i, false);
            assert_false(blame && blame->proven && free[i]);
            assert_true(free[i] || blame || finding_with(&world, VS_FINDING_DEADLOCK, i, true) ||
                        finding_with(&world, VS_FINDING_DEAD_OWNER, i, true));
        }
        check_threads_to_recheck(&world);
        hung += any_stuck;
        vs_arena_free(world.snapshot->arena);
    }
    assert_in_range(hung, ROUNDS / 5, ROUNDS * 4 / 5);
}

/* No wait here can end by itself: one that could would make its whole cycle suspected, though a part may be certain. */
TEST(a_wait_for_all_owners_is_proven_exactly_when_one_of_them_can_never_act)
{
    int only_with_all = 0;
    for (unsigned seed = 1; seed <= ROUNDS; seed++) {
        struct world world = new_world(seed);
        for (int i = 0; i < world.count; i++) {
            struct vs_wait *wait =
                pick(&world, 5) ? add_wait(world.snapshot, world.threads[i], VS_WAIT_FILE_LOCK, NULL) : NULL;
            for (int owners = wait ? 1 + pick(&world, 3) : 0; owners--;)
                add_owner(world.snapshot, wait, (struct vs_id){world.pids[pick(&world, world.count)], 0});
        }
        bool free_with_any[MOST_THREADS] = {0}, stuck_with_any = play_out(&world, free_with_any);
        for (int i = 0; i < world.count; i++)
            if (world.threads[i]->wait)
                world.threads[i]->wait->needs_all = pick(&world, 3);
        bool free[MOST_THREADS] = {0}, any_stuck = play_out(&world, free);
        vs_analyze(world.snapshot, 0);
        assert_int_equal(vs_findings_fail(world.snapshot, 0), any_stuck);
        for (int i = 0; i < world.count; i++) {
            const struct vs_finding *blame = finding_with(&world, VS_FINDING_DEADLOCK, i, false);
            assert_false(blame && blame->proven && free[i]);
        }
        only_with_all += any_stuck && !stuck_with_any;
        vs_arena_free(world.snapshot->arena);
    }
    assert_true(only_with_all > ROUNDS / 50);
}

/* Most threads wait on one of two objects, each with several processes as its owners. Repeating these changes nothing
 * but the length of the list. */
static struct world share_objects(unsigned seed, int repeats)
{
    static const enum vs_wait_kind kinds[] = {VS_WAIT_FILE_LOCK, VS_WAIT_PIPE, VS_WAIT_CHILD};
    struct world world = new_world(seed);
    struct vs_wait *objects[2];
    for (size_t i = 0; i < VS_COUNT(objects); i++) {
        objects[i] = add_wait(world.snapshot, world.threads[0], kinds[pick(&world, VS_COUNT(kinds))], NULL);
        objects[i]->needs_all = objects[i]->kind == VS_WAIT_FILE_LOCK && pick(&world, 2);
        int first = pick(&world, PROCESSES), count = 2 + pick(&world, PROCESSES - 1);
        for (int owner = 0; owner < count * repeats; owner++)
            add_owner(world.snapshot, objects[i], (struct vs_id){(first + owner % count) % PROCESSES + 1, 0});
    }
    for (int i = 0; i < world.count; i++) {
        world.threads[i]->wait = pick(&world, 12) ? objects[pick(&world, VS_COUNT(objects))] : NULL;
        if (!pick(&world, 6))
            want_anything(&world, i);
    }
    vs_analyze(world.snapshot, 0);
    return world;
}

TEST(a_set_of_many_owners_gives_the_verdict_of_an_edge_to_each)
{
    int proven = 0, suspected = 0;
    for (unsigned seed = 1; seed <= ROUNDS; seed++) {
        struct world few = share_objects(seed, 1), many = share_objects(seed, VS_MAX_LISTED_OWNERS);
        for (int i = 0; i < few.count; i++) {
            const struct vs_finding *wanted = finding_with(&few, VS_FINDING_DEADLOCK, i, false),
                                    *got = finding_with(&many, VS_FINDING_DEADLOCK, i, false);
            assert_int_equal(got ? 1 + got->proven : 0, wanted ? 1 + wanted->proven : 0);
            assert_int_equal(!finding_with(&many, VS_FINDING_DEADLOCK, i, true) &&
                                 !finding_with(&many, VS_FINDING_DEAD_OWNER, i, true),
                             !finding_with(&few, VS_FINDING_DEADLOCK, i, true) &&
                                 !finding_with(&few, VS_FINDING_DEAD_OWNER, i, true));
            proven += got && got->proven;
            suspected += got && !got->proven;
        }
        vs_arena_free(few.snapshot->arena);
        vs_arena_free(many.snapshot->arena);
    }
    assert_true(proven > ROUNDS / 10 && suspected > ROUNDS / 10);
}

TEST(the_graph_of_many_on_one_pipe_has_a_few_edges_for_each)
{
    enum {
        WORKERS = 2000
    };
    struct vs_snapshot *snapshot = vs_snapshot_new(vs_arena_new());
    struct vs_wait wait = {.kind = VS_WAIT_PIPE};
    for (pid_t pid = 1; pid <= WORKERS; pid++) {
        add_thread(snapshot, add_process(snapshot, pid, 1), pid)->wait = &wait;
        add_owner(snapshot, &wait, (struct vs_id){pid, 0});
    }
    struct vs_verdict verdict;
    vs_verdict_init(&verdict, snapshot);
    assert_in_range(verdict.graph.out.start[verdict.graph.count], WORKERS, 4 * WORKERS);
    vs_verdict_destroy(&verdict);
    vs_arena_free(snapshot->arena);
}

TEST(a_very_long_cycle_needs_no_deep_stack)
{
    enum {
        LENGTH = 200000
    };
    struct vs_snapshot *snapshot = vs_snapshot_new(vs_arena_new());
    struct vs_process *process = add_process(snapshot, 1, LENGTH);
    for (pid_t tid = 1; tid <= LENGTH; tid++) {
        const char *lock = vs_arena_format(snapshot->arena, "lock%d", tid);
        add_owner(snapshot, add_wait(snapshot, add_thread(snapshot, process, tid), VS_WAIT_MUTEX, lock),
                  (struct vs_id){1, tid % LENGTH + 1});
    }
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 1);
    assert_int_equal(snapshot->findings.items[0].threads.count, LENGTH);
    vs_arena_free(snapshot->arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chains_of_mutexes_give_exactly_their_cycles_heads_and_victims),
        cmocka_unit_test(a_finding_is_proven_exactly_when_some_thread_can_never_go_on),
        cmocka_unit_test(a_wait_for_all_owners_is_proven_exactly_when_one_of_them_can_never_act),
        cmocka_unit_test(a_set_of_many_owners_gives_the_verdict_of_an_edge_to_each),
        cmocka_unit_test(the_graph_of_many_on_one_pipe_has_a_few_edges_for_each),
        cmocka_unit_test(a_very_long_cycle_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
