/* Go's table of functions. The input is a module's only segment. */
#include "module/elf/pclntab.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ask(const struct vs_module *module)
{
    for (uint64_t address = module->go->text, step = 1; step < 1 << 16; address += step, step *= 3) {
        struct vs_go_frame frame;
        struct vs_go_calls calls;
        bool known = vs_go_frame_at(module, address, &frame);
        assert(vs_go_calls_at(module, address, &calls) == known);
        assert(!known || (frame.entry <= address && frame.size >= 0 && calls.count));
        for (size_t i = 0; known && i < calls.count; i++)
            assert(strlen(calls.items[i].function) && (!calls.items[i].file || strlen(calls.items[i].file)));
    }
    uint64_t entry;
    vs_go_find(module, "main.main", &entry);
}

/* Chance would take long to make a header that is accepted, so the reader also gets the bytes as every part. */
static void read_without_header(struct vs_module module)
{
    static const uint32_t versions[] = {VS_GO_1_16, VS_GO_1_18, VS_GO_1_20};
    struct vs_bytes all = module.image;
    for (size_t i = 0; i < VS_COUNT(versions); i++) {
        struct vs_go_table table = {versions[i], 8, 1, 1 + all.size / 64, all, all, all, all, all, 0, 0};
        module.go = &table;
        ask(&module);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t note[] = {4, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 'G', 'o', 0, 0};
    GElf_Phdr segments[] = {{.p_type = PT_LOAD, .p_flags = PF_W, .p_filesz = size},
                            {.p_type = PT_NOTE, .p_filesz = sizeof note}};
    struct vs_module module = {.image = {data, size}, .segments = {segments, VS_COUNT(segments), 0}};
    read_without_header(module);
    if (size < sizeof note)
        return 0;

    VS_AUTOFREE uint8_t *marked = memcpy(vs_calloc(size, 1), data, size);
    module.image.data = memcpy(marked, note, sizeof note);
    module.from_memory = size % 2;
    module.go = vs_go_table_find(&module);
    if (module.go)
        ask(&module);
    free(module.go);
    return 0;
}
