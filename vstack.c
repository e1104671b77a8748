/* vstack: the stack of every thread, and what is wrong. See docs/architecture.md for the way through lib/. */
#include "cli/cli.h"

int main(int argc, char **argv)
{
    return vs_cli_main(argc, argv);
}
