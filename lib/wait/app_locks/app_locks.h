/* What the decoders of programs' own locks share. */
#pragma once

#include "vstack/wait/queues.h"
#include "wait/decoder.h"

/* The threads that wait for one lock, and all the threads of the dump. */
typedef VS_VEC(const struct vs_waiter *) vs_waiter_list;
struct vs_lock_queue {
    const struct vs_wait *wait; /* that of the first waiter */
    vs_waiter_list waiters;
    const vs_waiter_list *everybody;
};

/* A waiter whose frames fit a row of the table. */
struct vs_lock_match {
    const struct vs_waiter *waiter;
    const struct vs_wait *native; /* what its system call says */
    size_t frame;                 /* the one that fits */
    struct vs_wait *wait;         /* filled in from the row; it has no key yet */
};
/* Says which lock it is. Returns false if the thread waits for no such lock after all. */
typedef bool vs_lock_identifier(const struct vs_lock_match *match);
static inline void vs_lock_is_at(const struct vs_lock_match *match, uint64_t address)
{
    vs_wait_name_address(match->waiter, match->wait, address);
    vs_wait_key_address(match->waiter, match->wait, address, true);
}

typedef vs_suspects vs_suspect_finder(const struct vs_lock_queue *queue);

struct vs_app_lock {
    /* How it is recognised: by the kind of wait that the system call shows, and by one of the innermost frames. */
    uint64_t native_kinds;
    const char *function;                              /* a part of that frame's name */
    int (*find_frame)(const struct vs_waiter *waiter); /* or this gives its index, or -1 */
    const char *caller;                                /* a part of the name of a frame further out, or NULL */

    enum vs_wait_kind kind;
    const char *detail, *advice;
    vs_lock_identifier *identify;     /* NULL where all that wait in this way in one process count as one queue */
    vs_suspect_finder *find_suspects; /* NULL for vs_find_suspects */
};

/* table.c: the row that the waiter's frames fit, or NULL. */
const struct vs_app_lock *vs_app_lock_of(const struct vs_waiter *waiter);

/* frames.c */
enum {
    VS_LOCK_REACH = 12 /* frames from a system call to the function that tells which lock it is for */
};
/* The index of the first frame from `first` on, within `reach`, whose function has this in its name; or -1. */
int vs_find_frame(const struct vs_thread *thread, size_t first, size_t reach, const char *part_of_name);
bool vs_frame_is_in_module(const struct vs_frame *frame, const char *start_of_name);
/* Whether it belongs to the C library or to the implementation of a lock or a channel. */
bool vs_is_plumbing_frame(const struct vs_frame *frame);
/* vs_frame_past_call_site for two threads. */
const struct vs_frame *vs_past_call_site(const struct vs_waiter *waiter, const struct vs_waiter *other);
typedef VS_VEC(uint64_t) vs_words;
void vs_words_free(vs_words *words);
/* The words on the stack in the frames from `first` to `last`, as it is now. Of a large stack, only the first. */
vs_words vs_frame_words(const struct vs_waiter *waiter, size_t first, size_t last);
/* Those of them that point to data, each once. A register that a callee saved lies in the callee's frame. */
vs_words vs_frame_pointers(const struct vs_waiter *waiter, size_t last);
size_t vs_count_word(const vs_words *words, uint64_t word);
/* 0 if it cannot be read. */
uint64_t vs_peek(const struct vs_waiter *waiter, uint64_t address, size_t size);

/* suspects.c */
enum vs_clue {
    VS_CLUE_CALL_SITE = 1,
    VS_CLUE_ADDRESS = 2,
    VS_CLUE_TITLE = 4,
    VS_CLUE_STALLED = 8,
    VS_CLUE_TIMING = 16,
};
/* The clues that a thread has as the holder of a lock. */
typedef unsigned vs_clue_finder(const struct vs_lock_queue *queue, const struct vs_waiter *candidate);
vs_suspects vs_rank_suspects(const struct vs_lock_queue *queue, vs_clue_finder *find_clues);
vs_suspect_finder vs_find_suspects;
bool vs_is_stalled(const struct vs_thread *thread);
bool vs_is_in_queue(const struct vs_lock_queue *queue, const struct vs_waiter *thread);

/* idle.c */
bool vs_waits_for_work(const struct vs_waiter *thread);
/* Whether `waiter` queues only to do what `worker` does, which waits for work. */
bool vs_queues_for_work(const struct vs_waiter *waiter, const struct vs_waiter *worker);
int vs_find_apache_accept_frame(const struct vs_waiter *waiter);
vs_lock_identifier vs_identify_accept_mutex;

/* postgres.c */
vs_lock_identifier vs_identify_postgres_lock, vs_identify_postgres_lwlock;
vs_suspect_finder vs_find_postgres_suspects, vs_find_postgres_lwlock_suspects;

/* mariadb.c */
int vs_find_innodb_frame(const struct vs_waiter *waiter);
vs_lock_identifier vs_identify_metadata_lock, vs_identify_innodb_lock;
vs_suspect_finder vs_find_metadata_suspects, vs_find_innodb_suspects;

/* libraries.c */
int vs_find_stripped_rust_frame(const struct vs_waiter *waiter);
int vs_find_stripped_musl_frame(const struct vs_waiter *waiter);
vs_lock_identifier vs_identify_futex_word, vs_identify_rust_writer, vs_identify_stripped_rust, vs_identify_musl_mutex;
vs_lock_identifier vs_identify_parking_lot, vs_identify_abseil;

/* condvar_locks.c */
int vs_find_condvar_lock_frame(const struct vs_waiter *waiter);
bool vs_is_name_of_lock_function(const char *function);
vs_lock_identifier vs_identify_condvar_lock;
