/* vstack count */
#include "profiling.h"

static struct vs_error *check_syscalls(const struct vs_cli *cli)
{
    const struct vs_arch *narrow = vs_arch_for_word_size(4);
    VS_EACH (name, &cli->syscalls)
        if (vs_syscall_number(vs_arch_native(), *name) < 0 && (!narrow || vs_syscall_number(narrow, *name) < 0))
            return vs_error_hint(vs_error_new("bad --syscall '%.80s': there is no such system call", *name),
                                 "without --syscall, the report shows the names of those that are made");
    return NULL;
}

static struct vs_error *check_key(const struct vs_cli *cli)
{
    if (cli->functions.count && (cli->view.key == VS_KEY_SYSCALL || cli->view.key == VS_KEY_FILE))
        return vs_error_new("--by %s is for system calls, not for --function", vs_key_names[cli->view.key]);
    return NULL;
}

static bool wants_stacks(const struct vs_cli *cli)
{
    enum vs_key key = cli->view.key;
    if (!cli->has_key)
        return cli->format->needs_stacks;
    return key == VS_KEY_STACK || key == VS_KEY_MODULE || (key == VS_KEY_FUNCTION && !cli->functions.count);
}

int vs_cli_count(const struct vs_cli *cli)
{
    struct vs_error *error = check_syscalls(cli) ?: check_key(cli);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);
    struct vs_profiler_request request = {
        .kind = cli->functions.count ? VS_COUNT_FUNCTIONS : VS_COUNT_SYSCALLS,
        .syscalls = cli->syscalls,
        .functions = cli->functions,
        .stacks = wants_stacks(cli),
        .files = cli->view.key == VS_KEY_FILE,
    };
    return vs_cli_run_profiler(cli, &request,
                               cli->functions.count ? "counting function calls of" : "counting system calls of");
}
