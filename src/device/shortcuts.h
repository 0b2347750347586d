// The ways in which a launch that is to be timed gets its counts for less than a whole timed run.
#pragma once

#include "device/dispatch.h"

// dispatch.c
bool dispatch_report_progress(void *dispatch, uint64_t blocks_done, uint64_t instructions);
UntimedRun dispatch_untimed_run(Dispatch *dispatch, uint64_t start_cycle);

// repeat.c: whether it takes its counts from a twin. It may then have run already, as `*has_run`
// says. Otherwise memory is as it was, and it is ready to be timed.
bool repeat_find_twin(Dispatch *dispatch, const LaunchRequest *request, bool *has_run);
// Once it has left the chip.
void repeat_learn(Dispatch *dispatch, bool is_typical);

// excerpt.c, before it goes on the chip: whether its blocks are so few and so long that only a part
// of their first wave is to be timed.
bool excerpt_plan(Dispatch *dispatch, const LaunchRequest *request);
// Once it is there: times that part and undoes it. It is left on the chip if it must be timed whole
// after all.
bool excerpt_time(Dispatch *dispatch, Error *error);
