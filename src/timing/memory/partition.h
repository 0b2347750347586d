// A memory partition: one controller and its slices or, in a split L2, one such from each half.
// The last partition has none of them, and stands for the link to the host.
#pragma once

#include "base/simd.h"
#include "timing/memory/slice.h"
#include "timing/memory/trail.h"

enum { MERGED_READ_BITS = 10 };
// Arrivals are followed by this many repeats of the last, so that looking ahead needs no test.
enum { ARRIVALS_AHEAD = 20 };

// A read that later ones from the same cluster of SMs may still join.
typedef struct MergedRead {
    uint64_t ready, closes;
    uint32_t line;
    uint8_t cluster, sectors, readers;
    uint8_t replies, seats;  // Those that are booked, and the room in them for more SMs.
    uint8_t usable;          // The replies that are not already for `sm`, the latest reader.
    uint16_t sm;
} MergedRead;

struct Partition;

// The slices' work, specialised for one shape of L2.
typedef struct SliceCode {
    // Answers the worker's arrivals, which are those of the partitions in `which`, in turn.
    void (*serve)(struct Partition *partitions, uint64_t which, Worker *worker);
    // Leaves the mark of a copy's lines, which takes no time. `partitions` are all of them.
    void (*copy)(struct Partition *partitions, const Request *requests, unsigned count);
    // The same for requests of a launch that was reused, all to this partition.
    void (*repeat)(struct Partition *partition, const Request *requests, unsigned count,
                   uint32_t launch_id);
} SliceCode;

// By policy for narrow sets that nothing observes, and for any slices at all.
typedef struct SliceBackEnd {
    const SliceCode *by_policy;
    const SliceCode *general;
} SliceBackEnd;

extern const SliceBackEnd SIMD_VARIANTS(slice_back_end);

typedef struct Partition {
    alignas(HOST_CACHE_LINE) const Model *model;
    unsigned slice_count;
    uint32_t arrival_count;  // In this window.
    Slice *slices;
    MergedRead *merged_reads;
    Trail *trail;  // If it is set, arrivals are added to it.
    // Only hints for prefetching: whether it wrote anything back in its last window.
    bool is_writing_back;
    Ticks written_before;
    const SliceCode *unobserved, *observed;
    Controller controllers[2];
    Port links[2];  // The fabric out of each half, or the host link to the GPU and from it.
} Partition;

// `storage` is for the slices' caches, by their numbers.
bool partition_init(Partition *partition, const Model *model, unsigned index, char *storage);
void partition_free(Partition *partition);

static inline const SliceCode *partition_code(const Partition *partition) {
    return partition->model->observers ? partition->observed : partition->unobserved;
}

static inline MergedRead *merged_read_for(const Partition *partition, const Request *request) {
    const uint64_t hash = (request->physical + request->cluster) * 0x9e3779b97f4a7c15ULL;
    return &partition->merged_reads[hash >> (64 - MERGED_READ_BITS)];
}

// Answers this window's requests to the partitions in `which`, and empties their mailboxes.
// `senders` has, for each partition, a bit for each group that sent it any.
struct Group;
void partitions_run(Partition *partitions, uint64_t which, struct Group *groups,
                    const uint64_t *senders, Worker *worker);
// For when the chip falls idle.
void partition_end_fetches(Partition *partition);
// Hands over the busy times since the last call.
void partition_collect(Partition *partition, LaunchCounts *counts);
