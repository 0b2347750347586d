// Stores and atomics, in every space.
#include "exec/memory/atomics.h"
#include "exec/memory/locate.h"
#include "exec/memory/scatter.h"
#include "exec/untimed/guard.h"
#include "exec/warp/actions.h"
#include "exec/warp/paths.h"

LANES_INLINE bool is_logged(const ExecWarp *warp, const Target *target) {
    return (target->space == IR_GLOBAL || target->is_remote) && !warp->sm->direct;
}

// Room for the op's data, in a new entry of the log. NULL on a fault.
LANES_INLINE char *logged_row(ExecWarp *warp, const Op *op, EntryKind kind, const Target *target,
                              unsigned width, unsigned rows) {
    const bool is_scattered = target->places.pattern == PATTERN_SCATTERED;
    const unsigned data_bytes = rows * WARP_LANES * width;
    LogEntry *entry =
        log_add(warp, op, kind, target->lanes, data_bytes + (is_scattered ? LOG_OFFSETS_BYTES : 0));
    if (UNLIKELY(!entry)) return NULL;
    warp->sm->log.regions |= target->regions;
    log_set_places(entry, &target->places, width);
    return log_data(entry);
}

static bool refuse_write(ExecWarp *warp, const Op *op, const Target *target) {
    const unsigned lane = lowest_bit(target->lanes);
    return warp_bad_address(warp, op, lane, target->space, access_address(target->access, lane),
                            target->access->width);
}

LANES_INLINE bool is_guarded(const ExecWarp *warp, const Target *target) {
    return UNLIKELY(warp->sm->guards_writes) && target->space == IR_GLOBAL;
}

static OUT_OF_LINE bool write_guarded(ExecWarp *warp, const Op *op, const Target *target) {
    _Alignas(64) char row[ROW_BYTES];
    pack(warp, op, 1, row);
    return guarded_write(warp, &target->places, target->lanes, op->access.width, row,
                         target->regions);
}

LANES_INLINE bool write_target(ExecWarp *warp, const Op *op, const Target *target, bool is_word) {
    if (is_logged(warp, target)) {
        char *row = logged_row(warp, op, ENTRY_STORE, target,
                               is_word ? sizeof(uint32_t) : op->access.width, 1);
        if (UNLIKELY(!row)) return false;
        if (is_word)
            vector_store(row, vector_load(warp_operand(warp, op, 1)));
        else
            pack(warp, op, 1, row);
    } else if (is_guarded(warp, target)) {
        const Target copy = *target;
        return write_guarded(warp, op, &copy);
    } else if (is_word) {
        write_words(warp, op, target);
    } else {
        const Places copy = target->places;  // So that the original can stay in registers.
        write_any(warp, op, &copy, target->lanes);
    }
    return true;
}

static bool store_anywhere(ExecWarp *warp, const Op *op, LaneMask lanes) {
    Target target;
    for (LaneMask left = addressing(op, lanes); left; left &= ~target.lanes) {
        if (!locate(warp, op, left, &target)) return false;
        if (UNLIKELY(target.space == IR_KERNEL_PARAMETER)) return refuse_write(warp, op, &target);
        if (UNLIKELY(op->memory.strong)) paths_note_signal(warp);
        if (!write_target(warp, op, &target, op->moves_word)) return false;
    }
    return true;
}

LANES_INLINE bool store(ExecWarp *warp, const Op *op, LaneMask lanes, AddressForm form,
                        bool is_word) {
    Target target;
    if (UNLIKELY(warp->any_gave_way ||
                 !locate_at_once(warp, op, form, lanes,
                                 is_word ? sizeof(uint32_t) : op->access.width,
                                 warp->sm->desk->addresses[0], &target)))
        return store_anywhere(warp, op, lanes);
    return write_target(warp, op, &target, is_word);
}

DEFINE_FORMS(store_any, store, false);
DEFINE_FORMS(store_word, store, true);

// Where a generic address is local, ptxas's code loads and stores, and the store is what is timed.
static void apply_to_local(ExecWarp *warp, const Op *op, Target *target, const char *operands) {
    _Alignas(64) char row[ROW_BYTES];
    const Places in_row = {.base = (uintptr_t)row, .pattern = PATTERN_CONTIGUOUS};
    places_move(&target->places, target->lanes, row, op->access.width, false);
    atomic_apply(warp, op, op->shared_atomic, &in_row, target->lanes, operands);
    places_move(&target->places, target->lanes, row, op->access.width, true);
    target->access->op = ACCESS_STORE;
    target->access->policy = (CachePolicy){0};
}

LANES_INLINE void pack_operands(const ExecWarp *warp, const Op *op, unsigned rows, char *row) {
    for (unsigned i = 0; i < rows; i++)
        pack(warp, op, 1 + i * op->memory.count, row + (size_t)i * WARP_LANES * op->access.width);
}

LANES_INLINE void merge_lanes(const Op *op, Access *access) {
    access->merges_lanes = op->memory.merges_lanes;
    if (op->memory.merges_lanes && access->pattern == PATTERN_BROADCAST)
        access->lanes &= -access->lanes;
}

LANES_INLINE bool update_target(ExecWarp *warp, const Op *op, Target *target) {
    _Alignas(64) char own_rows[2 * ROW_BYTES];
    const unsigned rows = atomic_compares(op) ? 2 : 1;
    if (is_guarded(warp, target) && !guarded_prepare_atomic(warp, op, *target)) return false;
    if (is_logged(warp, target) || (is_guarded(warp, target) && warp->sm->log.stint)) {
        char *row = logged_row(warp, op, ENTRY_ATOMIC, target, op->access.width, rows);
        if (UNLIKELY(!row)) return false;
        pack_operands(warp, op, rows, row);
        warp->awaited |= op->written;
    } else if (op->adds_word && target->space != IR_LOCAL) {
        atomic_add_words(warp, op, target->places, target->lanes, warp_words(warp, op, 1));
    } else {
        pack_operands(warp, op, rows, own_rows);
        if (UNLIKELY(target->space == IR_LOCAL)) {
            apply_to_local(warp, op, target, own_rows);
            return true;
        }
        const Places places = target->places;
        atomic_apply(warp, op, target->space == IR_SHARED ? op->shared_atomic : op->global_atomic,
                     &places, target->lanes, own_rows);
    }
    merge_lanes(op, target->access);
    return true;
}

static bool atomic_anywhere(ExecWarp *warp, const Op *op, LaneMask lanes) {
    Target target;
    paths_note_signal(warp);
    for (LaneMask left = lanes; left; left &= ~target.lanes) {
        if (!locate(warp, op, left, &target)) return false;
        if (target.space > IR_LOCAL) return refuse_write(warp, op, &target);
        if (!update_target(warp, op, &target)) return false;
    }
    return true;
}

LANES_INLINE bool atomic(ExecWarp *warp, const Op *op, LaneMask lanes, AddressForm form,
                         unsigned width) {
    Target target;
    if (UNLIKELY(warp->any_gave_way || !locate_at_once(warp, op, form, lanes, width,
                                                       warp->sm->desk->addresses[0], &target)))
        return atomic_anywhere(warp, op, lanes);
    return update_target(warp, op, &target);
}

DEFINE_FORMS(atomic_word, atomic, sizeof(uint32_t));

const StoreActions SIMD_NAME(store_actions) = {
    {LIST_FORMS(store_anywhere, store_any), LIST_FORMS(store_anywhere, store_word)},
    {{atomic_anywhere, atomic_anywhere, atomic_anywhere, atomic_anywhere},
     LIST_FORMS(atomic_anywhere, atomic_word)}};
