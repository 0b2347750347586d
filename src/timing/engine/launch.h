// What the files that run launches share.
#pragma once

#include "timing/engine/chip.h"

// placement.c: gives a launch whose first cycle has come its turn for room on the SMs.
bool placement_admit(TimedLaunch *launch, Error *error);
// Gives the room of the blocks that ended in this window to the next.
bool placement_refill(Engine *engine, Error *error);
// No more of its blocks will be placed.
void placement_withdraw(TimedLaunch *launch);

// commit.c. A window is committed whole, or in as many parts as the second gives, if that is not 0.
void commit_window(Engine *engine);
unsigned commit_split(Engine *engine, unsigned most_parts);
void commit_part(Engine *engine, unsigned part);
// The thread has run its last SM of a window that is shared.
void commit_release_thread(Engine *engine, unsigned thread);

// dependents.c: a launch that has signalled since the last call, or NULL.
TimedLaunch *dependents_take_signal(Engine *engine);

// launch.c: gives each launch a tally for each of the engine's workers.
bool launches_provide_tallies(Engine *engine);

// windows.c: how often L2 has been turned over since the counts were last collected.
double engine_l2_fills(const Engine *engine);

// counts.c: adds the launch's counts so far to `totals`.
void launch_total(const TimedLaunch *launch, uint64_t *totals);
// Shares out what the stations have done since the last call, among the launches on the chip.
bool launches_collect_loads(Engine *engine);
