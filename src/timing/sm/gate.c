// The way into the load/store unit. While L1 or the exit port has a backlog, warps wait here with
// their accesses unissued, and each scheduler in turn lets its oldest through.
#include <string.h>

#include "timing/sm/sm.h"

void gate_note_block(Sm *sm, unsigned slot) {
    Gate *gate = &sm->gate;
    GateBlock *place = gate->blocks, *end = place + gate->slot_count;
    while (place < end && place->slot != slot) place++;
    if (place < end)
        memmove(place, place + 1, (size_t)(--end - place) * sizeof *place);
    else
        gate->slot_count++;
    *end = (GateBlock){(uint8_t)slot, sm->blocks[slot].first_warp, (uint8_t)sm->grid->block_warps};
}

static uint64_t warps_of_age(const Sm *sm, unsigned rank) {
    const GateBlock *block = &sm->gate.blocks[rank];
    return ((1ULL << block->warp_count) - 1) << block->first_warp;
}

uint64_t gate_next_warps(const Sm *sm) {
    const Gate *gate = &sm->gate;
    if (!gate->waiting || gate->opens >= sm->model->window_end) return 0;
    uint64_t warps = 0, later = gate->waiting & ~low_mask(gate->last_fair + 1U);
    const unsigned fair = gate->passed / sm->model->gpu->sm.fair_turn + 1;
    for (unsigned rank = 0; rank < gate->slot_count && bit_count(warps) + fair <= gate->passed + 1;
         rank++)
        warps |= gate->waiting & warps_of_age(sm, rank);
    for (unsigned turn = 0; turn < min_u32(fair, bit_count(gate->waiting)); turn++) {
        if (!later) later = gate->waiting;
        warps |= later & -later;
        later &= later - 1;
    }
    return warps;
}

// Without these turns, old warps that poll could shut out the one that they wait for. A warp takes
// several at once if it has accesses in a row to make [sm.burst], and the next is so much later.
static bool take_fair_turn(Sm *sm) {
    Gate *gate = &sm->gate;
    const Warp *latest = &sm->warps[gate->last_fair];
    if (latest->wait != WAIT_NONE || !(latest->cue->flags & CUE_USES_LSU)) gate->burst_left = 0;
    if (!gate->burst_left && !gate->turns_owed) {
        const uint64_t later = gate->waiting & ~low_mask(gate->last_fair + 1U);
        gate->last_fair = (uint8_t)lowest_bit(later ? later : gate->waiting);
        gate->burst_left = (uint8_t)sm->model->gpu->sm.burst;
    }
    if (!gate->burst_left || !(gate->waiting >> gate->last_fair & 1)) return false;
    gate->burst_left--;
    gate->turns_owed += sm->model->gpu->sm.fair_turn - 1;
    return true;
}

unsigned gate_choose(Sm *sm) {
    const Model *model = sm->model;
    Gate *gate = &sm->gate;
    if ((gate->burst_left || !gate->turns_owed) && take_fair_turn(sm)) return gate->last_fair;
    gate->turns_owed -= gate->turns_owed > 0;
    uint64_t candidates = 0;
    unsigned scheduler = gate->scheduler;
    do {
        if (++scheduler == model->gpu->sm.schedulers) scheduler = 0;
        candidates = gate->waiting & model->first_scheduler_warps << scheduler;
    } while (!candidates);
    gate->scheduler = (uint8_t)scheduler;
    unsigned rank = 0;
    while (!(candidates & warps_of_age(sm, rank))) rank++;
    return lowest_bit(candidates & warps_of_age(sm, rank));
}

// While it is the exit that shuts the gate, the GPU's queue would take the waiting accesses as far
// as it has room, and their warps would stall further on. With that queue full, all its warps could
// issue in each cycle in which their scheduler gets a place.
void gate_charge(Sm *sm, Warp *warp) {
    const Gate *gate = &sm->gate;
    const Cue *cue = warp->cue;
    const uint64_t wait = sm->now - warp->time, room = sm->model->queues[cue->mark >> SITE_BITS];
    const bool is_full = gate->queue_opens >= (int64_t)gate->opens;
    const uint64_t wanted =
        is_full ? gate->queue_ticks * sm->model->gpu->sm.schedulers / TICKS_PER_CYCLE
                : (bit_count(gate->waiting) + 1ULL) * cue->batch;
    const uint64_t elsewhere = wanted <= room ? (room ? wait : 0) : wait * room / wanted;
    SiteTally *site = &sm->sites[cue->site];
    site->stall_cycles += wait;
    site->stalls[is_full ? STALL_NOT_SELECTED : cue->after_batch] += elsewhere;
    site->stalls[throttle_of_access(cue)] += wait - elsewhere;
    warp->time = sm->now;
}
