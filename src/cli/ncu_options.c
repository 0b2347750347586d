#include "cli/ncu_options.h"

#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "device/selection.h"

#define AT(member) offsetof(NcuOptions, member)

#define SWITCH "on|off|yes|no|1|0|true|false"

const Option ncu_selection_options[] = {
    {"kernel-name-base", 0, OPTION_CHOICE, AT(name_base), "function|demangled|mangled",
     "Which name -k and --kernel-id match (default: function)"},
    {"kernel-id", 0, OPTION_TEXT, AT(kernel_id), ":STREAM:[regex:]NAME:N",
     "Only the Nth launch of each such kernel. N may be an expression, and any part empty"},
    {"launch-skip-before-match", 0, OPTION_NUMBER, AT(skip_before_match), "N",
     "Not the first N launches of any kernel"},
    {"nvtx-include", 0, OPTION_LIST, AT(includes), "RANGE",
     "Only launches within this NVTX range, as in step/forward/"},
    {"nvtx-exclude", 0, OPTION_LIST, AT(excludes), "RANGE", "None within this one"},
    // The names of ncu 2020.
    {"kernel-regex", 0, OPTION_TEXT, AT(kernel_regex), "EXPRESSION", NULL},
    {"kernel-regex-base", 0, OPTION_CHOICE, AT(name_base), "function|demangled|mangled", NULL},
    {0},
};

const Option ncu_other_options[] = {
    {"profile-from-start", 0, OPTION_CHOICE, AT(from_start), SWITCH,
     "With off, model no launch until cudaProfilerStart"},
    {"import", 'i', OPTION_TEXT, AT(import), "FILE", "Run nothing, and report on this profile"},
    {"query-metrics", 0, OPTION_FLAG, AT(lists_metrics), NULL, "Run nothing, and list the metrics"},
    {"list-metrics", 0, OPTION_FLAG, AT(lists_metrics), NULL, NULL},
    {"list-sets", 0, OPTION_FLAG, AT(lists_sets), NULL, "Likewise, the names for --set"},
    {"list-sections", 0, OPTION_FLAG, AT(lists_sections), NULL, "Likewise, for --section"},
    {0},
};

#define IGNORED_CHOICE(name, values) \
    { name, 0, OPTION_CHOICE, AT(choice), values, NULL }
#define IGNORED_TEXT(name) \
    { name, 0, OPTION_TEXT, AT(text), "VALUE", NULL }
#define IGNORED_FLAG(name) \
    { name, 0, OPTION_FLAG, AT(flag), NULL, NULL }

const Option ncu_ignored_options[] = {
    {"clock-control", 0, OPTION_CHOICE, AT(clocks), "none|base|boost",
     "The clocks are the description's"},
    {"target-processes", 0, OPTION_CHOICE, AT(choice), "all|application-only",
     "Child processes are always followed"},
    {"replay-mode", 0, OPTION_CHOICE, AT(choice), "kernel|application",
     "One pass counts everything"},
    {"nvtx", 0, OPTION_FLAG, AT(flag), NULL, "Ranges are always followed"},
    {"import-source", 0, OPTION_CHOICE, AT(choice), SWITCH,
     "A profile always has its source lines"},
    {"kill", 0, OPTION_CHOICE, AT(choice), SWITCH, "The program runs to its end"},
    {"force-overwrite", 'f', OPTION_FLAG, AT(flag), NULL, "Outputs always replace old files"},
    IGNORED_CHOICE("app-replay-buffer", "file|memory"),
    IGNORED_CHOICE("app-replay-match", "name|grid|all"),
    IGNORED_CHOICE("app-replay-mode", "strict|balanced|relaxed"),
    IGNORED_CHOICE("apply-rules", SWITCH),
    IGNORED_CHOICE("check-exit-code", SWITCH),
    IGNORED_CHOICE("config-file", "off|no|0"),
    IGNORED_CHOICE("devices", "0"),
    IGNORED_CHOICE("graph-profiling", "node"),
    IGNORED_CHOICE("mode", "launch-and-attach"),
    IGNORED_CHOICE("print-details", "header|body|all"),
    IGNORED_CHOICE("print-kernel-base", "demangled"),
    IGNORED_CHOICE("print-metric-instances", "none|values|details"),
    IGNORED_CHOICE("query-metrics-mode", "base|suffix|all"),
    IGNORED_TEXT("pm-sampling-interval"),
    IGNORED_TEXT("sampling-buffer-size"),
    IGNORED_TEXT("sampling-interval"),
    IGNORED_TEXT("sampling-max-passes"),
    IGNORED_TEXT("section-folder"),
    IGNORED_TEXT("source-folders"),
    IGNORED_TEXT("warp-sampling-buffer-size"),
    IGNORED_TEXT("warp-sampling-interval"),
    IGNORED_TEXT("warp-sampling-max-passes"),
    IGNORED_FLAG("call-stack"),
    IGNORED_FLAG("details-all"),
    IGNORED_FLAG("print-fp"),
    IGNORED_FLAG("quiet"),
    IGNORED_FLAG("verbose"),
    {0},
};

void ncu_options_warn(const NcuOptions *options) {
    enum { CLOCKS_AS_THEY_ARE = 1 };
    if (options->clocks > CLOCKS_AS_THEY_ARE)
        cli_note("warning: --clock-control changes no clock here; --with chip.clock_mhz=N does");
}

// Leaves it as it was for an empty part.
static bool keep_part(const char **kept, const char *start, const char *end, Arena *arena,
                      Error *error) {
    return start == end || (*kept = arena_substring(arena, start, (size_t)(end - start))) ||
           error_no_memory(error);
}

// CONTEXT:STREAM:NAME:N. A name may hold colons, so its end is the last one.
static bool read_kernel_id(const char *id, Settings *settings, Arena *arena, Error *error) {
    const char *first = strchr(id, ':'), *second = first ? strchr(first + 1, ':') : NULL;
    const char *last = strrchr(id, ':');
    if (!second || last == second)
        return error_set(error, ERROR_INPUT,
                         "--kernel-id takes CONTEXT:STREAM:[regex:]NAME:N, not '%s'", id);
    if (first != id && strncmp(id, "1:", 2) != 0)
        return error_set(error, ERROR_INPUT, "--kernel-id: every launch counts as of context 1");
    if (last > second + 1 && settings->kernel_filter)
        return error_set(error, ERROR_INPUT, "-k and --kernel-id both name a kernel");
    if (last[1]) settings->invocations = last + 1;
    return keep_part(&settings->streams, first + 1, second, arena, error) &&
           keep_part(&settings->kernel_filter, second + 1, last, arena, error);
}

static bool join(const TextList *list, const char **joined, Arena *arena, Error *error) {
    for (size_t i = 0; i < list->count; i++)
        if (!(*joined = arena_format(arena, "%s%s\n", i ? *joined : "", list->items[i])))
            return error_no_memory(error);
    return true;
}

bool ncu_options_select(const NcuOptions *options, Settings *settings, Arena *arena, Error *error) {
    settings->name_base = options->name_base ? options->name_base - 1 : NAME_BASE_FUNCTION;
    settings->awaits_profiler_start = options->from_start && options->from_start % 2 == 0;
    settings->skip_before_match = options->skip_before_match;
    if (options->kernel_regex &&
        !(settings->kernel_filter = arena_format(arena, "regex:%s", options->kernel_regex)))
        return error_no_memory(error);
    return (!options->kernel_id || read_kernel_id(options->kernel_id, settings, arena, error)) &&
           join(&options->includes, &settings->range_includes, arena, error) &&
           join(&options->excludes, &settings->range_excludes, arena, error);
}

// `*at` follows a percent sign, and is moved past the macro. NULL on an error.
static const char *expand_macro(const char **at, unsigned number, Arena *arena, Error *error) {
    char text[HOST_NAME_MAX + 1] = "%";
    const char *start = *at, *close = strchr(start, '}');
    if (*start == 'q' && start[1] == '{' && close) {
        const char *name = arena_substring(arena, start + 2, (size_t)(close - start - 2));
        const char *value = name ? getenv(name) : NULL;
        if (!value) error_format(error, ERROR_INPUT, "%%%s: no such variable is set", start);
        *at = close + 1;
        return value;
    }
    if (*start == 'p') snprintf(text, sizeof text, "%d", getpid());
    if (*start == 'h') gethostname(text, sizeof text - 1);
    if (*start == 'i') snprintf(text, sizeof text, "%u", number);
    *at += *start && strchr("phi%", *start);
    const char *kept = arena_string(arena, text);
    if (!kept) (void)error_no_memory(error);
    return kept;
}

static bool expand_with(const char **path, unsigned number, Arena *arena, Error *error) {
    const char *done = "", *at = *path;
    for (const char *sign; (sign = strchr(at, '%'));) {
        const char *plain = at;
        at = sign + 1;
        const char *value = expand_macro(&at, number, arena, error);
        if (!value) return false;
        done = arena_format(arena, "%s%.*s%s", done, (int)(sign - plain), plain, value);
        if (!done) return error_no_memory(error);
    }
    return (*path = arena_format(arena, "%s%s", done, at)) || error_no_memory(error);
}

// %i is the lowest number that gives a new file.
static bool expand(const char **path, Arena *arena, Error *error) {
    const char *typed = *path, *before = "";
    for (unsigned number = 1; typed; number++, before = *path) {
        *path = typed;
        if (!expand_with(path, number, arena, error)) return false;
        if (access(*path, F_OK) != 0 || strcmp(*path, before) == 0) break;
    }
    return true;
}

bool ncu_options_name_files(Outputs *outputs, Arena *arena, Error *error) {
    return expand(&outputs->profile_file, arena, error) && expand(&outputs->log_file, arena, error);
}

const char *ncu_options_import(const NcuOptions *options, Arena *arena) {
    static const char extension[] = ".ncu-rep";
    const char *path = options->import;
    if (access(path, F_OK) == 0 || !cli_has_extension(path, extension)) return path;
    const char *bare = arena_substring(arena, path, strlen(path) - strlen(extension));
    return !bare || access(bare, F_OK) == 0 ? bare : path;
}
