/*
 * A bank that hangs. transfer() locks the paying account and then the receiving one, so two transfers in opposite
 * directions deadlock, and every teller who then asks for a balance piles up behind them.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    TELLERS = 20
};

struct account {
    pthread_mutex_t lock;
    long balance;
};

static struct account checking = {PTHREAD_MUTEX_INITIALIZER, 1000};
static struct account savings = {PTHREAD_MUTEX_INITIALIZER, 5000};

/* Stands in for bad luck: nobody goes on until both transfers hold their first lock. */
static pthread_barrier_t bad_luck;

static void transfer(struct account *from, struct account *to, long amount)
{
    pthread_mutex_lock(&from->lock);
    pthread_barrier_wait(&bad_luck);
    pthread_mutex_lock(&to->lock);
    from->balance -= amount;
    to->balance += amount;
    pthread_mutex_unlock(&to->lock);
    pthread_mutex_unlock(&from->lock);
}

static long read_balance(struct account *account)
{
    pthread_mutex_lock(&account->lock);
    long balance = account->balance;
    pthread_mutex_unlock(&account->lock);
    return balance;
}

static void *save(void *unused)
{
    transfer(&checking, &savings, 100);
    return unused;
}

static void *withdraw(void *unused)
{
    transfer(&savings, &checking, 250);
    return unused;
}

static void *serve_customer(void *unused)
{
    printf("your balance is %ld\n", read_balance(&checking));
    return unused;
}

static pthread_t start(const char *name, void *(*work)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

int main(void)
{
    /* Where Yama is on, only root could look at this process otherwise. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

    pthread_barrier_init(&bad_luck, NULL, 3);
    pthread_t saver = start("save", save);
    start("withdraw", withdraw);
    pthread_barrier_wait(&bad_luck);
    for (int i = 0; i < TELLERS; i++)
        start("teller", serve_customer);

    sleep(1);
    puts("ready");
    fflush(stdout);
    pthread_join(saver, NULL);
    return 0;
}
