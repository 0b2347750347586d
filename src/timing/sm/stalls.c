#include "timing/sm/stalls.h"

// What a passage's first site has gathered belongs to all of them alike.
static void share_out(SiteTally *sites, const Cue *cue, const Passage *passage) {
    SiteTally *first = &sites[cue->site];
    const uint64_t times = first->passages[passage->is_fallback], length = passage->length;
    if (times == 0) return;
    const double share = (double)times / (double)first->instructions;
    for (Stall stall = STALL_NOT_SELECTED; stall <= STALL_MATH_PIPE_THROTTLE; stall++) {
        const uint64_t each = (uint64_t)((double)first->stalls[stall] * share);
        for (unsigned i = 1; i < length; i++) first[i].stalls[stall] += each;
        first->stalls[stall] -= each * (length - 1);
    }
    first->instructions -= times * (length - 1);
    InnerWait waits[LONGEST_PASSAGE];
    passage_list_waits(cue, passage->length, waits);
    for (unsigned i = 1; i < length; i++) {
        first[i].instructions += times;
        first[i].stalls[waits[i].mark >> SITE_BITS] += times * waits[i].cycles;
        sites[waits[i].mark % MAX_SITES].stall_cycles += times * waits[i].cycles;
    }
}

// The cycles that a scheduler's slots and pipes were asked for, and each pipe's instructions.
typedef struct Demand {
    double slots, issues, cycles[PIPE_COUNT], instructions[PIPE_COUNT];
    Pipe busiest;
} Demand;

static Demand demand_of(const Cues *cues, const SiteTally *sites) {
    Demand demand = {0};
    VEC_FOR_EACH (cue, cues) {
        const double executed = cue->issues ? (double)sites[cue->site].instructions : 0;
        const Pipe pipe = cue_pipe(cue);
        demand.slots += executed * cue->slots;
        demand.issues += executed;
        if (cue->flags & CUE_USES_LSU) continue;
        demand.cycles[pipe] += executed * cue->service / TICKS_PER_CYCLE;
        demand.instructions[pipe] += executed;
        if (demand.cycles[pipe] > demand.cycles[demand.busiest]) demand.busiest = pipe;
    }
    return demand;
}

// Some pipes are reached through the same queue as shared memory.
static Stall throttle_of(Pipe pipe) {
    const bool is_queued =
        pipe == PIPE_SPECIAL || pipe == PIPE_SHUFFLE || pipe_reads_parameters(pipe);
    return is_queued ? STALL_MIO_THROTTLE : STALL_MATH_PIPE_THROTTLE;
}

static uint64_t part_of(uint64_t cycles, double share) {
    return (uint64_t)((double)cycles * fmin(fmax(share, 0), 1));
}

// The model books a wait as a whole, where the GPU judges each cycle. In those in which a busy pipe
// takes an instruction, its other warps count as not selected. And a warp that waits for its
// scheduler finds its own pipe or the register banks busy for part of that time.
static void apportion(const Demand *demand, const Cue *cue, uint64_t *stalls) {
    const Pipe own = cue_pipe(cue), busiest = demand->busiest;
    const uint64_t for_pipe = stalls[STALL_MATH_PIPE_THROTTLE];
    const uint64_t passed_over =
        part_of(for_pipe, demand->instructions[busiest] / demand->cycles[busiest]);
    const double held =
        cue->flags & CUE_USES_LSU ? 0 : demand->cycles[own] - demand->instructions[own];
    const uint64_t blocked =
        part_of(stalls[STALL_NOT_SELECTED], held / fmax(demand->slots, demand->cycles[busiest]));
    const uint64_t undispatched =
        part_of(stalls[STALL_NOT_SELECTED] - blocked, 1 - demand->issues / demand->slots);
    stalls[STALL_DISPATCH_STALL] += undispatched;
    stalls[STALL_NOT_SELECTED] += passed_over - blocked - undispatched;
    stalls[STALL_MATH_PIPE_THROTTLE] = 0;
    // A short burst fits in that queue, and then its warps wait for their results instead.
    const uint64_t queued = pipe_reads_parameters(busiest) ? (for_pipe - passed_over) / 2 : 0;
    stalls[STALL_SHORT_SCOREBOARD] += queued;
    stalls[throttle_of(busiest)] += for_pipe - passed_over - queued;
    stalls[throttle_of(own)] += blocked;
}

static void add_fixed_stalls(const Cue *cue, const Step *step, SiteTally *site) {
    const unsigned fetching = cue->kind == STEP_COMPUTE ? cue->fetching : 0;
    site->stalls[STALL_WAIT] += site->instructions * (step->stall - 1U);
    site->stalls[STALL_DISPATCH_STALL] +=
        site->instructions * (cue->stall - fetching - step->stall);
    site->stalls[STALL_NO_INSTRUCTION] += site->instructions * fetching;
}

void stalls_settle(const Grid *grid, Tally *tally) {
    SiteTally *sites = tally->sites.items;
    const Cues *cues = &grid->cues;
    if (cues->count == 0 || !grid->code->stall) return;
    for (size_t i = cues->count; i-- > 0;) {
        const Cue *cue = &cues->items[i];
        for (const Passage *passage = cue->passage; passage; passage = passage->fallback)
            share_out(sites, cue, passage);
    }
    const Demand demand = demand_of(cues, sites);
    for (size_t i = 0; i < cues->count; i++) {
        const Cue *cue = &cues->items[i];
        if (!cue->issues || !sites[cue->site].instructions) continue;
        apportion(&demand, cue, sites[cue->site].stalls);
        add_fixed_stalls(cue, &grid->code[i], &sites[cue->site]);
        if (grid->code[i].pacing.flags & PACING_CROSSES_BANKS)
            tally_row(tally, cue->site, NO_ALLOCATION)[COUNT_SHARED_OTHER_WAVEFRONTS] +=
                sites[cue->site].instructions;
    }
}
