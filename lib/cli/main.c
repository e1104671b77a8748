/* Hands a command line to its command. */
#include "cli.h"

#include <fcntl.h>
#include <unistd.h>

static void render_about(struct vs_out *out, const struct vs_cli *cli, const void *context)
{
    (void)context;
    if (cli->help)
        vs_cli_help(out, cli->command, cli->view.verbose);
    else
        vs_out_text(out, "vstack " VS_VERSION "\n");
}

/* A closed stdout would be the next file opened, and the report would go there. Writes to this stand-in fail. */
static void reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH) < 0)
            return;
}

static int run(int argc, char **argv, struct vs_cli *cli)
{
    struct vs_error *error = vs_cli_parse(argc, argv, cli);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);
    if (cli->help || cli->version) {
        cli->output = NULL;
        return vs_cli_write(cli, render_about, NULL) ? VS_STATUS_OK : VS_STATUS_FAILED;
    }
    error = vs_cli_check_output(cli);
    if (error)
        return vs_cli_fail(error, VS_STATUS_FAILED);
    static int (*const commands[])(const struct vs_cli *) = {
        [VS_COMMAND_DUMP] = vs_cli_dump,
        [VS_COMMAND_PROFILE] = vs_cli_profile,
        [VS_COMMAND_COUNT] = vs_cli_count,
        [VS_COMMAND_DIFF] = vs_cli_diff,
    };
    return commands[cli->command](cli);
}

int vs_cli_main(int argc, char **argv)
{
    reserve_standard_descriptors();
    VS_CLEANUP(vs_cli_free) struct vs_cli cli = {0};
    int status = run(argc, argv, &cli);
    if (status == VS_STATUS_OK || cli.convention == VS_CONVENTION_OWN)
        return status;
    /* gstack has 2 both for an unknown option and for a process that it cannot read. */
    return cli.convention == VS_CONVENTION_GSTACK && !cli.lacks_pid ? VS_STATUS_USAGE : VS_STATUS_FAILED;
}
