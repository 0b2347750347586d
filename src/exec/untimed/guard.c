#include "exec/untimed/guard.h"

#include "exec/untimed/stint.h"

bool warp_give_up(ExecWarp *warp) {
    ExecSm *sm = warp->sm;
    if (!sm->faulted) error_format(&sm->fault, ERROR_STOPPED, "it cannot be undone");
    sm->faulted = warp;
    sm->effect->outcome = OUTCOME_FAULT;
    return false;
}

bool guarded_write(ExecWarp *warp, const Places *places, LaneMask lanes, unsigned width, char *row,
                   uint64_t regions) {
    Log *log = &warp->sm->log;
    if (log->stint) {
        log->regions |= regions;
        log->stint->written_regions |= regions;
        return stint_write(log->stint, places, lanes, width, row) || warp_give_up(warp);
    }
    if (!undo_save_places(warp->sm->launch->undo, places, lanes, width)) return warp_give_up(warp);
    places_move(places, lanes, row, width, true);
    return true;
}

// What an atomic returns depends on every block before, so a stint can only take reductions.
// Its log is that of its first SM.
bool guarded_prepare_atomic(ExecWarp *warp, const Op *op, Target target) {
    Stint *stint = warp->sm->log.stint;
    if (!stint)
        return undo_save_places(warp->sm->launch->undo, &target.places, target.lanes,
                                op->access.width) ||
               warp_give_up(warp);
    stint->written_regions |= target.regions;
    return (!op->destination_count && warp->sm->index == 0 &&
            stint_note_reduction(stint, &target.places, target.lanes, target.access)) ||
           warp_give_up(warp);
}
