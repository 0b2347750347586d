#include "timing/tally.h"

#include <string.h>

#include "path/access.h"

enum { FIRST_ROWS_TO_MERGE = 4096 };

static uint64_t row_key(uint32_t site, uint32_t allocation) {
    return (uint64_t)site << 32 | allocation;
}

bool tally_start(Tally *tally, uint32_t site_count) {
    if (!vec_reserve(&tally->sites, site_count + 1)) return false;
    tally->sites.count = site_count;
    memset(tally->sites.items, 0, site_count * sizeof *tally->sites.items);
    tally->rows.count = tally->write_backs.count = 0;
    map_clear(&tally->row_of);
    map_clear(&tally->write_back_of);
    tally->warp_cycles = tally->active_cycles = 0;
    tally->out_of_memory = false;
    return true;
}

void tally_free(Tally *tally) {
    vec_free(&tally->sites);
    vec_free(&tally->rows);
    vec_free(&tally->write_backs);
    map_free(&tally->row_of);
    map_free(&tally->write_back_of);
}

static int compare(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static int compare_rows(const void *left, const void *right) {
    const CountRow *a = left, *b = right;
    return a->site != b->site ? compare(a->site, b->site) : compare(a->allocation, b->allocation);
}

// In `row_of`, the highest allocation that a site still tells apart, once it has too many.
static uint64_t ceiling_key(uint32_t site) { return row_key(site, OTHER_ALLOCATIONS + 1); }

static void remember(Tally *tally, uint64_t key, uint64_t value) {
    uint64_t *place = map_insert(&tally->row_of, key);
    if (place) *place = value;
    tally->out_of_memory |= !place;
}

// Every thread has these rows, so they grow by less than a vector's usual doubling.
static void make_room(Tally *tally, size_t more) {
    const size_t capacity = tally->rows.count + tally->rows.count / 4 + more + 1;
    if (capacity <= tally->rows.capacity) return;
    CountRow *rows = realloc(tally->rows.items, capacity * sizeof *rows);
    tally->out_of_memory |= !rows;
    if (!rows) return;
    tally->rows.items = rows;
    tally->rows.capacity = capacity;
}

static void index_rows(Tally *tally) {
    map_clear(&tally->row_of);
    for (size_t i = 0; i < tally->rows.count; i++) {
        CountRow *row = &tally->rows.items[i];
        remember(tally, row_key(row->site, row->allocation), i + 1);
        if (i > 0 && row->allocation == OTHER_ALLOCATIONS)
            remember(tally, ceiling_key(row->site), row[-1].allocation);
        tally->sites.items[row->site].key = row->allocation + 1;
        tally->sites.items[row->site].counts = row->counts;
    }
}

// Each site keeps its lowest allocations, and one row for the rest. What a thread merges, all the
// threads' rows together would have merged too, so the result does not depend on when this is done.
static void merge_rows(Tally *tally, size_t room) {
    CountRow *rows = tally->rows.items;
    qsort(rows, tally->rows.count, sizeof *rows, compare_rows);
    size_t kept = 0, of_site = 0;
    VEC_FOR_EACH (row, &tally->rows) {
        if (kept == 0 || row->site != rows[kept - 1].site) of_site = 0;
        of_site += row->allocation != NO_ALLOCATION;
        if (of_site > MOST_SITE_ALLOCATIONS) row->allocation = OTHER_ALLOCATIONS;
        if (of_site <= MOST_SITE_ALLOCATIONS + 1)
            rows[kept++] = *row;
        else
            for (Counter i = 0; i < COUNTER_COUNT; i++) rows[kept - 1].counts[i] += row->counts[i];
    }
    tally->rows.count = kept;
    make_room(tally, room);
    index_rows(tally);
}

static bool is_crowded(const Tally *tally) {
    return tally->rows.count == tally->rows.capacity && tally->rows.count >= FIRST_ROWS_TO_MERGE;
}

static bool add_row(Tally *tally, uint32_t site, uint32_t allocation) {
    const size_t capacity = tally->rows.capacity;
    if (!vec_push(&tally->rows, (CountRow){site, allocation, {0}})) return false;
    if (tally->rows.capacity == capacity) return true;
    // The rows may have moved.
    VEC_FOR_EACH (row, &tally->rows) {
        SiteTally *user = &tally->sites.items[row->site];
        if (user->key == row->allocation + 1ULL) user->counts = row->counts;
    }
    return true;
}

uint64_t *tally_find_row(Tally *tally, uint32_t site, uint32_t allocation) {
    if (UNLIKELY(is_crowded(tally))) merge_rows(tally, 0);
    const uint64_t *ceiling = tally->rows.count > MOST_SITE_ALLOCATIONS
                                  ? map_find(&tally->row_of, ceiling_key(site))
                                  : NULL;
    if (ceiling && allocation > *ceiling) allocation = OTHER_ALLOCATIONS;
    uint64_t *row = map_insert(&tally->row_of, row_key(site, allocation));
    if (row && *row == 0 && add_row(tally, site, allocation)) *row = tally->rows.count;
    if (!row || *row == 0) {
        tally->out_of_memory = true;
        return tally->lost;
    }
    tally->sites.items[site].key = allocation + 1;
    return tally->sites.items[site].counts = tally->rows.items[*row - 1].counts;
}

uint64_t *tally_find_writer(Tally *tally, uint64_t writer) {
    uint64_t *row = map_insert(&tally->write_back_of, writer);
    const WriteBackRow first = {.launch_id = (uint32_t)(writer >> 32), .site = (uint32_t)writer};
    if (row && *row == 0 && vec_push(&tally->write_backs, first)) *row = tally->write_backs.count;
    if (!row || *row == 0) {
        tally->out_of_memory = true;
        return tally->lost;
    }
    tally->recent_writers[writer % RECENT_WRITERS] = (uint32_t)(*row - 1);
    return &tally->write_backs.items[*row - 1].sectors;
}

static void add_site(uint64_t *counts, const SiteTally *site) {
    counts[COUNT_INSTRUCTIONS] += site->instructions;
    counts[COUNT_STALL_CYCLES] += site->stall_cycles;
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        counts[COUNT_STALL_WAIT + stall] += site->stalls[stall];
}

void tally_total(const Tally *tally, uint64_t *totals) {
    VEC_FOR_EACH (site, &tally->sites) add_site(totals, site);
    VEC_FOR_EACH (row, &tally->rows)
        for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
            totals[counter] += row->counts[counter];
}

void tally_add(Tally *sum, const Tally *other) {
    sum->out_of_memory |= other->out_of_memory;
    sum->warp_cycles += other->warp_cycles;
    sum->active_cycles += other->active_cycles;
    SiteTally *own = sum->sites.items;
    VEC_FOR_EACH (site, &other->sites) {
        own->instructions += site->instructions;
        own->stall_cycles += site->stall_cycles;
        for (size_t j = 0; j < COUNT_OF(own->passages); j++) own->passages[j] += site->passages[j];
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            own->stalls[stall] += site->stalls[stall];
        own++;
    }
    VEC_FOR_EACH (row, &other->rows) {
        uint64_t *counts = tally_find_row(sum, row->site, row->allocation);
        for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
            counts[counter] += row->counts[counter];
    }
    VEC_FOR_EACH (row, &other->write_backs)
        tally_write_back(sum, writer_of(row->launch_id, row->site), row->sectors);
}

static int compare_write_backs(const void *left, const void *right) {
    const WriteBackRow *a = left, *b = right;
    return compare(writer_of(a->launch_id, a->site), writer_of(b->launch_id, b->site));
}

// A site's instructions and stalls belong to its allocation, if it touched just one.
static void add_site_counts(Tally *tally) {
    // With room for these rows, no merging changes the sites' keys meanwhile.
    if (tally->rows.count > MOST_SITE_ALLOCATIONS) merge_rows(tally, tally->sites.count);
    VEC_FOR_EACH (row, &tally->rows) {
        SiteTally *site = &tally->sites.items[row->site];
        if (site->key != row->allocation + 1) site->key = 0;
    }
    for (uint32_t i = 0; i < tally->sites.count; i++) {
        const SiteTally *site = &tally->sites.items[i];
        if (site->instructions || site->stall_cycles)
            add_site(tally_find_row(tally, i, site->key ? site->key - 1 : NO_ALLOCATION), site);
    }
}

bool tally_finish(Tally *tally, LaunchCounts *counts) {
    add_site_counts(tally);
    counts->warp_cycles = tally->warp_cycles;
    counts->active_cycles = tally->active_cycles;
    VEC_FOR_EACH (row, &tally->rows) {
        uint64_t any = 0;
        for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
            counts->totals[counter] += row->counts[counter];
            any |= row->counts[counter];
        }
        if (any && !vec_push(&counts->rows, *row)) return false;
    }
    VEC_FOR_EACH (row, &tally->write_backs)
        if (!vec_push(&counts->write_backs, *row)) return false;
    if (counts->rows.count)
        qsort(counts->rows.items, counts->rows.count, sizeof(CountRow), compare_rows);
    if (counts->write_backs.count)
        qsort(counts->write_backs.items, counts->write_backs.count, sizeof(WriteBackRow),
              compare_write_backs);
    return !tally->out_of_memory;
}
