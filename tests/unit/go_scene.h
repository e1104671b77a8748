/* A made-up Go process: a table of a few functions, and one piece of memory that holds their code and the goroutines.
 */
#pragma once

#include "module/elf/pclntab.h"
#include "runtime/go/go.h"
#include "runtime/instance.h"

#include <string.h>

enum go_function {
    GOEXIT,
    GOPARK,
    PREEMPT,
    SEMACQUIRE,
    MUTEX_LOCK,
    CHANRECV,
    SELECTGO,
    POLL_WAIT,
    SERVE,
    GO_FUNCTIONS
};
static const char *const go_names[GO_FUNCTIONS] = {
    "runtime.goexit",     "runtime.gopark",   "runtime.asyncPreempt", "runtime.semacquire1",
    "sync.(*Mutex).Lock", "runtime.chanrecv", "runtime.selectgo",     "internal/poll.runtime_pollWait",
    "main.serve",
};

enum {
    GO_TEXT = 0x100,
    GO_FUNCTION_SIZE = 0x20,
    GO_FRAME_SIZE = 32,
    GO_ALLGS = 0x300,
    GO_RECORDS = 0x400,
    GO_RECORD_SIZE = 0x80,
    GO_STACKS = 0x800,
    GO_STACK_SIZE = 0x200,
    GO_MEMORY_SIZE = 0x1000,
    GO_PID = 4711
};

struct go_scene {
    uint8_t memory[GO_MEMORY_SIZE];
    struct {
        uint32_t entries[GO_FUNCTIONS + 1][2], records[GO_FUNCTIONS][11];
    } functions;
    char names[256];
    struct vs_go_table table;
    GElf_Phdr segment;
    struct vs_module module;
    struct vs_loaded_module loaded;
    size_t goroutines;
    /* Is called after each read, to play a program that runs on. */
    void (*meanwhile)(struct go_scene *scene, uint64_t address);

    const struct vs_arch *arch;
    struct vs_snapshot *snapshot;
};

static inline uint64_t go_pc(enum go_function function)
{
    return GO_TEXT + function * GO_FUNCTION_SIZE + 8;
}

static inline void go_put(struct go_scene *scene, uint64_t address, uint64_t word)
{
    memcpy(scene->memory + address, &word, sizeof word);
}

static inline void go_set(struct go_scene *scene, uint64_t g, enum vs_go_field field, uint64_t value)
{
    go_put(scene, g + (uint64_t)field * VS_GO_WORD, value);
}

static inline size_t go_read(void *context, uint64_t address, void *buffer, size_t size)
{
    struct go_scene *scene = context;
    size = address < sizeof scene->memory ? VS_MIN(size, sizeof scene->memory - address) : 0;
    if (size)
        memcpy(buffer, scene->memory + address, size);
    if (scene->meanwhile)
        scene->meanwhile(scene, address);
    return size;
}

static inline void go_scene_init(struct go_scene *scene, unsigned machine)
{
    static const uint8_t runs[] = {0, 2 * (GO_FRAME_SIZE + 1), GO_FUNCTION_SIZE, 0};
    *scene = (struct go_scene){.arch = vs_arch_for_machine(machine), .snapshot = vs_snapshot_new(vs_arena_new())};
    char *name = scene->names;
    for (uint32_t i = 0; i < GO_FUNCTIONS; i++) {
        scene->functions.entries[i][1] = (uint32_t)((char *)scene->functions.records[i] - (char *)&scene->functions);
        scene->functions.entries[i + 1][0] = (i + 1) * GO_FUNCTION_SIZE;
        scene->functions.records[i][1] = (uint32_t)(name - scene->names);
        scene->functions.records[i][4] = 1; /* where the frame's size is among the runs */
        name = stpcpy(name, go_names[i]) + 1;
    }
    scene->table = (struct vs_go_table){VS_GO_1_20,
                                        VS_GO_WORD,
                                        1,
                                        GO_FUNCTIONS,
                                        .names = {(const uint8_t *)scene->names, sizeof scene->names},
                                        .runs = {runs, sizeof runs},
                                        .functions = {(const uint8_t *)&scene->functions, sizeof scene->functions},
                                        .text = GO_TEXT};
    scene->segment = (GElf_Phdr){.p_type = PT_LOAD, .p_filesz = GO_ALLGS, .p_memsz = GO_ALLGS};
    scene->module = (struct vs_module){
        .image = {scene->memory, GO_ALLGS}, .segments = {&scene->segment, 1, 0}, .go = &scene->table};
    scene->loaded = (struct vs_loaded_module){.path = "/shop", .module = &scene->module};
    go_put(scene, GO_ALLGS, GO_ALLGS + 3 * VS_GO_WORD);
}

/* Parks a goroutine in these functions, the last of which is GOEXIT. Each gets `argument`. Returns its address. */
static inline uint64_t go_park(struct go_scene *scene, const enum go_function *functions, uint64_t argument)
{
    size_t index = scene->goroutines++;
    uint64_t g = GO_RECORDS + index * GO_RECORD_SIZE, sp = GO_STACKS + index * GO_STACK_SIZE;
    go_put(scene, GO_ALLGS + VS_GO_WORD, scene->goroutines);
    go_put(scene, GO_ALLGS + (3 + index) * VS_GO_WORD, g);
    go_set(scene, g, VS_G_STACK_LOW, sp);
    go_set(scene, g, VS_G_STACK_HIGH, sp + GO_STACK_SIZE);
    go_set(scene, g, VS_G_SP, sp);
    go_set(scene, g, VS_G_PC, go_pc(*functions));
    go_set(scene, g, VS_G_STATUS, VS_GO_WAITING);
    go_set(scene, g, VS_G_ID, index + 1);
    bool has_link = scene->arch->link != VS_NO_REGISTER;
    for (; *functions != GOEXIT; functions++) {
        go_put(scene, has_link ? sp : sp + GO_FRAME_SIZE, go_pc(functions[1]));
        sp += GO_FRAME_SIZE + (!has_link ? VS_GO_WORD : *functions == PREEMPT ? 2 * VS_GO_WORD : 0);
        go_put(scene, has_link ? sp + VS_GO_WORD : sp, argument);
    }
    return g;
}

/* Reads it as a core. The process lasts as long as the scene's snapshot. */
static inline struct vs_process *go_list(struct go_scene *scene, size_t depth)
{
    struct vs_arena *arena = scene->snapshot->arena;
    struct vs_modules *modules = vs_modules_new(NULL);
    struct vs_memory memory = {go_read, scene};
    struct vs_address_space *space =
        vs_space_of_core(modules, &(struct vs_core_space){GO_PID, scene->arch, &(vs_mappings){0}, .memory = memory});
    struct vs_symbolizer *symbolizer = vs_symbolizer_new(arena, NULL, modules, &(struct vs_symbol_options){0});
    struct vs_runtime_instance *runtime = vs_calloc(1, sizeof *runtime);
    runtime->context = (struct vs_runtime_context){space, symbolizer, .arena = arena,
                                                   .notices = &scene->snapshot->notices, .depth = depth};
    struct vs_go *go = runtime->state = vs_calloc(1, sizeof *go);
    runtime->reader = &vs_go_runtime;
    go->context = &runtime->context;
    go->all_goroutines = GO_ALLGS;
    go->program = (struct vs_go_program){memory, scene->arch, &scene->loaded, .layout.g_size = GO_RECORD_SIZE};
    for (uint32_t i = 0; i < VS_GO_FIELDS; i++)
        go->program.layout.offsets[i] = i % VS_G_FIELDS * VS_GO_WORD;

    struct vs_process *process = vs_process_new(arena, GO_PID);
    VS_APPEND(arena, &scene->snapshot->processes, process);
    vs_runtime_describe(runtime, process);
    vs_runtime_free(runtime);
    vs_symbolizer_free(symbolizer);
    vs_space_free(space);
    vs_modules_free(modules);
    return process;
}
