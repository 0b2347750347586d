// A step with its costs worked out for one GPU, so that issuing it looks nothing up.
#pragma once

#include "base/vec.h"
#include "gpu/gpu.h"
#include "profile/counts.h"
#include "timing/port.h"
#include "timing/sm/passage.h"
#include "timing/workload.h"

enum { CUE_REGISTERS = 4, NO_BOARD = UINT8_MAX };

// A mark names a result: its site, below the Stall of a warp that waits for it.
enum { SITE_BITS = 20, MARK_BITS = SITE_BITS + 2 };
static inline uint32_t mark_of(uint32_t site, Stall stall) { return site | stall << SITE_BITS; }

typedef enum CueFlag {
    CUE_IS_WIDE = 1,      // It names more than `registers` hold, so the step has them.
    CUE_PASSES_ON = 2,    // It takes no time, and its results are as ready as its operands.
    CUE_ENDS_RUN = 4,     // It is of any kind but STEP_COMPUTE.
    CUE_USES_LSU = 8,     // And so no pipe.
    CUE_WRITES = 16,      // Unless it is wide or has a board, just the last of `registers`.
    CUE_HAS_SEQUEL = 32,  // Its kind makes the warp wait, or groups its copies.
    CUE_IS_LOOSE = 64,    // It was made for one run, so the next in memory is not the next step's.
    CUE_IS_ENTRY = 128,   // Only while passages are being found: one ends before it.
} CueFlag;

typedef struct Cue {
    // Any may be named twice. With none of its own it names one that nothing writes.
    uint16_t registers[CUE_REGISTERS];
    uint8_t flags, issues, kind;
    uint8_t pipe_offset;  // In bytes, among a scheduler's ports.
    uint32_t site, mark;
    uint32_t service;        // Ticks for which it holds its pipe.
    uint16_t latency;        // Of its results, unless it makes accesses.
    uint8_t stall;           // Before the warp's next.
    uint8_t board;           // The scoreboard that counts it, in machine code.
    uint8_t slots;           // Of its scheduler: its issues, and any that the register banks waste.
    uint8_t read_board : 7;  // As in Pacing.
    bool is_packed : 1;      // It is machine code, and leaves no gap before its warp's next.
    union {
        uint8_t fetching;  // Of a STEP_COMPUTE's stall, the cycles that a long loop adds.
        struct {
            uint8_t on_jump, on_next;  // Cycles that a STEP_CONTROL adds to its stall.
        };
        struct {
            uint8_t batch, after_batch;  // Of an access: how many are made in a row, and the Stall.
        };
    };
    uint16_t place;  // In the code.
    const Step *step;
    const Passage *passage;  // That starts here, or NULL.
} Cue;

static inline Pipe cue_pipe(const Cue *cue) { return (Pipe)(cue->pipe_offset / sizeof(Port)); }
static inline bool pipe_reads_parameters(Pipe pipe) {
    return pipe == PIPE_SYSTEM || pipe == PIPE_UNIFORM;
}

static inline Stall throttle_of_access(const Cue *cue) {
    return cue->mark >> SITE_BITS == STALL_LONG_SCOREBOARD ? STALL_LG_THROTTLE : STALL_MIO_THROTTLE;
}

typedef VEC(Cue) Cues;

// `idle_register` is the one that nothing writes. False when memory runs out.
bool cues_of_steps(Cues *cues, const Gpu *gpu, const Step *steps, size_t count,
                   unsigned idle_register);
