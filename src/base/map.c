// Open addressing with linear probing, at most half full.
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

enum { FIRST_CAPACITY = 16 };

typedef struct MapEntry {
    uint64_t key_plus_one;  // Zero when the entry is free.
    uint64_t value;
} MapEntry;

static size_t home_of(const Map *map, uint64_t key) { return mix_bits(key) & (map->capacity - 1); }

static MapEntry *entry_for(const Map *map, uint64_t key) {
    size_t at = home_of(map, key);
    while (map->entries[at].key_plus_one && map->entries[at].key_plus_one != key + 1)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static bool map_grow(Map *map) {
    Map larger = {.capacity = max_u64(2 * map->capacity, FIRST_CAPACITY), .count = map->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const MapEntry entry = map->entries[i];
        if (entry.key_plus_one) *entry_for(&larger, entry.key_plus_one - 1) = entry;
    }
    free(map->entries);
    *map = larger;
    return true;
}

uint64_t *map_find(const Map *map, uint64_t key) {
    if (map->count == 0) return NULL;
    MapEntry *entry = entry_for(map, key);
    return entry->key_plus_one ? &entry->value : NULL;
}

uint64_t *map_insert(Map *map, uint64_t key) {
    if (2 * map->count >= map->capacity && !map_grow(map)) return NULL;
    MapEntry *entry = entry_for(map, key);
    if (!entry->key_plus_one) {
        *entry = (MapEntry){.key_plus_one = key + 1};
        map->count++;
    }
    return &entry->value;
}

// Later entries of the probe sequence move back into the hole, so no tombstones build up.
void map_remove(Map *map, uint64_t key) {
    if (!map_find(map, key)) return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry_for(map, key) - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].key_plus_one; at = (at + 1) & mask) {
        const size_t from_home = (at - home_of(map, map->entries[at].key_plus_one - 1)) & mask;
        if (from_home < ((at - hole) & mask)) continue;
        map->entries[hole] = map->entries[at];
        hole = at;
    }
    map->entries[hole] = (MapEntry){0};
    map->count--;
}

void map_clear(Map *map) {
    if (map->count) memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void map_free(Map *map) {
    free(map->entries);
    *map = (Map){0};
}

typedef struct NameEntry {
    const char *name;  // NULL when the entry is free.
    size_t length;
    uint64_t value;
} NameEntry;

static NameEntry *entry_named(const NameMap *map, const char *name, size_t length) {
    for (size_t at = hash_bytes(name, length);; at++) {
        NameEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->name) return entry;
        if (entry->length == length && memcmp(entry->name, name, length) == 0) return entry;
    }
}

static bool name_map_grow(NameMap *map) {
    NameMap larger = {.capacity = max_u64(2 * map->capacity, FIRST_CAPACITY), .count = map->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const NameEntry entry = map->entries[i];
        if (entry.name) *entry_named(&larger, entry.name, entry.length) = entry;
    }
    free(map->entries);
    *map = larger;
    return true;
}

uint64_t *name_map_find(const NameMap *map, const char *name, size_t length) {
    if (map->count == 0) return NULL;
    NameEntry *entry = entry_named(map, name, length);
    return entry->name ? &entry->value : NULL;
}

uint64_t *name_map_insert(NameMap *map, const char *name, size_t length) {
    if (2 * map->count >= map->capacity && !name_map_grow(map)) return NULL;
    NameEntry *entry = entry_named(map, name, length);
    if (!entry->name) {
        *entry = (NameEntry){.name = name, .length = length};
        map->count++;
    }
    return &entry->value;
}

void name_map_free(NameMap *map) {
    free(map->entries);
    *map = (NameMap){0};
}
