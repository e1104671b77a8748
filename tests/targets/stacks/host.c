/* host LIBRARY [memfd | chroot DIR | twice]: calls descend in a library that it loads. */
#include "stacks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static void *load_through_memfd(const char *path)
{
    int file = open(path, O_RDONLY), copy = memfd_create("unpacked", 0);
    check(sendfile(copy, file, NULL, 1 << 30) > 0, "sendfile");
    char name[40];
    snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
    void *library = dlopen(name, RTLD_NOW);
    close(copy);
    return library;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    void *library = strcmp(mode, "memfd") == 0 ? load_through_memfd(argv[1]) : dlopen(argv[1], RTLD_NOW);
    check(library != NULL, "dlopen");
    if (strcmp(mode, "chroot") == 0)
        check(chroot(argv[3]) == 0, "chroot");
    /* As a crash reporter maps a library to read its symbols. */
    if (strcmp(mode, "twice") == 0)
        check(mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0) != MAP_FAILED, "mmap");
    ((void (*)(void))dlsym(library, "descend"))();
    return 0;
}
