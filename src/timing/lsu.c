// The load/store unit: takes each of a warp's accesses to the memory that it names.
#include "timing/lsu.h"
#include "path/banks.h"

Event lsu_event(EventKind kind, const Issue *issue, uint64_t start, uint64_t done) {
    const Sm *sm = issue->sm;
    return (Event){.kind = kind,
                   .id = issue->load.id,
                   .site = issue->step->site,
                   .allocation = issue->access->allocation,
                   .sm = sm->index,
                   .op = issue->access->op,
                   .arrival = issue->arrival,
                   .start = start,
                   .done = done,
                   .access = issue->access,
                   .block = sm->blocks[issue->warp->block].index,
                   .warp = issue->warp->index % sm->model->block_warps,
                   .warp_slot = issue->warp->index,
                   .evicted = NO_LINE};
}

COLD static void tell(EventKind kind, const Issue *issue, uint64_t start, uint64_t done,
                      uint32_t wavefronts) {
    Event event = lsu_event(kind, issue, start, done);
    event.wavefronts = wavefronts;
    model_tell(issue->sm->model, &event);
}

static void issue_shared(Issue *issue) {
    const Model *model = issue->sm->model;
    const Wavefronts wavefronts = banks_shared(issue->access);
    const AccessOp op = issue->access->op;
    uint64_t *counts = issue->counts;
    Ticks each = TICKS_PER_CYCLE;
    if (op == ACCESS_LOAD || op == ACCESS_STORE) {
        counts[op == ACCESS_LOAD ? COUNT_SHARED_LOAD_REQUESTS : COUNT_SHARED_STORE_REQUESTS]++;
        counts[op == ACCESS_LOAD ? COUNT_SHARED_LOAD_WAVEFRONTS : COUNT_SHARED_STORE_WAVEFRONTS] +=
            wavefronts.count;
        counts[op == ACCESS_LOAD ? COUNT_SHARED_LOAD_CONFLICTS : COUNT_SHARED_STORE_CONFLICTS] +=
            wavefronts.count - wavefronts.ideal;
    } else {
        counts[COUNT_SHARED_ATOMIC_REQUESTS]++;
        counts[COUNT_SHARED_ATOMIC_WAVEFRONTS] += wavefronts.count;
        each = model->shared_atomic;
    }
    // An address that is in the instruction saves a cycle of reading registers.
    const bool is_immediate = issue->step->read_count == 0;
    const uint64_t done =
        lsu_take_l1(issue, wavefronts.count * each) + model->gpu->shared.latency - is_immediate;
    issue->load.ready = max_u64(issue->load.ready, done);
    if (UNLIKELY(model->observers)) tell(EVENT_SHARED, issue, issue->start, done, wavefronts.count);
}

// The copy engine fills shared memory as the data arrives, and ncu counts no wavefronts for it.
static void issue_async_fill(Issue *issue) {
    lsu_take_l1(issue, (Ticks)banks_shared(issue->access).count * TICKS_PER_CYCLE);
}

static void issue_constant(Issue *issue) {
    const Model *model = issue->sm->model;
    const Ticks service = banks_constant(issue->access) * model->constant_interval;
    Port *port = &issue->sm->constant_port;
    port_take(port, issue->arrival, service);
    issue->counts[COUNT_CONSTANT_REQUESTS]++;
    issue->load.ready =
        max_u64(issue->load.ready, port_free_cycle(port) + model->gpu->shared.constant_latency);
}

// The unit reads a warp's registers for one access at a time, and a store has more to read.
static void pace(Issue *issue) {
    Warp *warp = issue->warp;
    const Model *model = issue->sm->model;
    const Ticks start = max_u64(warp->next_access, issue->arrival * TICKS_PER_CYCLE);
    warp->next_access =
        start + (carries_data(issue->access->op) ? model->store_interval : model->load_interval);
    warp->time = max_u64(warp->time, start / TICKS_PER_CYCLE + 1);
}

static void issue_access(Issue *issue) {
    const Access *access = issue->access;
    issue->counts = tally_row(&issue->sm->worker->tally, issue->step->site, access->allocation);
    if (UNLIKELY(issue->sm->model->observers))
        tell(EVENT_ISSUE, issue, issue->arrival, issue->arrival, 0);
    if (access->space == SPACE_CONSTANT) {
        issue_constant(issue);
    } else if (access->space == SPACE_SHARED) {
        (issue->step->kind == STEP_ASYNC_COPY ? issue_async_fill : issue_shared)(issue);
    } else {
        lsu_through_l1(issue);
    }
}

void lsu_issue(Sm *sm, Warp *warp, const Effect *effect) {
    const Step *step = warp->cue->step;
    Issue issue = {.sm = sm,
                   .warp = warp,
                   .step = step,
                   .access = effect->accesses,
                   .arrival = sm->now,
                   .load = {.step = step,
                            .id = ++sm->accesses * MAX_GROUPS * GROUP_SMS + sm->index,
                            .allocation = effect->accesses[0].allocation,
                            .warp = warp->index,
                            .op = effect->accesses[0].op}};
    for (unsigned i = 0; i < effect->access_count; i++) {
        issue.access = &effect->accesses[i];
        issue_access(&issue);
    }
    pace(&issue);
    if (issue.load.ticket_count) {
        loads_add(sm, warp, &issue.load, effect->token);
    } else {
        if (issue.missed)
            issue.load.ready = loads_read_out(warp, issue.load.ready, issue.load.wavefronts);
        mark_written(step, warp->scoreboard, ready_at(issue.load.ready, step->site));
        if (step->kind == STEP_ASYNC_COPY)
            loads_add_known_copy(sm, warp, &issue.load, effect->token);
        if (UNLIKELY(sm->model->observers) && returns_data(issue.load.op))
            tell(EVENT_COMPLETE, &issue, issue.arrival, issue.load.ready, 0);
    }
    if (sm->departed != sm->requests.at.tail) traffic_drain(sm);
    gate_update(sm);
}
