// The requests that one partition got in one launch, packed, so that they can be served again.
#pragma once

#include "timing/model.h"

typedef struct Trail {
    // Of a very long launch only the end is kept, which has turned the partition over many times.
    _Alignas(HOST_CACHE_LINE) VEC(uint64_t) older, newer;
    bool is_broken;  // Memory ran out.
} Trail;

void trail_add(Trail *trail, const Model *model, Request *const *requests, size_t count);
// Fills in as much of a request as L2's state depends on. Returns where the next one starts.
const uint64_t *trail_unpack(const uint64_t *at, const Model *model, Request *request);
void trail_free(Trail *trail);
