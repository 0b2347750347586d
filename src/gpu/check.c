// The rules that tie a description's values together.
#include "base/bits.h"
#include "base/warp.h"
#include "gpu/address.h"
#include "gpu/keys.h"

enum { MAX_RULE_KEYS = 4, MAX_SLICES_PER_CONTROLLER = 16, MAX_L1_LINES = 1 << 16 };
#define MAX_L2_BYTES (4 * GIB)

typedef struct Rule {
    bool holds;
    const char *keys[MAX_RULE_KEYS];
    const char *demand;
} Rule;

static bool rises(const GpuList *list) {
    for (unsigned i = 1; i < list->count; i++)
        if (list->items[i] <= list->items[i - 1]) return false;
    return list->count > 0;
}

// Whether no XOR of some of the masks gives another, over the address bits of a line.
static bool independent(GpuList masks) {
    for (unsigned i = 0; i < masks.count; i++) {
        if (masks.items[i] == 0 || masks.items[i] % LINE_BYTES != 0) return false;
        for (unsigned j = i + 1; j < masks.count; j++)
            if (masks.items[j] >> highest_bit(masks.items[i]) & 1) masks.items[j] ^= masks.items[i];
    }
    return true;
}

static bool top_bits_rise(const GpuList *masks) {
    for (unsigned i = 1; i < masks->count; i++)
        if (highest_bit(masks->items[i]) <= highest_bit(masks->items[i - 1])) return false;
    return true;
}

static bool check_rules(const Gpu *gpu, const Rule *rules, size_t count, Error *error) {
    for (const Rule *rule = rules; rule < rules + count; rule++) {
        if (rule->holds) continue;
        GpuSource latest = {0};
        for (size_t i = 0; i < MAX_RULE_KEYS && rule->keys[i]; i++) {
            const GpuSource *source = &gpu->sources[gpu_key_find(rule->keys[i], error) - gpu_keys];
            if (source->order > latest.order) latest = *source;
        }
        return error_set(error, ERROR_INPUT, "%s: %s", latest.place, rule->demand);
    }
    return true;
}

static bool check_sm(const Gpu *gpu, Error *error) {
    const GpuList *carveouts = &gpu->shared.carveouts, *masks = &gpu->l1.set_masks;
    const uint64_t largest = carveouts->count ? carveouts->items[carveouts->count - 1] : 0;
    const Rule rules[] = {
        {rises(carveouts), {"shared.carveouts"}, "shared.carveouts must be a rising list"},
        {largest > gpu->shared.reserved_bytes,
         {"shared.carveouts", "shared.reserved_bytes"},
         "the largest of shared.carveouts must exceed shared.reserved_bytes"},
        {gpu->l1.sets * gpu->l1.ways <= MAX_L1_LINES,
         {"l1.sets", "l1.ways"},
         "L1 is limited to 65,536 lines"},
        {masks->count == 0 || gpu->l1.sets == 1U << masks->count,
         {"l1.sets", "l1.set_masks"},
         "l1.set_masks must have one mask for each bit of l1.sets; use l1.set_masks=none for any "
         "other number of sets"},
        {independent(*masks),
         {"l1.set_masks"},
         "l1.set_masks must be independent of each other and clear in their low 7 bits, or they "
         "cannot reach every set"},
        {is_power_of_two(gpu->tlb.entry_bytes),
         {"tlb.entry_bytes"},
         "tlb.entry_bytes must be a power of two"},
        {is_power_of_two(gpu->pages.device_bytes) && is_power_of_two(gpu->pages.host_bytes),
         {"pages.device_bytes", "pages.host_bytes"},
         "a page size must be a power of two"},
    };
    return check_rules(gpu, rules, COUNT_OF(rules), error);
}

static bool check_l2(const Gpu *gpu, Error *error) {
    const unsigned slices = gpu->l2.slices, controllers = gpu->dram.controllers;
    const bool ad102_shape = (slices == 36 || slices == 48) && controllers == AD102_CONTROLLERS &&
                             gpu->fabric.partitions == 1;
    const Rule rules[] = {
        {gpu_l2_bytes(gpu) <= MAX_L2_BYTES,
         {"l2.slices", "l2.sets", "l2.ways"},
         "L2 is limited to 4 GiB"},
        {slices % controllers == 0 && slices / controllers <= MAX_SLICES_PER_CONTROLLER,
         {"l2.slices", "dram.controllers"},
         "l2.slices must be a multiple of dram.controllers, and at most 16 times it"},
        {controllers % gpu->fabric.partitions == 0,
         {"dram.controllers", "fabric.partitions"},
         "dram.controllers must be a multiple of fabric.partitions"},
        {gpu->l2.slice_function != FUNCTION_AD102 || ad102_shape,
         {"l2.slice_function", "l2.slices", "dram.controllers", "fabric.partitions"},
         "the ad102 slice function needs 36 or 48 slices, 12 controllers and 1 partition; use "
         "l2.slice_function=hashed"},
        {gpu->l2.set_function != FUNCTION_AD102 || gpu->l2.sets == AD102_SETS,
         {"l2.set_function", "l2.sets"},
         "the ad102 set function needs 1024 sets; use l2.set_function=hashed"},
        {is_power_of_two(gpu->l2.fetch_bytes),
         {"l2.fetch_bytes"},
         "l2.fetch_bytes must be 32, 64 or 128"},
        {is_power_of_two(gpu->l2.interleave_bytes) && is_power_of_two(gpu->fabric.home_bytes),
         {"l2.interleave_bytes", "fabric.home_bytes"},
         "l2.interleave_bytes and fabric.home_bytes must be powers of two"},
        {top_bits_rise(&gpu->dram.row_masks),
         {"dram.row_masks"},
         "each of dram.row_masks must have a higher top bit than the one before"},
    };
    return check_rules(gpu, rules, COUNT_OF(rules), error);
}

static bool check_times(const Gpu *gpu, Error *error) {
    const uint32_t to_l2_and_back =
        gpu->l1.latency + 2 * gpu->crossbar.latency + gpu->l2.latency_spread / 2;
    const Rule rules[] = {
        {gpu->l2.latency >= to_l2_and_back,
         {"l2.latency", "l1.latency", "crossbar.latency", "l2.latency_spread"},
         "l2.latency must be at least l1.latency, twice crossbar.latency and half of "
         "l2.latency_spread"},
        {gpu->dram.latency >= gpu->l2.latency,
         {"dram.latency", "l2.latency"},
         "dram.latency includes l2.latency, and cannot be less"},
        {gpu->host.latency >= gpu->l2.latency,
         {"host.latency", "l2.latency"},
         "host.latency cannot be less than l2.latency"},
        {gpu->dram.refresh_ns < gpu->dram.refresh_period_ns / 2,
         {"dram.refresh_ns", "dram.refresh_period_ns"},
         "dram.refresh_ns must be under half of dram.refresh_period_ns"},
    };
    return check_rules(gpu, rules, COUNT_OF(rules), error);
}

bool gpu_check(const Gpu *gpu, Error *error) {
    return check_sm(gpu, error) && check_l2(gpu, error) && check_times(gpu, error);
}

uint64_t gpu_l2_bytes(const Gpu *gpu) {
    return (uint64_t)gpu->l2.slices * gpu->l2.sets * gpu->l2.ways * LINE_BYTES;
}
