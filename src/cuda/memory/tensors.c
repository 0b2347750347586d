// All this only names rows of a report and helps memcheck, so a tensor for which the host has no
// memory left just counts for the allocation that it lies in.
#include "cuda/memory/tensors.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "cuda/core/forward.h"
#include "cuda/labels/labels.h"
#include "cuda/memory/blocks.h"
#include "cuda/memory/tensor_guards.h"
#include "cuda/queues/queues.h"
#include "exec/memory/parts.h"

struct TensorList {
    size_t count, guarded_count;  // Those with guards come first.
    const Allocation *parts[];
};

typedef VEC(const Allocation *) Parts;

// A loop makes the same tensors and lists again and again, so each is kept once, under its bytes.
static struct {
    Arena arena;
    NameMap known, lists;
    Parts live;  // By address.
    Parts found;
    Map guarded;  // A set of parts' ids.
} tensors;

// The index of the first live tensor that ends after the address.
static size_t place_of(uint64_t address) {
    size_t low = 0, high = tensors.live.count;
    while (low < high) {
        const Allocation *middle = tensors.live.items[(low + high) / 2];
        if (middle->address + middle->bytes <= address)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static const Allocation *live_at(uint64_t address) {
    const size_t place = place_of(address);
    const Allocation *part = place < tensors.live.count ? tensors.live.items[place] : NULL;
    return part && part->address <= address ? part : NULL;
}

static bool was_found(const Allocation *part) {
    VEC_FOR_EACH (found, &tensors.found)
        if (*found == part) return true;
    return false;
}

static size_t put_guarded_first(void) {
    const Allocation **parts = tensors.found.items;
    size_t count = 0;
    for (size_t i = 0; i < tensors.found.count; i++) {
        const Allocation *part = parts[i];
        if (!map_find(&tensors.guarded, part->id)) continue;
        parts[i] = parts[count];
        parts[count++] = part;
    }
    return count;
}

static const TensorList *keep_found(void) {
    const size_t guarded_count = put_guarded_first();
    const size_t bytes = tensors.found.count * sizeof *tensors.found.items;
    const uint64_t *known = name_map_find(&tensors.lists, (const char *)tensors.found.items, bytes);
    if (known) return (const TensorList *)(uintptr_t)*known;
    TensorList *list = arena_array(&tensors.arena, 1, sizeof *list + bytes);
    if (!list) return NULL;
    list->count = tensors.found.count;
    list->guarded_count = guarded_count;
    memcpy(list->parts, tensors.found.items, bytes);
    uint64_t *entry = name_map_insert(&tensors.lists, (const char *)list->parts, bytes);
    if (entry) *entry = (uintptr_t)list;
    return list;
}

const TensorList *tensors_among(const void *parameters, size_t bytes) {
    uint64_t word;
    tensors.found.count = 0;
    for (size_t at = 0; tensors.live.count && at + sizeof word <= bytes; at += sizeof word) {
        memcpy(&word, (const char *)parameters + at, sizeof word);
        const Allocation *part = live_at(word);
        if (part && !was_found(part) && !vec_push(&tensors.found, part)) break;
    }
    return tensors.found.count ? keep_found() : NULL;
}

void tensors_claim(const TensorList *list) {
    for (size_t i = 0; list && i < list->count; i++)
        memory_claim_part(device_memory(cuda.device), list->parts[i]);
}

const Allocation *const *tensors_guarded(const TensorList *list, size_t *count) {
    *count = list ? list->guarded_count : 0;
    return list ? list->parts : NULL;
}

// All that tells one tensor from another in a report.
typedef struct Identity {
    uint64_t address, bytes;
    bool is_guarded;
    char name[BLOCK_NAME_BYTES];
    Callers callers;
} Identity;

// Its block only holds its name, and is not in the list of the program's allocations.
static const Allocation *add_tensor(const Identity *identity) {
    const Allocation *part =
        memory_add_part(device_memory(cuda.device), identity->address, identity->bytes);
    Block model = {.allocation = part, .callers = identity->callers};
    memcpy(model.name, identity->name, sizeof model.name);
    Block *block = part ? arena_copy(&tensors.arena, &model, sizeof model) : NULL;
    if (!block || !table_put(&cuda.blocks, part->id, block)) return NULL;
    const char *key = arena_copy(&tensors.arena, identity, sizeof *identity);
    uint64_t *entry = key ? name_map_insert(&tensors.known, key, sizeof *identity) : NULL;
    if (entry) *entry = (uintptr_t)part;
    if (identity->is_guarded) map_insert(&tensors.guarded, part->id);
    return part;
}

static const Allocation *tensor_made_here(uint64_t address, uint64_t block_bytes) {
    const uint64_t exact_bytes = tensor_guards_take_size(block_bytes);
    Identity identity;
    memset(&identity, 0, sizeof identity);
    identity.address = address;
    identity.bytes = exact_bytes ? exact_bytes : block_bytes;
    identity.is_guarded = exact_bytes != 0;
    label_allocation(identity.name, sizeof identity.name);
    if (!identity.name[0]) callers_capture(&identity.callers);
    const uint64_t *known = name_map_find(&tensors.known, (const char *)&identity, sizeof identity);
    return known ? (const Allocation *)(uintptr_t)*known : add_tensor(&identity);
}

// Gives the place that they leave in the list.
static size_t forget_within(uint64_t address, uint64_t bytes) {
    Parts *live = &tensors.live;
    const size_t first = place_of(address);
    size_t end = first;
    while (end < live->count && live->items[end]->address < address + bytes) end++;
    if (end > first)
        memmove(live->items + first, live->items + end, (live->count - end) * sizeof *live->items);
    live->count -= end - first;
    return first;
}

// `bytes` is negative for a tensor that is freed.
static void note_tensor(uint64_t address, int64_t bytes) {
    LOCK();
    if (call.status || !cuda.device || !memory_is_device_address(address)) return;
    Parts *live = &tensors.live;
    const size_t place = forget_within(address, bytes > 0 ? (uint64_t)bytes : 1);
    const Allocation *part = bytes > 0 ? tensor_made_here(address, (uint64_t)bytes) : NULL;
    if (!part || !vec_reserve(live, live->count + 1)) return;
    memmove(live->items + place + 1, live->items + place, (live->count++ - place) * sizeof part);
    live->items[place] = part;
    // For kernels that find it through a pointer in memory.
    if (!queues.schedule.oldest) memory_claim_part(device_memory(cuda.device), part);
}

// c10::reportMemoryUsageToProfiler. PyTorch's allocators call it for each tensor, whether or not
// its profiler is on, and find this one first.
#define REPORT_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

enum { TORCH_CUDA = 1 };

typedef struct TorchDevice {
    int8_t type, index;
} TorchDevice;

typedef void Report(void *pointer, int64_t bytes, size_t allocated, size_t reserved,
                    TorchDevice device);

static Report *original;

static void find_original(void) {
    original = (Report *)dlsym(RTLD_NEXT, REPORT_SYMBOL);
    void *library = original ? NULL : dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
    if (library) original = (Report *)dlsym(library, REPORT_SYMBOL);
}

API Report report_memory_usage __asm__(REPORT_SYMBOL);

void report_memory_usage(void *pointer, int64_t bytes, size_t allocated, size_t reserved,
                         TorchDevice device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_original);
    if (device.type == TORCH_CUDA) note_tensor((uintptr_t)pointer, bytes);
    if (original) original(pointer, bytes, allocated, reserved, device);
}
