/* The DWARF expressions that libdw gives for a frame, which it leaves to its caller to evaluate. */
#pragma once

#include "unwind/rule.h"

#include <elfutils/libdw.h>

struct vs_expression {
    const Dwarf_Op *operations;
    size_t count;
    uint64_t pc, cfa;
};

/* VS_STEPPED with the value on top of the expression's stack, or why there is none. */
enum vs_outcome vs_expression_evaluate(const struct vs_expression *expression, struct vs_unwind_step *step,
                                       uint64_t *value);
