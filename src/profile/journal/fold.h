// Adds a journal's entries to a profile, a writer at a time.
#pragma once

#include "profile/journal/entry.h"
#include "profile/sources.h"

// Set `profile` and perhaps `sources.folder`, and zero the rest.
typedef struct Folding {
    Profile *profile;
    Sources sources;
    VEC(struct KernelIndex) indexes;
    NameMap definitions;      // From a kernel's JSON to its index: every process repeats them.
    NameMap labels;           // Likewise, to a label's number.
    bool ended;               // The journal says how the run ended.
    uint32_t process_status;  // Of the last process that said it had failed.

    Map kernels;  // From the writer's id for a kernel to its index in `known`.
    VEC(struct WritersKernel) known;
    const char *writer_name;
    bool writer_ended, has_launched;
    uint64_t timeline_start, timeline_end;  // Each writer's part follows the last one's.
    VEC(uint32_t) launch_ids;               // The profile's, by the writer's.

    Map buffers;  // From allocation id to buffer, for the launch being read.
    Map sharers;  // From parameter to the number of allocations that it points into, likewise.
    Arena arena;
} Folding;

void fold_end_writer(Folding *folding);
// ERROR_INPUT if it does not fit what came before.
bool fold_entry(Folding *folding, Entry *entry, Error *error);
// False when memory runs out.
bool fold_finish(Folding *folding);
void fold_free(Folding *folding);
