// One window of a group of SMs. The host's cache misses are most of its cost, so it goes in stages:
// each asks for what the next will touch, for all of the SMs, before any of it is needed.
#include "timing/sm.h"

enum { HANDLE_BYTES = 128, MOST_SCOREBOARD_BYTES = 512, MOST_PREFETCHED_REQUESTS = 64 };
enum { TICKETS_IN_A_LINE = HOST_CACHE_LINE / sizeof(uint64_t), LOOKUPS_WORTH_ALL_OF_L1 = 96 };

static void prefetch_warps(const Sm *sm, uint64_t warps) {
    const size_t registers = sm->scoreboard_registers;
    const size_t bytes = min_u64(registers * sizeof(uint64_t), MOST_SCOREBOARD_BYTES);
    FOR_EACH_BIT (index, warps) {
        prefetch_bytes(&sm->warps[index], sizeof(Warp));
        prefetch_bytes(sm->scoreboards.items + index * registers, bytes);
    }
}

static void prefetch_flights(const Flights *flights) {
    const uint64_t first =
        max_u64(flights->settled + flights->credits, flights->departed) - flights->credits;
    const uint64_t end = min_u64(flights->answered, first + MOST_PREFETCHED_REQUESTS);
    const bool lacks_credit =
        flights->departed + MOST_PREFETCHED_REQUESTS > first + flights->credits;
    for (uint64_t ticket = first; lacks_credit && ticket < end; ticket += TICKETS_IN_A_LINE)
        prefetch_line(&flights->done[ticket & flights->mask]);
    for (uint64_t ticket = flights->answered; ticket < flights->departed;
         ticket += TICKETS_IN_A_LINE)
        prefetch_line(&flights->done[ticket & flights->mask]);
}

static void prefetch_answers(const Sm *sm) {
    const uint64_t head = sm->requests.at.head;
    if (head == sm->requests.at.tail) return;
    // Those that have not left yet are next to.
    const uint64_t end = min_u64(sm->requests.at.tail, head + MOST_PREFETCHED_REQUESTS);
    for (uint64_t position = head; position < end; position++)
        prefetch_bytes(ring_item(&sm->requests, position), sizeof(Request));
    const uint64_t loads = min_u64(sm->loads.at.tail - sm->loads.at.head, sm->departed - head);
    for (uint64_t i = 0; i < loads; i++) {
        prefetch_line(ring_item(&sm->loads, sm->loads.at.head + i));
        prefetch_line(ring_item(&sm->tickets, sm->tickets.at.head + i));
    }
    prefetch_flights(&sm->reads);
    prefetch_flights(&sm->writes);
    prefetch_warps(sm, sm->senders);
}

static void prefetch_handles(const Sm *sm) {
    if (!sm->expected) return;
    prefetch_bytes(sm->schedulers, sm->model->gpu->sm.schedulers * sizeof(Scheduler));
    FOR_EACH_BIT (index, sm->expected) {
        prefetch_bytes(sm->warps[index].handle, HANDLE_BYTES);
        __builtin_prefetch(&sm->blocks[sm->warps[index].block]);
    }
    __builtin_prefetch(sm->tlb.pages);
    l1_prefetch_payers(&sm->l1);
}

static void prefetch_l1(Sm *sm) {
    if (sm->expected && sm->l1.uses - sm->l1_uses_seen >= LOOKUPS_WORTH_ALL_OF_L1)
        prefetch_bytes(sm->l1.lines, (size_t)L1_WAY_BYTES * sm->l1.sets * sm->l1.ways);
    sm->l1_uses_seen = sm->l1.uses;
}

static void prefetch_registers(const Sm *sm) {
    void (*const prefetch)(const void *) = sm->model->workload->ops->prefetch;
    if (!prefetch) return;
    FOR_EACH_BIT (index, sm->expected) prefetch(sm->warps[index].handle);
}

void group_run(Group *group, Sm *sms, Worker *worker) {
    const uint64_t end = sms->model->window_end;
    Workload *workload = sms->model->workload;
    unsigned active = 0;
    for (unsigned i = 0; i < GROUP_SMS; i++) active |= (unsigned)(group->sm_due[i] < end) << i;
    group->active_sms = (uint8_t)active;
    group->receivers = 0;

    FOR_EACH_BIT (i, active) prefetch_bytes(&sms[i], offsetof(Sm, schedulers));
    FOR_EACH_BIT (i, active) {
        prefetch_answers(&sms[i]);
        if (workload->ops->enter) workload->ops->enter(workload, sms[i].index, worker->index);
    }
    FOR_EACH_BIT (i, active) {
        sm_begin_window(&sms[i], worker);
        prefetch_warps(&sms[i], sms[i].expected);
    }
    FOR_EACH_BIT (i, active) prefetch_handles(&sms[i]);
    FOR_EACH_BIT (i, active) {
        prefetch_l1(&sms[i]);
        prefetch_registers(&sms[i]);
        group->sm_due[i] = sm_run(&sms[i]);
        if (workload->ops->leave) workload->ops->leave(workload, sms[i].index);
    }
    group->due = NEVER;
    for (unsigned i = 0; i < GROUP_SMS; i++) group->due = min_u64(group->due, group->sm_due[i]);
}
