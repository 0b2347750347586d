#include "base/host_pages.h"

#include <sys/mman.h>

void *host_pages_allocate(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint: without it things are slower, not wrong.
    return memory;
}

void host_pages_free(void *memory, size_t bytes) {
    if (memory) munmap(memory, bytes);
}
