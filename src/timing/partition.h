// A memory partition: one controller and its slices or, in a split L2, one such from each half.
// The last partition has none of them, and stands for the link to the host.
#pragma once

#include "base/simd.h"
#include "timing/slice.h"

enum { MERGED_READ_BITS = 10 };

// A read that later ones from the same cluster of SMs may still join.
typedef struct MergedRead {
    uint64_t ready;
    uint32_t line;
    uint8_t cluster, sectors, readers;
} MergedRead;

struct Partition;

// The slices' work, specialised for one shape of L2.
typedef struct SliceCode {
    // Answers the worker's arrivals.
    void (*serve)(struct Partition *partition, Worker *worker);
    // Leaves the mark of a copy's lines, which takes no time. `partitions` are all of them.
    void (*copy)(struct Partition *partitions, const Request *requests, unsigned count);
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
    Slice *slices;
    const SliceCode *unobserved, *observed;
    Controller controllers[2];
    Port links[2];  // The fabric out of each half, or the host link to the GPU and from it.
    MergedRead *merged_reads;
} Partition;

// `storage` is for the slices' caches, by their numbers.
bool partition_init(Partition *partition, const Model *model, unsigned index, char *storage);
void partition_free(Partition *partition);

static inline const SliceCode *partition_code(const Partition *partition) {
    return partition->model->observers ? partition->observed : partition->unobserved;
}

// Answers this window's requests, and empties the mailboxes, which are in the order of their SMs.
void partition_run(Partition *partition, Worker *worker, Mailbox *const *mailboxes, unsigned count);
// Ends the launch: hands over the busy times.
void partition_collect(Partition *partition, LaunchCounts *counts);
