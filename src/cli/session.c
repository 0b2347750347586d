#include "cli/session.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "base/scratch.h"
#include "cli/checks.h"
#include "cli/cli.h"
#include "cli/compile.h"
#include "cli/process.h"
#include "cli/stragglers.h"
#include "device/preload.h"
#include "device/selection.h"
#include "front/choice.h"

#define AT(member) offsetof(SessionOptions, member)

const Option gpu_options[] = {
    {"gpu", 0, OPTION_TEXT, AT(gpu), "NAME|FILE",
     "A built-in GPU or a description (default " DEFAULT_GPU ")"},
    {"with", 0, OPTION_LIST, AT(overrides), "KEY=VALUE",
     "Override one value of the description, as in l2.ways=8"},
    {0},
};

const Option model_options[] = {
    {"cache-control", 0, OPTION_CHOICE, AT(cache_control), "all|none",
     "Flush the caches before each launch, as ncu does, or keep them (the default)"},
    {"registers", 0, OPTION_POSITIVE, AT(settings.registers), "N",
     "A thread's registers, in place of the cubin's count or the estimate"},
    {"max-instructions", 0, OPTION_POSITIVE, AT(settings.max_instructions), "N",
     "Stop a launch after this many warp instructions"},
    {"sample", 0, OPTION_FLAG, AT(settings.sample), NULL,
     "Time only the start of a large launch, and estimate the rest"},
    {"reuse", 0, OPTION_CHOICE, AT(reuse), "on|off",
     "Let a repeated launch take its counts from an earlier one (the default), or time them all"},
    {"threads", 0, OPTION_POSITIVE, AT(settings.threads), "N",
     "Host threads, which change no result (default: one for each core)"},
    {0},
};

const Option analysis_options[] = {
    {"analyze", 0, OPTION_FLAG, AT(settings.observe.analyze), NULL,
     "Also find the causes of misses and who evicted whose lines, and record what --html draws"},
    {"check", 0, OPTION_LIST, AT(checks), "NAME,...",
     "Look for bugs, and exit 1 if there are any: memcheck (bad addresses), racecheck, initcheck "
     "(unset memory), synccheck (barriers and shuffles), visibility (stale lines in L1) or all"},
    {"leak-check", 0, OPTION_CHOICE, AT(leak_check), "full|no",
     "Run memcheck, and also report what the program never frees"},
    {0},
};

const Option selection_options[] = {
    {"kernel-name", 'k', OPTION_TEXT, AT(settings.kernel_filter), "NAME",
     "Model only this function's launches, or those that match regex:EXPRESSION"},
    {"launch-skip", 's', OPTION_NUMBER, AT(settings.launch_skip), "N",
     "Run the first N of them without the model"},
    {"launch-count", 'c', OPTION_LIMIT, AT(settings.launch_count), "N",
     "Model only N of them. With --check, 0 runs the checks alone"},
    {0},
};

const Option code_options[] = {
    {"code", 0, OPTION_CHOICE, AT(code), "sass|ptx|auto",
     "Run only machine code, only PTX, or machine code where it can be had and else PTX"},
    {0},
};

const Option program_options[] = {
    {"nvcc-flags", 0, OPTION_TEXT, AT(nvcc_flags), "FLAGS",
     "For a .cu file, added to -O2 -lineinfo and the GPU's -arch"},
    {0},
};

void session_add_inputs(const SessionOptions *options, Files *files) {
    for (size_t i = 0; options->gpu && gpu_builtin_name(i); i++)
        if (strcasecmp(options->gpu, gpu_builtin_name(i)) == 0) return;
    files_add_input(files, options->gpu);
}

Gpu *session_load_gpu(const SessionOptions *options, Error *error) {
    return gpu_load(options->gpu ? options->gpu : DEFAULT_GPU, options->overrides.items,
                    options->overrides.count, error);
}

void session_choose_code(const SessionOptions *options, Settings *settings, Arena *arena) {
    settings->code = options->code ? options->code : DEFAULT_CODE;
    if (settings->code == CODE_PTX) return;
    settings->ptxas = compile_find_ptxas(arena);
    settings->cubin_cache = compile_cache_folder(arena);
}

const char *session_describe(const Gpu *gpu, Arena *arena) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) return NULL;
    gpu_write(gpu, stream);
    const char *copy = fclose(stream) == 0 ? arena_substring(arena, text, length) : NULL;
    free(text);
    return copy;
}

static bool check_selection(const Settings *settings, Error *error) {
    Selection selection;
    if (!selection_start(&selection, settings, error)) return false;
    selection_free(&selection);
    return true;
}

static bool create_journal(Session *session, Error *error) {
    const Gpu *gpu = session->gpu;
    const Profile empty = {.command = "a run",
                           .gpu = gpu->chip.name,
                           .description = session->settings.description,
                           .clock_mhz = gpu->chip.clock_mhz,
                           .sm_count = gpu->sm.count,
                           .sm_warps = gpu->sm.max_warps,
                           .tlb_entries = gpu->tlb.entries,
                           .tlb_miss_cycles = (uint32_t)gpu->tlb.miss_latency,
                           .checks = (uint32_t)session->settings.checks,
                           .flushed = session->settings.flush_caches};
    session->journal = journal_create(session->settings.journal, &empty, error);
    if (session->journal) session->settings.spare_journal = journal_spare_path(session->journal);
    return session->journal != NULL;
}

static void do_nothing(int number) { (void)number; }

// A reader that has gone, as with `| head`, must not end us before the results are saved. Unlike
// ignoring the signal, catching it is not handed on to the program.
static bool catch_broken_pipes(void) {
    struct sigaction action;
    return sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
           sigaction(SIGPIPE, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                     NULL) == 0;
}

bool session_open(Session *session, const SessionOptions *options, Error *error) {
    *session = (Session){.options = options, .settings = options->settings};
    Settings *settings = &session->settings;
    session->gpu = session_load_gpu(options, error);
    if (!session->gpu || !check_selection(settings, error) ||
        !checks_choose(options, settings, error))
        return false;
    session->catches_broken_pipes = catch_broken_pipes();
    session->folder = scratch_create(&session->arena, error);
    if (!session->folder) return false;
    session_choose_code(options, settings, &session->arena);
    settings->times_repeats = options->reuse == REUSE_OFF;
    settings->flush_caches = options->cache_control == CACHE_FLUSH_ALL;
    settings->show_progress = isatty(STDERR_FILENO);
    settings->error_stream = settings_error_stream();
    settings->description = session_describe(session->gpu, &session->arena);
    settings->journal = arena_format(&session->arena, "%s/" JOURNAL_NAME, session->folder);
    if (!settings->description || !settings->journal) return error_no_memory(error);
    return create_journal(session, error);
}

void session_clean_up(Session *session) {
    if (session->folder) scratch_remove(session->folder);
    session->folder = NULL;
    if (session->catches_broken_pipes) signal(SIGPIPE, SIG_DFL);
    session->catches_broken_pipes = false;
}

const char *session_keep(Session *session) {
    const char *folder = session->folder;
    if (!folder || access(session->settings.journal, R_OK) != 0) return NULL;
    session->folder = NULL;
    return folder;
}

void session_close(Session *session) {
    session_clean_up(session);
    journal_close(session->journal);
    if (session->saved_settings) fclose(session->saved_settings);
    vec_free(&session->earlier_children);
    if (session->gpu) gpu_free(session->gpu);
    arena_free(&session->arena);
}

static bool compile(Session *session, uint32_t arch, char **argv, Error *error) {
    const char *name = basename(argv[0]);
    char *program = arena_format(&session->arena, "%s/%.*s.out", session->folder,
                                 (int)(strlen(name) - strlen(".cu")), name);
    if (!program) return error_no_memory(error);
    const char *source = argv[0];
    argv[0] = program;
    return compile_cuda(source, session->options->nvcc_flags, arch, program, error);
}

bool session_prepare(Session *session, char **argv, Error *error) {
    return session_prepare_for(session, session->gpu->chip.arch, argv, error);
}

bool session_prepare_for(Session *session, uint32_t arch, char **argv, Error *error) {
    const char *program = argv[0];
    if (cli_has_extension(program, ".cu")) return compile(session, arch, argv, error);
    if (session->options->nvcc_flags)
        return error_set(error, ERROR_INPUT, "--nvcc-flags is for a .cu file, and %s is not one",
                         program);
    const bool here = access(program, F_OK) == 0;
    if (here && cli_is_device_code(program))
        return error_set(error, ERROR_INPUT,
                         "%s has no host code; `waystation launch` runs its kernels", program);
    if (here && cli_has_extension(program, ".py") && access(program, X_OK) != 0)
        return error_set(error, ERROR_INPUT, "%s is not executable; run `python3 %s` instead",
                         program, program);
    if (!here || strchr(program, '/') || process_on_path(program)) return true;
    argv[0] = arena_format(&session->arena, "./%s", program);
    return argv[0] || error_no_memory(error);
}

static const char *join(char *const *words, Arena *arena) {
    size_t length = 0;
    for (char *const *word = words; *word; word++) length += strlen(*word) + 1;
    char *joined = arena_array(arena, length + 1, 1);
    if (!joined) return NULL;
    for (char *end = joined; *words; words++)
        end = stpcpy(stpcpy(end, end > joined ? " " : ""), *words);
    return printable_string(arena, joined);
}

static const char *settings_path(Session *session) {
    return arena_format(&session->arena, "%s/settings", session->folder);
}

static bool save_settings(Session *session, Error *error) {
    const char *path = settings_path(session);
    if (!path) return error_no_memory(error);
    Settings settings = session->settings;
    settings.is_program = true;
    if (!settings_save(&settings, path, error)) return false;
    if (!session->saved_settings) session->saved_settings = fopen(path, "re");
    return session->saved_settings ||
           error_set(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
}

static bool enter_simulation(void *context, Error *error) {
    Session *session = context;
    char libraries[PATH_MAX];
    const char *path = settings_path(session);
    const char *spare =
        arena_format(&session->arena, "/proc/%d/fd/%d", getppid(), fileno(session->saved_settings));
    if (!path || !spare || setenv(SPARE_SETTINGS_VARIABLE, spare, 1) != 0)
        return error_no_memory(error);
    return cli_find_installed("lib/waystation", libraries, error) &&
           preload_environment(libraries, session->folder, path, error) &&
           (session->settings.code != CODE_PTX || preload_ask_for_ptx(error));
}

static void settle(Process *process, const sigset_t *awaited) {
    const Session *session = process->context;
    stragglers_settle(process, awaited, session->journal, &session->earlier_children);
}

// A program that catches a signal may exit as if it had finished.
static void note_signals(const Session *session, const Process *process) {
    if (process->signal && process->signal != SIGPIPE)
        cli_note("the program was ended by signal %d (%s)", process->signal,
                 strsignal(process->signal));
    Error error;
    if (process->interruption && !process->signal &&
        !journal_add_message(session->journal, MESSAGE_OMISSION, "the run was interrupted", false,
                             &error))
        cli_fail(&error);
}

bool session_run(Session *session, char *const *argv, int *status, Error *error) {
    *status = STATUS_ERROR;
    const char *command = join(argv, &session->arena);
    if (!command) return error_no_memory(error);
    if (!save_settings(session, error) || !journal_add_command(session->journal, command, error))
        return false;
    session->earlier_children.count = 0;
    stragglers_list_children(&session->earlier_children);
    Process process = {
        .argv = argv, .prepare = enter_simulation, .settle = settle, .context = session};
    const bool started = process_run(&process, error);
    *status = process.status;
    note_signals(session, &process);
    Error lost;
    if (!journal_add_end(session->journal, (uint32_t)*status, &lost)) cli_fail(&lost);
    return started;
}

bool session_profile(const Session *session, char *const *command, const char *source_folder,
                     Profile *profile, Error *error) {
    const Settings *settings = &session->settings;
    const bool in_place = access(settings->journal, F_OK) == 0;
    return journal_read(in_place ? settings->journal : settings->spare_journal, source_folder,
                        profile, error) &&
           ((profile->command = join(command, &profile->arena)) || error_no_memory(error));
}
