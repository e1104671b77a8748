/* --help: one screen that leads with examples. With -v it explains every option. */
#include "options.h"

#include <string.h>

enum {
    WIDTH = 80,
    HELP_COLUMN = 27
};

static const struct {
    const char *opening, *closing;
} pages[] = {
    [VS_COMMAND_DUMP] = {"vstack prints the stack of every thread, and says what is wrong.\n"
                         "  vstack 4711                   why does this process hang? (or PID/TID)\n"
                         "  vstack -n nginx --summary     every process of that name, on one screen\n"
                         "  vstack --all --state D        what on this host is stuck in the kernel?\n"
                         "  vstack --json -o a.json 4711  save a dump\n"
                         "  vstack dumps/*.json           show a saved dump, a core, or many hosts as one\n"
                         "  vstack profile 4711           where does the time go? (also: count, diff)\n"
                         "\n"
                         "Usage: vstack [profile|count|diff] [OPTION]... PID|FILE...\n",
                         "Exit status: 0 all captured, 1 nothing, 2 wrong usage, 3 partial, 4 deadlock.\n"},
    [VS_COMMAND_PROFILE] = {"vstack profile samples stacks: where does the time go?\n"
                            "  vstack profile 4711                       the hottest functions over 5 s\n"
                            "  vstack profile --wall --by syscall 4711   what do its threads wait in?\n"
                            "  vstack profile -f html -o p.html -- make  a flame graph of a command\n"
                            "\n"
                            "Usage: vstack profile [OPTION]... PID... | --all | -- CMD\n",
                            ""},
    [VS_COMMAND_COUNT] = {"vstack count counts system calls, or the calls of a function, exactly.\n"
                          "  vstack count 4711                            calls, errors and time over 5 s\n"
                          "  vstack count --syscall write --by file 4711  what does it write to?\n"
                          "  vstack count --function handle 4711          how often, and how slow?\n"
                          "\n"
                          "Usage: vstack count [OPTION]... PID... | --all | -- CMD\n",
                          ""},
    [VS_COMMAND_DIFF] = {"vstack diff compares two dumps, profiles or counts that were saved with --json.\n"
                         "  vstack diff before.json after.json         which threads did not move?\n"
                         "  vstack diff --by module old.json new.json  where did the time shift to?\n"
                         "\n"
                         "Usage: vstack diff [OPTION]... BEFORE AFTER\n",
                         ""},
};

static void explain(struct vs_out *out, const struct vs_option *option, enum vs_command command)
{
    char letter[] = {'-', option->letter, ',', '\0'};
    VS_AUTOFREE char *spelling =
        vs_format("%-3s --%s %s", option->letter ? letter : "", option->name, option->argument ? option->argument : "");
    VS_AUTOFREE char *formats = vs_list_formats(vs_command_inputs[command]);
    vs_out_printf(out, "  %-*s %s\n", HELP_COLUMN - 1, spelling, option->help ? option->help : formats);
}

static void name_the_rest(struct vs_out *out, unsigned bit)
{
    size_t column = strlen("Also:");
    vs_out_text(out, "Also:");
    for (const struct vs_option *option = vs_options; option->name; option++) {
        if (!(option->commands & bit) || option->featured & bit)
            continue;
        size_t length = strlen(" --") + strlen(option->name);
        if (column + length >= WIDTH) {
            vs_out_text(out, "\n ");
            column = 1;
        }
        vs_out_printf(out, " --%s", option->name);
        column += length;
    }
    vs_out_char(out, '\n');
}

void vs_cli_help(struct vs_out *out, enum vs_command command, bool every_option)
{
    unsigned bit = VS_COMMAND_BIT(command);
    vs_out_text(out, pages[command].opening);
    for (const struct vs_option *option = vs_options; option->name; option++)
        if ((every_option ? option->commands : option->featured) & bit)
            explain(out, option, command);
    if (!every_option)
        name_the_rest(out, bit);
    vs_out_printf(out, "\n%sMore: %sman vstack", pages[command].closing,
                  every_option ? "" : "add -v for every option, or see ");
    if (command != VS_COMMAND_DUMP)
        vs_out_printf(out, "-%s", vs_command_names[command]);
    vs_out_char(out, '\n');
}
