// Hash tables from integers or strings to integers. Zero-initialise one to start it.
// They cannot be iterated, which keeps hash order out of every result.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Map {
    struct MapEntry *entries;
    size_t capacity, count;
} Map;

// Pointers to values last until the map next changes. Every key but UINT64_MAX is allowed.
uint64_t *map_find(const Map *map, uint64_t key);
// Adds the key with the value 0 if it is new. NULL when memory runs out.
uint64_t *map_insert(Map *map, uint64_t key);
void map_remove(Map *map, uint64_t key);
void map_clear(Map *map);
void map_free(Map *map);

// The caller keeps the names alive.
typedef struct NameMap {
    struct NameEntry *entries;
    size_t capacity, count;
} NameMap;

uint64_t *name_map_find(const NameMap *map, const char *name, size_t length);
uint64_t *name_map_insert(NameMap *map, const char *name, size_t length);
void name_map_free(NameMap *map);
