#include "exec/memory/memory.h"

#include <string.h>

#include "exec/memory/regions.h"

enum { LARGEST_SMALL_BYTES = MEMORY_PAGE_BYTES / 2, HOST_PAGE_BYTES = 4096 };
// Huge pages make the host faster, but one touched byte takes a whole one. So only this much gets
// them on trust, and the rest when it is filled.
enum { TRUSTED_BYTES = 192 << 20 };
enum { QUARANTINE_BYTES = 64 << 20, QUARANTINE_COUNT = 1024 };

static void shrink_quarantine(DeviceMemory *memory, size_t count, uint64_t bytes);

DeviceMemory *memory_create(uint64_t capacity, const MemoryListener *listener, Error *error) {
    DeviceMemory *memory = calloc(1, sizeof *memory);
    Region **pages = (Region **)host_pages_map(0, DEVICE_PAGES * sizeof *pages, false);
    char *driver = host_pages_map(0, DRIVER_BYTES, false);
    if (!memory || !pages || !driver) {
        free(memory);
        host_pages_unmap(driver, DRIVER_BYTES);
        host_pages_unmap((char *)pages, DEVICE_PAGES * sizeof *pages);
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *memory = (DeviceMemory){.pages = pages,
                             .capacity = capacity,
                             .driver = {.address = DEVICE_BASE - DRIVER_BYTES,
                                        .bytes = DRIVER_BYTES,
                                        .host = driver,
                                        .filter = 1}};
    if (listener) memory->listener = *listener;
    return memory;
}

static Allocation *allocation_of(const DeviceMemory *memory, uint32_t id) {
    const uint64_t *found = map_find(&memory->allocations, id);
    return found ? (Allocation *)(uintptr_t)*found : NULL;
}

void memory_destroy(DeviceMemory *memory) {
    if (!memory) return;
    memory->listener = (MemoryListener){0};
    for (uint32_t id = memory->last_id; memory->allocations.count > 0; id--) {
        const Allocation *allocation = allocation_of(memory, id);
        if (allocation) memory_free(memory, allocation);
    }
    shrink_quarantine(memory, 0, 0);
    vec_free(&memory->quarantine);
    while (memory->backings.count > 0) memory_release_backing(memory, vec_last(&memory->backings));
    host_pages_unmap((char *)memory->pages, DEVICE_PAGES * sizeof *memory->pages);
    host_pages_unmap(memory->driver.host, DRIVER_BYTES);
    vec_free(&memory->spans);
    vec_free(&memory->regions);
    vec_free(&memory->shared_pages);
    vec_free(&memory->displaced);
    vec_free(&memory->backings);
    map_free(&memory->allocations);
    map_free(&memory->parts);
    arena_free(&memory->part_arena);
    free(memory);
}

uint64_t memory_used_bytes(const DeviceMemory *memory) { return memory->used; }

bool memory_charge(DeviceMemory *memory, uint64_t bytes, Error *error) {
    if (bytes > memory->capacity - memory->used) shrink_quarantine(memory, 0, 0);
    if (bytes > memory->capacity - memory->used)
        return error_set(error, ERROR_NO_MEMORY, "out of device memory");
    memory->used += bytes;
    return true;
}

// Gives back what a region holds, whether or not it was ever added.
static void release_contents(DeviceMemory *memory, const Region *region) {
    free(region->slots);
    if (region->kind == MEMORY_VIRTUAL) {
        memory_release_backing(memory, region->backing);
        return;
    }
    if (region->kind == MEMORY_DEVICE || region->kind == MEMORY_MANAGED)
        memory->used -= region->bytes;
    memory->trusted_bytes -= region->trusted_bytes;
    if (region->kind != MEMORY_REGISTERED) host_pages_unmap(region->host, region->bytes);
    if (region->address) span_give_back(memory, region->address);
}

static void release_region(DeviceMemory *memory, Region *region) {
    const Region contents = *region;
    region_remove(memory, region);
    release_contents(memory, &contents);
}

static Region *new_region(DeviceMemory *memory, MemoryKind kind, uint64_t bytes, bool shared,
                          Error *error) {
    if (kind != MEMORY_PINNED && !memory_charge(memory, bytes, error)) return NULL;
    Region model = {.bytes = bytes, .kind = kind, .longest_gap = PAGE_SLOTS};
    Region *region = NULL;
    model.address = span_take(memory, (Span){.bytes = bytes}, MEMORY_PAGE_BYTES, error);
    if (model.address) {
        model.host = host_pages_map(kind == MEMORY_DEVICE ? 0 : model.address, bytes, false);
        model.trusted_bytes =
            model.host ? min_u64(bytes, TRUSTED_BYTES - memory->trusted_bytes) : 0;
        memory->trusted_bytes += model.trusted_bytes;
        host_pages_make_huge(model.host, model.trusted_bytes);
        model.slots = shared ? calloc(PAGE_SLOTS, sizeof *model.slots) : NULL;
        if (model.host && (model.slots || !shared))
            region = region_add(memory, &model, 0, error);
        else
            error_format(error, ERROR_NO_MEMORY, "out of memory");
    }
    if (!region) release_contents(memory, &model);
    return region;
}

static uint32_t slots_for(const DeviceMemory *memory, uint64_t bytes) {
    return (uint32_t)divide_up(bytes + memory->guard_bytes, MEMORY_ALIGNMENT);
}

static void fill_slots(const DeviceMemory *memory, Region *page, const Allocation *allocation,
                       uint32_t id) {
    const uint32_t first = (uint32_t)((allocation->address - page->address) / MEMORY_ALIGNMENT);
    const uint32_t count = slots_for(memory, allocation->bytes);
    for (uint32_t i = 0; i < count; i++) page->slots[first + i] = id;
    if (id) {
        page->used_slots += count;
        if (page->first_free_slot == first) page->first_free_slot += count;
    } else {
        page->used_slots -= count;
        page->first_free_slot = min_u32(page->first_free_slot, first);
        page->longest_gap = PAGE_SLOTS;
    }
}

const Allocation *allocation_add(DeviceMemory *memory, Region *region, uint64_t address,
                                 uint64_t bytes, Error *error) {
    Allocation *allocation = malloc(sizeof *allocation);
    uint64_t *entry = allocation ? map_insert(&memory->allocations, memory->last_id + 1ULL) : NULL;
    if (!entry) {
        free(allocation);
        if (region->used_slots == 0) release_region(memory, region);
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    char *host = region_host(region, address);
    const bool device_only = region->kind == MEMORY_DEVICE || region->kind == MEMORY_VIRTUAL;
    *allocation = (Allocation){++memory->last_id,
                               region->kind,
                               address,
                               device_only ? address : (uintptr_t)host,
                               bytes,
                               host};
    *entry = (uintptr_t)allocation;
    if (region->slots)
        fill_slots(memory, region, allocation, allocation->id);
    else
        region->allocation = allocation->id;
    return allocation;
}

// The first of `count` free slots in a row, or PAGE_SLOTS.
static uint32_t find_slots(Region *page, uint32_t count) {
    if (count > page->longest_gap) return PAGE_SLOTS;
    for (uint32_t slot = page->first_free_slot, gap = 0; slot < PAGE_SLOTS; slot++) {
        gap = page->slots[slot] ? 0 : gap + 1;
        if (gap == count) return slot + 1 - count;
    }
    page->longest_gap = count - 1;
    return PAGE_SLOTS;
}

static const Allocation *allocate_small(DeviceMemory *memory, MemoryKind kind, uint64_t bytes,
                                        Error *error) {
    const uint32_t count = slots_for(memory, bytes);
    VEC_FOR_EACH (page, &memory->shared_pages) {
        const uint32_t slot = (*page)->kind == kind ? find_slots(*page, count) : PAGE_SLOTS;
        if (slot == PAGE_SLOTS) continue;
        const uint64_t address = (*page)->address + (uint64_t)slot * MEMORY_ALIGNMENT;
        memset(region_host(*page, address), 0, bytes);
        return allocation_add(memory, *page, address, bytes, error);
    }
    Region *page = new_region(memory, kind, MEMORY_PAGE_BYTES, true, error);
    return page ? allocation_add(memory, page, page->address, bytes, error) : NULL;
}

const Allocation *memory_allocate(DeviceMemory *memory, MemoryKind kind, uint64_t bytes,
                                  Error *error) {
    bytes = max_u64(bytes, 1);
    if (bytes <= LARGEST_SMALL_BYTES) return allocate_small(memory, kind, bytes, error);
    const uint64_t whole =
        round_up(min_u64(bytes, UINT64_MAX / 2) + memory->guard_bytes, MEMORY_PAGE_BYTES);
    Region *region = new_region(memory, kind, whole, false, error);
    return region ? allocation_add(memory, region, region->address, bytes, error) : NULL;
}

static bool overlaps_another(const DeviceMemory *memory, uintptr_t host, uint64_t bytes) {
    VEC_FOR_EACH (region, &memory->regions) {
        const uintptr_t start = (uintptr_t)(*region)->host;
        if (host < start + (*region)->bytes && start < host + bytes) return true;
    }
    return memory_is_device_address(host);
}

const Allocation *memory_register(DeviceMemory *memory, void *host, uint64_t bytes, Error *error) {
    if (bytes == 0 || bytes > UINT64_MAX / 2 || overlaps_another(memory, (uintptr_t)host, bytes)) {
        error_format(error, ERROR_INPUT, "the host range is empty or is mapped already");
        return NULL;
    }
    const uint64_t offset = (uintptr_t)host % HOST_PAGE_BYTES;
    const Span span = {.bytes = round_up(offset + bytes, MEMORY_PAGE_BYTES)};
    const uint64_t start = span_take(memory, span, MEMORY_PAGE_BYTES, error);
    if (!start) return NULL;
    const Region model = {
        .address = start + offset, .bytes = bytes, .host = host, .kind = MEMORY_REGISTERED};
    Region *region = region_add(memory, &model, 0, error);
    if (region) return allocation_add(memory, region, region->address, bytes, error);
    release_contents(memory, &model);
    return NULL;
}

static void give_back(DeviceMemory *memory, const Allocation *allocation) {
    Region *region = region_near(memory, allocation->address);
    if (region_is_shared(region)) fill_slots(memory, region, allocation, 0);
    if (region->used_slots == 0) release_region(memory, region);
}

static void shrink_quarantine(DeviceMemory *memory, size_t count, uint64_t bytes) {
    while (memory->quarantine.count > count || memory->quarantined_bytes > bytes) {
        Allocation *oldest = memory->quarantine.items;
        give_back(memory, oldest);
        memory->quarantined_bytes -= oldest->bytes;
        memmove(oldest, oldest + 1, --memory->quarantine.count * sizeof *oldest);
    }
}

static bool quarantine(DeviceMemory *memory, const Allocation *allocation) {
    if (!memory->guard_bytes || allocation->kind != MEMORY_DEVICE ||
        allocation->bytes > QUARANTINE_BYTES || !vec_push(&memory->quarantine, *allocation))
        return false;
    memory->quarantined_bytes += allocation->bytes;
    shrink_quarantine(memory, QUARANTINE_COUNT, QUARANTINE_BYTES);
    return true;
}

void memory_free(DeviceMemory *memory, const Allocation *allocation) {
    if (!allocation) return;
    if (!quarantine(memory, allocation)) give_back(memory, allocation);
    Allocation *owned = allocation_of(memory, allocation->id);
    map_remove(&memory->allocations, allocation->id);
    free(owned);
}

// `*pointer` becomes the memory path's address.
static const Allocation *find_allocation(const DeviceMemory *memory, uint64_t *pointer) {
    const Region *region = region_find(memory, pointer, 1);
    if (!region) return NULL;
    const Allocation *allocation =
        allocation_of(memory, region->allocation ?: region_allocation(region, *pointer));
    return allocation && *pointer - allocation->address < allocation->bytes ? allocation : NULL;
}

const Allocation *memory_find(const DeviceMemory *memory, uint64_t pointer) {
    return find_allocation(memory, &pointer);
}

void memory_set_guard(DeviceMemory *memory, uint32_t bytes) { memory->guard_bytes = bytes; }

const Allocation *memory_nearest(const DeviceMemory *memory, uint64_t address, uint64_t reach) {
    const Allocation *nearest = NULL;
    for (uint32_t id = memory->last_id; id > 0; id--) {
        const Allocation *each = allocation_of(memory, id);
        if (!each) continue;
        const uint64_t end = each->address + each->bytes;
        const uint64_t distance =
            address < each->address ? each->address - address : address - min_u64(address, end);
        if (distance > reach) continue;
        nearest = each;
        reach = distance;
    }
    return nearest;
}

void memory_watch_writes(DeviceMemory *memory, WriteWatcher *watcher, void *context) {
    memory->write_watcher = watcher;
    memory->watcher_context = context;
}

void memory_note_write(const DeviceMemory *memory, uint64_t pointer, uint64_t bytes) {
    if (memory->write_watcher) memory->write_watcher(memory->watcher_context, pointer, bytes);
}

char *memory_host(const DeviceMemory *memory, uint64_t pointer, uint64_t *bytes) {
    const Allocation *allocation = find_allocation(memory, &pointer);
    *bytes = allocation ? allocation->address + allocation->bytes - pointer : 0;
    return allocation ? allocation->host + (pointer - allocation->address) : NULL;
}
