// What the checks of a program's correctness found.
#pragma once

#include "base/warp.h"

// A set of these has a bit for each. The last is asked for by --leak-check.
typedef enum Check {
    CHECK_MEMORY,
    CHECK_RACES,
    CHECK_INITIAL,
    CHECK_SYNC,
    CHECK_LEAKS,
    CHECK_COUNT
} Check;

// Each with its key in a saved profile, and the check that finds it.
#define DEFECT_KINDS(X)                            \
    X(OUT_OF_BOUNDS, out_of_bounds, MEMORY)        \
    X(USE_AFTER_FREE, use_after_free, MEMORY)      \
    X(SHARED_OVERRUN, shared_overrun, MEMORY)      \
    X(LEAK, leak, LEAKS)                           \
    X(SHARED_RACE, shared_race, RACES)             \
    X(GLOBAL_RACE, global_race, RACES)             \
    X(UNAWAITED_COPY, unawaited_copy, RACES)       \
    X(UNAWAITED_PRODUCT, unawaited_product, RACES) \
    X(UNSET_READ, unset_read, INITIAL)             \
    X(DIVERGENT_BARRIER, divergent_barrier, SYNC)  \
    X(BAD_MASK, bad_mask, SYNC)                    \
    X(ABSENT_LANE, absent_lane, SYNC)

#define DEFECT_ENUMERATOR(NAME, name, CHECK) DEFECT_##NAME,
typedef enum DefectKind { DEFECT_KINDS(DEFECT_ENUMERATOR) DEFECT_KIND_COUNT } DefectKind;

// One thread at one instruction.
typedef struct Actor {
    const char *deed;  // As in "store". NULL if there is no such actor.
    uint32_t site;
    uint32_t bytes;  // Or 0.
    Dim3 block, thread;
} Actor;

// All that happened at one line, or pair of lines, of a kernel. The details are the first time's.
typedef struct Defect {
    DefectKind kind;
    uint32_t kernel;  // Index in Profile.kernels, unless it is a leak.
    uint64_t count;
    const char *text;
    Actor access, other;  // A leak has neither.
    // Of the buffer, if there is one. The origin is the line that allocated it.
    const char *buffer, *origin;
    uint64_t address, bytes;
} Defect;

extern const char *const check_names[CHECK_COUNT];
extern const char *const defect_names[DEFECT_KIND_COUNT];
extern const Check defect_checks[DEFECT_KIND_COUNT];
