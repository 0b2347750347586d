// Memory that is freed all at once. Zero-initialise an Arena to start one.
#pragma once

#include <stddef.h>

typedef struct Arena {
    struct ArenaChunk *newest;
    size_t used;  // Of the newest chunk.
} Arena;

// All of these return NULL when memory runs out. Memory is zeroed and aligned for any scalar.
void *arena_array(Arena *arena, size_t count, size_t item_bytes);
void *arena_copy(Arena *arena, const void *source, size_t bytes);
char *arena_string(Arena *arena, const char *text);
char *arena_substring(Arena *arena, const char *text, size_t length);
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define arena_new(arena, Type, count) ((Type *)arena_array(arena, count, sizeof(Type)))

void arena_free(Arena *arena);
