// First in, first out. `head` and `tail` count the items that left and entered. Zero-initialise
// one.
#pragma once

#include "base/bits.h"

typedef struct RingState {
    uint64_t head, tail, capacity;
} RingState;

#define RING(Type)    \
    struct {          \
        Type *items;  \
        RingState at; \
    }

// `items` is the address of the ring's pointer. On failure the ring is as it was.
bool ring_grow(void *items, RingState *state, size_t more, size_t item_bytes);

#define ring_item(ring, position) (&(ring)->items[(position) & ((ring)->at.capacity - 1)])
#define ring_is_empty(ring) ((ring)->at.head == (ring)->at.tail)

// Makes room for `more` after the tail. False when memory runs out.
#define ring_reserve(ring, more)                                                  \
    (LIKELY((ring)->at.tail - (ring)->at.head + (more) <= (ring)->at.capacity) || \
     ring_grow(&(ring)->items, &(ring)->at, more, sizeof *(ring)->items))

// Room for one more, to be filled in, or NULL when memory runs out.
#define ring_push(ring) (ring_reserve(ring, 1) ? ring_item(ring, (ring)->at.tail++) : NULL)

// Drops every item. The next ones take the first places, which the host may still have cached.
#define ring_rewind(ring) ((ring)->at.head = (ring)->at.tail = 0)
