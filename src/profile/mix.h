// What instructions do, in the classes that Nsight Compute and the advice tell apart.
#pragma once

#include <stdint.h>

#include "gpu/pipe.h"

struct Gpu;

// The second name is the kind's key in a saved profile.
#define MIX_KINDS(X)                                                                        \
    X(OTHER, other)                                                                         \
    X(FADD, fadd) /* These nine count lanes that pass the guard, whatever their packing. */ \
    X(FMUL, fmul)                                                                           \
    X(FFMA, ffma)                                                                           \
    X(DADD, dadd)                                                                           \
    X(DMUL, dmul)                                                                           \
    X(DFMA, dfma)                                                                           \
    X(HADD, hadd)                                                                           \
    X(HMUL, hmul)                                                                           \
    X(HFMA, hfma)                                                                           \
    X(TENSOR_F16, tensor_f16) /* These six count operations: two for a multiply-add. */     \
    X(TENSOR_BF16, tensor_bf16)                                                             \
    X(TENSOR_TF32, tensor_tf32)                                                             \
    X(TENSOR_F64, tensor_f64)                                                               \
    X(TENSOR_F8, tensor_f8)                                                                 \
    X(TENSOR_INTEGER, tensor_integer)                                                       \
    X(BRANCH, branch) /* The rest count warps' instructions. */                             \
    X(BARRIER, barrier)                                                                     \
    X(WIDENING, widening) /* From single to double precision, or back. */                   \
    X(DIVISION, division) /* Of integers. Machine code's has many instructions: one is this. */

#define MIX_ENUMERATOR(NAME, name) MIX_##NAME,
typedef enum MixKind { MIX_KINDS(MIX_ENUMERATOR) MIX_KIND_COUNT } MixKind;

// What is known of a site before it runs. Each amount is for `issues` of its instructions: one of
// machine code, but a line of PTX may stand for several. All are 0 if no code ran.
typedef struct Traits {
    uint32_t issues;
    uint32_t kind, amount;  // A MixKind, and how much of it.
    uint32_t pipe, units;   // As in Cost. An access has no units.
    uint32_t cycles;        // For which it holds a warp that has nothing to wait for.
    uint32_t leads;  // The batches of slow results that it starts. A warp waits once for each.
    uint32_t bytes;  // That a lane moves, if it is an access.
} Traits;

// Of one launch. It is all 0 if that is not known.
typedef struct LaunchMix {
    uint64_t active_lanes, enabled_lanes;  // Over all instructions. The second pass the guard too.
    uint64_t amounts[MIX_KIND_COUNT];
    uint64_t pipe_instructions[PIPE_COUNT], pipe_units[PIPE_COUNT];
} LaunchMix;

extern const char *const mix_names[MIX_KIND_COUNT];
extern const char *const pipe_keys[PIPE_COUNT];

// Converting a double takes the slower of two pipes.
Pipe traits_pipe(const Traits *traits, const struct Gpu *gpu);

// These take the counts of one site.
uint64_t counts_active_lanes(const uint64_t *counts);
uint64_t counts_enabled_lanes(const uint64_t *counts);
void mix_add_site(LaunchMix *sum, const Traits *traits, const uint64_t *counts,
                  const struct Gpu *gpu);

void mix_add(LaunchMix *sum, const LaunchMix *mix);
