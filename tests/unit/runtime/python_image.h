/* What the reader touched of an interpreter's memory, as tests/offline/python/record stores it. */
#pragma once

#include "runtime/python/memory/cpython.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    IMAGE_LINE = 512,
    IMAGE_MOST_LINES = 2048,
    IMAGE_DEPTH = 100
};

static const char *const image_names[] = {"3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"};

/* The file is this struct up to its last line, compressed. */
struct python_image {
    uint64_t runtime, version;
    uint8_t asyncio_table[128];
    uint64_t asyncio_table_size;
    char expected[16 << 10]; /* what the interpreter said of itself, as JSON */
    uint64_t count;
    struct image_line {
        uint64_t address;
        uint8_t bytes[IMAGE_LINE];
    } lines[IMAGE_MOST_LINES];
};

static inline struct python_image *image_load(const char *name)
{
    VS_AUTOFREE char *path = vs_format("tests/offline/python/%s.gz", name);
    struct python_image *image = vs_calloc(1, sizeof *image);
    gzFile file = gzopen(path, "rb");
    if (!file || gzread(file, image, sizeof *image) <= 0)
        abort();
    gzclose(file);
    return image;
}

static inline size_t image_read(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct python_image *image = context;
    for (const struct image_line *line = image->lines; line < image->lines + image->count; line++)
        if (address - line->address < IMAGE_LINE) {
            size = VS_MIN(size, IMAGE_LINE - (address - line->address));
            memcpy(buffer, line->bytes + (address - line->address), size);
            return size;
        }
    return 0;
}

static inline json_t *image_places(struct vs_py *py, const vs_py_frames *frames)
{
    json_t *places = json_array();
    struct vs_py_place place;
    VS_EACH (frame, frames)
        if (vs_py_place(py, frame->code, frame->position, &place) && place.started)
            json_array_append_new(places, json_pack("[ssi]", place.function.text, place.file.text, (int)place.line));
    return places;
}

/* How many Locks the frames are inside a `with` on. */
static inline int image_withs(struct vs_py *py, const vs_py_frames *frames)
{
    vs_py_mentions mentions = {0};
    int count = 0;
    VS_EACH (frame, frames)
        vs_py_find_mentions(py, frame, &mentions);
    VS_EACH (mention, &mentions)
        count += mention->evidence == VS_PY_IN_WITH;
    free(mentions.items);
    return count;
}

static inline void image_describe_threads(struct vs_py *py, json_t *stacks, json_t *withs)
{
    vs_py_threads threads = {0};
    vs_py_thread_objects objects = {0};
    vs_py_frames frames = {0};
    struct vs_py_text name;
    vs_py_list_threads(py, &threads);
    vs_py_list_thread_objects(py, &objects);
    threads.count = VS_MIN(threads.count, (size_t)IMAGE_DEPTH);
    VS_EACH (thread, &threads)
        VS_EACH (object, &objects) {
            if (object->ident != thread->ident || !vs_py_text(py, object->name, &name))
                continue;
            vs_py_read_frames(py, thread->state, IMAGE_DEPTH, &frames);
            json_object_set_new(stacks, name.text, image_places(py, &frames));
            json_object_set_new(withs, name.text,
                                json_integer(vs_py_is_attached(py, thread) ? -1 : image_withs(py, &frames)));
        }
    free(threads.items);
    free(objects.items);
    free(frames.items);
}

static inline void image_describe_tasks(struct vs_py *py, const struct python_image *image, json_t *chains)
{
    vs_py_tasks tasks = {0};
    vs_py_frames frames = {0};
    struct vs_py_text name;
    vs_py_list_tasks(py, (struct vs_bytes){image->asyncio_table, image->asyncio_table_size}, &tasks);
    VS_EACH (task, &tasks) {
        if (!vs_py_text(py, task->name, &name))
            snprintf(name.text, sizeof name.text, "Task-%d", (int)vs_py_number(py, task->name));
        vs_py_read_awaits(py, task->coroutine, IMAGE_DEPTH, &frames);
        json_object_set_new(chains, name.text, image_places(py, &frames));
    }
    free(tasks.items);
    free(frames.items);
}

/* All that the reader can tell. Each member goes by the name of a thread or a task. */
static inline json_t *image_describe(struct vs_py *py, const struct python_image *image)
{
    json_t *stacks = json_object(), *withs = json_object(), *chains = json_object();
    image_describe_threads(py, stacks, withs);
    image_describe_tasks(py, image, chains);
    return json_pack("{sososo}", "threads", stacks, "withs", withs, "tasks", chains);
}
