// What executes each kind of IR instruction that is not a plain operation.
#pragma once

#include "exec/program.h"

// control.c
Action action_nothing, action_jump, action_branch, action_switch, action_go_to, action_exit,
    action_trap, action_active_mask, action_warp_id, action_clock, action_sleep, action_fence;
// calls.c
Action action_call, action_resume, action_enter, action_return;
// collective.c
Action action_collective, action_barrier, action_barrier_result;
// Gives the op a faster action if there is one.
void barrier_bind(Op *op, const IrInstruction *barrier);
// If all of a gang's lanes are at a barrier of the whole block, or at an exit, these take its warps
// but the last past it at once. They return those warps, which then wait or have ended.
uint32_t barrier_gather(const Op *op, const Gang *gang);
uint32_t exit_gather(const Op *op, const Gang *gang);
// convergence.c
Action action_converge_start, action_converge, action_converge_leave, action_converge_save,
    action_converge_restore, action_any_absent, action_exclusive_sync;
// mbarrier.c
Action action_mbarrier_init, action_mbarrier_update, action_mbarrier_test;
// bulk_copy.c and tensor_copy.c
Action action_bulk_copy, action_tensor_copy;
// warpgroup.c
Action action_product, action_set_registers;
// cluster.c
Action action_cluster_arrive, action_cluster_wait;
// images.c
Action action_texture, action_image;
// services.c
Action action_service;

// How a memory op finds its lanes. The first is always right.
typedef enum AddressForm {
    IN_ANY_SPACE,
    IN_GLOBAL,
    IN_GLOBAL_ARRAY,  // By an index.
    IN_SHARED,
    ADDRESS_FORMS
} AddressForm;

// By Op.moves_word, and then by form.
typedef Action *MemoryActions[2][ADDRESS_FORMS];

// loads.simd.c
typedef struct LoadActions {
    MemoryActions loads;
    Action *matrices, *prefetch, *copy;
    void (*finish_oldest_load)(struct Desk *desk);
    uint64_t (*digest_addresses)(const Access *access);
} LoadActions;

// stores.simd.c
typedef struct StoreActions {
    MemoryActions stores, atomics;
} StoreActions;

// gang.simd.c
typedef struct GangActions {
    GangAction *loads[2][ADDRESS_FORMS], *deferred_loads[2][ADDRESS_FORMS];
    GangAction *stores[2][ADDRESS_FORMS], *word_sums[ADDRESS_FORMS], *any;
} GangActions;

extern const GangActions SIMD_VARIANTS(gang_actions);
extern const LoadActions SIMD_VARIANTS(load_actions);
extern const StoreActions SIMD_VARIANTS(store_actions);

// memory_op.c: completes the op of a load, store, atomic, prefetch or cp.async. False if
// there is no such atomic. It `is_indirect` if its address comes from memory.
bool memory_op_bind(Op *op, bool is_indirect, SimdLevel simd);
// Lets the ops that only feed a guarded one be skipped with it.
void memory_op_share_guard(const Op *ops, Op *access);
const LoadActions *load_actions(SimdLevel simd);
