// Copies and memsets, which leave their mark on L2 and take bandwidth from launches.
#include <string.h>

#include "timing/engine/chip.h"

enum { MOST_WAITING_SPANS = 4096, BATCH_LINES = 16, BLOCK_BYTES = 4096, TURN_BYTES = 1 << 20 };

static CachePolicy policy_of(const Gpu *gpu, CopySpan span) {
    if (!span.by_host) return (CachePolicy){0};
    return (CachePolicy){.write_through = gpu->host.writes_through != 0,
                         .l2_eviction = gpu->host.evicts_first ? EVICT_FIRST : EVICT_NORMAL};
}

// Each block of a memset runs on either side of a split L2. The host goes straight to the home.
static void route(Engine *engine, Request *request, bool by_host) {
    const bool by_sms = !by_host && request->op != ACCESS_LOAD;
    const uint64_t block = request->physical / BLOCK_BYTES + request->cycle;
    model_route(&engine->model, request,
                by_sms ? mix_bits(block) & (engine->model.gpu->fabric.partitions - 1) : 0);
    if (!by_sms) request->slice = request->home;
}

static void apply(Engine *engine, CopySpan span) {
    if (span.imprint) {
        imprint_apply(engine, span.imprint, span.launch_id);
        return;
    }
    Request requests[BATCH_LINES];
    for (unsigned i = 0; i < BATCH_LINES; i++)
        requests[i] = (Request){
            .cycle = span.cycle, .op = span.op, .policy = policy_of(engine->model.gpu, span)};
    while (span.bytes > 0) {
        const uint64_t batch_bytes = BATCH_LINES * LINE_BYTES - span.physical % LINE_BYTES;
        const Access range = {.pattern = PATTERN_RANGE,
                              .base = span.physical,
                              .range_bytes = (uint32_t)min_u64(span.bytes, batch_bytes)};
        LineRequest lines[WARP_LANES];
        const unsigned count = coalesce(&range, lines);
        for (unsigned i = 0; i < count; i++) {
            requests[i].physical = lines[i].address;
            requests[i].sectors = lines[i].sectors;
            memcpy(requests[i].bytes, lines[i].bytes, sizeof requests[i].bytes);
            route(engine, &requests[i], span.by_host);
        }
        partition_code(engine->partitions)->copy(engine->partitions, requests, count);
        span.physical += range.range_bytes;
        span.bytes -= range.range_bytes;
    }
}

static uint64_t identity_of(const CopySpan *span) {
    if (span->imprint) return (uintptr_t)span->imprint;
    return mix_bits(mix_bits(span->physical + span->op + 2ULL * span->by_host) + span->bytes) >> 1;
}

// A long loop would cost as much again to apply. But what it did before its last few laps, or
// before L2 was turned over, has left no trace.
static void drop_what_is_forgotten(Engine *engine) {
    enum { LAPS_KEPT = 4 };
    const uint64_t horizon = FILLS_TO_FORGET * gpu_l2_bytes(engine->model.gpu) / SECTOR_BYTES;
    CopySpan *first = engine->copies.items, *end = first + engine->copies.count, *kept = end;
    Map times = {0};
    uint64_t moved = 0;
    for (const CopySpan *span = end; span-- > first;) {
        uint64_t *seen = map_insert(&times, identity_of(span));
        if (moved >= horizon || (seen && ++*seen > LAPS_KEPT)) {
            imprint_release(span->imprint);
            continue;
        }
        // A lap that has been seen already may be filling the same few sets again.
        if (span->imprint && seen && *seen == 1) moved += imprint_dram_sectors(span->imprint);
        *--kept = *span;
    }
    map_free(&times);
    engine->copies.count = (size_t)(end - kept);
    memmove(first, kept, engine->copies.count * sizeof *first);
}

void engine_drop_copies(Engine *engine) {
    VEC_FOR_EACH (span, &engine->copies) imprint_release(span->imprint);
    engine->copies.count = engine->repeats = 0;
}

void engine_apply_copies(Engine *engine) {
    if (engine->repeats) drop_what_is_forgotten(engine);
    VEC_FOR_EACH (span, &engine->copies) apply(engine, *span);
    engine_drop_copies(engine);
}

void engine_queue_span(Engine *engine, CopySpan span) {
    span.cycle = engine->cycle;
    if (engine->repeats && engine->copies.count == MOST_WAITING_SPANS) {
        drop_what_is_forgotten(engine);
        if (engine->copies.count > MOST_WAITING_SPANS * 3 / 4) engine_apply_copies(engine);
    }
    engine->repeats += span.imprint != NULL;
    if (!engine->model.observers && engine->copies.count < MOST_WAITING_SPANS &&
        vec_push(&engine->copies, span))
        return;
    engine_apply_copies(engine);
    apply(engine, span);
    imprint_release(span.imprint);
}

// The lines lie past the end of memory, where no program can hit them.
void engine_start_context(Engine *engine) {
    const Gpu *gpu = engine->model.gpu;
    engine_queue_span(
        engine, (CopySpan){gpu->dram.bytes, (uint32_t)gpu->host.context_bytes, .op = ACCESS_LOAD});
}

static void copy(Engine *engine, uint64_t address, uint64_t bytes, AccessOp op, bool by_host) {
    const uint64_t page_bytes = engine->model.gpu->pages.device_bytes;
    for (uint64_t end = address + bytes; address < end; address += bytes) {
        bytes = min_u64(end - address, page_bytes - address % page_bytes);
        CopySpan span = {.bytes = (uint32_t)bytes, .op = (uint8_t)op, .by_host = by_host};
        if (engine_physical(engine, address, &span.physical)) engine_queue_span(engine, span);
    }
}

void engine_copy_read(Engine *engine, uint64_t address, uint64_t bytes) {
    copy(engine, address, bytes, ACCESS_LOAD, true);
}
void engine_copy_write(Engine *engine, uint64_t address, uint64_t bytes) {
    copy(engine, address, bytes, ACCESS_STORE, true);
}

void engine_device_copy(Engine *engine, uint64_t to, uint64_t from, uint64_t bytes) {
    for (uint64_t done = 0; done < bytes; done += TURN_BYTES) {
        copy(engine, from + done, min_u64(TURN_BYTES, bytes - done), ACCESS_LOAD, false);
        copy(engine, to + done, min_u64(TURN_BYTES, bytes - done), ACCESS_STORE, false);
    }
}

// Measured on an H200: it works on its four quarters at once, so the end of each stays in L2.
void engine_device_fill(Engine *engine, uint64_t address, uint64_t bytes) {
    enum { PARTS = 4 };
    const uint64_t part = round_up(divide_up(bytes, PARTS), TURN_BYTES);
    for (uint64_t done = 0; done < part; done += TURN_BYTES)
        for (uint64_t at = done; at < bytes; at += part)
            copy(engine, address + at, min_u64(TURN_BYTES, bytes - at), ACCESS_STORE, false);
}

// The part of its time in which a channel is not refreshing.
static double working_share(const Gpu *gpu) {
    static const double least = 0.01;
    if (gpu->dram.refresh_by_bank || gpu->dram.refresh_ns == 0) return 1;
    return fmax(1 - gpu->dram.refresh_ns / gpu->dram.refresh_period_ns, least);
}

double engine_dram_gb_per_s(const Engine *engine) {
    const Gpu *gpu = engine->model.gpu;
    return SECTOR_BYTES / gpu->dram.sector_ns * gpu->dram.controllers * gpu->dram.channels *
           working_share(gpu);
}

// Copies are not simulated request by request: they run at the rate of their slowest link.
void engine_copy_time(Engine *engine, uint64_t bytes, bool crosses_host_link) {
    const Gpu *gpu = engine->model.gpu;
    const double dram_gb_per_s =
        SECTOR_BYTES / gpu->dram.sector_ns * gpu->dram.controllers * gpu->dram.channels;
    const double gb_per_s = crosses_host_link ? gpu->host.gb_per_s : dram_gb_per_s / 2;
    engine->cycle +=
        gpu->launch.overhead + (uint64_t)gpu_cycles_of_ns(gpu, (double)bytes / gb_per_s);
}

// Copies go first, but leave a little, so that the queues behind them stay finite.
static Ticks share_of(double bytes_per_cycle, Ticks sector) {
    static const double most = 15.0 / 16;
    return (Ticks)fmin(bytes_per_cycle / SECTOR_BYTES * (double)sector, most * TICKS_PER_CYCLE);
}

void engine_set_copy_rates(Engine *engine, CopyRates rates) {
    const Model *model = &engine->model;
    const double channels = model->gpu->dram.controllers * model->gpu->dram.channels;
    engine->channel_share =
        share_of(rates.dram / channels / working_share(model->gpu), model->dram.sector);
    engine->link_shares[0] = share_of(rates.upload, model->host_sector);
    engine->link_shares[1] = share_of(rates.download, model->host_sector);
}

// It is no launch's work, so it does not count as busy.
static void book(Port *port, uint64_t from, uint64_t to, Ticks share) {
    if (share) port->free = max_u64(port->free, from * TICKS_PER_CYCLE) + (to - from) * share;
}

void engine_book_copies(Engine *engine, uint64_t from, uint64_t to) {
    const Gpu *gpu = engine->model.gpu;
    Partition *host = &engine->partitions[engine->model.partition_count];
    for (unsigned way = 0; way < COUNT_OF(host->links); way++)
        book(&host->links[way], from, to, engine->link_shares[way]);
    for (Partition *partition = engine->partitions; partition < host; partition++)
        for (unsigned side = 0; side < gpu->fabric.partitions; side++)
            for (unsigned i = 0; i < gpu->dram.channels; i++)
                book(&partition->controllers[side].channels[i].bus, from, to,
                     engine->channel_share);
}
