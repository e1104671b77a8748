/* Stopped threads have the same frames for vs_unwind as for libunwind-ptrace with its stock accessors. */
#include "../unit.h"
#include "vstack/stack/stack.h"

#include <alloca.h>
#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEPTH = 200,
    RECURSIONS = 20
};

static int ready[2];

static void announce_and_sleep(void)
{
    pid_t tid = gettid();
    if (write(ready[1], &tid, sizeof tid) != sizeof tid)
        _exit(1);
    sleep(60);
}

/* Its frames vary in size, so they are left by the frame pointer. */
static __attribute__((noinline)) void recurse(int left) /* NOLINT(misc-no-recursion) */
{
    char *volatile room = alloca(16 * (size_t)left + 1);
    if (left)
        recurse(left - 1);
    else if (room)
        announce_and_sleep();
    room[0] = 0;
}

static void in_recursion(void)
{
    recurse(RECURSIONS);
}

static int compare(const void *a, const void *b)
{
    recurse(1);
    return a != b;
}

static void in_callback(void)
{
    int items[2] = {0};
    qsort(items, VS_COUNT(items), sizeof *items, compare);
}

static void in_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = recurse}, NULL);
    raise(SIGUSR1);
}

static void *thread_body(void *unused)
{
    in_callback();
    return unused;
}

static void in_second_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_body, NULL);
    pthread_join(thread, NULL);
}

struct child {
    void (*scene)(void);
    pid_t pid, tid;
};

static int start_and_stop(void **state)
{
    struct child *child = *state;
    assert_int_equal(pipe(ready), 0);
    child->pid = fork();
    assert_true(child->pid >= 0);
    if (child->pid == 0) {
        child->scene();
        _exit(1);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &child->tid, sizeof child->tid), sizeof child->tid);
    close(ready[0]);
    /* Once asleep, it is in no stub or resolver, whose tables libunwind may misread. */
    VS_AUTOFREE char *path = vs_format("/proc/%d/stat", child->tid);
    for (char stat[128]; vs_read_small(AT_FDCWD, path, stat, sizeof stat) > 0 && !strstr(stat, ") S ");)
        vs_sleep(VS_MS);
    assert_int_equal(ptrace(PTRACE_SEIZE, child->tid, NULL, PTRACE_O_EXITKILL), 0);
    assert_int_equal(ptrace(PTRACE_INTERRUPT, child->tid, NULL, NULL), 0);
    assert_int_equal(waitpid(child->tid, NULL, __WALL), child->tid);
    return 0;
}

static int end_child(void **state)
{
    const struct child *child = *state;
    kill(child->pid, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    return 0;
}

static unw_word_t register_of(unw_cursor_t *cursor, int number)
{
    unw_word_t value;
    assert_int_equal(unw_get_reg(cursor, number, &value), 0);
    return value;
}

static void assert_same_frames(pid_t tid, const struct vs_arch *arch, const struct vs_frames *frames)
{
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    void *context = _UPT_create(tid);
    unw_cursor_t cursor;
    assert_int_equal(unw_init_remote(&cursor, space, context), 0);
    VS_EACH (frame, frames) {
        assert_int_equal(frame->pc, register_of(&cursor, UNW_REG_IP));
        assert_false(frame->sp_is_lower_bound);
        assert_int_equal(frame->sp, register_of(&cursor, arch->sp));
        for (int number = 0; number < arch->register_count; number++) {
            if (!(arch->preserved >> number & 1))
                continue;
            assert_true(vs_regs_has(frame->regs, number));
            assert_int_equal(frame->regs->value[number], register_of(&cursor, number));
        }
        assert_int_equal(unw_step(&cursor) > 0, frame + 1 < frames->items + frames->count);
    }
    _UPT_destroy(context);
    unw_destroy_addr_space(space);
}

static void frames_agree(void **state)
{
    const struct child *child = *state;
    const struct vs_arch *arch = vs_arch_native();
    uint64_t words[64];
    struct vs_regs regs;
    assert_int_equal(ptrace(PTRACE_GETREGSET, child->tid, NT_PRSTATUS, &(struct iovec){words, sizeof words}), 0);
    vs_regs_load(arch, &arch->regset, words, &regs);

    struct vs_arena *arena = vs_arena_new();
    struct vs_modules *modules = vs_modules_new(NULL);
    struct vs_symbol_options naming = {.source = false};
    struct vs_stack_builder builder = {.unwinder = vs_unwinder_new(NULL)};
    builder.symbolizer = vs_symbolizer_new(arena, NULL, modules, &naming);
    struct vs_stack_input input = {.regs = &regs, .depth = DEPTH};
    assert_null(vs_space_open(modules, child->pid, 0, &input.space));
    input.stack = vs_space_memory(input.space);
    assert_null(vs_stack_build(&builder, &input, arena).frames.items->regs);

    input.keep_registers = true;
    struct vs_built_stack stack = vs_stack_build(&builder, &input, arena);
    assert_int_equal(stack.end, VS_END_OUTERMOST);
    assert_in_range(stack.frames.count, 6, DEPTH - 1);
    assert_same_frames(child->tid, arch, &stack.frames);

    vs_stack_builder_destroy(&builder);
    vs_symbolizer_free(builder.symbolizer);
    vs_unwinder_free(builder.unwinder);
    vs_space_free(input.space);
    vs_modules_free(modules);
    vs_arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"a recursion", frames_agree, start_and_stop, end_child, &(struct child){.scene = in_recursion}},
        {"a callback from libc", frames_agree, start_and_stop, end_child, &(struct child){.scene = in_callback}},
        {"a signal handler", frames_agree, start_and_stop, end_child, &(struct child){.scene = in_handler}},
        {"a second thread", frames_agree, start_and_stop, end_child, &(struct child){.scene = in_second_thread}},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
