// Making a window's stores and atomics visible. Where there are many plain stores, threads share
// them.
#include "timing/engine/launch.h"

static Workload *workload_of(const TimedLaunch *launch) {
    return launch->engine->model.grids[launch->grid].workload;
}

static unsigned list_sms(const TimedLaunch *launch, uint16_t *sms) {
    const Engine *engine = launch->engine;
    unsigned count = 0;
    FOR_EACH_BIT (group, engine->active_groups) {
        FOR_EACH_BIT (sm, engine->groups[group].active_sms) {
            sms[count] = (uint16_t)(engine->groups[group].first_sm + sm);
            count += !launch->has_overlapped || engine->sms[sms[count]].grids >> launch->grid & 1;
        }
    }
    return count;
}

void commit_window(Engine *engine) {
    FOR_EACH_BIT (grid, engine->started & ~engine->arriving) {
        TimedLaunch *launch = &engine->launches[grid];
        Workload *workload = workload_of(launch);
        uint16_t sms[MAX_SMS];
        const unsigned count = list_sms(launch, sms);
        if (count > 0 && !workload->ops->commit(workload, sms, count, engine->error))
            engine->failed = launch;
    }
    if (UNLIKELY(engine->model.observers))
        model_tell(&engine->model, &(Event){.kind = EVENT_COMMIT});
}

static TimedLaunch *only_launch(Engine *engine) {
    return &engine->launches[lowest_bit(engine->started)];
}

unsigned commit_split(Engine *engine, unsigned most_parts) {
    const TimedLaunch *launch = only_launch(engine);
    Workload *workload = workload_of(launch);
    uint16_t sms[MAX_SMS];
    if (launch->has_overlapped || most_parts < 2 || !workload->ops->split_commit) return 0;
    return workload->ops->split_commit(workload, sms, list_sms(launch, sms), most_parts);
}

void commit_part(Engine *engine, unsigned part) {
    Workload *workload = workload_of(only_launch(engine));
    workload->ops->commit_part(workload, part);
}

void commit_release_thread(Engine *engine, unsigned thread) {
    FOR_EACH_BIT (grid, engine->started) {
        Workload *workload = workload_of(&engine->launches[grid]);
        if (workload->ops->leave) workload->ops->leave(workload, thread);
    }
}
