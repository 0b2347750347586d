#include <string.h>

#include "timing/engine/chip.h"

enum { BATCH_REQUESTS = 64 };

struct Imprint {
    unsigned holders, partition_count;
    size_t bytes;
    uint64_t dram_sectors;
    uint64_t *tlbs;  // For each SM, the count of its pages and then room for all.
    Trail trails[];
};

static size_t tlb_words(const Gpu *gpu) { return (size_t)gpu->sm.count * (gpu->tlb.entries + 1); }

Imprint *imprint_create(const Engine *engine) {
    const unsigned count = engine->model.partition_count;
    const size_t bytes = sizeof(Imprint) + count * sizeof(Trail);
    Imprint *imprint = aligned_alloc(alignof(Imprint), bytes);
    if (!imprint) return NULL;
    memset(imprint, 0, bytes);
    imprint->holders = 1;
    imprint->partition_count = count;
    return imprint;
}

void imprint_release(Imprint *imprint) {
    if (!imprint || --imprint->holders) return;
    for (unsigned i = 0; i < imprint->partition_count; i++) trail_free(&imprint->trails[i]);
    free(imprint->tlbs);
    free(imprint);
}

size_t imprint_bytes(const Imprint *imprint) { return imprint->bytes; }

uint64_t imprint_dram_sectors(const Imprint *imprint) { return imprint->dram_sectors; }

void imprint_attach(Engine *engine, Imprint *imprint) {
    for (unsigned i = 0; i < engine->model.partition_count; i++)
        engine->partitions[i].trail = imprint ? &imprint->trails[i] : NULL;
}

// The host provides no pages for the room that the trails have left over.
void imprint_finish(Engine *engine, Imprint *imprint, const LaunchCounts *counts) {
    const Gpu *gpu = engine->model.gpu;
    size_t words = tlb_words(gpu);
    uint64_t *at = imprint->tlbs = calloc(words, sizeof *at);
    if (!at) return;
    for (const Sm *sm = engine->sms; sm < engine->sms + gpu->sm.count; sm++) {
        *at++ = sm->tlb.count;
        memcpy(at, sm->tlb.pages, sm->tlb.count * sizeof *at);
        at += gpu->tlb.entries;
    }
    for (const Trail *trail = imprint->trails; trail < imprint->trails + imprint->partition_count;
         trail++) {
        if (trail->is_broken) return;
        words += trail->older.count + trail->newer.count;
    }
    imprint->bytes = words * sizeof *at;
    imprint->dram_sectors =
        counts->totals[COUNT_DRAM_READ_SECTORS] + counts->totals[COUNT_DRAM_WRITE_SECTORS];
}

static void serve_words(Partition *partition, const uint64_t *at, size_t words,
                        uint32_t launch_id) {
    for (const uint64_t *end = words ? at + words : at; at != end;) {
        Request requests[BATCH_REQUESTS];
        unsigned count = 0;
        while (count < BATCH_REQUESTS && at < end)
            at = trail_unpack(at, partition->model, &requests[count++]);
        partition_code(partition)->repeat(partition, requests, count, launch_id);
    }
}

void imprint_apply(Engine *engine, const Imprint *imprint, uint32_t launch_id) {
    const Gpu *gpu = engine->model.gpu;
    const uint64_t *at = imprint->tlbs;
    for (Sm *sm = engine->sms; sm < engine->sms + gpu->sm.count; sm++) {
        sm->tlb.count = (unsigned)*at++;
        memcpy(sm->tlb.pages, at, sm->tlb.count * sizeof *at);
        at += gpu->tlb.entries;
    }
    for (unsigned i = 0; i < imprint->partition_count; i++) {
        const Trail *trail = &imprint->trails[i];
        serve_words(&engine->partitions[i], trail->older.items, trail->older.count, launch_id);
        serve_words(&engine->partitions[i], trail->newer.items, trail->newer.count, launch_id);
    }
}

void engine_repeat(Engine *engine, Imprint *imprint, uint32_t launch_id) {
    imprint->holders++;
    engine->is_flushed = false;
    engine_queue_span(engine, (CopySpan){.imprint = imprint, .launch_id = launch_id});
}

uint64_t engine_epoch(const Engine *engine) { return engine->epoch; }
