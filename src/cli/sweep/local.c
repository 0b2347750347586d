// Runs the points as children of this process.
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process.h"
#include "cli/sweep/sweep.h"

typedef struct Schedule {
    Sweep *sweep;
    Turns turns;
    size_t running, next;
    int stopped_by;  // A signal, or 0.
    sigset_t mask;   // As it was before, for the points.
} Schedule;

static void start_point(Schedule *schedule, Point *point) {
    Sweep *sweep = schedule->sweep;
    const int input =
        point_prepare(sweep, point, &schedule->turns) ? input_reader(&sweep->input) : -1;
    const pid_t process = input >= 0 ? fork() : -1;
    if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, &schedule->mask, NULL);
        _exit(point_run(sweep, point, input));
    }
    if (process < 0) point_fail(sweep, point, "cannot start it: %s", strerror(errno));
    if (input >= 0) close(input);
    if (process < 0) return;
    point->process = process;
    schedule->running++;
}

static void end_point(Schedule *schedule, Point *point, int waited) {
    point->process = 0;
    schedule->running--;
    point_conclude(schedule->sweep, point, point_status(waited), schedule->stopped_by,
                   &schedule->turns);
    if (point_is_open(point)) schedule->next = 0;
}

// Those that feed the points their input are children too.
static void collect_points(Schedule *schedule) {
    const Sweep *sweep = schedule->sweep;
    int status = 0;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
        VEC_FOR_EACH (point, &sweep->points)
            if (point->process == child) end_point(schedule, point, status);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%zu of %zu points\033[K", sweep_count_ended(sweep), sweep->points.count);
}

static void start_points(Schedule *schedule) {
    const Sweep *sweep = schedule->sweep;
    while (schedule->running < schedule->turns.jobs && schedule->next < sweep->points.count) {
        Point *point = &sweep->points.items[schedule->next++];
        if (point_is_open(point) && !point->process) start_point(schedule, point);
    }
}

int sweep_run(Sweep *sweep, uint64_t jobs) {
    Schedule schedule = {.sweep = sweep, .turns.jobs = jobs};
    sigset_t awaited;
    process_block_signals(&awaited, &schedule.mask);
    for (;;) {
        collect_points(&schedule);
        if (!schedule.stopped_by) start_points(&schedule);
        if (schedule.running == 0) break;
        const int number = sigwaitinfo(&awaited, NULL);
        if (!process_is_interruption(number)) continue;
        schedule.stopped_by = number;
        VEC_FOR_EACH (point, &sweep->points)
            if (point->process) kill(point->process, SIGTERM);
    }
    sweep_clear_progress();
    process_restore_signals(&awaited, &schedule.mask);
    return schedule.stopped_by;
}
