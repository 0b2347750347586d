// memcheck: every byte of an access must be in a live allocation, or in the block's shared memory.
#include <inttypes.h>

#include "check/sanitizer/inspection.h"
#include "ir/addresses.h"

// An address further than this from an allocation says nothing about it.
enum { NEAR_BYTES = 16 << 20 };

static bool holds(const Allocation *allocation, uint64_t address, uint64_t bytes) {
    return allocation && address - allocation->address < allocation->bytes &&
           bytes <= allocation->bytes - (address - allocation->address);
}

// The latest that held the address, or NULL.
static const Freed *find_freed(const Sanitizer *sanitizer, uint64_t address) {
    for (uint64_t age = 1; age <= min_u64(sanitizer->free_count, REMEMBERED_FREES); age++) {
        const Freed *freed = &sanitizer->freed[(sanitizer->free_count - age) % REMEMBERED_FREES];
        if (holds(&freed->allocation, address, 1)) return freed;
    }
    return NULL;
}

static void describe_beside(Inspection *inspection, Finding *finding, const Allocation *buffer,
                            uint64_t address) {
    finding_set_buffer(finding, buffer);
    if (address < buffer->address)
        finding_say(inspection, finding, "It is at offset -%" PRIu64 ", before the buffer's start.",
                    buffer->address - address);
    else
        finding_say(inspection, finding, "It is at offset %" PRIu64 ", and %s the buffer's end.",
                    address - buffer->address,
                    holds(buffer, address, 1) ? "runs over" : "so lies beyond");
}

static void describe_stray(Inspection *inspection, Finding *finding, uint64_t address) {
    const Allocation *near = memory_nearest(inspection->sanitizer->memory, address, NEAR_BYTES);
    const Freed *freed = find_freed(inspection->sanitizer, address);
    if (freed && !(near && address - near->address < near->bytes + GUARD_BYTES)) {
        finding->defect.kind = DEFECT_USE_AFTER_FREE;
        finding->defect.origin = arena_string(&inspection->arena, freed->origin);
        finding_set_buffer(finding, &freed->allocation);
        finding_say(inspection, finding, "It is at offset %" PRIu64 " of a buffer that was freed.",
                    address - freed->allocation.address);
        return;
    }
    if (near)
        describe_beside(inspection, finding, near, address);
    else
        finding_say(inspection, finding, "Its address, 0x%" PRIx64 ", is near no allocation.",
                    address);
}

static COLD void report_stray(const Deed *deed, unsigned lane, uint64_t address, uint32_t bytes) {
    Finding *finding = finding_add_lane(deed, DEFECT_OUT_OF_BOUNDS, lane, bytes);
    if (finding) describe_stray(deed->inspection, finding, address);
}

static void check_heap(const Deed *deed, const Heap *heap, unsigned lane, uint64_t address,
                       uint32_t bytes) {
    if (heap_holds(heap, address)) return;
    Finding *finding = finding_add_lane(deed, DEFECT_OUT_OF_BOUNDS, lane, bytes);
    if (finding)
        finding_say(deed->inspection, finding,
                    "Its address, 0x%" PRIx64
                    ", is in the device's heap, but freed or outside all that malloc gave.",
                    address);
}

static bool meets_guard(const Allocation *part, uint64_t start, uint64_t end) {
    const uint64_t guard = part->address + part->bytes;
    return start < end && end > guard && start < guard + GUARD_BYTES;
}

static void check_guard(const Deed *deed, const Allocation *part, unsigned lane, uint64_t address,
                        uint32_t bytes) {
    if (!meets_guard(part, address, address + bytes)) return;
    Finding *finding = finding_add_lane(deed, DEFECT_OUT_OF_BOUNDS, lane, bytes);
    if (finding) describe_beside(deed->inspection, finding, part, address);
}

static void check_guards(const Deed *deed, const Access *access, Outermost outer) {
    const GuardedParts parts = deed->inspection->parts;
    for (size_t i = 0; i < parts.count; i++) {
        if (!meets_guard(parts.items[i], outer.lowest, outer.highest + access->width)) continue;
        FOR_EACH_BIT (lane, access->lanes)
            check_guard(deed, parts.items[i], lane, access_address(access, lane),
                        deed_global_bytes(deed, access, lane));
    }
}

void bounds_check_global(const Deed *deed, const Access *access, bool faulted) {
    const DeviceMemory *memory = deed->inspection->sanitizer->memory;
    const Heap *heap = &deed->inspection->launch->executor->heap;
    const Outermost outer = outermost_of(access);
    const Allocation *held = memory_find(memory, outer.lowest);
    check_guards(deed, access, outer);
    if (held != heap->allocation && holds(held, outer.lowest, 1) &&
        holds(held, outer.highest, access->width))
        return;
    FOR_EACH_BIT (lane, access->lanes) {
        const uint64_t address = access_address(access, lane);
        if (LIKELY(holds(held, address, access->width) && held != heap->allocation)) continue;
        const uint32_t bytes = deed_global_bytes(deed, access, lane);
        held = memory_find(memory, address);
        // After a fault, an address may still be the host's.
        if (faulted ? !held : !holds(held, address, bytes))
            report_stray(deed, lane, address, bytes);
        else if (held == heap->allocation)
            check_heap(deed, heap, lane, address, bytes);
    }
}

void bounds_check_row(const Deed *deed, CopiedRow row) {
    const GuardedParts parts = deed->inspection->parts;
    for (size_t i = 0; i < parts.count; i++)
        check_guard(deed, parts.items[i], row.lane, row.address, row.bytes);
    if (!holds(memory_find(deed->inspection->sanitizer->memory, row.address), row.address,
               row.bytes))
        report_stray(deed, row.lane, row.address, row.bytes);
}

static bool reads_shared_size(const Program *program) {
    const Preamble *preamble = &program->preambles[LEVEL_LAUNCH];
    for (uint32_t i = 0; i < preamble->input_count; i++)
        if (preamble->inputs[i].kind == IR_SPECIAL &&
            preamble->inputs[i].bits == SPECIAL_SHARED_BYTES)
            return true;
    return false;
}

// Older machine code has the system's kilobyte last, and finds it from the block's size.
uint32_t bounds_shared_end(const Launch *launch) {
    const Program *program = launch->program;
    const bool has_tail = program->shared_start == 0 && reads_shared_size(program);
    return program->shared_start + launch->workload.shared_bytes +
           (has_tail ? FIRST_SHARED_ADDRESS : 0);
}

// The compiler may widen a load of an array's last elements, so only its start counts.
void bounds_check_shared(const Deed *deed, const Access *access) {
    Inspection *inspection = deed->inspection;
    const Launch *launch = inspection->launch;
    const uint32_t reach = access->op == ACCESS_LOAD ? 1 : access->width;
    const Outermost outer = outermost_of(access);
    if (LIKELY(outer.highest + reach <= inspection->shared_end)) {
        arrays_check(deed, access, outer);
        return;
    }
    FOR_EACH_BIT (lane, access->lanes) {
        const uint64_t address = access_address(access, lane);
        if (LIKELY(address + reach <= inspection->shared_end)) continue;
        Finding *finding = finding_add_lane(deed, DEFECT_SHARED_OVERRUN, lane, access->width);
        if (finding)
            finding_say(inspection, finding,
                        "It is at offset %" PRIu64
                        " of shared memory, of which the block has %u static and %u dynamic bytes.",
                        address - launch->program->shared_start, launch->kernel->shared_bytes,
                        launch->config.dynamic_shared_bytes);
    }
}
