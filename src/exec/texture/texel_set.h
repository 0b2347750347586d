// The texels that one warp's texture instruction reads, as accesses for the memory path.
#pragma once

#include "exec/texture/sample.h"
#include "path/access.h"

enum { MAX_SET_SECTORS = MAX_SAMPLE_TEXELS * WARP_LANES };

// Set `count` and `repeats` to zero to start one.
typedef struct TexelSet {
    unsigned count, repeats;  // The second are look-ups of a sector that an earlier pass had.
    unsigned narrowest;       // The bytes of its smallest texel.
    uint64_t sectors[MAX_SET_SECTORS];
    uint32_t bytes[MAX_SET_SECTORS];  // A bit for each byte of the sector.
    uint8_t passes[MAX_SET_SECTORS];  // The latest to want it.
} TexelSet;

void texel_set_add(TexelSet *texels, uint8_t pass, uint64_t address, unsigned bytes);

// The texture unit fetches a sector once, however many texels it wants from it. So the accesses
// hold each sector once, in the narrowest pieces that make as few of them as can be.
// Each takes a row of `addresses`. Returns how many there are, at most MAX_SAMPLE_TEXELS.
unsigned texel_set_accesses(const TexelSet *texels, uint32_t allocation, Access *accesses,
                            uint64_t (*addresses)[WARP_LANES]);
