// What serve.h does to the sets of L2, with no time and no counts, for a launch that was reused.
#pragma once

#include "timing/memory/serve.h"

// Returns the sectors that were missing.
SPECIALISED unsigned load_again(const Serving *serving, Slice *slice, unsigned sectors,
                                Eviction eviction) {
    SliceAccess access = access_at(serving, slice, sectors, 0);
    access.request.eviction = eviction;
    l2_end_fetches(access.visit.ways, 0, 0);
    const WayMask found = l2_find(access.visit.ways, access.request.physical);
    const L2Result result = l2_load(&access.visit, found, &access.request);
    l2_end_fetch(access.visit.ways, result.way);
    return result.fetch;
}

SPECIALISED void store_again(const Serving *serving, Slice *slice, uint64_t writer,
                             Eviction eviction, bool stays_clean) {
    SliceAccess access = access_at(serving, slice, serving->request->sectors, 0);
    access.request.eviction = eviction;
    access.request.writer = writer;
    access.request.stays_clean = stays_clean;
    l2_end_fetches(access.visit.ways, 0, 0);
    const WayMask found = l2_find(access.visit.ways, access.request.physical);
    const L2Result result = l2_store(&access.visit, found, &access.request);
    if (serving->writes_through) l2_clean(&access.visit, result.way, WRITE_BACK_THROUGH);
}

SPECIALISED void serve_again(const Serving *serving, Slice *entry, uint32_t launch_id) {
    const Request *request = serving->request;
    Slice *home = is_home(request) ? entry : entry->twin;
    const Eviction hint = serving->eviction, of_copy = eviction_of_copy(hint);
    if (request->op == ACCESS_DISCARD) {
        drop_line(serving, entry);
        if (entry->twin) drop_line(serving, entry->twin);
    } else if (!carries_data(request->op)) {
        const unsigned sectors = home == entry
                                     ? request->sectors
                                     : load_again(serving, entry, request->sectors, of_copy);
        if (sectors) load_again(serving, home, sectors, hint);
    } else {
        const uint64_t writer = writer_of(launch_id, request->site);
        const bool is_atomic = request->op != ACCESS_STORE;
        if (is_atomic) load_again(serving, home, request->sectors, hint);
        store_again(serving, home, writer, is_atomic ? EVICT_UNCHANGED : hint, false);
        if (home != entry && !is_atomic)
            store_again(serving, entry, writer, of_copy, true);
        else if (home->twin)
            drop_line(serving, home->twin);
    }
}
