// Asking the host, in time, for what a request will touch in its partition.
#pragma once

#include "timing/partition.h"

SPECIALISED void prefetch_lines(const void *start, size_t bytes) {
#pragma GCC unroll 8
    for (size_t offset = 0; offset < bytes; offset += HOST_CACHE_LINE)
        prefetch_line((const char *)start + offset);
}

// The writers come last, and only dirty lines have them.
SPECIALISED void prefetch_set(L2Ways ways, bool with_writers) {
    const size_t bytes = l2_set_bytes(ways.groups), writer_bytes = sizeof ways.set->groups->writers;
    prefetch_lines(ways.set, with_writers ? bytes : bytes - writer_bytes);
}

// Whether a request enters at its home is a toss-up, so this does not branch on it.
SPECIALISED void prefetch_sets(const Partition *partitions, unsigned groups,
                               const Request *request) {
    const Partition *partition = &partitions[request->partition];
    const Slice *near = &partition->slices[request->slice],
                *home = &partition->slices[request->home];
    const L2Ways at_near = l2_ways_in(&near->cache, groups, request->set),
                 at_home = l2_ways_in(&home->cache, groups, request->set);
    if (request->op != ACCESS_LOAD) {
        prefetch_set(at_near, true);
        prefetch_set(at_home, true);
        if (!home->twin) return;
        const L2Ways copies = l2_ways_in(&home->twin->cache, groups, request->set);
        prefetch_line(copies.set);
        prefetch_line(copies.set->groups->tags);
        return;
    }
    if (partition->merged_reads) prefetch_line(merged_read_for(partition, request));
    if (home->cache.dirty_sectors) {
        prefetch_set(at_near, true);
        prefetch_set(at_home, true);
    } else {
        prefetch_set(at_near, false);
        prefetch_set(at_home, false);
    }
}

// The bytes that a line's partial sectors hold. The set itself should be cached by now.
SPECIALISED void prefetch_partial(const L2 *l2, unsigned groups, const Request *request) {
    const L2Ways ways = l2_ways_in(l2, groups, request->set);
    WayMask likely = l2_find(ways, request->physical);
    if (!likely) likely = l2->all_ways & ~ways.set->present;
    const unsigned way = likely ? lowest_bit(likely) : l2_oldest(ways, ORDER_USE, l2->all_ways);
    prefetch_line(l2_partial_bytes(l2, groups, request->set, way));
}

SPECIALISED void prefetch_bytes_written(const Partition *partitions, unsigned groups,
                                        const Request *request) {
    const Partition *partition = &partitions[request->partition];
    if (!carries_data(request->op)) return;
    if (whole_sectors(request->bytes) == request->sectors) return;
    prefetch_partial(&partition->slices[request->home].cache, groups, request);
    if (request->slice != request->home)
        prefetch_partial(&partition->slices[request->slice].cache, groups, request);
}

static inline void prefetch_queues(Partition *partition) {
    enum { REQUESTS_WORTH_ALL_BANKS = 48 };
    if (partition->arrival_count < REQUESTS_WORTH_ALL_BANKS) return;
    for (unsigned i = 0; i < partition->slice_count; i++) {
        const Slice *slice = &partition->slices[i];
        for (unsigned ahead = 0; ahead < 32; ahead += HOST_CACHE_LINE / sizeof *slice->fetches) {
            prefetch_line(slice_fetch(slice, slice->oldest_fetch + ahead));
            prefetch_line(slice_fetch(slice, slice->next_fetch + ahead));
        }
    }
    for (unsigned side = 0; side < partition->model->gpu->fabric.partitions; side++)
        controller_prefetch(&partition->controllers[side]);
}
