/* Go's reader, and all that is made of its tasks. The input is damage to a made-up process, code included. */
#include "../unit/go_scene.h"
#include "vstack/analyze/verdict.h"
#include "vstack/format/format.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    DEPTH = 8,
    LOCKS = 0xf00
};

/* main.serve has called Lock, so that there are suspects. */
static void set_up(struct go_scene *scene, unsigned machine)
{
    go_scene_init(scene, machine);
    uint64_t call = go_pc(SERVE) - 8, distance = go_pc(MUTEX_LOCK) - call;
    go_put(scene, call, machine == EM_AARCH64 ? 0x94000000 | (distance / 4 & 0x3ffffff) : 0xe8 | (distance - 5) << 8);
    go_park(scene, (enum go_function[]){GOPARK, SEMACQUIRE, MUTEX_LOCK, SERVE, SERVE, GOEXIT}, LOCKS + 4);
    go_park(scene, (enum go_function[]){GOPARK, SEMACQUIRE, MUTEX_LOCK, SERVE, GOEXIT}, LOCKS + 12);
    go_set(scene, go_park(scene, (enum go_function[]){GOPARK, SELECTGO, SERVE, GOEXIT}, LOCKS), VS_G_WAITING,
           GO_RECORDS);
    go_park(scene, (enum go_function[]){GOPARK, POLL_WAIT, PREEMPT, SERVE, GOEXIT}, GO_ALLGS);
    /* Lines rise through each function, so that a call at its start comes before its frames. */
    static const uint8_t runs[] = {0, 2 * (GO_FRAME_SIZE + 1), GO_FUNCTION_SIZE, 0, 2, GO_FUNCTION_SIZE, 0, 4, 6, 2, 26,
                                   0};
    static const uint8_t unit[4];
    scene->table.runs = (struct vs_bytes){runs, sizeof runs};
    scene->table.units = (struct vs_bytes){unit, sizeof unit};
    scene->table.files = scene->table.names;
    scene->functions.records[SERVE][5] = 4;
    scene->functions.records[SERVE][6] = 7;
}

/* Each patch is two bytes of offset, one of length, and the new bytes. */
static void damage(struct go_scene *scene, const uint8_t *data, size_t size)
{
    for (size_t next = 0; next + 3 < size;) {
        size_t at = (data[next] | data[next + 1] << 8) % GO_MEMORY_SIZE, length = data[next + 2] % 16 + 1;
        next += 3;
        length = VS_MIN(length, VS_MIN(size - next, GO_MEMORY_SIZE - at));
        memcpy(scene->memory + at, data + next, length);
        next += length;
    }
}

static void check_layout(struct go_scene *scene)
{
    struct vs_go_program program = {{go_read, scene}, scene->arch, .loaded = &scene->loaded};
    assert(!vs_go_read_layout(&program, 0) || program.layout.g_size <= VS_GO_LARGEST_G);
    scene->segment.p_flags = PF_W;
    const char *version = vs_go_version(&scene->module, scene->snapshot->arena);
    assert(!version || strlen(version) < 128);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_scene scene;
    set_up(&scene, size % 2 ? EM_AARCH64 : EM_X86_64);
    damage(&scene, data, size);
    const struct vs_process *process = go_list(&scene, DEPTH);
    VS_EACH (task, &process->tasks) {
        assert(task->id >= 0 && task->frames.count <= DEPTH && (task->frames.count || task->stop_reason));
        assert(!task->wait || (!task->wait->owners.count && task->wait->suspects.count <= VS_MAX_SUSPECTS));
    }
    vs_analyze(scene.snapshot, 0);
    assert(!vs_findings_fail(scene.snapshot, 0));
    VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
    vs_dump_text(&out, scene.snapshot, &(struct vs_view){0});
    check_layout(&scene);
    vs_arena_free(scene.snapshot->arena);
    return 0;
}
