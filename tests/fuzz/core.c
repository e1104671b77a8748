/* Cores and ELF images: damaged ones, and the input as it is. */
#include "../unit/walked.h"
#include "patches.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as_core(struct vs_bytes image)
{
    struct vs_core *core;
    struct vs_error *error = vs_core_parse(image, &core);
    if (error) {
        vs_error_free(error);
        return;
    }
    assert(core->threads.count && core->whole_size >= core->size);
    uint64_t end = 0;
    VS_EACH (mapping, &core->mappings) {
        assert(end <= mapping->start && mapping->start < mapping->end);
        end = mapping->end;
    }
    assert(walk_core(core, UINT32_MAX).count);
}

static void assert_inside(struct vs_bytes part, struct vs_bytes whole)
{
    assert(!part.size || (part.data >= whole.data && part.size <= whole.size - (size_t)(part.data - whole.data)));
}

static void read_as_module(struct vs_bytes image)
{
    VS_AUTOCLOSE int file = memfd_create("module", 0);
    assert(write(file, image.data, image.size) == (ssize_t)image.size);
    struct vs_modules *modules = vs_modules_new(NULL);
    const struct vs_module *module = vs_modules_map_file(modules, file, "module");
    if (module) {
        assert_inside(module->build_id, module->image);
        assert_inside(vs_module_section(module, ".text", NULL), module->image);
        VS_EACH (segment, &module->segments)
            assert(vs_module_function_start(module, segment->p_vaddr + 64) <= segment->p_vaddr + 64);
        VS_EACH (segment, &module->segments)
            assert_inside(vs_module_at(module, segment->p_vaddr + segment->p_filesz / 2), module->image);
    }
    vs_modules_free(modules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct synthetic made;
    synthesize_patched(&made, data, size, 0);
    VS_AUTOFREE uint8_t *exact = memcpy(vs_calloc(CORE_SIZE, 1), made.bytes, CORE_SIZE);
    read_as_core((struct vs_bytes){exact, CORE_SIZE});
    read_as_module((struct vs_bytes){exact + PROGRAM_AT, PROGRAM_SIZE});
    read_as_core((struct vs_bytes){data, size});
    return 0;
}
