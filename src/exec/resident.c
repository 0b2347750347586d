// The storage of resident blocks, and the banks that their warps share.
#include <math.h>
#include <string.h>

#include "base/float_environment.h"
#include "exec/monitor.h"
#include "exec/signature.h"
#include "ir/addresses.h"

void storage_free(Storage *storage) {
    host_pages_unmap(storage->bytes, storage->size);
    *storage = (Storage){0};
}

bool storage_reserve(Storage *storage, uint64_t bytes, bool dense) {
    if (bytes < storage->size) return true;
    storage_free(storage);
    const uint64_t size = round_up(bytes + 1, MEMORY_PAGE_BYTES);
    storage->bytes = host_pages_map(0, size, dense && size > MEMORY_PAGE_BYTES);
    if (storage->bytes) storage->size = size;
    return storage->bytes != NULL;
}

static uint32_t component(Dim3 size, uint64_t index) {
    return (uint32_t[]){size.x, size.y, size.z}[index];
}

static Dim3 clusters_of(const Launch *launch, Dim3 blocks) {
    const Dim3 size = launch->cluster_size;
    return (Dim3){blocks.x / size.x, blocks.y / size.y, blocks.z / size.z};
}

// Machine code divides by multiplying and truncating, so this must not be too small.
static uint32_t reciprocal_bits(uint32_t size) {
    float reciprocal = 1.0F / (float)size;
    if ((double)reciprocal * size < 1) reciprocal = nextafterf(reciprocal, 1);
    uint32_t bits;
    memcpy(&bits, &reciprocal, sizeof bits);
    return bits;
}

static uint32_t place_in_cluster(const Launch *launch, Dim3 block, uint64_t special) {
    const Dim3 size = launch->cluster_size;
    const Dim3 within = {block.x % size.x, block.y % size.y, block.z % size.z};
    if (special == SPECIAL_RANK_IN_CLUSTER)
        return (within.z * size.y + within.y) * size.x + within.x;
    return special >= SPECIAL_INDEX_IN_CLUSTER
               ? component(within, special - SPECIAL_INDEX_IN_CLUSTER)
               : component(clusters_of(launch, block), special - SPECIAL_CLUSTER_INDEX);
}

static uint32_t shape_of_clusters(const Launch *launch, uint64_t special) {
    if (special >= SPECIAL_CLUSTER_COUNT)
        return component(clusters_of(launch, launch->config.grid), special - SPECIAL_CLUSTER_COUNT);
    const uint32_t size = component(launch->cluster_size, (special - SPECIAL_CLUSTER_SIZE) % 3);
    return special >= SPECIAL_CLUSTER_RECIPROCAL ? reciprocal_bits(size) : size;
}

// `warp` need have no more than its banks, its SM and, for a block's values, its block.
static uint64_t special_bits(const Launch *launch, const ExecWarp *warp, uint64_t special,
                             unsigned lane) {
    const Executor *executor = launch->executor;
    const uint64_t workspace =
        launch->config.cooperative ? launch->residence->workspace->pointer : 0;
    switch (special) {
        case SPECIAL_SM_ID: return warp->sm->index;
        case SPECIAL_SM_COUNT: return executor->options.sm_count;
        case SPECIAL_GRID_ID: return launch->number;
        case SPECIAL_DYNAMIC_SHARED_BYTES: return launch->config.dynamic_shared_bytes;
        case SPECIAL_SHARED_BYTES: return launch->workload.shared_bytes;
        case SPECIAL_STACK_BYTES: return launch->bounds.local_bytes;
        case SPECIAL_WORKSPACE_HIGH: return workspace >> 32;
        case SPECIAL_WORKSPACE_LOW: return workspace;
        case SPECIAL_CLUSTER_BLOCKS: return launch->workload.cluster_blocks;
        case SPECIAL_HAS_CLUSTERS: return launch->config.cluster.x != 0;
        default: break;
    }
    if (special >= SPECIAL_CLUSTER_INDEX)
        return place_in_cluster(launch, warp_block(warp)->index, special);
    if (special >= SPECIAL_BLOCK_INDEX)
        return component(warp_block(warp)->index, special - SPECIAL_BLOCK_INDEX);
    if (special >= SPECIAL_THREAD_INDEX)
        return component(warp_thread_index(launch, warp->index, lane),
                         special - SPECIAL_THREAD_INDEX);
    if (special >= SPECIAL_CLUSTER_SIZE) return shape_of_clusters(launch, special);
    if (special >= SPECIAL_GRID_SIZE)
        return component(launch->config.grid, special - SPECIAL_GRID_SIZE);
    return component(launch->config.block, special - SPECIAL_BLOCK_SIZE);
}

static uint64_t loaded_bits(const Launch *launch, const Input *input) {
    const char *bank =
        input->space == IR_CONSTANT ? launch->program->constants->host : launch->parameters;
    const unsigned unused = 64 - 8U * input->bytes;
    uint64_t bits = 0;
    memcpy(&bits, bank + input->bits, input->bytes);
    return input->is_signed ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits;
}

static void fill_input(const Launch *launch, const ExecWarp *warp, const Input *input,
                       IrLevel level) {
    uint32_t *words = operand_at(warp->banks, input->operand);
    uint64_t bits = input->bits;
    if (input->kind == IR_LANE_TABLE || level == LEVEL_THREAD) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            words[lane] = input->lanes ? input->lanes[lane]
                                       : (uint32_t)special_bits(launch, warp, bits, lane);
        return;
    }
    if (input->kind == IR_SPECIAL) bits = special_bits(launch, warp, bits, 0);
    if (input->kind == IR_REGISTER) bits = loaded_bits(launch, input);
    if (input->width == IR_64)
        for (unsigned lane = 0; lane < WARP_LANES; lane++) ((uint64_t *)words)[lane] = bits;
    else if (input->width == IR_32)
        for (unsigned lane = 0; lane < WARP_LANES; lane++) words[lane] = (uint32_t)bits;
    else
        *words = (uint32_t)bits;
}

static void fill_bank(const Launch *launch, const ExecWarp *warp, IrLevel level) {
    const Preamble *preamble = &launch->program->preambles[level];
    for (uint32_t i = 0; i < preamble->input_count; i++)
        fill_input(launch, warp, &preamble->inputs[i], level);
    for (const Op *op = preamble->ops; op < preamble->ops + preamble->op_count; op++)
        op->compute(op->operands, warp->banks, ALL_LANES, op->mode);
}

static char *thread_bank(const Launch *launch, unsigned warp) {
    const uint32_t *bytes = launch->program->bank_bytes;
    return launch->residence->banks.bytes + bytes[LEVEL_LAUNCH] +
           (size_t)warp * bytes[LEVEL_THREAD];
}

static void fill_shared_banks(const Launch *launch) {
    const uint64_t environment = float_environment_enter();
    ExecWarp warp = {.banks[LEVEL_LAUNCH] = launch->residence->banks.bytes,
                     .sm = launch->residence->sms};
    fill_bank(launch, &warp, LEVEL_LAUNCH);
    for (; warp.index < launch->block_warps; warp.index++) {
        warp.banks[LEVEL_THREAD] = thread_bank(launch, warp.index);
        fill_bank(launch, &warp, LEVEL_THREAD);
    }
    float_environment_leave(environment);
}

static bool reserve_sms(Residence *residence, unsigned count) {
    if (count <= residence->sm_count) return true;
    Log **logs = realloc(residence->logs, count * sizeof *logs);
    if (!logs) return false;
    residence->logs = logs;
    ExecSm *sms = aligned_alloc(_Alignof(ExecSm), count * sizeof *sms);
    if (!sms) return false;
    memset(sms, 0, count * sizeof *sms);
    if (residence->sms) memcpy(sms, residence->sms, residence->sm_count * sizeof *sms);
    free(residence->sms);
    residence->sms = sms;
    residence->sm_count = count;
    return true;
}

static size_t extras_bytes(const Launch *launch) {
    const Program *program = launch->program;
    const size_t members = program->is_machine_code ? CONVERGENCE_BARRIERS * WARP_LANES : 0;
    return sizeof(WarpExtras) + program->bank_bytes[BANK_TRANSIENT] + members * sizeof(LaneMask);
}

// The desks come first, so that no launch finds another's values in their counters.
static size_t transients_offset(const Launch *launch, unsigned thread) {
    return MAX_THREADS * sizeof(Desk) +
           (size_t)thread * launch->program->bank_bytes[BANK_TRANSIENT];
}

void resident_seat(const Launch *launch, ExecSm *sm, unsigned thread) {
    char *desks = launch->residence->desks.bytes;
    sm->desk = (Desk *)desks + thread;
    sm->transients = desks + transients_offset(launch, thread);
    sm->log.lines = sm->desk->written_lines;
}

static bool has_block_extras(const Launch *launch) {
    return launch->program->needs_block_extras || launch->workload.cluster_blocks > 1;
}

static size_t control_bytes(const Launch *launch) {
    const size_t block_bytes = offsetof(ExecBlock, barriers) +
                               launch->program->barrier_count * sizeof(Barrier) +
                               (has_block_extras(launch) ? sizeof(BlockExtras) : 0);
    return round_up(block_bytes, _Alignof(ExecWarp)) + launch->block_warps * sizeof(ExecWarp);
}

// A cluster keeps its record while any of its blocks lives, so there may be one for each block.
static bool reserve_clusters(Launch *launch, uint64_t blocks) {
    Storage *storage = &launch->residence->clusters;
    if (launch->workload.cluster_blocks == 1) return true;
    if (!storage_reserve(storage, blocks * sizeof(Cluster), false)) return false;
    memset(storage->bytes, 0, blocks * sizeof(Cluster));
    launch->cluster_capacity = blocks;
    return true;
}

// Their registers should fit the host's second cache together. Each has the transient bank of a
// thread.
static unsigned gang_warps_of(const Program *program) {
    enum { CACHED_BYTES = 192 << 10 };
    const uint32_t bytes = program->bank_bytes[LEVEL_VARYING] + program->bank_bytes[BANK_TRANSIENT];
    return 1U << highest_bit(max_u32(min_u32(CACHED_BYTES / (bytes + 1), MOST_GANG_WARPS), 1));
}

bool resident_prepare(Launch *launch, unsigned sm_count, unsigned slots, bool direct,
                      Error *error) {
    Residence *residence = launch->residence;
    const uint32_t *bank_bytes = launch->program->bank_bytes;
    const uint64_t blocks = (uint64_t)sm_count * slots, warps = blocks * launch->block_warps;
    // Huge pages are worth their clearing only if most of what is reserved will be used.
    const bool dense = !direct && 2 * launch->workload.block_count >= blocks;
    launch->sm_count = sm_count;
    launch->gang_warps = direct && !launch->monitor ? gang_warps_of(launch->program) : 1;
    launch->shared_part = (uint32_t)round_up(
        (launch->bounds.shared_bytes - FIRST_SHARED_ADDRESS) / launch->block_warps,
        VECTOR_ALIGNMENT);
    launch->data_bytes = bank_bytes[LEVEL_BLOCK] +
                         (uint64_t)launch->block_warps * bank_bytes[LEVEL_VARYING] +
                         launch->bounds.shared_bytes;
    if (!reserve_sms(residence, sm_count) || !reserve_clusters(launch, blocks) ||
        !storage_reserve(&residence->control, blocks * control_bytes(launch), dense) ||
        !storage_reserve(&residence->extras, warps * extras_bytes(launch), false) ||
        !storage_reserve(&residence->desks, transients_offset(launch, MAX_THREADS), false) ||
        !storage_reserve(&residence->data, blocks * launch->data_bytes, dense) ||
        !storage_reserve(&residence->local, warps * WARP_LANES * launch->bounds.local_bytes,
                         false) ||
        !storage_reserve(
            &residence->banks,
            bank_bytes[LEVEL_LAUNCH] + (uint64_t)launch->block_warps * bank_bytes[LEVEL_THREAD],
            false))
        return error_no_memory(error);
    for (unsigned i = 0; i < sm_count; i++) {
        ExecSm *sm = &residence->sms[i];
        sm->launch = launch;
        sm->bounds = launch->bounds;
        sm->direct = direct;
        sm->guards_writes = direct && launch->undo;
        sm->has_read_map = false;
        sm->signature = 0;
        sm->index = i;
        sm->has_clusters =
            launch->workload.cluster_blocks > 1 || launch->program->uses_cluster_barrier;
        sm->register_part_bytes = launch->program->register_part_bytes;
        sm->used_slots = 0;
        sm->local = residence->local.bytes + (uint64_t)i * slots * launch->block_warps *
                                                 WARP_LANES * launch->bounds.local_bytes;
        resident_seat(launch, sm, 0);
        sm->lane_tallies = direct ? NULL : lane_tallies_of(launch, 0);
        sm->faulted = NULL;
        log_clear(&sm->log);
    }
    fill_shared_banks(launch);
    return true;
}

static Dim3 block_index(Dim3 grid, uint64_t index) {
    if (index < grid.x) return (Dim3){(uint32_t)index, 0, 0};
    const uint64_t row = index / grid.x;
    return (Dim3){(uint32_t)(index % grid.x), (uint32_t)(row % grid.y), (uint32_t)(row / grid.y)};
}

ExecBlock *resident_block(const Launch *launch, unsigned sm, unsigned slot) {
    const size_t place = (size_t)slot * launch->sm_count + sm;
    return (ExecBlock *)(launch->residence->control.bytes + place * control_bytes(launch) +
                         launch->block_warps * sizeof(ExecWarp));
}

char *resident_data(const Launch *launch, unsigned sm, unsigned slot) {
    return launch->residence->data.bytes +
           ((size_t)slot * launch->sm_count + sm) * launch->data_bytes;
}

void resident_wipe(Launch *launch, unsigned places) {
    const size_t local_bytes =
        (size_t)launch->block_warps * WARP_LANES * launch->bounds.local_bytes;
    ExecSm *sms = launch->residence->sms;
    memset(resident_data(launch, 0, 0), 0, places * launch->data_bytes);
    memset(sms->transients, 0,
           (size_t)launch->gang_warps * launch->program->bank_bytes[BANK_TRANSIENT]);
    for (unsigned i = 0; local_bytes && i < places; i++)
        memset(sms[i % launch->sm_count].local + i / launch->sm_count * local_bytes, 0,
               local_bytes);
}

static char *resident_shared(const Launch *launch, unsigned sm, unsigned slot) {
    return resident_data(launch, sm, slot) + launch->data_bytes - launch->bounds.shared_bytes;
}

void resident_place_cluster(Launch *launch, uint64_t index, const unsigned *sms,
                            const unsigned *slots, uint64_t *blocks) {
    const Dim3 grid = launch->config.grid, size = launch->cluster_size;
    const Dim3 corner = block_index(clusters_of(launch, grid), index);
    Cluster *cluster;
    do {
        cluster = (Cluster *)launch->residence->clusters.bytes +
                  launch->next_cluster++ % launch->cluster_capacity;
    } while (cluster->live);
    *cluster = (Cluster){.live = (uint32_t)low_mask(launch->workload.cluster_blocks)};
    FOR_EACH_BIT (rank, cluster->live) {
        BlockExtras *extras = block_extras(launch, resident_block(launch, sms[rank], slots[rank]));
        const Dim3 within = block_index(size, rank);
        const uint64_t z = corner.z * size.z + within.z, y = corner.y * size.y + within.y;
        blocks[rank] = (z * grid.y + y) * grid.x + (uint64_t)corner.x * size.x + within.x;
        cluster->shared[rank] = resident_shared(launch, sms[rank], slots[rank]);
        extras->cluster = cluster;
        extras->rank = (uint32_t)rank;
    }
}

static void restart_extras(const Launch *launch, ExecBlock *block) {
    BlockExtras *extras = block_extras(launch, block);
    memset(extras, 0, offsetof(BlockExtras, cluster));
    if (launch->workload.cluster_blocks > 1) return;
    extras->alone = (Cluster){.shared = {block->warps->shared}, .live = 1};
    extras->cluster = &extras->alone;
    extras->rank = 0;
}

// Sets what is the same for every block that a slot holds in one launch.
static void furnish_slot(const Launch *launch, ExecSm *sm, unsigned slot) {
    const Residence *residence = launch->residence;
    const uint32_t *bank_bytes = launch->program->bank_bytes;
    const size_t place = (size_t)slot * launch->sm_count + sm->index, count = launch->block_warps;
    char *data = resident_data(launch, sm->index, slot);
    char *registers = data + bank_bytes[LEVEL_BLOCK];
    ExecBlock *block = resident_block(launch, sm->index, slot);
    ExecWarp *warps = (ExecWarp *)block - count;
    block->warps = warps;
    block->live = 0;
    for (size_t i = 0; i < count; i++)
        warps[i] = (ExecWarp){
            .banks = {residence->banks.bytes, thread_bank(launch, (unsigned)i), data,
                      registers + i * bank_bytes[LEVEL_VARYING],
                      sm->transients + i % launch->gang_warps * bank_bytes[BANK_TRANSIENT]},
            .sm = sm,
            .shared = resident_shared(launch, sm->index, slot),
            .extras = (WarpExtras *)(residence->extras.bytes +
                                     (place * count + i) * extras_bytes(launch)),
            .number = (uint16_t)(slot * count + i),
            .index = (uint8_t)i,
            .to_block = (uint8_t)(count - i)};
}

// A warp that has exited has no paths, and waits for nothing.
static void restart_warp(ExecWarp *warp, const Program *program) {
    warp->pc = program->ops;
    warp->active = warp->live = ALL_LANES;
    warp->rival = program->ops + program->op_count;
    warp->impatience = warp->depth = 0;
    warp->whole_barriers = UINT16_MAX;
    warp->votes = warp->vain_turns = 0;
    warp->any_gave_way = false;
}

ExecBlock *resident_start(Launch *launch, unsigned sm, unsigned slot, uint64_t index) {
    const Program *program = launch->program;
    const unsigned count = launch->block_warps;
    ExecBlock *block = resident_block(launch, sm, slot);
    ExecWarp *warps = (ExecWarp *)block - count, *last = &warps[count - 1];
    ExecSm *own = &launch->residence->sms[sm];
    while (own->used_slots <= slot) furnish_slot(launch, own, own->used_slots++);
    block->index = block_index(launch->config.grid, index);
    block->live = (uint32_t)low_mask(count);
    for (uint32_t i = 0; i < program->barrier_count; i++) block->barriers[i] = (Barrier){0};
    for (unsigned i = 0; i < count; i++) restart_warp(&warps[i], program);
    last->active = last->live = ALL_LANES >> -launch->workload.block_threads % WARP_LANES;
    if (UNLIKELY(has_block_extras(launch))) restart_extras(launch, block);
    fill_bank(launch, warps, LEVEL_BLOCK);
    if (launch->signs) signature_start_block(block, index);
    if (UNLIKELY(launch->monitor)) launch->monitor->start_block(launch->monitor, block, index);
    return block;
}
