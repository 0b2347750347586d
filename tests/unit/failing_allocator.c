// The linker routes the project's allocations here, so that tests can make them fail.
#include "unit.h"

static long allocations_left = -1;

void fail_allocation_after(long count) { allocations_left = count; }

static bool may_allocate(void) {
    if (allocations_left == 0) return false;
    if (allocations_left > 0) allocations_left--;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);

void *__wrap_malloc(size_t bytes) { return may_allocate() ? __real_malloc(bytes) : NULL; }

void *__wrap_calloc(size_t count, size_t bytes) {
    return may_allocate() ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *memory, size_t bytes) {
    return may_allocate() ? __real_realloc(memory, bytes) : NULL;
}
// NOLINTEND(bugprone-reserved-identifier)
