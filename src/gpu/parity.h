// Many parities of one address at once: bit i of the result is the parity under mask i.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Parity is linear, so each byte of the input contributes its own share to the XOR.
enum { PARITY_TABLES = 6 };

typedef struct Parities {
    uint32_t shares[PARITY_TABLES][256];
} Parities;

// Takes up to 32 masks of 48 bits.
static inline void parities_init(Parities *parities, const uint64_t *masks, size_t count) {
    for (unsigned table = 0; table < PARITY_TABLES; table++) {
        uint32_t *shares = parities->shares[table];
        shares[0] = 0;
        for (unsigned bit = 0; bit < 8; bit++) {
            uint32_t share = 0;
            for (size_t i = 0; i < count; i++)
                share |= (uint32_t)(masks[i] >> (8 * table + bit) & 1) << i;
            for (unsigned lower = 0; lower < 1U << bit; lower++)
                shares[1U << bit | lower] = shares[lower] ^ share;
        }
    }
}

static inline uint32_t parities_of(const Parities *parities, uint64_t x) {
    const uint32_t(*shares)[256] = parities->shares;
    return shares[0][x & 255] ^ shares[1][x >> 8 & 255] ^ shares[2][x >> 16 & 255] ^
           shares[3][x >> 24 & 255] ^ shares[4][x >> 32 & 255] ^ shares[5][x >> 40 & 255];
}
