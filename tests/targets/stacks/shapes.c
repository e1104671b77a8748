/* shapes [SHAPE [NUMBER]]: comes to descend by way of a stack of that shape. */
#include "stacks.h"

#include <alloca.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

static long number;

static void *fresh_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(pages != MAP_FAILED, "mmap");
    return pages;
}

static KEPT void plain(void)
{
    descend();
}

static KEPT void *second_thread(void *unused)
{
    descend();
    return unused;
}

static KEPT void threaded(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, second_thread, NULL);
    pthread_join(thread, NULL);
}

static KEPT void leaderless(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, second_thread, NULL);
    pthread_exit(NULL);
}

static KEPT void on_fault(int signal)
{
    (void)signal;
    descend();
}

static KEPT void first_instruction_traps(void)
{
#ifdef __aarch64__
    __asm__ volatile("udf #0");
#else
    __asm__ volatile("ud2");
#endif
}

static KEPT void on_first_signal(int signal)
{
    (void)signal;
    first_instruction_traps();
}

static void handle(int signal, void (*handler)(int), int flags)
{
    check(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) == 0, "sigaction");
}

static KEPT void trapping(void)
{
    handle(SIGILL, on_fault, SA_ONSTACK | (number ? SA_SIGINFO : 0));
    first_instruction_traps();
}

static KEPT void alternate(void)
{
    stack_t stack = {.ss_sp = fresh_pages(1 << 18), .ss_size = 1 << 18};
    check(sigaltstack(&stack, NULL) == 0, "sigaltstack");
    trapping();
}

static KEPT void nested(void)
{
    handle(SIGILL, on_fault, 0);
    handle(SIGUSR1, on_first_signal, 0);
    raise(SIGUSR1);
}

/* NUMBER is the address to call. */
static KEPT void wild_call(void)
{
    handle(SIGSEGV, on_fault, 0);
    void (*volatile callee)(void) = (void (*)(void))number;
    callee();
}

static KEPT __attribute__((noreturn)) void no_way_back(void)
{
    descend();
    __builtin_unreachable();
}

static KEPT void last_call(void)
{
    no_way_back();
}

static KEPT void variable_frame(void)
{
    char *volatile room = alloca(number + 100);
    __attribute__((aligned(64))) volatile char aligned[64];
    aligned[0] = room[0] = 1;
    descend();
    room[1] = aligned[0];
}

static KEPT void recurse(void)
{
    if (--number > 0)
        recurse();
    else
        descend();
}

/* Overruns its frame by NUMBER words of text. */
static KEPT void overrun(void)
{
    volatile uintptr_t *frame = __builtin_frame_address(0);
    for (long i = 0; i < number; i++)
        frame[i] = (uintptr_t)0x5a5a5a5a5a5a5a5a;
    descend();
}

static KEPT void *own_return_address(void)
{
    return __builtin_return_address(0);
}

/* Its frame record names itself as its caller. */
static KEPT void circular(void)
{
    void *volatile *frame = __builtin_frame_address(0);
    char *volatile room = alloca(number + 16);
    frame[0] = (void *)frame;
    frame[1] = own_return_address();
    descend();
    room[0] = 0;
}

#ifdef __GLIBC__
static KEPT void coroutine(void)
{
    static ucontext_t scheduler, task;
    static char stack[1 << 16];
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = number ? stack : malloc(sizeof stack), .ss_size = sizeof stack};
    makecontext(&task, plain, 0);
    swapcontext(&scheduler, &task);
}
#endif

/* As servers do to run from huge pages. With NUMBER, the read-only data that holds the unwind tables moves too. */
static int move_segments(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    uintptr_t slack = getpagesize() - 1;
    for (const ElfW(Phdr) *at = program->dlpi_phdr; at < program->dlpi_phdr + program->dlpi_phnum; at++) {
        if (at->p_type != PT_LOAD || at->p_flags & PF_W || !(at->p_flags & PF_X || number))
            continue;
        uintptr_t start = (program->dlpi_addr + at->p_vaddr) & ~slack;
        size_t length = program->dlpi_addr + at->p_vaddr + at->p_memsz - start;
        void *copy = memcpy(fresh_pages(length), (void *)start, length);
        check(mprotect(copy, length, PROT_READ | (at->p_flags & PF_X ? PROT_EXEC : 0)) == 0, "mprotect");
        check(mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED, "mremap");
    }
    return 1;
}

static KEPT void moved(void)
{
    dl_iterate_phdr(move_segments, NULL);
    descend();
}

#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; sub $48, %rsp; call *%rdi; leave; ret */
static KEPT void generated(void)
{
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x30, 0xff, 0xd7, 0xc9, 0xc3};
    void *page = memcpy(fresh_pages(sizeof code), code, sizeof code);
    check(mprotect(page, sizeof code, PROT_READ | PROT_EXEC) == 0, "mprotect");
    ((void (*)(void (*)(void)))page)(descend);
}
#endif

#define SHAPE(function) \
    if (strcmp(shape, #function) == 0) \
    function()

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "plain";
    number = argc > 2 ? strtol(argv[2], NULL, 0) : 0;
    SHAPE(plain);
    SHAPE(threaded);
    SHAPE(leaderless);
    SHAPE(trapping);
    SHAPE(alternate);
    SHAPE(nested);
    SHAPE(wild_call);
    SHAPE(last_call);
    SHAPE(variable_frame);
    SHAPE(recurse);
    SHAPE(overrun);
    SHAPE(circular);
    SHAPE(moved);
#ifdef __GLIBC__
    SHAPE(coroutine);
#endif
#ifdef __x86_64__
    SHAPE(generated);
#endif
    return 2;
}
