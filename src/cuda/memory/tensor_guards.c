// For memcheck, PyTorch's allocator is asked for more than each tensor needs, so that an overrun
// lands in bytes that belong to no other.
#include "cuda/memory/tensor_guards.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/sanitizer/sanitizer.h"
#include "cuda/core/forward.h"
#include "device/settings.h"

// c10::cuda::CUDACachingAllocator::allocator, which points to a c10::Allocator. Of that class's
// virtual functions, `allocate` comes first after the two destructors.
#define ALLOCATOR_SYMBOL "_ZN3c104cuda20CUDACachingAllocator9allocatorE"
enum { ALLOCATE_SLOT = 2 };

// c10::DataPtr, which is returned in memory.
typedef struct DataPointer {
    void *data, *deleter, *context;
    int8_t device[2];
} DataPointer;

typedef DataPointer Allocate(void *allocator, size_t bytes);

static Allocate *original;
static _Thread_local size_t wanted_bytes;

static DataPointer allocate_with_guard(void *allocator, size_t bytes) {
    wanted_bytes = bytes <= SIZE_MAX - GUARD_BYTES ? bytes : 0;
    return original(allocator, bytes + (wanted_bytes ? GUARD_BYTES : 0));
}

uint64_t tensor_guards_take_size(uint64_t block_bytes) {
    const uint64_t bytes = wanted_bytes;
    wanted_bytes = 0;
    return bytes + GUARD_BYTES <= block_bytes ? bytes : 0;
}

static bool checks_memory(void) {
    Settings settings;
    Arena arena = {0};
    Error ignored;
    const bool checks =
        settings_inherit(&settings, &arena, &ignored) && settings.checks >> CHECK_MEMORY & 1;
    arena_free(&arena);
    return checks;
}

// For the Python adapter. False if memcheck wants guards, and this PyTorch cannot be given them.
API bool waystationGuardTensors(void) {
    if (original || !checks_memory()) return true;
    void *library = dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    Allocate ****allocator = library ? dlsym(library, ALLOCATOR_SYMBOL) : NULL;
    if (!allocator || !*allocator) return false;
    Allocate **slot = **allocator + ALLOCATE_SLOT;
    const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    if (mprotect((void *)((uintptr_t)slot & -page_bytes), page_bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    original = *slot;
    *slot = allocate_with_guard;
    return true;
}
