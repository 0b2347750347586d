#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "cli/cli.h"
#include "cli/process.h"
#include "cli/sweep/sweep.h"
#include "cli/sweep/watcher/watcher.h"

enum { MOST_POINTS = 10000, MOST_AXES = 32 };

static bool add_axis(Sweep *sweep, const char *key, const char *values, Error *error) {
    if (sweep->axes.count == MOST_AXES)
        return error_set(error, ERROR_INPUT, "a sweep takes at most %d values of --with",
                         MOST_AXES - 1);
    if (!vec_push(&sweep->axes, (Axis){.key = key})) return error_no_memory(error);
    Axis *axis = &vec_last(&sweep->axes);
    for (const char *at = values; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        at += strspn(at, " ");
        const char *value = arena_substring(&sweep->arena, at, strcspn(at, ","));
        if (!value || !vec_push(&axis->values, value)) return error_no_memory(error);
        if (!*value)
            return error_set(error, ERROR_INPUT, "the list '%s' has an empty value", values);
    }
    return true;
}

bool sweep_plan(Sweep *sweep, Error *error) {
    if (sweep->options.gpu && !add_axis(sweep, NULL, sweep->options.gpu, error)) return false;
    for (size_t i = 0; i < sweep->options.overrides.count; i++) {
        const char *override = sweep->options.overrides.items[i], *equals = strchr(override, '=');
        if (!equals)
            return error_set(error, ERROR_INPUT, "--with takes KEY=VALUE,VALUE..., not '%s'",
                             override);
        const char *key = arena_substring(&sweep->arena, override, (size_t)(equals - override));
        if (!key) return error_no_memory(error);
        VEC_FOR_EACH (axis, &sweep->axes)
            if (axis->key && strcasecmp(axis->key, key) == 0)
                return error_set(error, ERROR_INPUT,
                                 "%s is given twice; join its values with commas", key);
        if (!add_axis(sweep, key, equals + 1, error)) return false;
    }
    size_t count = 1;
    VEC_FOR_EACH (axis, &sweep->axes) count = min_u64(count * axis->values.count, MOST_POINTS + 1);
    if (count > MOST_POINTS)
        return error_set(error, ERROR_INPUT, "a sweep has at most %d points", MOST_POINTS);
    while (sweep->points.count < count)
        if (!vec_push(&sweep->points, (Point){0})) return error_no_memory(error);
    return true;
}

const char *sweep_value(const Sweep *sweep, size_t point, size_t axis) {
    for (size_t later = axis + 1; later < sweep->axes.count; later++)
        point /= sweep->axes.items[later].values.count;
    return sweep->axes.items[axis].values.items[point % sweep->axes.items[axis].values.count];
}

bool sweep_options(Sweep *sweep, size_t point, SessionOptions *options) {
    *options = sweep->options;
    options->overrides.count = 0;
    for (size_t i = 0; i < sweep->axes.count; i++) {
        const char *key = sweep->axes.items[i].key, *value = sweep_value(sweep, point, i);
        const char *text = key ? arena_format(&sweep->arena, "%s=%s", key, value) : value;
        if (!text) return false;
        *(key ? &options->overrides.items[options->overrides.count++] : &options->gpu) = text;
    }
    return true;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return mix_bits(hash + (text ? hash_bytes(text, strlen(text)) : 1));
}

// The cache of cubins changes no result, but the tool that fills it does.
static uint64_t hash_code(const Sweep *sweep) {
    Arena arena = {0};
    Settings settings = {0};
    session_choose_code(&sweep->options, &settings, &arena);
    const uint64_t tool = settings.ptxas ? file_stamp(settings.ptxas) : 0;
    const uint64_t hash = hash_text(mix_bits(settings.code) + tool, settings.ptxas);
    arena_free(&arena);
    return hash;
}

static uint64_t hash_run(const Sweep *sweep) {
    const Settings *settings = &sweep->options.settings;
    const uint64_t numbers[] = {settings->launch_skip,
                                settings->launch_count,
                                settings->max_instructions,
                                settings->registers,
                                settings->sample,
                                sweep->options.reuse == REUSE_OFF,
                                sweep->options.cache_control == CACHE_FLUSH_ALL,
                                hash_code(sweep)};
    uint64_t hash =
        hash_text(hash_bytes((const char *)numbers, sizeof numbers), WAYSTATION_VERSION);
    hash = hash_text(hash_text(hash, settings->kernel_filter), sweep->options.nvcc_flags);
    if (sweep->options.is_replay)
        hash = hash_text(mix_bits(hash + sweep->replay.format) + sweep->replay.loads_in_flight,
                         sweep->replay.source);
    for (char *const *word = sweep->command; *word; word++) hash = hash_text(hash, *word);
    char found[PATH_MAX];
    if (process_find(sweep->command[0], found)) hash = hash_text(hash, found);
    return hash_text(hash, sweep->directory);
}

void point_fail(Sweep *sweep, Point *point, const char *format, ...) {
    char text[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *copy = arena_string(&sweep->arena, text);
    point->failure = copy ? copy : "out of memory";
}

static bool name_files(Sweep *sweep, Point *point, unsigned long long hash) {
    point->profile = arena_format(&sweep->arena, "%s/%016llx.json", sweep->folder, hash);
    point->log = arena_format(&sweep->arena, "%s/%016llx.log", sweep->folder, hash);
    point->list = arena_format(&sweep->arena, "%s/%016llx.inputs", sweep->folder, hash);
    return point->profile && point->log && point->list;
}

static bool survey_point(Sweep *sweep, size_t index, uint64_t run, Error *error) {
    Point *point = &sweep->points.items[index];
    SessionOptions options;
    if (!sweep_options(sweep, index, &options)) return error_no_memory(error);
    Gpu *gpu = session_load_gpu(&options, error);
    if (!gpu) return false;
    Arena arena = {0};
    const char *description = session_describe(gpu, &arena);
    const bool named = description && name_files(sweep, point, hash_text(run, description));
    point->arch = gpu->chip.arch;
    gpu_free(gpu);
    arena_free(&arena);
    return named || error_no_memory(error);
}

bool sweep_survey(Sweep *sweep, Error *error) {
    const uint64_t run = hash_run(sweep);
    size_t possible = 0, stale = 0;
    Error why;
    for (size_t i = 0; i < sweep->points.count; i++) {
        Point *point = &sweep->points.items[i];
        if (!survey_point(sweep, i, run, error)) {
            point_fail(sweep, point, "%s", error->message);
            continue;
        }
        possible++;
        if (access(point->profile, R_OK) != 0 || access(point->list, F_OK) != 0) continue;
        point->done = kept_is_current(sweep, point, &why);
        stale += !point->done;
    }
    if (stale > 0) cli_note("running %zu of the kept points again, since %s", stale, why.message);
    return possible > 0;
}

void sweep_add_inputs(const Sweep *sweep, Files *files) {
    if (sweep->options.is_replay)
        replay_add_inputs(&sweep->replay, sweep->command[0], files);
    else
        files_add_command(files, sweep->command, sweep->options.nvcc_flags);
}

void sweep_note_input(Sweep *sweep, Stamped file) {
    sweep->table_is_input |=
        sweep->table_file && file.stamp && files_are_same(sweep->table_file, file.name);
}

void sweep_free(Sweep *sweep) {
    VEC_FOR_EACH (axis, &sweep->axes) vec_free(&axis->values);
    vec_free(&sweep->axes);
    vec_free(&sweep->points);
    vec_free(&sweep->variables);
    vec_free(&sweep->named_files);
    input_close(&sweep->input);
    arena_free(&sweep->arena);
}
