// Running a sweep's points as Slurm's job arrays. The nodes must see the sweep's folders.
#pragma once

#include "cli/sweep/sweep.h"

// What a task is told of its point, beside the sweep's own command line.
typedef struct TaskOptions {
    uint64_t point;
    const char *folder;  // The point's `watched`. NULL unless this process is a task.
    const char *log, *program;
} TaskOptions;

extern const Option task_options[];

// In the scratch folder, and in a task's. The status lies beside that folder, which it outlasts.
#define SLURM_INPUT "all-input"
#define TASK_PROFILE "profile.json"
#define TASK_STATUS ".status"

// task.c: runs one point of a planned sweep, on a node. It leaves no status if it was killed.
int slurm_run_task(Sweep *sweep, const TaskOptions *task);

// executor.c: runs the open points, at most `jobs` at once unless that is 0. `arguments` are the
// sweep's own. `stopped_by` gets the signal that cut it short, or 0. False if nothing could be
// submitted.
bool slurm_run(Sweep *sweep, char *const *arguments, const TextList *sbatch_options, uint64_t jobs,
               int *stopped_by, Error *error);

// client.c: Slurm's commands.
enum { LONGEST_SLURM_NAME = 64 };

typedef struct SlurmClient {
    const char *scratch;
    const char *job, *cluster;  // Of the array. The second is empty unless sbatch names one.
    int interruption;           // A signal that came while a command ran, or 0.
    Arena arena;
} SlurmClient;

// The output of task N goes to `script`.N.
bool slurm_submit(SlurmClient *client, const char *script, size_t tasks, uint64_t jobs,
                  const TextList *options, Error *error);

typedef enum TaskState { TASK_GONE, TASK_WAITING, TASK_RUNNING } TaskState;

typedef struct SlurmQueue {
    size_t running, waiting;
    char reason[LONGEST_SLURM_NAME];  // Why the first of those waits.
} SlurmQueue;

// Gives the state of each of the array's tasks. False if Slurm does not
// answer.
bool slurm_ask(SlurmClient *client, TaskState *states, size_t tasks, SlurmQueue *queue,
               Error *error);
bool slurm_cancel(SlurmClient *client, Error *error);
