// Memory that later SMs or partitions will want, which the host is asked for bit by bit while this
// one runs.
#pragma once

#include "timing/workload.h"

enum { LOOKAHEAD_BURST = 8, MOST_BURSTS_AT_ONCE = 3 };
// For each of an SM's warps the workload's and timing's, and then the SM's own.
enum { LOOKAHEAD_PIECES = 64 * (MOST_WARP_PIECES + 32) + 1536 };

typedef struct Lookahead {
    const Piece *next;
    Piece *end;
    unsigned bursts, period;  // So many at a time, every so many events.
    unsigned countdown;
    Piece pieces[LOOKAHEAD_PIECES + LOOKAHEAD_BURST];
} Lookahead;

// The pieces up to `end` are to be asked for.
static inline void lookahead_start(Lookahead *ahead, Piece *end) {
    for (unsigned i = 0; i < LOOKAHEAD_BURST; i++) end[i] = (Piece)end;
    ahead->next = ahead->pieces;
    ahead->end = end;
}

// Has lookahead_step spread them over about so many events.
static inline void lookahead_pace(Lookahead *ahead, unsigned events) {
    const unsigned count = (unsigned)(ahead->end - ahead->pieces);
    const unsigned bursts = count / LOOKAHEAD_BURST + 1, turns = events - events / 4 + 1;
    ahead->bursts = min_u32((bursts + turns - 1) / turns, MOST_BURSTS_AT_ONCE);
    ahead->period = max_u32(turns / bursts, 1);
    ahead->countdown = 1;
}

SPECIALISED void lookahead_burst(Lookahead *ahead) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < LOOKAHEAD_BURST; i++) prefetch_piece(ahead->next[i]);
    ahead->next += LOOKAHEAD_BURST;
}

SPECIALISED void lookahead_step(Lookahead *ahead) {
    if (--ahead->countdown) return;
    for (unsigned i = 0; i < ahead->bursts && ahead->next < ahead->end; i++) lookahead_burst(ahead);
    ahead->countdown = ahead->next < ahead->end ? ahead->period : UINT32_MAX;
}

// One piece, for a loop that asks for much of its own.
SPECIALISED void lookahead_trickle(Lookahead *ahead) {
    if (ahead->next < ahead->end) prefetch_piece(*ahead->next++);
}

static inline void lookahead_finish(Lookahead *ahead) {
    while (ahead->next < ahead->end) lookahead_burst(ahead);
}
