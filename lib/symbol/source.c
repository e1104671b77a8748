/* Adds files, lines and inlined calls. */
#include "symbolizer.h"

void vs_symbolizer_add_source(struct vs_symbolizer *symbolizer)
{
    vs_symbolizer_name(symbolizer);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next) {
        VS_STEP(step, symbolizer->guard, "reading the debug info of %s", object->loaded->path);
        if (!step.banned)
            vs_go_describe(object->module, &object->to_source, true, symbolizer->arena);
        object->to_source.count = 0;
    }
}
