/* Compressed cores: a made-up one in frames of any size, whole, cut off or damaged; and the input as it is. */
#include "patches.h"

#include <assert.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    SMALLEST_FRAME = 256,
    ROOM = 4 * CORE_SIZE
};

/* How the start of the input is read. Pairs of bytes follow, each of which damages one byte. */
struct plan {
    uint8_t machine, format, frame_size, cut;
};

typedef size_t pack_fn(struct vs_bytes plain, uint8_t *to, size_t room);

static size_t pack_zstd(struct vs_bytes plain, uint8_t *to, size_t room)
{
    size_t size = ZSTD_compress(to, room, plain.data, plain.size, 1);
    assert(!ZSTD_isError(size));
    return size;
}

static size_t pack_xz(struct vs_bytes plain, uint8_t *to, size_t room)
{
    lzma_options_lzma options;
    lzma_lzma_preset(&options, 0);
    options.dict_size = LZMA_DICT_SIZE_MIN;
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
    size_t size = 0;
    assert(lzma_stream_buffer_encode(filters, LZMA_CHECK_CRC32, NULL, plain.data, plain.size, to, &size, room) ==
           LZMA_OK);
    return size;
}

static size_t pack_gzip(struct vs_bytes plain, uint8_t *to, size_t room)
{
    z_stream stream = {.next_in = plain.data, .avail_in = (uInt)plain.size, .avail_out = (uInt)room};
    stream.next_out = to;
    assert(deflateInit2(&stream, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    assert(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    deflateEnd(&stream);
    return room - stream.avail_out;
}

/* NULL if it is refused. */
static struct vs_core *open_bytes(struct vs_bytes bytes)
{
    VS_AUTOCLOSE int fd = memfd_create("core", 0);
    assert(write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size);
    struct vs_core_input input = {fd, vs_core_format_of(bytes), .deadline = INT64_MAX};
    struct vs_core *core = NULL;
    if (input.format == VS_CORE_NONE)
        return NULL;
    struct vs_error *error = vs_core_open(&input, &core);
    assert(!error != !core);
    vs_error_free(error);
    return core;
}

static void assert_same_memory(const struct vs_core *core, const struct synthetic *made)
{
    uint8_t stack[STACK_SIZE];
    size_t size = core->memory.read(core->memory.context, STACK, stack, sizeof stack);
    assert(core->whole_size == CORE_SIZE && size == VS_MAX(core->size, (uint64_t)STACK_AT) - STACK_AT);
    assert(memcmp(stack, made->bytes + STACK_AT, size) == 0);
}

static void read_made_up(const struct plan *plan, struct vs_bytes damage)
{
    static pack_fn *const packers[] = {pack_zstd, pack_xz, pack_gzip};
    struct synthetic made;
    synthesize(&made, picked_machine(&plan->machine, 1));
    uint8_t packed[ROOM];
    size_t size = 0, frame_size = SMALLEST_FRAME + (size_t)plan->frame_size * 16;
    for (size_t at = 0; at < CORE_SIZE; at += frame_size) {
        struct vs_bytes part = {made.bytes + at, VS_MIN(frame_size, CORE_SIZE - at)};
        size += packers[plan->format % VS_COUNT(packers)](part, packed + size, ROOM - size);
    }
    for (size_t i = 0; i + 1 < damage.size; i += 2)
        packed[(i + size * damage.data[i] / 256) % size] ^= damage.data[i + 1];
    struct vs_core *core = open_bytes((struct vs_bytes){packed, size - size * plan->cut / 256});
    if (damage.size < 2 && !plan->cut)
        assert(core && core->size == CORE_SIZE && !core->shortfall);
    if (damage.size < 2 && core)
        assert_same_memory(core, &made);
    vs_core_free(core);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct plan plan;
    if (size >= sizeof plan)
        read_made_up(memcpy(&plan, data, sizeof plan), (struct vs_bytes){data + sizeof plan, size - sizeof plan});
    vs_core_free(open_bytes((struct vs_bytes){data, size}));
    return 0;
}
