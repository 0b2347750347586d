// Memory that later SMs will want, which the host is asked for bit by bit while this one runs.
#pragma once

#include "timing/workload.h"

enum { LOOKAHEAD_BURST = 8, MOST_BURSTS_AT_ONCE = 3 };
// For each of an SM's warps the workload's and timing's, and then the SM's own.
enum { LOOKAHEAD_PIECES = 64 * (MOST_WARP_PIECES + 32) + 1024 };

typedef struct Lookahead {
    const Piece *next;
    Piece *end;
    int credit, rate;  // In pieces. Each event earns the rate.
    Piece pieces[LOOKAHEAD_PIECES + LOOKAHEAD_BURST];
} Lookahead;

// The pieces up to `end` are to be asked for in the course of about so many events.
static inline void lookahead_start(Lookahead *ahead, Piece *end, unsigned events) {
    const unsigned count = (unsigned)(end - ahead->pieces);
    for (unsigned i = 0; i < LOOKAHEAD_BURST; i++) end[i] = (Piece)end;
    ahead->next = ahead->pieces;
    ahead->end = end;
    ahead->credit = 0;
    ahead->rate =
        (int)min_u32(count / (events - events / 4 + 1) + 1, MOST_BURSTS_AT_ONCE * LOOKAHEAD_BURST);
}

SPECIALISED void lookahead_burst(Lookahead *ahead) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < LOOKAHEAD_BURST; i++) prefetch_piece(ahead->next[i]);
    ahead->next += LOOKAHEAD_BURST;
}

SPECIALISED void lookahead_step(Lookahead *ahead) {
    if (ahead->next >= ahead->end) return;
    for (ahead->credit += ahead->rate; ahead->credit > 0; ahead->credit -= LOOKAHEAD_BURST) {
        lookahead_burst(ahead);
        if (ahead->next >= ahead->end) return;
    }
}

static inline void lookahead_finish(Lookahead *ahead) {
    while (ahead->next < ahead->end) lookahead_burst(ahead);
}
