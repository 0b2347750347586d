// A sweep: one program on every combination of some values of the GPU's description.
#pragma once

#include "base/vec.h"
#include "cli/commands/operands.h"
#include "cli/sweep/input.h"
#include "cli/sweep/uses.h"
#include "profile/metrics.h"

// One thing that varies: --gpu, or the key of a --with.
typedef struct Axis {
    const char *key;  // NULL for the GPU.
    VEC(const char *) values;
} Axis;

// The program for the GPUs of one architecture.
typedef struct Build {
    char *const *program;
    const char *folder;  // With the log of the files that the compiler used.
} Build;

typedef struct Point {
    const char *profile, *log, *list;  // Paths. The last is of what the profile depends on.
    uint32_t arch;
    const Build *build;
    const char *failure;  // Or NULL.
    bool started;         // By this sweep.
    unsigned losses;      // Of its jobs, which ended with no word of it.
    bool done;            // Its profile is there.

    // While it runs.
    int process;
    const char *watched;  // The folder with the log of the files that it uses.
    bool in_company;      // Others may run beside it.
} Point;

typedef struct Sweep {
    SessionOptions options;  // What all points share.
    ReplayOptions replay;    // If the command is a trace.
    char **command;
    const char *folder;     // Of the points' results.
    const char *scratch;    // Of all that is never kept.
    const char *directory;  // The current one.
    const char *table_file;
    bool table_is_input;  // Some point has read that file.
    size_t starts;
    time_t elsewhere_since;  // As in Uses.
    Input input;
    VEC(Stamped) variables, named_files;  // As they were at the start.
    VEC(Axis) axes;
    VEC(Point) points;  // The last axis changes fastest.
    Arena arena;
} Sweep;

// Whether it has yet to get a result or to fail.
static inline bool point_is_open(const Point *point) { return !point->done && !point->failure; }
void point_fail(Sweep *sweep, Point *point, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Makes the axes and the points from the options, whose values are lists with commas.
bool sweep_plan(Sweep *sweep, Error *error);
const char *sweep_value(const Sweep *sweep, size_t point, size_t axis);
// False when memory runs out.
bool sweep_options(Sweep *sweep, size_t point, SessionOptions *options);
// Names each point's files by its GPU, the options and the command, and notes those that can be
// used again and those whose descriptions are refused. False if all are refused.
bool sweep_survey(Sweep *sweep, Error *error);
// The files that the command names, or that its trace is made of.
void sweep_add_inputs(const Sweep *sweep, Files *files);
void sweep_note_input(Sweep *sweep, Stamped file);
void sweep_free(Sweep *sweep);

// Notes the environment and the files that the command names, before either changes.
bool kept_prepare(Sweep *sweep, Error *error);
bool kept_save(Sweep *sweep, const Point *point, const Uses *uses, Error *error);
// Whether all that a kept point depends on is as it was.
bool kept_is_current(Sweep *sweep, const Point *point, Error *why);

// NULL when memory runs out.
char **sweep_copy_command(Sweep *sweep);
// Gives each open point its build, or fails it. False if no point can have a result.
bool sweep_build(Sweep *sweep, Error *error);

// How many points may run at once, which falls to one if they disturb one another.
typedef struct Turns {
    uint64_t jobs;
    bool is_told;  // The user, that they wait for one another.
} Turns;

// point.c. Before it starts. False when memory runs out.
bool point_prepare(Sweep *sweep, Point *point, const Turns *turns);
// In its own process. Gives the exit status.
int point_run(Sweep *sweep, const Point *point, int input);
// As a shell gives it, from what waitpid does.
int point_status(int waited);
// It stays open if it must run again.
void point_conclude(Sweep *sweep, Point *point, int status, bool was_stopped, Turns *turns);
size_t sweep_count_ended(const Sweep *sweep);
void sweep_clear_progress(void);

// local.c: runs the open points. Returns the signal that cut it short, or 0.
int sweep_run(Sweep *sweep, uint64_t jobs);

// Each of Waystation's messages to any point, once.
void sweep_print_warnings(const Sweep *sweep);
// A row for each kernel of each point. A profile that cannot be read fails its point.
bool sweep_print(Sweep *sweep, const MetricList *list, bool csv, FILE *stream, Error *error);
