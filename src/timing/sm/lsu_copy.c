// cp.async. Through L1 it crosses the banks twice. Past L1, each sector that arrives is written to
// one sector of shared memory, so one whose halves go to two is read twice. A copy is dropped
// if another is still on its way to the same place, whatever that one reads.
#include "timing/sm/lsu.h"

enum { HALF_SECTOR = SECTOR_BYTES / 2 };

static uint64_t difference(const Access *access, uint64_t lane, uint64_t other) {
    return access_address(access, (unsigned)lane) ^ access_address(access, (unsigned)other);
}

// Each pair of lanes takes one sector to one sector, as in almost every copy.
static bool is_paired(const Access *source, const Access *target) {
    if (source->lanes != UINT32_MAX) return false;
    for (unsigned lane = 0; lane < WARP_LANES; lane += 2)
        if (difference(source, lane, lane + 1) != HALF_SECTOR ||
            difference(target, lane, lane + 1) >= SECTOR_BYTES)
            return false;
    return true;
}

typedef struct Splits {
    LaneMask second;   // The later lane of each sector that is split.
    LaneMask apart;    // Both lanes of those whose halves do not even land side by side.
    unsigned counted;  // ncu counts a sector for each in shared memory that a line goes to.
} Splits;

static Splits find_splits(const Access *source, const Access *target) {
    Splits splits = {0};
    FOR_EACH_BIT (lane, source->lanes) {
        bool is_new = true;
        FOR_EACH_BIT (other, source->lanes & low_mask((unsigned)lane)) {
            const uint64_t from = difference(source, lane, other);
            const bool joins = difference(target, lane, other) < SECTOR_BYTES;
            is_new &= !(joins && from < LINE_BYTES);
            if (joins || from != HALF_SECTOR) continue;
            splits.second |= 1U << lane;
            const uint64_t gap =
                access_address(target, (unsigned)lane) - access_address(target, (unsigned)other);
            if (gap != HALF_SECTOR && -gap != HALF_SECTOR) splits.apart |= 1U << lane | 1U << other;
        }
        splits.counted += is_new;
    }
    return splits;
}

// Each of the lanes that are `apart` makes a request of its own. Returns the sectors.
static unsigned read_pass(Issue *issue, LaneMask lanes, LaneMask apart) {
    enum { LONE_LANE_CYCLES = 2 };  // Fitted: to experiments/async_shapes.cu on an H200.
    issue->pass_cycles = issue->is_second_pass;
    unsigned sectors = lanes & ~apart ? lsu_some_through_l1(issue, lanes & ~apart) : 0;
    issue->pass_cycles = LONE_LANE_CYCLES;
    FOR_EACH_BIT (lane, lanes & apart) sectors += lsu_some_through_l1(issue, 1U << lane);
    return sectors;
}

static void read_split_sectors(Issue *issue, const Access *target) {
    const Splits splits = find_splits(issue->access, target);
    unsigned sectors = read_pass(issue, issue->access->lanes & ~splits.second, splits.apart);
    issue->is_second_pass = true;
    sectors += read_pass(issue, splits.second, splits.apart);
    issue->counts[COUNT_GLOBAL_LOAD_REQUESTS]++;
    issue->counts[COUNT_GLOBAL_LOAD_SECTORS] += (uint64_t)splits.counted - sectors;
}

static void copy_through_l1(Issue *issue, Wavefronts writes) {
    lsu_through_l1(issue);
    unsigned wavefronts = max_u32(issue->wavefronts, writes.count);
    // Like the writes, the reads are made for a part of the warp at a time.
    if (issue->access->pattern == PATTERN_SCATTERED && writes.ideal > 1)
        wavefronts = max_u32(wavefronts, banks_shared(issue->access).count);
    issue->counts[COUNT_SHARED_OTHER_WAVEFRONTS] += wavefronts;
    issue->counts[COUNT_SHARED_OTHER_CONFLICTS] += wavefronts - writes.ideal;
    lsu_pass_again(issue, 2 * wavefronts - issue->wavefronts);
}

static uint64_t key_of(const Issue *issue, const Access *target) {
    const uint64_t first = access_address(target, lowest_bit(target->lanes)),
                   last = access_address(target, highest_bit(target->lanes));
    return mix_bits(first << 40 ^ last << 16 ^ issue->warp->block) ^ target->lanes;
}

// Another warp's copy may have no answer yet, and is then taken to be a miss.
static void drop(Issue *issue, const CopyTarget *earlier, Wavefronts writes) {
    issue->counts[COUNT_GLOBAL_LOAD_REQUESTS]++;
    lsu_enter_l1(issue, writes.count, (Ticks)writes.count * TICKS_PER_CYCLE);
    issue->ready = earlier->ready == NEVER ? issue->sm->now + issue->sm->model->gpu->dram.latency
                                           : earlier->ready;
}

CopyTarget *lsu_copy(Issue *issue, const Access *target, Wavefronts writes) {
    Sm *sm = issue->sm;
    const Access *source = issue->access;
    if (!source->policy.bypass_l1) {
        copy_through_l1(issue, writes);
        return NULL;
    }
    const uint64_t key = key_of(issue, target);
    CopyTarget *place = &sm->extras->copy_targets[key % COPY_TARGETS];
    if (place->key == key && place->ready > sm->now && sm->grid->workload->has_copy_targets) {
        drop(issue, place, writes);
        return NULL;
    }
    *place = (CopyTarget){key, issue->id, NEVER};
    if (source->width != HALF_SECTOR || is_paired(source, target))
        lsu_through_l1(issue);
    else
        read_split_sectors(issue, target);
    lsu_pass_again(issue, writes.count - writes.ideal);
    return place;
}
