// An L2 slice in time: its port, its fetches in flight, and its way to DRAM or to the other half.
#pragma once

#include "timing/controller.h"

typedef struct Slice {
    const Model *model;
    Port entry, port;  // From the crossbar, and into its tags and data.
    L2 cache;
    Controller *controller;
    // In a split L2: the slice of the other half that can hold the same lines, and the way there.
    struct Slice *twin;
    Port *fabric_out;
    // Fetches end, oldest first, and a set learns of it at its next access. A ticket is an index.
    uint64_t *fetches;  // When each is ready.
    uint32_t fetch_mask, oldest_fetch, next_fetch;
    uint32_t number;
    uint64_t sectors;
    Ticks atomic_busy;
    uint64_t last_atomic_line, last_stored_line;
} Slice;

bool slice_init(Slice *slice, const Model *model, uint32_t number, void *storage);
void slice_free(Slice *slice);

// Serves a request that has entered by this slice. Returns when its reply can leave.
uint64_t slice_serve(Slice *slice, Worker *worker, const Request *request);

// These take no time, and are for between launches.
void slice_copy(Slice *home, const Request *request);
void slice_flush(Slice *slice, uint64_t cycle);
void slice_end_fetches(Slice *slice, uint64_t cycle);

static inline void slice_prefetch_fetches(const Slice *slice) {
    for (unsigned ahead = 0; ahead < 32; ahead += HOST_CACHE_LINE / sizeof *slice->fetches) {
        __builtin_prefetch(&slice->fetches[(slice->oldest_fetch + ahead) & slice->fetch_mask]);
        __builtin_prefetch(&slice->fetches[(slice->next_fetch + ahead) & slice->fetch_mask], 1);
    }
}

static inline void slice_prefetch(const Slice *slice, const Request *request) {
    l2_prefetch(&slice->cache, request->set, carries_data(request->op));
}
