// Copies and memsets: the bytes move on the host, and their addresses go through L2.
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "base/bits.h"
#include "device/state.h"

enum { L2_FILLS_THAT_MATTER = 4 };

// Bytes that lie together on the host and, if they are the device's, in the memory path too.
typedef struct Span {
    char *host;
    uint64_t bytes;
    uint64_t address;  // 0 for host memory.
} Span;

static Span span_at(const Device *device, uint64_t pointer, uint64_t bytes) {
    const Allocation *allocation = memory_find(device->memory, pointer);
    if (!allocation || allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED)
        return (Span){(char *)(uintptr_t)pointer, bytes, 0};
    uint64_t available = 0;
    char *host = memory_host(device->memory, pointer, &available);
    return (Span){host, min_u64(bytes, available),
                  allocation->address + (uint64_t)(host - allocation->host)};
}

// From the region's first byte to its last. False if that overflows.
static bool region_bytes(Region region, Extent extent, uint64_t *bytes) {
    uint64_t rows = 0, slices = 0;
    return !__builtin_mul_overflow(extent.rows - 1, region.row_pitch, &rows) &&
           !__builtin_mul_overflow(extent.slices - 1, region.slice_pitch, &slices) &&
           !__builtin_add_overflow(rows, slices, bytes) &&
           !__builtin_add_overflow(*bytes, extent.row_bytes, bytes) && *bytes <= INT64_MAX;
}

// Only virtual mappings may be crossed, into the next one.
static bool fits_allocation(const Device *device, uint64_t pointer, uint64_t bytes) {
    for (bool first = true;; first = false) {
        const Allocation *allocation = memory_find(device->memory, pointer);
        if (!allocation) return first && pointer && !memory_is_device_address(pointer);
        if (allocation->kind == MEMORY_REGISTERED) return true;
        uint64_t available = 0;
        memory_host(device->memory, pointer, &available);
        if (bytes <= available) return true;
        if (allocation->kind != MEMORY_VIRTUAL) return false;
        pointer += available;
        bytes -= available;
    }
}

static bool check_region(const Device *device, Region region, Extent extent, Error *error) {
    uint64_t bytes = 0;
    if (region_bytes(region, extent, &bytes) && fits_allocation(device, region.pointer, bytes))
        return true;
    return error_set(error, ERROR_INPUT,
                     "%" PRIu64 " bytes at 0x%" PRIx64 " do not lie within one allocation", bytes,
                     region.pointer);
}

static uint64_t row_start(Region region, Extent extent, uint64_t row) {
    return region.pointer + row / extent.rows * region.slice_pitch +
           row % extent.rows * region.row_pitch;
}

// What a copy leaves in L2 matters only to a timed launch that starts with warm caches.
static bool caches_matter(const Device *device) {
    return !device->settings.flush_caches && !selection_exhausted(&device->selection);
}

// Of a very long range, only the end can be left in L2. Host memory has no address, and neither has
// the source of a fill.
static void pass_through_l2(Device *device, uint64_t to, uint64_t from, uint64_t bytes,
                            bool fills) {
    if (!(to || from) || !caches_matter(device)) return;
    const uint64_t kept = min_u64(bytes, L2_FILLS_THAT_MATTER * gpu_l2_bytes(device->gpu));
    const uint64_t skipped = bytes - kept;
    const unsigned by_sms = fills || (to && from);
    if (from) reuse_note_copy(device->reuse, from, kept, 2 * by_sms);
    if (to) reuse_note_copy(device->reuse, to, kept, 2 * by_sms + 1);
    if (fills)
        engine_device_fill(device->engine, to + skipped, kept);
    else if (by_sms)
        engine_device_copy(device->engine, to + skipped, from + skipped, kept);
    else if (to)
        engine_copy_write(device->engine, to + skipped, kept);
    else
        engine_copy_read(device->engine, from + skipped, kept);
}

static void copy_row(Device *device, uint64_t to, uint64_t from, uint64_t bytes) {
    for (uint64_t done = 0; done < bytes;) {
        const Span source = span_at(device, from + done, bytes - done);
        const Span target = span_at(device, to + done, source.bytes);
        if (target.address) memory_will_fill(device->memory, target.host, target.bytes);
        memmove(target.host, source.host, target.bytes);
        memory_note_write(device->memory, to + done, target.bytes);
        pass_through_l2(device, target.address, source.address, target.bytes, false);
        done += target.bytes;
    }
}

// Moves part of a row of an array to or from `buffer`. `pointer` is as if the array lay in rows.
static void move_tiled(Device *device, Region region, uint64_t pointer, char *buffer,
                       uint64_t bytes, bool writes) {
    const Span array = span_at(device, region.tiles, UINT64_MAX);
    const uint64_t row = (pointer - region.tiles) / region.row_pitch;
    const uint64_t start = (pointer - region.tiles) % region.row_pitch;
    for (uint64_t x = start, run; x < start + bytes; x += run) {
        run = min_u64(TILE_RUN_BYTES - x % TILE_RUN_BYTES, start + bytes - x);
        char *tiled = array.host + tiled_offset(x, row, region.row_pitch),
             *flat = buffer + (x - start);
        memcpy(writes ? tiled : flat, writes ? flat : tiled, run);
        if (writes) memory_note_write(device->memory, region.tiles + (tiled - array.host), run);
    }
}

static void copy_tiled_row(Device *device, Region to, Region from, Extent extent, uint64_t row) {
    char buffer[4 * KIB];
    for (uint64_t done = 0; done < extent.row_bytes; done += sizeof buffer) {
        const uint64_t bytes = min_u64(sizeof buffer, extent.row_bytes - done);
        const uint64_t source = row_start(from, extent, row) + done;
        const uint64_t target = row_start(to, extent, row) + done;
        if (from.tiles)
            move_tiled(device, from, source, buffer, bytes, false);
        else
            copy_row(device, (uintptr_t)buffer, source, bytes);
        if (to.tiles)
            move_tiled(device, to, target, buffer, bytes, true);
        else
            copy_row(device, target, (uintptr_t)buffer, bytes);
    }
}

// Takes every tile that the copy touches through L2, whole.
static void pass_tiles(Device *device, Region region, Extent extent, bool writes) {
    if (!region.tiles || !caches_matter(device)) return;
    const uint64_t address = span_at(device, region.tiles, 1).address, pitch = region.row_pitch;
    for (uint64_t row = 0; row < extent.rows * extent.slices; row++) {
        const uint64_t offset = row_start(region, extent, row) - region.tiles, y = offset / pitch;
        if (y % TILE_ROWS && row % extent.rows) continue;
        const uint64_t x = offset % pitch - offset % TILE_ROW_BYTES;
        const uint64_t bytes = round_up(offset % pitch + extent.row_bytes, TILE_ROW_BYTES) - x;
        const uint64_t tiles = address + tiled_offset(x, y - y % TILE_ROWS, pitch);
        pass_through_l2(device, writes ? tiles : 0, writes ? 0 : tiles, bytes * TILE_ROWS, false);
    }
}

static bool is_empty(Extent extent) { return !extent.row_bytes || !extent.rows || !extent.slices; }

static uint64_t volume(Extent extent) { return extent.row_bytes * extent.rows * extent.slices; }

static bool on_device(const Device *device, Region region) {
    return span_at(device, region.pointer, 1).address != 0;
}

bool device_check_copy(const Device *device, Region to, Region from, Extent extent, Error *error) {
    return is_empty(extent) ||
           (check_region(device, to, extent, error) && check_region(device, from, extent, error));
}

bool device_copy(Device *device, Region to, Region from, Extent extent, Error *error) {
    if (is_empty(extent)) return true;
    if (!device_check_copy(device, to, from, extent, error)) return false;
    for (uint64_t row = 0; row < extent.rows * extent.slices; row++) {
        if (to.tiles || from.tiles)
            copy_tiled_row(device, to, from, extent, row);
        else
            copy_row(device, row_start(to, extent, row), row_start(from, extent, row),
                     extent.row_bytes);
    }
    pass_tiles(device, from, extent, false);
    pass_tiles(device, to, extent, true);
    const int device_sides = on_device(device, to) + on_device(device, from);
    if (device_sides && !device->copies_take_no_time)
        engine_copy_time(device->engine, volume(extent), device_sides == 1);
    return true;
}

// Pages that nothing has touched yet stay untouched. The memory is private and anonymous.
static void clear_lazily(char *host, uint64_t bytes) {
    for (uint64_t piece; bytes; host += piece, bytes -= piece) {
        piece = min_u64(bytes, MEMORY_PAGE_BYTES - (uintptr_t)host % MEMORY_PAGE_BYTES);
        unsigned char resident = 1;
        if (piece == MEMORY_PAGE_BYTES) mincore(host, 1, &resident);
        if (resident & 1 || madvise(host, piece, MADV_DONTNEED) != 0) memset(host, 0, piece);
    }
}

// `pattern` repeats a value whose size divides the row's address and length.
static void fill_row(Device *device, uint64_t to, uint64_t bytes, uint32_t pattern) {
    for (uint64_t done = 0; done < bytes;) {
        const Span target = span_at(device, to + done, bytes - done);
        if (pattern != 0 && target.address)
            memory_will_fill(device->memory, target.host, target.bytes);
        if (pattern == 0 && target.address) {
            clear_lazily(target.host, target.bytes);
        } else if (pattern == (pattern & 0xff) * 0x01010101U) {
            memset(target.host, (int)(pattern & 0xff), target.bytes);
        } else {
            for (uint64_t at = 0; at < target.bytes; at += sizeof pattern)
                memcpy(target.host + at, &pattern, min_u64(sizeof pattern, target.bytes - at));
        }
        memory_note_write(device->memory, to + done, target.bytes);
        pass_through_l2(device, target.address, 0, target.bytes, true);
        done += target.bytes;
    }
}

bool device_check_fill(const Device *device, Region to, Extent extent, unsigned value_bytes,
                       Error *error) {
    if (is_empty(extent)) return true;
    if (!memory_find(device->memory, to.pointer))
        return error_set(error, ERROR_INPUT, "0x%" PRIx64 " is not in device memory", to.pointer);
    if ((to.pointer | to.row_pitch | to.slice_pitch | extent.row_bytes) % value_bytes)
        return error_set(error, ERROR_INPUT, "0x%" PRIx64 " is not aligned for %u-byte values",
                         to.pointer, value_bytes);
    return check_region(device, to, extent, error);
}

bool device_fill(Device *device, Region to, Extent extent, uint32_t value, unsigned value_bytes,
                 Error *error) {
    if (is_empty(extent)) return true;
    if (!device_check_fill(device, to, extent, value_bytes, error)) return false;
    const uint32_t mask = (uint32_t)low_mask(8 * value_bytes);
    const uint32_t pattern = (value & mask) * (UINT32_MAX / mask);
    for (uint64_t row = 0; row < extent.rows * extent.slices; row++)
        fill_row(device, row_start(to, extent, row), extent.row_bytes, pattern);
    engine_copy_time(device->engine, volume(extent), !on_device(device, to));
    return true;
}
