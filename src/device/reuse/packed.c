#include "device/reuse/packed.h"

#include <string.h>

#include "base/bits.h"

enum { MASK_WORDS = (COUNTER_COUNT + 63) / 64 };

#define COPY_VEC(to, from)                                 \
    ((to).items = NULL, (to).capacity = 0,                 \
     !(from).count || (vec_reserve(&(to), (from).count) && \
                       memcpy((to).items, (from).items, (from).count * sizeof *(from).items)))

static bool copy_all_but_rows(LaunchCounts *to, const LaunchCounts *from) {
    *to = *from;
    memset(&to->rows, 0, sizeof to->rows);
    bool copied = COPY_VEC(to->write_backs, from->write_backs);
    copied &= COPY_VEC(to->slice_sectors, from->slice_sectors);
    copied &= COPY_VEC(to->controller_sectors, from->controller_sectors);
    return copied;
}

static bool pack_row(const CountRow *row, PackedCounts *packed) {
    if (!vec_reserve(&packed->words, packed->words.count + 1 + MASK_WORDS + COUNTER_COUNT))
        return false;
    uint64_t *head = packed->words.items + packed->words.count, *masks = head + 1,
             *at = masks + MASK_WORDS;
    *head = (uint64_t)row->site << 32 | row->allocation;
    memset(masks, 0, MASK_WORDS * sizeof *masks);
    for (Counter i = 0; i < COUNTER_COUNT; i++) {
        if (!row->counts[i]) continue;
        masks[i / 64] |= 1ULL << i % 64;
        *at++ = row->counts[i];
    }
    packed->words.count = (size_t)(at - packed->words.items);
    return true;
}

bool counts_pack(const LaunchCounts *counts, PackedCounts *packed) {
    *packed = (PackedCounts){.row_count = counts->rows.count};
    bool has_room = copy_all_but_rows(&packed->rest, counts);
    VEC_FOR_EACH (row, &counts->rows) has_room = has_room && pack_row(row, packed);
    if (!has_room) packed_counts_free(packed);
    return has_room;
}

bool counts_unpack(const PackedCounts *packed, LaunchCounts *counts) {
    if (!copy_all_but_rows(counts, &packed->rest) ||
        !vec_reserve(&counts->rows, packed->row_count)) {
        counts_free(counts);
        return false;
    }
    const uint64_t *at = packed->words.items;
    while (counts->rows.count < packed->row_count) {
        CountRow *row = &counts->rows.items[counts->rows.count++];
        const uint64_t *masks = at + 1;
        *row = (CountRow){.site = (uint32_t)(*at >> 32), .allocation = (uint32_t)*at};
        at = masks + MASK_WORDS;
        for (size_t word = 0; word < MASK_WORDS; word++)
            FOR_EACH_BIT (bit, masks[word]) row->counts[word * 64 + bit] = *at++;
    }
    return true;
}

void packed_counts_free(PackedCounts *packed) {
    counts_free(&packed->rest);
    vec_free(&packed->words);
}
