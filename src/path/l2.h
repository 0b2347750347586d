// One set of an L2 slice: replacement and write-back.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { L2_MAX_WAYS = 32 };

typedef enum WriteBackRule {
    WRITE_BACK_VICTIM,       // It was chosen as a victim while dirty.
    WRITE_BACK_DIRTY_LIMIT,  // A store found too many dirty lines in the set.
    WRITE_BACK_THROUGH,      // The store itself asked for it.
    WRITE_BACK_FLUSH,
} WriteBackRule;

// A set's state, laid out for people.
typedef struct L2View {
    unsigned way_count;
    struct L2WayView {
        bool present;
        uint64_t physical;
        uint8_t rrpv;
        uint8_t valid_sectors, partial_sectors, dirty_sectors, pending_sectors;
        uint8_t use_rank;      // 0 for the most recently used.
        int8_t fifo_position;  // 0 for the oldest in the write-back FIFO, -1 if not in it.
    } ways[L2_MAX_WAYS];
} L2View;
