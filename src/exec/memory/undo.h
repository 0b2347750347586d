// What a launch has overwritten in global memory, so that it can be run again from its start.
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "exec/memory/memory.h"
#include "exec/memory/places.h"

// The host's addresses fall into shards, which threads may work on at the same time.
enum { SHARDS = 16, SHARD_BITS = 15 };

static inline unsigned shard_of(const char *host) {
    return (unsigned)(((uintptr_t)host >> SHARD_BITS) * 0x9e3779b97f4a7c15ULL >> 32) % SHARDS;
}

// Tells whether the program's own threads could see a write, which then cannot be put off or taken
// back. Its `memory` is NULL if they could see none.
typedef struct Privacy {
    const DeviceMemory *memory;
    uintptr_t private_pages[16];
} Privacy;

Privacy privacy_of(const DeviceMemory *memory);
bool privacy_holds(Privacy *privacy, const char *host);

// Zero-initialise one.
typedef struct Undo {
    struct UndoShard {
        _Alignas(HOST_CACHE_LINE) Map saved;
        const char *latest;
        Privacy privacy;
    } shards[SHARDS];
    struct SavedChunks *chunks;
    atomic_uint count;
} Undo;

// Forgets what it has saved. False when memory runs out.
bool undo_start(Undo *undo, const DeviceMemory *memory);
// These come before a write, the first for one within a line. False if it could not be undone.
bool undo_save(Undo *undo, const char *host);
bool undo_save_places(Undo *undo, const Places *places, LaneMask lanes, unsigned width);
// Of its room, from 0 to 1.
double undo_share_used(const Undo *undo);
void undo_roll_back(const Undo *undo);
void undo_free(Undo *undo);
