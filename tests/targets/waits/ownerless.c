/* Hangs on locks that record no owner, and healthy programs that look much like them. */
#include "scene.h"

#include <linux/userfaultfd.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t codecs = PTHREAD_ONCE_INIT, fonts = PTHREAD_ONCE_INIT;
static pthread_cond_t inbox = PTHREAD_COND_INITIALIZER;
static sem_t stop;

static void just_rest(void *unused)
{
    (void)unused;
    rest();
}

static void announce_main(void *unused)
{
    (void)unused;
    await_blocked(getpid());
    say_ready();
    rest();
}

static void take_gate(void)
{
    CHECK(pthread_mutex_lock(&gate) == 0);
}

static void leave_thread(void)
{
    syscall(SYS_exit, 0);
}

static void load_fonts(void *unused)
{
    (void)unused;
    CHECK(pthread_once(&fonts, rest) == 0);
}

static void load_codecs(void *routine)
{
    CHECK(pthread_once(&codecs, (void (*)(void))routine) == 0);
}

static void load_codecs_again(void)
{
    load_codecs(rest);
}

static void once(const char *variant)
{
    pthread_t loader;
    block("bystander", load_fonts, NULL);
    if (same(variant, "abandoned")) {
        launch(&loader, "loader", load_codecs, leave_thread);
        pthread_join(loader, NULL);
        block("user", load_codecs, rest);
    } else if (same(variant, "recursive")) {
        block("loader", load_codecs, load_codecs_again);
    } else {
        take_gate();
        block("loader", load_codecs, take_gate);
        say_ready();
        load_codecs(rest);
    }
}

static void tell_time(void *unused)
{
    time_t now = time(NULL);
    CHECK(localtime(&now) || unused);
}

static void on_signal(int number)
{
    tell_time(&number);
}

/* The zone file is a FIFO, so tzset sleeps in open with the lock that localtime takes. */
static void read_zone(void *how)
{
    char path[4200];
    CHECK(mkfifo("zone", 0600) == 0 && realpath("zone", path) && setenv("TZ", path, 1) == 0);
    same(how, "tzset") ? tzset() : tell_time(NULL);
    rest();
}

static void time_zone(const char *variant)
{
    signal(SIGHUP, on_signal);
    pthread_t logger = block("logger", read_zone, (void *)variant);
    if (same(variant, "forked")) {
        if (!fork_as("child"))
            tell_time(NULL);
    } else if (same(variant, "queues")) {
        pthread_kill(block("other", just_rest, NULL), SIGHUP);
    } else {
        pthread_kill(logger, SIGHUP);
    }
}

static void allocate(int more)
{
    void *volatile block = malloc(5000 + more);
    free(block);
}

/* glibc notices the second free with the arena locked, and aborts. */
static void crash_handler(const char *variant)
{
    pthread_t announcer;
    launch(&announcer, "announcer", announce_main, NULL);
    signal(SIGABRT, allocate);
    void *volatile block = malloc(5000), *volatile next = malloc(5000);
    void (*volatile release)(void *) = free;
    release(block);
    release(block);
    CHECK(next && variant);
}

static ssize_t write_log(void *cookie, const char *text, size_t size)
{
    allocate(cookie == text);
    return (ssize_t)size;
}

/* malloc_stats prints with each arena locked, at last with that of this thread. */
static void print_statistics(void *unused)
{
    allocate(unused != NULL);
    malloc_stats();
}

static void callback(const char *variant)
{
    (void)variant;
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_log});
    setbuf(stderr, NULL);
    block("printer", print_statistics, NULL);
}

static void upgrade_lock(void *unused)
{
    (void)unused;
    pthread_rwlock_rdlock(&catalog);
    pthread_rwlock_wrlock(&catalog);
}

static void on_terminate(int number)
{
    (void)number;
    sem_post(&stop);
}

static void upgrade(const char *variant)
{
    pthread_t upgrader = block("upgrader", upgrade_lock, NULL);
    struct timespec far = {.tv_sec = time(NULL) + 3600};
    sem_init(&stop, 0, 0);
    signal(SIGTERM, on_terminate);
    say_ready();
    if (same(variant, "timed"))
        pthread_timedjoin_np(upgrader, NULL, &far);
    else if (same(variant, "handler"))
        sem_wait(&stop);
    else
        pthread_join(upgrader, NULL);
}

static void alone(const char *variant)
{
    sem_t *semaphore = same(variant, "shared") ? shared_page() : &stop;
    sem_init(semaphore, same(variant, "shared"), 0);
    if (same(variant, "handler"))
        signal(SIGTERM, on_terminate);
    say_ready();
    sem_wait(semaphore);
}

static void block_all_signals(void *then_lock)
{
    uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    if (then_lock)
        take_gate();
    rest();
}

static void change_ids(const char *variant)
{
    (void)variant;
    take_gate();
    block("deaf", block_all_signals, &gate);
    block("also-deaf", block_all_signals, NULL);
    block("bystander", just_rest, NULL);
    say_ready();
    CHECK(setuid(getuid()) == 0);
}

static void await_work(void *unused)
{
    take_gate();
    while (!unused)
        pthread_cond_wait(&inbox, &gate);
}

static void destroy(const char *variant)
{
    pthread_t announcer;
    (void)variant;
    block("worker", await_work, NULL);
    launch(&announcer, "announcer", announce_main, NULL);
    pthread_cond_destroy(&inbox);
}

static void serve_fault(void *faults)
{
    struct uffd_msg message;
    CHECK(read(*(int *)faults, &message, sizeof message) == sizeof message);
    take_gate();
}

static void page_fault(const char *variant)
{
    enum {
        USER_MODE_ONLY = 1
    };
    char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_api api = {.api = UFFD_API};
    struct uffdio_register range = {{(uintptr_t)page, getpagesize()}, UFFDIO_REGISTER_MODE_MISSING, 0};
    int faults = (int)syscall(SYS_userfaultfd, USER_MODE_ONLY);
    if (faults < 0 || ioctl(faults, UFFDIO_API, &api) || ioctl(faults, UFFDIO_REGISTER, &range)) {
        take_the_stage("unsupported");
        return;
    }
    take_gate();
    block("pager", serve_fault, &faults);
    if (same(variant, "spare"))
        block("spare", just_rest, NULL);
    say_ready();
    CHECK(*(volatile char *)page);
}

static int lock_file(const char *path, int how, const char *variant)
{
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    struct flock range = {.l_type = how == LOCK_SH ? F_RDLCK : F_WRLCK};
    CHECK(fd >= 0 && (same(variant, "ofd") ? fcntl(fd, F_OFD_SETLKW, &range) : flock(fd, how)) == 0);
    return fd;
}

/* The writer has the journal and wants the index, which the main process and a sleeper have for reading. */
static void readers(const char *variant)
{
    pid_t sleeper = fork_as("sleeper");
    if (!sleeper) {
        lock_file("index", LOCK_SH, variant);
        if (same(variant, "mixed"))
            fork_as("heir");
        rest();
    }
    await_blocked(sleeper);
    int index = lock_file("index", LOCK_SH, variant);
    pid_t writer = fork_as("writer");
    if (!writer) {
        close(index);
        lock_file("journal", LOCK_EX, variant);
        lock_file("index", LOCK_EX, variant);
    }
    await_blocked(writer);
    say_ready();
    lock_file("journal", LOCK_EX, variant);
}

static void inherited(const char *variant)
{
    lock_file("index", LOCK_EX, variant);
    for (int i = 0; i < 2; i++)
        if (!fork_as("worker"))
            lock_file("index", LOCK_EX, variant);
    if (same(variant, "reaping")) {
        say_ready();
        wait(NULL);
    }
}

/* What lies before this mutex on the stack looks like glibc's command to change IDs. */
static void lookalike(const char *variant)
{
    (void)variant;
    struct {
        long numbers[4];
        pthread_mutex_t lock;
    } account = {{SYS_setgid}, PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&account.lock);
    say_ready();
    pthread_mutex_lock(&account.lock);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"once", once},           {"time-zone", time_zone},   {"crash-handler", crash_handler},
        {"upgrade", upgrade},     {"alone", alone},           {"change-ids", change_ids},
        {"destroy", destroy},     {"page-fault", page_fault}, {"readers", readers},
        {"inherited", inherited}, {"callback", callback},     {"lookalike", lookalike},
    };
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
