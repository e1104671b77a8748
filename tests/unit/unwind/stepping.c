/* Single-steps tests/targets/stacks/busy.c from main on, built in many ways, and unwinds at every instruction. The
 * tracer keeps the true stack by watching calls and returns, so each walk is held against exact return addresses. */
#include "../unit.h"
#include "vstack/unwind/unwind.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEPTH = 200,
    MOST_STEPS = 200000,
    MOST_SHOWN = 12
};

/* On arm64, glibc's table is wrong for the first instruction of its resolver, which each lazy binding passes. */
#ifdef __aarch64__
#define RESOLVER_ENTRIES 8
#else
#define RESOLVER_ENTRIES 0
#endif

struct call {
    uint64_t resume_pc, resume_sp;
};

struct tracee {
    pid_t pid;
    const struct vs_arch *arch;
    struct vs_address_space *space;
    struct vs_memory memory;
    struct vs_unwinder *unwinder;
    struct vs_regs regs;
    VS_VEC(struct call) calls; /* outermost first */
    struct vs_walk walk;
};

struct tally {
    size_t steps, short_walks, wrong_walks;
};

static void read_registers(struct tracee *tracee)
{
    uint64_t words[64];
    struct iovec all = {words, sizeof words};
    assert_int_equal(ptrace(PTRACE_GETREGSET, tracee->pid, NT_PRSTATUS, &all), 0);
    vs_regs_load(tracee->arch, &tracee->arch->regset, words, &tracee->regs);
}

static uint64_t sp_of(const struct tracee *tracee)
{
    return tracee->regs.value[tracee->arch->sp];
}

/* Where a function that has just been entered will return to, and with which stack pointer. */
static struct call pending_return(const struct tracee *tracee)
{
    const struct vs_arch *arch = tracee->arch;
    if (arch->link != VS_NO_REGISTER)
        return (struct call){tracee->regs.value[arch->link], sp_of(tracee)};
    uint64_t pc;
    vs_memory_word(&tracee->memory, sp_of(tracee), arch->word_size, &pc);
    return (struct call){pc, sp_of(tracee) + arch->word_size};
}

/* Returns the signal that the tracee then stopped for, or 0 if it exited. */
static int resume(const struct tracee *tracee, enum __ptrace_request how, long signal)
{
    int status;
    assert_int_equal(ptrace(how, tracee->pid, NULL, signal), 0);
    assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
    return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static bool step(struct tracee *tracee)
{
    struct call before = {tracee->regs.pc, sp_of(tracee)};
    int signal = resume(tracee, PTRACE_SINGLESTEP, 0);
    if (!signal)
        return false;
    read_registers(tracee);
    if (signal != SIGTRAP) {
        VS_PUSH(&tracee->calls, (struct call){tracee->regs.pc, sp_of(tracee)});
        assert_int_equal(resume(tracee, PTRACE_SINGLESTEP, signal), SIGTRAP);
        read_registers(tracee);
        VS_PUSH(&tracee->calls, pending_return(tracee));
        return true;
    }
    const struct call *last = tracee->calls.count ? &tracee->calls.items[tracee->calls.count - 1] : NULL;
    struct call call = pending_return(tracee);
    uint64_t length = call.resume_pc - before.resume_pc;
    bool follows = tracee->arch->link == VS_NO_REGISTER ? length - 1 < VS_MAX_INSTRUCTION : length == 4;
    if (last && last->resume_pc == tracee->regs.pc && last->resume_sp <= sp_of(tracee))
        tracee->calls.count--;
    else if (follows && call.resume_sp == before.resume_sp && call.resume_pc != tracee->regs.pc)
        VS_PUSH(&tracee->calls, call);
    return true;
}

static void show(const struct tracee *tracee, const char *verdict)
{
    print_message("%s (end %d):", verdict, tracee->walk.end);
    VS_EACH (frame, &tracee->walk.frames) {
        const struct vs_loaded_module *loaded = vs_space_module(tracee->space, frame->pc);
        print_message(" %s+%" PRIx64 "/%s", loaded ? vs_basename(loaded->path) : "",
                      frame->pc - (loaded ? loaded->bias : 0), vs_method_names[frame->method]);
    }
    print_message("; wanted %zu callers\n", tracee->calls.count);
}

static void judge(struct tracee *tracee, struct tally *tally)
{
    const struct vs_walk *walk = &tracee->walk;
    vs_unwind(tracee->unwinder, tracee->space, &tracee->regs, &tracee->memory, DEPTH, &tracee->walk);
    size_t found = walk->frames.count - 1, known = tracee->calls.count;
    bool complete = walk->end == VS_END_OUTERMOST;
    bool wrong = found < known && complete, cut = found < known || !complete;
    for (size_t i = 0; i < VS_MIN(found, known); i++)
        wrong |= walk->frames.items[i + 1].pc != tracee->calls.items[known - 1 - i].resume_pc;
    if ((wrong || cut) && (wrong ? tally->wrong_walks++ : tally->short_walks++) < MOST_SHOWN)
        show(tracee, wrong ? "wrong" : "short");
    tally->steps++;
}

/* The target stops itself at the start of main. */
static pid_t launch(const char *program)
{
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execl(program, program, NULL);
        _exit(1);
    }
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL), 0);
    assert_int_equal(resume(&(struct tracee){.pid = pid}, PTRACE_CONT, 0), SIGSTOP);
    return pid;
}

static struct tally step_through(const char *program)
{
    struct vs_modules *modules = vs_modules_new(NULL);
    struct tracee tracee = {.pid = launch(program), .unwinder = vs_unwinder_new(NULL)};
    assert_null(vs_space_open(modules, tracee.pid, 0, &tracee.space));
    tracee.arch = vs_space_arch(tracee.space);
    tracee.memory = vs_space_memory(tracee.space);
    read_registers(&tracee);
    struct tally tally = {0};
    do
        judge(&tracee, &tally);
    while (tally.steps < MOST_STEPS && step(&tracee));
    free(tracee.calls.items);
    free(tracee.walk.frames.items);
    vs_unwinder_free(tracee.unwinder);
    vs_space_free(tracee.space);
    vs_modules_free(modules);
    return tally;
}

struct build {
    const char *compiler;
    size_t excused; /* instructions whose walk may be wrong */
};

static bool shell(const char *command)
{
    return system(command) == 0; /* NOLINT(cert-env33-c): the commands are this file's own */
}

/* False if the compiler does not work here. The caller skips, for that jumps past any cleanup. */
static bool build_and_step(const char *compiler, struct tally *tally)
{
    char folder[] = "/tmp/vstack-stepping-XXXXXX";
    assert_non_null(mkdtemp(folder));
    VS_AUTOFREE char *program = vs_format("%s/busy", folder);
    VS_AUTOFREE char *probe =
        vs_format("echo 'int main(void) { return 0; }' | %s -xc -o %s - 2>/dev/null", compiler, program);
    VS_AUTOFREE char *build = vs_format("%s -D_GNU_SOURCE -o %s tests/targets/stacks/busy.c", compiler, program);
    bool available = shell(probe);
    assert_true(!available || shell(build));
    if (available)
        *tally = step_through(program);
    unlink(program);
    rmdir(folder);
    return available;
}

static void walks_are_right(void **state)
{
    const struct build *how = *state;
    struct tally tally = {0};
    if (!build_and_step(how->compiler, &tally)) {
        print_message("needs a working `%s`\n", how->compiler);
        skip();
    }
    print_message("%zu instructions, %zu short walks, %zu wrong\n", tally.steps, tally.short_walks, tally.wrong_walks);
    assert_in_range(tally.steps, 1000, MOST_STEPS - 1);
    assert_in_range(tally.wrong_walks, 0, how->excused + RESOLVER_ENTRIES);
    assert_in_range(tally.short_walks, 0, RESOLVER_ENTRIES);
}

#define NO_TABLES " -fno-asynchronous-unwind-tables -fno-unwind-tables"
#define BUILD(compiler, excused) \
    compiler, walks_are_right, NULL, NULL, &(struct build) \
    { \
        compiler, excused \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        {BUILD("gcc -O2", 0)},
        {BUILD("gcc -O0", 0)},
        {BUILD("gcc -O2 -static", 0)},
        {BUILD("gcc -O2 -fcf-protection -fstack-clash-protection -fstack-protector-all -Wl,-z,ibtplt", 0)},
        {BUILD("gcc -O2 -fuse-ld=mold", 0)},
        {BUILD("clang -O2 -fuse-ld=lld", 0)},
        {BUILD("gcc -O2 -g" NO_TABLES, 0)},
        {BUILD("gcc -O2" NO_TABLES, 0)},
        {BUILD("gcc -O2 -fno-omit-frame-pointer" NO_TABLES, 0)},
        {BUILD("clang -O2" NO_TABLES, 0)},
        {BUILD("musl-gcc -O2", 0)},
        {BUILD("musl-gcc -O2 -static", 0)},
        /* glibc's tables for its i386 string functions are wrong in places, and the prologue of a realigned frame
         * calls a function while only a scratch register leads to the caller. */
        {BUILD("gcc -O2 -m32", 100)},
        {BUILD("gcc -O2 -m32 -static", 100)},
        {BUILD("gcc -O2 -m32" NO_TABLES, 100)},
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
