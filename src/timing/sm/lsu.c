// The load/store unit: takes each of a warp's accesses to the memory that it names.
#include "timing/sm/lsu.h"

#include "timing/sm/route.h"

Event lsu_event(EventKind kind, const Issue *issue, uint64_t start, uint64_t done) {
    const Sm *sm = issue->sm;
    return (Event){.kind = kind,
                   .id = issue->id,
                   .grid = sm->attended,
                   .site = issue->cue->site,
                   .allocation = issue->access->allocation,
                   .sm = sm->index,
                   .op = issue->access->op,
                   .arrival = sm->now,
                   .start = start,
                   .done = done,
                   .access = issue->access,
                   .block = sm->blocks[issue->warp->block].index,
                   .warp = issue->warp->index - issue->warp->first_of_block,
                   .warp_slot = issue->warp->index,
                   .evicted = NO_LINE};
}

COLD static void tell(EventKind kind, const Issue *issue, uint64_t start, uint64_t done,
                      uint32_t wavefronts) {
    Event event = lsu_event(kind, issue, start, done);
    event.wavefronts = wavefronts;
    model_tell(issue->sm->model, &event);
}

// For a load or a store.
SPECIALISED Wavefronts shared_wavefronts(const Issue *issue) {
    const Access *access = issue->access;
    if (UNLIKELY(access->pattern == PATTERN_RANGE)) return banks_shared(access);
    uint64_t moved = 0;
    return shapes_find(&issue->sm->worker->shapes, access, &moved)->wavefronts;
}

SPECIALISED void pass_banks(Issue *issue, unsigned wavefronts, Ticks each, Manner manner) {
    // An address that is in the instruction saves a cycle of reading registers.
    const Step *step = issue->cue->step;
    const bool is_immediate = step->stall ? step->cost.units == 0 : step->read_count == 0;
    const uint64_t done = lsu_enter_l1(issue, wavefronts, wavefronts * each) +
                          issue->sm->model->gpu->shared.latency - is_immediate;
    issue->ready = max_u64(issue->ready, done);
    if (is_observed(issue, manner)) tell(EVENT_SHARED, issue, issue->start, done, wavefronts);
}

SPECIALISED void issue_shared(Issue *issue, bool loads, Manner manner) {
    const Wavefronts wavefronts = shared_wavefronts(issue);
    uint64_t *counts = issue->counts;
    counts[loads ? COUNT_SHARED_LOAD_REQUESTS : COUNT_SHARED_STORE_REQUESTS]++;
    counts[loads ? COUNT_SHARED_LOAD_WAVEFRONTS : COUNT_SHARED_STORE_WAVEFRONTS] +=
        wavefronts.count;
    counts[loads ? COUNT_SHARED_LOAD_CONFLICTS : COUNT_SHARED_STORE_CONFLICTS] +=
        wavefronts.count - wavefronts.ideal;
    pass_banks(issue, wavefronts.count, TICKS_PER_CYCLE, manner);
}

// One that spins crosses the banks twice: to compare, and to swap.
static void issue_shared_atomic(Issue *issue) {
    const Wavefronts once = banks_shared(issue->access);
    const unsigned wavefronts = once.count << issue->access->spins;
    issue->counts[COUNT_SHARED_ATOMIC_CONFLICTS] += once.count - once.ideal;
    issue->counts[COUNT_SHARED_ATOMIC_REQUESTS]++;
    issue->counts[COUNT_SHARED_ATOMIC_WAVEFRONTS] += wavefronts;
    pass_banks(issue, wavefronts, issue->sm->model->shared_atomic, ANY_MANNER);
}

static CopyTarget *issue_copy(Issue *issue, const Access *source, const Access *target) {
    issue->access = target;
    const Wavefronts writes = shared_wavefronts(issue);
    lsu_take_access(issue, source);
    if (is_observed(issue, ANY_MANNER)) tell(EVENT_ISSUE, issue, issue->sm->now, issue->sm->now, 0);
    CopyTarget *claimed = lsu_copy(issue, target, writes);
    issue->access = target;
    if (is_observed(issue, ANY_MANNER)) tell(EVENT_ISSUE, issue, issue->sm->now, issue->sm->now, 0);
    issue->access = source;
    return claimed;
}

// Adjacent lanes in one sector travel together. An atomic's go there and back.
static unsigned remote_sectors(const Access *access) {
    unsigned sectors = 0;
    uint64_t previous = UINT64_MAX;
    FOR_EACH_BIT (lane, access->lanes) {
        const uint64_t sector = access_address(access, (unsigned)lane) / SECTOR_BYTES;
        sectors += sector != previous;
        previous = sector;
    }
    return access->op > ACCESS_STORE ? 2 * sectors : sectors;
}

// Only the asking SM's port is booked. The warp goes on once its access has a turn there.
static void issue_remote(Issue *issue) {
    Sm *sm = issue->sm;
    const unsigned sectors = remote_sectors(issue->access);
    const uint64_t start =
        port_take(&sm->network_port, sm->now, sectors * sm->model->network_sector);
    const uint64_t done = port_free_cycle(&sm->network_port) + sm->model->gpu->network.latency;
    issue->counts[COUNT_REMOTE_SECTORS] += sectors;
    issue->ready = max_u64(issue->ready, done);
    warp_hold(issue->warp, &sm->sites[issue->cue->site], start, STALL_MIO_THROTTLE);
    if (carries_data(issue->access->op))
        issue->warp->last_store = max_u64(issue->warp->last_store, done);
    if (is_observed(issue, ANY_MANNER)) tell(EVENT_SHARED, issue, start, done, sectors);
}

static void issue_constant(Issue *issue) {
    Sm *sm = issue->sm;
    issue->counts[COUNT_CONSTANT_REQUESTS]++;
    issue->ready = max_u64(
        issue->ready, constants_load(&sm->constants, sm->model, sm->grid, issue->access, sm->now));
}

// A generic pointer to a kernel's parameters names their copy in global memory.
static OUT_OF_LINE void issue_parameters(Issue *issue) {
    const Access *access = issue->access;
    const uint64_t start = route_parameters(issue->sm);
    uint64_t addresses[WARP_LANES] = {0};
    FOR_EACH_BIT (lane, access->lanes)
        addresses[lane] = start + access_address(access, (unsigned)lane);
    Access global = *access;
    global.space = SPACE_GLOBAL;
    global.base += start;
    global.addresses = addresses;
    issue->access = &global;
    lsu_through_l1(issue);
    issue->access = access;
}

static void issue_access(Issue *issue, const Access *access) {
    lsu_take_access(issue, access);
    if (is_observed(issue, ANY_MANNER)) tell(EVENT_ISSUE, issue, issue->sm->now, issue->sm->now, 0);
    if (access->space == SPACE_CONSTANT && access->is_generic)
        issue_parameters(issue);
    else if (access->space == SPACE_CONSTANT)
        issue_constant(issue);
    else if (access->space != SPACE_SHARED)
        lsu_through_l1(issue);
    else if (access->is_remote)
        issue_remote(issue);
    else if (issue->cue->kind == STEP_ASYNC_COPY)
        lsu_pass_again(issue, banks_shared(access).count);
    else if (access->op <= ACCESS_STORE)
        issue_shared(issue, access->op == ACCESS_LOAD, ANY_MANNER);
    else
        issue_shared_atomic(issue);
}

static OUT_OF_LINE void issue_any(Sm *sm, Warp *warp, const Effect *effect) {
    Issue issue = lsu_begin(sm, warp);
    issue.id = lsu_new_id(sm);
    const Access *first = issue.access = effect->accesses;
    const bool copies = issue.cue->kind == STEP_ASYNC_COPY;
    CopyTarget *target = NULL;
    if (copies && effect->access_count == 2 && first->pattern != PATTERN_RANGE &&
        first[1].space == SPACE_SHARED)
        target = issue_copy(&issue, first, first + 1);
    else
        for (unsigned i = 0; i < effect->access_count; i++) issue_access(&issue, first + i);
    lsu_pace(&issue, issue.access->op);

    Load *load = lsu_await_result(&issue);
    if (load) {
        load->id = issue.id;
        load->allocation = first->allocation;
        load->op = first->op;
        load->target = target;
        if (copies) loads_add_copy(sm, load, sm_open_group(sm, warp), effect->token);
    } else {
        if (target) target->ready = issue.ready;
        if (copies) loads_add_known_copy(sm, warp, issue.ready, effect->token);
        if (is_observed(&issue, ANY_MANNER) && returns_data(first->op))
            tell(EVENT_COMPLETE, &issue, sm->now, issue.ready, 0);
    }
    lsu_finish(sm);
}

static OUT_OF_LINE void issue_usual_shared(Sm *sm, Warp *warp, const Access *access) {
    Issue issue = lsu_begin(sm, warp);
    lsu_take_access(&issue, access);
    if (access->op == ACCESS_LOAD)
        issue_shared(&issue, true, USUAL_LOAD);
    else
        issue_shared(&issue, false, USUAL_STORE);
    lsu_pace(&issue, access->op == ACCESS_LOAD ? ACCESS_LOAD : ACCESS_STORE);
    lsu_await_result(&issue);
    gate_update(sm);
}

static bool is_usual_policy(CachePolicy policy) {
    return !policy.bypass_l1 && !policy.texture && !policy.l2_prefetch_sectors &&
           policy.l1_eviction == EVICT_NORMAL;
}

void lsu_issue(Sm *sm, Warp *warp, const Effect *effect) {
    const Access *access = effect->accesses;
    const bool may_be_usual = effect->access_count == sm->usual_accesses &&
                              warp->cue->kind == STEP_MEMORY && access->op <= ACCESS_STORE &&
                              access->pattern != PATTERN_RANGE && !access->is_remote;
    if (may_be_usual && access->space == SPACE_SHARED)
        issue_usual_shared(sm, warp, access);
    else if (!may_be_usual || access->space == SPACE_CONSTANT || !is_usual_policy(access->policy))
        issue_any(sm, warp, effect);
    else if (access->op == ACCESS_LOAD)
        lsu_issue_usual_load(sm, warp, access);
    else
        lsu_issue_usual_store(sm, warp, access);
}

void lsu_issue_without_access(Sm *sm, Warp *warp) {
    static const Access nothing;
    Issue issue = lsu_begin(sm, warp);
    issue.access = &nothing;
    if (warp->cue->step->stays_in_sm)
        tally_row(sm->tally, warp->cue->site, NO_ALLOCATION)[COUNT_SHARED_OTHER_WAVEFRONTS]++;
    issue.ready = lsu_enter_l1(&issue, 1, TICKS_PER_CYCLE) + sm->model->gpu->shared.latency;
    lsu_pace(&issue, ACCESS_LOAD);
    lsu_await_result(&issue);
    gate_update(sm);
}
