#include "gpu/address.h"

// A row's address is the least of its addresses. A mask of one bit just clears it, and no mask with
// a lower top bit sets it again, so those can all go last.
static void dram_map_init(DramMap *map, const Gpu *gpu) {
    *map = (DramMap){.channels = gpu->dram.channels,
                     .banks = gpu->dram.banks,
                     .row_shift = lowest_bit(SECTOR_BYTES) + gpu->dram.row_masks.count,
                     .row_bits = UINT64_MAX};
    uint64_t any_mask = 0;
    for (unsigned i = 0; i < gpu->dram.row_masks.count; i++) {
        const uint64_t mask = gpu->dram.row_masks.items[i];
        any_mask |= mask;
        if (is_power_of_two(mask))
            map->row_bits &= ~mask;
        else
            map->wide_masks.items[map->wide_masks.count++] = mask;
    }
    const uint32_t slices = gpu->l2.slices / gpu->dram.controllers;
    const bool has_own = gpu->l2.slice_function == FUNCTION_HASHED &&
                         any_mask < gpu->l2.interleave_bytes && gpu->dram.channels % slices == 0;
    map->slice_channels = has_own ? gpu->dram.channels / slices : 0;
}

static uint16_t home_of(const AddressMap *map, uint64_t unit) {
    return (uint16_t)((unit ^ mix_bits(unit / 2)) & (map->gpu->fabric.partitions - 1));
}

static void fill_tables(AddressMap *map) {
    L2Tables *tables = &map->tables;
    const uint32_t sides = map->gpu->fabric.partitions;
    for (uint32_t group = 0; group < TABLED_SET_GROUPS; group++)
        tables->set_starts[group] = (uint16_t)address_group_start(group, map->sets);
    for (uint32_t group = 0; group < TABLED_SLICE_GROUPS; group++)
        tables->slice_starts[group] = (uint16_t)address_group_start(group, map->partition_slices);
    for (uint32_t word = 0; word < COUNT_OF(tables->homes); word++) {
        uint32_t homes = 0;
        for (unsigned bit = 0; sides > 1 && bit < 32; bit += 2)
            homes |= (home_of(map, word * 32 + bit) ? 1U : 2U) << bit;
        tables->homes[word] = homes;
    }
    const uint64_t slice_groups =
        min_u64(TABLED_SLICE_GROUPS, TABLED_SET_GROUPS * map->sets / map->piece_lines);
    const uint64_t units =
        (slice_groups * map->partition_slices << map->interleave_shift >> map->home_shift) * sides;
    map->tabled_bytes = min_u64(units, TABLED_UNITS) << map->home_shift;
}

void address_map_init(AddressMap *map, const Gpu *gpu) {
    map->gpu = gpu;
    l1_hash_init(&map->l1, &gpu->l1.set_masks);
    ad102_init(&map->ad102, gpu->l2.slices);
    map->partition_slices = gpu->l2.slices / gpu->fabric.partitions;
    map->sets = gpu->l2.sets;
    map->home_shift = lowest_bit(gpu->fabric.home_bytes);
    map->interleave_shift = lowest_bit(gpu->l2.interleave_bytes);
    map->piece_lines = (uint32_t)(gpu->l2.interleave_bytes / LINE_BYTES);
    map->kept_bits = gpu->fabric.partitions == 1 ? UINT64_MAX : low_mask(map->home_shift);
    map->tabled_bytes = 0;
    if (gpu->l2.slice_function == FUNCTION_HASHED && gpu->l2.set_function == FUNCTION_HASHED)
        fill_tables(map);
    dram_map_init(&map->dram, gpu);
}

// The AD102's slices are never split.
L2Place address_l2_worked_out(const AddressMap *map, uint64_t physical) {
    const Gpu *gpu = map->gpu;
    const bool has_ad102_sets = gpu->l2.set_function == FUNCTION_AD102;
    if (gpu->l2.slice_function == FUNCTION_AD102)
        return (L2Place){
            .slice = (uint16_t)ad102_slice(&map->ad102, physical),
            .set = has_ad102_sets
                       ? ad102_set(&map->ad102, physical)
                       : address_spread(ad102_line_in_slice(&map->ad102, physical), map->sets)};
    const L2Indices at = address_l2_indices(map, physical);
    return (L2Place){.slice = (uint16_t)address_spread(at.piece, map->partition_slices),
                     .home = home_of(map, at.unit),
                     .set = has_ad102_sets ? ad102_set(&map->ad102, physical)
                                           : address_spread(at.line_in_slice, map->sets)};
}

DramPlace address_dram(const AddressMap *map, uint64_t physical) {
    return address_dram_behind(&map->dram, physical & ~(uint64_t)(SECTOR_BYTES - 1),
                               address_first_channel(&map->dram, address_l2(map, physical).slice));
}

uint32_t address_dram_row(const AddressMap *map, DramPlace place) {
    const Gpu *gpu = map->gpu;
    const uint64_t row_bytes = (uint64_t)SECTOR_BYTES << gpu->dram.row_masks.count;
    return (uint32_t)(place.row_address /
                      (row_bytes * gpu->dram.controllers * gpu->dram.channels * gpu->dram.banks));
}
