// The names of kernels. Anything that is not a mangled C++ name is left as it is.
#pragma once

#include "base/arena.h"

typedef enum NameStyle {
    NAME_FULL,      // As ncu spells it: "void lib::scale<float, 4>(const T1 *, int)".
    NAME_SHORT,     // Without namespaces, result or parameters: "scale<float, 4>".
    NAME_FUNCTION,  // What ncu's -k matches, and what messages use: "scale".
} NameStyle;

// NULL when memory runs out.
const char *demangle(Arena *arena, const char *symbol, NameStyle style);
