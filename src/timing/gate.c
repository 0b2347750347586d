// The way into the load/store unit. While L1 or the exit port has a backlog, warps wait here with
// their accesses unissued, and each scheduler in turn lets its oldest through.
#include <string.h>

#include "timing/sm.h"

// The backlogs that close it.
enum { L1_CYCLES = 32, EXIT_CYCLES = 128, EXIT_REQUESTS = 32 };

void gate_update(Sm *sm) {
    const uint64_t l1_free = port_free_cycle(&sm->l1_port) + EXIT_CYCLES - L1_CYCLES;
    const uint64_t backlog = max_u64(l1_free, port_free_cycle(&sm->exit_port));
    sm->gate.opens = sm->requests.at.tail - sm->departed > EXIT_REQUESTS
                         ? NEVER
                         : max_u64(backlog, EXIT_CYCLES) - EXIT_CYCLES;
}

void gate_arm(Sm *sm) {
    Gate *gate = &sm->gate;
    if (gate->is_armed || !gate->waiting || gate->opens >= sm->horizon) return;
    gate->is_armed = true;
    wheel_push(&sm->worker->wheel,
               (unsigned)(max_u64(gate->opens, sm->now) - sm->model->window_start), GATE_ID);
}

void gate_note_block(Sm *sm, unsigned slot) {
    Gate *gate = &sm->gate;
    uint8_t *end = gate->slots_by_age + gate->slot_count;
    uint8_t *place = memchr(gate->slots_by_age, (int)slot, gate->slot_count);
    if (place)
        memmove(place, place + 1, (size_t)(--end - place));
    else
        gate->slot_count++;
    *end = (uint8_t)slot;
}

static uint64_t warps_of_age(const Sm *sm, unsigned rank) {
    const unsigned count = sm->model->block_warps;
    return low_mask(count) << sm->gate.slots_by_age[rank] * count;
}

uint64_t gate_next_warps(const Sm *sm) {
    const Gate *gate = &sm->gate;
    if (!gate->waiting || gate->opens >= sm->model->window_end) return 0;
    uint64_t warps = 0;
    for (unsigned rank = 0; rank < gate->slot_count && bit_count(warps) <= gate->passed; rank++)
        warps |= gate->waiting & warps_of_age(sm, rank);
    return warps;
}

static unsigned choose(Sm *sm) {
    const Model *model = sm->model;
    Gate *gate = &sm->gate;
    // Without this, old warps that poll could also shut out the one that they wait for.
    if (++gate->turn == model->gpu->sm.fair_turn) {
        gate->turn = 0;
        const uint64_t later = gate->waiting & ~low_mask(gate->last_fair + 1U);
        return gate->last_fair = (uint8_t)lowest_bit(later ? later : gate->waiting);
    }
    uint64_t candidates = 0;
    while (!candidates) {
        if (++gate->scheduler == model->gpu->sm.schedulers) gate->scheduler = 0;
        candidates = gate->waiting & model->first_scheduler_warps << gate->scheduler;
    }
    unsigned rank = 0;
    while (!(candidates & warps_of_age(sm, rank))) rank++;
    return lowest_bit(candidates & warps_of_age(sm, rank));
}

void gate_open(Sm *sm) {
    Gate *gate = &sm->gate;
    while (gate->waiting && gate->opens <= sm->now && !sm->faulted) {
        const unsigned index = choose(sm);
        gate->waiting &= ~(1ULL << index);
        gate->passed++;
        sm_issue_access(sm, &sm->warps[index]);
    }
    gate->is_armed = false;
    if (!sm->faulted) gate_arm(sm);
}
