/*
 * The reader of HotSpot, on a made-up JVM. Its tables are sound, and all the rest of its memory comes from the input:
 * each byte stands for a word, which is a small number, or points at more such words, at code or at a sound class.
 */
#include "runtime/instance.h"
#include "runtime/java/jvm.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

extern const struct vs_runtime vs_java_runtime;
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The parts of its memory, as indexes of words. An address is WORD_AT one, and wraps round. */
enum {
    DATA = 512,
    CODE = DATA + 512,
    SYMBOLS = CODE + 512,
    SYMBOL_WORDS = 16,
    CLASSES = SYMBOLS + 256, /* one for each symbol, which extends the one before and has all of them as fields */
    CLASS_WORDS = 8,
    POOL = CLASSES + 128,
    FIELDS = POOL + 32,
    TABLE = FIELDS + 32, /* a pointer to the rows, and then they */
    WORDS = 4096
};
#define FIELD_WORD(symbol) (8 + (symbol))
#define WORD_AT(index) ((uint64_t)(index)*VS_JVM_WORD)
enum {
    NAMES = 1 << 20, /* in the file */
    HEADER = 8,      /* bytes of the input that choose the kind of JVM */
    EETOP = 10,      /* among the symbols */
    DEPTH = 32,
    THREADS = 4
};

static const char *const symbols[] = {
    "java/lang/Thread",
    "java/lang/String",
    "java/util/concurrent/locks/AbstractOwnableSynchronizer",
    "java/util/concurrent/locks/ReentrantLock$Sync",
    "java/lang/Class",
    "java/lang/VirtualThread",
    "java/lang/BaseVirtualThread",
    "name",
    "value",
    "coder",
    "eetop",
    "threadStatus",
    "parkBlocker",
    "exclusiveOwnerThread",
    "carrierThread",
    "join",
};
static const char *const blob_names[] = {"nmethod", "nmethod", "native nmethod", "stub"};

static const struct entry {
    const char *member, *name;
} entries[] = {
#define ENTRY(member, name, ...) {#member, name},
    VS_VM_REQUIRED(ENTRY) VS_VM_OPTIONAL(ENTRY)};
/* By the word that they name. Most others fall on any of a structure's first eight. */
static const char *const fixed[] = {
    " symbol_length block_size pool_size const_size array_items class_name ",
    " symbol_body pc_desc_size flag_size class_super ",
    " class_pool ",
    " class_fields ",
    " class_field_count ",
    " class_layout ",
};
static const char statics[] = " call_stub_return interpreter flags flag_count code_heaps collected_heap first_thread "
                              "thread_list object_base class_base z_globals ";
/* A build has one or the other way to keep a thing. */
static const char *const alternatives[] = {
    " thread_list ",
    " nmethod_immutable_data ",
    " blob_mutable_data ",
    " class_field_stream ",
    " blob_code nmethod_scopes deopt ",
    " pool_source_file ",
    " thread_mounted ",
    " thread_owner_id ",
};

/* Every entry is given as a constant, whose row is a name and a value. */
static void make_table(uint64_t *words, uint8_t left_out)
{
    words[TABLE] = WORD_AT(TABLE + 1);
    for (size_t i = 0; i < VS_COUNT(entries); i++) {
        const char *member = entries[i].member;
        uint64_t *row = &words[TABLE + 1 + 2 * i];
        row[0] = NAMES + i;
        row[1] = WORD_AT(vs_has_word(statics, member) ? DATA + i : i % 8);
        for (size_t word = 0; word < VS_COUNT(fixed); word++)
            row[1] = vs_has_word(fixed[word], member) ? WORD_AT(word) : row[1];
        for (size_t bit = 0; bit < VS_COUNT(alternatives); bit++)
            row[0] = left_out >> bit & 1 && vs_has_word(alternatives[bit], member) ? 1 : row[0];
    }
}

static void make_classes(uint64_t *words)
{
    for (size_t i = 0; i < VS_COUNT(symbols); i++) {
        uint64_t *symbol = &words[SYMBOLS + i * SYMBOL_WORDS];
        symbol[0] = strlen(symbols[i]);
        memcpy(symbol + 1, symbols[i], symbol[0]);
        words[POOL + i] = WORD_AT(symbol - words);
        const uint16_t field[6] = {[1] = (uint16_t)i, [4] = (uint16_t)(WORD_AT(FIELD_WORD(i)) << 2)};
        memcpy((uint8_t *)&words[FIELDS] + i * sizeof field, field, sizeof field);
        uint64_t super = i ? WORD_AT(CLASSES + (i - 1) * CLASS_WORDS) : 0, array_layout = 0xc0100000 + i % 2;
        const uint64_t class[] = {words[POOL + i],   super,       WORD_AT(POOL), WORD_AT(FIELDS),
                                  VS_COUNT(symbols), array_layout};
        memcpy(&words[CLASSES + i * CLASS_WORDS], class, sizeof class);
    }
}

static uint64_t word_for(uint8_t byte)
{
    uint64_t number = byte % 32;
    const uint64_t choices[] = {
        number,
        UINT64_C(1) << 2 * number >> number % 2,
        WORD_AT(DATA + number * 8),
        WORD_AT(DATA + 256 + number * 8),
        WORD_AT(CODE + number * 8),
        WORD_AT(CLASSES + number % VS_COUNT(symbols) * CLASS_WORDS),
        number % 2 ? WORD_AT(POOL) : -number,
        number << 6,
    };
    return choices[byte / 32];
}

static size_t read_memory(void *words, uint64_t address, void *buffer, size_t size)
{
    address %= WORD_AT(WORDS);
    size = VS_MIN(size, WORD_AT(WORDS) - address);
    memcpy(buffer, (uint8_t *)words + address, size);
    return size;
}

static size_t read_file(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    const char *text = address - NAMES < VS_COUNT(entries) ? entries[address - NAMES].name
                                                           : blob_names[address / 64 % VS_COUNT(blob_names)];
    size = VS_MIN(size, strlen(text) + 1);
    memcpy(buffer, text, size);
    return size;
}

/* Whatever the start made of the input, the rest is to be tried. */
static void start(struct vs_jvm *jvm, const uint8_t *header)
{
    vs_jvm_start(jvm);
    assert(!jvm->missing);
    jvm->started = jvm->has_variables = true;
    jvm->version = 8 + header[1] % 18;
    jvm->code_heap_count = 1;
    jvm->code_heaps[0] = (struct vs_code_heap){WORD_AT(CODE), WORD_AT(SYMBOLS), WORD_AT(CODE) + 3, 6};
    jvm->interpreter_start = WORD_AT(CODE);
    jvm->interpreter_end = jvm->call_stub_return = WORD_AT(CODE) + 512;
    jvm->heap = (struct vs_java_heap){header[2] & 1, header[2] & 2,  header[2] & 4,
                                      header[2] & 8, header[2] & 16, .bad_colors = header[2] & 32 ? WORD_AT(DATA) : 0};
}

static struct vs_thread walk_thread(struct vs_jvm *jvm, uint8_t choice, size_t number)
{
    static const struct vs_location native = {.function = "Unsafe_Park"};
    struct vs_arena *arena = jvm->context->arena;
    struct vs_regs regs = {.pc = WORD_AT(CODE) + choice / 8 * 64};
    vs_regs_set(&regs, jvm->arch->sp, WORD_AT(DATA) + number * 256);
    vs_regs_set(&regs, jvm->arch->fp, WORD_AT(DATA) + number * 256 + 128);
    struct vs_runtime_thread copy = {.regs = &regs, .stack = jvm->memory};
    struct vs_walk walk = {.foreign_method = choice % 4, .end = choice & 4 ? VS_END_NO_TABLE : VS_END_NONE};
    struct vs_runtime_walk turn = {&copy, .depth = DEPTH, .walk = &walk, .regs = regs};
    VS_PUSH(&walk.frames, (struct vs_frame){.sp = regs.value[jvm->arch->sp]});
    if (vs_java_runtime.unwind(jvm, &turn)) {
        turn.turn++;
        walk.end = VS_END_NO_TABLE;
        vs_java_runtime.unwind(jvm, &turn);
    }
    assert(walk.frames.count <= DEPTH);
    VS_EACH (frame, &walk.frames)
        frame->location = frame->location ?: &native;
    struct vs_thread thread = vs_thread_blank((pid_t)number + 1);
    thread.frames = (struct vs_frames){
        vs_arena_copy(arena, walk.frames.items, walk.frames.count, sizeof(struct vs_frame)), walk.frames.count};
    thread.wait = VS_NEW(arena, struct vs_wait);
    free(walk.frames.items);
    vs_java_runtime.mark_frames(jvm, thread.frames);
    return thread;
}

/* Garbage would hardly ever make a thread and its object point at each other. All else in them is the input's. */
static void add_sound_thread(struct vs_jvm *jvm, uint64_t *words, size_t number)
{
    size_t thread = DATA + number * 32, object = thread + 256;
    words[thread + jvm->vm.thread_object.value / VS_JVM_WORD] = WORD_AT(object);
    words[object + jvm->vm.object_class.value / VS_JVM_WORD] = WORD_AT(CLASSES);
    words[object + FIELD_WORD(EETOP)] = WORD_AT(thread);
    uint64_t stack = WORD_AT(DATA) + number * 256;
    VS_PUSH(&jvm->threads, (struct vs_java_thread){WORD_AT(thread), stack, stack + 256, (pid_t)number + 1});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= HEADER)
        return 0;
    uint64_t words[WORDS] = {0};
    for (size_t i = 0; i < SYMBOLS - DATA && HEADER + i < size; i++)
        words[DATA + i] = word_for(data[HEADER + i]);
    make_classes(words);
    make_table(words, data[0]);
    struct vs_arena *arena = vs_arena_new();
    struct vs_runtime_instance *runtime = vs_calloc(1, sizeof *runtime);
    struct vs_jvm *jvm = vs_calloc(1, sizeof *jvm);
    *runtime = (struct vs_runtime_instance){{.arena = arena}, &vs_java_runtime, .state = jvm};
    *jvm = (struct vs_jvm){&runtime->context,
                           &(struct vs_loaded_module){0},
                           vs_arch_for_machine(data[3] & 1 ? EM_AARCH64 : EM_X86_64),
                           {read_memory, words},
                           {read_file, NULL},
                           .scratch = vs_arena_new(),
                           .tables[VS_VM_LONGS] = WORD_AT(TABLE)};
    jvm->memory_lines = VS_NEW(jvm->scratch, struct vs_jvm_lines);
    /* Tables of garbage, too. */
    vs_vm_layout_read(&jvm->vm, &jvm->memory, &jvm->file,
                      (uint64_t[]){WORD_AT(DATA), WORD_AT(DATA + 1), WORD_AT(DATA + 2), 0});
    start(jvm, data);
    vs_jvm_version_text(jvm);

    struct vs_process *process = vs_process_new(arena, 1);
    for (size_t i = 0; i < THREADS; i++)
        VS_APPEND(arena, &process->threads, walk_thread(jvm, data[HEADER - THREADS + i], i));
    vs_java_runtime.refresh(jvm);
    if (data[3] & 2) {
        jvm->threads.count = 0;
        jvm->now++;
        for (size_t i = 0; i < THREADS; i++)
            add_sound_thread(jvm, words, i);
    }
    vs_java_runtime.describe_threads(jvm, process);
    VS_EACH (thread, &process->threads) {
        const struct vs_wait *wait = vs_java_runtime.decode_wait(jvm, process, thread);
        assert(!wait || (wait->ownership == VS_OWNERSHIP_KNOWN) == (wait->owners.count > 0));
    }
    vs_runtime_free(runtime);
    vs_arena_free(arena);
    return 0;
}
