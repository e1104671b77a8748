// die [thread-]HOW [HANDLER]: dies in that way at once. HANDLER is what a crash handler does: "raise" the signal again,
// "abort", "kill" the process, crash since it is "faulty", or nothing, since it is "stackless". With "info" it raises
// the signal and has SA_SIGINFO. With "return" it raises the signal, which comes once it has returned.
#include <cassert>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdexcept>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

// Each of these is a mistake on purpose.
// NOLINTBEGIN

namespace depot
{
template <typename T> struct Empty {
};
} // namespace depot

static const char *how, *handler = "";
static volatile int zero;
static char *volatile low = (char *)24;

static bool is(const char *way)
{
    return strcmp(how, way) == 0;
}

static void on_crash(int number)
{
    signal(number, SIG_DFL);
    if (strcmp(handler, "abort") == 0)
        abort();
    if (strcmp(handler, "kill") == 0) {
        kill(getpid(), number); // this thread has it blocked, so another takes it
        sleep(60);
    }
    if (strcmp(handler, "faulty") == 0)
        *low = 1;
    sigset_t none;
    sigemptyset(&none);
    if (strcmp(handler, "return") != 0)
        sigprocmask(SIG_SETMASK, &none, nullptr);
    raise(number);
}

static void catch_crashes()
{
    static char spare[1 << 16];
    stack_t stack = {spare, 0, sizeof spare};
    struct sigaction action = {};
    action.sa_handler = on_crash;
    action.sa_flags = strcmp(handler, "stackless") == 0 || strcmp(handler, "return") == 0 ? 0 : SA_ONSTACK;
    action.sa_flags |= strcmp(handler, "info") == 0 || strcmp(handler, "return") == 0 ? SA_SIGINFO : 0;
    sigaltstack(&stack, nullptr);
    sigaction(SIGSEGV, &action, nullptr);
    sigaction(SIGABRT, &action, nullptr);
    sigaction(SIGILL, &action, nullptr);
}

template <size_t SIZE> static KEPT void sink(long levels)
{
    volatile char ballast[SIZE];
    ballast[0] = 0;
    if (levels)
        sink<SIZE>(levels - 1);
    else
        *low = 1;
    (void)ballast[0];
}

static void sink_for_good()
{
    sink<120>(-1);
}

static void *sink_in_thread(void *)
{
    sink_for_good();
    return nullptr;
}

enum {
    GUARD = 1 << 16,
    STACK = 1 << 18,
    INSTALL_GUARD = 102
};

static char *map(size_t size)
{
    return (char *)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// As glibc does from 2.42 on. Without the kernel's support, it exits.
static void sink_into_inner_guard()
{
    char *area = map(GUARD + STACK);
    if (madvise(area, GUARD, INSTALL_GUARD) != 0)
        exit(0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, area + GUARD, STACK);
    pthread_t thread;
    pthread_create(&thread, &attributes, sink_in_thread, nullptr);
    pthread_join(thread, nullptr);
}

static char *coroutine_stack;

static void free_own_stack()
{
    munmap(coroutine_stack, STACK);
    zero = 0;
}

static void run_coroutine(void (*body)())
{
    static ucontext_t context;
    char *area = map(GUARD + 2 * STACK);
    mprotect(area, GUARD, PROT_NONE);
    getcontext(&context);
    coroutine_stack = area + GUARD;
    context.uc_stack = {coroutine_stack, 0, STACK};
    makecontext(&context, body, 0);
    setcontext(&context);
}

static KEPT void jump_into_stack()
{
    volatile unsigned code[4] = {};
    ((void (*)())code)();
    zero = 0;
}

static KEPT void overflow_or_not()
{
    if (is("overflow"))
        sink_for_good();
    if (is("large-frames"))
        sink<300 << 10>(-1);
    if (is("huge-frame"))
        sink<40 << 20>(-1);
    if (is("inner-guard"))
        sink_into_inner_guard();
    if (is("coroutine"))
        run_coroutine(sink_for_good);
    if (is("freed-stack"))
        run_coroutine(free_own_stack);
    if (is("deep-null"))
        sink<120>(3000);
    if (is("jump"))
        jump_into_stack();
}

static KEPT void check_stock(int items)
{
    assert(items > 0);
}

static KEPT void smash()
{
    char name[16];
    for (volatile int i = 0; i < 64; i = i + 1)
        ((volatile char *)name)[i] = 'x';
}

static sigjmp_buf alive;

static void survive_an_assertion()
{
    signal(SIGABRT, [](int) { siglongjmp(alive, 1); });
    if (!sigsetjmp(alive, 1))
        check_stock(zero);
    signal(SIGABRT, SIG_DFL);
}

// Its siginfo stays on the spare stack, and its address in the kernel.
static void survive_a_fault()
{
    struct sigaction action = {}, before;
    action.sa_handler = [](int) { siglongjmp(alive, 1); };
    action.sa_flags = SA_ONSTACK | SA_SIGINFO;
    sigaction(SIGSEGV, &action, &before);
    if (!sigsetjmp(alive, 1))
        *low = 1;
    sigaction(SIGSEGV, &before, nullptr);
}

// Exits with 0 if the processor marks an instruction that faulted, which some emulators do not.
static void probe_resume_flag()
{
#ifdef REG_EFL
    struct sigaction action = {};
    action.sa_sigaction = [](int, siginfo_t *, void *context) {
        _exit(!(((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] & 1 << 16));
    };
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    *low = 1;
#endif
    _exit(1);
}

static inline __attribute__((always_inline)) void store_inlined()
{
    *low = 2;
}

static KEPT void fault_or_not()
{
    if (is("probe"))
        probe_resume_flag();
    if (is("inlined"))
        store_inlined();
    if (is("trap"))
        __builtin_trap();
    if (is("garbled"))
        *(volatile char *)(uintptr_t)0xdeadbeefdeadbeef = 1;
    if (is("stale-fault")) {
        survive_a_fault();
        raise(SIGSEGV);
    }
    if (is("wait")) {
        prctl(PR_SET_NAME, "waiting");
        pause();
    }
}

static KEPT void abort_or_not()
{
    char small[8];
    char *volatile block = (char *)malloc(64);
    if (is("assert"))
        check_stock(zero);
    if (is("free"))
        free(block + 16 + zero);
    if (is("smash"))
        smash();
    if (is("fortify"))
        puts((char *)memset(small, 0, 20 + zero));
    if (is("stale-abort") || is("stale-null"))
        survive_an_assertion();
    if (is("abort") || is("stale-abort"))
        abort();
    if (is("null") || is("stale-null"))
        *low = 1;
}

static KEPT void take()
{
    if (!zero)
        throw depot::Empty<int>();
}

static KEPT void take_quietly() noexcept
{
    take();
}

static KEPT void throw_or_not()
{
    std::exception_ptr kept;
    if (is("throw"))
        take();
    if (is("noexcept"))
        take_quietly();
    try {
        throw std::range_error("a secret");
    } catch (const std::exception &) {
        kept = std::current_exception();
        if (is("abort-in-catch"))
            abort();
        if (is("terminate-in-catch"))
            std::terminate();
        if (is("throw-in-catch"))
            take();
    }
    if (is("rethrow"))
        std::rethrow_exception(kept);
    if (is("terminate"))
        std::terminate();
}

static void call_what_is_forbidden()
{
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 0, 1),
                           BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    sock_fprog filter = {4, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    syscall(SYS_getppid);
}

static void *die(void *)
{
    if (*handler)
        catch_crashes();
    overflow_or_not();
    fault_or_not();
    abort_or_not();
    if (is("seccomp"))
        call_what_is_forbidden();
    throw_or_not();
    return nullptr;
}

int main(int argc, char **argv)
{
    how = argv[1];
    handler = argc > 2 ? argv[2] : "";
    pthread_t thread;
    if (strncmp(how, "thread-", strlen("thread-")) != 0)
        return die(nullptr) != nullptr;
    how += strlen("thread-");
    pthread_create(&thread, nullptr, die, nullptr);
    return pthread_join(thread, nullptr);
}

// NOLINTEND
