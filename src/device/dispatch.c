// One launch, from the choice of timing it to its record in the journal.
#include "device/dispatch.h"

#include "base/bits.h"
#include "device/estimate.h"
#include "device/shortcuts.h"
#include "front/hints.h"

static KnownKernel *known_kernel(const Dispatch *dispatch) {
    return &dispatch->device->kernels.items[dispatch->kernel];
}

bool dispatch_is_exclusive(const Device *device) {
    return device->settings.flush_caches || device->settings.observe.explain;
}

// A trace cannot run without the model, and an observer must see every access.
static bool may_sample(const Dispatch *dispatch) {
    return dispatch->device->settings.sample && dispatch->launch &&
           !device_is_observed(dispatch->device);
}

bool dispatch_report_progress(void *context, uint64_t blocks_done, uint64_t instructions) {
    Dispatch *dispatch = context;
    dispatch->blocks_done = blocks_done;
    return progress_update(&dispatch->progress, blocks_done, instructions);
}

static uint64_t overhead_cycles(const Gpu *gpu) {
    return (uint64_t)gpu->launch.overhead + gpu->fence.system;
}

static uint64_t start_cycle(const Dispatch *dispatch) {
    return dispatch->first_cycle - dispatch->device->gpu->launch.overhead;
}

UntimedRun dispatch_untimed_run(Dispatch *dispatch, uint64_t start_cycle) {
    return (UntimedRun){.start_cycle = start_cycle,
                        .progress = dispatch_report_progress,
                        .context = dispatch,
                        .threads = dispatch->device->untimed_threads,
                        .may_pause = true};
}

static void go_untimed(Dispatch *dispatch, uint64_t first_block, uint64_t cycle) {
    dispatch->phase = PHASE_UNTIMED;
    dispatch->progress.block_count -= first_block;
    dispatch->untimed = dispatch_untimed_run(dispatch, cycle);
    dispatch->untimed.first_block = first_block;
}

static bool may_repeat(const Dispatch *dispatch) {
    return dispatch->device->reuse && (dispatch->launch || dispatch->stood_in);
}

static bool go_reused(Dispatch *dispatch, const LaunchRequest *request) {
    bool has_run = false;
    if (!may_repeat(dispatch) || !repeat_find_twin(dispatch, request, &has_run)) return false;
    dispatch->is_reused = true;
    dispatch->has_run = has_run;
    dispatch->counts.start_cycle = start_cycle(dispatch);
    go_untimed(dispatch, 0, start_cycle(dispatch));
    return true;
}

static bool go_timed(Dispatch *dispatch, const LaunchRequest *request, bool chosen, Error *error) {
    Device *device = dispatch->device;
    dispatch->id = device->launch_count++;
    if (go_reused(dispatch, request)) return true;
    dispatch->has_excerpt = may_sample(dispatch) && excerpt_plan(dispatch, request);
    const LaunchControl control = {
        .launch_id = dispatch->id,
        .progress = dispatch_report_progress,
        .context = dispatch,
        .sample = may_sample(dispatch) && !request->is_held && !dispatch->has_excerpt
                      ? &dispatch->sample
                      : NULL,
        .imprint = dispatch->repeat.imprint,
        .priority = request->priority,
        .window = request->window,
        .watcher = request->watcher,
        .is_cooperative = request->config.cooperative,
        .signals_next = kernel_signals_next(request->kernel),
        .is_held = request->is_held};
    Workload *workload = dispatch->launch ? launch_workload(dispatch->launch) : dispatch->workload;
    dispatch->on_chip =
        engine_start(device->engine, workload, &control, dispatch->first_cycle, error);
    if (!dispatch->on_chip) return false;
    device_observe_launch(device, known_kernel(dispatch), &dispatch->config, dispatch->id,
                          engine_launch_grid(dispatch->on_chip), chosen);
    return true;
}

// -s, -c and cudaProfilerStop choose only what is timed.
static bool inspect(Dispatch *dispatch, const LaunchRequest *request, Error *error) {
    Device *device = dispatch->device;
    KnownKernel *known = known_kernel(dispatch);
    if (!device->sanitizer || !dispatch->launch) return true;
    if (known->matches_filter && !known->hints &&
        !(known->hints = module_kernel_hints(known->module, known->kernel, &device->arena, error)))
        return false;
    dispatch->inspection =
        inspection_start(device->sanitizer, dispatch->launch, known->hints,
                         (GuardedParts){request->guarded_parts, request->guarded_count});
    return dispatch->inspection || error_no_memory(error);
}

static bool begin(Dispatch *dispatch, const LaunchRequest *request, Error *error) {
    Device *device = dispatch->device;
    KnownKernel *known = known_kernel(dispatch);
    if (!lifeline_holds(&device->lifeline))
        return error_set(error, ERROR_STOPPED, "kernel %s was not launched: the run has ended",
                         known->name);
    dispatch->progress =
        (Progress){.kernel = known->name,
                   .block_count = dim3_volume(dispatch->config.grid),
                   .max_instructions = device->settings.max_instructions,
                   .interrupted = &device->interrupted,
                   .lifeline = &device->lifeline,
                   .line = device->settings.show_progress ? &device->progress_line : NULL};
    const bool chosen = !request->is_hidden && selection_has_begun(&device->selection) &&
                        known->matches_filter &&
                        selection_admits(&device->selection, ++known->invocations, request->stream,
                                         request->config.label) &&
                        selection_take(&device->selection);
    dispatch->is_timed = chosen || observers_need_every_launch(device->observers);
    if (dispatch->is_timed && device->settings.flush_caches) device_flush(device);
    if (engine_is_idle(device->engine))
        dispatch->first_cycle = engine_cycle(device->engine) + device->gpu->launch.overhead;
    progress_start(&dispatch->progress);
    if (device->running++ == 0) device->interrupted = false;
    if (!dispatch->is_timed) {
        go_untimed(dispatch, 0, start_cycle(dispatch));
    } else if (!go_timed(dispatch, request, chosen, error)) {
        device->running--;
        progress_finish(&dispatch->progress, NULL);
        return false;
    }
    if (dispatch->has_excerpt) dispatch->phase = PHASE_UNTIMED;
    return true;
}

static void destroy(Dispatch *dispatch) {
    launch_destroy(dispatch->launch);
    inspection_destroy(dispatch->inspection);
    if (dispatch->stood_in) dispatch->stand_in->destroy(dispatch->stood_in);
    counts_free(&dispatch->counts);
    counts_free(&dispatch->excerpt.lone);
    imprint_release(dispatch->repeat.imprint);
    free(dispatch);
}

static bool load(Dispatch *dispatch, const LaunchRequest *request, Error *error) {
    Device *device = dispatch->device;
    const Kernel *kernel = request->kernel;
    if (request->stand_in) {
        dispatch->stood_in = request->stand_in->start(request->config.parameters, device->gpu,
                                                      device->memory, error);
        if (!dispatch->stood_in) return false;
        kernel = dispatch->stood_in->kernel;
        dispatch->config = dispatch->stood_in->config;
        dispatch->config.label = request->config.label;
        dispatch->workload = dispatch->stood_in->workload;
    } else if (!request->workload) {
        dispatch->config.registers = device_launch_registers(device, kernel, &request->config);
        dispatch->launch = launch_create(device->executor, kernel, &dispatch->config, error);
        if (!dispatch->launch) return false;
    }
    return device_identify(device, request->module, kernel, request->stand_in, &dispatch->kernel,
                           error);
}

Dispatch *dispatch_start(Device *device, const LaunchRequest *request, uint64_t first_cycle,
                         uint64_t order, Error *error) {
    Dispatch *dispatch = malloc(sizeof *dispatch);
    if (!dispatch) {
        (void)error_no_memory(error);
        return NULL;
    }
    *dispatch = (Dispatch){.device = device,
                           .first_cycle = first_cycle,
                           .config = request->config,
                           .workload = request->workload,
                           .stand_in = request->stand_in,
                           .order = order};
    if (load(dispatch, request, error) && inspect(dispatch, request, error) &&
        begin(dispatch, request, error))
        return dispatch;
    destroy(dispatch);
    return NULL;
}

static bool take_off_chip(Dispatch *dispatch, Error *error) {
    TimedLaunch *launch = dispatch->on_chip;
    dispatch->on_chip = NULL;
    return engine_finish(launch, &dispatch->counts, error) &&
           (!dispatch->launch || launch_count_lanes(dispatch->launch, &dispatch->counts) ||
            error_no_memory(error));
}

static void conclude(Dispatch *dispatch, uint64_t cycles) {
    dispatch->phase = PHASE_DONE;
    dispatch->work_cycles = cycles - min_u64(cycles, overhead_cycles(dispatch->device->gpu));
    engine_wait_until(dispatch->device->engine, start_cycle(dispatch) + cycles);
}

bool dispatch_leave_chip(Dispatch *dispatch, Error *error) {
    LaunchCounts *counts = &dispatch->counts;
    const bool is_typical =
        engine_has_run_alone(dispatch->on_chip) && !dispatch->sample.timed_blocks;
    if (!take_off_chip(dispatch, error)) return false;
    if (dispatch->stand_in) dispatch->stand_in->amend(dispatch->stood_in, counts);
    if (may_repeat(dispatch)) repeat_learn(dispatch, is_typical);
    if (dispatch->sample.timed_blocks)
        go_untimed(dispatch, dispatch->sample.timed_blocks, counts->start_cycle + counts->cycles);
    else
        conclude(dispatch, counts->cycles);
    // A profiler would have run it alone, with nothing to wait for.
    const uint64_t held = min_u64(dispatch->held_cycles, dispatch->work_cycles);
    counts->start_cycle += held;
    counts->cycles -= held;
    return true;
}

void dispatch_let_go(Dispatch *dispatch, uint64_t cycle) {
    if (dispatch->on_chip) dispatch->held_cycles = engine_let_go(dispatch->on_chip, cycle);
}

// The instructions of a skipped launch of a trace are not read, and no program asks the time.
static void conclude_untimed(Dispatch *dispatch) {
    const uint64_t instructions = dispatch->untimed.instructions;
    LaunchCounts *counts = &dispatch->counts;
    if (dispatch->sample.timed_blocks)
        sample_extrapolate(&dispatch->sample, instructions, dispatch->id, counts);
    else if (!dispatch->is_timed && dispatch->stand_in)
        counts->cycles = dispatch->stood_in->estimated_cycles;
    else if (!dispatch->is_timed && dispatch->launch)
        counts->cycles = estimate_cycles(dispatch->device->gpu, &dispatch->config, instructions,
                                         known_kernel(dispatch)->pace);
    conclude(dispatch, counts->cycles);
}

static bool run_excerpt(Dispatch *dispatch, Error *error) {
    dispatch->has_excerpt = false;
    if (!excerpt_time(dispatch, error)) return false;
    if (dispatch->on_chip)
        dispatch->phase = PHASE_TIMED;
    else
        go_untimed(dispatch, 0, start_cycle(dispatch));
    return true;
}

bool dispatch_run(Dispatch *dispatch, Error *error) {
    UntimedRun *run = &dispatch->untimed;
    if (dispatch->has_excerpt) return run_excerpt(dispatch, error);
    if (dispatch->launch && !dispatch->has_run && !launch_run(dispatch->launch, run, error))
        return false;
    if (run->has_paused) return true;
    if (dispatch->excerpt.stretch.timed_blocks &&
        !excerpt_extrapolate(&dispatch->excerpt, run->instructions, dispatch->id,
                             &dispatch->counts))
        return error_no_memory(error);
    conclude_untimed(dispatch);
    return true;
}

static bool record(Dispatch *dispatch, Interval when, LaunchStatus status, Error *error) {
    Device *device = dispatch->device;
    if (dispatch->inspection)
        device_record_findings(device, dispatch->kernel, &dispatch->config,
                               inspection_findings(dispatch->inspection));
    if (!dispatch->is_timed)
        return journal_add_skipped(device->journal, dispatch->kernel, dispatch->counts.cycles,
                                   error);
    LaunchRecord record = {.id = dispatch->id,
                           .kernel = dispatch->kernel,
                           .status = status,
                           .when = when,
                           .counts = &dispatch->counts,
                           .sampled_blocks = dispatch_sampled_blocks(dispatch),
                           .is_reused = dispatch->is_reused};
    Error ignored;
    const bool observed = observers_end(device->observers, &dispatch->counts, &record, error);
    if (!observed) error = &ignored;
    return device_record_launch(device, known_kernel(dispatch), &dispatch->config, record,
                                dispatch->order, error) &&
           observers_update(device->observers, false, error) && observed;
}

bool dispatch_finish(Dispatch *dispatch, Interval when, Error *error) {
    Device *device = dispatch->device;
    if (dispatch->is_timed)
        known_kernel(dispatch)->pace =
            estimate_pace(device->gpu, &dispatch->config, &dispatch->counts);
    device->running--;
    progress_finish(&dispatch->progress, NULL);
    const bool recorded = record(dispatch, when, LAUNCH_COMPLETE, error);
    destroy(dispatch);
    return recorded;
}

// The launch's own failure matters more than a failure to record it.
void dispatch_abandon(Dispatch *dispatch, Interval when, Error *cause) {
    Error ignored;
    if (dispatch->on_chip) take_off_chip(dispatch, &ignored);
    if (dispatch->phase == PHASE_UNTIMED) conclude_untimed(dispatch);
    dispatch->device->running--;
    progress_finish(&dispatch->progress, cause);
    record(dispatch, when, cause->code == ERROR_STOPPED ? LAUNCH_STOPPED : LAUNCH_FAULTED,
           &ignored);
    if (dispatch->launch && (cause->code == ERROR_STOPPED || cause->code == ERROR_DEADLOCK))
        launch_locate_warps(dispatch->launch, cause);
    destroy(dispatch);
}

static bool take_step(Dispatch *dispatch, Error *error) {
    if (dispatch->phase == PHASE_UNTIMED) return dispatch_run(dispatch, error);
    TimedLaunch *launch;
    const Advance advance = engine_advance(dispatch->device->engine, UINT64_MAX, &launch, error);
    return advance == ADVANCE_ENDED ? dispatch_leave_chip(dispatch, error)
                                    : advance != ADVANCE_FAILED;
}

// With no host to wait for, the timeline is the engine's clock.
static bool run_alone(Device *device, const LaunchRequest *request, Error *error) {
    if (!device_check_launch(device, request->kernel, &request->config, error)) return false;
    Dispatch *dispatch = dispatch_start(device, request, 0, 0, error);
    if (!dispatch) return false;
    bool ok = true;
    while (ok && dispatch->phase != PHASE_DONE) ok = take_step(dispatch, error);
    const uint64_t start = start_cycle(dispatch);
    const Interval when = {0, start, max_u64(start, engine_cycle(device->engine))};
    if (ok) return dispatch_finish(dispatch, when, error);
    dispatch_abandon(dispatch, when, error);
    return false;
}

bool device_launch(Device *device, const Module *module, const Kernel *kernel,
                   const LaunchConfig *config, Error *error) {
    return run_alone(device,
                     &(LaunchRequest){module, kernel, .config = *config, .free_cycles = UINT64_MAX},
                     error);
}

bool device_replay(Device *device, const Kernel *kernel, const LaunchConfig *config,
                   Workload *workload, Error *error) {
    return run_alone(device, &(LaunchRequest){NULL, kernel, *config, .workload = workload}, error);
}

bool device_interrupt(Device *device) {
    device->interrupted = true;
    return device->running > 0;
}
