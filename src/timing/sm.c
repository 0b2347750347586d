#include "timing/sm.h"

#include <string.h>

// Tickets have 16 bits, and also name the misses that have not left yet.
enum { MOST_READS = 8192 };

void sm_init(Sm *sm, const Model *model, Group *group, uint32_t index) {
    sm->model = model;
    sm->group = group;
    sm->index = index;
    sm->cluster = model_cluster_of_sm(model, index);
    sm->due = NEVER;
}

void sm_free(Sm *sm) {
    l1_free(&sm->l1);
    tlb_free(&sm->tlb);
    calendar_free(&sm->inbox);
    free(sm->miss_of_sector);
    free(sm->exit_queue.items);
    vec_free(&sm->loads.entries);
    vec_free(&sm->misses.entries);
    vec_free(&sm->waiters.entries);
    vec_free(&sm->scoreboards);
}

// Many programs use only a few SMs, so each gets its caches when it is first needed.
static bool allocate_caches(Sm *sm, Error *error) {
    const Gpu *gpu = sm->model->gpu;
    if (sm->miss_of_sector) return true;
    l1_free(&sm->l1);
    if (!l1_init(&sm->l1, gpu->l1.sets, gpu->l1.ways, error)) return false;
    tlb_free(&sm->tlb);
    if (!tlb_init(&sm->tlb, gpu->tlb.entries, error)) return false;
    sm->miss_of_sector = calloc((size_t)gpu->l1.sets * gpu->l1.ways, sizeof *sm->miss_of_sector);
    return sm->miss_of_sector || error_no_memory(error);
}

bool sm_prepare(Sm *sm, unsigned slots, unsigned l1_lines, Error *error) {
    const Model *model = sm->model;
    const unsigned warp_count = slots * model->block_warps;
    const size_t registers = model->workload->scoreboard_registers;
    if (!allocate_caches(sm, error)) return false;
    if (!vec_reserve(&sm->scoreboards, warp_count * registers + 1)) return error_no_memory(error);
    memset(sm->scoreboards.items, 0, warp_count * registers * sizeof(uint64_t));
    memset(sm->blocks, 0, slots * sizeof *sm->blocks);
    for (unsigned i = 0; i < warp_count; i++) {
        sm->warps[i] = (Warp){.index = (uint8_t)i,
                              .block = (uint8_t)(i / model->block_warps),
                              .scheduler = (uint8_t)(i % model->gpu->sm.schedulers),
                              .scoreboard = sm->scoreboards.items + i * registers};
    }
    sm->l1.capacity = l1_lines;
    sm->max_reads = (uint32_t)fmin(ceil(model->gpu->l1.read_share * l1_lines), MOST_READS);
    sm->last_page = sm->first_release = NEVER;
    pool_clear(&sm->loads);
    pool_clear(&sm->misses);
    pool_clear(&sm->waiters);
    return true;
}

void sm_place_block(Sm *sm, unsigned slot, uint64_t block, uint64_t cycle) {
    sm->blocks[slot].index = block;
    sm->blocks[slot].time = cycle;
    sm->starting |= 1U << slot;
    sm->due = min_u64(sm->due, cycle);
    sm->group->due = min_u64(sm->group->due, cycle);
}

static void start_block(Sm *sm, unsigned slot) {
    const Model *model = sm->model;
    void *handles[MAX_BLOCK_WARPS];
    const Step *first_steps[MAX_BLOCK_WARPS];
    model->workload->ops->start_block(model->workload, sm->index, slot, sm->blocks[slot].index,
                                      handles, first_steps);
    sm->blocks[slot].live_warps = model->block_warps;
    const Ticks interval = ticks_of(model->gpu->launch.warp_interval);
    for (unsigned i = 0; i < model->block_warps; i++) {
        Warp *warp = &sm->warps[slot * model->block_warps + i];
        warp->handle = handles[i];
        warp->step = first_steps[i];
        warp->started = warp->time = port_take(&sm->launch_port, sm->now, interval);
        sm_wake(sm, warp, warp->time);
    }
}

void sm_retire(Sm *sm, Warp *warp, uint64_t cycle) {
    Block *block = &sm->blocks[warp->block];
    warp->wait = WAIT_UNUSED;
    sm->warp_cycles += cycle - warp->started;
    sm->last_cycle = max_u64(sm->last_cycle, cycle);
    block->time = max_u64(block->time, cycle);
    if (--block->live_warps > 0) return;
    worker_check(sm->worker, vec_push(&sm->group->freed,
                                      (FreeSlot){block->time, (uint16_t)sm->index, warp->block}));
}

void sm_invalidate_l1(Sm *sm, uint64_t cycle) {
    l1_invalidate(&sm->l1);
    if (LIKELY(!sm->model->observers)) return;
    const Event event = {.kind = EVENT_L1_INVALIDATE,
                         .sm = sm->index,
                         .arrival = cycle,
                         .start = cycle,
                         .done = cycle};
    model_tell(sm->model, &event);
}

static bool load_wheel(Sm *sm, Worker *worker) {
    const uint64_t start = sm->now, end = sm->model->window_end;
    worker->due.count = 0;
    if (!calendar_take(&sm->inbox, end, &worker->due) ||
        !vec_reserve(&worker->wheel.next, FIRST_REPLY_ID + worker->due.count))
        return false;
    for (uint32_t i = 0; i < worker->due.count; i++)
        wheel_push(&worker->wheel, (unsigned)(worker->due.items[i].cycle - start),
                   FIRST_REPLY_ID + i);
    FOR_EACH_BIT (index, sm->sleeping) {
        if (sm->warps[index].wake >= end) continue;
        sm->sleeping &= ~(1ULL << index);
        wheel_push(&worker->wheel, (unsigned)(sm->warps[index].wake - start), (uint32_t)index);
    }
    FOR_EACH_BIT (slot, sm->starting) {
        if (sm->blocks[slot].time >= end) continue;
        sm->starting &= ~(1U << slot);
        wheel_push(&worker->wheel, (unsigned)(sm->blocks[slot].time - start),
                   FIRST_BLOCK_ID + (uint32_t)slot);
    }
    return true;
}

static uint64_t next_due(const Sm *sm) {
    uint64_t due = min_u64(calendar_earliest(&sm->inbox), traffic_due(sm));
    FOR_EACH_BIT (index, sm->sleeping) due = min_u64(due, sm->warps[index].wake);
    FOR_EACH_BIT (slot, sm->starting) due = min_u64(due, sm->blocks[slot].time);
    return due;
}

void sm_run(Sm *sm, Worker *worker) {
    const uint64_t start = sm->model->window_start;
    sm->worker = worker;
    sm->now = start;
    if (!worker_check(worker, load_wheel(sm, worker))) return;
    traffic_drain(sm);

    unsigned offset = 0;
    for (uint32_t id = 0; wheel_pop(&worker->wheel, &offset, &id); worker->work++) {
        if (UNLIKELY(sm->faulted)) continue;
        sm->now = start + offset;
        if (id < FIRST_BLOCK_ID)
            sm_issue(sm, &sm->warps[id]);
        else if (id >= FIRST_REPLY_ID)
            traffic_receive(sm, id);
        else
            start_block(sm, id - FIRST_BLOCK_ID);
    }
    sm->due = next_due(sm);
}

void sm_collect(Sm *sm, LaunchCounts *counts) {
    StationLoad *stations = counts->stations;
    for (unsigned i = 0; i < sm->model->gpu->sm.schedulers; i++) {
        Scheduler *scheduler = &sm->schedulers[i];
        Ticks busiest_pipe = 0;
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
            busiest_pipe = max_u64(busiest_pipe, scheduler->pipes[pipe].busy);
            scheduler->pipes[pipe].busy = 0;
        }
        station_collect(&stations[STATION_PIPES], &busiest_pipe);
        station_collect(&stations[STATION_ISSUE], &scheduler->issue.busy);
    }
    station_collect(&stations[STATION_L1], &sm->l1_port.busy);
    station_collect(&stations[STATION_SM_EXIT], &sm->exit_port.busy);
    station_collect(&stations[STATION_SM_RETURN], &sm->return_port.busy);
    counts->warp_cycles += sm->warp_cycles;
    counts->read_cycles += sm->read_cycles;

    sm_invalidate_l1(sm, counts->start_cycle + counts->cycles);
    calendar_clear(&sm->inbox);
    sm->exit_queue.head = sm->exit_queue.tail = 0;
    sm->instructions = sm->warp_cycles = sm->read_cycles = sm->sleeping = sm->queue_waiters = 0;
    sm->starting = sm->reads_in_flight = sm->writes_in_flight = 0;
    sm->faulted = NULL;
    sm->due = NEVER;
}
