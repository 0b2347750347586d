// Loads, stores, atomics, prefetches and cp.async, in every space.
#include "exec/actions.h"
#include "exec/locate.h"
#include "exec/paths.h"

enum { COPY_SHARED = 1, COPY_BYTES = 2, MATRIX_ROWS = 8 };

// The one copy of `locate`, for the op's own address.
static __attribute__((noinline)) bool find_target(ExecWarp *warp, const Op *op, LaneMask lanes,
                                                  AccessOp deed, Target *target) {
    if (!locate(warp, op, op->memory.space, 0, op->offset, lanes, target)) return false;
    target->access->op = (uint8_t)deed;
    if (UNLIKELY(op->memory.has_policy)) apply_cache_policy(warp, op, 0, target->access);
    if (UNLIKELY(target->space == PTX_CALL_PARAMETER)) warp->sm->effect->access_count--;
    return true;
}

static bool is_logged(const ExecWarp *warp, const Target *target) {
    return target->space == PTX_GLOBAL && !warp->sm->direct;
}

// Gives the row, which may be in memory itself, or NULL if the op must be tried again.
LANES_INLINE const char *read_row(ExecWarp *warp, const Op *op, const Target *target, char *row) {
    const unsigned width = ir_access_bytes(&op->memory);
    const Log *log = &warp->sm->log;
    const LaneMask suspects = UNLIKELY(log->regions & target->regions)
                                  ? log_suspects(log, &target->places, target->lanes, width)
                                  : 0;
    if (!suspects && target->places.pattern == PATTERN_CONTIGUOUS) return target->places.base;
    lanes_move(&target->places, target->lanes, row, width, false);
    if (!suspects || log_forward(warp, &target->places, suspects, width, row)) return row;
    warp->sm->effect->access_count = 0;
    warp_retry(warp, op);
    return NULL;
}

// The lanes that give addresses.
static LaneMask addressing(const Op *op, LaneMask lanes) {
    return op->memory.matrices ? lanes & (LaneMask)low_mask(op->memory.matrices * MATRIX_ROWS)
                               : lanes;
}

static bool action_load(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    Target target;
    // Rows that no lane addresses must not show what was on the host's stack.
    if (UNLIKELY(op->memory.matrices && lanes != ALL_LANES)) memset(row, 0, sizeof row);
    for (LaneMask left = addressing(op, lanes); left; left &= ~target.lanes) {
        if (!find_target(warp, op, left, ACCESS_LOAD, &target)) return false;
        if (target.places.pattern == PATTERN_BROADCAST && !op->memory.matrices &&
            !(warp->sm->log.regions & target.regions)) {
            lanes_broadcast(warp, op, target.lanes, target.places.base);
            continue;
        }
        const char *data = read_row(warp, op, &target, row);
        if (!data) return false;
        lanes_unpack(warp, op, op->memory.matrices ? lanes : target.lanes, data);
    }
    return true;
}

// Room for the op's data, in a new entry of the log. NULL on a fault.
static char *logged_row(ExecWarp *warp, const Op *op, EntryKind kind, const Target *target,
                        unsigned rows) {
    const unsigned width = ir_access_bytes(&op->memory);
    const LogEntry *entry =
        log_add(warp, op, kind, &target->places, target->lanes, width, rows * WARP_LANES * width);
    warp->sm->log.regions |= target->regions;
    return entry ? log_data(entry) : NULL;
}

static bool refuse_write(ExecWarp *warp, const Op *op, const Target *target) {
    const unsigned lane = lowest_bit(target->lanes);
    return warp_bad_address(warp, op, lane, target->space, access_address(target->access, lane),
                            target->access->width);
}

static bool action_store(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char own_row[ROW_BYTES];
    Target target;
    if (UNLIKELY(op->memory.strong)) paths_note_signal(warp);
    for (LaneMask left = addressing(op, lanes); left; left &= ~target.lanes) {
        if (!find_target(warp, op, left, ACCESS_STORE, &target)) return false;
        if (UNLIKELY(target.space == PTX_KERNEL_PARAMETER)) return refuse_write(warp, op, &target);
        char *row =
            is_logged(warp, &target) ? logged_row(warp, op, ENTRY_STORE, &target, 1) : own_row;
        if (!row) return false;
        lanes_pack(warp, op, 1, row);
        if (row == own_row)
            lanes_move(&target.places, target.lanes, row, ir_access_bytes(&op->memory), true);
    }
    return true;
}

static void apply_at_once(ExecWarp *warp, const Op *op, Target *target, const char *operands) {
    Places *places = &target->places;
    if (places->pattern != PATTERN_SCATTERED)
        FOR_EACH_BIT (lane, target->lanes)
            places->hosts[lane] = places_host(places, lane, target->access->width);
    atomic_apply(warp, op,
                 target->space == PTX_SHARED ? op->memory.shared_atomic : op->memory.global_atomic,
                 places->hosts, target->lanes, operands);
}

// Where a generic address is local, ptxas's code loads and stores, and the store is what is timed.
static void apply_to_local(ExecWarp *warp, const Op *op, Target *target, const char *operands) {
    _Alignas(64) char row[ROW_BYTES];
    const unsigned width = target->access->width;
    char *hosts[WARP_LANES];
    EACH_LANE hosts[lane] = row + lane * width;
    lanes_move(&target->places, target->lanes, row, width, false);
    atomic_apply(warp, op, op->memory.shared_atomic, hosts, target->lanes, operands);
    lanes_move(&target->places, target->lanes, row, width, true);
    target->access->op = ACCESS_STORE;
    target->access->policy = (CachePolicy){0};
}

static bool action_atomic(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char own_rows[2 * ROW_BYTES];
    const unsigned count = op->memory.count, width = ir_access_bytes(&op->memory);
    const unsigned rows = (op->source_count - 1U - op->memory.has_policy) / count;
    Target target;
    paths_note_signal(warp);
    for (LaneMask left = lanes; left; left &= ~target.lanes) {
        if (!find_target(warp, op, left, op->destination_count ? ACCESS_ATOMIC : ACCESS_REDUCTION,
                         &target))
            return false;
        if (target.space > PTX_LOCAL) return refuse_write(warp, op, &target);
        char *row =
            is_logged(warp, &target) ? logged_row(warp, op, ENTRY_ATOMIC, &target, rows) : own_rows;
        if (!row) return false;
        for (unsigned i = 0; i < rows; i++)
            lanes_pack(warp, op, 1 + i * count, row + (size_t)i * WARP_LANES * width);
        if (UNLIKELY(target.space == PTX_LOCAL)) {
            apply_to_local(warp, op, &target, row);
            continue;
        }
        if (row == own_rows) apply_at_once(warp, op, &target, row);
        target.access->merges_lanes = op->memory.merges_lanes;
        if (op->memory.merges_lanes && target.access->pattern == PATTERN_BROADCAST)
            target.access->lanes &= -target.lanes;
        for (unsigned i = 0; row != own_rows && i < op->destination_count; i++)
            warp->awaited |= register_bit(op->operands[i]);
    }
    return true;
}

// A prefetch never faults: lanes with no memory behind them drop out.
static bool action_prefetch(ExecWarp *warp, const Op *op, LaneMask lanes) {
    const uint64_t *bases = warp_source(warp, op, 0);
    const LaneMask asked = lanes;
    FOR_EACH_BIT (lane, asked) {
        uint64_t address = bases[lane] + (uint64_t)op->offset;
        if (!region_find(warp->sm->bounds.memory, &address, 1)) lanes &= ~(1U << lane);
    }
    Target target;
    return !lanes || find_target(warp, op, lanes, (AccessOp)op->mode, &target);
}

// The data moves at once, which a correct program cannot tell. Only timing waits for it.
static bool action_copy(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    const unsigned width = op->memory.element_bytes;
    const uint32_t *read_bytes = warp_words(warp, op, COPY_BYTES);
    const LaneMask reading = lanes & lanes_nonzero(read_bytes);
    Target target;
    if (reading) {
        if (!find_target(warp, op, reading, ACCESS_LOAD, &target)) return false;
        const char *data = read_row(warp, op, &target, row);
        if (!data) return false;
        if (data != row) memcpy(row, data, (size_t)WARP_LANES * width);
    }
    _Alignas(64) uint32_t missing[WARP_LANES];
    EACH_LANE missing[lane] = width - min_u32(read_bytes[lane], width);
    FOR_EACH_BIT (lane, lanes & lanes_nonzero(missing))
        memset(row + (lane + 1) * width - missing[lane], 0, missing[lane]);
    if (!lanes) return true;
    if (!locate(warp, op, PTX_SHARED, COPY_SHARED, 0, lanes, &target)) return false;
    target.access->op = ACCESS_STORE;
    lanes_move(&target.places, lanes, row, width, true);
    return true;
}

const AccessActions SIMD_NAME(access_actions) = {action_load, action_store, action_atomic,
                                                 action_prefetch, action_copy};
