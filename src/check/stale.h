// Which bytes of which L1 lines hold an older value than memory does.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "timing/event.h"

typedef struct Writer {
    uint64_t cycle, block;
    uint32_t site, sm, grid;
} Writer;

typedef struct StaleLines {
    const Gpu *gpu;
    struct Copy *copies;  // One for each way of each L1.
    Map first_copies;     // From a physical line to one of its copies.
    struct SmCopies *sms;
    VEC(struct PendingStore) stores;
} StaleLines;

// The functions that return bool are false when memory runs out. Free it even then.
bool stale_init(StaleLines *lines, const Gpu *gpu);
void stale_free(StaleLines *lines);

// Follows an EVENT_L1 of global or local memory, made by `block`. If it is a load that hits on
// stale bytes, `*writer` gets the latest store to one of them and `*address` that byte; else NULL.
bool stale_access(StaleLines *lines, const Event *event, uint64_t block, const Writer **writer,
                  uint64_t *address);
// The stores so far reach memory, and so make other SMs' copies stale.
bool stale_commit(StaleLines *lines);
void stale_invalidate(StaleLines *lines, uint32_t sm);
