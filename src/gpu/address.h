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

// The parts of a description that place an address in DRAM, worked out.
typedef struct DramMap {
    uint32_t channels, banks;
    uint32_t slice_channels;  // That each slice has to itself, or 0.
    unsigned row_shift;
    uint64_t row_bits;   // All but those of the row masks that have a single bit.
    GpuList wide_masks;  // The other row masks.
} DramMap;

// The hashes that place the low addresses in L2, which are those of most programs.
enum { TABLED_UNITS = 1 << 19, TABLED_SLICE_GROUPS = 1 << 16, TABLED_SET_GROUPS = 1 << 12 };

typedef struct L2Tables {
    uint16_t set_starts[TABLED_SET_GROUPS], slice_starts[TABLED_SLICE_GROUPS];
    uint32_t homes[TABLED_UNITS / 32];  // A bit each.
} L2Tables;

typedef struct AddressMap {
    const Gpu *gpu;
    uint32_t partition_slices, sets;
    unsigned home_shift, interleave_shift;
    uint32_t piece_lines;  // In the unit of interleaving.
    uint64_t kept_bits;    // Those of an address that stay in place within a partition.
    uint64_t tabled_bytes;
    DramMap dram;
    L1Hash l1;
    Ad102 ad102;
    L2Tables tables;
} AddressMap;

// `gpu` must outlive the map.
void address_map_init(AddressMap *map, const Gpu *gpu);

static inline uint32_t address_group_start(uint32_t group, uint32_t places) {
    return (uint32_t)((mix_bits(group) >> 32) * places >> 32);
}

static inline uint32_t address_wrap(uint32_t place, uint32_t places) {
    return min_u32(place, place - places);
}

// Gives `places` consecutive values of `index` one place each, and starts every such group at a
// place of its own, so that no stride piles up and a contiguous range fills all places evenly.
static inline uint32_t address_spread(uint32_t index, uint32_t places) {
    return address_wrap(index % places + address_group_start(index / places, places), places);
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

// An address as the hashed functions see it.
typedef struct L2Indices {
    uint64_t unit;  // Of those with one home.
    uint32_t piece, line_in_slice;
} L2Indices;

// In a split L2, two neighbouring units have opposite homes and the same sets, so each set gets as
// many lines of its own as copies.
static inline L2Indices address_l2_indices(const AddressMap *map, uint64_t physical) {
    const uint64_t local = physical >> 1 ^ ((physical >> 1 ^ physical) & map->kept_bits);
    const uint32_t piece = (uint32_t)(local >> map->interleave_shift);
    return (L2Indices){physical >> map->home_shift, piece,
                       piece / map->partition_slices * map->piece_lines |
                           ((uint32_t)(local / LINE_BYTES) & (map->piece_lines - 1))};
}

// The same as address_l2, without its tables.
OUT_OF_LINE L2Place address_l2_worked_out(const AddressMap *map, uint64_t physical);

SPECIALISED L2Place address_l2(const AddressMap *map, uint64_t physical) {
    if (physical >= map->tabled_bytes) return address_l2_worked_out(map, physical);
    const L2Tables *tables = &map->tables;
    const L2Indices at = address_l2_indices(map, physical);
    const uint32_t slices = map->partition_slices, sets = map->sets;
    return (L2Place){
        .slice = (uint16_t)address_wrap(at.piece % slices + tables->slice_starts[at.piece / slices],
                                        slices),
        .home = tables->homes[at.unit / 32] >> at.unit % 32 & 1,
        .set = address_wrap(at.line_in_slice % sets + tables->set_starts[at.line_in_slice / sets],
                            sets)};
}

typedef struct DramPlace {
    uint32_t channel, bank;  // Within the controller, and within the channel.
    uint64_t row_address;    // The same for all addresses of one row, and for no others.
} DramPlace;

// The first of the channels that a slice has to itself.
static inline uint32_t address_first_channel(const DramMap *map, unsigned slice) {
    return slice * map->slice_channels % map->channels;
}

// Two is the usual number, and as a constant it spares the division and part of the hash.
SPECIALISED uint32_t address_spread_channels(uint32_t row, uint32_t channels) {
    return channels == 2 ? (row + address_group_start(row / 2, 2)) % 2
                         : address_spread(row, channels);
}

// Where slices take turns evenly and a row lies within one, each slice has channels of its own,
// and its rows take turns on them. Otherwise rows fall at random. `physical` is a sector's.
SPECIALISED DramPlace address_dram_behind(const DramMap *map, uint64_t physical,
                                          uint32_t first_channel) {
    for (unsigned i = map->wide_masks.count; i-- > 0;)
        physical = min_u64(physical, physical ^ map->wide_masks.items[i]);
    const uint64_t row_address = physical & map->row_bits, hash = mix_bits(row_address);
    const uint32_t row = (uint32_t)(row_address >> map->row_shift);
    return (DramPlace){
        .channel = map->slice_channels
                       ? first_channel + address_spread_channels(row, map->slice_channels)
                       : (uint32_t)((hash >> 32) * map->channels >> 32),
        .bank = (uint32_t)((hash & UINT32_MAX) * map->banks >> 32),
        .row_address = row_address,
    };
}

DramPlace address_dram(const AddressMap *map, uint64_t physical);
// The row's number within its bank.
uint32_t address_dram_row(const AddressMap *map, DramPlace place);
