#include "gpu/address.h"

void address_map_init(AddressMap *map, const Gpu *gpu) {
    map->gpu = gpu;
    l1_hash_init(&map->l1, &gpu->l1.set_masks);
    ad102_init(&map->ad102, gpu->l2.slices);
    map->partition_slices = gpu->l2.slices / gpu->fabric.partitions;
    map->home_shift = lowest_bit(gpu->fabric.home_bytes);
    map->interleave_shift = lowest_bit(gpu->l2.interleave_bytes);

    uint64_t row_bits = 0;
    for (unsigned i = 0; i < gpu->dram.row_masks.count; i++)
        row_bits |= gpu->dram.row_masks.items[i];
    const uint32_t slices = gpu->l2.slices / gpu->dram.controllers;
    const bool has_own = gpu->l2.slice_function == FUNCTION_HASHED &&
                         row_bits < gpu->l2.interleave_bytes && gpu->dram.channels % slices == 0;
    map->slice_channels = has_own ? gpu->dram.channels / slices : 0;
}

// In a split L2, two neighbouring units have opposite homes and the same sets, so each set gets as
// many lines of its own as copies.
static uint64_t local_address(const AddressMap *map, uint64_t physical) {
    if (map->gpu->fabric.partitions == 1) return physical;
    return physical >> map->home_shift >> 1 << map->home_shift |
           (physical & low_mask(map->home_shift));
}

L2Place address_l2(const AddressMap *map, uint64_t physical) {
    const Gpu *gpu = map->gpu;
    const uint64_t unit = physical >> map->home_shift, local = local_address(map, physical);
    const uint32_t piece = (uint32_t)(local >> map->interleave_shift);
    L2Place place = {.home =
                         (uint16_t)((unit ^ mix_bits(unit / 2)) & (gpu->fabric.partitions - 1))};
    place.slice = (uint16_t)(gpu->l2.slice_function == FUNCTION_AD102
                                 ? ad102_slice(&map->ad102, physical)
                                 : address_spread(piece, map->partition_slices));
    if (gpu->l2.set_function == FUNCTION_AD102) {
        place.set = ad102_set(&map->ad102, physical);
    } else if (gpu->l2.slice_function == FUNCTION_AD102) {
        place.set = address_spread(ad102_line_in_slice(&map->ad102, physical), gpu->l2.sets);
    } else {
        const uint64_t in_slice = (uint64_t)(piece / map->partition_slices)
                                      << map->interleave_shift |
                                  (local & low_mask(map->interleave_shift));
        place.set = address_spread((uint32_t)(in_slice / LINE_BYTES), gpu->l2.sets);
    }
    return place;
}

// Where slices take turns evenly and a row lies within one, each slice has channels of its own,
// and its rows take turns on them. Otherwise rows fall at random.
static uint32_t channel_of(const AddressMap *map, uint64_t row_address, unsigned slice,
                           uint64_t hash) {
    const Gpu *gpu = map->gpu;
    if (!map->slice_channels) return (uint32_t)((hash >> 32) * gpu->dram.channels >> 32);
    const uint32_t row = (uint32_t)(row_address / SECTOR_BYTES >> gpu->dram.row_masks.count);
    return (slice * map->slice_channels + address_spread(row, map->slice_channels)) %
           gpu->dram.channels;
}

DramPlace address_dram_behind(const AddressMap *map, uint64_t physical, unsigned slice) {
    const Gpu *gpu = map->gpu;
    uint64_t row_address = physical & ~(uint64_t)(SECTOR_BYTES - 1);
    for (unsigned i = gpu->dram.row_masks.count; i-- > 0;) {
        const uint64_t mask = gpu->dram.row_masks.items[i];
        row_address = min_u64(row_address, row_address ^ mask);
    }
    const uint64_t hash = mix_bits(row_address);
    return (DramPlace){
        .channel = channel_of(map, row_address, slice, hash),
        .bank = (uint32_t)((hash & UINT32_MAX) * gpu->dram.banks >> 32),
        .row_address = row_address,
    };
}

DramPlace address_dram(const AddressMap *map, uint64_t physical) {
    return address_dram_behind(map, physical, address_l2(map, physical).slice);
}

uint32_t address_dram_row(const AddressMap *map, DramPlace place) {
    const Gpu *gpu = map->gpu;
    const uint64_t row_bytes = (uint64_t)SECTOR_BYTES << gpu->dram.row_masks.count;
    return (uint32_t)(place.row_address /
                      (row_bytes * gpu->dram.controllers * gpu->dram.channels * gpu->dram.banks));
}
