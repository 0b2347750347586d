#include "exec/memory/undo.h"

#include "exec/memory/regions.h"

enum { CHUNK_BYTES = 4096, MOST_CHUNKS = (192 << 20) / CHUNK_BYTES };
_Static_assert(CHUNK_BYTES <= 1 << SHARD_BITS, "a chunk is in one shard");

// The host provides its pages as they are touched.
typedef struct SavedChunks {
    char copies[MOST_CHUNKS][CHUNK_BYTES];
    char *origins[MOST_CHUNKS];
} SavedChunks;

Privacy privacy_of(const DeviceMemory *memory) {
    return (Privacy){.memory = memory_is_shared_with_host(memory) ? memory : NULL};
}

// The device's own memory has whole pages to itself.
bool privacy_holds(Privacy *privacy, const char *host) {
    const uintptr_t page = (uintptr_t)host >> MEMORY_PAGE_BITS;
    uintptr_t *known = &privacy->private_pages[page % COUNT_OF(privacy->private_pages)];
    if (!privacy->memory || *known == page) return true;
    VEC_FOR_EACH (item, &privacy->memory->regions) {
        const Region *region = *item;
        const uintptr_t start = (uintptr_t)region->host;
        if (region->kind != MEMORY_DEVICE && region->kind != MEMORY_VIRTUAL &&
            start >> MEMORY_PAGE_BITS <= page &&
            page <= (start + region->bytes - 1) >> MEMORY_PAGE_BITS)
            return false;
    }
    *known = page;
    return true;
}

bool undo_start(Undo *undo, const DeviceMemory *memory) {
    const Privacy privacy = privacy_of(memory);
    for (struct UndoShard *shard = undo->shards; shard < undo->shards + SHARDS; shard++) {
        map_clear(&shard->saved);
        shard->latest = NULL;
        shard->privacy = privacy;
    }
    undo->count = 0;
    if (!undo->chunks) undo->chunks = (SavedChunks *)host_pages_map(0, sizeof(SavedChunks), false);
    return undo->chunks;
}

static OUT_OF_LINE bool save_chunk(Undo *undo, struct UndoShard *shard, char *chunk) {
    uint64_t *is_saved = map_insert(&shard->saved, (uintptr_t)chunk);
    if (!is_saved) return false;
    if (!*is_saved) {
        if (!privacy_holds(&shard->privacy, chunk)) return false;
        const unsigned index = atomic_fetch_add(&undo->count, 1);
        if (index >= MOST_CHUNKS) return false;
        memcpy(undo->chunks->copies[index], chunk, CHUNK_BYTES);
        undo->chunks->origins[index] = chunk;
        *is_saved = true;
    }
    shard->latest = chunk;
    return true;
}

bool undo_save(Undo *undo, const char *host) {
    struct UndoShard *shard = &undo->shards[shard_of(host)];
    char *chunk = (char *)((uintptr_t)host & -(uintptr_t)CHUNK_BYTES);
    return chunk == shard->latest || save_chunk(undo, shard, chunk);
}

bool undo_save_places(Undo *undo, const Places *places, LaneMask lanes, unsigned width) {
    if (places->pattern != PATTERN_SCATTERED)
        return undo_save(undo, places_host(places, lowest_bit(lanes), width)) &&
               undo_save(undo, places_host(places, highest_bit(lanes), width));
    FOR_EACH_BIT (lane, lanes)
        if (!undo_save(undo, scattered_host(places, lane))) return false;
    return true;
}

double undo_share_used(const Undo *undo) { return (double)undo->count / MOST_CHUNKS; }

void undo_roll_back(const Undo *undo) {
    for (unsigned i = 0; i < min_u32(undo->count, MOST_CHUNKS); i++)
        memcpy(undo->chunks->origins[i], undo->chunks->copies[i], CHUNK_BYTES);
}

void undo_free(Undo *undo) {
    for (unsigned i = 0; i < SHARDS; i++) map_free(&undo->shards[i].saved);
    host_pages_unmap((char *)undo->chunks, sizeof(SavedChunks));
}
