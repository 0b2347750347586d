// Each point runs in a process of its own, and its result is kept only if all went well.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scratch.h"
#include "cli/cli.h"
#include "cli/outputs.h"
#include "cli/sweep/sweep.h"

enum { LOG_MODE = 0666 };

bool point_prepare(Sweep *sweep, Point *point, const Turns *turns) {
    unlink(point->list);
    unlink(point->profile);
    point->watched = arena_format(&sweep->arena, "%s/%zu", sweep->scratch, sweep->starts++);
    point->started = true;
    point->in_company = turns->jobs > 1;
    return point->watched != NULL;
}

static bool redirect(int input, const char *path, Error *error) {
    const int log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, LOG_MODE);
    return (log >= 0 && dup2(input, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
            dup2(log, STDERR_FILENO) >= 0) ||
           error_set(error, ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

// The program may have sent them elsewhere as they came.
static void repeat_messages(const Profile *profile) {
    for (MessageKind kind = 0; kind < MESSAGE_KIND_COUNT; kind++)
        VEC_FOR_EACH (message, &profile->messages[kind])
            cli_note("%s%s", kind == MESSAGE_PROBLEM ? "" : "warning: ", message->text);
}

static int run_and_save(const Sweep *sweep, const Point *point, Session *session) {
    Error error;
    int status = STATUS_ERROR;
    if (!session_run(session, point->build->program, &status, &error)) cli_fail(&error);
    Profile profile = {0};
    const Outputs outputs = {.profile_file = point->profile};
    const bool read = session_profile(session, sweep->command, NULL, &profile, &error);
    repeat_messages(&profile);
    if (!read) cli_fail(&error);
    if (status == STATUS_OK && profile.messages[MESSAGE_PROBLEM].count > 0) status = STATUS_FAILED;
    if (status == STATUS_OK && (!read || !outputs_write(&outputs, &profile, stderr)))
        status = STATUS_ERROR;
    profile_free(&profile);
    return status;
}

int point_run(Sweep *sweep, const Point *point, int input) {
    SessionOptions options;
    Error error;
    if (!sweep_options(sweep, (size_t)(point - sweep->points.items), &options))
        return cli_fail_no_memory();
    if (!redirect(input, point->log, &error) || !uses_watch(point->watched, &error))
        return cli_fail(&error);
    Outputs outputs = {.profile_file = point->profile};
    if (options.is_replay)
        return replay_operands(&sweep->replay, &options, &outputs, sweep->command);
    Session session;
    const int status = session_open(&session, &options, &error)
                           ? run_and_save(sweep, point, &session)
                           : cli_fail(&error);
    session_close(&session);
    return status;
}

int point_status(int waited) {
    return WIFSIGNALED(waited) ? STATUS_SIGNAL + WTERMSIG(waited) : WEXITSTATUS(waited);
}

void sweep_clear_progress(void) {
    if (isatty(STDERR_FILENO)) fputs("\r\033[K", stderr);
}

size_t sweep_count_ended(const Sweep *sweep) {
    size_t ended = 0;
    VEC_FOR_EACH (point, &sweep->points) ended += !point_is_open(point);
    return ended;
}

static void keep_apart(Turns *turns, const Point *point, const Uses *uses) {
    if (uses->disturbed && point->in_company && turns->jobs > 1) {
        sweep_clear_progress();
        cli_note("%s changed while a point was using it, so points now run one at a time",
                 uses->disturbed);
        turns->jobs = 1;
    } else if (uses->awaited && !turns->is_told) {
        sweep_clear_progress();
        cli_note("the program writes %s, so points take turns with it", uses->awaited);
        turns->is_told = true;
    }
}

static void keep_result(Sweep *sweep, Point *point, const Uses *uses) {
    Error error;
    if (!input_is_whole(&sweep->input))
        point_fail(sweep, point, "no room for standard input in %s; set TMPDIR", sweep->scratch);
    else if (!kept_save(sweep, point, uses, &error))
        point_fail(sweep, point, "%s", error.message);
    point->done = !point->failure;
}

void point_conclude(Sweep *sweep, Point *point, int status, bool was_stopped, Turns *turns) {
    Uses uses = {.elsewhere_since = sweep->elsewhere_since};
    Error error;
    const bool known = uses_read(&uses, sweep->scratch, point->build->folder, &error) &&
                       uses_read(&uses, sweep->scratch, point->watched, &error);
    uses_release(sweep->scratch, point->watched);
    VEC_FOR_EACH (file, &uses.inputs) sweep_note_input(sweep, *file);
    keep_apart(turns, point, &uses);
    // Nothing that ran beside a disturbed point can be trusted, so it runs again.
    if (point->in_company && turns->jobs == 1)
        unlink(point->profile);
    else if (status != STATUS_OK)
        point_fail(sweep, point, "exit status %d; see %s", status, point->log);
    else if (was_stopped)  // A program may end early on a signal, and still exit 0.
        point_fail(sweep, point, "interrupted");
    else if (!known)
        point_fail(sweep, point, "%s", error.message);
    else
        keep_result(sweep, point, &uses);
    uses_free(&uses);
    scratch_remove(point->watched);
}
