// A launch with no clock, as the files of this folder share it.
#pragma once

#include "exec/state.h"

// A block, or those of a cluster.
typedef struct Resident {
    uint32_t live;  // By rank.
    uint32_t runnable[MAX_CLUSTER_BLOCKS];
    ExecBlock *blocks[MAX_CLUSTER_BLOCKS];
} Resident;

typedef struct Runner {
    Launch *launch;
    UntimedRun *run;
    Error *error;
    VEC(Resident) residents;
    size_t capacity, turn;  // The most residents, and the one to run next.
    uint64_t next_block, block_count, blocks_left, blocks_done, done_before_round;
    // A stint is a multiple of so many blocks. It is 0 if threads cannot share the launch.
    uint64_t grain;
    uint64_t slept_cycles, next_progress;
    unsigned idle_rounds;
    bool spun;
    struct Team *team;  // Or NULL.
} Runner;

// runner.c: runs a stint's blocks, in a launch that has room for one cluster. False if it gave up.
bool runner_run_stint(Launch *launch, uint64_t grain, struct Stint *stint);

// team.c, between two grains of blocks: perhaps has several threads run some of those that follow,
// and moves the runner past them. `*has_moved` says whether it did. False if the run must fail.
bool team_run_round(Runner *runner, bool *has_moved);
void team_free(struct Team *team);

// What the turns of a launch's blocks add up, and then what is of one turn alone.
typedef struct Turn {
    uint64_t start_cycle, slept_cycles, instructions;
    uint32_t runnable;  // Of the block's warps, a bit each.
    bool has_spun;      // Or slept.
    const ExecWarp *faulted;
} Turn;

// turn.c: runs each warp until it blocks, exits, spins or sleeps, or has run for long.
void block_take_turn(ExecBlock *block, Turn *turn);
