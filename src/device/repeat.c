// One launch's part in reuse: what tells it from others, and trying it without the model.
#include <string.h>

#include "device/shortcuts.h"
#include "exec/memory/parts.h"

// Other parameters may change from turn to turn of a loop, as a time step does.
static uint64_t hash_buffers(const DeviceMemory *memory, const char *parameters, size_t bytes) {
    uint64_t hash = 0;
    for (size_t at = 0; at + sizeof hash <= bytes; at += sizeof hash) {
        uint64_t pointer;
        memcpy(&pointer, parameters + at, sizeof pointer);
        const Allocation *buffer =
            memory_is_device_address(pointer) ? memory_find_part(memory, pointer) : NULL;
        if (buffer) hash = mix_bits(mix_bits(hash + pointer) + buffer->id);
    }
    return hash;
}

static uint64_t key_of(const Dispatch *dispatch, const Kernel *kernel, AccessWindow window) {
    const LaunchConfig *config = &dispatch->config;
    Device *device = dispatch->device;
    const Dim3 sizes[] = {config->grid, config->block, config->cluster};
    const uint64_t words[] = {
        dispatch->kernel,
        hash_bytes((const char *)sizes, sizeof sizes),
        config->dynamic_shared_bytes,
        config->registers,
        (uint64_t)config->carveout_percent,
        executor_limits(device->executor)->stack_bytes,
        window.address,
        window.bytes,
        (uint64_t)(window.hit_ratio * UINT16_MAX) << 16 | window.hit << 8 | window.miss,
        engine_epoch(device->engine),
        dispatch->stood_in
            ? 0
            : hash_buffers(device->memory, config->parameters, kernel->parameter_bytes),
        dispatch->stood_in ? dispatch->stood_in->signature : 0};
    return hash_bytes((const char *)words, sizeof words);
}

// Only the model follows managed memory, or lets a dependent launch start early.
static Repeat describe(const Dispatch *dispatch, const LaunchRequest *request) {
    const KnownKernel *known = &dispatch->device->kernels.items[dispatch->kernel];
    const Kernel *kernel = known->kernel;
    const bool has_code = dispatch->launch;
    return (Repeat){
        .key = key_of(dispatch, kernel, request->window),
        .parameters =
            has_code ? hash_bytes(dispatch->config.parameters, kernel->parameter_bytes) : 0,
        .is_predictable = !kernel_is_steered(kernel),
        .may_be_reused = !request->watcher.touch && !kernel_signals_next(kernel) &&
                         !(has_code && kernel_has_effects(kernel)),
        .has_run_before = known->pace != 0};
}

// It cannot pause, since nothing else may see what it writes until that is known to stand.
static bool try_without_model(Dispatch *dispatch, uint64_t free_cycles,
                              uint64_t most_instructions) {
    Launch *launch = dispatch->launch;
    if (!launch_start_undo(launch)) return false;
    UntimedRun run = dispatch_untimed_run(dispatch, 0);
    run.may_pause = false;
    run.most_instructions = most_instructions;
    Error ignored;
    launch_set_signing(launch, true);
    const bool has_ended = launch_run(launch, &run, &ignored);
    repeat_sign(&dispatch->repeat, launch_signature(launch));
    if (has_ended && reuse_take(dispatch->device->reuse, &dispatch->repeat, free_cycles,
                                dispatch->id, &dispatch->counts)) {
        launch_drop_undo(launch);
        return true;
    }
    launch_undo(launch);
    reuse_note_miss(dispatch->device->reuse, &dispatch->repeat);
    return false;
}

bool repeat_find_twin(Dispatch *dispatch, const LaunchRequest *request, bool *has_run) {
    Reuse *reuse = dispatch->device->reuse;
    Repeat *repeat = &dispatch->repeat;
    uint64_t most_instructions = 0;
    *repeat = describe(dispatch, request);
    const bool is_likely = reuse_consider(reuse, repeat, request->free_cycles, &most_instructions);
    *has_run = repeat->needs_signature;
    if (is_likely &&
        (*has_run
             ? try_without_model(dispatch, request->free_cycles, most_instructions)
             : reuse_take(reuse, repeat, request->free_cycles, dispatch->id, &dispatch->counts)))
        return true;
    if (dispatch->launch) launch_set_signing(dispatch->launch, repeat->needs_signature);
    reuse_prepare(reuse, repeat);
    return false;
}

void repeat_learn(Dispatch *dispatch, bool is_typical) {
    Repeat *repeat = &dispatch->repeat;
    if (dispatch->launch) {
        if (repeat->needs_signature) repeat_sign(repeat, launch_signature(dispatch->launch));
        // One that has read a tensor's map turns out to have needed a signature.
        repeat->is_predictable = launch_is_predictable(dispatch->launch);
        launch_set_signing(dispatch->launch, false);
    }
    reuse_learn(dispatch->device->reuse, repeat, is_typical, dispatch->id, &dispatch->counts);
}
