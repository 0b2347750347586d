// Growable arrays. Zero-initialise one, as in `VEC(int) numbers = {0};`, and vec_free it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define VEC(Type)        \
    struct {             \
        Type *items;     \
        size_t count;    \
        size_t capacity; \
    }

// `items` is the address of the array's pointer. On failure the array is as it was.
bool vec_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes);

// These two are false when memory runs out.
#define vec_reserve(vec, needed)    \
    ((needed) <= (vec)->capacity || \
     vec_grow(&(vec)->items, &(vec)->capacity, (needed), sizeof *(vec)->items))
#define vec_push(vec, ...)                 \
    (vec_reserve(vec, (vec)->count + 1) && \
     ((vec)->items[(vec)->count] = __VA_ARGS__, ++(vec)->count))

#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

// Runs the next statement with `item` pointing to each element.
#define VEC_FOR_EACH(item, vec)                          \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; ++(item))
