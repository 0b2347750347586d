#include "cli/commands/probe_runner.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/output.h"
#include "cli/cli.h"
#include "cli/compile.h"
#include "cli/process.h"
#include "probe/page_map.h"

enum { MOST_WORDS = 32, REAL_EFFORT = 5 };

typedef struct Command {
    const char *words[MOST_WORDS + 1];
    size_t count;
    bool failed;
} Command;

static void add(Command *command, const char *word) {
    command->failed |= !word;
    command->words[command->count++] = word;
}

#define text(runner, ...) arena_format(&(runner)->session->arena, __VA_ARGS__)

static bool write_file(const char *path, const char *bytes, Error *error) {
    Output output;
    if (!path) return error_no_memory(error);
    if (!output_open(&output, path, error)) return false;
    fputs(bytes, output.stream);
    return output_commit(&output, error);
}

static bool make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    return (mkdir(path, S_IRWXU) == 0 || errno == EEXIST) && access(path, W_OK) == 0;
}

// With nowhere to keep them, the programs last as long as the session.
static const char *programs_folder(ProbeRunner *runner) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!cache || *cache != '/')
        cache = home && *home == '/' ? text(runner, "%s/.cache", home) : NULL;
    char *folder = cache ? text(runner, "%s/waystation/probes", cache) : NULL;
    return folder && make_folders(folder) ? folder : runner->session->folder;
}

static bool is_part_of(const EmbeddedFile *file, const char *program) {
    const size_t stem = strcspn(file->name, ".");
    return strcmp(file->name + stem, ".cuh") == 0 ||
           (stem == strlen(program) && strncmp(file->name, program, stem) == 0);
}

// A program is named after its sources, so that a new version never runs an old build.
static uint64_t digest_of(const char *program) {
    uint64_t digest = 0;
    for (const EmbeddedFile *file = probe_sources; file->name; file++) {
        if (!is_part_of(file, program)) continue;
        for (size_t i = 0; i < file->size; i++)
            digest = mix_bits(digest + (unsigned char)file->bytes[i]);
    }
    return digest;
}

// Headers are written once, or they would seem to be newer than the programs built from them.
static bool unpack(ProbeRunner *runner, const char *program, Error *error) {
    for (const EmbeddedFile *file = probe_sources; file->name; file++) {
        const char *path = text(runner, "%s/%s", runner->session->folder, file->name);
        if (!is_part_of(file, program) || (path && access(path, F_OK) == 0)) continue;
        if (!write_file(path, file->bytes, error)) return false;
    }
    return true;
}

// Until a probe has asked a real card for its architecture, the driver must adapt an old one's PTX.
static uint32_t target_arch(const ProbeRunner *runner, const Measurements *measurements) {
    enum { OLDEST_ARCH = 75, BEYOND_ARCHS = 1000 };
    if (!runner->is_real) return runner->session->gpu->chip.arch;
    const double asked = measured(measurements, "device.arch");
    return asked >= OLDEST_ARCH && asked < BEYOND_ARCHS ? (uint32_t)asked : OLDEST_ARCH;
}

static const char *build(ProbeRunner *runner, const char *name, uint32_t arch, Error *error) {
    const char *folder = programs_folder(runner);
    const char *source = text(runner, "%s/%s.cu", runner->session->folder, name);
    const char *program =
        text(runner, "%s/%s.%016" PRIx64 ".sm_%u", folder, name, digest_of(name), arch);
    const char *partial = text(runner, "%s/%s.%d", folder, name, getpid());
    if (!source || !program || !partial) return (void)error_no_memory(error), NULL;
    if (access(program, X_OK) == 0) return program;
    if (!unpack(runner, name, error) ||
        !compile_cuda(source, "-O1 -std=c++17", arch, partial, error))
        return NULL;
    if (rename(partial, program) == 0) return program;
    error_format(error, ERROR_SYSTEM, "%s: %s", program, strerror(errno));
    return NULL;
}

static bool write_page_map(ProbeRunner *runner, Error *error) {
    if (runner->page_map) return true;
    Output output;
    if (!(runner->page_map = text(runner, "%s/page_map", runner->session->folder)))
        return error_no_memory(error);
    if (!output_open(&output, runner->page_map, error)) return false;
    if (page_map_write(runner->session->gpu, output.stream, error))
        return output_commit(&output, error);
    output_abandon(&output);
    return false;
}

// Simulated probes go through `waystation run`, exactly as a user's program would.
static bool add_simulator(ProbeRunner *runner, const ProbeStep *step, const char *log,
                          Command *command, Error *error) {
    const Session *session = runner->session;
    if (!runner->description) {
        runner->description = text(runner, "%s/gpu.ini", session->folder);
        if (!write_file(runner->description, session->settings.description, error)) return false;
    }
    const char *words[] = {
        "/proc/self/exe", "run",   "--gpu",           runner->description,
        "--reuse=off",    "--csv", "--page",          "raw",
        "--print-units",  "base",  "--metrics",       probe_metrics,
        "--log-file",     log,     "--cache-control", step->flags & STEP_FLUSHED ? "all" : "none"};
    for (size_t i = 0; i < COUNT_OF(words); i++) add(command, words[i]);
    if (session->options->settings.threads)
        add(command, text(runner, "--threads=%" PRIu64, session->options->settings.threads));
    return !(step->flags & STEP_PAGE_MAP) || write_page_map(runner, error);
}

static void add_probe(ProbeRunner *runner, const ProbeStep *step, const char *program,
                      Command *command) {
    add(command, program);
    for (const char *const *experiment = step->experiments; *experiment; experiment++)
        add(command, *experiment);
    if (runner->is_real) {
        add(command, text(runner, "device=%" PRIu64, runner->device));
        add(command, text(runner, "effort=%d", REAL_EFFORT));
    } else if (step->flags & STEP_PAGE_MAP) {
        add(command, text(runner, "map=%s", runner->page_map));
    }
}

typedef struct Child {
    const char *printed;
    unsigned seconds;
} Child;

static bool prepare_child(void *context, Error *error) {
    const Child *child = context;
    const int file = creat(child->printed, S_IRUSR | S_IWUSR);
    alarm(child->seconds);  // It outlives the exec.
    return (file >= 0 && dup2(file, STDOUT_FILENO) >= 0) ||
           error_set(error, ERROR_SYSTEM, "%s: %s", child->printed, strerror(errno));
}

static bool collect(const ProbeStep *step, const char *printed_path, const char *log_path,
                    Measurements *measurements, Error *error) {
    size_t size = 0;
    char *printed = file_read(printed_path, LONGEST_MEASUREMENTS_FILE, &size, error), *log = NULL;
    bool added = printed != NULL;
    if (added && step->flags & STEP_COUNTERS) {
        log = file_read(log_path, LONGEST_MEASUREMENTS_FILE, &size, error);
        added = log && probe_add_counters(measurements, step, printed, log, error);
    } else if (added) {
        added = measurements_add(measurements, printed, step->program, error);
    }
    free(printed);
    free(log);
    return added;
}

bool probe_runner_run(ProbeRunner *runner, const ProbeStep *step, Measurements *measurements,
                      Error *error) {
    const char *program = build(runner, step->program, target_arch(runner, measurements), error);
    if (!program) return false;
    char *printed = text(runner, "%s/printed", runner->session->folder);
    const char *log = text(runner, "%s/metrics.csv", runner->session->folder);
    Command command = {.failed = !printed};
    if (!runner->is_real && !add_simulator(runner, step, log, &command, error)) return false;
    add_probe(runner, step, program, &command);
    if (command.failed) return error_no_memory(error);

    Child child = {printed, runner->seconds};
    Process process = {
        .argv = (char *const *)command.words, .prepare = prepare_child, .context = &child};
    if (!process_run(&process, error)) return false;
    const int signal = process.status - STATUS_SIGNAL;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
        return error_set(error, ERROR_STOPPED, "stopped while probing '%s'", step->topic);
    if (process.status != 0 && step->flags & STEP_ALWAYS)
        return error_set(error, ERROR_SYSTEM, "the probes cannot use the GPU");
    runner->failures += process.status != 0;
    if (signal == SIGALRM)
        cli_note("the probe of '%s' was stopped after %u s", step->topic, runner->seconds);
    else if (process.status != 0)
        cli_note("the probe of '%s' failed, with status %d", step->topic, process.status);
    return (process.status != 0 && step->flags & STEP_COUNTERS) ||
           collect(step, printed, log, measurements, error);
}
