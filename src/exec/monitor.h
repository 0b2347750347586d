// Watches a launch op by op, and changes nothing. Such a launch has an inner loop of its own, so
// the others pay nothing. Its warps must all run on one thread.
#pragma once

#include "exec/launch.h"
#include "exec/program.h"

typedef struct Monitor Monitor;
struct ExecBlock;

// A piece of one lane's bulk copy, in global memory.
typedef struct CopiedRow {
    uint64_t address;
    uint32_t bytes;
    unsigned lane;
    bool is_store;
} CopiedRow;

// One that has arrived in its own block's shared memory.
typedef struct CopiedTile {
    uint32_t start, bytes, mbarrier;
    unsigned lane;
} CopiedTile;

struct Monitor {
    void (*start_block)(Monitor *monitor, const struct ExecBlock *block, uint64_t index);
    // For ops of these IrKinds, a bit each. A plain op is heard of only if some lanes are idle,
    // unless it `hears_all`.
    uint64_t kinds_before, kinds_after;
    bool hears_all;
    void (*before)(Monitor *monitor, const ExecWarp *warp, const Op *op, LaneMask lanes);
    // The op's accesses are on the desk. It may have faulted, but is not to be tried again.
    void (*after)(Monitor *monitor, const ExecWarp *warp, const Op *op, LaneMask lanes);
    // A barrier of the warp's block lets go of the warps that are `waiting`.
    void (*release)(Monitor *monitor, const ExecWarp *warp, unsigned barrier, uint32_t waiting);
    void (*copy_row)(Monitor *monitor, const ExecWarp *warp, const Op *op, CopiedRow row);
    void (*copy_tile)(Monitor *monitor, const ExecWarp *warp, const Op *op, CopiedTile tile);
};

// Before its first block starts. The monitor must last as long as the launch runs.
void launch_set_monitor(Launch *launch, Monitor *monitor);
