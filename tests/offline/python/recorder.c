/* Usage: recorder PID HEXVERSION EXPECTED > IMAGE. See `record`. */
#include "../../unit/runtime/python_image.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    PIECE = 64
};

struct recording {
    struct python_image image;
    struct vs_memory live;
};

static size_t read_and_keep(void *context, uint64_t address, void *buffer, size_t size)
{
    struct recording *recording = context;
    struct python_image *image = &recording->image;
    if (!image_read(image, address, buffer, size)) {
        if (image->count == IMAGE_MOST_LINES)
            abort();
        struct image_line *line = &image->lines[image->count];
        line->address = address - address % IMAGE_LINE;
        image->count += vs_memory_read(&recording->live, line->address, line->bytes, IMAGE_LINE);
    }
    return image_read(image, address, buffer, size);
}

static void note_module(void *context, const struct vs_loaded_module *loaded)
{
    struct python_image *image = context;
    if (!loaded->module)
        return;
    uint64_t runtime = vs_module_export(loaded->module, "_PyRuntime");
    struct vs_bytes table = vs_module_section(loaded->module, ".AsyncioDebug", NULL);
    if (runtime)
        image->runtime = loaded->bias + runtime;
    if (table.size && table.size <= sizeof image->asyncio_table)
        memcpy(image->asyncio_table, table.data, image->asyncio_table_size = table.size);
}

static bool still_gives(struct python_image *image, const json_t *whole)
{
    struct vs_py py;
    if (!vs_py_open(&py, (struct vs_memory){image_read, image}, image->runtime, (uint32_t)image->version))
        return false;
    json_auto_t *now = image_describe(&py, image);
    vs_py_close(&py);
    return json_equal(now, whole);
}

/* Takes out the lines, and then clears the pieces, that the answer does not depend on. */
static void shrink(struct python_image *image, const json_t *whole)
{
    for (size_t i = image->count; i-- > 0;) {
        struct image_line line = image->lines[i];
        image->lines[i] = image->lines[--image->count];
        if (!still_gives(image, whole))
            image->lines[image->count++] = line;
    }
    for (struct image_line *line = image->lines; line < image->lines + image->count; line++)
        for (size_t at = 0; at < IMAGE_LINE; at += PIECE) {
            struct image_line before = *line;
            memset(line->bytes + at, 0, PIECE);
            if (!still_gives(image, whole))
                *line = before;
        }
}

int main(int argc, char **argv)
{
    static struct recording recording;
    struct python_image *image = &recording.image;
    struct vs_address_space *space;
    struct vs_py py;
    pid_t pid;
    if (argc != 4 || !vs_parse_pid(argv[1], &pid) || vs_space_open(vs_modules_new(NULL), pid, pid, &space) ||
        vs_read_small(AT_FDCWD, argv[3], image->expected, sizeof image->expected) <= 0)
        return 2;
    image->version = strtoull(argv[2], NULL, 0);
    recording.live = vs_space_memory(space);
    vs_space_each_module(space, note_module, image);
    if (!vs_py_open(&py, (struct vs_memory){read_and_keep, &recording}, image->runtime, (uint32_t)image->version))
        return 1;
    json_auto_t *whole = image_describe(&py, image);
    vs_py_close(&py);
    shrink(image, whole);
    return fwrite(image, (size_t)((char *)&image->lines[image->count] - (char *)image), 1, stdout) != 1;
}
