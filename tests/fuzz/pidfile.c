/* Pidfiles: a PID that is accepted stands in the file, digit for digit. */
#include "vstack/target/target.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    VS_AUTOCLOSE int file = memfd_create("pidfile", 0);
    assert(pwrite(file, data, size, 0) == (ssize_t)size);
    VS_AUTOFREE char *path = vs_format("/dev/fd/%d", file);
    pid_t pid = 0;
    struct vs_error *error = vs_pidfile_read(NULL, path, &pid);
    if (error) {
        assert(strstr(error->message, path));
        vs_error_free(error);
        return 0;
    }
    VS_AUTOFREE char *digits = vs_format("%d", pid);
    const char *unseen = digits;
    for (size_t i = 0; i < size && *unseen; i++)
        unseen += data[i] == (uint8_t)*unseen;
    assert(pid > 0 && !*unseen);
    return 0;
}
