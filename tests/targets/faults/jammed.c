/*
 * jammed FILE TRIGGER COUNT: COUNT processes whose memory nobody can read, because the kernel's lock on it is held.
 *
 * It maps FILE and creates TRIGGER, which is to make FILE's mount hang. In each child, one thread then waits for a page
 * of FILE with the lock held for reading, and another asks for it for writing, which keeps all later readers out.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LONGEST_JAM = 30 /* seconds, for every ps on the machine waits meanwhile */
};

static void *fault_with_lock_held(void *page)
{
    /* Most faults drop the lock while they wait. The one that this call makes does not. */
    _exit((int)syscall(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page, 0));
}

static void jam(void *page)
{
    pthread_t thread;
    alarm(LONGEST_JAM);
    pthread_create(&thread, NULL, fault_with_lock_held, page);
    for (;; usleep(20000))
        munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

int main(int argc, char **argv)
{
    void *page = argc == 4 ? mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE, open(argv[1], O_RDONLY), 0) : MAP_FAILED;
    if (page == MAP_FAILED || creat(argv[2], 0600) < 0)
        return 1;
    printf("ready");
    for (int left = atoi(argv[3]); left > 0; left--) {
        pid_t child = fork();
        if (child == 0)
            jam(page);
        printf(" %d", child);
    }
    printf("\n");
    fflush(stdout);
    pause();
}
