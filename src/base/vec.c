#include "base/vec.h"

#include <stdint.h>
#include <string.h>

bool vec_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (needed > SIZE_MAX / 2 / item_bytes) return false;
    size_t larger = *capacity ? 2 * *capacity : 8;
    if (larger < needed) larger = needed;

    void *array = NULL;
    memcpy(&array, items, sizeof array);
    array = realloc(array, larger * item_bytes);
    if (!array) return false;
    memcpy(items, &array, sizeof array);
    *capacity = larger;
    return true;
}
