/* What each option means. */
#include "options.h"
#include "vstack/analyze/verdict.h"

#include <string.h>

enum {
    DUMP = VS_COMMAND_BIT(VS_COMMAND_DUMP),
    PROFILE = VS_COMMAND_BIT(VS_COMMAND_PROFILE),
    COUNT = VS_COMMAND_BIT(VS_COMMAND_COUNT),
    DIFF = VS_COMMAND_BIT(VS_COMMAND_DIFF),
    PROFILING = PROFILE | COUNT,
    LIVE = DUMP | PROFILING,
    ANY = LIVE | DIFF,
    NOT_PROFILES = VS_NO_EFFECT_BIT(VS_FILE_SAVED_PROFILE),
    NOT_SAVED = NOT_PROFILES | VS_NO_EFFECT_BIT(VS_FILE_SAVED_DUMP),
    NOT_FILES = NOT_SAVED | VS_NO_EFFECT_BIT(VS_FILE_CORE),
};

enum {
    MAX_DEPTH = 1000000,
    MAX_RATE_HZ = 10000
};

const char *const vs_command_names[] = {"dump", "profile", "count", "diff", NULL};

const unsigned vs_command_inputs[] = {VS_INPUT_DUMP, VS_INPUT_PROFILE, VS_INPUT_PROFILE,
                                      VS_INPUT_DUMP_DIFF | VS_INPUT_PROFILE_DIFF};

static unsigned inputs_of(const struct vs_format *format)
{
    return (format->dump ? VS_INPUT_DUMP : 0) | (format->dump_diff ? VS_INPUT_DUMP_DIFF : 0) |
           (format->profile ? VS_INPUT_PROFILE : 0) | (format->profile_diff ? VS_INPUT_PROFILE_DIFF : 0) |
           (format->fleet ? VS_INPUT_FLEET : 0);
}

char *vs_list_formats(unsigned inputs)
{
    vs_strings names = {0};
    for (const struct vs_format *format = vs_formats; format->name; format++)
        if (inputs_of(format) & inputs)
            VS_PUSH(&names, format->name);
    VS_PUSH(&names, NULL);
    VS_AUTOFREE const char **items = names.items;
    return vs_list_choices(items, VS_EVERY_CHOICE);
}

/* Every setter has the same parameters, and few need them all. */
#define SETTER(name) \
    static struct vs_error *name(struct vs_cli *cli, __attribute__((unused)) const struct vs_option *option, \
                                 __attribute__((unused)) const char *value)

static void *field_of(struct vs_cli *cli, const struct vs_option *option)
{
    return (char *)cli + option->field;
}

SETTER(set_true)
{
    *(bool *)field_of(cli, option) = true;
    return NULL;
}

SETTER(set_false)
{
    *(bool *)field_of(cli, option) = false;
    return NULL;
}

SETTER(set_text)
{
    *(const char **)field_of(cli, option) = value;
    return NULL;
}

SETTER(add_text)
{
    VS_APPEND(cli->arena, (vs_strings *)field_of(cli, option), value);
    return NULL;
}

SETTER(add_words)
{
    char *rest = vs_arena_strdup(cli->arena, value);
    while (rest) {
        const char *word = strsep(&rest, ",");
        if (!*word)
            return vs_error_new("names separated by commas");
        add_text(cli, option, word);
    }
    return NULL;
}

SETTER(set_duration)
{
    return vs_parse_duration(value, field_of(cli, option));
}

SETTER(set_period)
{
    struct vs_error *error = set_duration(cli, option, value);
    return error || *(int64_t *)field_of(cli, option) > 0 ? error : vs_error_new("a duration above 0");
}

static struct vs_error *add_target(struct vs_cli *cli, enum vs_target_kind kind, const char *text)
{
    VS_APPEND(cli->arena, &cli->run.targets, (struct vs_target){.kind = kind, .text = text});
    return NULL;
}

SETTER(add_pid)
{
    struct vs_target target;
    struct vs_error *error = vs_parse_target(value, &target);
    if (!error)
        VS_APPEND(cli->arena, &cli->run.targets, target);
    return error;
}

SETTER(add_pidfile)
{
    return add_target(cli, VS_TARGET_PIDFILE, value);
}

SETTER(add_name)
{
    return add_target(cli, VS_TARGET_NAME, value);
}

SETTER(add_all)
{
    return add_target(cli, VS_TARGET_ALL, NULL);
}

SETTER(set_states)
{
    if (value[strspn(value, "RSDTtZXIP,")] || !value[strspn(value, ",")])
        return vs_error_new("letters from R, S, D, T, t, Z, X, I and P");
    cli->run.states = value;
    return NULL;
}

SETTER(set_depth)
{
    uint64_t depth = 0;
    struct vs_error *error = vs_parse_number(value, MAX_DEPTH, &depth);
    cli->run.depth = (size_t)depth;
    cli->has_depth = true;
    return error;
}

SETTER(set_rate)
{
    uint64_t rate = 0;
    struct vs_error *error = vs_parse_number(value, MAX_RATE_HZ, &rate);
    cli->rate_hz = (unsigned)rate;
    return error;
}

SETTER(add_cpus)
{
    return vs_parse_cpus(value, cli);
}

SETTER(set_format)
{
    /* The file that a dump is given may turn out to hold a profile. */
    unsigned inputs = vs_command_inputs[cli->command] | (cli->command == VS_COMMAND_DUMP ? VS_INPUT_PROFILE : 0);
    const struct vs_format *format = vs_format_find(value);
    if (format && inputs_of(format) & inputs) {
        cli->format = format;
        return NULL;
    }
    VS_AUTOFREE char *choices = vs_list_formats(inputs);
    return vs_error_new("%s", choices);
}

SETTER(set_json)
{
    return set_format(cli, option, "json");
}

SETTER(set_color)
{
    static const char *const names[] = {"auto", "always", "never", NULL};
    int color = VS_COLOR_AUTO;
    struct vs_error *error = vs_parse_choice(value, names, &color);
    cli->color = color;
    return error;
}

struct vs_error *vs_cli_set_capture(struct vs_cli *cli, const char *value)
{
    static const char *const names[] = {"auto", "proc", "bpf", NULL};
    int capture = VS_CAPTURE_BY_AUTO;
    struct vs_error *error = vs_parse_choice(value, names, &capture);
    cli->run.capture = capture;
    return error;
}

SETTER(set_capture)
{
    return vs_cli_set_capture(cli, value);
}

SETTER(set_key)
{
    int key = VS_KEY_FUNCTION;
    struct vs_error *error = vs_parse_choice(value, vs_key_names, &key);
    cli->view.key = key;
    cli->has_key = true;
    return error;
}

SETTER(add_kinds)
{
    char *rest = vs_arena_strdup(cli->arena, value);
    while (rest) {
        int kind = 0;
        struct vs_error *error = vs_parse_choice(strsep(&rest, ","), vs_finding_kind_names().items, &kind);
        if (error)
            return error;
        *(unsigned *)field_of(cli, option) |= VS_FINDING_BIT(kind);
    }
    return NULL;
}

void vs_cli_name_idle_options(const struct vs_cli *cli, enum vs_file_kind kind, struct vs_result *result)
{
    VS_EACH (option, &cli->given)
        if ((*option)->commands & VS_NO_EFFECT_BIT(kind))
            vs_notice_add_error(result->arena, &result->notices,
                                vs_error_new("--%s has no effect on %s", (*option)->name,
                                             kind == VS_FILE_CORE ? "a core" : "this saved file"));
}

#define AT(member) offsetof(struct vs_cli, member)

const struct vs_option vs_options[] = {
    {"pid", 'p', "PID", LIVE, 0, "this process, or the one thread PID/TID", add_pid, 0},
    {"pidfile", 0, "FILE", LIVE, 0, "the process whose ID is on the first line of FILE", add_pidfile, 0},
    {"name", 'n', "NAME", LIVE, PROFILING, "every process of that name", add_name, 0},
    {"all", 'a', NULL, LIVE, 0, "every process and kernel thread", add_all, 0},
    {"tree", 't', NULL, LIVE | NOT_FILES, LIVE, "also every descendant", set_true, AT(run.tree)},
    {"state", 0, "LETTERS", DUMP | NOT_PROFILES, 0, "only threads in these states", set_states, 0},
    {"cpu", 0, "LIST", PROFILING, 0, "only what happens on these CPUs: 0,4-7", add_cpus, 0},

    {"duration", 'd', "SECONDS", PROFILING, PROFILING, "how long (5, or until CMD ends; Ctrl-C ends early)", set_period,
     AT(duration)},
    {"rate", 'r', "HZ", PROFILE, PROFILE, "samples per second and thread (99)", set_rate, 0},
    {"wall", 0, NULL, PROFILE, PROFILE, "sleeping threads too", set_true, AT(wall)},
    {"syscall", 0, "NAMES", COUNT, COUNT, "only these system calls, separated by commas", add_words, AT(syscalls)},
    {"function", 0, "NAME", COUNT, COUNT, "calls of [MODULE:]NAME instead; may be repeated", add_text, AT(functions)},
    {"watch", 'w', "SECONDS", DUMP | NOT_FILES, DUMP, "look this long first: stalls, idle and busy threads", set_period,
     AT(run.watch)},
    {"until", 0, "KINDS", DUMP | NOT_FILES, 0, "end --watch at such a finding, dump, exit with 4", add_kinds,
     AT(run.until)},
    {"timeout", 0, "SECONDS", ANY, DUMP, "print what there is after this long (10)", set_period, AT(run.timeout)},
    {"stop-timeout", 0, "SECONDS", DUMP | PROFILE | NOT_FILES, 0, "how long one thread may take to stop (0.1)",
     set_period, AT(run.stop_timeout)},
    {"no-stop", 0, NULL, DUMP | PROFILE | NOT_FILES, 0, "never stop or wake a thread", set_true, AT(no_stop)},
    {"stop-all", 0, NULL, DUMP | NOT_FILES, 0, "hold all threads at once; may interrupt a call", set_true,
     AT(stop_all)},
    {"capture", 0, "WAY", DUMP | PROFILE | NOT_FILES, 0, "read sleeping threads by: auto, proc or bpf", set_capture, 0},
    {"fail-on", 0, "KINDS", DUMP | NOT_PROFILES, 0, "exit with 4 on these findings too: pile-up,stopped", add_kinds,
     AT(fail_on)},
    {"min-age", 0, "SECONDS", DUMP | NOT_PROFILES, 0, "ignore younger pile-ups, stuck and stopped threads",
     set_duration, AT(min_age)},

    {"depth", 0, "N", LIVE | NOT_PROFILES, 0, "frames per stack (1024)", set_depth, 0},
    {"kernel", 'k', NULL, DUMP | NOT_FILES, 0, "kernel stacks of all threads", set_true, AT(run.kernel_stacks)},
    {"args", 0, NULL, DUMP | NOT_PROFILES, 0, "each frame's arguments; they can be secrets", set_true, AT(run.args)},
    {"no-source", 0, NULL, LIVE | NOT_SAVED, 0, "no files, lines or inlined frames", set_false, AT(run.source)},
    {"native", 0, NULL, LIVE | NOT_SAVED, 0, "no frames or tasks of Python, Go, Java or Node", set_true,
     AT(run.native)},
    {"debug-dir", 0, "DIR", LIVE | NOT_SAVED, 0, "more debug info, laid out like /usr/lib/debug", add_text,
     AT(run.debug_dirs)},
    {"debuginfod", 0, NULL, LIVE | NOT_SAVED, 0, "ask the servers in DEBUGINFOD_URLS", set_true, AT(run.debuginfod)},
    {"exe", 0, "FILE", DUMP | NOT_SAVED, 0, "where a core's program is now", set_text, AT(run.exe)},
    {"sysroot", 0, "DIR", DUMP | NOT_SAVED, 0, "where a core's libraries are now", set_text, AT(run.sysroot)},

    {"by", 0, "KEY", ANY, PROFILING | DIFF, "rows by function, module, stack, thread, file, ...", set_key, 0},
    {"summary", 0, NULL, DUMP | NOT_PROFILES, DUMP, "the findings, and a line for each group of threads", set_true,
     AT(view.summary)},
    {"no-group", 0, NULL, DUMP | DIFF | NOT_PROFILES, 0, "list every thread by itself", set_true, AT(view.no_group)},
    {"format", 'f', "FORMAT", ANY, ANY, NULL, set_format, 0},
    {"json", 0, NULL, ANY, 0, "short for --format json", set_json, 0},
    {"output", 'o', "FILE", ANY, ANY & ~DUMP, "write to FILE, whole or not at all", set_text, AT(output)},
    {"color", 0, "WHEN", ANY, 0, "auto, always or never", set_color, 0},
    {"verbose", 'v', NULL, ANY, DUMP, "more detail; with --help, every option", set_true, AT(view.verbose)},
    {"debug", 'D', NULL, ANY, 0, "log what vstack does to stderr", set_true, AT(run.debug)},
    {"help", 'h', NULL, ANY, 0, "show this help", set_true, AT(help)},
    {"version", 'V', NULL, ANY, 0, "show the version", set_true, AT(version)},
    {0},
};
