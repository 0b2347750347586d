// Making an L2 slice, and showing one of its sets.
#include <string.h>

#include "l2_policies.h"
#include "path/l2.h"

#define DECLARE_POLICY(name) extern const L2Policy l2_policy_##name;
#define LIST_POLICY(name) &l2_policy_##name,
L2_POLICIES(DECLARE_POLICY)

enum { TAGS_COMPARED_AT_ONCE = 4 };

// A description can name no other policies than these.
static const L2Policy *policy_named(const char *name) {
    static const L2Policy *const policies[] = {L2_POLICIES(LIST_POLICY)};
    size_t i = 0;
    while (i + 1 < COUNT_OF(policies) && strcmp(policies[i]->name, name) != 0) i++;
    return policies[i];
}

static size_t ways_offset(const Gpu *gpu) {
    return sizeof(L2Set) + round_up(gpu->l2.ways, TAGS_COMPARED_AT_ONCE) * sizeof(uint32_t);
}

static size_t set_bytes(const Gpu *gpu) {
    return round_up(ways_offset(gpu) + gpu->l2.ways * sizeof(L2Way), HOST_CACHE_LINE);
}

size_t l2_storage_bytes(const Gpu *gpu) {
    const L2 *l2 = NULL;
    const size_t line_bytes = sizeof *l2->writers + sizeof *l2->partial_bytes;
    return round_up(
        gpu->l2.sets * (set_bytes(gpu) + gpu->l2.ways * line_bytes + sizeof *l2->used_sets),
        HOST_CACHE_LINE);
}

void l2_init(L2 *l2, const Gpu *gpu, void *storage) {
    const L2Policy *policy = policy_named(gpu->l2.policy);
    *l2 = (L2){
        .sets = gpu->l2.sets,
        .ways = gpu->l2.ways,
        .fifo_fills = gpu->l2.fifo_fills,
        .dirty_limit = gpu->l2.dirty_limit,
        .partial_limit = gpu->l2.partial_limit,
        .kept_ways = gpu->l2.kept_ways,
        .fetch_sectors = (unsigned)(gpu->l2.fetch_bytes / SECTOR_BYTES),
        .store_hit_promotes = gpu->l2.store_hit_promotes,
        .rewrite_cleans = gpu->l2.rewrite_cleans,
        .masks_writes = gpu->dram.masks_writes,
        .policy = policy,
        .set_bytes = set_bytes(gpu),
        .ways_offset = ways_offset(gpu),
        .memory = storage,
    };
    const size_t lines = (size_t)l2->sets * l2->ways;
    l2->writers = (uint64_t *)(l2->memory + l2->sets * l2->set_bytes);
    l2->partial_bytes = (uint32_t(*)[LINE_SECTORS])(l2->writers + lines);
    l2->used_sets = (uint32_t *)(l2->partial_bytes + lines);
}

void l2_view(const L2 *l2, unsigned index, L2View *view) {
    const L2Set *set = l2_set(l2, index);
    const L2Way *ways = l2_ways(l2, set);
    *view = (L2View){.way_count = l2->ways};
    for (unsigned way = 0; way < l2->ways; way++) view->ways[way].fifo_position = -1;

    unsigned way = set->by_use.oldest;
    for (unsigned rank = set->by_use.count; rank-- > 0; way = ways[way].links[LINK_USE].newer) {
        view->ways[way] = (struct L2WayView){
            .present = true,
            .physical = (uint64_t)(set->tags[way] - 1) * LINE_BYTES,
            .rrpv = (uint8_t)(set->rrpv_2 >> way & 1 ? 2 : set->rrpv_1 >> way & 1),
            .valid_sectors = ways[way].valid,
            .partial_sectors = ways[way].partial,
            .dirty_sectors = ways[way].dirty,
            .pending_sectors = ways[way].pending,
            .use_rank = (uint8_t)rank,
            .fifo_position = -1,
        };
    }
    way = set->fifo.oldest;
    for (unsigned position = 0; position < set->fifo.count;
         position++, way = ways[way].links[LINK_STORE].newer)
        view->ways[way].fifo_position = (int8_t)position;
}
