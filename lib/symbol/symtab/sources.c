/* Where an object's symbol tables come from, and the bounds of its functions. */
#include "symbol/symbolizer.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MINI_LIMIT = 256 << 20
};

static bool decompress_xz(struct vs_bytes packed, int fd)
{
    VS_CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MINI_LIMIT, 0);
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    while (status == LZMA_OK && stream.total_out < MINI_LIMIT) {
        uint8_t chunk[1 << 15];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = lzma_code(&stream, LZMA_FINISH);
        size_t size = sizeof chunk - stream.avail_out;
        if (write(fd, chunk, size) != (ssize_t)size)
            return false;
    }
    return status == LZMA_STREAM_END;
}

/* MiniDebugInfo: a compressed ELF file with the symbols that the dynamic table lacks. */
static const struct vs_module *mini_of(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    if (object->decompressed_mini)
        return object->mini;
    object->decompressed_mini = true;
    struct vs_bytes packed = vs_module_section(object->module, ".gnu_debugdata", NULL);
    VS_AUTOCLOSE int fd = packed.size ? memfd_create("minidebuginfo", MFD_CLOEXEC) : -1;
    if (fd >= 0 && decompress_xz(packed, fd))
        object->mini = vs_modules_map_file(symbolizer->modules, fd, object->loaded->path);
    return object->mini;
}

static int against_range(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct vs_code_range *range = item;
    return address < range->start ? -1 : address - range->start >= range->size;
}

struct vs_code_range vs_object_function(struct vs_object *object, uint64_t address)
{
    if (vs_module_segment(object->module, PT_GNU_EH_FRAME))
        return vs_module_function(object->module, address);
    if (!object->listed_functions)
        object->functions = vs_module_functions(object->module);
    object->listed_functions = true;
    const struct vs_code_range *found =
        object->functions.count
            ? bsearch(&address, object->functions.items, object->functions.count, sizeof *found, against_range)
            : NULL;
    return found ? *found : (struct vs_code_range){0};
}

struct vs_symtab vs_object_symtab(struct vs_symbolizer *symbolizer, struct vs_object *object,
                                  enum vs_symtab_source source)
{
    if (source == VS_SYMTAB_DYNAMIC)
        return vs_symtab_dynamic(object->module);
    const struct vs_module *file = source == VS_SYMTAB_FULL   ? object->module
                                   : source == VS_SYMTAB_MINI ? mini_of(symbolizer, object)
                                                              : vs_debug_file(symbolizer, object);
    return file ? vs_symtab_full(file) : (struct vs_symtab){0};
}
