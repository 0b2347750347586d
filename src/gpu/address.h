// Where an address lives: its L1 set, L2 slice and set, and DRAM channel, bank and row.
#pragma once

#include "base/bits.h"
#include "base/warp.h"
#include "gpu/gpu.h"
#include "gpu/l1_hash.h"
#include "gpu/parity.h"

enum { AD102_CONTROLLERS = 12, AD102_SETS = 1024 };

// The functions that Fergus Finn recovered for the RTX 4090 (36 slices) and the L40S (48).
// A slice depends only on seven parities and on the address's 32 KiB block within a period of 36,
// so it is looked up.
enum { AD102_PERIOD_BLOCKS = 36, AD102_TERM_VALUES = 128 };

typedef struct Ad102 {
    unsigned slices;
    Parities slice_terms, set_of_address, set_of_quotient;
    struct {
        uint8_t slice, rank;  // The rank counts the period's earlier cells with this slice.
    } cells[AD102_PERIOD_BLOCKS][AD102_TERM_VALUES];
} Ad102;

void ad102_init(Ad102 *ad102, unsigned slices);
unsigned ad102_slice(const Ad102 *ad102, uint64_t physical);
// Numbers the lines of each slice without gaps.
uint32_t ad102_line_in_slice(const Ad102 *ad102, uint64_t physical);
unsigned ad102_set(const Ad102 *ad102, uint64_t physical);

typedef struct AddressMap {
    const Gpu *gpu;
    L1Hash l1;
    Ad102 ad102;
    uint32_t partition_slices;
    uint32_t slice_channels;  // That each slice has to itself, or 0.
    unsigned home_shift, interleave_shift;
} AddressMap;

// `gpu` must outlive the map.
void address_map_init(AddressMap *map, const Gpu *gpu);

// Gives `places` consecutive values of `index` one place each, and starts every such group at a
// place of its own, so that no stride piles up and a contiguous range fills all places evenly.
static inline uint32_t address_spread(uint32_t index, uint32_t places) {
    const uint32_t start = (uint32_t)((mix_bits(index / places) >> 32) * places >> 32);
    const uint32_t place = index % places + start;
    return place < places ? place : place - places;
}

static inline unsigned address_l1_set(const AddressMap *map, uint64_t address) {
    if (map->gpu->l1.set_masks.count) return l1_hash_of(&map->l1, address);
    return address_spread((uint32_t)(address / LINE_BYTES), map->gpu->l1.sets);
}

// In a split L2 a line can be at this slice and set of each partition.
typedef struct L2Place {
    uint16_t slice;  // Within a partition.
    uint16_t home;   // The partition whose DRAM holds it.
    uint32_t set;
} L2Place;

L2Place address_l2(const AddressMap *map, uint64_t physical);

typedef struct DramPlace {
    uint32_t channel, bank;  // Within the controller, and within the channel.
    uint64_t row_address;    // The same for all addresses of one row, and for no others.
} DramPlace;

DramPlace address_dram(const AddressMap *map, uint64_t physical);
// The same, for a caller that knows the address's slice among those of its controller.
DramPlace address_dram_behind(const AddressMap *map, uint64_t physical, unsigned slice);
// The row's number within its bank.
uint32_t address_dram_row(const AddressMap *map, DramPlace place);
