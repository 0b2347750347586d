// Loads, stores, atomics, prefetches and cp.async, in every space.
#include "exec/actions.h"
#include "exec/locate.h"
#include "exec/paths.h"

enum { COPY_SHARED = 1, COPY_BYTES = 2, MATRIX_ROWS = 8 };

LANES_INLINE bool find_target_in(ExecWarp *warp, const Op *op, PtxSpace space, LaneMask lanes,
                                 AccessOp deed, Target *target) {
    if (!locate(warp, op, space, 0, op->offset, lanes, target)) return false;
    target->access->op = (uint8_t)deed;
    if (UNLIKELY(op->memory.has_policy)) apply_cache_policy(warp, op, 0, target->access);
    if (UNLIKELY(target->space == PTX_CALL_PARAMETER)) warp->sm->effect->access_count--;
    return true;
}

// The copy of `locate` for all but the commonest ops.
static __attribute__((noinline)) bool find_target(ExecWarp *warp, const Op *op, LaneMask lanes,
                                                  AccessOp deed, Target *target) {
    return find_target_in(warp, op, op->memory.space, lanes, deed, target);
}

static bool is_logged(const ExecWarp *warp, const Target *target) {
    return target->space == PTX_GLOBAL && !warp->sm->direct;
}

// The lanes that may be reading what the SM has written in this window.
LANES_INLINE LaneMask suspects_of(const ExecWarp *warp, const Target *target) {
    Log *log = &warp->sm->log;
    return UNLIKELY(log->regions & target->regions)
               ? log_suspects(log, target->places, target->lanes, target->access->width)
               : 0;
}

// False if the op must be tried again.
static bool read_row(ExecWarp *warp, const Op *op, const Target *target, char *row) {
    const unsigned width = ir_access_bytes(&op->memory);
    const LaneMask suspects = suspects_of(warp, target);
    lanes_move(target->places, target->lanes, row, width, false);
    if (!suspects || log_forward(warp, target->places, suspects, width, row)) return true;
    warp->sm->effect->access_count = 0;
    return warp_retry(warp, op);
}

// From memory to the op's destinations.
static void deliver(ExecWarp *warp, const Op *op, const Places *places, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    const unsigned width = ir_access_bytes(&op->memory);
    if (places->pattern == PATTERN_CONTIGUOUS) {
        lanes_unpack(warp, op, lanes, places->base);
    } else if (places->pattern == PATTERN_BROADCAST) {
        lanes_broadcast(warp, op, lanes, places->base);
    } else if (width == sizeof(uint32_t) && op->memory.count == 1) {
        move_width(places, lanes, warp_operand(warp, op, 0), sizeof(uint32_t), false);
    } else {
        lanes_move(places, lanes, row, width, false);
        lanes_unpack(warp, op, lanes, row);
    }
}

// The lanes that give addresses.
static LaneMask addressing(const Op *op, LaneMask lanes) {
    return op->memory.matrices ? lanes & (LaneMask)low_mask(op->memory.matrices * MATRIX_ROWS)
                               : lanes;
}

static bool load_anywhere(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    Places places;
    Target target = {.places = &places};
    // Rows that no lane addresses must not show what was on the host's stack.
    if (UNLIKELY(op->memory.matrices && lanes != ALL_LANES)) memset(row, 0, sizeof row);
    for (LaneMask left = addressing(op, lanes); left; left &= ~target.lanes) {
        if (!find_target(warp, op, left, ACCESS_LOAD, &target)) return false;
        if (!op->memory.matrices && !suspects_of(warp, &target)) {
            deliver(warp, op, &places, target.lanes);
            continue;
        }
        if (!read_row(warp, op, &target, row)) return false;
        lanes_unpack(warp, op, op->memory.matrices ? lanes : target.lanes, row);
    }
    return true;
}

static bool load_shared(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (!lanes) return true;
    Places places;
    Target target = {.places = &places};
    if (!find_target_in(warp, op, PTX_SHARED, lanes, ACCESS_LOAD, &target)) return false;
    deliver(warp, op, &places, lanes);
    return true;
}

LANES_INLINE uint64_t destination_bits(const Op *op) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < op->destination_count; i++) bits |= register_bit(op->operands[i]);
    return bits;
}

static void finish_oldest_load(ExecSm *sm) {
    const WaitingLoad *load = &sm->desk->waiting[sm->first_waiting++ % WAITING_LOADS];
    sm->waiting_count--;
    load->warp->loading &= ~destination_bits(load->op);
    deliver(load->warp, load->op, &load->places, load->lanes);
}

static void finish_loads(ExecSm *sm) {
    while (sm->waiting_count > 0) finish_oldest_load(sm);
    sm->first_waiting = 0;
}

static bool load_global(ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (!lanes) return true;
    ExecSm *sm = warp->sm;
    if (sm->waiting_count == WAITING_LOADS) finish_oldest_load(sm);
    WaitingLoad *load = &sm->desk->waiting[(sm->first_waiting + sm->waiting_count) % WAITING_LOADS];
    Target target = {.places = &load->places};
    if (!find_target_in(warp, op, PTX_GLOBAL, lanes, ACCESS_LOAD, &target)) return false;
    if (sm->direct) {
        deliver(warp, op, target.places, lanes);
        return true;
    }
    if (UNLIKELY(suspects_of(warp, &target))) {
        sm->effect->access_count = 0;
        return load_anywhere(warp, op, lanes);
    }
    places_prefetch(target.places, lanes, target.access->width);
    load->warp = warp;
    load->op = op;
    load->lanes = lanes;
    warp->loading |= destination_bits(op);
    sm->waiting_count++;
    return true;
}

// Room for the op's data, in a new entry of the log. NULL on a fault.
static char *logged_row(ExecWarp *warp, const Op *op, EntryKind kind, const Target *target,
                        unsigned rows) {
    const unsigned width = ir_access_bytes(&op->memory);
    const LogEntry *entry =
        log_add(warp, op, kind, target->places, target->lanes, width, rows * WARP_LANES * width);
    warp->sm->log.regions |= target->regions;
    return entry ? log_data(entry) : NULL;
}

static bool refuse_write(ExecWarp *warp, const Op *op, const Target *target) {
    const unsigned lane = lowest_bit(target->lanes);
    return warp_bad_address(warp, op, lane, target->space, access_address(target->access, lane),
                            target->access->width);
}

static bool write_target(ExecWarp *warp, const Op *op, const Target *target) {
    _Alignas(64) char own_row[ROW_BYTES];
    const Places *places = target->places;
    const bool is_whole = places->pattern == PATTERN_CONTIGUOUS && target->lanes == ALL_LANES;
    if (UNLIKELY(op->memory.strong)) paths_note_signal(warp);
    char *row = is_logged(warp, target) ? logged_row(warp, op, ENTRY_STORE, target, 1)
                : is_whole              ? places->base
                                        : own_row;
    if (!row) return false;
    lanes_pack(warp, op, 1, row);
    if (row == own_row) lanes_move(places, target->lanes, row, target->access->width, true);
    return true;
}

static bool store_anywhere(ExecWarp *warp, const Op *op, LaneMask lanes) {
    Places places;
    Target target = {.places = &places};
    for (LaneMask left = addressing(op, lanes); left; left &= ~target.lanes) {
        if (!find_target(warp, op, left, ACCESS_STORE, &target)) return false;
        if (UNLIKELY(target.space == PTX_KERNEL_PARAMETER)) return refuse_write(warp, op, &target);
        if (!write_target(warp, op, &target)) return false;
    }
    return true;
}

LANES_INLINE bool store_in(ExecWarp *warp, const Op *op, PtxSpace space, LaneMask lanes) {
    Places places;
    Target target = {.places = &places};
    return !lanes || (find_target_in(warp, op, space, lanes, ACCESS_STORE, &target) &&
                      write_target(warp, op, &target));
}

static bool store_global(ExecWarp *warp, const Op *op, LaneMask lanes) {
    return store_in(warp, op, PTX_GLOBAL, lanes);
}

static bool store_shared(ExecWarp *warp, const Op *op, LaneMask lanes) {
    return store_in(warp, op, PTX_SHARED, lanes);
}

static void apply_at_once(ExecWarp *warp, const Op *op, Target *target, const char *operands) {
    Places *places = target->places;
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
    lanes_move(target->places, target->lanes, row, width, false);
    atomic_apply(warp, op, op->memory.shared_atomic, hosts, target->lanes, operands);
    lanes_move(target->places, target->lanes, row, width, true);
    target->access->op = ACCESS_STORE;
    target->access->policy = (CachePolicy){0};
}

static bool action_atomic(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char own_rows[2 * ROW_BYTES];
    const unsigned count = op->memory.count, width = ir_access_bytes(&op->memory);
    const unsigned rows = (op->source_count - 1U - op->memory.has_policy) / count;
    Places places;
    Target target = {.places = &places};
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
        if (row != own_rows) warp->awaited |= destination_bits(op);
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
    Places places;
    Target target = {.places = &places};
    return !lanes || find_target(warp, op, lanes, (AccessOp)op->mode, &target);
}

// The data moves at once, which a correct program cannot tell. Only timing waits for it.
static bool action_copy(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    const unsigned width = op->memory.element_bytes;
    const uint32_t *read_bytes = warp_words(warp, op, COPY_BYTES);
    const LaneMask reading = lanes & lanes_nonzero(read_bytes);
    Places places;
    Target target = {.places = &places};
    if (reading) {
        if (!find_target(warp, op, reading, ACCESS_LOAD, &target)) return false;
        if (!read_row(warp, op, &target, row)) return false;
    }
    _Alignas(64) uint32_t missing[WARP_LANES];
    EACH_LANE missing[lane] = width - min_u32(read_bytes[lane], width);
    FOR_EACH_BIT (lane, lanes & lanes_nonzero(missing))
        memset(row + (lane + 1) * width - missing[lane], 0, missing[lane]);
    if (!lanes) return true;
    if (!locate(warp, op, PTX_SHARED, COPY_SHARED, 0, lanes, &target)) return false;
    target.access->op = ACCESS_STORE;
    lanes_move(&places, lanes, row, width, true);
    return true;
}

const AccessActions SIMD_NAME(access_actions) = {{load_anywhere, load_global, load_shared},
                                                 {store_anywhere, store_global, store_shared},
                                                 action_atomic,
                                                 action_prefetch,
                                                 action_copy,
                                                 finish_loads};
