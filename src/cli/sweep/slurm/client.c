#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "cli/command_line.h"
#include "cli/process.h"
#include "cli/sweep/slurm/slurm.h"

typedef struct Call {
    const char *output, *errors;  // Paths.
    bool must_finish;             // Or we might never learn of a job, or leave one running.
} Call;

// Users set these to narrow what their own squeue and scancel see.
static void drop_variables(const char *prefix) {
    for (char **variable = environ; *variable;) {
        char name[LONGEST_SLURM_NAME];
        const char *entry = *variable;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
        if (strncmp(name, prefix, strlen(prefix)) == 0) unsetenv(name);
        variable += *variable == entry;
    }
}

static bool send_to(const char *path, int flags, int descriptor, Error *error) {
    const int file = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return (file >= 0 && dup2(file, descriptor) >= 0) ||
           error_set(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
}

static bool prepare(void *context, Error *error) {
    const Call *call = context;
    sigset_t all;
    sigfillset(&all);
    if (call->must_finish) sigprocmask(SIG_BLOCK, &all, NULL);
    drop_variables("SQUEUE_");
    drop_variables("SCANCEL_");
    return send_to("/dev/null", O_RDONLY, STDIN_FILENO, error) &&
           send_to(call->output, O_WRONLY | O_CREAT | O_TRUNC, STDOUT_FILENO, error) &&
           send_to(call->errors, O_WRONLY | O_CREAT | O_TRUNC, STDERR_FILENO, error);
}

static bool fail_as_told(const Call *call, const char *command, Error *error) {
    size_t size = 0;
    char *told = file_read(call->errors, MIB, &size, error);
    if (!told) return false;
    while (size && isspace((unsigned char)told[size - 1])) told[--size] = '\0';
    error_format(error, ERROR_SYSTEM, "%s failed%s%s", command, size ? ": " : "", told);
    free(told);
    return false;
}

// Gives what the command printed, to be freed, or NULL. It frees the command line.
static char *run(SlurmClient *client, CommandLine *line, bool must_finish, Error *error) {
    Call call = {arena_format(&line->arena, "%s/answer", client->scratch),
                 arena_format(&line->arena, "%s/complaint", client->scratch), must_finish};
    line->failed |= !call.output || !call.errors;
    bool ok = command_end(line, error);
    Process process = {.argv = line->list.items, .prepare = prepare, .context = &call};
    ok = ok && process_run(&process, error) &&
         (process.status == 0 || fail_as_told(&call, process.argv[0], error));
    if (process.interruption) client->interruption = process.interruption;
    size_t size = 0;
    char *answer = ok ? file_read(call.output, 16 * MIB, &size, error) : NULL;
    command_free(line);
    return answer;
}

// The last line is "JOB" or "JOB;CLUSTER". A site's wrapper may print others before it.
static bool read_job(SlurmClient *client, char *answer, Error *error) {
    for (char *rest = answer, *line; (line = strtok_r(rest, "\n", &rest));) {
        const size_t digits = strspn(line, "0123456789");
        if (!digits || (line[digits] && line[digits] != ';')) continue;
        client->job = arena_substring(&client->arena, line, digits);
        client->cluster = arena_string(&client->arena, line + digits + (line[digits] == ';'));
    }
    return (client->job && client->cluster) ||
           error_set(error, ERROR_SYSTEM, "sbatch named no job that it had submitted");
}

// In a name for sbatch, a percent sign starts a pattern.
static const char *output_option(const char *script, Arena *arena) {
    const char *option = "--output=";
    for (const char *at = script; *at && option; at++)
        option = arena_format(arena, "%s%s%c", option, *at == '%' ? "%" : "", *at);
    return option ? arena_format(arena, "%s.%%a", option) : NULL;
}

// Of two options for one thing sbatch takes the later, so the user's come between ours.
bool slurm_submit(SlurmClient *client, const char *script, size_t tasks, uint64_t jobs,
                  const TextList *options, Error *error) {
    CommandLine line = {0};
    bool ok = command_add_words(&line, "", "sbatch --job-name=waystation --requeue", error);
    for (size_t i = 0; ok && i < options->count; i++)
        ok = command_add_words(&line, "--sbatch", options->items[i], error);
    if (!ok) {
        command_free(&line);
        return false;
    }
    command_add(&line, "--parsable");
    command_add(&line, arena_format(&line.arena, "--array=0-%zu%%%zu", tasks - 1,
                                    jobs ? (size_t)min_u64(jobs, tasks) : tasks));
    command_add(&line, output_option(script, &line.arena));
    command_add(&line, script);
    client->job = NULL;
    char *answer = run(client, &line, true, error);
    ok = answer && read_job(client, answer, error);
    free(answer);
    return ok;
}

static CommandLine start_command(const SlurmClient *client, const char *command) {
    CommandLine line = {0};
    command_add(&line, command);
    if (*client->cluster)
        command_add(&line, arena_format(&line.arena, "--clusters=%s", client->cluster));
    return line;
}

// A line is "TASK STATE REASON".
static void read_task(const char *line, TaskState *states, size_t tasks, SlurmQueue *queue) {
    char *state = NULL;
    const unsigned long task = strtoul(line, &state, 10);
    if (state == line || task >= tasks) return;
    static const char pending[] = " PD ";
    const bool waits = strncmp(state, pending, strlen(pending)) == 0;
    states[task] = waits ? TASK_WAITING : TASK_RUNNING;
    queue->running += !waits;
    if (waits && queue->waiting++ == 0)
        snprintf(queue->reason, sizeof queue->reason, "%s", state + strlen(pending));
}

bool slurm_ask(SlurmClient *client, TaskState *states, size_t tasks, SlurmQueue *queue,
               Error *error) {
    CommandLine line = start_command(client, "squeue");
    const char *const options[] = {"--noheader", "--array", "--format=%K %t %r", "--jobs",
                                   client->job};
    for (size_t i = 0; i < COUNT_OF(options); i++) command_add(&line, options[i]);
    char *answer = run(client, &line, false, error);
    // Slurm soon forgets a job that has ended.
    if (!answer && !strstr(error->message, "Invalid job id")) return false;
    *queue = (SlurmQueue){0};
    memset(states, 0, tasks * sizeof *states);
    for (char *rest = answer, *row; answer && (row = strtok_r(rest, "\n", &rest));)
        read_task(row, states, tasks, queue);
    free(answer);
    return true;
}

bool slurm_cancel(SlurmClient *client, Error *error) {
    CommandLine line = start_command(client, "scancel");
    command_add(&line, client->job);
    char *answer = run(client, &line, true, error);
    const bool cancelled = answer != NULL;
    free(answer);
    return cancelled;
}
