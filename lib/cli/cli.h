/* The command line: options, the commands, and the way a result leaves the program. */
#pragma once

#include "vstack/format/format.h"
#include "vstack/run/run.h"

enum vs_status {
    VS_STATUS_OK,
    VS_STATUS_FAILED,
    VS_STATUS_USAGE,
    VS_STATUS_PARTIAL,
    VS_STATUS_FINDING,
};

enum vs_command {
    VS_COMMAND_DUMP,
    VS_COMMAND_PROFILE,
    VS_COMMAND_COUNT,
    VS_COMMAND_DIFF
};
extern const char *const vs_command_names[];

/* Whose exit statuses a dump has. */
enum vs_convention {
    VS_CONVENTION_OWN,
    VS_CONVENTION_PSTACK, /* when called by that name */
    VS_CONVENTION_GSTACK  /* when called by that name, and with that format */
};

enum vs_color_policy {
    VS_COLOR_AUTO,
    VS_COLOR_ALWAYS,
    VS_COLOR_NEVER
};

/* A command line that makes sense. Its strings lie in argv or in `arena`, as do its vectors. */
struct vs_cli {
    struct vs_arena *arena;
    enum vs_command command;
    bool help, version;
    enum vs_convention convention;
    bool lacks_pid;            /* it was called as gstack, with good options but no target */
    struct vs_run_options run; /* of diff, the targets are its two files */
    bool no_stop, stop_all, has_depth;
    VS_VEC(const struct vs_option *) given;

    const struct vs_format *format;
    struct vs_view view; /* `color` and `width` are settled once the output is open */
    bool has_key;        /* --by was given */
    enum vs_color_policy color;
    const char *output; /* NULL for stdout */

    /* Dumps. */
    unsigned fail_on; /* a bit for each enum vs_finding_kind */
    int64_t min_age;  /* VS_UNKNOWN if not given */

    /* Profiles and counts. */
    char **program;   /* what follows "--", ended by NULL; or NULL */
    int64_t duration; /* 0 for as long as `program` runs */
    unsigned rate_hz;
    bool wall;
    VS_VEC(int) cpus; /* ascending, each once; empty for all */
    vs_strings syscalls, functions;
};

/* An error is one of usage. Either way, vs_cli_free releases `cli`. */
struct vs_error *vs_cli_parse(int argc, char **argv, struct vs_cli *cli);
void vs_cli_free(struct vs_cli *cli);
enum vs_file_kind {
    VS_FILE_CORE,
    VS_FILE_SAVED_DUMP,
    VS_FILE_SAVED_PROFILE
};
/* Adds a notice for each option that was given and does nothing to such a file. */
void vs_cli_name_idle_options(const struct vs_cli *cli, enum vs_file_kind kind, struct vs_result *result);
void vs_cli_help(struct vs_out *out, enum vs_command command, bool every_option);

/* Runs a whole command line, and returns the exit status. */
int vs_cli_main(int argc, char **argv);

/* The commands, one file each. They return the exit status. */
int vs_cli_dump(const struct vs_cli *cli);
int vs_cli_profile(const struct vs_cli *cli);
int vs_cli_count(const struct vs_cli *cli);
int vs_cli_diff(const struct vs_cli *cli);

/* Writes the snapshot or profile of `result`, if it has one, then its notices. Returns the exit status. */
int vs_cli_report(const struct vs_cli *cli, struct vs_result *result);
/* The same for its fleet. */
int vs_cli_report_fleet(const struct vs_cli *cli, struct vs_result *result);
/* Keeps one of each set of dumps that are equal in all that they hold, and adds a notice. */
void vs_cli_drop_repeated_dumps(struct vs_fleet *fleet);
/* What the supervisor has to say, such as that the deadline passed, belongs in a saved file and on a page too. */
void vs_cli_move_notices(struct vs_result *result, vs_notices *into);
/* Whether a dump's findings mean exit status 4. */
bool vs_cli_findings_fail(const struct vs_cli *cli, const struct vs_snapshot *snapshot);
/* Refuses the options that only a saved profile would give a meaning. */
struct vs_error *vs_cli_check_dump_view(const struct vs_cli *cli);
/* Refuses a format that a profile cannot be written in, or not to where the output goes. */
struct vs_error *vs_cli_check_profile_view(const struct vs_cli *cli);
/* Refuses a key that a saved profile, called `name` in the error, did not record. */
struct vs_error *vs_cli_check_key(const struct vs_result *saved, const char *name, enum vs_key key);

/* Has `render` write to stdout or, whole or not at all, to the file of -o. Reports a failure on stderr. */
typedef void vs_render(struct vs_out *out, const struct vs_cli *cli, const void *context);
bool vs_cli_write(const struct vs_cli *cli, vs_render *render, const void *context);
/* Whether -o stands a chance, so that a long run is not wasted. */
struct vs_error *vs_cli_check_output(const struct vs_cli *cli);

/* atomic_file.c. All three functions return an errno value, or 0. A pipe or a device is written in place. */
struct vs_file_writer {
    int (*write)(int fd, const void *context);
    const void *context;
};
int vs_atomic_file_check(const char *path);
int vs_atomic_file_write(const char *path, const struct vs_file_writer *writer);

/* "vstack: MESSAGE" and "hint: HINT" on stderr, escaped. `hint` may be NULL. */
void vs_cli_say(const char *message, const char *hint);
/* Says `error`, frees it, and returns `status`. */
int vs_cli_fail(struct vs_error *error, int status);
/* Says the notices of a result and of what it holds, and prints its debug log. */
void vs_cli_say_notices(const struct vs_result *result);
