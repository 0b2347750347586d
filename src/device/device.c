#include <stdlib.h>

#include "base/bits.h"
#include "base/cores.h"
#include "device/state.h"

static bool pages_mapped(void *context, const PageRange *pages, Error *error) {
    Engine *engine = context;
    if (pages->original)
        return engine_map_alias(engine, pages->address, pages->original, pages->bytes, error);
    return engine_map(engine, pages->address, pages->bytes, pages->host, error);
}

static void pages_unmapped(void *context, const PageRange *pages) {
    engine_unmap(context, pages->address, pages->bytes);
}

static bool create_parts(Device *device, Error *error) {
    const Settings *settings = &device->settings;
    const unsigned threads = settings->checks ? 1 : (unsigned)settings->threads;
    // Where a launch has got to when it reaches a limit must not depend on the threads.
    device->untimed_threads =
        settings->max_instructions ? 1 : min_u32(threads ? threads : UINT32_MAX, cores_available());
    if (!selection_start(&device->selection, settings, error) ||
        !(device->journal = journal_open(settings->journal, settings->spare_journal, error)) ||
        !(device->gpu =
              gpu_parse(settings->description, "the GPU's description", NULL, 0, error)) ||
        !(device->engine = engine_create(device->gpu, threads, error)))
        return false;
    if (!settings->flush_caches) engine_start_context(device->engine);
    device->observers =
        observers_create(&settings->observe, device->gpu, device->engine, device->journal, error);
    if (!device->observers) return false;
    const Gpu *gpu = device->gpu;
    if (!settings->times_repeats && !settings->checks && !device_is_observed(device) &&
        !(device->reuse = reuse_create(device->engine, gpu)))
        return error_no_memory(error);
    const MemoryListener listener = {pages_mapped, pages_unmapped, device->engine};
    const ExecutorOptions options = {.sm_count = gpu->sm.count,
                                     .clock_mhz = gpu->chip.clock_mhz,
                                     .images = &device->images,
                                     .print = device_print,
                                     .context = device};
    return (device->memory = memory_create(gpu->dram.bytes, &listener, error)) &&
           (device->executor = executor_create(device->memory, &options, error)) &&
           (!settings->checks ||
            (device->sanitizer = sanitizer_create((uint32_t)settings->checks, device->memory)) ||
            error_no_memory(error));
}

Device *device_create(const Settings *settings, Error *error) {
    if (!settings->description || !settings->journal) {
        error_format(error, ERROR_INPUT, "the settings name no GPU or no journal");
        return NULL;
    }
    Device *device = calloc(1, sizeof *device);
    if (!device) {
        (void)error_no_memory(error);
        return NULL;
    }
    device->settings = *settings;
    if (create_parts(device, error)) {
        if (settings->is_program) device->lifeline.journal = device->journal;
        return device;
    }
    device_destroy(device);
    return NULL;
}

void device_destroy(Device *device) {
    if (!device) return;
    device_release_output(device);
    device_record_until(device, UINT64_MAX);
    vec_free(&device->held);
    if (device->executor) executor_destroy(device->executor);
    if (device->memory) memory_destroy(device->memory);
    sanitizer_destroy(device->sanitizer);
    reuse_destroy(device->reuse);
    if (device->engine) engine_destroy(device->engine);
    observers_destroy(device->observers);
    if (device->gpu) gpu_free(device->gpu);
    if (device->journal) journal_close(device->journal);
    selection_free(&device->selection);
    vec_free(&device->kernels);
    map_free(&device->kernel_ids);
    map_free(&device->build_times);
    vec_free(&device->output);
    vec_free(&device->images.objects);
    name_map_free(&device->reported);
    arena_free(&device->arena);
    free(device);
}

const Gpu *device_gpu(const Device *device) { return device->gpu; }

Engine *device_engine(Device *device) { return device->engine; }

DeviceMemory *device_memory(Device *device) { return device->memory; }

CodeOptions device_code_options(const Device *device) {
    const Settings *settings = &device->settings;
    return (CodeOptions){.choice = settings->code ? (CodeChoice)settings->code : DEFAULT_CODE,
                         .toolchain = {settings->ptxas, settings->cubin_cache}};
}

ExecutorLimits *device_limits(Device *device) { return executor_limits(device->executor); }

ImageTable *device_images(Device *device) { return &device->images; }

uint64_t device_cycle(const Device *device) { return engine_cycle(device->engine); }

void device_set_namer(Device *device, AllocationNamer *namer, void *context) {
    device->namer = namer;
    device->namer_context = context;
}

void device_set_built(Device *device, const Module *module, uint64_t time) {
    uint64_t *known = map_insert(&device->build_times, (uintptr_t)module);
    if (known) *known = time;
}

void device_time_copies(Device *device, bool on) { device->copies_take_no_time = !on; }

void device_flush(Device *device) {
    engine_flush(device->engine);
    reuse_note_flush(device->reuse);
}
