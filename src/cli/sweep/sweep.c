// waystation sweep: what if the GPU were different?
#include "cli/sweep/sweep.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/cores.h"
#include "base/output.h"
#include "base/scratch.h"
#include "cli/cli.h"
#include "cli/process.h"
#include "cli/sweep/slurm/slurm.h"

enum { FOLDER_MODE = 0777 };

static const char usual_metrics[] =
    "time,l1tex__t_sector_hit_rate.pct,lts__t_sector_hit_rate.pct,"
    "dram__bytes_read.sum,dram__bytes_write.sum";

typedef enum Executor { EXECUTOR_UNSET, EXECUTOR_LOCAL, EXECUTOR_SLURM } Executor;

typedef struct SweepOptions {
    TextList metrics;
    bool csv;
    const char *log_file, *resume;
    uint64_t jobs;
    unsigned executor;  // Executor.
    TextList sbatch;
    TaskOptions task;
    char **arguments;  // As they were typed.
    MetricList list;
} SweepOptions;

static const Option sweep_option_table[] = {
    {"jobs", 'j', OPTION_POSITIVE, offsetof(SweepOptions, jobs), "N",
     "Points to run at once (default: one for each core, or with Slurm all)"},
    {"executor", 0, OPTION_CHOICE, offsetof(SweepOptions, executor), "local|slurm",
     "Run the points here (the default), or as a job array"},
    {"sbatch", 0, OPTION_LIST, offsetof(SweepOptions, sbatch), "OPTIONS",
     "For each point's job, as in '--partition=cpu --time=30'"},
    {"resume", 0, OPTION_TEXT, offsetof(SweepOptions, resume), "FOLDER",
     "Keep each point's profile and log here, and run only those that it lacks or that are stale"},
    {"metrics", 0, OPTION_LIST, offsetof(SweepOptions, metrics), "NAME,...",
     "The table's columns (default: time, hit rates and DRAM bytes)"},
    {"csv", 0, OPTION_FLAG, offsetof(SweepOptions, csv), NULL,
     "Write the table as CSV, in base units"},
    {"log-file", 0, OPTION_TEXT, offsetof(SweepOptions, log_file), "FILE",
     "Write the table here, or to stdout (the default) or stderr"},
    {0},
};

// A cluster's nodes share the current folder, and seldom TMPDIR.
static const char *create_folder(Sweep *sweep, const SweepOptions *options, const char *shared,
                                 Error *error) {
    return options->executor == EXECUTOR_SLURM ? scratch_create_in(shared, &sweep->arena, error)
                                               : scratch_create(&sweep->arena, error);
}

static bool open_folder(Sweep *sweep, const SweepOptions *options, Error *error) {
    const char *wanted = options->resume;
    sweep->folder = wanted ? wanted : create_folder(sweep, options, ".", error);
    if (!wanted) return sweep->folder != NULL;
    const char *probe = arena_format(&sweep->arena, "%s/point.json", wanted);
    if (!probe) return error_no_memory(error);
    if (mkdir(wanted, FOLDER_MODE) != 0 && errno != EEXIST)
        return error_set(error, ERROR_SYSTEM, "cannot make %s: %s", wanted, strerror(errno));
    return output_check(probe, error);
}

static bool check_table_file(Sweep *sweep, Error *error) {
    Files files = {0};
    sweep_add_inputs(sweep, &files);
    VEC_FOR_EACH (axis, &sweep->axes)
        for (size_t i = 0; !axis->key && i < axis->values.count; i++)
            session_add_inputs(&(SessionOptions){.gpu = axis->values.items[i]}, &files);
    files_add_output(&files, sweep->table_file);
    return files_check(&files, error);
}

static bool write_table(Sweep *sweep, const SweepOptions *options, Error *error) {
    const char *path = sweep->table_file;
    if (sweep->table_is_input)
        return sweep_print(sweep, &options->list, options->csv, stdout, error) &&
               error_set(error, ERROR_INPUT,
                         "%s is an input of the program, so the table went to standard output",
                         path);
    FILE *stream = options->log_file ? files_named_stream(options->log_file) : stdout;
    if (stream) return sweep_print(sweep, &options->list, options->csv, stream, error);
    Output output;
    return output_open(&output, path, error) &&
           output_close(&output,
                        sweep_print(sweep, &options->list, options->csv, output.stream, error),
                        error);
}

static int finish(Sweep *sweep, const SweepOptions *options, int stopped_by) {
    Error error;
    sweep_print_warnings(sweep);
    if (input_was_missed(&sweep->input))
        cli_note(
            "warning: the program reads standard input, and points cannot share a terminal, so "
            "it got an empty line; give the input by a pipe or with <FILE");
    int status = write_table(sweep, options, &error) ? STATUS_OK : cli_fail(&error);
    size_t missing = 0;
    VEC_FOR_EACH (point, &sweep->points) missing += !point->done;
    if (missing > 0)
        cli_note("%zu of %zu points have no result; to run just those, add --resume %s", missing,
                 sweep->points.count, sweep->folder);
    else if (status != STATUS_OK)
        cli_note("the points are kept; to write the table again, add --resume %s", sweep->folder);
    if (missing > 0 && status == STATUS_OK) status = STATUS_FAILED;
    if (status == STATUS_OK && !options->resume) scratch_remove(sweep->folder);
    return stopped_by ? STATUS_SIGNAL + stopped_by : status;
}

// A reader that leaves early, as head does, ends us only once the folder is removed.
static int finish_despite_pipe(Sweep *sweep, const SweepOptions *options, int stopped_by) {
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken_pipe, &before);
    const int status = finish(sweep, options, stopped_by);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

// The cores that are left over go to the points' own threads.
static uint64_t share_cores(Sweep *sweep, uint64_t wanted_jobs) {
    const uint64_t cores = cores_available();
    uint64_t open = 0;
    VEC_FOR_EACH (point, &sweep->points) open += point_is_open(point);
    const uint64_t jobs = max_u64(min_u64(wanted_jobs ? wanted_jobs : cores, open), 1);
    Settings *settings = &sweep->options.settings;
    if (!settings->threads) settings->threads = max_u64(cores / jobs, 1);
    return jobs;
}

static bool run_points(Sweep *sweep, const SweepOptions *options, int *stopped_by, Error *error) {
    if (options->executor != EXECUTOR_SLURM) {
        *stopped_by = sweep_run(sweep, share_cores(sweep, options->jobs));
        return true;
    }
    uses_stop_watching();
    sweep->elsewhere_since = time(NULL);
    return slurm_run(sweep, options->arguments, &options->sbatch, options->jobs, stopped_by, error);
}

static int run_planned(Sweep *sweep, const SweepOptions *options) {
    Error error;
    int stopped_by = 0;
    sweep->scratch = create_folder(sweep, options, sweep->folder, &error);
    const bool ready = sweep->scratch && input_open(&sweep->input, sweep->scratch, &error) &&
                       kept_prepare(sweep, &error) && sweep_survey(sweep, &error) &&
                       uses_prepare(sweep->scratch, &error) && sweep_build(sweep, &error) &&
                       run_points(sweep, options, &stopped_by, &error);
    if (sweep->scratch) scratch_remove(sweep->scratch);
    if (ready) return finish_despite_pipe(sweep, options, stopped_by);
    if (!options->resume) scratch_remove(sweep->folder);
    return cli_fail(&error);
}

static int run_sweep(Sweep *sweep, SweepOptions *options) {
    Error error;
    char directory[PATH_MAX];
    sweep->directory = arena_string(&sweep->arena, getcwd(directory, PATH_MAX) ? directory : ".");
    if (!sweep->directory) return cli_fail_no_memory();
    if (options->task.folder)
        return sweep_plan(sweep, &error) ? slurm_run_task(sweep, &options->task) : cli_fail(&error);
    if (options->log_file && !files_named_stream(options->log_file))
        sweep->table_file = options->log_file;
    if (!options_choose_metrics(&options->metrics, usual_metrics, &options->list, &error) ||
        !sweep_plan(sweep, &error) || !check_table_file(sweep, &error) ||
        !open_folder(sweep, options, &error))
        return cli_fail(&error);
    return run_planned(sweep, options);
}

// A folder, standard input, or a file that is no kind of program.
static bool is_trace(char *const *command) {
    const char *path = command[0];
    struct stat status;
    if (command[1] || (!strchr(path, '/') && process_on_path(path))) return false;
    if (stat(path, &status) != 0) return strcmp(path, "-") == 0;
    if (S_ISDIR(status.st_mode)) return true;
    return !cli_has_extension(path, ".cu") && !cli_has_extension(path, ".py") &&
           !cli_is_device_code(path) && access(path, X_OK) != 0;
}

// What is wrong with the command line, or NULL.
static const char *find_misuse(const Sweep *sweep, const SweepOptions *options) {
    const SessionOptions *shared = &sweep->options;
    if (!shared->gpu && shared->overrides.count == 0)
        return "give something to vary, as in --with l2.ways=8,16";
    if (shared->settings.launch_count == NO_LAUNCHES)
        return "--launch-count takes a number above 0";
    if (shared->is_replay && sweep->command[1]) return "name one trace";
    if (shared->is_replay && (shared->code || shared->nvcc_flags))
        return "--code and --nvcc-flags are for a program, and a trace has none";
    if (options->sbatch.count && options->executor != EXECUTOR_SLURM)
        return "--sbatch goes with --executor slurm";
    return NULL;
}

static int check_and_run(Sweep *sweep, SweepOptions *options) {
    const ReplayOptions *replay = &sweep->replay;
    if (!sweep->command[0]) return cli_misuse("sweep", "name a program to run, or a trace");
    sweep->options.is_replay =
        replay->format || replay->source || replay->loads_in_flight || is_trace(sweep->command);
    const char *misuse = find_misuse(sweep, options);
    return misuse ? cli_misuse("sweep", "%s", misuse) : run_sweep(sweep, options);
}

int sweep_main(int argc, char **argv) {
    Sweep sweep = {.command = argv};
    SweepOptions options = {.arguments = arena_copy(&sweep.arena, argv + 1, argc * sizeof *argv)};
    if (!options.arguments) return cli_fail_no_memory();
    const OptionGroup groups[] = {
        {"The GPUs", gpu_options, &sweep.options},
        {NULL, model_options, &sweep.options},
        {"The program", selection_options, &sweep.options},
        {NULL, program_options, &sweep.options},
        {NULL, code_options, &sweep.options},
        {"A trace", trace_options, &sweep.replay},
        {"The sweep", sweep_option_table, &options},
        {NULL, task_options, &options.task},
    };
    const Syntax syntax = {
        .usage = "sweep --with KEY=A,B... [options] PROGRAM [ARGS...] | TRACE",
        .about =
            "Runs a program on every combination of the values that --with and --gpu list, in\n"
            "parallel, and writes one table. The program's output goes to a log for each point.\n"
            "Each point gets all of standard input, unless that is a terminal. Points that write\n"
            "the same file take turns.\n",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .ends_at_operand = true,
    };
    int status = STATUS_OK;
    if (options_parse(&syntax, argc, argv, &status) >= 0) status = check_and_run(&sweep, &options);
    sweep_free(&sweep);
    return status;
}
