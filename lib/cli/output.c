/* Where a report goes: stdout or what -o names, and with which colours and width. */
#include "cli.h"
#include "ignored_signals.h"
#include "vstack/target/target.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct job {
    const struct vs_cli *cli;
    vs_render *render;
    const void *context;
};

static bool wants_color(const struct vs_cli *cli, int fd)
{
    if (cli->color != VS_COLOR_AUTO)
        return cli->color == VS_COLOR_ALWAYS;
    const char *no_color = getenv("NO_COLOR");
    return isatty(fd) && !(no_color && *no_color) && !vs_same_text(getenv("TERM"), "dumb");
}

/* 0 if nothing says. */
static unsigned width_of(int fd)
{
    const char *columns = getenv("COLUMNS");
    uint64_t number;
    if (columns && vs_scan_decimal(&columns, &number) && !*columns && number > 0 && number <= USHRT_MAX)
        return (unsigned)number;
    struct winsize window;
    return isatty(fd) && ioctl(fd, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}

static int render_to(int fd, const void *context)
{
    const struct job *job = context;
    struct vs_cli cli = *job->cli;
    cli.view.color = wants_color(&cli, fd);
    cli.view.width = width_of(fd);
    struct vs_out out = VS_OUT_FD(fd);
    job->render(&out, &cli, job->context);
    return vs_out_finish(&out);
}

/* The descriptor that a path such as /dev/stdout stands for, or -1. Opening it anew would lose its offset. */
static int own_descriptor(const char *path)
{
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    int fd = vs_input_descriptor(path);
    return fd > STDIN_FILENO ? fd : -1;
}

static struct vs_error *cannot_write(const struct vs_cli *cli, int code)
{
    return code ? vs_error_errno(code, "cannot write %s", cli->output ? cli->output : "to stdout") : NULL;
}

struct vs_error *vs_cli_check_output(const struct vs_cli *cli)
{
    return own_descriptor(cli->output) >= 0 ? NULL : cannot_write(cli, vs_atomic_file_check(cli->output));
}

bool vs_cli_write(const struct vs_cli *cli, vs_render *render, const void *context)
{
    VS_IGNORE_WRITE_SIGNALS();
    struct job job = {cli, render, context};
    int fd = own_descriptor(cli->output);
    int code =
        fd >= 0 ? render_to(fd, &job) : vs_atomic_file_write(cli->output, &(struct vs_file_writer){render_to, &job});
    /* Whoever quits a pager or pipes into head needs no message. */
    if (code && code != EPIPE)
        vs_cli_fail(cannot_write(cli, code), VS_STATUS_FAILED);
    return !code;
}
