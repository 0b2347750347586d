// Where counts are charged: a site is one instruction of a kernel, or of a function that it calls.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/mix.h"

typedef struct SourcePlace {
    const char *file;
    uint32_t line;
    const struct SourcePlace *inlined_at;  // The call that it was inlined into, or NULL.
} SourcePlace;

typedef struct Site {
    const char *text;  // The instruction, as in "ld.global.f32 %f1, [%rd8]".
    uint32_t ptx_line;
    const SourcePlace *place;  // NULL without line information.
    uint32_t offset;           // Of a machine instruction, in its section. It has no `ptx_line`.
    bool is_machine;
    const char *function;  // The name of that section, unless it is the kernel's own. It must last.
    Traits traits;
} Site;

// Its line of PTX, or its offset.
static inline uint32_t site_number(const Site *site) {
    return site->is_machine ? site->offset : site->ptx_line;
}

// False if it only stands for a pattern of addresses.
static inline bool site_is_instruction(const Site *site) {
    return site->is_machine || site->ptx_line;
}
