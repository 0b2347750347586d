#include "exec/memory/regions.h"

#include <string.h>
#include <sys/mman.h>

static const uint64_t device_end = DEVICE_BASE + DEVICE_PAGES * MEMORY_PAGE_BYTES;

bool memory_is_device_address(uint64_t pointer) {
    return pointer >= DEVICE_BASE && pointer < device_end;
}

// The index of the first span that ends after the address.
static size_t span_index(const DeviceMemory *memory, uint64_t address) {
    size_t low = 0, high = memory->spans.count;
    while (low < high) {
        const Span *middle = &memory->spans.items[(low + high) / 2];
        if (middle->address + middle->bytes <= address)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

Span *span_at(const DeviceMemory *memory, uint64_t address) {
    const size_t index = span_index(memory, address);
    if (index == memory->spans.count || memory->spans.items[index].address > address) return NULL;
    return &memory->spans.items[index];
}

// The lowest free place from `start` on, or 0.
static uint64_t first_fit(const DeviceMemory *memory, uint64_t start, uint64_t bytes,
                          uint64_t alignment) {
    start = round_up(start, alignment);
    for (size_t i = span_index(memory, start); i < memory->spans.count; i++) {
        const Span *span = &memory->spans.items[i];
        if (span->address >= start + bytes) break;
        start = round_up(span->address + span->bytes, alignment);
    }
    return start + bytes <= device_end ? start : 0;
}

uint64_t span_take(DeviceMemory *memory, Span wanted, uint64_t alignment, Error *error) {
    uint64_t address = 0;
    if (wanted.bytes <= device_end - DEVICE_BASE && alignment <= device_end - DEVICE_BASE) {
        if (memory_is_device_address(wanted.address))
            address = first_fit(memory, wanted.address, wanted.bytes, alignment);
        if (!address) address = first_fit(memory, DEVICE_BASE, wanted.bytes, alignment);
    }
    if (!address || !vec_reserve(&memory->spans, memory->spans.count + 1)) {
        error_format(error, ERROR_NO_MEMORY, "out of device addresses");
        return 0;
    }
    const size_t index = span_index(memory, address);
    Span *at = &memory->spans.items[index];
    memmove(at + 1, at, (memory->spans.count++ - index) * sizeof *at);
    *at = (Span){address, wanted.bytes, wanted.reserved};
    return address;
}

void span_give_back(DeviceMemory *memory, uint64_t address) {
    const size_t index = span_index(memory, address);
    Span *at = &memory->spans.items[index];
    memmove(at, at + 1, (--memory->spans.count - index) * sizeof *at);
}

char *host_pages_map(uint64_t wanted, uint64_t bytes, bool huge) {
    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    // One page to spare lets it start on a huge page's boundary.
    const uint64_t mapped = bytes + MEMORY_PAGE_BYTES;
    char *start =
        wanted ? mmap((void *)(uintptr_t)wanted, bytes, access, flags, -1, 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
        char *loose = mmap(NULL, mapped, access, flags, -1, 0);
        if (loose == MAP_FAILED) return NULL;
        start = loose + (-(uintptr_t)loose & (MEMORY_PAGE_BYTES - 1));
        if (start > loose) munmap(loose, (size_t)(start - loose));
        munmap(start + bytes, (size_t)(loose + mapped - (start + bytes)));
    }
    madvise(start, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start;
}

void host_pages_make_huge(char *host, uint64_t bytes) {
    const uint64_t skipped = -(uintptr_t)host % MEMORY_PAGE_BYTES;
    if (bytes >= skipped + MEMORY_PAGE_BYTES)
        madvise(host + skipped, (bytes - skipped) & -(uint64_t)MEMORY_PAGE_BYTES, MADV_HUGEPAGE);
}

void memory_will_fill(DeviceMemory *memory, char *host, uint64_t bytes) {
    memory->largest_fill = max_u64(memory->largest_fill, bytes);
    host_pages_make_huge(host, bytes);
}

void memory_may_be_filled(DeviceMemory *memory, uint64_t pointer, uint64_t most_bytes) {
    Region *region = region_near(memory, pointer);
    if (!region || region->kind != MEMORY_DEVICE || region->is_dense ||
        region->trusted_bytes == region->bytes ||
        region->bytes > max_u64(most_bytes, 2 * memory->largest_fill))
        return;
    region->is_dense = true;
    host_pages_make_huge(region->host, region->bytes);
}

void host_pages_unmap(char *host, uint64_t bytes) {
    if (host) munmap(host, bytes);
}

static PageRange pages_of(const Region *region) {
    const uint64_t start = region->address & ~(uint64_t)(MEMORY_PAGE_BYTES - 1);
    return (PageRange){
        .address = start,
        .bytes = round_up(region->address + region->bytes, MEMORY_PAGE_BYTES) - start,
        .host = region->kind == MEMORY_PINNED || region->kind == MEMORY_REGISTERED};
}

static void point_pages(DeviceMemory *memory, PageRange pages, Region *region) {
    Region **first = &memory->pages[(pages.address - DEVICE_BASE) >> MEMORY_PAGE_BITS];
    for (uint64_t i = 0; i < pages.bytes >> MEMORY_PAGE_BITS; i++) first[i] = region;
}

bool memory_is_shared_with_host(const DeviceMemory *memory) {
    VEC_FOR_EACH (region, &memory->regions)
        if ((*region)->kind != MEMORY_DEVICE && (*region)->kind != MEMORY_VIRTUAL) return true;
    return false;
}

static bool is_displaced(const Region *region) {
    return region->kind != MEMORY_DEVICE && region->kind != MEMORY_VIRTUAL &&
           (uintptr_t)region->host != region->address;
}

Region *region_add(DeviceMemory *memory, const Region *model, uint64_t original, Error *error) {
    Region *region = malloc(sizeof *region);
    PageRange pages = pages_of(model);
    pages.original = original;
    if (!region || !vec_reserve(&memory->regions, memory->regions.count + 1) ||
        !vec_reserve(&memory->displaced, memory->displaced.count + 1) ||
        !vec_reserve(&memory->shared_pages, memory->shared_pages.count + 1)) {
        free(region);
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    if (memory->listener.mapped &&
        !memory->listener.mapped(memory->listener.context, &pages, error)) {
        free(region);
        return NULL;
    }
    *region = *model;
    region->filter = 1ULL << (model->kind == MEMORY_VIRTUAL ? 0 : memory->last_id % 63 + 1);
    memory->regions.items[memory->regions.count++] = region;
    if (is_displaced(region)) memory->displaced.items[memory->displaced.count++] = region;
    if (region->slots) memory->shared_pages.items[memory->shared_pages.count++] = region;
    point_pages(memory, pages, region);
    return region;
}

static void drop(Regions *regions, const Region *region) {
    for (size_t i = regions->count; i-- > 0;) {
        Region **at = &regions->items[i];
        if (*at != region) continue;
        memmove(at, at + 1, (--regions->count - i) * sizeof *at);
        return;
    }
}

void region_remove(DeviceMemory *memory, Region *region) {
    const PageRange pages = pages_of(region);
    if (memory->listener.unmapped) memory->listener.unmapped(memory->listener.context, &pages);
    point_pages(memory, pages, NULL);
    drop(&memory->regions, region);
    drop(&memory->displaced, region);
    drop(&memory->shared_pages, region);
    free(region);
}

Region *region_find(const DeviceMemory *memory, uint64_t *address, uint64_t bytes) {
    Region *near = region_near(memory, *address);
    if (region_holds(near, *address, bytes)) return near;
    if (region_holds(&memory->driver, *address, bytes)) {
        const Region *first = memory->pages[0];
        return first && first->bytes <= BESIDE_DRIVER_BYTES ? (Region *)&memory->driver : NULL;
    }
    VEC_FOR_EACH (region, &memory->displaced) {
        const uint64_t moved = *address - (uintptr_t)(*region)->host + (*region)->address;
        if (!region_holds(*region, moved, bytes)) continue;
        *address = moved;
        return *region;
    }
    return NULL;
}
