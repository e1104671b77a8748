/* Locks built on a condition variable. Only the name of the function that waits tells one from an idle pool. */
#include "app_locks.h"

#include <ctype.h>
#include <string.h>

/* A name as lower-case words, each between blanks. */
struct words {
    char text[256];
};

/* "TableLock::lock_shared" gives " table lock lock shared ". */
static struct words split(const char *name, size_t length)
{
    struct words words = {" "};
    size_t size = 1;
    for (size_t i = 0; i < length && size + 3 < sizeof words.text; i++) {
        unsigned char letter = name[i], before = i ? name[i - 1] : 0, after = name[i + 1];
        bool begins = isupper(letter) && (islower(before) || islower(after));
        if ((begins || !isalpha(letter)) && words.text[size - 1] != ' ')
            words.text[size++] = ' ';
        if (isalpha(letter))
            words.text[size++] = (char)tolower(letter);
    }
    words.text[size] = ' ';
    return words;
}

static bool has_any(const struct words *words, const char *const *wanted)
{
    for (; *wanted; wanted++)
        if (vs_has_word(words->text, *wanted))
            return true;
    return false;
}

static void drop_template_arguments(char *name)
{
    char *to = name;
    for (int depth = 0; *name; name++) {
        depth += *name == '<';
        if (!depth)
            *to++ = *name;
        depth -= depth && *name == '>';
    }
    *to = '\0';
}

bool vs_is_name_of_lock_function(const char *function)
{
    static const char *const verbs[] = {"lock", "rdlock", "wrlock", "rlock", "wlock", NULL};
    static const char *const weak_verbs[] = {"acquire", "enter", NULL};
    static const char *const nouns[] = {"lock", "rwlock", "mutex", "latch", NULL};
    /* As in pop_with_lock and lock_free_take, or in a wrapper of any wait. */
    static const char *const others[] = {"with", "without", "under", "no",  "free", "and",  "when", "cond",
                                         "wait", "pop",     "idle",  "job", "work", "task", NULL};
    VS_AUTOFREE char *name = vs_bare_function(function);
    drop_template_arguments(name);
    const char *own_name = strrchr(name, ':') ?: name;
    struct words own = split(own_name, strlen(own_name)), whole = split(name, strlen(name));
    return !has_any(&own, others) && (has_any(&own, verbs) || (has_any(&own, weak_verbs) && has_any(&whole, nouns)));
}

int vs_find_condvar_lock_frame(const struct vs_waiter *waiter)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    for (size_t i = 0; i < VS_MIN(frames->count, (size_t)VS_LOCK_REACH); i++) {
        const char *function = frames->items[i].location->function;
        /* A runtime's reader knows its locks better. */
        if (frames->items[i].internal || frames->items[i].location->language)
            break;
        if (function && vs_is_name_of_lock_function(function))
            return (int)i;
        if (!vs_is_plumbing_frame(&frames->items[i]) && !(function && strcasestr(function, "cond")))
            break;
    }
    return -1;
}

bool vs_identify_condvar_lock(const struct vs_lock_match *match)
{
    if (!match->native->address || match->native->owners.count)
        return false;
    vs_lock_is_at(match, match->native->address);
    return true;
}
