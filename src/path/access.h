// One warp's access to one memory space: what enters the memory path.
#pragma once

#include <stdbool.h>

#include "base/bits.h"
#include "base/warp.h"

typedef enum Space { SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_CONSTANT } Space;

typedef enum AccessOp {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,     // Returns a value.
    ACCESS_REDUCTION,  // An atomic whose result nothing reads.
    ACCESS_PREFETCH,   // Into L1, or into L2 alone with `bypass_l1`.
    ACCESS_DISCARD,    // Drops a line from L2 without writing it back.
} AccessOp;

static inline bool returns_data(AccessOp op) { return op == ACCESS_LOAD || op == ACCESS_ATOMIC; }
static inline bool carries_data(AccessOp op) {
    return op == ACCESS_STORE || op == ACCESS_ATOMIC || op == ACCESS_REDUCTION;
}

typedef enum Eviction {
    EVICT_NORMAL,
    EVICT_FIRST,
    EVICT_LAST,
    EVICT_UNCHANGED,
    EVICT_NO_ALLOCATE,
    EVICT_DEMOTE,  // Normal, and no longer kept by an earlier EVICT_LAST.
} Eviction;

// What cache operators, eviction priorities and scopes come down to.
typedef struct CachePolicy {
    uint8_t bypass_l1 : 1;                     // .cg, .cv, .volatile, and GPU or system scope.
    uint8_t write_through : 1;                 // st.wt: L2 passes the data straight on.
    uint8_t texture : 1;                       // Through the texture unit, which ncu counts apart.
    uint8_t is_float : 1;                      // An atomic that adds floating-point numbers.
    uint8_t l2_prefetch_sectors : 4;           // .L2::64B is 2, .L2::128B is 4 and .L2::256B is 8.
    uint8_t l1_eviction : 4, l2_eviction : 4;  // Eviction.
} CachePolicy;

typedef enum Pattern {
    PATTERN_SCATTERED,   // Lane i is at addresses[i].
    PATTERN_CONTIGUOUS,  // Lane i is at base + i * width, whether or not lane 0 is active.
    PATTERN_BROADCAST,   // Every active lane is at base.
    PATTERN_RANGE,       // A bulk copy of `range_bytes` from base, with no lanes.
} Pattern;

#define NO_ALLOCATION 0U

// Global addresses are virtual. Shared ones are offsets in the block's memory, local ones offsets
// in the thread's, and constant ones offsets in the bank. Each is a multiple of `width`.
typedef struct Access {
    uint8_t space;    // Space.
    uint8_t op;       // AccessOp.
    uint8_t pattern;  // Pattern. Scattered is always right; the others are faster.
    uint8_t width;    // Bytes a lane: 1, 2, 4, 8, 16 or 32.
    CachePolicy policy;
    bool merges_lanes : 1;  // Of a shared atomic: lanes at one address count as one.
    bool spins : 1;         // Of a shared atomic: it is the swap in a loop that stands for another.
    bool is_generic : 1;    // The instruction names no space.
    bool is_parameter : 1;  // Of a constant: the instruction names the bank of the parameters.
    bool is_remote;         // To the shared memory of another block of the cluster.
    LaneMask lanes;         // Never zero.
    // If it is scattered, any lanes that are in the line of the lane before them, at its address
    // or just after its bytes. None is always right; more is faster.
    LaneMask joins;
    uint32_t allocation;  // The id of the one that the first active lane touches.
    union {
        uint32_t range_bytes;
        uint32_t repeated_sectors;  // That a texture's later lanes look up again, and hit.
    };
    uint64_t base;
    const uint64_t *addresses;  // WARP_LANES of them. Those of inactive lanes mean nothing.
} Access;

static inline uint64_t access_address(const Access *access, unsigned lane) {
    if (access->pattern == PATTERN_SCATTERED) return access->addresses[lane];
    return access->base +
           (access->pattern == PATTERN_CONTIGUOUS ? (uint64_t)lane * access->width : 0);
}

// Adjacent lanes that touch adjacent bytes of one line, from `start` up to `end`.
typedef struct Stretch {
    LaneMask lanes;
    uint64_t start, end;
} Stretch;

// Takes the first stretch out of `lanes`, which are some of the access's.
static inline Stretch access_take_stretch(const Access *access, LaneMask *lanes) {
    const unsigned first = lowest_bit(*lanes);
    const unsigned last = first + lowest_bit(~((uint64_t)(access->joins & *lanes) >> first >> 1));
    const LaneMask taken = *lanes & ((2U << last) - 1);
    *lanes ^= taken;
    return (Stretch){taken, access_address(access, first),
                     access_address(access, last) + access->width};
}
