// Ops that lanes must execute together: *.sync operations within a warp, and a block's barriers.
#include <stdalign.h>
#include <string.h>

#include "exec/monitor.h"
#include "exec/warp/actions.h"
#include "exec/warp/paths.h"

enum { BARRIER_INDEX, BARRIER_THREADS, BARRIER_VOTE };

static void release(ExecWarp *warp, Barrier *barrier) {
    Monitor *monitor = warp->sm->launch->monitor;
    if (UNLIKELY(monitor))
        monitor->release(monitor, warp, (unsigned)(barrier - warp_block(warp)->barriers),
                         barrier->waiting);
    if (warp->sm->launch->program->counts_votes)
        FOR_EACH_BIT (index, barrier->waiting)
            warp_block(warp)->warps[index].votes = (uint16_t)barrier->votes;
    warp->sm->effect->wake |= barrier->waiting;
    *barrier = (Barrier){0};
}

static void check_barrier(ExecWarp *warp, Barrier *barrier) {
    if (!(warp_block(warp)->live & ~barrier->arrived) ||
        (barrier->expected && barrier->count >= barrier->expected))
        release(warp, barrier);
}

void barriers_leave(ExecWarp *warp) {
    ExecBlock *block = warp_block(warp);
    block->live &= ~(1U << warp->index);
    const uint32_t count = block->live ? warp->sm->launch->program->barrier_count : 0;
    for (Barrier *barrier = block->barriers; barrier < block->barriers + count; barrier++)
        if (barrier->waiting) check_barrier(warp, barrier);
}

static unsigned votes_of(const ExecWarp *warp, const Op *op, LaneMask lanes) {
    return bit_count(*(const LaneMask *)warp_source(warp, op, BARRIER_VOTE) & lanes);
}

// The whole warp arrives. `lane` is one that is at `op`.
static void arrive(ExecWarp *warp, const Op *op, unsigned lane, unsigned votes) {
    const uint32_t index = warp_words(warp, op, BARRIER_INDEX)[lane], own = 1U << warp->index;
    Barrier *barrier = &warp_block(warp)->barriers[index % NAMED_BARRIERS];
    Effect *effect = warp->sm->effect;
    log_publish(&warp->sm->log);
    barrier->expected =
        (uint16_t)divide_up(warp_words(warp, op, BARRIER_THREADS)[lane], WARP_LANES);
    barrier->count++;
    barrier->votes += votes;
    barrier->arrived |= own;
    if (op->mode == 0) barrier->waiting |= own;

    check_barrier(warp, barrier);
    if (barrier->waiting & own) effect->outcome = OUTCOME_BLOCKED;
    effect->wake &= ~own;
}

bool action_barrier_result(ExecWarp *warp, const Op *op, LaneMask lanes) {
    set_words(warp_operand(warp, op, 0), lanes, warp->votes);
    return true;
}

static void copy_lanes(const Op *op, unsigned index, void *to, const void *from, LaneMask lanes) {
    const IrWidth width = (IrWidth)op->list[index];
    if (width == IR_PREDICATE) {
        set_predicate(to, lanes, *(const LaneMask *)from);
        return;
    }
    const size_t bytes = width == IR_64 ? sizeof(uint64_t) : sizeof(uint32_t);
    FOR_EACH_BIT (lane, lanes)
        memcpy((char *)to + lane * bytes, (const char *)from + lane * bytes, bytes);
}

// The paths are at different ops of one kind, each with operands of its own.
static void compute_together(ExecWarp *warp, uint32_t party, LaneMask lanes) {
    const Path *paths = warp->extras->paths;
    const Op *model = paths[lowest_bit(party)].pc;
    const unsigned count = (unsigned)model->destination_count + model->source_count;
    alignas(64) uint64_t bank[MAX_OPERANDS][WARP_LANES];
    Operand operands[MAX_OPERANDS];
    memset(bank, 0, count * sizeof bank[0]);
    for (unsigned i = 0; i < count; i++) operands[i] = (Operand){.offset = i * sizeof bank[0]};
    FOR_EACH_BIT (p, party) {
        for (unsigned i = model->destination_count; i < count; i++)
            copy_lanes(model, i, bank[i], warp_operand(warp, paths[p].pc, i), paths[p].lanes);
    }
    model->compute(operands, (char *const[]){(char *)bank}, lanes, model->mode);
    FOR_EACH_BIT (p, party) {
        for (unsigned i = 0; i < model->destination_count; i++)
            copy_lanes(model, i, warp_operand(warp, paths[p].pc, i), bank[i], paths[p].lanes);
    }
}

// `party` has a bit for each path.
static void execute_together(ExecWarp *warp, uint32_t party, LaneMask lanes) {
    Path *paths = warp->extras->paths;
    const Path *first = &paths[lowest_bit(party)];
    if (first->pc->kind == IR_COMPUTE) compute_together(warp, party, lanes);
    if (first->pc->kind == IR_BARRIER) {
        unsigned votes = 0;
        FOR_EACH_BIT (p, party) votes += votes_of(warp, paths[p].pc, paths[p].lanes);
        arrive(warp, first->pc, lowest_bit(first->lanes), votes);
    }
    FOR_EACH_BIT (p, party) {
        paths[p].pc++;
        paths[p].state = PATH_READY;
    }
}

static bool can_meet(const Path *a, const Path *b) {
    return b->state == PATH_WAITING && a->barrier == b->barrier && a->pc->kind == b->pc->kind &&
           a->pc->compute == b->pc->compute && a->pc->mode == b->pc->mode &&
           a->pc->destination_count == b->pc->destination_count &&
           a->pc->source_count == b->pc->source_count;
}

static void settle_path(ExecWarp *warp, unsigned first) {
    const Path *paths = warp->extras->paths;
    LaneMask lanes = 0, needs = paths[first].lanes;
    uint32_t party = 0;
    while (needs & warp->live & ~lanes) {
        const uint32_t before = party;
        for (unsigned i = 0; i < warp->path_count; i++) {
            if (!(paths[i].lanes & needs) || !can_meet(&paths[first], &paths[i])) continue;
            party |= 1U << i;
            lanes |= paths[i].lanes;
            needs |= paths[i].needs;
        }
        if (party == before) return;
    }
    execute_together(warp, party, lanes);
}

void collectives_settle(ExecWarp *warp) {
    for (unsigned i = 0; i < warp->path_count; i++)
        if (warp->extras->paths[i].state == PATH_WAITING) settle_path(warp, i);
}

static bool wait_for(ExecWarp *warp, const Op *op, LaneMask needs, uint32_t barrier) {
    Path *path = paths_park(warp, op, warp->active, PATH_WAITING);
    path->needs = needs;
    path->barrier = (uint8_t)barrier;
    collectives_settle(warp);
    return paths_choose(warp);
}

bool action_collective(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (UNLIKELY(lanes != warp->live)) {
        LaneMask needs = op->has_member_mask ? 0 : ALL_LANES;
        if (op->has_member_mask)
            FOR_EACH_BIT (lane, lanes) needs |= warp_words(warp, op, op->source_count - 1U)[lane];
        if (needs & warp->live & ~lanes) return wait_for(warp, op, needs, 0);
    }
    if (op->compute) op->compute(op->operands, warp->banks, lanes, op->mode);
    return true;
}

bool action_barrier(ExecWarp *warp, const Op *op, LaneMask lanes) {
    const unsigned lane = lowest_bit(lanes);
    const uint32_t index = warp_words(warp, op, BARRIER_INDEX)[lane];
    if (UNLIKELY(index >= NAMED_BARRIERS))
        return warp_fault(warp, op, lane, ERROR_TRAP, "there is no barrier %u", index);
    if (UNLIKELY(lanes != warp->live)) return wait_for(warp, op, ALL_LANES, index);
    arrive(warp, op, lane, votes_of(warp, op, lanes));
    return true;
}

// Its index is its `offset`.
static bool action_whole_barrier(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (UNLIKELY(lanes != warp->live)) return action_barrier(warp, op, lanes);
    ExecBlock *block = warp_block(warp);
    Barrier *barrier = &block->barriers[op->offset];
    const uint32_t own = 1U << warp->index;
    log_publish(&warp->sm->log);
    barrier->expected = 0;
    barrier->count++;
    barrier->arrived |= own;
    barrier->waiting |= own;
    if (block->live & ~barrier->arrived) {
        warp->sm->effect->outcome = OUTCOME_BLOCKED;
        return true;
    }
    release(warp, barrier);
    warp->sm->effect->wake &= ~own;
    return true;
}

uint32_t barrier_gather(const Op *op, const Gang *gang) {
    uint32_t arrived = 0;
    if (op->action != action_whole_barrier || op->guarded) return 0;
    for (unsigned i = 0; i < gang->count; i++) {
        if (gang->lanes[i] != gang_warp(gang, i)->live) return 0;
        if (i + 1 < gang->count) arrived |= 1U << gang_warp(gang, i)->index;
    }
    Barrier *barrier = &warp_block(gang_warp(gang, 0))->barriers[op->offset];
    barrier->count += (uint16_t)bit_count(arrived);
    barrier->arrived |= arrived;
    barrier->waiting |= arrived;
    return arrived;
}

// As __syncthreads() is: it has a fixed index, waits for every warp and takes no vote.
static bool is_whole_barrier(const IrInstruction *barrier) {
    for (unsigned i = 0; i < barrier->source_count; i++)
        if (!ir_is_immediate(barrier->sources[i]) ||
            barrier->sources[i]->bits >= (i == BARRIER_INDEX ? NAMED_BARRIERS : 1))
            return false;
    return barrier->mode == 0;
}

void barrier_bind(Op *op, const IrInstruction *barrier) {
    if (!is_whole_barrier(barrier)) return;
    op->action = action_whole_barrier;
    op->offset = (int64_t)barrier->sources[BARRIER_INDEX]->bits;
}
