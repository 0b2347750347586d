// Threads that share out up to 64 tasks at a time. The caller's thread is one of them, and takes
// whatever the others have not begun, so a busy machine costs speed and never stops progress.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Crew Crew;
typedef void CrewTask(void *context, unsigned task, unsigned member);

// Members are numbered from the caller's 0. NULL if not even one more thread could be started.
Crew *crew_start(unsigned members, void *context);
// Runs `task` for each set bit, and returns when all are done.
void crew_run(Crew *crew, CrewTask *task, uint64_t tasks);
// From within a task: takes another of the member's own, to finish before it returns. False if none
// is left.
bool crew_adopt(Crew *crew, unsigned member, unsigned *task);
void crew_stop(Crew *crew);
