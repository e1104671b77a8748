/* Threads that differ in what they do over time, for --watch. */
#include "scene.h"

static pthread_spinlock_t turnstile;
static volatile int never;

static void lie_still(void *unused)
{
    (void)unused;
    rest();
}

static void tick(void *unused)
{
    for ((void)unused;;)
        usleep(20000);
}

static void spin_on_lock(void *unused)
{
    (void)unused;
    pthread_spin_lock(&turnstile);
}

static void spin_on_flag(void *unused)
{
    for ((void)unused; !never;)
        continue;
}

static void spin_politely(void *unused)
{
    (void)unused;
    await_flag(&never);
}

static void churn(void *unused)
{
    char text[64];
    for (unsigned seed = unused != NULL;;)
        snprintf(text, sizeof text, "%f", rand_r(&seed) / 7.0);
}

static void copy_zeros(void *unused)
{
    static char buffer[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    for ((void)unused; read(zero, buffer, sizeof buffer) > 0;)
        continue;
}

/* One still thread, one that keeps waking, and one that is busy in the way that the variant names. */
static void mixed(const char *variant)
{
    pthread_t thread;
    pthread_spin_init(&turnstile, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&turnstile);
    block("still", lie_still, NULL);
    launch(&thread, "waking", tick, NULL);
    launch(&thread, "busy",
           same(variant, "lock")     ? spin_on_lock
           : same(variant, "flag")   ? spin_on_flag
           : same(variant, "yield")  ? spin_politely
           : same(variant, "kernel") ? copy_zeros
                                     : churn,
           NULL);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"mixed", mixed}};
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
