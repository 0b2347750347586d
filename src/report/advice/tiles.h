// Reads from the source how the shared array that a line uses is laid out.
#pragma once

#include "profile/profile.h"

typedef enum TileShape {
    TILE_UNKNOWN,  // Or it has one dimension.
    TILE_PLAIN,
    TILE_PADDED,  // Its rows have room to spare, as in tile[32][33] or tile[N][N + 1].
} TileShape;

TileShape tile_shape_at(const Profile *profile, const SourcePlace *place);
