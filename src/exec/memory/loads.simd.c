// Loads, prefetches and cp.async, in every space.
#include "exec/memory/gather.h"
#include "exec/memory/locate.h"
#include "exec/untimed/stint.h"
#include "exec/warp/actions.h"
#include "exec/warp/cluster.h"

enum { COPY_SHARED = 1, COPY_BYTES = 2 };

// The lanes that may be reading what the SM has written in this window.
LANES_INLINE LaneMask suspects_of(const ExecWarp *warp, const Target *target) {
    Log *log = &warp->sm->log;
    if (UNLIKELY(log->stint)) log->stint->read_regions |= target->regions;
    if (LIKELY(!(log->regions & target->regions))) return 0;
    const Places places = target->places;
    return log_suspects(log, &places, target->lanes, target->access->width);
}

static void fetch_row(const Places *places, LaneMask lanes, char *row, unsigned width) {
    places_move(places, lanes, row, width, false);
}

// False if the op must be tried again.
static bool read_row(ExecWarp *warp, const Op *op, const Target *target, char *row) {
    const unsigned width = op->access.width;
    const LaneMask suspects = suspects_of(warp, target);
    fetch_row(&target->places, target->lanes, row, width);
    if (!suspects || log_forward(warp, &target->places, suspects, width, row)) return true;
    warp->sm->effect->access_count = 0;
    return warp_retry(warp, op);
}

static void unpack(ExecWarp *warp, const Op *op, LaneMask lanes, const char *row) {
    lanes_unpack(warp, op, lanes, row);
}

// From memory to the op's destinations.
LANES_INLINE void deliver(ExecWarp *warp, const Op *op, const Places *places, LaneMask lanes,
                          bool is_word, bool has_whole_lines) {
    if (is_word) {
        read_words(warp_operand(warp, op, 0), places, lanes, has_whole_lines);
    } else if (places->pattern == PATTERN_CONTIGUOUS) {
        unpack(warp, op, lanes, (const char *)places->base);
    } else {
        const Places copy = *places;  // So that the original can stay in registers.
        read_irregular(warp, op, &copy, lanes);
    }
}

static bool load_anywhere(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    Target target;
    // Rows that no lane addresses must not show what was on the host's stack.
    if (UNLIKELY(op->memory.matrices && lanes != ALL_LANES)) memset(row, 0, sizeof row);
    for (LaneMask left = addressing(op, lanes); left; left &= ~target.lanes) {
        if (!locate(warp, op, left, &target)) return false;
        if (UNLIKELY(target.is_remote) && !warp->sm->direct) {
            if (!cluster_load(warp, op, &target)) return false;
            continue;
        }
        if (!op->memory.matrices && !suspects_of(warp, &target)) {
            deliver(warp, op, &target.places, target.lanes, op->moves_word, false);
            continue;
        }
        if (!read_row(warp, op, &target, row)) return false;
        unpack(warp, op, op->memory.matrices ? lanes : target.lanes, row);
    }
    return true;
}

static void finish_oldest_load(Desk *desk) {
    const WaitingLoad *load = &desk->waiting[desk->finished_loads++ % WAITING_LOADS];
    const Op *op = load->op;
    load->warp->loading &= ~op->written;
    deliver(load->warp, op, &load->places, load->lanes, op->moves_word, true);
}

LANES_INLINE bool load_later(ExecWarp *warp, const Op *op, LaneMask lanes, AddressForm form,
                             bool is_word) {
    const unsigned width = is_word ? sizeof(uint32_t) : op->access.width;
    Desk *desk = warp->sm->desk;
    const unsigned place = desk->started_loads % WAITING_LOADS;
    Target target;
    if (UNLIKELY(
            !locate_at_once(warp, op, form, lanes, width, desk->waiting_addresses[place], &target)))
        return load_anywhere(warp, op, lanes);
    WaitingLoad *load = &desk->waiting[place];
    *load = (WaitingLoad){warp, op, target.places, lanes};
    if (UNLIKELY(warp->sm->log.stint)) warp->sm->log.stint->read_regions |= target.regions;
    if (UNLIKELY(warp->sm->log.regions & target.regions) &&
        log_suspects(&warp->sm->log, &load->places, lanes, width)) {
        warp->sm->effect->access_count = 0;
        return load_anywhere(warp, op, lanes);
    }
    warp->loading |= op->written;
    if (!warp->sm->direct) places_prefetch(&load->places, width);
    if (++desk->started_loads - desk->finished_loads == WAITING_LOADS || warp->sm->direct)
        finish_oldest_load(desk);
    return true;
}

LANES_INLINE bool load(ExecWarp *warp, const Op *op, LaneMask lanes, AddressForm form,
                       bool is_word) {
    if (form != IN_SHARED) return load_later(warp, op, lanes, form, is_word);
    Target target;
    if (UNLIKELY(!locate_at_once(warp, op, form, lanes,
                                 is_word ? sizeof(uint32_t) : op->access.width,
                                 warp->sm->desk->addresses[0], &target)))
        return load_anywhere(warp, op, lanes);
    deliver(warp, op, &target.places, lanes, is_word, true);
    return true;
}

DEFINE_FORMS(load_any, load, false);
DEFINE_FORMS(load_word, load, true);

// ldmatrix. Eight lanes' rows are the 32 words of one register.
static bool load_matrices(ExecWarp *warp, const Op *op, LaneMask lanes) {
    Target target;
    if (lanes != ALL_LANES ||
        !locate_at_once(warp, op, IN_SHARED, addressing(op, lanes), QUAD_BYTES,
                        warp->sm->desk->addresses[0], &target) ||
        target.places.pattern != PATTERN_SCATTERED) {
        warp->sm->effect->access_count = 0;
        return load_anywhere(warp, op, lanes);
    }
    for (size_t i = 0; i < op->memory.matrices; i++)
        vector_store(warp_operand(warp, op, i), gather_quads(&target.places, i * QUADS_IN_VECTOR));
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
    return !lanes || locate(warp, op, lanes, &target);
}

// The data moves at once, which a correct program cannot tell. Only timing waits for it.
static bool action_copy(ExecWarp *warp, const Op *op, LaneMask lanes) {
    _Alignas(64) char row[ROW_BYTES];
    const unsigned width = op->memory.element_bytes;
    const uint32_t *read_bytes = warp_words(warp, op, COPY_BYTES);
    const LaneMask reading = lanes & vector_having(vector_load(read_bytes), ~0U);
    Target target;
    if (reading && !(locate(warp, op, reading, &target) && read_row(warp, op, &target, row)))
        return false;
    FOR_EACH_BIT (lane, lanes & vector_differ(vector_load(read_bytes), vector_splat(width))) {
        const unsigned read = min_u32(read_bytes[lane], width);
        memset(row + lane * width + read, 0, width - read);
    }
    if (!locate_copy(warp, op, warp_words(warp, op, COPY_SHARED), lanes, &target)) return false;
    places_move(&target.places, lanes, row, width, true);
    return true;
}

// Idle lanes are left out, since they may hold anything.
static uint64_t digest_addresses(const Access *access) {
    const VectorPair halves = vector_unzip(vector_load(access->addresses),
                                           vector_load(access->addresses + WARP_LANES / 2));
    _Alignas(64) uint32_t words[WARP_LANES] = {0};
    Vector mixed = vector_ramp(0x85ebca6b, 0x9e3779b8);
    EACH_PART {
        const Part salt = mixed.parts[part];
        const Part word = (halves.even.parts[part] ^ salt ^ halves.odd.parts[part] << 16) * salt;
        mixed.parts[part] = (word ^ word >> 15) * 0xc2b2ae35;
    }
    vector_blend(words, mixed, access->lanes);
    uint64_t pairs[WARP_LANES / 2], sum = 0;
    memcpy(pairs, words, sizeof pairs);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) sum += pairs[i];
    return sum;
}

const LoadActions SIMD_NAME(load_actions) = {
    {LIST_FORMS(load_anywhere, load_any), LIST_FORMS(load_anywhere, load_word)},
    load_matrices,
    action_prefetch,
    action_copy,
    finish_oldest_load,
    digest_addresses};
