/* The reader of CPython's memory. The input is the damage to a recorded image, which its first byte picks. */
#include "../unit/runtime/python_image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    EFFORT = 200000
};

struct patch {
    uint16_t line, source;
    uint8_t word, source_word, kind, byte;
};

/* A word that is copied from elsewhere is mostly a pointer to the wrong thing, which chance would never make. */
static uint64_t apply(struct python_image *image, struct patch patch)
{
    struct image_line *line = &image->lines[patch.line % image->count];
    size_t at = patch.word * VS_PY_WORD % IMAGE_LINE;
    uint64_t own = line->address + patch.source_word * VS_PY_WORD % IMAGE_LINE;
    if (patch.kind % 3 == 0)
        line->bytes[at + patch.source_word % VS_PY_WORD] = patch.byte;
    else if (patch.kind % 3 == 1)
        memcpy(line->bytes + at, &own, sizeof own);
    else
        memmove(line->bytes + at, image->lines[patch.source % image->count].bytes + own % IMAGE_LINE, VS_PY_WORD);
    return line->address + at;
}

static void read_locks(struct vs_py *py, uint64_t address)
{
    vs_py_frames frames = {0};
    vs_py_rlock_owner(py, vs_py_parked_on(py, address));
    vs_py_lock_of_semaphore(py, vs_py_member(py, vs_py_word(py, address, 0), 0), address, IMAGE_LINE);
    vs_py_read_moving_frames(py, address, IMAGE_DEPTH, &frames);
    free(frames.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct python_image *images[VS_COUNT(image_names)], image;
    if (!size)
        return 0;
    size_t which = data[0] % VS_COUNT(images);
    images[which] = images[which] ?: image_load(image_names[which]);
    memcpy(&image, images[which], offsetof(struct python_image, lines) + images[which]->count * sizeof *image.lines);
    uint64_t last = image.runtime;
    struct patch patch;
    for (size_t at = 1; at + sizeof patch <= size; at += sizeof patch)
        last = apply(&image, *(struct patch *)memcpy(&patch, data + at, sizeof patch));
    struct vs_py py;
    vs_py_line(8 + (int)which, (struct vs_bytes){data, size}, 1, (int64_t)size);
    if (!vs_py_open(&py, (struct vs_memory){image_read, &image}, image.runtime, (uint32_t)image.version))
        return 0;
    py.effort_left = EFFORT;
    json_decref(image_describe(&py, &image));
    read_locks(&py, last);
    vs_py_close(&py);
    return 0;
}
