#include "timing/ring.h"

#include <stdlib.h>
#include <string.h>

#include "base/prefetch.h"

enum { FIRST_CAPACITY = 64 };

bool ring_grow(void *items, RingState *state, size_t more, size_t item_bytes) {
    uint64_t capacity = FIRST_CAPACITY;
    while (capacity < state->tail - state->head + more) capacity *= 2;
    char *larger = aligned_alloc(HOST_CACHE_LINE, capacity * item_bytes), *old = NULL;
    if (!larger) return false;
    memcpy(&old, items, sizeof old);
    for (uint64_t position = state->head; position < state->tail; position++)
        memcpy(larger + (position & (capacity - 1)) * item_bytes,
               old + (position & (state->capacity - 1)) * item_bytes, item_bytes);
    free(old);
    memcpy(items, &larger, sizeof larger);
    state->capacity = capacity;
    return true;
}
