#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

enum { FIRST_CHUNK_BYTES = 4 << 10, LARGEST_CHUNK_BYTES = 1 << 20 };

// Under a fuzzer each array has a chunk of its own, so that ASan sees a read past its end.
#ifdef FUZZING
enum { SHARES_CHUNKS = false };
#else
enum { SHARES_CHUNKS = true };
#endif

typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t capacity;
    alignas(max_align_t) char bytes[];
} ArenaChunk;

static bool add_chunk(Arena *arena, size_t needed) {
    const size_t usual = arena->newest ? 2 * arena->newest->capacity : FIRST_CHUNK_BYTES;
    const size_t capacity =
        SHARES_CHUNKS ? max_u64(min_u64(usual, LARGEST_CHUNK_BYTES), needed) : needed;
    ArenaChunk *chunk = calloc(1, sizeof *chunk + capacity);
    if (!chunk) return false;
    chunk->older = arena->newest;
    chunk->capacity = capacity;
    *arena = (Arena){.newest = chunk};
    return true;
}

void *arena_array(Arena *arena, size_t count, size_t item_bytes) {
    if (item_bytes != 0 && count > SIZE_MAX / 4 / item_bytes) return NULL;
    const size_t bytes = round_up(count * item_bytes, SHARES_CHUNKS ? alignof(max_align_t) : 1);
    const bool fits = arena->newest && bytes <= arena->newest->capacity - arena->used;
    if (!fits && !add_chunk(arena, bytes)) return NULL;
    void *memory = arena->newest->bytes + arena->used;
    arena->used += bytes;
    return memory;
}

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
    void *copy = arena_array(arena, bytes, 1);
    if (copy && bytes) memcpy(copy, source, bytes);
    return copy;
}

char *arena_substring(Arena *arena, const char *text, size_t length) {
    char *copy = arena_array(arena, length + 1, 1);
    if (copy && length) memcpy(copy, text, length);
    return copy;
}

char *arena_string(Arena *arena, const char *text) {
    return arena_substring(arena, text, strlen(text));
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : arena_array(arena, (size_t)length + 1, 1);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(Arena *arena) {
    for (ArenaChunk *chunk = arena->newest, *older; chunk; chunk = older) {
        older = chunk->older;
        free(chunk);
    }
    *arena = (Arena){0};
}
