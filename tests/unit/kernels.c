#include "kernels.h"

#include <stdio.h>

#include "gpus.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "unit.h"

static bool map_pages(void *engine, const PageRange *pages, Error *error) {
    return engine_map(engine, pages->address, pages->bytes, pages->host, error);
}

Bench *bench_create(unsigned sm_count, unsigned host_threads) {
    Bench *bench = calloc(1, sizeof *bench);
    assert_non_null(bench);
    char sms[32];
    snprintf(sms, sizeof sms, "sm.count=%u", sm_count);
    bench->gpu = test_gpu("rtx4090", sms, "sm.clusters=1");
    bench->engine = engine_create(bench->gpu, host_threads, &bench->error);
    assert_non_null(bench->engine);
    const MemoryListener listener = {.mapped = map_pages, .context = bench->engine};
    bench->memory = memory_create(GIB, &listener, &bench->error);
    assert_non_null(bench->memory);
    const ExecutorOptions options = {.sm_count = sm_count, .clock_mhz = bench->gpu->chip.clock_mhz};
    bench->executor = executor_create(bench->memory, &options, &bench->error);
    bench->buffer = memory_allocate(bench->memory, MEMORY_DEVICE, BENCH_WORDS * sizeof(uint32_t),
                                    &bench->error);
    assert_true(bench->executor && bench->buffer);
    bench->words = (uint32_t *)bench->buffer->host;
    return bench;
}

void bench_destroy(Bench *bench) {
    counts_free(&bench->counts);
    executor_destroy(bench->executor);
    memory_destroy(bench->memory);
    engine_destroy(bench->engine);
    gpu_free(bench->gpu);
    free(bench);
}

static bool is_within_limit(void *context, uint64_t blocks_done, uint64_t instructions) {
    const BenchRun *run = context;
    (void)blocks_done;
    return !run->max_instructions || instructions < run->max_instructions;
}

static bool run_launch(Bench *bench, Launch *launch, BenchRun *run) {
    if (run->timed) {
        const LaunchControl control = {.progress = is_within_limit, .context = run};
        counts_free(&bench->counts);
        const bool finished = engine_launch(bench->engine, launch_workload(launch), &control,
                                            &bench->counts, &bench->error);
        bench->instructions = bench->counts.totals[COUNT_INSTRUCTIONS];
        return finished;
    }
    UntimedRun untimed = {
        .progress = is_within_limit, .context = run, .threads = run->host_threads};
    const bool finished = launch_run(launch, &untimed, &bench->error);
    bench->instructions = untimed.instructions;
    bench->shared_blocks = untimed.shared_blocks;
    return finished;
}

void verify_pass(IrFunction *function, const char *pass) {
    Error error;
    if (ir_verify(function, &error)) return;
    ir_print(stderr, function);
    fail_msg("after %s, %s", pass, error.message);
}

static bool run_as_asked(Bench *bench, Launch *launch, BenchRun *run) {
    launch_set_signing(launch, run->signs);
    if (run->is_undone) assert_true(launch_start_undo(launch));
    const bool finished = run_launch(bench, launch, run);
    bench->signature = launch_signature(launch);
    bench->is_predictable = launch_is_predictable(launch);
    launch_undo(launch);
    return finished;
}

static Launch *create_launch(Bench *bench, Module *module, const BenchRun *run) {
    module_watch_passes(module, verify_pass);
    if (run->as_written) module_keep_as_written(module);
    const Kernel *kernel =
        module_kernel_within(module, "k", run->registers, run->frame_bytes, &bench->error);
    const LaunchConfig config = {.grid = {max_u32(run->blocks, 1), 1, 1},
                                 .block = {run->threads ? run->threads : WARP_LANES, 1, 1},
                                 .parameters = &bench->buffer->pointer,
                                 .carveout_percent = -1};
    return kernel ? launch_create(bench->executor, kernel, &config, &bench->error) : NULL;
}

bool bench_run_module(Bench *bench, const char *text, BenchRun run) {
    const ModuleSource source = {"test.ptx", text, strlen(text)};
    Module *module = module_load(bench->memory, &source, 1, &bench->error);
    Launch *launch = module ? create_launch(bench, module, &run) : NULL;
    const bool finished = launch && run_as_asked(bench, launch, &run);
    launch_destroy(launch);
    module_free(module);
    return finished;
}

bool bench_try(Bench *bench, const char *body, BenchRun run) {
    char *text = NULL;
    assert_true(asprintf(&text,
                         ".version 8.7 .target sm_89 .address_size 64 "
                         ".visible .entry k(.param .u64 buffer) { "
                         ".reg .pred %%p<64>; .reg .b32 %%r<64>; .reg .b64 %%rd<64>; "
                         ".reg .f32 %%f<64>; ld.param.u64 %%rd0, [buffer]; "
                         "mov.u32 %%r0, %%ctaid.x; mov.u32 %%r62, %%ntid.x; "
                         "mov.u32 %%r63, %%tid.x; mad.lo.s32 %%r0, %%r0, %%r62, %%r63; "
                         "mad.wide.u32 %%rd1, %%r0, 4, %%rd0;\n%s\nret; }\n",
                         body) > 0);
    const bool finished = bench_run_module(bench, text, run);
    free(text);
    return finished;
}

void bench_run(Bench *bench, const char *body, BenchRun run) {
    if (!bench_try(bench, body, run)) fail_msg("%s", bench->error.message);
}
