// Timing only the start of a launch whose blocks are few and long, and one SM by itself.
#pragma once

#include "gpu/gpu.h"
#include "timing/engine/sample.h"
#include "timing/workload.h"

typedef struct Excerpt {
    const Gpu *gpu;
    uint64_t block_count, wave_blocks, block_warps, cluster_blocks;
    uint64_t expected_instructions;  // If all blocks are like the first.
    Sample stretch;
    // At those marks, the mean of the SMs that hold the most blocks.
    double sm_instructions[2];
    unsigned sm_blocks;
    LaunchCounts lone;  // Of the first `excerpt_lone_blocks`, with the chip to themselves.
} Excerpt;

typedef enum ExcerptState { EXCERPT_GOES_ON, EXCERPT_ENDED, EXCERPT_GIVEN_UP } ExcerptState;

// Whether it has too few waves for a Sample. The second must follow the first.
bool excerpt_suits(Excerpt *excerpt, const Gpu *gpu, const Workload *workload);
bool excerpt_is_worth_it(Excerpt *excerpt, uint64_t block_instructions);

// At each pause of the launch. It is cut short as the room to undo its writes runs out: `undo_used`
// is the share of that.
struct TimedLaunch;
ExcerptState engine_follow_excerpt(const struct TimedLaunch *launch, Excerpt *excerpt,
                                   double undo_used);

// As many as the fullest SM runs in all, or one cluster.
unsigned excerpt_lone_blocks(const Excerpt *excerpt);

// Makes the counts of the start into those of the whole, given all of its instructions. False when
// memory runs out.
bool excerpt_extrapolate(const Excerpt *excerpt, uint64_t instructions, uint32_t launch_id,
                         LaunchCounts *counts);
