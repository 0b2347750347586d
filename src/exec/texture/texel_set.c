#include "exec/texture/texel_set.h"

#include "base/bits.h"

void texel_set_add(TexelSet *texels, uint8_t pass, uint64_t address, unsigned bytes) {
    const uint64_t sector = address - address % SECTOR_BYTES;
    const uint32_t mask = (uint32_t)(low_mask(bytes) << address % SECTOR_BYTES);
    texels->narrowest = texels->count ? min_u32(texels->narrowest, bytes) : bytes;
    // Neighbouring lanes mostly read neighbouring texels, so the search starts with the latest.
    for (unsigned i = texels->count; i-- > 0;) {
        if (texels->sectors[i] != sector) continue;
        texels->bytes[i] |= mask;
        texels->repeats += texels->passes[i] != pass;
        texels->passes[i] = pass;
        return;
    }
    texels->sectors[texels->count] = sector;
    texels->passes[texels->count] = pass;
    texels->bytes[texels->count++] = mask;
}

// A bit at the start of each piece of `width` bytes that has any of `bytes`.
static uint32_t pieces_of(uint32_t bytes, unsigned width) {
    for (unsigned shift = 1; shift < width; shift *= 2) bytes |= bytes >> shift;
    return bytes & (uint32_t)(UINT32_MAX / low_mask(width));
}

static unsigned count_pieces(const TexelSet *texels, unsigned width) {
    unsigned pieces = 0;
    for (unsigned i = 0; i < texels->count; i++)
        pieces += bit_count(pieces_of(texels->bytes[i], width));
    return pieces;
}

unsigned texel_set_accesses(const TexelSet *texels, uint32_t allocation, Access *accesses,
                            uint64_t (*addresses)[WARP_LANES]) {
    if (texels->count == 0) return 0;
    unsigned width = texels->narrowest, piece = 0;
    while (width < SECTOR_BYTES && count_pieces(texels, width) > WARP_LANES) width *= 2;
    for (unsigned i = 0; i < texels->count; i++) {
        FOR_EACH_BIT (offset, pieces_of(texels->bytes[i], width)) {
            addresses[piece / WARP_LANES][piece % WARP_LANES] = texels->sectors[i] + offset;
            piece++;
        }
    }
    const unsigned count = (unsigned)divide_up(piece, WARP_LANES);
    for (unsigned i = 0; i < count; i++)
        accesses[i] =
            (Access){.width = (uint8_t)width,
                     .policy.texture = true,
                     .lanes = (LaneMask)low_mask(min_u32(piece - i * WARP_LANES, WARP_LANES)),
                     .allocation = allocation,
                     .repeated_sectors = i ? 0 : texels->repeats,
                     .addresses = addresses[i]};
    return count;
}
