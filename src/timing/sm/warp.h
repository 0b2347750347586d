// A warp as timing sees it: what it waits for, and its scoreboard.
#pragma once

#include <stdalign.h>

#include "timing/port.h"
#include "timing/sm/cue.h"

// A scoreboard entry is a register's ready cycle above the mark of its producer. While a load is
// unanswered it is PENDING above the load's position in its SM's queue.
#define PENDING (1ULL << 63)
static inline uint64_t ready_at(uint64_t cycle, uint32_t mark) { return cycle << MARK_BITS | mark; }

typedef enum Wait {
    WAIT_UNUSED,
    WAIT_NONE,  // It runs, has a time to, or is at the gate.
    WAIT_LOAD,  // For the one named by `awaited`.
    WAIT_BARRIER,
    WAIT_FENCE,
    WAIT_DEPENDENCY,  // For the kernel ahead of its own.
    WAIT_ACQUIRE,
    WAIT_ASYNC,
    WAIT_TOKEN,
    WAIT_PRODUCTS,
    WAIT_RETIRE,  // It has exited, but has loads in flight.
} Wait;

typedef struct Scheduler {
    uint64_t free;  // When it can issue again.
    uint64_t idle;  // The cycles before that in which it issued nothing since the last collection.
    Ticks next_access, next_wavefront;  // When it can hand the load/store unit another of each.
    uint64_t window, issued;            // The latest window in which it worked, and its count then.
    uint32_t crowding, owed;            // Ticks that each instruction loses, and those left over.
    uint32_t warps;
    Port pipes[PIPE_COUNT];
} Scheduler;

typedef struct Warp {
    alignas(HOST_CACHE_LINE) const Cue *cue;
    Scheduler *scheduler;
    uint64_t *scoreboard;
    uint64_t time;  // The earliest cycle for its next instruction.
    uint64_t awaited;
    uint8_t wait;
    bool has_issued;  // `cue` ends a run, and issues at `time`.
    uint8_t index, block;
    uint8_t grid, first_of_block;
    uint32_t loads, stores;  // Unanswered.
    Ticks next_access;       // When the load/store unit has taken its latest.
    uint64_t last_store;     // When the latest reached L1.
    uint64_t last_acknowledgement, last_result;
    const Step *waiting_step;
    uint64_t started;
} Warp;

static inline uint64_t latest_among(const Step *step, unsigned count, const uint64_t *scoreboard) {
    const uint16_t *end = step->registers + count;
    uint64_t latest = 0;
    for (const uint16_t *at = step->registers; at < end; at++)
        latest = max_u64(latest, scoreboard[*at]);
    return latest;
}

static inline uint64_t latest_named(const Step *step, const uint64_t *scoreboard) {
    return latest_among(step, step->read_count + step->write_count, scoreboard);
}

// What must be ready before the step issues.
static inline uint64_t latest_awaited(const Step *step, const uint64_t *scoreboard) {
    return latest_among(step, step->read_count + (step->stall ? 0U : step->write_count),
                        scoreboard);
}

// A scoreboard of machine code is free once all that it counts are done. Its entry is the newest
// unanswered load, if there is one, and the entry SCOREBOARDS further on is the latest of the rest.
static inline void scoreboard_count(uint64_t *board, uint64_t entry) {
    if (entry < PENDING) board[SCOREBOARDS] = max_u64(board[SCOREBOARDS], entry);
    *board = max_u64(*board, entry);
}

static inline void mark_written(const Step *step, uint64_t *scoreboard, uint64_t entry) {
    const uint16_t *written = step->registers + step->read_count;
    if (LIKELY(step->write_count == 1 && !step->stall))
        scoreboard[*written] = entry;
    else if (step->stall && step->write_count)
        scoreboard_count(&scoreboard[*written], entry);
    else
        for (size_t i = 0; i < step->write_count; i++) scoreboard[written[i]] = entry;
}

// The load at this position of its SM's queue has its answers.
static inline void mark_answered(const Step *step, uint64_t *scoreboard, uint64_t position,
                                 uint64_t entry) {
    mark_written(step, scoreboard, entry);
    if (!step->stall || !step->write_count) return;
    uint64_t *board = &scoreboard[step->registers[step->read_count]];
    if (*board == (PENDING | position)) *board = board[SCOREBOARDS];
}

static inline void mark_results(const Cue *cue, uint64_t *scoreboard, uint64_t entry) {
    if (cue->board != NO_BOARD)
        scoreboard_count(&scoreboard[cue->board], entry);
    else if (UNLIKELY(cue->flags & CUE_IS_WIDE))
        mark_written(cue->step, scoreboard, entry);
    else if (cue->flags & CUE_WRITES)
        scoreboard[cue->registers[CUE_REGISTERS - 1]] = entry;
}
