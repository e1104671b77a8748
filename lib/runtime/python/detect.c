/* Whether a module is CPython, and which version. */
#include "python.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SEARCHED = 32 << 20,
    LONGEST_VERSION = 24,
    FINAL = 0xf0
};

static const char *const levels[] = {"a", "b", "rc"}; /* 0xa to 0xc in a version's number */

/* A program that has the interpreter linked in need not export it. From 3.10 it has a section. */
static uint64_t find_runtime(const struct vs_module *module)
{
    uint64_t address = vs_module_export(module, "_PyRuntime");
    bool is_program = vs_module_segment(module, PT_INTERP) || !vs_module_segment(module, PT_DYNAMIC);
    GElf_Shdr section;
    return !address && is_program && vs_module_section(module, ".PyRuntime", &section).size ? section.sh_addr : address;
}

/* As in "3.9.2 (default, " or "3.10.0rc1+ | packaged by". */
static uint32_t parse_banner(const char *text)
{
    uint64_t minor, micro, serial = 0, level = FINAL;
    uint32_t major = (uint32_t)(*text - '0');
    text += strlen("3.");
    if (!isdigit((uint8_t)*text) || !vs_scan_decimal(&text, &minor) || *text++ != '.' ||
        !vs_scan_decimal(&text, &micro))
        return 0;
    for (size_t i = 0; i < VS_COUNT(levels); i++)
        if (vs_starts_with(text, levels[i])) {
            text += strlen(levels[i]);
            level = (0xa + i) << 4;
            vs_scan_decimal(&text, &serial);
        }
    text += *text == '+';
    bool fits = minor <= UINT8_MAX && micro <= UINT8_MAX && serial < 16;
    if (!fits || !(vs_starts_with(text, " (") || vs_starts_with(text, " | ")))
        return 0;
    return major << 24 | (uint32_t)(minor << 16 | micro << 8 | level | serial);
}

/* Before 3.11 the version is only in the text of sys.version, which the interpreter puts together in its .bss. */
static uint32_t search_banner(const struct vs_memory *memory, const struct vs_loaded_module *loaded)
{
    uint32_t version = 0;
    VS_EACH (segment, &loaded->module->segments) {
        if (segment->p_type != PT_LOAD || segment->p_memsz <= segment->p_filesz || version)
            continue;
        size_t size = VS_MIN(segment->p_memsz - segment->p_filesz, (uint64_t)MOST_SEARCHED);
        VS_AUTOFREE char *bytes = vs_calloc(size + LONGEST_VERSION, 1);
        size = memory->read(memory->context, loaded->bias + segment->p_vaddr + segment->p_filesz, bytes, size);
        for (size_t at = 0; at < size && !version; at += VS_PY_WORD)
            if ((bytes[at] == '2' || bytes[at] == '3') && bytes[at + 1] == '.')
                version = parse_banner(bytes + at);
    }
    return version;
}

static uint32_t find_version(const struct vs_memory *memory, const struct vs_loaded_module *loaded, uint64_t runtime)
{
    struct vs_bytes exported = VS_NO_BYTES;
    uint64_t address = vs_module_export(loaded->module, "Py_Version");
    if (address)
        exported = vs_module_at(loaded->module, address);
    return (uint32_t)vs_bytes_word(exported, 0, sizeof(uint32_t))
           ?: vs_py_published_version(memory, runtime) ?: search_banner(memory, loaded);
}

static const char *spell(struct vs_arena *arena, uint32_t version, bool free_threaded)
{
    size_t level = (version >> 4 & 15) - (size_t)0xa;
    VS_AUTOFREE char *early = level < VS_COUNT(levels) ? vs_format("%s%u", levels[level], version & 15) : NULL;
    return vs_arena_format(arena, "%u.%u.%u%s%s", version >> 24, version >> 16 & UINT8_MAX, version >> 8 & UINT8_MAX,
                           early ?: "", free_threaded ? " free-threaded" : "");
}

static void tell_unknown(const struct vs_runtime_context *context, const char *version)
{
    VS_AUTOFREE char *message =
        vs_format("Python %s is not known to this vstack, so only native frames are shown", version);
    vs_notice_add(context->arena, context->notices, message, "it reads CPython 3.8 to 3.14, and free-threaded 3.14");
}

void *vs_python_detect(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded,
                       const char **version)
{
    uint64_t runtime = find_runtime(loaded->module);
    if (!vs_image_is_64bit(loaded->module->image) || (!runtime && !vs_module_export(loaded->module, "Py_GetVersion")))
        return NULL;
    runtime = runtime ? runtime + loaded->bias : 0;
    struct vs_memory memory = vs_space_memory(context->space);
    uint32_t number = find_version(&memory, loaded, runtime);
    if (!number || (runtime && !vs_memory_read(&memory, runtime, &(char){0}, 1))) /* it is not started yet */
        return NULL;
    struct vs_py py;
    bool known = vs_py_open(&py, memory, runtime, number);
    *version = spell(context->arena, number, py.free_threaded);
    if (!known) {
        tell_unknown(context, *version);
        return NULL;
    }
    struct vs_python *python = vs_calloc(1, sizeof *python);
    *python = (struct vs_python){py, context, loaded, .is_embedded = !strstr(vs_basename(loaded->path), "python")};
    python->evaluator = vs_module_export(loaded->module, "_PyEval_EvalFrameDefault");
    vs_python_list_states(python);
    return python;
}
