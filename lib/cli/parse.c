/* From the words of a command line to a struct vs_cli. */
#include "options.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_DEPTH = 1024,
    DEFAULT_RATE_HZ = 99,
    DEFAULT_SECONDS = 5,
    DEFAULT_TIMEOUT_SECONDS = 10
};

struct parser {
    struct vs_cli *cli;
    char **next; /* the words that are left */
};

static bool runs_profiler(const struct vs_cli *cli)
{
    return cli->command == VS_COMMAND_PROFILE || cli->command == VS_COMMAND_COUNT;
}

static struct vs_error *misplaced(const struct vs_cli *cli, const struct vs_option *option)
{
    VS_AUTOFREE char *owners = vs_list_choices(vs_command_names, option->commands);
    return vs_error_new("--%s is for a %s, not a %s", option->name, owners, vs_command_names[cli->command]);
}

/* `value` is what was attached to the option's name, or NULL. */
static struct vs_error *apply(struct parser *parser, const struct vs_option *option, const char *value)
{
    if (!(option->commands & VS_COMMAND_BIT(parser->cli->command)))
        return misplaced(parser->cli, option);
    if (value && !option->argument)
        return vs_error_new("--%s takes no value", option->name);
    if (option->argument && !value && *parser->next)
        value = *parser->next++;
    if (option->argument && (!value || !*value))
        return vs_error_new("--%s needs a value: %s", option->name, option->argument);

    VS_APPEND(parser->cli->arena, &parser->cli->given, option);
    struct vs_error *expected = option->set(parser->cli, option, value);
    if (!expected)
        return NULL;
    struct vs_error *error = vs_error_new("bad --%s '%.80s': expected %s", option->name, value, expected->message);
    vs_error_free(expected);
    return error;
}

/* Names must be spelled out, so that a new option can never change what a script means. */
static struct vs_error *parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    const struct vs_option *similar = NULL;
    for (const struct vs_option *option = vs_options; option->name; option++) {
        if (strncmp(option->name, word, length) == 0 && !option->name[length])
            return apply(parser, option, word[length] ? word + length + 1 : NULL);
        bool fits = option->commands & VS_COMMAND_BIT(parser->cli->command);
        if (fits && length >= 3 && strncmp(option->name, word, VS_MIN(length, (size_t)4)) == 0 &&
            (!similar || strncmp(option->name, word, length) == 0))
            similar = option;
    }
    int shown = (int)VS_MIN(length, (size_t)80);
    if (similar)
        return vs_error_new("unknown option --%.*s; did you mean --%s?", shown, word, similar->name);
    return vs_error_new("unknown option --%.*s; see vstack --help", shown, word);
}

static struct vs_error *parse_letters(struct parser *parser, const char *word)
{
    for (const char *letter = word; *letter; letter++) {
        const struct vs_option *option = vs_options;
        while (option->name && option->letter != *letter)
            option++;
        if (!option->name)
            return vs_error_new("unknown option -%.80s; see vstack --help", letter);
        struct vs_error *error = apply(parser, option, option->argument && letter[1] ? letter + 1 : NULL);
        if (error || option->argument)
            return error;
    }
    return NULL;
}

/* Digits, or digits on both sides of a slash; an empty word, from an unset variable, was meant as one too. */
static bool looks_like_pid(const char *word)
{
    size_t digits = strspn(word, "0123456789");
    if (digits && word[digits] == '/')
        digits += 1 + strspn(word + digits + 1, "0123456789");
    return !word[digits];
}

static struct vs_error *parse_operand(struct vs_cli *cli, const char *word)
{
    struct vs_target target = {.kind = VS_TARGET_FILE, .text = word};
    if (cli->command == VS_COMMAND_DUMP && vs_name_index(vs_command_names, word) >= 0)
        return vs_error_new("'%s' must be the first word; a file of that name is ./%s", word, word);
    if (cli->command != VS_COMMAND_DIFF && looks_like_pid(word)) {
        struct vs_error *expected = vs_parse_target(word, &target);
        if (expected) {
            struct vs_error *error = vs_error_new("bad target '%.80s': expected %s", word, expected->message);
            vs_error_free(expected);
            return error;
        }
    } else if (runs_profiler(cli)) {
        return vs_error_new("'%.80s' is not a PID; a command to run goes after --, a name after --name", word);
    }
    VS_APPEND(cli->arena, &cli->run.targets, target);
    return NULL;
}

static struct vs_error *parse_after_dashes(struct parser *parser)
{
    if (runs_profiler(parser->cli)) {
        parser->cli->program = parser->next;
        return *parser->next ? NULL : vs_error_new("no command follows --");
    }
    struct vs_error *error = NULL;
    while (*parser->next && !error)
        error = parse_operand(parser->cli, *parser->next++);
    return error;
}

static struct vs_error *parse_words(struct parser *parser)
{
    struct vs_error *error = NULL;
    while (*parser->next && !error) {
        const char *word = *parser->next++;
        if (strcmp(word, "--") == 0)
            return parse_after_dashes(parser);
        if (vs_starts_with(word, "--"))
            error = parse_long(parser, word + 2);
        else if (word[0] == '-' && word[1])
            error = parse_letters(parser, word + 1);
        else
            error = parse_operand(parser->cli, word);
    }
    return error;
}

static struct vs_error *read_environment(struct vs_cli *cli)
{
    const char *value = getenv("VSTACK_CAPTURE");
    struct vs_error *expected = value && *value ? vs_cli_set_capture(cli, value) : NULL;
    if (!expected)
        return NULL;
    struct vs_error *error = vs_error_new("bad VSTACK_CAPTURE '%.80s': expected %s", value, expected->message);
    vs_error_free(expected);
    return error;
}

static bool names_a_file(const struct vs_cli *cli)
{
    VS_EACH (target, &cli->run.targets)
        if (target->kind == VS_TARGET_FILE)
            return true;
    return false;
}

static struct vs_error *check_dump(const struct vs_cli *cli)
{
    if (!cli->run.targets.count)
        return vs_error_new("no target: give a PID, a file, --name or --all; see vstack --help");
    if (cli->run.until && !cli->run.watch)
        return vs_error_new("--until needs --watch, which says how long to wait: --watch 10m");
    if (names_a_file(cli))
        return NULL;
    if (cli->run.exe || cli->run.sysroot)
        return vs_error_new("--%s is for a core file, and none was given", cli->run.exe ? "exe" : "sysroot");
    return vs_cli_check_dump_view(cli);
}

static struct vs_error *check_profiling(const struct vs_cli *cli)
{
    if (!cli->run.targets.count && !cli->program)
        return vs_error_new("nothing to %s: give a PID, --name, --all or -- COMMAND", vs_command_names[cli->command]);
    VS_EACH (target, &cli->run.targets)
        if (cli->program && target->kind != VS_TARGET_NAME)
            return vs_error_new("give running processes or -- COMMAND, not both");
    if (cli->syscalls.count && cli->functions.count)
        return vs_error_new("--syscall and --function exclude each other");
    return vs_cli_check_profile_view(cli);
}

static struct vs_error *check(const struct vs_cli *cli)
{
    if (cli->no_stop && cli->stop_all)
        return vs_error_new("--no-stop and --stop-all exclude each other");
    if (cli->command == VS_COMMAND_DIFF && cli->run.targets.count != 2)
        return vs_error_new("diff takes two saved files, BEFORE and AFTER, not %zu", cli->run.targets.count);
    return cli->command == VS_COMMAND_DUMP ? check_dump(cli) : runs_profiler(cli) ? check_profiling(cli) : NULL;
}

/* What depends on other options. */
static void settle(struct vs_cli *cli)
{
    cli->run.stop = cli->no_stop ? VS_STOP_NEVER : cli->stop_all ? VS_STOP_ALL : VS_STOP_IF_NEEDED;
    cli->run.timeout_is_default = !cli->run.timeout;
    cli->run.timeout = cli->run.timeout ?: DEFAULT_TIMEOUT_SECONDS * VS_SECOND;
    cli->run.min_age = VS_MAX(cli->min_age, 0);
    if (!cli->duration && !cli->program)
        cli->duration = DEFAULT_SECONDS * VS_SECOND;
    if (!cli->has_key && cli->command == VS_COMMAND_COUNT && !cli->functions.count)
        cli->view.key = VS_KEY_SYSCALL;
}

struct vs_error *vs_cli_parse(int argc, char **argv, struct vs_cli *cli)
{
    const char *called = argc ? vs_basename(argv[0]) : "";
    *cli = (struct vs_cli){
        .arena = vs_arena_new(),
        .run = {.stop_timeout = 100 * VS_MS, .depth = DEFAULT_DEPTH, .source = true},
        .min_age = VS_UNKNOWN,
        .rate_hz = DEFAULT_RATE_HZ,
    };
    struct parser parser = {cli, argc ? argv + 1 : argv};
    int command = *parser.next ? vs_name_index(vs_command_names, *parser.next) : -1;
    if (command >= 0) {
        cli->command = command;
        parser.next++;
    }
    bool as_pstack = cli->command == VS_COMMAND_DUMP && strcmp(called, "pstack") == 0;
    bool as_gstack = cli->command == VS_COMMAND_DUMP && strcmp(called, "gstack") == 0;
    cli->format = vs_format_find(as_pstack || as_gstack ? called : "text");

    struct vs_error *error = read_environment(cli) ?: parse_words(&parser);
    bool has_gstack_format = cli->format->dump == vs_dump_gstack;
    if (as_pstack)
        cli->convention = VS_CONVENTION_PSTACK;
    else if (as_gstack || has_gstack_format)
        cli->convention = VS_CONVENTION_GSTACK;
    cli->version |= has_gstack_format && cli->view.verbose; /* that is what -v means to gstack */
    if (error || cli->help || cli->version)
        return error;
    cli->lacks_pid = as_gstack && !cli->run.targets.count;
    settle(cli);
    cli->run.native |= cli->format->native_only;
    return check(cli);
}

void vs_cli_free(struct vs_cli *cli)
{
    vs_arena_free(cli->arena);
    cli->arena = NULL;
}
