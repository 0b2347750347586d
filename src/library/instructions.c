// Submitting a warp's instructions. Each one's tag is kept as its pc.
#include <stdio.h>

#include "library/simulator.h"

_Static_assert(WS_PREFETCH == (int)ACCESS_PREFETCH && WS_CONSTANT == (int)SPACE_CONSTANT &&
                   WS_SCOPE_SYSTEM == (int)SCOPE_SYSTEM,
               "the public enumerations follow ours");

enum { ALL_FLAGS = WS_BYPASS_L1 | WS_EVICT_FIRST | WS_WRITE_THROUGH, KEY_BYTES = 64 };

static const TraceOp *find_op(WsSimulator *simulator, const Definition *definition, Error *error) {
    return library_record(simulator, error) ? recorder_op(&simulator->recorder, definition, error)
                                            : NULL;
}

static bool add_step(WsSimulator *simulator, WsWarp warp, Definition definition, uint32_t times,
                     WsError *error) {
    Error cause;
    const TraceOp *op = find_op(simulator, &definition, &cause);
    return (op && recorder_step(&simulator->recorder, (StreamId){warp.block, warp.index}, op, times,
                                &cause)) ||
           library_fail(&cause, error);
}

static Access form_of(const WsAccess *access) {
    const uint8_t eviction = access->flags & WS_EVICT_FIRST ? EVICT_FIRST : EVICT_NORMAL;
    return (Access){.space = (uint8_t)access->space,
                    .op = (uint8_t)access->op,
                    .width = (uint8_t)(access->width ? access->width : USUAL_WIDTH),
                    .policy = {.bypass_l1 = !!(access->flags & WS_BYPASS_L1),
                               .write_through = !!(access->flags & WS_WRITE_THROUGH),
                               .l1_eviction = eviction,
                               .l2_eviction = eviction}};
}

static bool add_access(WsSimulator *simulator, WsWarp warp, const WsAccess *given, Error *error) {
    if ((unsigned)given->op > WS_PREFETCH || (unsigned)given->space > WS_CONSTANT ||
        given->flags > ALL_FLAGS || given->width > UINT8_MAX)
        return error_set(error, ERROR_INPUT,
                         "an access's op, space, flags or width is out of range");
    Access access = form_of(given);
    char key[KEY_BYTES];
    snprintf(key, sizeof key, "%x %x", given->tag,
             given->flags << 16 | access.space << 12 | access.op << 8 | access.width);
    const Definition definition = {
        .meaning = meaning_of_access(access), .text = key, .pc = given->tag};
    const TraceOp *op = find_op(simulator, &definition, error);

    uint64_t strided[WARP_LANES];
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        strided[lane] = given->base + lane * (uint64_t)given->stride;
    access.lanes = given->lanes ? given->lanes : ALL_LANES;
    access.addresses = given->addresses ? given->addresses : strided;
    return op && recorder_access(&simulator->recorder, (StreamId){warp.block, warp.index}, op,
                                 &access, 1, error);
}

bool ws_access(WsSimulator *simulator, WsWarp warp, const WsAccess *access, WsError *error) {
    Error cause;
    return add_access(simulator, warp, access, &cause) || library_fail(&cause, error);
}

bool ws_fence(WsSimulator *simulator, WsWarp warp, WsScope scope, WsError *error) {
    static const char *const texts[] = {"fence.block", "fence.gpu", "fence.system"};
    if ((unsigned)scope > WS_SCOPE_SYSTEM)
        return library_fail(&(Error){ERROR_INPUT, "a fence's scope is out of range"}, error);
    const Definition fence = {.meaning = meaning_of_fence((Scope)scope), .text = texts[scope]};
    return add_step(simulator, warp, fence, 1, error);
}

bool ws_barrier(WsSimulator *simulator, WsWarp warp, WsError *error) {
    const Definition barrier = {.meaning = meaning_of_barrier(), .text = "barrier"};
    return add_step(simulator, warp, barrier, 1, error);
}

bool ws_wait(WsSimulator *simulator, WsWarp warp, WsError *error) {
    const Definition wait = {.meaning = meaning_of_wait(), .text = "wait"};
    return add_step(simulator, warp, wait, 1, error);
}

bool ws_compute(WsSimulator *simulator, WsWarp warp, uint32_t count, WsError *error) {
    const Definition compute = {.meaning = meaning_of_arithmetic(), .text = "compute"};
    return count == 0 || add_step(simulator, warp, compute, count, error);
}
