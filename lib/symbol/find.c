/* From a function's name to its address, for probes. */
#include "symbolizer.h"
#include "vstack/module/pclntab.h"

#include <string.h>

/* Each rank beats those before it. */
enum fit {
    FIT_NONE,
    FIT_COPY, /* a specialised copy such as NAME.constprop.0, which is all that may be left of a function */
    FIT_OBSOLETE,
    FIT_LOCAL,
    FIT_EXPORTED
};

struct search {
    struct vs_symbolizer *symbolizer;
    struct vs_address_space *space;
    const char *module, *name;
    char word[64]; /* a part of the name that its mangled form holds too; most symbols then need no demangling */
    enum fit fit;
    uint64_t address;
    const struct vs_loaded_module *found;
};

static void pick_word(struct search *search)
{
    VS_AUTOFREE char *bare = vs_bare_function(search->name);
    const char *last = strrchr(bare, ':');
    last = last ? last + 1 : bare;
    size_t length = strspn(last, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (!last[length] && !strstr(bare, "operator"))
        memcpy(search->word, last, VS_MIN(length, sizeof search->word - 1));
}

static bool has_name(const struct search *search, const char *symbol)
{
    if (!strstr(symbol, search->word))
        return false;
    if (!strcmp(symbol, search->name))
        return true;
    struct vs_name_buffer buffer;
    vs_demangle(symbol, &buffer);
    VS_AUTOFREE char *bare = vs_bare_function(buffer.text);
    return !strcmp(buffer.text, search->name) || !strcmp(bare, search->name);
}

/* A probe on a resolver would count nothing, and one on a cold or partial piece only some of the calls. */
static enum fit fit_of(const struct search *search, const struct vs_symbol *symbol)
{
    if (symbol->kind != VS_SYMBOL_FUNCTION || !has_name(search, symbol->name))
        return FIT_NONE;
    if (strcmp(symbol->name, search->name) != 0 && (strstr(symbol->name, ".cold") || strstr(symbol->name, ".part.")))
        return FIT_NONE;
    if (strstr(symbol->name, ".constprop.") || strstr(symbol->name, ".isra."))
        return FIT_COPY;
    return symbol->obsolete ? FIT_OBSOLETE : symbol->local ? FIT_LOCAL : FIT_EXPORTED;
}

static bool search_table(struct search *search, const struct vs_symtab *table)
{
    bool resolved_at_run_time = false;
    for (size_t i = 0; i < table->count && search->fit < FIT_EXPORTED; i++) {
        struct vs_symbol symbol = vs_symtab_symbol(table, i);
        enum fit fit = fit_of(search, &symbol);
        if (fit > search->fit) {
            search->fit = fit;
            search->address = symbol.start;
        }
        resolved_at_run_time |= symbol.kind == VS_SYMBOL_RESOLVER && has_name(search, symbol.name);
    }
    return !resolved_at_run_time;
}

static bool search_object(struct vs_symbolizer *symbolizer, struct vs_object *object, struct search *search)
{
    VS_SYMBOLS_STEP(step, symbolizer, object);
    if (step.banned)
        return false;
    if (vs_go_find(object->module, search->name, &search->address))
        return true;
    search->fit = FIT_NONE;
    for (enum vs_symtab_source source = 0; source < VS_SYMTAB_SOURCES && !search->fit; source++) {
        struct vs_symtab table = vs_object_symtab(symbolizer, object, source);
        if (!search_table(search, &table))
            return search->fit > FIT_OBSOLETE;
    }
    return search->fit;
}

static bool is_called(const char *path, const char *module)
{
    return !module || !strcmp(path, module) || !strcmp(vs_basename(path), module);
}

static void search_module(void *context, const struct vs_loaded_module *loaded)
{
    struct search *search = context;
    if (!search->found && loaded->module && is_called(loaded->path, search->module) &&
        search_object(search->symbolizer, vs_binding_of(search->symbolizer, search->space, loaded)->object, search))
        search->found = loaded;
}

bool vs_symbolizer_find_function(struct vs_symbolizer *symbolizer, struct vs_address_space *space, const char *module,
                                 const char *name, const struct vs_loaded_module **loaded, uint64_t *address)
{
    struct search search = {symbolizer, space, .module = module, .name = name};
    pick_word(&search);
    vs_space_each_module(space, search_module, &search);
    *loaded = search.found;
    *address = search.address;
    return search.found;
}
