#include "blas/stand_in.h"

#include <stdlib.h>

#include "base/float_environment.h"
#include "blas/answer/answer.h"
#include "blas/model/tiled.h"

typedef struct BlasLaunch {
    StandInLaunch common;
    Arena arena;
    Views views;
    Tiled tiled;
    Pipe pipe;
} BlasLaunch;

typedef struct NamedKernel {
    Kernel kernel;
    KernelParameter parameters[OPERAND_BIAS + 1];
    char name[48], parameter_names[OPERAND_BIAS + 1][8];
} NamedKernel;

static const struct {
    DataType type;
    bool rounds_to_tf32;
    const char *name;
} precisions[] = {
    {DATA_F32, false, "f32"},   {DATA_F32, true, "tf32"},   {DATA_F64, false, "f64"},
    {DATA_F16, false, "f16"},   {DATA_BF16, false, "bf16"}, {DATA_E4M3, false, "e4m3"},
    {DATA_E5M2, false, "e5m2"}, {DATA_I8, false, "i8"},     {DATA_I32, false, "i32"},
    {DATA_C32, false, "c32"},   {DATA_C32, true, "ctf32"},  {DATA_C64, false, "c64"},
};

static size_t precision_of(const Job *job) {
    const DataType type =
        job->operands[routine_is_elementwise(job->routine) ? OPERAND_D : OPERAND_A].type;
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        if (precisions[i].type == type && precisions[i].rounds_to_tf32 == job->rounds_to_tf32)
            return i;
    return 0;
}

// One for each routine and precision. Its name marks it wherever it is shown, and a parameter
// whose name starts with $ gives its buffer the rest.
static const Kernel *kernel_of(const Job *job) {
#define ROUTINE_NAME(NAME, name) #name,
    static const char *const routines[] = {ROUTINES(ROUTINE_NAME)};
    static NamedKernel kernels[ROUTINE_COUNT][COUNT_OF(precisions)];
    const size_t precision = precision_of(job);
    NamedKernel *named = &kernels[job->routine][precision];
    if (named->kernel.name) return &named->kernel;
    snprintf(named->name, sizeof named->name, "cublas_stand_in_%s_%s", routines[job->routine],
             precisions[precision].name);
    for (Operand operand = 0; operand <= OPERAND_BIAS; operand++) {
        char *name = named->parameter_names[operand];
        snprintf(name, sizeof *named->parameter_names, "$%s", operand_name(job->routine, operand));
        named->parameters[operand] =
            (KernelParameter){name, "u64", (uint32_t)(operand * sizeof(Matrix)), sizeof(uint64_t)};
    }
    named->kernel = (Kernel){.name = named->name,
                             .parameters = named->parameters,
                             .parameter_count = COUNT_OF(named->parameters),
                             .parameter_bytes = sizeof *job,
                             .sites = tiled_sites,
                             .site_count = SITE_COUNT};
    return &named->kernel;
}

static bool answer(const Views *views, Error *error) {
    if (routine_is_product(views->job.routine)) return answer_product(views, error);
    (routine_is_elementwise(views->job.routine) ? answer_elementwise : answer_reduction)(views);
    return true;
}

static uint64_t signature_of(const Views *views) {
    const Job *job = &views->job;
    const int64_t shape[] = {job->m,
                             job->n,
                             job->k,
                             job->batch,
                             job->epilogue,
                             job->a_scale_rows,
                             job->b_scale_columns,
                             job->sm_limit};
    uint64_t hash = hash_bytes((const char *)shape, sizeof shape);
    for (Operand operand = 0; operand < OPERAND_COUNT; operand++) {
        const Matrix *matrix = &job->operands[operand];
        const int64_t layout[] = {operand, matrix->row_step, matrix->column_step, matrix->type};
        if (!views_have(views, operand)) continue;
        hash = mix_bits(hash) + hash_bytes((const char *)layout, sizeof layout);
        for (const Origin *origin = views->origins[operand];
             origin && origin < views->origins[operand] + job->batch; origin++)
            hash = mix_bits(mix_bits(hash + origin->address) + origin->allocation);
    }
    return hash;
}

static bool fill_in(BlasLaunch *launch, const Gpu *gpu, Error *error) {
    const Job *job = &launch->views.job;
    const Plan plan = plan_job(job, gpu, fitted_families);
    if (!tiled_start(&launch->tiled, &launch->views, plan, gpu, &launch->arena))
        return error_no_memory(error);
    Workload *workload = &launch->tiled.workload;
    launch->pipe = plan.pipe;
    launch->common = (StandInLaunch){.kernel = kernel_of(job),
                                     .config = {.grid = {(uint32_t)plan.blocks, 1, 1},
                                                .block = {workload->block_threads, 1, 1},
                                                .parameters = job,
                                                .registers = workload->thread_registers,
                                                .carveout_percent = -1},
                                     .workload = workload,
                                     .estimated_cycles = (uint64_t)plan.cycles,
                                     .signature = signature_of(&launch->views)};
    return true;
}

static void destroy(StandInLaunch *common) {
    arena_free(&((BlasLaunch *)common)->arena);
    free(common);
}

static StandInLaunch *start(const void *job, const Gpu *gpu, const DeviceMemory *memory,
                            Error *error) {
    BlasLaunch *launch = calloc(1, sizeof *launch);
    if (!launch) return (void)error_no_memory(error), NULL;
    const uint64_t environment = float_environment_enter();
    const bool ok = views_open(&launch->views, job, memory, &launch->arena, error) &&
                    answer(&launch->views, error) && fill_in(launch, gpu, error);
    float_environment_leave(environment);
    if (ok) return &launch->common;
    destroy(&launch->common);
    return NULL;
}

static MixKind kind_of_products(const Job *job, Pipe pipe) {
    const DataType type = job->operands[OPERAND_A].type;
    const bool is_double = type == DATA_F64 || type == DATA_C64;
    if (pipe != PIPE_TENSOR) return is_double ? MIX_DFMA : MIX_FFMA;
    switch (type) {
        case DATA_F16: return MIX_TENSOR_F16;
        case DATA_BF16: return MIX_TENSOR_BF16;
        case DATA_E4M3:
        case DATA_E5M2: return MIX_TENSOR_F8;
        case DATA_I8: return MIX_TENSOR_INTEGER;
        default: return is_double ? MIX_TENSOR_F64 : MIX_TENSOR_TF32;
    }
}

static void count_products(const BlasLaunch *launch, LaunchMix *mix) {
    const Job *job = &launch->views.job;
    const DataType type = job->operands[OPERAND_A].type;
    const MixKind kind = kind_of_products(job, launch->pipe);
    if (!routine_is_product(job->routine)) return;
    mix->amounts[kind] = (uint64_t)(job->m * job->n * job->k * job->batch) *
                         (type == DATA_C32 || type == DATA_C64 ? 4 : 1) *
                         (kind >= MIX_TENSOR_F16 ? 2 : 1);
}

static void amend(const StandInLaunch *common, LaunchCounts *counts) {
    count_products((const BlasLaunch *)common, &counts->mix);
    tiled_amend(&((const BlasLaunch *)common)->tiled, counts);
}

const StandIn blas_stand_in = {"cuBLAS", start, amend, destroy};
