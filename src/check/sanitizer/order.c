// Which accesses are ordered, as vector clocks of a block's warps.
//
// Barriers are followed exactly. All else that can synchronise goes through one clock for the
// block, and between blocks through two times for each. That only ever sees too much order, so it
// can hide a race but not invent one.
#include <string.h>

#include "check/sanitizer/inspection.h"

void order_start_block(BlockRecord *block, unsigned warps) {
    memset(&block->order, 0, offsetof(BlockOrder, warps) + warps * sizeof(Clock));
}

static void join(Clock *restrict into, const Clock *restrict from) {
    for (unsigned i = 0; i < MAX_BLOCK_WARPS; i++)
        into->times[i] = max_u32(into->times[i], from->times[i]);
}

void order_gather(const Deed *deed) {
    BlockOrder *order = &deed->block->order;
    order->now += order->now < UINT32_MAX;
    order->warps[deed->warp->index].times[deed->warp->index] = order->now;
}

static void publish(const Deed *deed, Clock *into) {
    order_gather(deed);
    join(into, &deed->block->order.warps[deed->warp->index]);
}

void order_arrive(const Deed *deed, unsigned barrier) {
    publish(deed, &deed->block->order.barriers[barrier]);
}

// A thread that has exited counts as having arrived at every barrier.
void order_exit(const Deed *deed) { publish(deed, &deed->block->order.exited); }

void order_release(const Deed *deed, unsigned barrier, uint32_t waiting) {
    BlockOrder *order = &deed->block->order;
    Clock *arrivals = &order->barriers[barrier];
    join(arrivals, &order->exited);
    FOR_EACH_BIT (index, waiting) join(&order->warps[index], arrivals);
    order->fenced &= ~waiting;
    if (!(warp_block(deed->warp)->live & ~waiting)) quiet_settle(deed->block);
}

void order_signal(const Deed *deed, Audience audience) {
    Inspection *inspection = deed->inspection;
    publish(deed, &deed->block->order.flags);
    if (audience == TELLS_BLOCK) return;
    uint64_t *time = map_insert(&inspection->signals, deed->block->number);
    if (time) {
        const uint64_t now = deed->block->order.now;
        *time = now | (audience == TELLS_GRID ? now : *time >> 32) << 32;
    } else {
        inspection->checks &= ~(1U << CHECK_RACES);
        inspection->findings.is_partial = true;
    }
}

bool order_has_signalled(const Inspection *inspection, Stamp earlier, Audience audience) {
    const uint64_t *times = map_find(&inspection->signals, earlier.block);
    return times && earlier.time < (uint32_t)(audience == TELLS_GRID ? *times >> 32 : *times);
}

void order_listen(const Deed *deed, bool far) {
    BlockOrder *order = &deed->block->order;
    join(&order->warps[deed->warp->index], &order->flags);
    order->has_listened |= far;
}
