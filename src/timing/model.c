#include "timing/model.h"

static Ticks ticks_of_ns(const Gpu *gpu, double ns) { return ticks_of(gpu_cycles_of_ns(gpu, ns)); }

// A gigabyte a second is a byte a nanosecond.
static Ticks sector_ticks(const Gpu *gpu, double gb_per_s) {
    return ticks_of_ns(gpu, SECTOR_BYTES / gb_per_s);
}

static void work_out_legs(Model *model, const Gpu *gpu) {
    const uint32_t beyond_l1 = gpu->l2.latency - gpu->l1.latency - gpu->l2.latency_spread / 2;
    model->l1_out = gpu->l1.latency / 2;
    model->l1_back = gpu->l1.latency - model->l1_out;
    model->slice_latency = beyond_l1 - 2 * gpu->crossbar.latency;
    model->latest_booking = (uint64_t)model->slice_latency + gpu->l2.added_wait;
    model->dram_latency = gpu->dram.latency - gpu->l2.latency;
    model->hidden_by_fence = min_u32(gpu->l2.latency + gpu->fabric.latency, gpu->fence.system);
    model->miss_answer = gpu->dram.latency - gpu->l1.latency - gpu->crossbar.latency;
    model->host_latency = gpu->host.latency - gpu->l1.latency - 2 * gpu->crossbar.latency;
    model->crossbar_latency = gpu->crossbar.latency;
    model->fabric_latency = gpu->fabric.latency;
    model->detour_cycles = gpu->l2.latency_spread + 1;
    model->window_cycles = min_u32(model->l1_out + beyond_l1, MAX_WINDOW_CYCLES);
}

static void work_out_rates(Model *model, const Gpu *gpu) {
    model->constant_interval = ticks_of(gpu->pipes[PIPE_UNIFORM].interval);
    model->constant_replay = ticks_of(gpu->constant.replay_interval);
    model->constant_miss = ticks_of(gpu->constant.miss_interval);
    model->access_interval = ticks_of(gpu->l1.access_interval);
    model->block_interval = ticks_of(gpu->launch.block_interval);
    model->warp_interval = ticks_of(gpu->launch.warp_interval);
    model->fetch_interval = ticks_of(gpu->sm.fetch_interval);
    model->miss_intervals[0] = ticks_of(gpu->l1.miss_interval);
    model->miss_intervals[1] =
        gpu->l1.bypass_interval > 0 ? ticks_of(gpu->l1.bypass_interval) : model->miss_intervals[0];
    model->load_interval = ticks_of(gpu->l1.load_interval);
    model->barrier_interval = ticks_of(gpu->sm.barrier_interval);
    model->store_interval = ticks_of(gpu->l1.store_interval);
    model->word_interval =
        model->store_interval - min_u64(model->store_interval, model->load_interval);
    model->replay_interval = ticks_of(gpu->l1.replay_interval);
    model->crowding = ticks_of(gpu->sm.crowding);
    model->store_line = ticks_of(gpu->l1.store_line_interval);
    if (gpu->l1.waiting_loads)
        model->waiting_share = (TICKS_PER_CYCLE << SHARE_BITS) / gpu->l1.waiting_loads;
    model->shared_atomic = ticks_of(gpu->shared.atomic_interval);
    for (unsigned sectors = 0; sectors <= LINE_SECTORS; sectors++) {
        const double bytes = sectors * SECTOR_BYTES;
        model->exit_port[sectors] = ticks_of(fmax(1 / gpu->crossbar.requests_per_cycle,
                                                  bytes / gpu->crossbar.store_bytes_per_cycle));
        model->return_port[sectors] = ticks_of(
            fmax(1 / gpu->crossbar.replies_per_cycle, bytes / gpu->crossbar.load_bytes_per_cycle));
        model->slice_array[sectors] =
            ticks_of(gpu->l2.interval) * max_u64(divide_up(sectors, gpu->l2.read_sectors), 1);
        model->slice_entry[sectors] =
            ticks_of(gpu->l2.interval) * max_u64(divide_up(sectors, gpu->l2.write_sectors), 1);
        model->slice_atomic[sectors] =
            ticks_of(gpu->l2.atomic_interval + sectors * gpu->l2.atomic_sector_interval);
    }
    model->mask = ticks_of(gpu->crossbar.mask_bytes / gpu->crossbar.store_bytes_per_cycle);
    model->slice_mask = model->slice_entry[1] * gpu->crossbar.mask_bytes / SECTOR_BYTES;
    model->float_atomic = ticks_of(gpu->l2.float_atomic_interval);
    model->fabric_sector = sector_ticks(gpu, gpu->fabric.gb_per_s / model->partition_count);
    model->fabric_read_sector =
        sector_ticks(gpu, gpu->fabric.read_gb_per_s / model->partition_count);
    model->host_sector = sector_ticks(gpu, gpu->host.gb_per_s);
    model->host_request = ticks_of_ns(gpu, (double)gpu->host.request_bytes / gpu->host.gb_per_s);
}

static void work_out_dram(Model *model, const Gpu *gpu) {
    model->dram.sector = ticks_of_ns(gpu, gpu->dram.sector_ns);
    model->dram.row = ticks_of_ns(gpu, gpu->dram.row_ns);
    model->dram.activate = ticks_of_ns(gpu, gpu->dram.activate_ns);
    model->dram.turnaround = ticks_of_ns(gpu, gpu->dram.turnaround_ns);
    model->dram.write_sector = sector_ticks(gpu, gpu->dram.write_gb_per_s);
    model->dram.write_batch = gpu->dram.write_batch_bytes / SECTOR_BYTES * model->dram.sector;
    model->dram.refresh = (uint32_t)gpu_cycles_of_ns(gpu, gpu->dram.refresh_ns);
    model->dram.refresh_period =
        (uint32_t)fmin(gpu_cycles_of_ns(gpu, gpu->dram.refresh_period_ns), UINT32_MAX);
    model->dram.refresh_by_bank = gpu->dram.refresh_by_bank;
    model->dram.refresh_groups = gpu->dram.refresh_groups;
    model->dram.refresh_stagger =
        (uint32_t)(model->dram.refresh_period / max_u32(gpu->dram.refresh_groups, 1));
    model->dram.clear_cycles =
        gpu->dram.refresh_by_bank
            ? UINT64_MAX
            : model->dram.refresh_period - min_u64(model->dram.refresh, model->dram.refresh_period);
    model->dram.row_cycles = model->dram.row / TICKS_PER_CYCLE;
    for (unsigned sectors = 1; sectors <= LINE_SECTORS; sectors++)
        model->dram.burst_cycles[sectors] = (sectors - 1) * model->dram.sector / TICKS_PER_CYCLE;
    model->dram.backlog = (uint32_t)min_u64(
        gpu->dram.backlog_bytes / SECTOR_BYTES * model->dram.write_sector / TICKS_PER_CYCLE,
        UINT32_MAX);
}

static void work_out_hopper(Model *model, const Gpu *gpu) {
    enum { TILE_MULTIPLY_ADDS = 64 * 8 * 16, UNIT_MULTIPLY_ADDS = 1024 };
    const double by_pipes =
        UNIT_MULTIPLY_ADDS * gpu->sm.schedulers / gpu->pipes[PIPE_TENSOR].interval;
    model->product_tile =
        ticks_of(TILE_MULTIPLY_ADDS / (gpu->tensor.f16 >= 1 ? gpu->tensor.f16 : by_pipes));
    model->least_product = ticks_of(gpu->wgmma.least_interval);
    model->tma_copy = ticks_of(gpu->tma.copy_interval);
    model->tma_line = ticks_of(gpu->tma.line_interval);
    model->network_sector = ticks_of(gpu->network.sector_interval);
}

bool model_init(Model *model, const Gpu *gpu, Error *error) {
    model->gpu = gpu;
    address_map_init(&model->map, gpu);
    model->partition_count = gpu->dram.controllers / gpu->fabric.partitions;
    model->controller_slices = gpu->l2.slices / gpu->dram.controllers;
    model->max_misses = gpu->l2.max_misses;
    model->read_sectors = gpu->l2.read_sectors;
    model->merge_limit = gpu->crossbar.merge_limit;
    model->l1_backlog_cycles = gpu->l1.backlog_cycles;
    model->queues[STALL_SHORT_SCOREBOARD] = (uint8_t)gpu->shared.queue;
    model->queues[STALL_LONG_SCOREBOARD] = (uint8_t)gpu->l1.queue;
    model->exit_backlog_cycles = gpu->crossbar.backlog_cycles;
    model->exit_backlog_requests = gpu->crossbar.backlog_requests;
    for (unsigned slice = 0; slice < model->map.partition_slices; slice++) {
        model->routes[slice].partition = (uint8_t)(slice / model->controller_slices);
        model->routes[slice].slice = (uint8_t)(slice % model->controller_slices);
    }
    for (unsigned warp = 0; warp < 64; warp += gpu->sm.schedulers)
        model->first_scheduler_warps |= 1ULL << warp;
    for (unsigned line = 0; line < NEIGHBOUR_LINES && gpu->l1.set_masks.count; line++)
        model->neighbour_sets[line] = (uint16_t)address_l1_set(&model->map, line * LINE_BYTES);
    model->page_part_mask = -min_u64(gpu->pages.device_bytes, gpu->tlb.entry_bytes);
    work_out_legs(model, gpu);
    work_out_rates(model, gpu);
    work_out_dram(model, gpu);
    work_out_hopper(model, gpu);
    return pages_init(&model->pages, gpu, error);
}

void model_free(Model *model) {
    pages_free(&model->pages);
    for (unsigned i = 0; i < MAX_GRIDS; i++) {
        vec_free(&model->grids[i].cues);
        vec_free(&model->grids[i].passages);
    }
}

void model_tell(const Model *model, const Event *event) {
    for (Observer *observer = model->observers; observer; observer = observer->next)
        observer->see(observer, event);
}
