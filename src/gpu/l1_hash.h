// An L1's set function, where bit i of the set is the parity of the address under mask i.
#pragma once

#include "gpu/gpu.h"

// Parity is linear, so each part of a line's number contributes its own share to the XOR.
enum { L1_HASH_FIRST_BIT = 7, L1_HASH_PART_BITS = 11, L1_HASH_PARTS = 4 };

typedef struct L1Hash {
    uint16_t shares[L1_HASH_PARTS][1 << L1_HASH_PART_BITS];
} L1Hash;

static inline void l1_hash_init(L1Hash *hash, const GpuList *masks) {
    for (unsigned part = 0; part < L1_HASH_PARTS; part++) {
        uint16_t *shares = hash->shares[part];
        shares[0] = 0;
        for (unsigned bit = 0; bit < L1_HASH_PART_BITS; bit++) {
            const unsigned place = L1_HASH_FIRST_BIT + part * L1_HASH_PART_BITS + bit;
            unsigned share = 0;
            for (unsigned i = 0; i < masks->count; i++)
                share |= (masks->items[i] >> place & 1) << i;
            for (unsigned lower = 0; lower < 1U << bit; lower++)
                shares[1U << bit | lower] = (uint16_t)(shares[lower] ^ share);
        }
    }
}

static inline unsigned l1_hash_of(const L1Hash *hash, uint64_t address) {
    uint16_t set = 0;
#pragma GCC unroll 4
    for (unsigned part = 0; part < L1_HASH_PARTS; part++)
        set ^= hash->shares[part][address >> (L1_HASH_FIRST_BIT + part * L1_HASH_PART_BITS) &
                                  ((1U << L1_HASH_PART_BITS) - 1)];
    return set;
}
