// How kernels find device memory. A region is a run of addresses whose bytes are adjacent on the
// host: one large allocation, or a page of small ones.
#pragma once

#include "base/arena.h"
#include "base/bits.h"
#include "base/map.h"
#include "base/vec.h"
#include "exec/memory/memory.h"

// Far from where Linux and the sanitizers put anything.
#define DEVICE_BASE ((uint64_t)0x2000 << 32)
#define DEVICE_PAGES ((uint64_t)1 << 19)

// Measured on an H200: the driver takes addresses 32 MiB at a time, and the first 8 are its own. So
// a kernel can read just before the first allocation, unless that is too large for the rest.
enum { DRIVER_BYTES = 8 << 20, BESIDE_DRIVER_BYTES = 24 << 20 };

enum { PAGE_SLOTS = MEMORY_PAGE_BYTES / MEMORY_ALIGNMENT };

typedef struct Region {
    uint64_t address, bytes;
    char *host;
    uint64_t filter;      // One bit, which regions that may share bytes have in common.
    uint32_t allocation;  // Unless it is a shared page.
    uint32_t *slots;      // The allocation or part in each MEMORY_ALIGNMENT bytes, if they differ.

    MemoryKind kind;
    Backing *backing;
    uint64_t trusted_bytes;                             // That have huge pages, filled or not.
    bool is_dense;                                      // All of it has since been given them.
    uint32_t used_slots, first_free_slot, longest_gap;  // The last two are bounds.
} Region;

// Whole pages that are taken, by a region or a reservation.
typedef struct Span {
    uint64_t address, bytes;
    bool reserved;
} Span;

typedef VEC(Region *) Regions;

struct DeviceMemory {
    Region **pages;   // DEVICE_PAGES of them.
    VEC(Span) spans;  // In rising order.
    Regions regions;
    Regions shared_pages;
    Regions displaced;  // Those that programs know by their host addresses.
    Region driver;      // Just below DEVICE_BASE. No allocation is in it.
    VEC(Backing *) backings;
    Map allocations, parts;  // By id.
    Arena part_arena;
    uint32_t last_id;
    uint64_t capacity, used, trusted_bytes, largest_fill;
    MemoryListener listener;
    uint32_t guard_bytes;
    VEC(Allocation) quarantine;  // Freed, the oldest first, but not yet to be used again.
    uint64_t quarantined_bytes;
    WriteWatcher *write_watcher;
    void *watcher_context;
};

static inline bool region_holds(const Region *region, uint64_t address, uint64_t bytes) {
    return region && address - region->address < region->bytes &&
           bytes <= region->bytes - (address - region->address);
}

// The region of the address's page, which may not hold the address itself, or NULL.
static inline Region *region_near(const DeviceMemory *memory, uint64_t address) {
    const uint64_t page = (address - DEVICE_BASE) >> MEMORY_PAGE_BITS;
    return page < DEVICE_PAGES ? memory->pages[page] : NULL;
}

// The region that holds these bytes, or NULL. A host pointer becomes the memory path's address.
Region *region_find(const DeviceMemory *memory, uint64_t *address, uint64_t bytes);

static inline char *region_host(const Region *region, uint64_t address) {
    return region->host + (address - region->address);
}

static inline bool region_is_shared(const Region *region) {
    return region->slots && !region->allocation;
}

// What an access counts for, which may be a part.
static inline uint32_t region_allocation(const Region *region, uint64_t address) {
    return region->slots ? region->slots[(address - region->address) / MEMORY_ALIGNMENT]
                         : region->allocation;
}

// What memory.c and virtual_memory.c share.

// Takes free addresses, at `wanted` if it can. 0 on failure.
uint64_t span_take(DeviceMemory *memory, Span wanted, uint64_t alignment, Error *error);
// The span that holds the address, or NULL.
Span *span_at(const DeviceMemory *memory, uint64_t address);
void span_give_back(DeviceMemory *memory, uint64_t address);

// Zeroed pages that are touched lazily, at `wanted` if that is free. NULL on failure.
char *host_pages_map(uint64_t wanted, uint64_t bytes, bool huge);
void host_pages_make_huge(char *host, uint64_t bytes);
void host_pages_unmap(char *host, uint64_t bytes);

// Makes a copy of `model` reachable, and tells the listener.
Region *region_add(DeviceMemory *memory, const Region *model, uint64_t original, Error *error);
void region_remove(DeviceMemory *memory, Region *region);

// Records an allocation that lies in a region. On failure, a region left empty is released.
const Allocation *allocation_add(DeviceMemory *memory, Region *region, uint64_t address,
                                 uint64_t bytes, Error *error);
bool memory_charge(DeviceMemory *memory, uint64_t bytes, Error *error);
