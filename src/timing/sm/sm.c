#include "timing/sm/sm.h"

#include "gpu/occupancy.h"

enum { MOST_READS = 8192 };

static uint32_t places_for(uint32_t credits) { return 2U << highest_bit(credits); }

// Copies that go past L1 into shared memory need no room there.
uint32_t sm_read_credits(const Gpu *gpu, unsigned l1_lines, bool copies_past_l1) {
    const uint32_t by_room = (uint32_t)fmin(ceil(gpu->l1.read_share * l1_lines), MOST_READS);
    return max_u32(by_room, copies_past_l1 ? gpu->tma.max_reads : 0);
}

static uint32_t read_places(const Gpu *gpu) {
    return places_for(sm_read_credits(gpu, gpu->l1.sets * gpu->l1.ways, true));
}

size_t sm_storage_bytes(const Gpu *gpu) {
    const size_t words =
        (size_t)read_places(gpu) + places_for(gpu->l1.max_writes) + gpu->tlb.entries;
    return l1_storage_bytes(gpu->l1.sets, gpu->l1.ways) +
           round_up(words * sizeof(uint64_t), HOST_CACHE_LINE);
}

size_t sm_spare_bytes(const Gpu *gpu) {
    return sizeof(SmExtras) + l1_storage_bytes(gpu->l1.sets, gpu->l1.ways);
}

void sm_init(Sm *sm, const Model *model, Group *group, uint32_t index, char *storage, char *spare) {
    const Gpu *gpu = model->gpu;
    sm->model = model;
    sm->group = group;
    sm->index = index;
    sm->cluster = gpu_gpc_of_sm(gpu, index);
    sm->side = sm->cluster & (gpu->fabric.partitions - 1);
    sm->extras = (SmExtras *)spare;
    l1_init(&sm->l1, gpu->l1.sets, gpu->l1.ways, storage, sm->extras + 1);
    uint64_t *words = (uint64_t *)(storage + l1_storage_bytes(gpu->l1.sets, gpu->l1.ways));
    sm->tlb = (Tlb){.capacity = gpu->tlb.entries, .pages = words};
    sm->reads = (Flights){.done = words + gpu->tlb.entries, .mask = read_places(gpu) - 1};
    sm->writes = (Flights){.done = sm->reads.done + read_places(gpu),
                           .mask = places_for(gpu->l1.max_writes) - 1,
                           .credits = gpu->l1.max_writes};
}

void sm_free(Sm *sm) {
    free(sm->requests.items);
    free(sm->loads.items);
    free(sm->tickets.items);
    free(sm->tma.copies.items);
    free(sm->tma.rows.items);
    vec_free(&sm->scoreboard_storage);
    for (unsigned i = 0; i < MAX_SM_WARPS; i++) vec_free(&sm->runs[i]);
}

bool sm_cue_run(Sm *sm, Warp *warp, const Step *step) {
    size_t count = 1;
    while (step[count - 1].kind == STEP_COMPUTE) count++;
    Cues *cues = &sm->runs[warp->index];
    const bool made =
        cues_of_steps(cues, sm->model->gpu, step, count, sm->scoreboard_registers - 1);
    if (made) vec_last(cues).flags |= CUE_IS_LOOSE;
    for (size_t i = 0; made && i < count; i++) cues->items[i].place = 0;
    warp->cue = cues->items;
    return sm_check(sm, made);
}

// The launch's overhead includes the time for which an SM's first warps wait for their code.
static void count_first_fetch(Sm *sm, const Step *first) {
    const uint64_t cycles = (sm->first_fetch_end - sm->now) * sm->grid->block_warps;
    sm->sites[first->site].stalls[STALL_NO_INSTRUCTION] += cycles;
    sm->tally->warp_cycles += cycles;
}

// Before a block's warps start. Those that end count the cycles from `active_until` on.
static void count_activity(Sm *sm) {
    const Gpu *gpu = sm->model->gpu;
    if (!sm->first_fetch_end) sm->tally->active_cycles += gpu->launch.first_fetch;
    for (unsigned i = 0; i < gpu->sm.schedulers; i++)
        if (sm->schedulers[i].warps) return;
    sm->active_until = max_u64(sm->active_until, sm->now);
}

void sm_start_block(Sm *sm, unsigned slot) {
    const Model *model = sm->model;
    Block *block = &sm->blocks[slot];
    sm_attend(sm, block->grid);
    Workload *workload = sm->grid->workload;
    const unsigned count = block->live_warps = sm->grid->block_warps;
    const Step *first_steps[MAX_BLOCK_WARPS];
    workload->ops->start_block(workload, sm->index, block->place, block->index,
                               &sm->handles[block->first_warp], first_steps);
    gate_note_block(sm, slot);
    count_activity(sm);
    if (!sm->first_fetch_end) sm->first_fetch_end = sm->now + model->gpu->launch.first_fetch;
    for (unsigned i = 0; i < count; i++) {
        Warp *warp = &sm->warps[block->first_warp + i];
        if (!sm_point_warp(sm, warp, first_steps[i])) return;
        warp->scheduler->warps++;
        warp->started = warp->time = port_take(&sm->start_port, sm->now, model->warp_interval);
        sm_wake(sm, warp, warp->time);
    }
    if (sm->now < sm->first_fetch_end) count_first_fetch(sm, first_steps[0]);
}

// A warp keeps its place until its stores are across the crossbar. Only the kernel waits for their
// answers.
void sm_retire(Sm *sm, Warp *warp) {
    enum { DRAIN_CYCLES = 34 };  // Measured: from the stall reasons on an H200.
    const uint64_t drained =
        warp->last_store + sm->model->l1_out + sm->model->gpu->crossbar.latency;
    const uint64_t cycle = max_u64(max_u64(warp->time, warp->last_result), drained);
    Block *block = &sm->blocks[warp->block];
    warp->wait = WAIT_UNUSED;
    warp->scheduler->warps--;
    Tally *tally = &sm->worker->tallies[warp->grid];
    warp_hold(warp, &tally->sites.items[warp->waiting_step->site],
              max_u64(warp->last_result, warp->last_store + DRAIN_CYCLES), STALL_DRAIN);
    tally->warp_cycles += warp->time - warp->started;
    tally->active_cycles += cycle - min_u64(cycle, sm->active_until);
    sm->active_until = max_u64(sm->active_until, cycle);
    sm->last_cycle = max_u64(sm->last_cycle, cycle);
    block->time = max_u64(block->time, cycle);
    if (--block->live_warps == 0) sm->ending |= 1U << warp->block;
}

void sm_halt(Sm *sm) {
    wheel_init(&sm->worker->wheel);
    sm->gate.waiting = sm->horizon = 0;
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

static void find_due_warps(Sm *sm) {
    const uint64_t end = sm->model->window_end;
    uint64_t due = 0, first_wake = NEVER;
    FOR_EACH_BIT (index, sm->sleeping) {
        const uint64_t is_due = sm->wakes[index] < end;
        due |= is_due << index;
        first_wake = min_u64(first_wake, sm->wakes[index] | -is_due);
    }
    sm->due_warps = due;
    sm->sleeping &= ~due;
    sm->first_wake = first_wake;
}

void sm_begin_window(Sm *sm, Worker *worker) {
    sm->worker = worker;
    sm->tally = &worker->tallies[sm->attended];
    sm->sites = sm->tally->sites.items;
    sm->now = sm->window_start = sm->model->window_start;
    l1_bound_uses(&sm->l1);
    traffic_take_answers(sm);
    loads_complete(sm);
    flights_begin_window(&sm->reads, sm->now);
    flights_begin_window(&sm->writes, sm->now);
    traffic_drain(sm);
    gate_update(sm);
    sm->due_warps = 0;
    if (sm->first_wake < sm->model->window_end) find_due_warps(sm);
    sm->expected = sm->due_warps | gate_next_warps(sm);
}

static void load_wheel(Sm *sm, Wheel *wheel) {
    FOR_EACH_BIT (index, sm->due_warps)
        wheel_push(wheel, sm->wakes[index] - sm->now, (unsigned)index);
    FOR_EACH_BIT (slot, sm->starting) {
        if (sm->blocks[slot].time >= sm->horizon) continue;
        sm->starting &= ~(1U << slot);
        wheel_push(wheel, sm->blocks[slot].time - sm->now, FIRST_BLOCK_ID + (uint32_t)slot);
    }
}

// Frees the slots of blocks that end in this window. Returns when the next one starts or ends.
static uint64_t turn_blocks_over(Sm *sm) {
    FOR_EACH_BIT (slot, sm->ending) {
        const FreeSlot freed = {sm->blocks[slot].time, (uint16_t)sm->index, (uint16_t)slot};
        if (freed.cycle >= sm->model->window_end) continue;
        sm->ending &= ~(1U << slot);
        worker_check(sm->worker, vec_push(&sm->group->freed, freed));
    }
    uint64_t due = NEVER;
    FOR_EACH_BIT (slot, sm->starting | sm->ending) due = min_u64(due, sm->blocks[slot].time);
    return due;
}

uint64_t sm_run(Sm *sm) {
    sm->horizon = sm->model->window_end;
    load_wheel(sm, &sm->worker->wheel);
    sm->gate.passed = 0;
    gate_arm(sm);
    if (UNLIKELY(!ring_is_empty(&sm->tma.copies))) tma_arm(sm);
    sm->events = sm_turn_wheel(sm);
    sm->worker->work += sm->events;
    sm->horizon = 0;
    const uint64_t warps_due = min_u64(sm->first_wake, sm->gate.waiting ? sm->gate.opens : NEVER);
    const uint64_t tma_due = ring_is_empty(&sm->tma.copies) ? NEVER : sm->tma.due;
    return min_u64(min_u64(traffic_post(sm), turn_blocks_over(sm)), min_u64(warps_due, tma_due));
}

uint64_t sm_instructions(const Sm *sm) {
    uint64_t issued = 0;
    for (unsigned i = 0; i < sm->model->gpu->sm.schedulers; i++)
        issued += sm->schedulers[i].free - sm->schedulers[i].idle;
    return issued;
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
        Ticks issuing = (scheduler->free - scheduler->idle) * TICKS_PER_CYCLE;
        scheduler->idle = scheduler->free;
        station_collect(&stations[STATION_ISSUE], &issuing);
    }
    station_collect(&stations[STATION_L1], &sm->l1_port.busy);
    station_collect(&stations[STATION_TMA], &sm->tma.port.busy);
    station_collect(&stations[STATION_NETWORK], &sm->network_port.busy);
    station_collect(&stations[STATION_SM_EXIT], &sm->exit_port.busy);
    station_collect(&stations[STATION_SM_RETURN], &sm->return_port.busy);
    counts->read_cycles += sm->read_cycles;
    sm->read_cycles = 0;
}
