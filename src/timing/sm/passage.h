// A stretch of one run of machine code, timed in one go from a summary.
//
// The result is that of timing each instruction in turn, but for two things. The warp cannot stop
// part-way for being too far ahead of its SM's clock, and a result that is still to come at the end
// is as late as the end is.
#pragma once

#include "base/vec.h"
#include "gpu/gpu.h"
#include "timing/sm/fetched.h"

enum { PASSAGE_PIPES = 6, PASSAGE_RESULTS = 3, LONGEST_PASSAGE = 32 };
enum { FIRST_BOARDS = 2, LATER_BOARDS = 3 };

typedef struct PipeUse {
    uint32_t service;  // Ticks for which the passage holds the pipe.
    int32_t reach;     // It ends at least so many ticks after the pipe is free for it.
    uint32_t offset;   // As in Cue.
} PipeUse;

typedef struct LateResult {
    uint32_t mark;
    uint16_t cycles;  // After the passage's end.
    uint8_t board;
} LateResult;

typedef struct Passage {
    // The scoreboards that its first instruction waits for, and those that the rest do. Places that
    // are left over name one that is always free.
    uint8_t first_boards[FIRST_BOARDS], later_boards[LATER_BOARDS];
    uint8_t length, pipe_count, result_count;
    uint8_t packed;  // Its cues that are.
    bool is_fallback;
    // Unless earlier work frees the later boards within `slack` cycles of its start, `fallback`
    // takes its place. That ends before the first wait for one.
    uint16_t slack;
    uint16_t cycles;  // To its end. One that ends the run does so when its last instruction issues.
    uint16_t slots;
    PlaceBits places;
    const struct Passage *fallback;
    PipeUse uses[PASSAGE_PIPES];
    LateResult results[PASSAGE_RESULTS];
} Passage;

typedef VEC(Passage) Passages;

// For how long an instruction waits for an earlier one of its passage.
typedef struct InnerWait {
    uint32_t cycles, mark;
} InnerWait;

struct Cue;
// Gives one to each cue at which a warp is likely to start. False when memory runs out.
bool passages_find(Passages *passages, const Gpu *gpu, struct Cue *cues, size_t count);
void passage_list_waits(const struct Cue *first, unsigned length, InnerWait *waits);
