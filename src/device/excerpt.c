// Sampling a launch whose blocks are few and long. One block shows how long, and the start of the
// first wave shows the rates. All of that is undone, and the whole then runs without the model.
#include "device/shortcuts.h"

// Beyond this, a block only counts as long.
enum { MOST_PROBED_INSTRUCTIONS = 1 << 28 };

// The instructions of its first block, or 0.
static uint64_t probe(Dispatch *dispatch) {
    Launch *launch = dispatch->launch;
    if (!launch_start_undo(launch)) return 0;
    UntimedRun run = dispatch_untimed_run(dispatch, 0);
    run.may_pause = false;
    run.most_blocks = 1;
    run.most_instructions = MOST_PROBED_INSTRUCTIONS;
    Error ignored;
    const bool has_ended = launch_run(launch, &run, &ignored);
    launch_undo(launch);
    return has_ended ? run.instructions : 0;
}

// A block that waits for others could not run by itself.
bool excerpt_plan(Dispatch *dispatch, const LaunchRequest *request) {
    const Kernel *kernel = request->kernel;
    const Workload *workload = launch_workload(dispatch->launch);
    if (request->free_cycles != UINT64_MAX || request->is_held || request->watcher.touch ||
        kernel_signals_next(kernel) || request->config.cooperative ||
        (kernel_may_poll(kernel) && kernel_is_steered(kernel)) ||
        !excerpt_suits(&dispatch->excerpt, dispatch->device->gpu, workload))
        return false;
    const bool signs = dispatch->repeat.needs_signature;
    launch_set_signing(dispatch->launch, false);
    const uint64_t instructions = probe(dispatch) / workload->cluster_blocks;
    launch_set_signing(dispatch->launch, signs);
    return excerpt_is_worth_it(&dispatch->excerpt, instructions) &&
           launch_start_undo(dispatch->launch);
}

static bool take_counts(Dispatch *dispatch, LaunchCounts *counts, Error *error) {
    TimedLaunch *launch = dispatch->on_chip;
    dispatch->on_chip = NULL;
    return engine_finish(launch, counts, error) &&
           (launch_count_lanes(dispatch->launch, counts) || error_no_memory(error));
}

// It shows what a block does after its loop, and how blocks follow one another.
static bool time_one_sm(Dispatch *dispatch, Error *error) {
    Launch *launch = dispatch->launch;
    Workload *workload = launch_workload(launch);
    const LaunchControl control = {.launch_id = dispatch->id,
                                   .progress = dispatch_report_progress,
                                   .context = dispatch,
                                   .has_one_sm = workload->cluster_blocks == 1};
    const uint64_t blocks = workload->block_count;
    LaunchCounts *counts = &dispatch->excerpt.lone;
    if (!launch_start_undo(launch)) return error_no_memory(error);
    workload->block_count = excerpt_lone_blocks(&dispatch->excerpt);
    const bool timed = engine_launch(dispatch->device->engine, workload, &control, counts, error);
    workload->block_count = blocks;
    const bool can_undo = launch_can_undo(launch);
    launch_undo(launch);
    return timed && (launch_count_lanes(launch, counts) || error_no_memory(error)) &&
           (can_undo ||
            error_set(error, ERROR_UNSUPPORTED, "kernel %s writes too much for --sample",
                      dispatch->progress.kernel));
}

bool excerpt_time(Dispatch *dispatch, Error *error) {
    Engine *engine = dispatch->device->engine;
    Excerpt *excerpt = &dispatch->excerpt;
    ExcerptState state =
        engine_has_run_alone(dispatch->on_chip) ? EXCERPT_GOES_ON : EXCERPT_GIVEN_UP;
    while (state == EXCERPT_GOES_ON) {
        TimedLaunch *launch;
        const Advance advance = engine_advance(engine, UINT64_MAX, &launch, error);
        if (advance == ADVANCE_FAILED) return false;
        state = advance == ADVANCE_PAUSED && launch_can_undo(dispatch->launch)
                    ? engine_follow_excerpt(dispatch->on_chip, excerpt,
                                            launch_undo_used(dispatch->launch))
                    : EXCERPT_GIVEN_UP;
    }
    if (state == EXCERPT_GIVEN_UP) {
        launch_drop_undo(dispatch->launch);
        // It may still have enough waves to be sampled by those.
        engine_start_sample(dispatch->on_chip, &dispatch->sample);
        return true;
    }
    const bool has_counts = take_counts(dispatch, &dispatch->counts, error);
    launch_undo(dispatch->launch);
    if (dispatch->device->reuse) repeat_learn(dispatch, false);
    return has_counts && time_one_sm(dispatch, error);
}
