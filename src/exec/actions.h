// What executes each kind of IR instruction that is not a plain operation.
#pragma once

#include "exec/program.h"

// control.c
Action action_nothing, action_jump, action_branch, action_switch, action_exit, action_trap,
    action_active_mask, action_warp_id, action_clock, action_sleep, action_fence;
// calls.c
Action action_call, action_resume, action_enter, action_return;
// collective.c
Action action_collective, action_barrier, action_barrier_result;
// mbarrier.c
Action action_mbarrier_init, action_mbarrier_update, action_mbarrier_test;
// bulk_copy.c
Action action_bulk_copy;
// images.c
Action action_texture, action_image;
// services.c
Action action_service;

// access.simd.c
typedef enum AccessVariant { IN_ANY_SPACE, IN_GLOBAL, IN_SHARED, ACCESS_VARIANTS } AccessVariant;

typedef struct AccessActions {
    Action *loads[ACCESS_VARIANTS], *stores[ACCESS_VARIANTS], *atomic, *prefetch, *copy;
    void (*finish_loads)(struct ExecSm *sm);
} AccessActions;

extern const AccessActions SIMD_VARIANTS(access_actions);
