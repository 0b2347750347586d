#include "device/reuse/history.h"

#include "base/bits.h"

// Deeds may differ if they have no more than this part of its sectors, as a loop's changing input
// may. They cannot change more of its hits than that.
enum { TOLERATED_PART = 200 };

static const Deed *deed_at(const History *history, uint64_t number) {
    return &history->deeds[number % HISTORY_DEEDS];
}

bool history_repeats(const History *history, uint64_t number, unsigned laps) {
    const uint64_t oldest = history->count - min_u64(history->count, HISTORY_DEEDS);
    if (number < oldest) return false;
    const Deed own = *deed_at(history, number);
    uint64_t differing = 0, moved = 0;
    for (uint64_t back = 1; back <= number - oldest; back++) {
        const Deed *now = deed_at(history, history->count - back),
                   *then = deed_at(history, number - back);
        if (now->what != then->what) {
            differing += now->l2_sectors + then->l2_sectors + 1;
            if (differing > own.l2_sectors / TOLERATED_PART) return false;
        } else if (now->what == own.what && --laps == 0) {
            return true;
        }
        moved += min_u64(now->dram_sectors, then->dram_sectors);
        if (moved >= history->horizon) return true;
    }
    return false;
}
