/* The native method of Harbour.java. */
#include <pthread.h>

static pthread_mutex_t gangway = PTHREAD_MUTEX_INITIALIZER;

int Java_Harbour_lockNatively(void *environment, void *class);
int Java_Harbour_lockNatively(void *environment, void *class)
{
    return pthread_mutex_lock(&gangway) + (environment == class);
}
