/* The debuginfod client is loaded on request: with its HTTP and TLS libraries, that takes longer than a whole dump. */
#include "symbol/symbolizer.h"

#ifdef VS_STATIC

int vs_debuginfod_fetch(struct vs_symbolizer *symbolizer, struct vs_bytes build_id, char **path)
{
    (void)build_id;
    *path = NULL;
    symbolizer->debuginfod_problem = "the static build of vstack has no client for it";
    return -1;
}

void vs_debuginfod_free(struct vs_debuginfod *debuginfod)
{
    free(debuginfod);
}

#else

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* The client looks up from a silent server once a second, and the rest of the run needs time too. */
#define RESERVE (1500 * VS_MS)

struct client;

struct vs_debuginfod {
    struct client *client;
    int (*find)(struct client *, const unsigned char *build_id, int size, char **path);
    void (*end)(struct client *);
};

/* The client's callback gets nothing but the client, so it must look up the function that leads from there. */
static int should_give_up(struct client *client, long done, long total)
{
    (void)done, (void)total;
    void *(*user_data)(struct client *) = dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
    const struct vs_watchdog *watchdog = user_data(client);
    return vs_watchdog_interrupted(watchdog) || vs_now() > vs_watchdog_deadline(watchdog) - RESERVE;
}

static const char *start(struct vs_debuginfod *debuginfod, struct vs_watchdog *watchdog)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls)
        return "DEBUGINFOD_URLS is not set";
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        return "libdebuginfod.so.1 is not installed";
    struct client *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*set_user_data)(struct client *, void *) = dlsym(library, "debuginfod_set_user_data");
    void (*set_progress)(struct client *, int (*)(struct client *, long, long)) =
        dlsym(library, "debuginfod_set_progressfn");
    debuginfod->find = dlsym(library, "debuginfod_find_debuginfo");
    debuginfod->end = dlsym(library, "debuginfod_end");
    if (!begin || !set_user_data || !set_progress || !debuginfod->find || !debuginfod->end)
        return "libdebuginfod.so.1 is too old";
    debuginfod->client = begin();
    if (!debuginfod->client)
        return "its client did not start";
    set_user_data(debuginfod->client, watchdog);
    set_progress(debuginfod->client, should_give_up);
    return NULL;
}

int vs_debuginfod_fetch(struct vs_symbolizer *symbolizer, struct vs_bytes build_id, char **path)
{
    if (!symbolizer->debuginfod) {
        symbolizer->debuginfod = vs_calloc(1, sizeof *symbolizer->debuginfod);
        symbolizer->debuginfod_problem = start(symbolizer->debuginfod, symbolizer->watchdog);
    }
    struct client *client = symbolizer->debuginfod->client;
    if (!client)
        return -1;
    int fd = -ETIME;
    if (!should_give_up(client, 0, 0))
        fd = symbolizer->debuginfod->find(client, build_id.data, (int)build_id.size, path);
    if (fd < 0 && should_give_up(client, 0, 0))
        symbolizer->debuginfod_problem = "there was no answer in time (see --timeout)";
    else if (fd < 0 && fd != -ENOENT)
        symbolizer->debuginfod_problem = vs_arena_strdup(symbolizer->scratch, strerror(-fd));
    return fd;
}

void vs_debuginfod_free(struct vs_debuginfod *debuginfod)
{
    if (debuginfod && debuginfod->client)
        debuginfod->end(debuginfod->client);
    free(debuginfod);
}

#endif
