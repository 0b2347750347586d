// Arithmetic in machine code that waits for nothing but its own stalls, timed in one go.
//
// The result is that of timing each instruction in turn, except that the warp cannot stop part-way
// for being too far ahead of its SM's clock.
#pragma once

#include "base/vec.h"
#include "gpu/gpu.h"

enum { PASSAGE_PIPES = 3 };

typedef struct PipeUse {
    uint32_t service;  // Ticks for which the passage holds the pipe.
    uint32_t reach;    // It ends at least so many ticks after the pipe is free for it.
} PipeUse;

typedef struct Passage {
    // Any that it does not need come last, are zero and name its first pipe. Take them backwards.
    PipeUse uses[PASSAGE_PIPES];
    uint8_t pipe_offsets[PASSAGE_PIPES];  // As in Cue.
    uint8_t length;
    uint8_t packed;  // Its cues that are.
    uint16_t stalls, slots;
} Passage;

typedef VEC(Passage) Passages;

struct Cue;
// Marks each cue that starts one. False when memory runs out.
bool passages_find(Passages *passages, const Gpu *gpu, struct Cue *cues, size_t count);
