/* Picks an interpreter's layout, and reads its memory through a cache. */
#include "cpython.h"

#include <stdlib.h>
#include <string.h>

#define COOKIE "xdebugpy"

enum {
    /* Of the interpreter's own table, these are the same in every version. */
    PUBLISHED_VERSION = 8,
    PUBLISHED_FREE_THREADED = 16,
    LEVEL_MASK = 0xf0,
    RELEASE_CANDIDATE = 0xc0, /* layouts change until then */
    LARGEST_OFFSET = 1 << 20,
    LINE_SIZE = 512,
    LINE_BITS = 9,
    EFFORT_OF_LOOK = 50 << 20,
    EFFORT_OF_MISS = 20,
    TAG_BITS = 3
};

struct vs_py_cache {
    uint64_t look;
    struct line {
        uint64_t address, look;
        size_t size; /* of a file that a core leaves out, less than a line may be there */
    } lines[1 << LINE_BITS];
    uint8_t bytes[1 << LINE_BITS][LINE_SIZE];
};

uint32_t vs_py_published_version(const struct vs_memory *memory, uint64_t runtime)
{
    char cookie[sizeof COOKIE - 1];
    uint64_t version = 0;
    if (vs_memory_read(memory, runtime, cookie, sizeof cookie) && memcmp(cookie, COOKIE, sizeof cookie) == 0)
        vs_memory_word(memory, runtime + PUBLISHED_VERSION, sizeof version, &version);
    return (uint32_t)version;
}

/* A build may differ from those whose headers we read, so its own word counts. */
static bool adopt_published(struct vs_py *py, const struct vs_py_layout *published)
{
    int32_t places[sizeof *published / sizeof(int32_t)], offsets[VS_COUNT(places)];
    memcpy(places, published, sizeof places);
    memcpy(offsets, &py->at, sizeof offsets);
    for (size_t i = 0; i < VS_COUNT(places); i++) {
        uint64_t offset = places[i] ? vs_py_word(py, py->runtime, places[i]) : 0;
        if (offset > LARGEST_OFFSET)
            return false;
        offsets[i] = places[i] ? (int32_t)offset : offsets[i];
    }
    memcpy(&py->at, offsets, sizeof offsets);
    return true;
}

static const struct vs_py_version *find_version(const struct vs_py *py)
{
    for (const struct vs_py_version *known = vs_py_versions; known->minor; known++)
        if (known->minor == py->minor && known->free_threaded == py->free_threaded)
            return known;
    return NULL;
}

bool vs_py_open(struct vs_py *py, struct vs_memory memory, uint64_t runtime, uint32_t version)
{
    *py = (struct vs_py){memory, runtime, .minor = (uint8_t)(version >> 16), .cache = vs_calloc(1, sizeof *py->cache)};
    vs_py_forget(py);
    bool has_table = vs_py_published_version(&memory, runtime);
    py->free_threaded = has_table && vs_py_word(py, runtime, PUBLISHED_FREE_THREADED);
    const struct vs_py_version *known = find_version(py);
    if (known && runtime && version >> 24 == 3 && (version & LEVEL_MASK) >= RELEASE_CANDIDATE) {
        py->at = known->layout;
        if (has_table == (py->minor >= 13) && adopt_published(py, &known->published))
            return true;
    }
    vs_py_close(py);
    return false;
}

void vs_py_close(struct vs_py *py)
{
    free(py->cache);
    py->cache = NULL;
}

void vs_py_forget(struct vs_py *py)
{
    py->cache->look++;
    py->effort_left = EFFORT_OF_LOOK;
}

static struct vs_bytes cached_line(struct vs_py *py, uint64_t address)
{
    struct vs_py_cache *cache = py->cache;
    size_t index = vs_hash_word(address / LINE_SIZE, LINE_BITS);
    struct line *line = &cache->lines[index];
    if (--py->effort_left <= 0)
        return VS_NO_BYTES;
    if (line->address != address || line->look != cache->look) {
        *line = (struct line){address, cache->look,
                              py->memory.read(py->memory.context, address, cache->bytes[index], LINE_SIZE)};
        py->effort_left -= EFFORT_OF_MISS;
    }
    return (struct vs_bytes){cache->bytes[index], line->size};
}

bool vs_py_read(struct vs_py *py, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, length; done < size; done += length) {
        size_t into = (address + done) % LINE_SIZE;
        struct vs_bytes rest = vs_bytes_from(cached_line(py, address + done - into), into);
        if (!rest.size)
            return false;
        length = VS_MIN(size - done, rest.size);
        memcpy((uint8_t *)buffer + done, rest.data, length);
    }
    return true;
}

static uint64_t read_number(struct vs_py *py, uint64_t base, int64_t offset, size_t size)
{
    uint64_t value = 0;
    return base && vs_py_read(py, base + (uint64_t)offset, &value, size) ? value : 0;
}

uint64_t vs_py_word(struct vs_py *py, uint64_t base, int64_t offset)
{
    return read_number(py, base, offset, VS_PY_WORD);
}

int32_t vs_py_int(struct vs_py *py, uint64_t base, int64_t offset)
{
    return (int32_t)read_number(py, base, offset, sizeof(int32_t));
}

int8_t vs_py_byte(struct vs_py *py, uint64_t base, int64_t offset)
{
    return (int8_t)read_number(py, base, offset, 1);
}

uint64_t vs_py_reference(struct vs_py *py, uint64_t base, int64_t offset)
{
    return vs_py_word(py, base, offset) & ~(uint64_t)TAG_BITS;
}

bool vs_py_string_is(struct vs_py *py, uint64_t address, const char *text)
{
    char found[64];
    size_t size = strlen(text) + 1;
    return address && size <= sizeof found && vs_py_read(py, address, found, size) && memcmp(found, text, size) == 0;
}
