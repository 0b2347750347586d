// What racecheck remembers of each word of memory: its last write and two reads.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "path/access.h"

enum { CELL_BYTES = 4, PAGE_CELLS = 1024, LAST_TIME = (1 << 25) - 1 };

typedef enum WriteKind {
    WRITE_PLAIN,
    WRITE_PENDING,  // A cp.async that its warp has yet to wait for.
    WRITE_SUM,      // An atomic addition.
    WRITE_UPDATE,   // Another atomic. Programs peek at such words first, as a loop of CAS does.
} WriteKind;

typedef struct Stamp {
    uint32_t block;  // Its number, or 0.
    uint32_t time : 25, bytes : 4;
    uint32_t is_flag : 1;    // Threads synchronise through the word.
    uint32_t is_agreed : 1;  // Warps wrote the same value to it in no order, which does no harm.
    uint32_t is_joint : 1;   // Lanes of one warp did.
    uint32_t site : 20, thread : 10, kind : 2;
} Stamp;

typedef struct Cell {
    Stamp write, reads[2];
    uint32_t value;  // Of the write's bytes.
} Cell;

static inline unsigned stamp_warp(Stamp stamp) { return stamp.thread / WARP_LANES; }

static inline bool share_warp(Stamp a, Stamp b) {
    return a.block == b.block && stamp_warp(a) == stamp_warp(b);
}

// The two are of different warps if they can be, and else of different threads. So a writer finds
// any reader but itself.
static inline void cell_add_read(Cell *cell, Stamp read) {
    Stamp *reads = cell->reads;
    if (!share_warp(read, reads[0]) ||
        (read.thread != reads[0].thread && (!reads[1].block || share_warp(read, reads[1]))))
        reads[1] = reads[0];
    reads[0] = read;
}

enum { RECENT_PAGES = 256 };

// Of global memory, in one launch. Zero-initialise it.
typedef struct History {
    Map by_number;
    VEC(struct HistoryPage *) pages;
    struct HistoryPage *recent[RECENT_PAGES];  // By their numbers, or NULL.
    uint64_t bytes;
} History;

// Most words are only read, or written once. Until a page has one that may be in a race, its
// accesses are only listed. This lists a plain load, or with a `row` a plain store, of whole words,
// and gives the lanes that must go to the cells instead. The stamp has the warp's first thread.
LaneMask history_defer(History *history, const Access *access, LaneMask lanes, Stamp stamp,
                       const char *row);
// Once two blocks have read a word, any writer races with one of them, unless it has heard from
// both. This gives a load's lanes from the first that reads any other word, or one that was
// written.
LaneMask history_news(History *history, const Access *access);
// The cells of a page, or NULL if there is no room for more.
Cell *history_cells(History *history, uint64_t number, bool will_write);
void history_free(History *history);
