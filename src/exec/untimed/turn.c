// The inner loop of a launch with no clock. Warps that are at the same op run it as a gang: they
// share the cost of decoding it, and the host overlaps their latencies and their misses.
#include "exec/signature.h"
#include "exec/untimed/runner.h"
#include "exec/warp/actions.h"
#include "exec/warp/paths.h"

enum { CYCLES_PER_INSTRUCTION = 4, TURN_INSTRUCTIONS = 1 << 16 };

// Some adjacent warps of a block, while they have their turn. Masks are by index in the block.
typedef struct Party {
    Turn *turn;
    ExecSm *sm;
    ExecWarp *warps;
    uint32_t members;  // Less those that have spun or slept.
    // The registers of loads that have been put off, as if none had ended early: that depends on
    // the threads.
    uint64_t deferred;
    uint64_t limit;
    Effect effect;
} Party;

static void set_clock(const Party *party) {
    const Turn *turn = party->turn;
    party->sm->cycle =
        turn->start_cycle + turn->slept_cycles + turn->instructions * CYCLES_PER_INSTRUCTION;
}

static bool has_news(const Party *party) {
    const Effect *effect = &party->effect;
    return effect->outcome | effect->sleep | effect->wake | party->sm->spinning;
}

// Deals with what a warp's action has left in the effect.
SPECIALISED void take_news(Party *party, const ExecWarp *warp) {
    Turn *turn = party->turn;
    Effect *effect = &party->effect;
    turn->runnable |= effect->wake;
    if (effect->outcome) turn->runnable &= ~(1U << warp->index);
    if (UNLIKELY(effect->outcome == OUTCOME_FAULT)) {
        turn->faulted = warp;
        party->members = 0;
    }
    if (UNLIKELY(effect->sleep | party->sm->spinning)) {
        const double clock_mhz = party->sm->launch->executor->options.clock_mhz;
        turn->slept_cycles += (uint64_t)(effect->sleep * clock_mhz / 1000);
        turn->has_spun |= !effect->outcome;
        party->members &= ~(1U << warp->index);
        party->sm->spinning = false;
    }
    effect->outcome = effect->sleep = effect->wake = 0;
}

// A monitor sees one warp at a time.
static void run_monitored(Party *party, ExecWarp *warp) {
    do {
        party->turn->instructions += warp->pc->run_issues;
        party->effect.access_count = 0;
        set_clock(party);
        warp_run_monitored(warp);
    } while (!has_news(party) && party->turn->instructions < party->limit);
    take_news(party, warp);
}

SPECIALISED void compute(const Op *op, const Gang *gang) {
    if (op->gang_compute && gang->count > 1) {
        op->gang_compute(op->operands, gang, op->spare_lanes, op->mode);
        return;
    }
    for (unsigned i = 0; i < gang->count; i++)
        op->compute(op->operands, gang->banks[i], gang->lanes[i] | op->spare_lanes, op->mode);
}

SPECIALISED LaneMask lanes_at(const Op *op, const Gang *gang, unsigned i) {
    if (!op->guarded) return gang->lanes[i];
    return gang->lanes[i] & (*(const LaneMask *)operand_at(gang->banks[i], op->guard) ^ op->flip);
}

// Those of the gang in which any lane passes the op's guard.
SPECIALISED const Gang *filter(const Op *op, const Gang *gang, Gang *passing) {
    if (!op->guarded) return gang;
    const Operand guard = op->guard;
    const LaneMask flip = op->flip;
    unsigned count = 0;
    for (unsigned i = 0, size = gang->count; i < size; i++) {
        const LaneMask lanes =
            gang->lanes[i] & (*(const LaneMask *)operand_at(gang->banks[i], guard) ^ flip);
        passing->banks[count] = gang->banks[i];
        passing->lanes[count] = lanes;
        count += lanes != 0;
    }
    passing->count = count;
    return passing;
}

// Each warp is left at its next op. Those that must not go on to `op + 1` in this run leave the
// gang.
SPECIALISED void act(Party *party, const Op *op, Gang *gang, bool signs) {
    const bool ends_run = op->ends_run;
    unsigned kept = 0;
    set_clock(party);
    for (unsigned i = 0; i < gang->count; i++) {
        ExecWarp *warp = gang_warp(gang, i);
        const LaneMask lanes = lanes_at(op, gang, i);
        party->effect.access_count = 0;
        const bool goes_on =
            (!lanes && op->guarded_ops) || !op->action || op->action(warp, op, lanes);
        if (goes_on) warp->pc = op + 1;
        if (signs && (ends_run || !goes_on)) signature_add_run(warp);
        if (has_news(party)) {
            take_news(party, warp);
            if (UNLIKELY(party->turn->faulted)) break;
        }
        gang->banks[kept] = gang->banks[i];
        gang->lanes[kept] = gang->lanes[i];
        kept += goes_on && !ends_run;
    }
    gang->count = party->turn->faulted ? 0 : kept;
}

// The next op, if the whole gang takes a branch or passes it by with nothing else to see to.
SPECIALISED const Op *branch_together(const Op *op, const Gang *gang) {
    LaneMask staying = 0, going = 0;
    for (unsigned i = 0; i < gang->count; i++) {
        const LaneMask lanes = lanes_at(op, gang, i);
        going |= lanes;
        staying |= gang->lanes[i] ^ lanes;
    }
    if (going && (staying || op->kind == IR_EXIT)) return NULL;
    const Op *next = going ? op->target : op + 1;
    const uint32_t impatience = next <= op ? next->impatience : 0;
    for (unsigned i = 0; i < gang->count; i++) {
        const ExecWarp *warp = gang_warp(gang, i);
        if (next >= warp->rival || warp->impatience + impatience >= IMPATIENCE_LIMIT) return NULL;
    }
    for (unsigned i = 0; impatience && i < gang->count; i++)
        gang_warp(gang, i)->impatience += impatience;
    return next;
}

// It may leave only the gang's last warp, which does whatever the arrival of them all sets off.
static void stop_together(Party *party, const Op *op, Gang *gang) {
    const uint32_t stopped = op->kind == IR_EXIT ? exit_gather(op, gang) : barrier_gather(op, gang);
    if (!stopped) return;
    party->turn->runnable &= ~stopped;
    FOR_EACH_BIT (index, stopped) party->warps[index].pc = op + 1;
    gang->banks[0] = gang->banks[gang->count - 1];
    gang->lanes[0] = gang->lanes[gang->count - 1];
    gang->count = 1;
}

// Goes from run to run, until the gang may have come apart or reached `rival`.
SPECIALISED void run_gang(Party *party, const Op *op, Gang *gang, const Op *rival, bool signs) {
    Turn *turn = party->turn;
    Gang room;
    for (turn->instructions += (uint64_t)op->run_issues * gang->count;;) {
        for (; op->is_plain; op++) compute(op, gang);
        const Op *next = op + 1;
        if (!op->action || (op_is_access(op) && !signs)) {
            const Gang *passing = filter(op, gang, &room);
            if (!passing->count && !signs) {
                next = op + op->guarded_ops;
            } else if (!op->action) {
                compute(op, passing);
            } else if (UNLIKELY(!op->gang_access(op, passing))) {
                take_news(party, party->sm->faulted);
                return;
            } else {
                party->deferred |= op->deferred;
            }
            if (signs && op->ends_run) {
                act(party, op, gang, true);
                return;
            }
            if (!next[-1].ends_run) {
                op = next;
                continue;
            }
        } else if (signs || !op->may_branch_together || !(next = branch_together(op, gang))) {
            if (!signs && (op->kind == IR_BARRIER || op->kind == IR_EXIT))
                stop_together(party, op, gang);
            act(party, op++, gang, signs);
            if (gang->count) continue;
            return;
        }
        op = next;
        if (party->deferred & op->touched || op >= rival || turn->instructions >= party->limit)
            break;
        turn->instructions += (uint64_t)op->run_issues * gang->count;
    }
    for (unsigned i = 0; i < gang->count; i++) gang_warp(gang, i)->pc = op;
}

// The warps that are furthest back go first, so that they catch up with the rest. One that needs a
// load that was put off goes last. Returns the op of the gang, and in `*rival` that of the next.
SPECIALISED const Op *gather(Party *party, uint32_t ready, Gang *gang, const Op **rival) {
    uint32_t free = ready;
    if (party->deferred) {
        FOR_EACH_BIT (index, ready)
            if (party->deferred & party->warps[index].pc->touched) free ^= 1U << index;
        if (!free) {
            sm_finish_loads(party->sm);
            party->deferred = 0;
            free = ready;
        }
    }
    const Op *first = party->warps[lowest_bit(free)].pc, *second = (const Op *)UINTPTR_MAX;
    unsigned count = 0;
    FOR_EACH_BIT (index, free) {
        const ExecWarp *warp = &party->warps[index];
        if (UNLIKELY(warp->pc > first)) {
            if (warp->pc < second) second = warp->pc;
            continue;
        }
        if (UNLIKELY(warp->pc < first)) {
            second = first;
            first = warp->pc;
            count = 0;
        }
        gang->banks[count] = warp->banks;
        gang->lanes[count++] = warp->active;
    }
    gang->count = count;
    *rival = second;
    return first;
}

SPECIALISED void run_party(Party *party, bool signs) {
    const Turn *turn = party->turn;
    for (uint32_t ready; (ready = turn->runnable & party->members);) {
        Gang gang;
        const Op *rival, *op = gather(party, ready, &gang, &rival);
        run_gang(party, op, &gang, rival, signs);
        if (turn->instructions >= party->limit) break;
    }
    sm_finish_loads(party->sm);
    party->deferred = 0;
}

void block_take_turn(ExecBlock *block, Turn *turn) {
    ExecSm *sm = block->warps->sm;
    const Launch *launch = sm->launch;
    const unsigned size = launch->gang_warps;
    Party party = {.turn = turn, .sm = sm, .warps = block->warps};
    sm->effect = &party.effect;
    sm->spinning = false;
    for (unsigned first = 0; first < launch->block_warps && !turn->faulted; first += size) {
        party.members = (uint32_t)(low_mask(size) << first);
        party.limit = turn->instructions + (uint64_t)size * TURN_INSTRUCTIONS;
        if (!(turn->runnable & party.members)) continue;
        if (UNLIKELY(launch->monitor))
            run_monitored(&party, &block->warps[first]);
        else if (launch->signs)
            run_party(&party, true);
        else
            run_party(&party, false);
    }
}
