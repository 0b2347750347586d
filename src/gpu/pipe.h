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

enum { REGISTER_BANKS = 2 };

typedef enum PacingFlag {
    PACING_GATHERS = 1,         // It makes lanes wait for each other [branch.converge].
    PACING_INDIRECT = 2,        // It jumps to a register [branch.indirect].
    PACING_MAY_EXIT = 4,        // Those that stay go on as from a jump.
    PACING_TWO_RESULTS = 8,     // A wide product, whose second word holds up the warp.
    PACING_CONVERTS = 16,       // It takes PIPE_SPECIAL, unless its own pipe is slower.
    PACING_CROSSES_BANKS = 32,  // ncu counts a wavefront of shared memory for it.
    PACING_STARTS_BLOCK = 64,   // A branch may lead to it.
} PacingFlag;

// What else sets the pace of a machine instruction, beside its stall count and scoreboards.
typedef struct Pacing {
    uint8_t bank_reads[REGISTER_BANKS];  // Of its sources, but for those in the reuse cache.
    uint8_t read_board;  // One more than the scoreboard that counts it until they are read, or 0.
    uint8_t flags;
    uint16_t loop_length;  // The instructions that it jumps back over.
} Pacing;
