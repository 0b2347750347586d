// A memory partition: one controller and its slices or, in a split L2, one such from each half.
// The last partition has none of them, and stands for the link to the host.
#pragma once

#include "timing/slice.h"

// A read that later ones from the same cluster of SMs may still join.
typedef struct MergedRead {
    uint64_t physical, ready;
    uint8_t cluster, sectors, readers;
} MergedRead;

typedef struct Partition {
    alignas(HOST_CACHE_LINE) const Model *model;
    unsigned slice_count;
    Slice *slices;
    Controller controllers[2];
    Port links[2];  // The fabric out of each half, or the host link to the GPU and from it.
    MergedRead *merged_reads;
} Partition;

// `storage` is for the slices' caches, by their numbers.
bool partition_init(Partition *partition, const Model *model, unsigned index, char *storage);
void partition_free(Partition *partition);

// Answers this window's requests, and empties the mailboxes, which are in the order of their SMs.
void partition_run(Partition *partition, Worker *worker, Mailbox *const *mailboxes, unsigned count);
// Ends the launch: hands over the busy times.
void partition_collect(Partition *partition, LaunchCounts *counts);
