// Branches, exits, and ops that read or pace the warp itself.
#include <stdlib.h>

#include "exec/untimed/guard.h"
#include "exec/warp/actions.h"
#include "exec/warp/cluster.h"
#include "exec/warp/paths.h"

enum { LONGEST_SLEEP_NS = 1000000 };

bool action_nothing(ExecWarp *warp, const Op *op, LaneMask lanes) {
    (void)warp, (void)op, (void)lanes;
    return true;
}

bool action_jump(ExecWarp *warp, const Op *op, LaneMask lanes) {
    (void)lanes;
    return paths_go(warp, op, op->target);
}

bool action_branch(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (lanes == warp->active) return paths_go(warp, op, op->target);
    if (lanes == 0) return paths_go(warp, op, op + 1);
    // Lanes that leave a loop show that it is getting somewhere.
    if (op->target <= op) warp->impatience = 0;
    paths_park(warp, op->target, lanes, PATH_READY);
    paths_park(warp, op + 1, warp->active & ~lanes, PATH_READY);
    return paths_choose(warp);
}

bool action_switch(ExecWarp *warp, const Op *op, LaneMask lanes) {
    const uint32_t *indexes = warp_words(warp, op, 0);
    FOR_EACH_BIT (lane, lanes) {
        if (indexes[lane] >= op->list_count)
            return warp_fault(warp, op, lane, ERROR_TRAP, "branch index %u is past the last target",
                              indexes[lane]);
        const Op *target = warp->sm->launch->program->ops + op->list[indexes[lane]];
        paths_park(warp, target, 1U << lane, paths_state_after(warp, op, target));
    }
    return paths_choose(warp);
}

static int compare_addresses(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool action_go_to(ExecWarp *warp, const Op *op, LaneMask lanes) {
    const uint64_t *wanted = warp_source(warp, op, 0);
    for (LaneMask left = lanes, same = 0; left; left &= ~same) {
        const unsigned first = lowest_bit(left);
        const uint64_t *found = bsearch(&wanted[first], op->addresses, op->list_count,
                                        sizeof *found, compare_addresses);
        if (!found)
            return warp_fault(warp, op, first, ERROR_ILLEGAL_ADDRESS,
                              "a call, branch or return to 0x%llx, where this one cannot lead",
                              (unsigned long long)wanted[first]);
        const Op *target = warp->sm->launch->program->ops + op->list[found - op->addresses];
        same = 0;
        FOR_EACH_BIT (lane, left) same |= (LaneMask)(wanted[lane] == *found) << lane;
        if (same == lanes) return paths_go(warp, op, target);
        if (left == lanes && warp->sm->lane_tallies) warp->sm->lane_tallies[op->number].splits++;
        paths_park(warp, target, same, PATH_READY);
    }
    return paths_choose(warp);
}

bool action_exit(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (lanes == 0) return paths_go(warp, op, op + 1);
    warp->live &= ~lanes;
    if (UNLIKELY(warp->sm->has_clusters) && !cluster_note_exit(warp, op, lanes)) return false;
    if (warp->live == 0) {
        warp->sm->effect->outcome = OUTCOME_EXITED;
        barriers_leave(warp);
        return false;
    }
    warp->active &= ~lanes;
    if (warp->path_count == 0) return true;
    paths_park(warp, op + 1, warp->active, PATH_READY);
    collectives_settle(warp);
    convergence_settle(warp);
    return paths_choose(warp);
}

uint32_t exit_gather(const Op *op, const Gang *gang) {
    uint32_t leaving = 0;
    if (op->guarded || gang_warp(gang, 0)->sm->has_clusters) return 0;
    for (unsigned i = 0; i < gang->count; i++) {
        if (gang->lanes[i] != gang_warp(gang, i)->live) return 0;
        if (i + 1 < gang->count) leaving |= 1U << gang_warp(gang, i)->index;
    }
    for (unsigned i = 0; i + 1 < gang->count; i++) gang_warp(gang, i)->live = 0;
    warp_block(gang_warp(gang, 0))->live &= ~leaving;
    return leaving;
}

bool action_trap(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (!op->message) return warp_fault(warp, op, lowest_bit(lanes), ERROR_TRAP, "trap");
    return warp_fault(warp, op, lowest_bit(lanes), op->message->code,
                      "a pointer leads to a function that cannot run: %s", op->message->message);
}

bool action_active_mask(ExecWarp *warp, const Op *op, LaneMask lanes) {
    set_words(warp_operand(warp, op, 0), lanes, lanes);
    return true;
}

bool action_warp_id(ExecWarp *warp, const Op *op, LaneMask lanes) {
    set_words(warp_operand(warp, op, 0), lanes, warp->number);
    return true;
}

bool action_clock(ExecWarp *warp, const Op *op, LaneMask lanes) {
    const Launch *launch = warp->sm->launch;
    uint64_t time = warp->sm->cycle;
    if (warp->sm->log.stint) return warp_give_up(warp);
    warp->sm->has_read_clock = true;
    if (op->mode == CLOCK_NANOSECONDS)
        time = (uint64_t)((double)time * 1000 / launch->executor->options.clock_mhz);
    if (op->operands[0].offset >= launch->program->words_offset) {
        set_words(warp_operand(warp, op, 0), lanes, (uint32_t)time);
        return true;
    }
    uint64_t *times = warp_operand(warp, op, 0);
    FOR_EACH_BIT (lane, lanes) times[lane] = time;
    return true;
}

bool action_sleep(ExecWarp *warp, const Op *op, LaneMask lanes) {
    const uint32_t *times = warp_words(warp, op, 0);
    uint32_t longest = 0;
    FOR_EACH_BIT (lane, lanes) longest = max_u32(longest, times[lane]);
    warp->sm->effect->sleep = min_u32(longest, LONGEST_SLEEP_NS);
    return true;
}

bool action_fence(ExecWarp *warp, const Op *op, LaneMask lanes) {
    (void)op, (void)lanes;
    log_publish(&warp->sm->log);
    return true;
}
