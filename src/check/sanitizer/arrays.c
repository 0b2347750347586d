// memcheck between shared arrays. A cubin does not say where each lies, so the accesses show it:
// those through one array's name must fit in its size, and keep clear of any other's.
#include "check/sanitizer/inspection.h"

static COLD Finding *report(const Deed *deed, const Access *access, unsigned lane, Edge other) {
    Finding *finding = finding_add(deed, DEFECT_SHARED_OVERRUN, deed->op->site, other.actor.site);
    if (!finding) return NULL;
    finding->defect.access = actor_of_lane(deed, lane, access->width);
    finding->defect.other = other.actor;
    return finding;
}

// One end of the array's extent has moved.
static void judge(const Deed *deed, const Access *access, unsigned lane, uint32_t index,
                  bool is_high) {
    Inspection *inspection = deed->inspection;
    const SharedArray *arrays = inspection->hints->arrays;
    const Extent *own = &inspection->extents[index];
    if (own->low.at >= own->high.at) return;
    const uint32_t spread = own->high.at - own->low.at;
    if (arrays[index].bytes && spread > arrays[index].bytes) {
        Finding *finding = report(deed, access, lane, is_high ? own->low : own->high);
        if (finding)
            finding_say(inspection, finding, "The two span %u bytes of %s, which has only %u.",
                        spread, arrays[index].name, arrays[index].bytes);
        return;
    }
    for (uint32_t i = 0; i < inspection->hints->array_count; i++) {
        const Extent *other = &inspection->extents[i];
        const uint32_t start = max_u32(own->low.at, other->low.at);
        if (i == index || start >= min_u32(own->high.at, other->high.at)) continue;
        const Edge edge = own->low.at < other->low.at ? other->low : other->high;
        Finding *finding = report(deed, access, lane, edge);
        if (finding)
            finding_say(inspection, finding,
                        "This is an access to %s and the other to %s, but one has left its array: "
                        "they meet at offset %u of shared memory.",
                        arrays[index].name, arrays[i].name,
                        start - inspection->launch->program->shared_start);
    }
}

static OUT_OF_LINE void extend(const Deed *deed, const Access *access, uint32_t index,
                               uint32_t address, uint32_t at, bool is_high) {
    Extent *extent = &deed->inspection->extents[index];
    LaneMask lanes = access->lanes;
    while ((uint32_t)access_address(access, lowest_bit(lanes)) != address) lanes &= lanes - 1;
    *(is_high ? &extent->high : &extent->low) =
        (Edge){at, actor_of_lane(deed, lowest_bit(lanes), access->width)};
    judge(deed, access, lowest_bit(lanes), index, is_high);
}

// Of accesses that were merged, only one is known to be of this array, and it may be at either end.
void arrays_check(const Deed *deed, const Access *access, Outermost outer) {
    const SiteHint *hint = deed_hint(deed);
    if (!hint->array) return;
    const uint32_t index = hint->array - 1U;
    const Extent *extent = &deed->inspection->extents[index];
    const uint32_t bytes = hint->bytes ? min_u32(hint->bytes, access->width) : access->width;
    const uint32_t lowest = (uint32_t)outer.lowest, highest = (uint32_t)outer.highest;
    const uint32_t low = lowest + access->width - bytes, high = highest + bytes;
    if (UNLIKELY(low < extent->low.at)) extend(deed, access, index, lowest, low, false);
    if (UNLIKELY(high > extent->high.at)) extend(deed, access, index, highest, high, true);
}
