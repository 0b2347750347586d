#include "exec/launch.h"

#include <string.h>

#include "exec/monitor.h"
#include "exec/state.h"
#include "ir/addresses.h"

enum {
    DEFAULT_STACK_BYTES = 1024,
    DEFAULT_HEAP_BYTES = 8 << 20,
    MAX_BLOCK_THREADS = MAX_BLOCK_WARPS * WARP_LANES,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_HEIGHT = 65535,
    MAX_SHARED_BYTES = 1 << 20,
    MAX_LOCAL_BYTES = 1 << 20,
    // Our frames hold arguments that the machine keeps in registers, so a stack needs more room.
    STACK_GROWTH = 6,
    WORKSPACE_BYTES = 64,
};

Executor *executor_create(DeviceMemory *memory, const ExecutorOptions *options, Error *error) {
    Executor *executor = aligned_alloc(_Alignof(Executor), sizeof *executor);
    if (!executor) {
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *executor = (Executor){
        .memory = memory, .options = *options, .limits = {DEFAULT_STACK_BYTES, DEFAULT_HEAP_BYTES}};
    return executor;
}

static void residence_free(Residence *residence, DeviceMemory *memory) {
    memory_free(memory, residence->workspace);
    for (unsigned i = 0; i < residence->sm_count; i++) {
        free(residence->sms[i].log.entries);
        vec_free(&residence->sms[i].bulk_copies.list);
        vec_free(&residence->sms[i].bulk_copies.rows);
    }
    free(residence->sms);
    free(residence->logs);
    for (unsigned i = 0; i < MOST_COMMIT_PARTS; i++) vec_free(&residence->split.shares[i]);
    Storage *const all[] = {&residence->control,  &residence->extras,      &residence->desks,
                            &residence->data,     &residence->banks,       &residence->local,
                            &residence->clusters, &residence->lane_tallies};
    for (size_t i = 0; i < COUNT_OF(all); i++) storage_free(all[i]);
    free(residence);
}

void executor_destroy(Executor *executor) {
    if (!executor) return;
    heap_close(&executor->heap, executor->memory);
    VEC_FOR_EACH (residence, &executor->residences) residence_free(*residence, executor->memory);
    vec_free(&executor->residences);
    for (unsigned i = 0; i < MAX_THREADS; i++)
        if (executor->spares[i]) residence_free(executor->spares[i], executor->memory);
    map_free(&executor->unshared);
    undo_free(&executor->undo);
    free(executor);
}

// NULL when memory runs out.
static Residence *free_residence(Executor *executor) {
    VEC_FOR_EACH (residence, &executor->residences)
        if (!(*residence)->is_taken) return *residence;
    Residence *made = calloc(1, sizeof *made);
    if (made && vec_push(&executor->residences, made)) return made;
    free(made);
    return NULL;
}

ExecutorLimits *executor_limits(Executor *executor) { return &executor->limits; }

static bool prepare(Workload *workload, unsigned sm_count, unsigned slots, Error *error) {
    return (lane_tallies_reserve((Launch *)workload) || error_no_memory(error)) &&
           resident_prepare((Launch *)workload, sm_count, slots, false, error);
}

static void place_cluster(Workload *workload, uint64_t cluster, const unsigned *sms,
                          const unsigned *slots, uint64_t *blocks) {
    resident_place_cluster((Launch *)workload, cluster, sms, slots, blocks);
}

static void start_block(Workload *workload, unsigned sm, unsigned slot, uint64_t index,
                        void **warps, const Step **first_steps) {
    Launch *launch = (Launch *)workload;
    ExecBlock *block = resident_start(launch, sm, slot, index);
    for (unsigned i = 0; i < launch->block_warps; i++) {
        warps[i] = &block->warps[i];
        block->warps[i].fetched = launch->program->ops->leg;
        first_steps[i] = launch->program->ops->first_step;
    }
}

static void enter(Workload *workload, unsigned index, unsigned thread) {
    Launch *launch = (Launch *)workload;
    ExecSm *sm = &launch->residence->sms[index];
    prefetch_bytes(sm, offsetof(ExecSm, fault));
    resident_seat(launch, sm, thread);
    sm->lane_tallies = lane_tallies_of(launch, thread);
}

static bool commit(Workload *workload, const uint16_t *sms, unsigned count, Error *error) {
    (void)error;
    launch_commit((Launch *)workload, sms, count);
    return true;
}

static void leave(Workload *workload, unsigned thread) {
    const Launch *launch = (Launch *)workload;
    Desk *desk = (Desk *)launch->residence->desks.bytes + thread;
    while (desk->finished_loads != desk->started_loads) launch->program->finish_oldest_load(desk);
}

static unsigned split_commit(Workload *workload, const uint16_t *sms, unsigned count,
                             unsigned most_parts) {
    return launch_split_commit((Launch *)workload, sms, count, most_parts);
}

static void commit_part(Workload *workload, unsigned part) {
    launch_commit_part((Launch *)workload, part);
}

static void describe(void *warp, Error *error) { warp_describe(warp, error); }

#define WORKLOAD_OPS(advancing)                                                         \
    {                                                                                   \
        .prepare = prepare, .place_cluster = place_cluster, .start_block = start_block, \
        .advance = advancing, .enter = enter, .list_warp = prefetch_list_warp,          \
        .list_block = prefetch_list_block, .commit = commit, .leave = leave,            \
        .split_commit = split_commit, .commit_part = commit_part, .fault = describe     \
    }
static const WorkloadOps ops = WORKLOAD_OPS(warp_advance),
                         signed_ops = WORKLOAD_OPS(warp_advance_signed),
                         monitored_ops = WORKLOAD_OPS(warp_advance_monitored);

static bool check_shape(const Kernel *kernel, const LaunchConfig *config, Error *error) {
    const Dim3 grid = config->grid, block = config->block, required = kernel->required_block;
    const uint32_t most =
        kernel->max_threads ? min_u32(kernel->max_threads, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;
    if (grid.x - 1 >= INT32_MAX || grid.y - 1 >= MAX_GRID_HEIGHT || grid.z - 1 >= MAX_GRID_HEIGHT)
        return error_set(error, ERROR_INPUT, "a grid of (%u,%u,%u) blocks is empty or too large",
                         grid.x, grid.y, grid.z);
    if (block.x - 1 >= most || block.y - 1 >= most || block.z - 1 >= MAX_BLOCK_DEPTH ||
        dim3_volume(block) > most)
        return error_set(error, ERROR_INPUT,
                         "a block of (%u,%u,%u) threads is empty or has more than %u", block.x,
                         block.y, block.z, most);
    if (required.x && (block.x != required.x || block.y != required.y || block.z != required.z))
        return error_set(error, ERROR_INPUT, "it requires blocks of (%u,%u,%u) threads", required.x,
                         required.y, required.z);
    if (config->dynamic_shared_bytes > MAX_SHARED_BYTES)
        return error_set(error, ERROR_RESOURCES,
                         "%u bytes of shared memory are more than any GPU has",
                         config->dynamic_shared_bytes);
    return true;
}

static Dim3 cluster_of(const Kernel *kernel, const LaunchConfig *config) {
    return config->cluster.x ? config->cluster : kernel->cluster.size;
}

static bool check_cluster(const Kernel *kernel, const LaunchConfig *config, Error *error) {
    const Dim3 grid = config->grid, size = cluster_of(kernel, config);
    if (!size.x)
        return !kernel->cluster.is_explicit ||
               error_set(error, ERROR_INPUT, "its launch must give a cluster's size");
    if (size.x > MAX_CLUSTER_BLOCKS || dim3_volume(size) - 1 >= MAX_CLUSTER_BLOCKS ||
        grid.x % size.x || grid.y % size.y || grid.z % size.z)
        return error_set(error, ERROR_INPUT,
                         "a cluster of (%u,%u,%u) blocks is too large, or does not divide the grid",
                         size.x, size.y, size.z);
    return true;
}

bool launch_check(const Kernel *kernel, const LaunchConfig *config, Error *error) {
    if (!check_shape(kernel, config, error) || !check_cluster(kernel, config, error))
        return error_prefix(error, "kernel %s: ", kernel->program->title);
    return kernel->program->stack_bytes <= MAX_LOCAL_BYTES ||
           error_set(error, ERROR_RESOURCES, "kernel %s: a thread's stack needs more than %d bytes",
                     kernel->program->title, MAX_LOCAL_BYTES);
}

static bool provide(Executor *executor, Residence *residence, const Kernel *kernel,
                    const LaunchConfig *config, Error *error) {
    if (!residence) return error_no_memory(error);
    if (config->cooperative && !residence->workspace) {
        residence->workspace =
            memory_allocate(executor->memory, MEMORY_DEVICE, WORKSPACE_BYTES, error);
        if (!residence->workspace) return false;
    }
    return !kernel->program->uses_heap ||
           heap_open(&executor->heap, executor->memory, executor->limits.heap_bytes, error);
}

static uint32_t local_bytes_of(const Executor *executor, const Program *program) {
    uint64_t bytes = program->stack_bytes;
    if (program->unbounded_stack)
        bytes += (program->is_machine_code ? 1 : STACK_GROWTH) *
                 min_u64(executor->limits.stack_bytes, MAX_LOCAL_BYTES);
    return (uint32_t)round_up(min_u64(bytes, MAX_LOCAL_BYTES), FRAME_ALIGNMENT);
}

// A launch of many threads is likely to use all of the buffers that it is given.
static void expect_dense_use(const Launch *launch) {
    enum { BYTES_FOR_A_THREAD = 64 };
    const uint64_t threads =
        min_u64(launch->workload.block_count, UINT32_MAX) * launch->workload.block_threads;
    for (uint64_t at = 0, pointer; at + sizeof pointer <= launch->kernel->parameter_bytes;
         at += sizeof pointer) {
        memcpy(&pointer, launch->parameters + at, sizeof pointer);
        memory_may_be_filled(launch->executor->memory, pointer, threads * BYTES_FOR_A_THREAD);
    }
}

static size_t launch_bytes(const Kernel *kernel) {
    return round_up(sizeof(Launch) + kernel->parameter_bytes, _Alignof(Launch));
}

Launch *launch_create(Executor *executor, const Kernel *kernel, const LaunchConfig *config,
                      Error *error) {
    const Program *program = kernel->program;
    const size_t bytes = launch_bytes(kernel);
    Launch *launch = NULL;
    if (!launch_check(kernel, config, error)) return NULL;
    Residence *residence = free_residence(executor);
    if (provide(executor, residence, kernel, config, error)) {
        launch = aligned_alloc(_Alignof(Launch), bytes);
        if (!launch) error_format(error, ERROR_NO_MEMORY, "out of memory");
    }
    if (!launch) {
        error_prepend(error, "kernel %s: ", program->title);
        return NULL;
    }
    const uint32_t threads = (uint32_t)dim3_volume(config->block);
    const uint32_t shared_bytes = kernel->shared_bytes + config->dynamic_shared_bytes;
    const uint32_t local_bytes = local_bytes_of(executor, program);
    const Dim3 cluster = cluster_of(kernel, config), size = cluster.x ? cluster : (Dim3){1, 1, 1};
    memset(launch, 0, bytes);
    *launch = (Launch){
        .workload = {.ops = &ops,
                     .block_count = dim3_volume(config->grid),
                     .block_threads = threads,
                     .thread_registers = config->registers ? config->registers : kernel->registers,
                     .shared_bytes = shared_bytes,
                     .local_bytes = local_bytes,
                     .carveout_percent = config->carveout_percent,
                     .scoreboard_registers = program->scoreboard_count,
                     .code = program->ops->first_step,
                     .step_count = program->step_count,
                     .code_id = program->id,
                     .site_count = kernel->site_count,
                     .cluster_blocks = (uint32_t)dim3_volume(size),
                     .copies_past_l1 = program->copies_past_l1,
                     .has_copy_targets = true},
        .executor = executor,
        .residence = residence,
        .number = ++executor->launch_count,
        .kernel = kernel,
        .program = program,
        .config = *config,
        .cluster_size = size,
        .bounds = {executor->memory,
                   FIRST_SHARED_ADDRESS + (uint32_t)round_up(shared_bytes, LINE_BYTES),
                   local_bytes},
        .block_warps = (unsigned)divide_up(threads, WARP_LANES)};
    launch->config.cluster = cluster;
    if (kernel->parameter_bytes)
        memcpy(launch->parameters, config->parameters, kernel->parameter_bytes);
    residence->is_taken = true;
    expect_dense_use(launch);
    return launch;
}

// It has the SMs and slots that the first cluster has in the original.
Launch *launch_copy(const Launch *launch, unsigned thread) {
    Residence **spare = &launch->executor->spares[thread];
    if (!*spare && !(*spare = calloc(1, sizeof **spare))) return NULL;
    Launch *copy = aligned_alloc(_Alignof(Launch), launch_bytes(launch->kernel));
    if (!copy) return NULL;
    memcpy(copy, launch, launch_bytes(launch->kernel));
    copy->residence = *spare;
    copy->runner = NULL;
    copy->undo = NULL;
    const unsigned size = launch->workload.cluster_blocks, sms = min_u32(launch->sm_count, size);
    Error ignored;
    if (resident_prepare(copy, sms, (unsigned)divide_up(size, sms), true, &ignored)) return copy;
    free(copy);
    return NULL;
}

void launch_destroy(Launch *launch) {
    if (!launch) return;
    launch_drop_undo(launch);
    launch->residence->is_taken = false;
    runner_free(launch->runner);
    free(launch);
}

void launch_set_monitor(Launch *launch, Monitor *monitor) {
    launch->monitor = monitor;
    launch->workload.ops = &monitored_ops;
}

void launch_set_signing(Launch *launch, bool signs) {
    launch->signs = signs;
    if (!launch->monitor) launch->workload.ops = signs ? &signed_ops : &ops;
}

bool launch_is_predictable(const Launch *launch) {
    for (unsigned i = 0; i < launch->sm_count; i++)
        if (launch->residence->sms[i].has_read_map) return false;
    return !launch->program->is_steered;
}

bool launch_start_undo(Launch *launch) {
    Executor *executor = launch->executor;
    if (executor->undo_is_taken || launch->program->has_effects || launch->monitor ||
        !undo_start(&executor->undo, executor->memory))
        return false;
    launch->undo = &executor->undo;
    return executor->undo_is_taken = true;
}

bool launch_can_undo(const Launch *launch) { return launch->undo; }

double launch_undo_used(const Launch *launch) { return undo_share_used(launch->undo); }

void launch_undo(Launch *launch) {
    if (launch->undo) undo_roll_back(launch->undo);
    launch_drop_undo(launch);
}

void launch_drop_undo(Launch *launch) {
    if (launch->undo) launch->executor->undo_is_taken = false;
    launch->undo = NULL;
}

uint32_t launch_number(const Launch *launch) { return launch->number; }

Workload *launch_workload(Launch *launch) { return &launch->workload; }
