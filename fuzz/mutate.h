// Edits that tend to leave text well formed, and so reach past a parser into what uses its result.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Input {
    char *bytes;
    size_t size, room;
} Input;

void mutate(Input *input, uint64_t *random);
