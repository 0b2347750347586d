// memcheck, racecheck, initcheck and synccheck. They watch warps execute, so need no timing.
#pragma once

#include "base/vec.h"
#include "check/sanitizer/hints.h"
#include "exec/launch.h"
#include "profile/defect.h"

typedef struct Sanitizer Sanitizer;
// Of one launch.
typedef struct Inspection Inspection;

// Under memcheck, this much after each allocation belongs to no other.
enum { GUARD_BYTES = MEMORY_ALIGNMENT };

// Parts of allocations, such as tensors, that have such a guard too while a launch runs.
typedef struct GuardedParts {
    const Allocation *const *items;
    size_t count;
} GuardedParts;

// `checks` has a bit for each Check. Nothing may be allocated yet, and the memory must be
// destroyed first. NULL when memory runs out.
Sanitizer *sanitizer_create(uint32_t checks, DeviceMemory *memory);
void sanitizer_destroy(Sanitizer *sanitizer);

// The program has made this allocation, and its bytes are unset. False when memory runs out.
bool sanitizer_note_allocation(Sanitizer *sanitizer, const Allocation *allocation);
// It is about to free it. `origin` may be NULL.
void sanitizer_note_free(Sanitizer *sanitizer, const Allocation *allocation, const char *origin);

// Its defect lacks a kernel, and names for its buffer.
typedef struct Finding {
    Defect defect;
    uint32_t allocation;  // Or NO_ALLOCATION.
} Finding;

typedef struct Findings {
    VEC(Finding) list;
    bool is_partial;  // The host had no room for all that a check had to remember.
} Findings;

// A launch with no `hints` is not judged, but followed for what it sets. NULL when memory runs out.
Inspection *inspection_start(Sanitizer *sanitizer, Launch *launch, const Hints *hints,
                             GuardedParts parts);
// So far. They last as long as it does.
const Findings *inspection_findings(const Inspection *inspection);
void inspection_destroy(Inspection *inspection);
