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

/* What a format can be asked to write. */
enum vs_format_input {
    VS_INPUT_DUMP = 1,
    VS_INPUT_DUMP_DIFF = 2,
    VS_INPUT_PROFILE = 4,
    VS_INPUT_PROFILE_DIFF = 8,
    VS_INPUT_FLEET = 16
};
/* Those of a command, a bit for each. */
extern const unsigned vs_command_inputs[];
/* The formats that can write any of `inputs`, as "a, b or c", on the heap. */
char *vs_list_formats(unsigned inputs);

/* Values. Errors are worded as a setter's. */
struct vs_error *vs_parse_duration(const char *text, int64_t *duration);
struct vs_error *vs_parse_number(const char *text, uint64_t most, uint64_t *number); /* from 1 */
struct vs_error *vs_parse_target(const char *text, struct vs_target *target);        /* PID or PID/TID */
struct vs_error *vs_parse_choice(const char *text, const char *const *names, int *index);
struct vs_error *vs_parse_cpus(const char *text, struct vs_cli *cli);
struct vs_error *vs_cli_set_capture(struct vs_cli *cli, const char *value);
/* The `names` whose bit is in `allowed`, as "a, b or c", on the heap. */
#define VS_EVERY_CHOICE (~0U)
char *vs_list_choices(const char *const *names, unsigned allowed);
