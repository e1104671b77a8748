/* calls MODE [WORD] [now]: makes known numbers of system calls and function calls. */
#include "gate.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

FRAME void ask(int times)
{
    for (int turn = 0; turn < times; turn++)
        sink += getppid();
}

FRAME void often(void)
{
    ask(300);
    sink++;
}

FRAME void seldom(void)
{
    ask(20);
    sink++;
}

static void on_signal(int number)
{
    (void)number;
}

FRAME void mixed(void)
{
    often();
    seldom();
    for (int turn = 0; turn < 40; turn++)
        sink += chdir(turn % 4 ? "." : "missing");
    for (int turn = 0; turn < 10; turn++)
        usleep(2000);
    signal(SIGUSR2, on_signal);
    for (int turn = 0; turn < 5; turn++)
        raise(SIGUSR2);
}

static void *asker(void *unused)
{
    prctl(PR_SET_NAME, "asker");
    ask(5000);
    return unused;
}

FRAME void threads(void)
{
    pthread_t askers[8];
    for (int turn = 0; turn < 8; turn++)
        askers[turn] = start_thread(asker);
    for (int turn = 0; turn < 8; turn++)
        pthread_join(askers[turn], NULL);
}

static void *ask_once(void *unused)
{
    ask(1);
    return unused;
}

FRAME void churn(void)
{
    for (int turn = 0; turn < atoi(words[0]); turn++)
        pthread_join(start_thread(ask_once), NULL);
}

FRAME void family(void)
{
    in_child("offspring", often);
    seldom();
}

FRAME void flood(void)
{
    ask(atoi(words[0]));
}

static int early;

static void open_early(void)
{
    early = open("early", O_WRONLY | O_CREAT, 0600);
}

static void put(int fd, int times)
{
    for (int turn = 0; turn < times; turn++)
        sink += write(fd, "x", 1);
}

/* One number means one file after another, each for a few microseconds. */
FRAME void files(void)
{
    put(early, 70);
    close(early);
    mkdir("below", 0700);
    sink += chdir("below");
    for (int turn = 0; turn < 60; turn++) {
        char name[] = "./a";
        name[2] = (char)('a' + turn % 3);
        int fd = open(name, O_WRONLY | O_CREAT, 0600);
        put(fd, 1 + turn % 3);
        if (turn == 0) {
            put(dup2(fd, 40), 5);
            close(40);
        }
        close(fd);
    }
    put(41, 4);
}

FRAME void lookups(void)
{
    struct stat status;
    char missing[] = "missing", present[] = "/dev/null";
    for (int turn = 0; turn < 30; turn++)
        sink += stat(turn % 3 ? missing : present, &status);
}

FRAME void nap(void)
{
    usleep(2000);
    sink++;
}

/* Compiled to a jump into the C library. */
FRAME void hand_over(void)
{
    usleep(2000);
}

FRAME void descend(int levels)
{
    levels > 1 ? descend(levels - 1) : nap();
    sink++;
}

FRAME long choose(int kind)
{
    switch (kind) {
    case 0:
        return (long)sink + 3;
    case 1:
        return getppid() + 1;
    case 2:
        return (long)sink * 7;
    case 3:
        return getuid() + 2;
    case 4:
        return (long)sink >> 1;
    default:
        return 0;
    }
}

FRAME void empty(void)
{
}

static jmp_buf escape;

FRAME void flee(int really)
{
    if (really)
        longjmp(escape, 1);
    sink++;
}

FRAME void functions(void)
{
    for (int turn = 0; turn < 20; turn++) {
        hand_over();
        descend(3);
        empty();
    }
    for (int turn = 0; turn < 60; turn++)
        sink += choose(turn % 6);
    for (volatile int turn = 0; turn < 10; turn++)
        if (!setjmp(escape))
            flee(turn % 2);
}

FRAME void allocate(void)
{
    for (int turn = 0; turn < 100; turn++) {
        void *volatile block = malloc(64);
        free(block);
    }
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"mixed", mixed, NULL},       {"threads", threads, NULL},
        {"churn", churn, NULL},       {"family", family, NULL},
        {"flood", flood, NULL},       {"files", files, open_early},
        {"lookups", lookups, NULL},   {"functions", functions, NULL},
        {"allocate", allocate, NULL}, {0},
    };
    return run_mode(argc, argv, modes);
}
