/* bpf_probe [ID]: succeeds if the BPF program with that ID is loaded; without one, if we may use BPF. */
#include <errno.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static union bpf_attr program;
    program.prog_id = argc > 1 ? (unsigned)atoi(argv[1]) : 0;
    long fd = syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &program, sizeof program);
    return argc > 1 ? fd < 0 : errno != ENOENT;
}
