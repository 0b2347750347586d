// A window's plain stores, committed by several threads. Only stores to the same bytes need be in
// order, so each thread takes some of the addresses.
#include <stdlib.h>

#include "exec/state.h"

// Less than this for each part takes longer to share than to do.
enum { PART_BYTES = 16 << 10, STRIPE_BITS = 12 };

static unsigned part_of(const char *host, unsigned parts) {
    return (unsigned)((uint32_t)(((uintptr_t)host >> STRIPE_BITS) * 0x9e3779b9U) *
                          (uint64_t)parts >>
                      32);
}

unsigned launch_split_commit(Launch *launch, const uint16_t *sms, unsigned sm_count,
                             unsigned most_parts) {
    Residence *residence = launch->residence;
    SplitCommit *split = &residence->split;
    size_t bytes = 0;
    split->log_count = 0;
    for (unsigned i = 0; i < sm_count; i++) {
        Log *log = &residence->sms[sms[i]].log;
        if (log->has_more_than_stores) return 0;
        residence->logs[split->log_count] = log;
        split->log_count += log->used > 0;
        bytes += log->used;
    }
    split->parts = (unsigned)min_u64(min_u32(most_parts, MOST_COMMIT_PARTS), bytes / PART_BYTES);
    if (split->parts < 2 || launch->undo) return 0;
    for (unsigned i = 0; i < split->parts; i++)
        if (!vec_reserve(&split->shares[i], bytes / sizeof(LogEntry))) return 0;
    split->unfinished = split->parts;
    return split->parts;
}

static LaneMask lanes_of_part(const LogEntry *entry, unsigned part, unsigned parts) {
    const Places places = log_places(entry);
    if (places.pattern != PATTERN_SCATTERED) {
        const unsigned first = part_of(places_host(&places, 0, entry->width), parts);
        if (first == part_of(places_host(&places, WARP_LANES - 1, entry->width), parts))
            return first == part ? entry->lanes : 0;
    }
    LaneMask lanes = 0;
    FOR_EACH_BIT (lane, entry->lanes)
        lanes |= (LaneMask)(part_of(places_host(&places, lane, entry->width), parts) == part)
                 << lane;
    return lanes;
}

static int compare_shares(const void *left, const void *right) {
    const StoreShare *a = left, *b = right;
    if (a->cycle != b->cycle) return a->cycle < b->cycle ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

// The last part to finish empties the logs.
void launch_commit_part(Launch *launch, unsigned part) {
    SplitCommit *split = &launch->residence->split;
    Log *const *logs = launch->residence->logs;
    StoreShare *shares = split->shares[part].items;
    uint32_t count = 0;
    for (unsigned i = 0; i < split->log_count; i++) {
        const Log *later = logs[min_u32(i + 2, split->log_count - 1)];
        prefetch_bytes(later->entries, later->used);
        for (uint32_t offset = 0; offset < logs[i]->used;) {
            const LogEntry *entry = (const LogEntry *)(logs[i]->entries + offset);
            const LaneMask lanes = lanes_of_part(entry, part, split->parts);
            offset += entry->bytes;
            if (!lanes) continue;
            shares[count] = (StoreShare){entry, entry->cycle, count, lanes};
            count++;
        }
    }
    qsort(shares, count, sizeof *shares, compare_shares);
    for (const StoreShare *share = shares; share < shares + count; share++) {
        const Places places = log_places(share->entry);
        places_move(&places, share->lanes, log_data(share->entry), share->entry->width, true);
    }
    if (atomic_fetch_sub(&split->unfinished, 1) > 1) return;
    for (unsigned i = 0; i < split->log_count; i++) log_clear(logs[i]);
}
