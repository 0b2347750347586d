// Submits the open points as an array, and follows it to its end, until no point is open. A task
// says how its point went in a file. Slurm is asked, less and less often, only about the others.
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "cli/cli.h"
#include "cli/process.h"
#include "cli/sweep/slurm/slurm.h"

// Slurm's usual MaxArraySize allows no more.
enum { MOST_TASKS = 1000, MOST_LOSSES = 2 };
// In milliseconds.
enum {
    LOOK_INTERVAL = 200,
    FIRST_ASK_INTERVAL = 500,
    LAST_ASK_INTERVAL = 15000,
    NOTE_INTERVAL = 10000,
    CANCEL_PATIENCE = 15000
};

typedef struct Round {
    Sweep *sweep;
    Turns turns;
    SlurmClient client;
    const char *script;
    Point *points[MOST_TASKS];  // By task. NULL once it has ended.
    TaskState states[MOST_TASKS];
    bool was_missed[MOST_TASKS];
    size_t task_count, open_count, number;
    SlurmQueue queue;
    uint64_t last_note;
    char progress[2 * LONGEST_SLURM_NAME + 128];
    bool told_of_silence;
    sigset_t awaited;
} Round;

static uint64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

// False if a signal says to stop.
static bool pause_a_moment(Round *round) {
    const struct timespec moment = {.tv_nsec = LOOK_INTERVAL * 1000000L};
    const int number =
        round->client.interruption ? 0 : sigtimedwait(&round->awaited, NULL, &moment);
    if (process_is_interruption(number)) round->client.interruption = number;
    return !round->client.interruption;
}

static void put_word(FILE *script, const char *word) {
    fputs(" '", script);
    for (; *word; word++) {
        if (*word == '\'') fputs("'\\'", script);
        fputc(*word, script);
    }
    fputc('\'', script);
}

static void put_case(FILE *script, const Round *round, size_t task) {
    const Point *point = round->points[task];
    fprintf(script, "%zu) set -- --task-point %td", task, point - round->sweep->points.items);
    const char *const words[] = {"--task-folder", point->watched,   "--task-log",
                                 point->log,      "--task-program", point->build->program[0]};
    for (size_t i = 0; i < COUNT_OF(words); i++) put_word(script, words[i]);
    fputs(" ;;\n", script);
}

static bool write_script(const Round *round, char *const *arguments, Error *error) {
    char command[PATH_MAX];
    Output output;
    if (!realpath("/proc/self/exe", command))
        return error_set(error, ERROR_SYSTEM, "/proc/self/exe: %s", strerror(errno));
    if (!output_open(&output, round->script, error)) return false;
    fputs("#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n", output.stream);
    for (size_t task = 0; task < round->task_count; task++) put_case(output.stream, round, task);
    fputs("esac\ncd", output.stream);
    put_word(output.stream, round->sweep->directory);
    fputs(" && exec", output.stream);
    put_word(output.stream, command);
    fputs(" sweep \"$@\"", output.stream);
    for (; *arguments; arguments++) put_word(output.stream, *arguments);
    fputc('\n', output.stream);
    return output_commit(&output, error);
}

static bool gather(Round *round, Error *error) {
    Sweep *sweep = round->sweep;
    round->script = arena_format(&sweep->arena, "%s/array%zu", sweep->scratch, ++round->number);
    round->task_count = 0;
    VEC_FOR_EACH (point, &sweep->points) {
        if (!point_is_open(point) || round->task_count == MOST_TASKS) continue;
        if (!point_prepare(sweep, point, &round->turns)) return error_no_memory(error);
        round->was_missed[round->task_count] = false;
        round->points[round->task_count++] = point;
    }
    round->open_count = round->task_count;
    round->queue = (SlurmQueue){.waiting = round->task_count};
    return round->script || error_no_memory(error);
}

// What Slurm and the task said, which a point's log does not have.
static void add_task_output(const Round *round, size_t task) {
    char path[PATH_MAX];
    Error ignored;
    size_t size = 0;
    snprintf(path, sizeof path, "%s.%zu", round->script, task);
    char *text = file_read(path, MIB, &size, &ignored);
    FILE *log = fopen(round->points[task]->log, "ae");
    if (log && text) fwrite(text, 1, size, log);
    if (log && !text)
        fprintf(log,
                "Job %s_%zu left no output. It was cancelled, or its node cannot write to %s\n",
                round->client.job, task, round->sweep->scratch);
    if (log) fclose(log);
    free(text);
}

static void close_task(Round *round, size_t task) {
    round->points[task] = NULL;
    round->open_count--;
}

static void look_for_status(Round *round, size_t task) {
    Point *point = round->points[task];
    char path[PATH_MAX];
    Error ignored;
    size_t size = 0;
    snprintf(path, sizeof path, "%s" TASK_STATUS, point->watched);
    char *text = file_read(path, KIB, &size, &ignored);
    if (!text) return;
    int status = (int)strtol(text, NULL, 10);
    free(text);
    snprintf(path, sizeof path, "%s/" TASK_PROFILE, point->watched);
    if (status == STATUS_OK && rename(path, point->profile) != 0) status = STATUS_ERROR;
    point_conclude(round->sweep, point, status, false, &round->turns);
    close_task(round, task);
}

static void look_for_statuses(Round *round) {
    for (size_t task = 0; task < round->task_count; task++)
        if (round->points[task]) look_for_status(round, task);
}

// It stays open for the next array, unless that has been tried.
static void lose(Round *round, size_t task) {
    Point *point = round->points[task];
    uses_release(round->sweep->scratch, point->watched);
    add_task_output(round, task);
    if (++point->losses == MOST_LOSSES)
        point_fail(round->sweep, point, "its job ended early %d times; see %s", MOST_LOSSES,
                   point->log);
    close_task(round, task);
}

// A file that another host wrote may be slow to show, so a task must be missed twice.
static void ask(Round *round) {
    Error error;
    if (!slurm_ask(&round->client, round->states, round->task_count, &round->queue, &error)) {
        if (round->told_of_silence || round->client.interruption) return;
        sweep_clear_progress();
        cli_note("warning: %s; the sweep goes on waiting", error.message);
        round->told_of_silence = true;
        return;
    }
    look_for_statuses(round);
    for (size_t task = 0; task < round->task_count; task++) {
        const Point *point = round->points[task];
        // One that was requeued must not keep files from those that now have its place.
        if (point && round->states[task] == TASK_WAITING && access(point->watched, F_OK) == 0)
            uses_release(round->sweep->scratch, point->watched);
        const bool is_missed = point && round->states[task] == TASK_GONE;
        if (is_missed && round->was_missed[task]) lose(round, task);
        round->was_missed[task] = is_missed;
    }
}

static void show_progress(Round *round) {
    const SlurmQueue *queue = &round->queue;
    const bool has_reason = *queue->reason && strcmp(queue->reason, "None") != 0;
    char line[sizeof round->progress];
    snprintf(line, sizeof line, "%zu of %zu points; job %s has %zu running and %zu waiting%s%s%s",
             sweep_count_ended(round->sweep), round->sweep->points.count, round->client.job,
             queue->running, queue->waiting, has_reason ? " (" : "",
             has_reason ? queue->reason : "", has_reason ? ")" : "");
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r%s\033[K", line);
    } else if (strcmp(line, round->progress) != 0 &&
               (!round->last_note || milliseconds() - round->last_note > NOTE_INTERVAL)) {
        cli_note("%s", line);
        round->last_note = milliseconds();
        memcpy(round->progress, line, sizeof line);
    }
}

static void follow(Round *round) {
    uint64_t interval = FIRST_ASK_INTERVAL, next_ask = milliseconds() + interval;
    round->last_note = 0;
    for (show_progress(round); round->open_count && pause_a_moment(round); show_progress(round)) {
        look_for_statuses(round);
        if (!round->open_count || milliseconds() < next_ask) continue;
        ask(round);
        interval = min_u64(interval + interval / 4, LAST_ASK_INTERVAL);
        next_ask = milliseconds() + interval;
    }
    sweep_clear_progress();
}

// The tasks use the scratch folder until they have gone. Another signal ends the wait.
static void cancel(Round *round) {
    Error error;
    round->client.interruption = 0;
    if (!slurm_cancel(&round->client, &error))
        cli_note("job %s may still be running: %s", round->client.job, error.message);
    const uint64_t end = milliseconds() + CANCEL_PATIENCE;
    SlurmQueue *queue = &round->queue;
    while (slurm_ask(&round->client, round->states, round->task_count, queue, &error) &&
           queue->running + queue->waiting > 0 && milliseconds() < end && pause_a_moment(round))
        continue;
    look_for_statuses(round);
    for (size_t task = 0; task < round->task_count; task++)
        if (round->points[task]) point_fail(round->sweep, round->points[task], "interrupted");
}

static bool run_arrays(Round *round, char *const *arguments, const TextList *options,
                       int *stopped_by, Error *error) {
    while (!*stopped_by) {
        if (!gather(round, error)) return false;
        if (!round->task_count) break;
        if (!write_script(round, arguments, error) ||
            !slurm_submit(&round->client, round->script, round->task_count, round->turns.jobs,
                          options, error))
            return false;
        follow(round);
        *stopped_by = round->client.interruption;
        if (*stopped_by && round->open_count) cancel(round);
    }
    return true;
}

static bool save_input(Sweep *sweep, Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" SLURM_INPUT, sweep->scratch);
    if (sweep_count_ended(sweep) == sweep->points.count) return true;
    if (!input_save(&sweep->input, path, error)) return false;
    if (!input_mark(&sweep->input).ended)
        cli_note("warning: standard input is open but silent, so the points get none");
    return true;
}

bool slurm_run(Sweep *sweep, char *const *arguments, const TextList *sbatch_options, uint64_t jobs,
               int *stopped_by, Error *error) {
    if (!save_input(sweep, error)) return false;
    Round *round = arena_new(&sweep->arena, Round, 1);
    if (!round) return error_no_memory(error);
    round->sweep = sweep;
    round->turns.jobs = jobs ? jobs : MOST_TASKS;
    round->client.scratch = sweep->scratch;
    sigset_t before;
    process_block_signals(&round->awaited, &before);
    const bool ran = run_arrays(round, arguments, sbatch_options, stopped_by, error);
    process_restore_signals(&round->awaited, &before);
    arena_free(&round->client.arena);
    if (ran || round->number == 1) return ran;
    VEC_FOR_EACH (point, &sweep->points)
        if (point_is_open(point)) point_fail(sweep, point, "%s", error->message);
    return true;
}
