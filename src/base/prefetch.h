// A simulated chip is far larger than the host's caches, and a miss there costs as much as thirty
// lines that were asked for in time. But a host may drop what is asked for while a hundred lines
// are on their way, so long lists must be paced.
#pragma once

#include <stddef.h>

enum { HOST_CACHE_LINE = 64 };

// The widest vector that the file is being compiled for.
#if defined(__AVX512F__)
#define HOST_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define HOST_VECTOR_BYTES 32
#else
#define HOST_VECTOR_BYTES 16
#endif

static inline void prefetch_line(const void *at) {
    __builtin_prefetch(at);
    __asm__ volatile("");  // Or the compiler drops a loop that has no effect it knows of.
}

// `start` is at the start of a line.
static inline void prefetch_bytes(const void *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += HOST_CACHE_LINE)
        prefetch_line((const char *)start + offset);
}

// Two of the host's lines, in a list of what to ask for later. The memory need not be there.
typedef const char *Piece;
enum { PIECE_BYTES = 2 * HOST_CACHE_LINE };

static inline void prefetch_piece(Piece piece) {
    __builtin_prefetch(piece);
    __builtin_prefetch(piece + HOST_CACHE_LINE);
}

// `bytes` is not 0. Returns the new end of the list.
static inline Piece *pieces_add(Piece *next, const void *start, size_t bytes) {
    size_t offset = 0;
    do *next++ = (Piece)start + offset;
    while ((offset += PIECE_BYTES) < bytes);
    return next;
}
