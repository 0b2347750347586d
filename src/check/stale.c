#include "check/stale.h"

enum { LINE_WORDS = LINE_BYTES / WORD_BYTES };

// What one way of one L1 holds. The copies of a physical line form a ring.
typedef struct Copy {
    uint64_t address, physical;
    uint32_t previous, next;
    uint32_t stale[LINE_SECTORS];  // A bit for each byte.
    Writer *writers;               // For each word, once any has been stale.
    bool is_held;
} Copy;

// The copies that an SM holds, so that invalidating its L1 costs no more than filling it did.
typedef struct SmCopies {
    VEC(uint32_t) held;
} SmCopies;

typedef struct PendingStore {
    uint64_t physical;
    uint32_t bytes[LINE_SECTORS];
    Writer writer;
} PendingStore;

static uint32_t ways_per_sm(const Gpu *gpu) { return gpu->l1.sets * gpu->l1.ways; }

bool stale_init(StaleLines *lines, const Gpu *gpu) {
    *lines = (StaleLines){.gpu = gpu};
    lines->copies = calloc((size_t)gpu->sm.count * ways_per_sm(gpu), sizeof(Copy));
    lines->sms = calloc(gpu->sm.count, sizeof(SmCopies));
    return lines->copies && lines->sms;
}

static void release(StaleLines *lines, uint32_t index) {
    Copy *copy = &lines->copies[index];
    if (copy->next == index)
        map_remove(&lines->first_copies, copy->physical);
    else
        *map_find(&lines->first_copies, copy->physical) = copy->next;
    lines->copies[copy->previous].next = copy->next;
    lines->copies[copy->next].previous = copy->previous;
    free(copy->writers);
    *copy = (Copy){0};
}

void stale_invalidate(StaleLines *lines, uint32_t sm) {
    VEC_FOR_EACH (index, &lines->sms[sm].held)
        if (lines->copies[*index].is_held) release(lines, *index);
    lines->sms[sm].held.count = 0;
}

void stale_free(StaleLines *lines) {
    for (uint32_t sm = 0; lines->sms && sm < lines->gpu->sm.count; sm++) {
        stale_invalidate(lines, sm);
        vec_free(&lines->sms[sm].held);
    }
    free(lines->copies);
    free(lines->sms);
    map_free(&lines->first_copies);
    vec_free(&lines->stores);
}

static bool hold(StaleLines *lines, uint32_t index, const Event *event) {
    const uint64_t physical = event->physical;
    Copy *copy = &lines->copies[index];
    if (copy->is_held)
        release(lines, index);
    else if (!vec_push(&lines->sms[event->sm].held, index))
        return false;
    const bool has_others = map_find(&lines->first_copies, physical) != NULL;
    uint64_t *first = map_insert(&lines->first_copies, physical);
    if (!first) return false;
    *copy = (Copy){event->address, physical, index, index, .is_held = true};
    if (has_others) {
        copy->next = (uint32_t)*first;
        copy->previous = lines->copies[*first].previous;
        lines->copies[copy->next].previous = lines->copies[copy->previous].next = index;
    }
    *first = index;
    return true;
}

static void find_writer(const Copy *copy, const Event *event, const Writer **writer,
                        uint64_t *address) {
    FOR_EACH_BIT (sector, event->sectors) {
        FOR_EACH_BIT (byte, copy->stale[sector] & event->line->bytes[sector]) {
            const uint64_t offset = sector * SECTOR_BYTES + byte;
            const Writer *candidate = &copy->writers[offset / WORD_BYTES];
            if (*writer && candidate->cycle <= (*writer)->cycle) continue;
            *writer = candidate;
            *address = event->address + offset;
        }
    }
}

static bool queue_store(StaleLines *lines, const Event *event, uint64_t block) {
    PendingStore store = {event->physical,
                          .writer = {event->start, block, event->site, event->sm, event->grid}};
    FOR_EACH_BIT (sector, event->sectors) store.bytes[sector] = event->line->bytes[sector];
    return vec_push(&lines->stores, store);
}

bool stale_access(StaleLines *lines, const Event *event, uint64_t block, const Writer **writer,
                  uint64_t *address) {
    *writer = NULL;
    const bool writes = carries_data(event->op);
    if (writes && !queue_store(lines, event, block)) return false;
    if (event->way == NO_WAY) return true;

    const Gpu *gpu = lines->gpu;
    const uint32_t index = event->sm * ways_per_sm(gpu) + event->set * gpu->l1.ways + event->way;
    Copy *copy = &lines->copies[index];
    if (!copy->is_held || copy->address != event->address) return hold(lines, index, event);
    FOR_EACH_BIT (sector, writes ? event->sectors : event->fetched_sectors)
        copy->stale[sector] &= writes ? ~event->line->bytes[sector] : 0;
    if (event->op == ACCESS_LOAD) find_writer(copy, event, writer, address);
    return true;
}

static bool make_stale(Copy *copy, const PendingStore *store) {
    if (!copy->writers) copy->writers = malloc(LINE_WORDS * sizeof(Writer));
    if (!copy->writers) return false;
    for (unsigned sector = 0; sector < LINE_SECTORS; sector++) {
        copy->stale[sector] |= store->bytes[sector];
        FOR_EACH_BIT (byte, store->bytes[sector])
            copy->writers[(sector * SECTOR_BYTES + byte) / WORD_BYTES] = store->writer;
    }
    return true;
}

bool stale_commit(StaleLines *lines) {
    VEC_FOR_EACH (store, &lines->stores) {
        const uint64_t *first = map_find(&lines->first_copies, store->physical);
        if (!first) continue;
        uint32_t index = (uint32_t)*first;
        do {
            const bool is_writers = index / ways_per_sm(lines->gpu) == store->writer.sm;
            if (!is_writers && !make_stale(&lines->copies[index], store)) return false;
            index = lines->copies[index].next;
        } while (index != *first);
    }
    lines->stores.count = 0;
    return true;
}
