// Reads the names of a function's parameters from C++ or Python source, as PTX does not have them.
#pragma once

#include "base/arena.h"

// What follows the "(" after the last mention of `function` between `start` and `end`, or NULL.
const char *signature_find(const char *start, const char *end, const char *function);
// The names in such a list, with NULL for a parameter that has none. NULL when memory runs out.
const char **signature_names(Arena *arena, const char *list, size_t *count);
