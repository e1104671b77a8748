/* The one table of options, which parsing and help both read. */
#pragma once

#include "cli.h"

#define VS_COMMAND_BIT(command) (1U << (command))
#define VS_NO_EFFECT_BIT(file_kind) (1U << (8 + (file_kind)))

struct vs_option;
/* Stores an option's value. An error's message says what was expected, as in "a number from 1 to 9". */
typedef struct vs_error *vs_option_setter(struct vs_cli *cli, const struct vs_option *option, const char *value);

struct vs_option {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name in the help; NULL if the option takes none */
    unsigned commands;    /* those that take the option, and the kinds of file on which it has no effect */
    unsigned featured;    /* those whose short help explains it */
    const char *help;     /* NULL for the list of formats */
    vs_option_setter *set;
    size_t field; /* for setters that serve several options: an offset into struct vs_cli */
};

/* Ended by a NULL name. */
extern const struct vs_option vs_options[];

/* The formats of a command, a bit for each. Those of a dump include what only a saved profile can be shown in. */
unsigned vs_command_formats(enum vs_command command);

/* Values. Errors are worded as a setter's. */
struct vs_error *vs_parse_duration(const char *text, int64_t *duration);
struct vs_error *vs_parse_number(const char *text, uint64_t most, uint64_t *number); /* from 1 */
struct vs_error *vs_parse_target(const char *text, struct vs_target *target);        /* PID or PID/TID */
/* One of those `names` whose bit is in `allowed`. */
struct vs_error *vs_parse_choice(const char *text, const char *const *names, unsigned allowed, int *index);
struct vs_error *vs_parse_cpus(const char *text, struct vs_cli *cli);
/* Those names as "a, b or c", on the heap. */
char *vs_list_choices(const char *const *names, unsigned allowed);
