/* generated call|jump|spin: enters generated code that keeps no frame pointer, reserves room and never returns.
 * That room holds the frames of calls that have finished. */
#include "stacks.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

typedef void routine(void (*callee)(void));

#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, 0; sub sp, sp, 1024; 1: blr x0; b 1b */
static const uint32_t calls[] = {0xa9bf7bfd, 0xd280001d, 0xd11003ff, 0xd63f0000, 0x17ffffff};
/* The same, but 1: b 1b */
static const uint32_t spins[] = {0xa9bf7bfd, 0xd280001d, 0xd11003ff, 0x14000000};
#else
/* xor %ebp, %ebp; sub $1032, %rsp; 1: call *%rdi; jmp 1b */
static const uint8_t calls[] = {0x31, 0xed, 0x48, 0x81, 0xec, 0x08, 0x04, 0x00, 0x00, 0xff, 0xd7, 0xeb, 0xfc};
/* The same, but 1: jmp 1b. Its room ends at an old return address. */
static const uint8_t spins[] = {0x31, 0xed, 0x48, 0x81, 0xec, 0x00, 0x04, 0x00, 0x00, 0xeb, 0xfe};
#endif

static int levels = 100;

static KEPT void finished(void)
{
    void (*volatile next)(void) = finished;
    if (levels--)
        next();
}

static KEPT routine *generate(const void *code, size_t size)
{
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(page != MAP_FAILED, "mmap");
    memcpy(page, code, size);
    __builtin___clear_cache(page, page + size);
    return (routine *)page;
}

/* With sibling calls, it leaves no frame. */
static KEPT void jump_to(routine *code)
{
    code(descend);
}

static KEPT int scheduler(routine *code, int jumps)
{
    finished();
    if (jumps)
        jump_to(code);
    else
        code(descend);
    return levels;
}

int main(int argc, char **argv)
{
    int spin = argc > 1 && strcmp(argv[1], "spin") == 0;
    routine *code = spin ? generate(spins, sizeof spins) : generate(calls, sizeof calls);
    if (spin)
        dprintf(STDOUT_FILENO, "ready\n");
    return scheduler(code, argc > 1 && strcmp(argv[1], "jump") == 0) + 1;
}
