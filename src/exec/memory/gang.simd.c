// Loads and stores of a gang, in a launch with no clock, which has no use for their accesses.
// Whatever is unusual goes to the op's own action.
#include <stdlib.h>

#include "exec/memory/atomics.h"
#include "exec/memory/gather.h"
#include "exec/memory/locate.h"
#include "exec/memory/scatter.h"
#include "exec/untimed/stint.h"

// Global memory must not change under a waiting load.
static OUT_OF_LINE bool act_as_usual(ExecWarp *warp, const Op *op, LaneMask lanes) {
    sm_finish_loads(warp->sm);
    warp->sm->effect->access_count = 0;
    return op->action(warp, op, lanes);
}

static bool each_as_usual(const Op *op, const Gang *gang) {
    for (unsigned i = 0; i < gang->count; i++)
        if (!act_as_usual(gang_warp(gang, i), op, gang->lanes[i])) return false;
    return true;
}

// An op mostly moves on by the same stride each time that a gang runs it. Returns how far ahead the
// host should fetch, or 0.
LANES_INLINE intptr_t look_ahead(Desk *desk, const Op *op, uintptr_t host) {
    Stride *stride = &desk->strides[op->site % COUNT_OF(desk->strides)];
    const intptr_t step = (intptr_t)(host - stride->host);
    if (step == 0) return stride->distance;
    const bool is_steady = step == stride->step && labs(step) >= LINE_BYTES;
    *stride = (Stride){host, step, is_steady ? 2 * step : 0};
    return stride->distance;
}

LANES_INLINE intptr_t look_ahead_of(Desk *desk, const Op *op, const Target *target,
                                    unsigned width) {
    return look_ahead(desk, op,
                      (uintptr_t)places_host(&target->places, lowest_bit(target->lanes), width));
}

LANES_INLINE void fetch_ahead(Places places, unsigned width, intptr_t distance) {
    places.base += (uintptr_t)distance;
    if (distance) places_prefetch(&places, width);
}

// What the warps of a gang have in common, for as long as their accesses are regular.
typedef struct Lookout {
    Operand values;
    unsigned shift;
    uint64_t term;
    uintptr_t host;
    uint64_t address, bytes;
    intptr_t distance;
} Lookout;

// False if the gang must go the general way.
LANES_INLINE bool start_lookout(const Op *op, const ExecWarp *first, AddressForm form, bool stores,
                                Lookout *lookout) {
    const ExecSm *sm = first->sm;
    *lookout = (Lookout){op->address, op->memory.index_shift, (uint64_t)op->offset,
                         (uintptr_t)first->shared, .bytes = sm->bounds.shared_bytes};
    if (form == IN_SHARED) return true;
    const void *values = operand_at(first->banks, op->address);
    lookout->term = common_term(first, op);
    const uint64_t leading =
        lookout->term + (form == IN_GLOBAL
                             ? *(const uint64_t *)values
                             : (uint64_t) * (const uint32_t *)values << lookout->shift);
    const Region *region = region_near(sm->bounds.memory, leading);
    if (UNLIKELY(!region || op->uniform.bank == LEVEL_THREAD || op->uniform.bank > LEVEL_BLOCK))
        return false;
    if (UNLIKELY(sm->guards_writes)) {
        if (stores || sm->log.regions & region->filter) return false;
        if (sm->log.stint) sm->log.stint->read_regions |= region->filter;
    }
    lookout->host = (uintptr_t)region->host;
    lookout->address = region->address;
    lookout->bytes = region->bytes;
    return true;
}

// Whether each lane of a whole warp has an aligned word within the lookout's bounds.
LANES_INLINE bool words_are_within(const Lookout *lookout, const void *values, AddressForm form) {
    const uint64_t start = lookout->term - lookout->address,
                   last = lookout->bytes - sizeof(uint32_t);
    if (form == IN_GLOBAL) {
        WidePart faults = {0};
        UNROLLED for (size_t part = 0; part < (size_t)2 * PARTS; part++) {
            const WidePart offsets = (WidePart)part_load(values, part) + start;
            faults |= offsets | (last - offsets) | offsets << 63 | offsets << 62;
        }
        return is_zero((Part)(faults >> 63));
    }
    const unsigned shift = form == IN_GLOBAL_ARRAY ? lookout->shift : 0;
    Part faults = {0};
    EACH_PART {
        const Part words = part_load(values, part), offsets = (words << shift) + (uint32_t)start;
        faults |= (words & ~(INT32_MAX >> shift)) | (offsets % (uint32_t)sizeof(uint32_t)) |
                  (Part)(offsets > (uint32_t)last);
    }
    return (int64_t)start == (int32_t)start && last <= INT32_MAX && is_zero(faults);
}

// Where stores collide, the highest lane wins.
LANES_INLINE void move_scattered_words(const Lookout *lookout, const void *values, AddressForm form,
                                       uint32_t *words, bool stores) {
    const uintptr_t base = lookout->host + lookout->term - lookout->address;
    const unsigned shift = form == IN_GLOBAL_ARRAY ? lookout->shift : 0;
#define WORD_AT(lane)                                            \
    *(uint32_t *)(base + (form == IN_GLOBAL                      \
                              ? ((const uint64_t *)values)[lane] \
                              : (uint64_t)((const uint32_t *)values)[lane] << shift))
#define WORD_OF_PART(i) WORD_AT(part *PART_LANES + (i))
    if (stores) {
        UNROLLED EACH_LANE WORD_AT(lane) = words[lane];
        return;
    }
    Vector gathered;
    EACH_PART gathered.parts[part] = (Part){PART_OF(WORD_OF_PART)};
    vector_store(words, gathered);
}

// False if it must go the general way, as it had better if the host should fetch ahead.
LANES_INLINE bool move_scattered(const Op *op, const ExecWarp *warp, const Lookout *lookout,
                                 AddressForm form, bool stores) {
    const void *values = operand_at(warp->banks, lookout->values);
    if (lookout->distance || (stores && warp->any_gave_way) ||
        !words_are_within(lookout, values, form))
        return false;
    move_scattered_words(lookout, values, form, operand_at(warp->banks, op->operands[stores]),
                         stores);
    return true;
}

// Moves the data of the gang's first warps, as far as they are regular. Returns how many they are.
LANES_INLINE unsigned move_regular(const Op *op, const Gang *gang, AddressForm form, bool is_word,
                                   bool stores) {
    const unsigned width = is_word ? sizeof(uint32_t) : op->access.width, count = gang->count;
    const Operand data = op->operands[stores];
    Lookout lookout;
    unsigned i = 0;
    if (gang->lanes[0] != ALL_LANES ||
        !start_lookout(op, gang_warp(gang, 0), form, stores, &lookout))
        return 0;
    for (; i < count && gang->lanes[i] == ALL_LANES; i++) {
        ExecWarp *warp = gang_warp(gang, i);
        uint64_t address;
        const Pattern pattern = find_stride(operand_at(warp->banks, lookout.values), form,
                                            lookout.shift, lookout.term, width, &address);
        const uint64_t offset = address - lookout.address;
        char *host = (char *)(lookout.host + offset);
        if (form != IN_SHARED && i == 0)
            lookout.distance = look_ahead(warp->sm->desk, op, (uintptr_t)host);
        if (pattern == PATTERN_SCATTERED && is_word &&
            move_scattered(op, warp, &lookout, form, stores))
            continue;
        if (pattern == PATTERN_SCATTERED || offset >= lookout.bytes ||
            offset + (size_t)WARP_LANES * width > lookout.bytes ||
            (stores && (pattern != PATTERN_CONTIGUOUS || warp->any_gave_way)))
            break;
        if (form != IN_SHARED && lookout.distance)
            prefetch_bytes(host + lookout.distance,
                           pattern == PATTERN_CONTIGUOUS ? (size_t)WARP_LANES * width : 1);
        if (stores && is_word)
            vector_store(host, vector_load(operand_at(warp->banks, data)));
        else if (stores)
            pack(warp, op, 1, host);
        else if (is_word)
            vector_store(operand_at(warp->banks, data),
                         pattern == PATTERN_CONTIGUOUS ? vector_load(host)
                                                       : vector_splat(*(const uint32_t *)host));
        else if (pattern == PATTERN_CONTIGUOUS)
            lanes_unpack(warp, op, ALL_LANES, host);
        else
            lanes_broadcast(warp, op, ALL_LANES, host);
    }
    return i;
}

// Returns whether it may read what its stint has written.
LANES_INLINE bool is_own_write(const ExecSm *sm, Stint *stint, const Target *target,
                               unsigned width) {
    if (LIKELY(!stint)) return false;
    stint->read_regions |= target->regions;
    if (!(sm->log.regions & target->regions)) return false;
    const Places places = target->places;
    return stint_note_read(stint, &places, target->lanes, width);
}

LANES_INLINE void deliver(ExecWarp *warp, const Op *op, const Target *target,
                          const uint64_t *addresses) {
    const Places places = {target->places.base, addresses, .pattern = target->places.pattern};
    if (places.pattern != PATTERN_CONTIGUOUS)
        read_irregular(warp, op, &places, target->lanes);
    else
        lanes_unpack(warp, op, target->lanes, (const char *)places.base);
}

// Nothing predicts an address that was itself loaded, so such a load waits while others are made.
LANES_INLINE void defer(const ExecSm *sm, WaitingLoad load, unsigned width) {
    Desk *desk = sm->desk;
    desk->waiting[desk->started_loads % WAITING_LOADS] = load;
    places_prefetch(&load.places, width);
    if (++desk->started_loads - desk->finished_loads == WAITING_LOADS)
        sm->launch->program->finish_oldest_load(desk);
}

// The copy of the op can stay in the host's registers.
LANES_INLINE bool load(const Op *op, const Gang *gang, unsigned first, AddressForm form,
                       bool is_word, bool is_deferred) {
    const Op copy = *op;
    const unsigned width = is_word ? sizeof(uint32_t) : op->access.width, count = gang->count;
    const Operand result = *op->operands;
    const ExecSm *sm = gang_warp(gang, 0)->sm;
    Stint *stint = form == IN_SHARED ? NULL : sm->log.stint;
    intptr_t distance = 0;
    for (unsigned i = first; i < count; i++) {
        _Alignas(64) uint64_t room[WARP_LANES];
        uint64_t *addresses =
            is_deferred ? sm->desk->waiting_addresses[sm->desk->started_loads % WAITING_LOADS]
                        : room;
        ExecWarp *warp = gang_warp(gang, i);
        Access unused;
        Target target = {.lanes = gang->lanes[i], .access = &unused};
        if (UNLIKELY(!place_form(warp, &copy, form, width, addresses, &target) ||
                     is_own_write(sm, stint, &target, width))) {
            if (!act_as_usual(warp, op, gang->lanes[i])) return false;
            continue;
        }
        if (is_deferred) {
            defer(sm, (WaitingLoad){warp, op, target.places, target.lanes}, width);
            continue;
        }
        if (form != IN_SHARED && i == 0) distance = look_ahead_of(sm->desk, op, &target, width);
        fetch_ahead(target.places, width, distance);
        if (is_word)
            read_words(operand_at(warp->banks, result), &target.places, target.lanes, true);
        else
            deliver(warp, op, &target, addresses);
    }
    return true;
}

LANES_INLINE bool store(const Op *op, const Gang *gang, unsigned first, AddressForm form,
                        bool is_word, bool adds) {
    const Op copy = *op;
    const unsigned width = is_word ? sizeof(uint32_t) : op->access.width, count = gang->count;
    const ExecSm *sm = gang_warp(gang, 0)->sm;
    intptr_t distance = 0;
    if (form != IN_SHARED && sm->guards_writes) return each_as_usual(op, gang);
    for (unsigned i = first; i < count; i++) {
        _Alignas(64) uint64_t addresses[WARP_LANES];
        ExecWarp *warp = gang_warp(gang, i);
        Access unused;
        Target target = {.lanes = gang->lanes[i],
                         .space = form == IN_SHARED ? IR_SHARED : IR_GLOBAL,
                         .access = &unused};
        if (UNLIKELY(warp->any_gave_way ||
                     !place_form(warp, &copy, form, width, addresses, &target))) {
            if (!act_as_usual(warp, op, gang->lanes[i])) return false;
            continue;
        }
        if (form != IN_SHARED && i == 0) distance = look_ahead_of(sm->desk, op, &target, width);
        fetch_ahead(target.places, width, distance);
        const Places places = {target.places.base, addresses, .pattern = target.places.pattern};
        if (adds)
            atomic_add_words(warp, &copy, places, target.lanes, warp_words(warp, &copy, 1));
        else if (is_word)
            write_words(warp, &copy, &target);
        else
            write_any(warp, op, &places, target.lanes);
    }
    return true;
}

// An `is_special` load is deferred, and such a store is an atomic sum.
#define DEFINE_FORM(name, form, function, stores, is_word, is_special)                           \
    static OUT_OF_LINE bool name##_rest(const Op *op, const Gang *gang, unsigned first) {        \
        return function(op, gang, first, form, is_word, is_special);                             \
    }                                                                                            \
    static bool name(const Op *op, const Gang *gang) {                                           \
        if ((stores) && (form) != IN_SHARED) sm_finish_loads(gang_warp(gang, 0)->sm);            \
        const unsigned moved = (is_special) ? 0 : move_regular(op, gang, form, is_word, stores); \
        return moved == gang->count || name##_rest(op, gang, moved);                             \
    }                                                                                            \
    static GangAction name
#define DEFINE_GLOBAL_FORMS(name, ...)                  \
    DEFINE_FORM(name##_global, IN_GLOBAL, __VA_ARGS__); \
    DEFINE_FORM(name##_array, IN_GLOBAL_ARRAY, __VA_ARGS__)
#define DEFINE_ALL_FORMS(name, ...)         \
    DEFINE_GLOBAL_FORMS(name, __VA_ARGS__); \
    DEFINE_FORM(name##_shared, IN_SHARED, __VA_ARGS__)

DEFINE_ALL_FORMS(load_any, load, false, false, false);
DEFINE_ALL_FORMS(load_word, load, false, true, false);
DEFINE_GLOBAL_FORMS(defer_any, load, false, false, true);
DEFINE_GLOBAL_FORMS(defer_word, load, false, true, true);
DEFINE_ALL_FORMS(store_any, store, true, false, false);
DEFINE_ALL_FORMS(store_word, store, true, true, false);
DEFINE_ALL_FORMS(add_word, store, true, true, true);

const GangActions SIMD_NAME(gang_actions) = {
    .loads = {LIST_FORMS(each_as_usual, load_any), LIST_FORMS(each_as_usual, load_word)},
    .deferred_loads = {{each_as_usual, defer_any_global, defer_any_array},
                       {each_as_usual, defer_word_global, defer_word_array}},
    .stores = {LIST_FORMS(each_as_usual, store_any), LIST_FORMS(each_as_usual, store_word)},
    .word_sums = LIST_FORMS(each_as_usual, add_word),
    .any = each_as_usual};
