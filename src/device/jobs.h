// What schedule.c and running.c share.
#pragma once

#include "device/schedule.h"

void jobs_remove(Jobs *jobs, const Job *job);
// Gives a job its next turn, which its state says the meaning of.
void job_set_timer(Schedule *schedule, Job *job, JobState state, uint64_t cycle);
// A kernel has signalled, so those that it leads may start.
void job_signal(Schedule *schedule, Job *job);
// Undoes that for one that cannot start early after all.
void job_fall_back(Job *job);
// Of the transfers that run now.
CopyRates jobs_copy_rates(const Schedule *schedule);

// running.c
// `limit` is that of schedule_step.
bool kernel_can_wait(const Schedule *schedule, const Timer *timer, uint64_t limit);
void kernel_start(Schedule *schedule, Job *job, uint64_t limit);
// The turn of a kernel that runs without the model.
void kernel_take_turn(Schedule *schedule, Job *job);
// The leader of a kernel that started early has ended.
void kernel_let_go(const Schedule *schedule, Job *job);
// Runs the chip. False if nothing is left to do before the limit.
bool kernels_advance(Schedule *schedule, uint64_t limit);
void kernels_stop(Schedule *schedule, Error *cause);
