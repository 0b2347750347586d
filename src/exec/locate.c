#include "exec/locate.h"

// NULL if the lane may not be there. A host pointer becomes the memory path's address.
static char *host_of(const ExecWarp *warp, unsigned lane, unsigned width, uint64_t *address,
                     Target *target) {
    if (*address % width != 0) return NULL;
    if (target->space != PTX_GLOBAL) {
        const Window window = window_of(warp, target->space);
        if (*address + width > window.bytes) return NULL;
        target->places.interleaved = !window.host;
        return window.host ? window.host + *address : warp_local(warp, lane, *address);
    }
    const Region *region = region_find(warp->sm->bounds.memory, address, width);
    if (!region) return NULL;
    target->regions |= region->filter;
    if (lane == lowest_bit(target->lanes))
        target->access->allocation = region_allocation(region, *address);
    return region_host(region, *address);
}

bool locate_each_lane(ExecWarp *warp, const Op *op, unsigned width, uint64_t *addresses,
                      Target *target) {
    target->access->pattern = target->places.pattern = PATTERN_SCATTERED;
    FOR_EACH_BIT (lane, target->lanes) {
        target->places.hosts[lane] = host_of(warp, lane, width, &addresses[lane], target);
        if (!target->places.hosts[lane])
            return warp_bad_address(warp, op, lane, target->space, addresses[lane], width);
    }
    return true;
}
