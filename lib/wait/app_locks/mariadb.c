/*
 * MariaDB and MySQL. Each waiter sleeps on a condition variable of its own, so the lock has to be found from its
 * frames. Layouts differ from release to release: a struct is taken for what it seems only if its pointers agree.
 */
#include "app_locks.h"

#include <inttypes.h>
#include <string.h>

enum {
    TICKET_WORDS = 12,    /* an MDL_ticket has its links, its MDL_context and its MDL_lock among so many */
    LOCK_WORDS = 96,      /* and an MDL_lock its key and the heads of its lists */
    WAIT_REACH = 256,     /* bytes from the start of an MDL_context to its condition variable */
    CONTEXT_REACH = 1024, /* and from the start of a THD to its MDL_context */
    MOST_TICKETS = 1024,
    LARGEST_STACK = 256 << 10, /* frames that are further apart may be on two stacks, with the heap between them */
    CONDVAR_REACH = 512,       /* bytes from the start of a trx_t to its condition variable */
    TRANSACTION_WORDS = 352,
    MOST_TRANSACTIONS = 64,
};

/* Without symbols, InnoDB is the unnamed frames between the C library and a method of class handler. */
int vs_find_innodb_frame(const struct vs_waiter *waiter)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    size_t unnamed = 0;
    for (size_t i = 0; i < VS_MIN(frames->count, (size_t)2 * VS_LOCK_REACH); i++) {
        const char *function = frames->items[i].location->function;
        if (vs_is_plumbing_frame(&frames->items[i]))
            continue;
        if (function)
            return unnamed && vs_starts_with(function, "handler::") ? (int)i : -1;
        unnamed++;
    }
    return -1;
}

/* It waits there for free pages and for the log too, but on static condition variables. */
bool vs_identify_innodb_lock(const struct vs_lock_match *match)
{
    match->wait->address = match->native->address;
    return !vs_space_module(match->waiter->space, match->waiter->args[0]);
}

/* An MDL_key is two lengths, a hash or a third length, and then a namespace's number, "database\0" and "name\0". */
static const char *key_name(const struct vs_waiter *waiter, uint64_t lock)
{
    struct {
        uint16_t length, database_length;
        char rest[400];
    } key;
    if (!vs_memory_read(&waiter->memory, lock, &key, sizeof key) || key.length + 4U > sizeof key.rest ||
        key.length < key.database_length + 3U)
        return NULL;
    for (size_t skipped = 4;; skipped -= 2) {
        const char *database = key.rest + skipped + 1, *name = database + key.database_length + 1;
        size_t name_length = key.length - key.database_length - 3U;
        if (strnlen(database, key.length - 1U) == key.database_length && strnlen(name, name_length + 1) == name_length)
            return !*database && !*name ? "(global)"
                                        : VS_TEXT(waiter, "%s%s%s", database, *database && *name ? "." : "", name);
        if (!skipped)
            return NULL;
    }
}

static bool read_ticket(const struct vs_waiter *waiter, uint64_t address, uint64_t words[TICKET_WORDS])
{
    return waiter->arch->word_size == 8 && vs_space_mapping(waiter->space, address) &&
           vs_memory_read(&waiter->memory, address, words, TICKET_WORDS * sizeof *words);
}

static bool is_own_context(const struct vs_waiter *waiter, uint64_t context)
{
    return waiter->args[0] - context < WAIT_REACH;
}

/* Tickets are on the heap, apart from the THD around the waiter's condition variable. Each pointer that this rules out
 * saves a read for every waiter. */
static bool may_be_ticket(const struct vs_waiter *waiter, uint64_t address)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    uint64_t low = frames->items[0].sp, high = frames->items[frames->count - 1].sp;
    bool in_frames = low <= address && address < high && high - low < LARGEST_STACK;
    bool in_connection = address + WAIT_REACH - waiter->args[0] < 2 * (uint64_t)WAIT_REACH;
    return address % sizeof(uint64_t) == 0 && !in_frames && !in_connection && !vs_space_module(waiter->space, address);
}

/* The frames point to the ticket that is waited on, in which the lock follows the waiter's own context. They may point
 * to tickets that it has already as well, and then the lock stays unknown. */
bool vs_identify_metadata_lock(const struct vs_lock_match *match)
{
    const struct vs_waiter *waiter = match->waiter;
    VS_CLEANUP(vs_words_free) vs_words pointers = vs_frame_pointers(waiter, match->frame);
    uint64_t lock = 0, ticket[TICKET_WORDS];
    const char *name = NULL;
    VS_EACH (pointer, &pointers) {
        /* The first word of a ticket leads to its virtual functions. */
        if (!may_be_ticket(waiter, *pointer) || !read_ticket(waiter, *pointer, ticket) ||
            !vs_space_module(waiter->space, ticket[0]))
            continue;
        for (size_t i = 1; i + 1 < TICKET_WORDS; i++) {
            const char *found = is_own_context(waiter, ticket[i]) ? key_name(waiter, ticket[i + 1]) : NULL;
            if (found && lock && lock != ticket[i + 1])
                return true;
            lock = found ? ticket[i + 1] : lock;
            name = found ?: name;
        }
    }
    match->wait->object = name;
    if (lock)
        vs_wait_key_address(waiter, match->wait, lock, false);
    return true;
}

/* The contexts of all tickets that can be reached from the lock: those that are granted, and those that wait. */
static vs_words list_contexts(const struct vs_waiter *waiter, uint64_t lock)
{
    VS_CLEANUP(vs_index_free) struct vs_index seen = {0};
    VS_CLEANUP(vs_words_free) vs_words leads = {0};
    vs_words contexts = {0};
    uint64_t words[LOCK_WORDS] = {0};
    waiter->memory.read(waiter->memory.context, lock, words, sizeof words);
    for (size_t i = 0; i < LOCK_WORDS; i++)
        VS_PUSH(&leads, words[i]);
    for (size_t done = 0; done < leads.count && contexts.count < MOST_TICKETS; done++) {
        size_t known = seen.count, at = 1;
        if (vs_index_bytes(&seen, &leads.items[done], sizeof(uint64_t)) < known ||
            !read_ticket(waiter, leads.items[done], words))
            continue;
        while (at < TICKET_WORDS && words[at] != lock)
            at++;
        if (at == TICKET_WORDS)
            continue;
        VS_PUSH(&contexts, words[at - 1]);
        for (size_t i = 0; i + 1 < at; i++)
            VS_PUSH(&leads, words[i]);
    }
    return contexts;
}

/* A connection's thread has its THD in the frames around do_command. */
static vs_words connection_words(const struct vs_waiter *thread)
{
    int frame = vs_find_frame(thread->thread, 0, SIZE_MAX, "do_command(");
    return frame < 1 ? (vs_words){0} : vs_frame_words(thread, (size_t)frame - 1, (size_t)frame + 1);
}

static bool has_any(const struct vs_waiter *thread, const vs_words *addresses, uint64_t reach)
{
    VS_CLEANUP(vs_words_free) vs_words words = connection_words(thread);
    VS_EACH (word, &words)
        VS_EACH (address, addresses)
            if (*word && *address - *word < reach)
                return true;
    return false;
}

/* The connections that do not wait, and whose THD lies less than `reach` bytes before one of the addresses. */
static vs_suspects suspect_connections(const struct vs_lock_queue *queue, const vs_words *addresses, uint64_t reach,
                                       const char *why)
{
    const struct vs_waiter *waiter = queue->waiters.items[0];
    vs_suspects suspects = {0};
    VS_EACH (thread, queue->everybody)
        if (addresses->count && suspects.count < VS_MAX_SUSPECTS && (*thread)->process == waiter->process &&
            !vs_is_in_queue(queue, *thread) && has_any(*thread, addresses, reach))
            vs_suspects_add(waiter->decoder->arena, &suspects, vs_waiter_id(*thread), why);
    return suspects;
}

vs_suspects vs_find_metadata_suspects(const struct vs_lock_queue *queue)
{
    if (!queue->wait->address)
        return (vs_suspects){0};
    VS_CLEANUP(vs_words_free) vs_words contexts = list_contexts(queue->waiters.items[0], queue->wait->address);
    return suspect_connections(queue, &contexts, CONTEXT_REACH,
                               "its connection is on the lock's list, and does not wait for it");
}

/*
 * From MariaDB 10.6, a transaction notes the one that it waits for just before its condition variable. Further on it
 * has its THD. The waiter's own transaction, which its frames point to, shows where that is.
 */
static uint64_t blocking_connection(const struct vs_waiter *waiter)
{
    VS_CLEANUP(vs_words_free) vs_words pointers = vs_frame_pointers(waiter, VS_LOCK_REACH);
    VS_CLEANUP(vs_words_free) vs_words own_connection = connection_words(waiter);
    uint64_t condvar = waiter->thread->wait->address, own = condvar, words[TRANSACTION_WORDS];
    VS_EACH (pointer, &pointers)
        if (condvar - *pointer < CONDVAR_REACH)
            own = VS_MIN(own, *pointer);
    uint64_t blocking = vs_peek(waiter, condvar - 8, 8);
    if (waiter->arch->word_size != 8 || own >= condvar || !vs_memory_read(&waiter->memory, own, words, sizeof words))
        return 0;
    for (size_t i = 0; i < TRANSACTION_WORDS; i++)
        if (vs_count_word(&own_connection, words[i]) && vs_space_module(waiter->space, vs_peek(waiter, words[i], 8)))
            return vs_peek(waiter, blocking + 8 * i, 8);
    return 0;
}

vs_suspects vs_find_innodb_suspects(const struct vs_lock_queue *queue)
{
    VS_CLEANUP(vs_words_free) vs_words connections = {0};
    for (size_t i = 0; i < VS_MIN(queue->waiters.count, (size_t)MOST_TRANSACTIONS); i++) {
        uint64_t connection = blocking_connection(queue->waiters.items[i]);
        if (connection)
            VS_PUSH(&connections, connection);
    }
    return suspect_connections(queue, &connections, 1, "its connection has the transaction that a waiter waits for");
}
