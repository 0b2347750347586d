// initcheck: a bit for each byte of the program's device memory says whether anything has set it.
#include <inttypes.h>

#include "check/sanitizer/inspection.h"
#include "exec/memory/parts.h"

enum { WORD_BITS = 32 };  // No lane's access crosses so many aligned bytes.

// The host sets other kinds of memory unseen.
bool sanitizer_note_allocation(Sanitizer *sanitizer, const Allocation *allocation) {
    if (!(sanitizer->checks >> CHECK_INITIAL & 1) || allocation->kind != MEMORY_DEVICE) return true;
    while (sanitizer->bitmaps.count <= allocation->id)
        if (!vec_push(&sanitizer->bitmaps, NULL)) return false;
    uint32_t *bitmap = calloc(divide_up(allocation->bytes, WORD_BITS), sizeof *bitmap);
    sanitizer->bitmaps.items[allocation->id] = bitmap;
    return bitmap != NULL;
}

void unset_forget(Sanitizer *sanitizer, uint32_t allocation) {
    if (allocation >= sanitizer->bitmaps.count) return;
    free(sanitizer->bitmaps.items[allocation]);
    sanitizer->bitmaps.items[allocation] = NULL;
}

static uint32_t *bitmap_of(const Sanitizer *sanitizer, const Allocation *allocation) {
    return allocation && allocation->id < sanitizer->bitmaps.count
               ? sanitizer->bitmaps.items[allocation->id]
               : NULL;
}

// The bits of the word that has byte `at`, from there up to `end`.
static uint32_t bits_from(uint64_t at, uint64_t end) {
    return (uint32_t)(low_mask((unsigned)min_u64(end - at, WORD_BITS)) << at % WORD_BITS);
}

static void set_all(uint32_t *bitmap, uint64_t at, uint64_t end) {
    for (; at < end; at = (at | (WORD_BITS - 1)) + 1) bitmap[at / WORD_BITS] |= bits_from(at, end);
}

static bool are_all_set(const uint32_t *bitmap, uint64_t at, uint64_t end) {
    for (; at < end; at = (at | (WORD_BITS - 1)) + 1)
        if (~bitmap[at / WORD_BITS] & bits_from(at, end)) return false;
    return true;
}

void unset_note_write(void *context, uint64_t pointer, uint64_t bytes) {
    const Sanitizer *sanitizer = context;
    const Allocation *allocation = memory_find(sanitizer->memory, pointer);
    uint32_t *bitmap = bitmap_of(sanitizer, allocation);
    if (!bitmap) return;
    const uint64_t at = pointer - allocation->address;
    if (at == 0 && bytes >= allocation->bytes)
        unset_forget(context, allocation->id);
    else
        set_all(bitmap, at, min_u64(at + bytes, allocation->bytes));
}

static COLD void report(const Deed *deed, const Access *access, unsigned lane) {
    Finding *finding = finding_add_lane(deed, DEFECT_UNSET_READ, lane, access->width);
    if (!finding) return;
    const uint64_t address = access_address(access, lane);
    const Allocation *buffer = memory_find_part(deed->inspection->sanitizer->memory, address);
    finding_set_buffer(finding, buffer);
    finding_say(deed->inspection, finding,
                "It reads offset %" PRIu64 ", which no copy, memset or kernel has written.",
                address - buffer->address);
}

// Whether it is done with an access without a look at each lane.
static bool follow_whole(const Deed *deed, const Access *access, bool is_judged) {
    enum { WIDEST_LOOK = 1024 };
    const Sanitizer *sanitizer = deed->inspection->sanitizer;
    const Outermost outer = outermost_of(access);
    const Allocation *held = memory_find(sanitizer->memory, outer.lowest);
    if (!held || outer.highest - held->address >= held->bytes) return false;
    uint32_t *bitmap = bitmap_of(sanitizer, held);
    if (!bitmap) return true;
    const uint64_t start = outer.lowest - held->address,
                   end = min_u64(outer.highest + access->width - held->address, held->bytes);
    if (is_judged) return end - start <= WIDEST_LOOK && are_all_set(bitmap, start, end);
    if (access->pattern == PATTERN_SCATTERED ||
        end - start != (uint64_t)bit_count(access->lanes) * access->width)
        return false;
    set_all(bitmap, start, end);
    return true;
}

// A load that takes in a structure's padding is no mistake, so one set byte is enough.
void unset_check(const Deed *deed, const Access *access) {
    const Sanitizer *sanitizer = deed->inspection->sanitizer;
    const Op *op = deed->op;
    const bool writes = access->op != ACCESS_LOAD;
    const bool overwrites = op->kind == IR_STORE ||
                            (op->kind == IR_ATOMIC && op->memory.atomic.kind == ATOMIC_EXCHANGE);
    const bool is_judged = !overwrites && inspects(deed->inspection, CHECK_INITIAL);
    const uint32_t mask = (uint32_t)low_mask(access->width);
    uint64_t start = 0, bytes = 0;
    uint32_t *bitmap = NULL;
    if ((!writes && !is_judged) || follow_whole(deed, access, is_judged)) return;
    FOR_EACH_BIT (lane, access->lanes) {
        const uint64_t address = access_address(access, lane);
        if (UNLIKELY(address - start >= bytes)) {
            const Allocation *held = memory_find(sanitizer->memory, address);
            if (!held) continue;
            start = held->address;
            bytes = held->bytes;
            bitmap = bitmap_of(sanitizer, held);
        }
        if (!bitmap) continue;
        uint32_t *word = &bitmap[(address - start) / WORD_BITS];
        const uint32_t bits = mask << address % WORD_BITS;
        if (UNLIKELY(!(*word & bits) && is_judged)) report(deed, access, lane);
        if (writes) *word |= bits;
    }
}
