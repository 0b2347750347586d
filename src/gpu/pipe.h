// The execution pipes of an SM's sub-partition, and what an instruction asks of them.
#pragma once

#include <stdint.h>

// A description gives each pipe a latency and the cycles for which one unit of work holds it.
// A unit is one warp-wide machine instruction, except where a comment says otherwise.
#define PIPES(X)                                                                       \
    X(ALU, alu)         /* Integer add, logic, shifts, compares, selects, min, max. */ \
    X(FMA, fma)         /* Single-precision add and multiply. */                       \
    X(IMAD, imad)       /* Integer multiply. */                                        \
    X(HALF, half)       /* Half and bfloat arithmetic. */                              \
    X(DOUBLE, double)   /* Double-precision arithmetic. */                             \
    X(SPECIAL, special) /* Transcendentals, most conversions, bit counts. */           \
    X(TENSOR, tensor)   /* A unit is 1,024 half-precision multiply-adds. */            \
    X(UNIFORM, uniform) /* Work that is done once for the whole warp. */               \
    X(SYSTEM, system)   /* Reading a special register. */                              \
    X(BRANCH, branch)                                                                  \
    X(SHUFFLE, shuffle) /* Shares L1's data stage with loads and stores. */

#define PIPE_ENUMERATOR(NAME, name) PIPE_##NAME,
typedef enum Pipe { PIPES(PIPE_ENUMERATOR) PIPE_COUNT } Pipe;

typedef struct Cost {
    uint8_t pipe;  // The Pipe that limits it.
    uint8_t
        issues;  // Machine instructions. With none, it takes no time and only passes on readiness.
    uint8_t units;  // Of work on `pipe`.
    uint8_t depth;  // Dependent ALU instructions that add to the pipe's latency.
} Cost;
