// The engine between launches: making it, mapping pages, and flushing.
#include <string.h>

#include "base/cores.h"
#include "base/host_pages.h"
#include "timing/engine/chip.h"

static void *carve(char **next, size_t bytes) {
    void *start = *next;
    *next += bytes;
    return start;
}

void engine_reset_groups(Engine *engine) {
    for (Group *group = engine->groups; group < engine->groups + engine->group_count; group++) {
        for (unsigned i = 0; i < MAX_PARTITIONS; i++) group->outbox[i].count = 0;
        for (unsigned i = 0; i < MAX_GROUP_SMS; i++) group->sm_due[i] = NEVER;
        group->due = NEVER;
        group->freed.count = 0;
        group->has_fault = false;
    }
    memset(engine->rooms, 0, engine->model.gpu->sm.count * sizeof *engine->rooms);
}

static bool build(Engine *engine, const Gpu *gpu, unsigned group_sms, Error *error) {
    Model *model = &engine->model;
    if (!model_init(model, gpu, error)) return false;
    const size_t worker_bytes = engine->threads * sizeof(Worker),
                 sm_bytes = gpu->sm.count * sizeof(Sm);
    const size_t group_bytes = engine->group_count * sizeof(Group),
                 partition_bytes = (model->partition_count + 1) * sizeof(Partition);
    const size_t room_bytes = round_up(gpu->sm.count * sizeof(Room), HOST_CACHE_LINE),
                 place_bytes = round_up(gpu->sm.count * sizeof(uint32_t), HOST_CACHE_LINE);
    engine->memory_bytes = worker_bytes + sm_bytes + group_bytes + partition_bytes + room_bytes +
                           MAX_GRIDS * place_bytes +
                           gpu->sm.count * (sm_storage_bytes(gpu) + sm_spare_bytes(gpu)) +
                           gpu->l2.slices * l2_storage_bytes(gpu);
    char *next = engine->memory = host_pages_allocate(engine->memory_bytes);
    if (!next) return error_no_memory(error);
    engine->workers = carve(&next, worker_bytes);
    engine->sms = carve(&next, sm_bytes);
    engine->groups = carve(&next, group_bytes);
    engine->partitions = carve(&next, partition_bytes);
    engine->rooms = carve(&next, room_bytes);
    for (unsigned i = 0; i < MAX_GRIDS; i++) engine->launches[i].places = carve(&next, place_bytes);
    engine->worker_count = 1;
    engine_reset_groups(engine);
    for (unsigned i = 0; i < engine->group_count; i++) {
        engine->groups[i].first_sm = (uint16_t)(i * group_sms);
        engine->groups[i].sm_count = (uint16_t)min_u32(group_sms, gpu->sm.count - i * group_sms);
    }

    _Static_assert((int)MAX_GROUPS <= MAX_THREADS, "there are no more threads than groups");
    for (unsigned i = 0; i < engine->threads; i++) {
        engine->workers[i].index = i;
        shapes_init(&engine->workers[i].shapes, gpu->l1.lines_per_cycle, simd_choose());
        wheel_init(&engine->workers[i].wheel);
    }
    char *spare =
        (char *)engine->memory + engine->memory_bytes - gpu->sm.count * sm_spare_bytes(gpu);
    for (unsigned i = 0; i < gpu->sm.count; i++)
        sm_init(&engine->sms[i], model, &engine->groups[i / group_sms], i,
                carve(&next, sm_storage_bytes(gpu)), carve(&spare, sm_spare_bytes(gpu)));
    for (unsigned i = 0; i <= model->partition_count; i++)
        if (!partition_init(&engine->partitions[i], model, i, next)) return error_no_memory(error);
    return true;
}

// The size that gives the busiest thread the fewest SMs. Each group costs about as much as a third
// of one, for its mail.
static unsigned choose_group_sms(unsigned sms, unsigned threads) {
    enum { LEAST_GROUP_SMS = 3 };
    unsigned best = MAX_GROUP_SMS;
    uint64_t least = UINT64_MAX;
    for (unsigned size = best; size >= LEAST_GROUP_SMS && divide_up(sms, size) <= MAX_GROUPS;
         size--) {
        const uint64_t cost = divide_up(divide_up(sms, size), threads) * (3 * size + 1);
        if (cost < least) best = size;
        least = min_u64(least, cost);
    }
    return best;
}

Engine *engine_create(const Gpu *gpu, unsigned threads, Error *error) {
    Engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        (void)error_no_memory(error);
        return NULL;
    }
    if (!threads) threads = cores_available();
    const unsigned group_sms = choose_group_sms(gpu->sm.count, threads);
    engine->group_count = (unsigned)divide_up(gpu->sm.count, group_sms);
    engine->threads = min_u32(threads, engine->group_count);
    if (build(engine, gpu, group_sms, error)) return engine;
    engine_destroy(engine);
    return NULL;
}

static void free_parts(Engine *engine) {
    for (unsigned i = 0; i < engine->threads; i++) {
        Worker *worker = &engine->workers[i];
        for (unsigned j = 0; j < MAX_GRIDS; j++) tally_free(&worker->tallies[j]);
        vec_free(&worker->arrivals);
    }
    for (unsigned i = 0; i < engine->group_count; i++) {
        vec_free(&engine->groups[i].freed);
        for (unsigned j = 0; j < MAX_PARTITIONS; j++) vec_free(&engine->groups[i].outbox[j]);
    }
    for (unsigned i = 0; i < engine->model.gpu->sm.count; i++) sm_free(&engine->sms[i]);
    for (unsigned i = 0; i <= engine->model.partition_count; i++)
        partition_free(&engine->partitions[i]);
}

void engine_destroy(Engine *engine) {
    if (!engine) return;
    if (engine->memory) free_parts(engine);
    host_pages_free(engine->memory, engine->memory_bytes);
    model_free(&engine->model);
    engine_drop_copies(engine);
    vec_free(&engine->copies);
    vec_free(&engine->freed);
    free(engine);
}

void engine_add_observer(Engine *engine, Observer *observer) {
    engine_apply_copies(engine);
    observer->next = engine->model.observers;
    engine->model.observers = observer;
}

bool engine_map(Engine *engine, uint64_t address, uint64_t bytes, bool host, Error *error) {
    return pages_map(&engine->model.pages, address, bytes, host, error);
}

bool engine_map_alias(Engine *engine, uint64_t address, uint64_t original, uint64_t bytes,
                      Error *error) {
    return pages_alias(&engine->model.pages, address, original, bytes, error);
}

static void flush_tlbs(Engine *engine) {
    for (unsigned i = 0; i < engine->model.gpu->sm.count; i++) {
        tlb_flush(&engine->sms[i].tlb);
        engine->sms[i].latest_page_part = NO_PAGE_PART;
    }
}

// What reused launches have left to do to the caches must come first.
static void end_epoch(Engine *engine) {
    if (engine->repeats) engine_apply_copies(engine);
    engine->epoch++;
}

void engine_unmap(Engine *engine, uint64_t address, uint64_t bytes) {
    end_epoch(engine);
    pages_unmap(&engine->model.pages, address, bytes);
    flush_tlbs(engine);
}

bool engine_physical(const Engine *engine, uint64_t address, uint64_t *physical) {
    const Translation translation = pages_translate(&engine->model.pages, address);
    *physical = translation.physical;
    return translation.is_mapped && !translation.is_host;
}

void engine_flush(Engine *engine) {
    engine_drop_copies(engine);
    engine->is_flushed = true;
    memset(engine->kept_code, 0, sizeof engine->kept_code);
    engine->cycle += engine->model.dram.backlog;  // So that no earlier write is still queued.
    flush_tlbs(engine);
    for (unsigned i = 0; i < engine->model.partition_count; i++)
        for (unsigned j = 0; j < engine->partitions[i].slice_count; j++)
            slice_flush(&engine->partitions[i].slices[j], engine->cycle);
    model_tell(&engine->model, &(Event){.kind = EVENT_FLUSH, .done = engine->cycle});
}

void engine_keep_ways(Engine *engine, unsigned ways) {
    end_epoch(engine);
    for (unsigned i = 0; i < engine->model.partition_count; i++)
        for (unsigned j = 0; j < engine->partitions[i].slice_count; j++)
            engine->partitions[i].slices[j].cache.kept_ways = (uint8_t)ways;
}

void engine_release_kept(Engine *engine) {
    end_epoch(engine);
    for (unsigned i = 0; i < engine->model.partition_count; i++)
        for (unsigned j = 0; j < engine->partitions[i].slice_count; j++)
            for (unsigned set = 0; set < engine->model.gpu->l2.sets; set++)
                l2_ways(&engine->partitions[i].slices[j].cache, set).set->kept = 0;
}

uint64_t engine_cycle(const Engine *engine) { return engine->cycle; }

void engine_wait_until(Engine *engine, uint64_t cycle) {
    engine->cycle = max_u64(engine->cycle, cycle);
}
