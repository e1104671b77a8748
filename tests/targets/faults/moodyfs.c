/*
 * moodyfs FOLDER MOUNTPOINT: a read-only FUSE view of FOLDER. While FOLDER holds a file named "hang", it takes requests
 * and does not answer them, which leaves their callers beyond the reach of SIGKILL.
 */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <unistd.h>

static int folder;

static void sulk(const char *path)
{
    for (int turn = 0, told = 0; faccessat(folder, "hang", F_OK, 0) == 0; turn++, usleep(10000)) {
        if (turn == 0)
            dprintf(STDOUT_FILENO, "holding %s\n", path);
        if (fuse_interrupted() && !told++)
            dprintf(STDOUT_FILENO, "interrupted %s\n", path);
    }
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    config->entry_timeout = config->attr_timeout = 0;
    dprintf(STDOUT_FILENO, "ready\n");
    return NULL;
}

static int on_getattr(const char *path, struct stat *info, struct fuse_file_info *file)
{
    sulk(path);
    return fstatat(folder, path + 1, info, AT_EMPTY_PATH) == 0 ? 0 : -errno;
}

static int on_open(const char *path, struct fuse_file_info *file)
{
    sulk(path);
    return 0;
}

static int on_read(const char *path, char *buffer, size_t size, off_t offset, struct fuse_file_info *file)
{
    sulk(path);
    int fd = openat(folder, path + 1, O_RDONLY);
    ssize_t length = pread(fd, buffer, size, offset);
    close(fd);
    return length < 0 ? -EIO : (int)length;
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .init = on_init, .getattr = on_getattr, .open = on_open, .read = on_read};
    if (argc != 3)
        return 2;
    folder = open(argv[1], O_DIRECTORY);
    char foreground[] = "-f", read_only[] = "-oro";
    return fuse_main(4, ((char *[]){argv[0], foreground, read_only, argv[2], NULL}), &operations, NULL);
}
