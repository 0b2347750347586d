// The memory that kernels can address, and where its bytes are on the host.
//
// Addresses are the same in every run. A kernel reaches only what is mapped here: an unmapped page
// faults, and an overrun within a mapped page reads and writes its neighbours, as on a GPU.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { MEMORY_PAGE_BITS = 21, MEMORY_PAGE_BYTES = 1 << MEMORY_PAGE_BITS, MEMORY_ALIGNMENT = 512 };

typedef enum MemoryKind {
    MEMORY_DEVICE,      // The host cannot dereference it.
    MEMORY_MANAGED,     // Device memory that the host can.
    MEMORY_PINNED,      // Host memory.
    MEMORY_REGISTERED,  // The program's own host memory, from memory_register.
    MEMORY_VIRTUAL,     // Device memory, from memory_map.
} MemoryKind;

typedef struct Allocation {
    uint32_t id;  // For Access.allocation. They count up from 1 and are never used twice.
    MemoryKind kind;
    uint64_t address;  // What the memory path sees.
    // What the program sees. Where the host can dereference the memory and it could not be put at
    // `address`, this is `host` instead. Kernels and the functions below take either.
    uint64_t pointer;
    uint64_t bytes;
    char *host;
} Allocation;

typedef struct PageRange {
    uint64_t address, bytes;  // Multiples of MEMORY_PAGE_BYTES.
    bool host;                // Pinned or registered.
    uint64_t original;        // Where the same bytes are mapped already, or 0.
} PageRange;

// Hears of every change, modules' variables and the device heap included, but never while a
// warp runs. Any member may be NULL. If `mapped` fails, so does the allocation.
typedef struct MemoryListener {
    bool (*mapped)(void *context, const PageRange *pages, Error *error);
    void (*unmapped)(void *context, const PageRange *pages);
    void *context;
} MemoryListener;

typedef struct DeviceMemory DeviceMemory;

// Device allocations beyond `capacity` bytes fail with ERROR_NO_MEMORY. `listener` may be NULL.
DeviceMemory *memory_create(uint64_t capacity, const MemoryListener *listener, Error *error);
void memory_destroy(DeviceMemory *memory);
uint64_t memory_used_bytes(const DeviceMemory *memory);  // Of `capacity`, in whole pages.

// Device, managed or pinned memory, at least a byte, zeroed. The result lasts until it is freed.
const Allocation *memory_allocate(DeviceMemory *memory, MemoryKind kind, uint64_t bytes,
                                  Error *error);
// Lets kernels reach exactly these host bytes. An overlap with another allocation is ERROR_INPUT.
const Allocation *memory_register(DeviceMemory *memory, void *host, uint64_t bytes, Error *error);
// Frees, unregisters or unmaps it.
void memory_free(DeviceMemory *memory, const Allocation *allocation);

// The allocation that holds this byte, or NULL.
const Allocation *memory_find(const DeviceMemory *memory, uint64_t pointer);
// Where the byte at `pointer` is on the host, or NULL. `*bytes` gets how many from there on belong
// to the same allocation. A copy across adjacent virtual mappings goes on with another call.
char *memory_host(const DeviceMemory *memory, uint64_t pointer, uint64_t *bytes);
// Says that all these bytes from memory_host are about to be written, so may have huge pages.
void memory_will_fill(DeviceMemory *memory, char *host, uint64_t bytes);
// The same for the allocation at `pointer`, if there is one, and it is no larger than `most_bytes`
// or than twice the most that has been filled at once.
void memory_may_be_filled(DeviceMemory *memory, uint64_t pointer, uint64_t most_bytes);
// Whether any of it is managed, pinned or registered, so that the host can touch it unaided.
bool memory_is_shared_with_host(const DeviceMemory *memory);
// Whether it lies where device addresses are handed out, mapped or not, so is no ordinary pointer.
bool memory_is_device_address(uint64_t pointer);

// For the checks. Before the first allocation: each is to have this many unused bytes after it.
// Device memory that is freed then stays mapped and unused for a while.
void memory_set_guard(DeviceMemory *memory, uint32_t bytes);
// The allocation that is closest to the address, or NULL if none is within `reach`. It is slow.
const Allocation *memory_nearest(const DeviceMemory *memory, uint64_t address, uint64_t reach);
typedef void WriteWatcher(void *context, uint64_t pointer, uint64_t bytes);
void memory_watch_writes(DeviceMemory *memory, WriteWatcher *watcher, void *context);
// Whatever writes through memory_host says so here, an allocation at a time.
void memory_note_write(const DeviceMemory *memory, uint64_t pointer, uint64_t bytes);

// Virtual memory management. Sizes, offsets and alignments are multiples of MEMORY_PAGE_BYTES.
typedef struct Backing Backing;

// Addresses with nothing behind them, at `wanted` if that is not 0 and is free. 0 on failure.
uint64_t memory_reserve(DeviceMemory *memory, uint64_t bytes, uint64_t alignment, uint64_t wanted,
                        Error *error);
// Takes exactly what memory_reserve gave, once nothing is mapped there.
bool memory_unreserve(DeviceMemory *memory, uint64_t address, uint64_t bytes, Error *error);
Backing *memory_create_backing(DeviceMemory *memory, uint64_t bytes, Error *error);
// Its bytes last until their last mapping is freed too.
void memory_release_backing(DeviceMemory *memory, Backing *backing);
// Maps part of a backing, any number of times, at reserved addresses.
const Allocation *memory_map(DeviceMemory *memory, uint64_t address, uint64_t bytes,
                             Backing *backing, uint64_t offset, Error *error);
