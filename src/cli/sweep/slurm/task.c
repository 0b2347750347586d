// A task runs its point as a local sweep would, and leaves all judging of it to the sweep.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cores.h"
#include "base/output.h"
#include "base/scratch.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/process.h"
#include "cli/sweep/slurm/slurm.h"

// Slurm signals a job's processes one by one, so ours may come just after the program's.
enum { LATE_SIGNAL_NANOSECONDS = 100 * 1000 * 1000 };

const Option task_options[] = {
    {"task-point", 0, OPTION_NUMBER, offsetof(TaskOptions, point), "N", NULL},
    {"task-folder", 0, OPTION_TEXT, offsetof(TaskOptions, folder), "FOLDER", NULL},
    {"task-log", 0, OPTION_TEXT, offsetof(TaskOptions, log), "FILE", NULL},
    {"task-program", 0, OPTION_TEXT, offsetof(TaskOptions, program), "FILE", NULL},
    {0},
};

// Not every cluster binds a job to the cores that it was given.
static uint64_t granted_cores(void) {
    const char *granted = getenv("SLURM_CPUS_ON_NODE");
    uint64_t count = 0;
    return granted && text_to_u64(granted, &count) && count ? min_u64(count, cores_available()) : 1;
}

// Its exit status as a shell gives it, or -1 if we were told to stop.
static int await_point(pid_t child, const sigset_t *awaited) {
    bool interrupted = false;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!process_is_interruption(sigwaitinfo(awaited, NULL))) continue;
        interrupted = true;
        kill(child, SIGTERM);
    }
    const struct timespec moment = {.tv_nsec = LATE_SIGNAL_NANOSECONDS};
    for (int number; (number = sigtimedwait(awaited, NULL, &moment)) > 0;)
        interrupted |= process_is_interruption(number);
    return interrupted ? -1 : point_status(status);
}

static bool save_status(const char *path, int status, Error *error) {
    Output output;
    if (!output_open(&output, path, error)) return false;
    fprintf(output.stream, "%d\n", status);
    return output_commit(&output, error);
}

static bool run_to_end(Sweep *sweep, const Point *point, int input, const char *status_path,
                       Error *error) {
    sigset_t awaited, before;
    process_block_signals(&awaited, &before);
    const pid_t child = fork();
    if (child < 0) return error_set(error, ERROR_SYSTEM, "cannot fork: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, &before, NULL);
        _exit(point_run(sweep, point, input));
    }
    const int status = await_point(child, &awaited);
    if (status < 0 || status == STATUS_SIGNAL + SIGKILL || status == STATUS_SIGNAL + SIGTERM)
        return error_set(error, ERROR_STOPPED, "the point was %s",
                         status < 0 ? "stopped" : "killed");
    return save_status(status_path, status, error);
}

int slurm_run_task(Sweep *sweep, const TaskOptions *task) {
    if (task->point >= sweep->points.count || !task->log || !task->program)
        return cli_misuse("sweep", "the options that start with --task- are for its own jobs");
    Arena *arena = &sweep->arena;
    Point *point = &sweep->points.items[task->point];
    char **program = sweep_copy_command(sweep);
    sweep->scratch =
        arena_substring(arena, task->folder, (size_t)(basename(task->folder) - task->folder));
    const char *status = arena_format(arena, "%s" TASK_STATUS, task->folder);
    const char *input_path = arena_format(arena, "%s" SLURM_INPUT, sweep->scratch);
    *point = (Point){.profile = arena_format(arena, "%s/" TASK_PROFILE, task->folder),
                     .log = task->log,
                     .build = &(Build){program, NULL},
                     .watched = task->folder};
    if (!program || !sweep->scratch || !status || !input_path || !point->profile)
        return cli_fail_no_memory();
    program[0] = (char *)task->program;
    if (access(status, F_OK) == 0) return STATUS_OK;  // It was requeued when it had finished.
    uses_release(sweep->scratch, task->folder);       // Or before.
    scratch_remove(task->folder);
    if (!sweep->options.settings.threads) sweep->options.settings.threads = granted_cores();

    Error error;
    const int input = open(input_path, O_RDONLY | O_CLOEXEC);
    if (input < 0) error_format(&error, ERROR_SYSTEM, "%s: %s", input_path, strerror(errno));
    return input >= 0 && uses_preload(sweep->scratch, &error) &&
                   run_to_end(sweep, point, input, status, &error)
               ? STATUS_OK
               : cli_fail(&error);
}
