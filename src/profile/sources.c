#include "profile/sources.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/printable.h"
#include "profile/demangle.h"
#include "profile/signature.h"

enum {
    LARGEST_SOURCE = 16 << 20,
    LONGEST_LINE = 1000,
    CONTEXT_LINES = 4,
    SIGNATURE_LINES = 60,  // How far above a kernel's first instruction its name is sought.
};

typedef struct SourceText {
    const char *path;  // The profile's copy.
    char *text;
    VEC(const char *) starts;  // Of each line, and then the end of the text.
    bool *wanted;              // By line, from 0.
    uint64_t time;
    bool is_newer;  // Than code that names it.
} SourceText;

bool source_is_library(const char *path) {
    static const char *const marks[] = {
        "/bin/../",        "-linux/include/", "/cuda/include/", "/include/crt/", "/usr/include/",
        "/site-packages/", "/dist-packages/", "/include/cccl/", "/nvidia/cu13/",
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(path, marks[i])) return true;
    return false;
}

bool source_declares_shared(const char *line) {
    const size_t length = strcspn(line, "\n");
    return memmem(line, length, "__shared__", strlen("__shared__")) ||
           memmem(line, length, "shared.array", strlen("shared.array"));
}

uint64_t source_time(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || status.st_mtim.tv_sec < 0) return 0;
    return ((uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec) &
           INT64_MAX;
}

void sources_free(Sources *sources) {
    VEC_FOR_EACH (file, &sources->files) {
        free(file->text);
        vec_free(&file->starts);
    }
    vec_free(&sources->files);
    name_map_free(&sources->index);
    arena_free(&sources->arena);
}

static size_t line_count(const SourceText *file) {
    return file->starts.count ? file->starts.count - 1 : 0;
}

// A pipe or a device could keep us waiting for ever.
static char *read_regular_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    size_t size = 0;
    Error ignored;
    return file_read(path, LARGEST_SOURCE, &size, &ignored);
}

static bool load(Sources *sources, SourceText *file, const char *path) {
    file->text = read_regular_file(path);
    file->time = source_time(path);
    if (!file->text && sources->folder) {
        char moved[PATH_MAX];
        snprintf(moved, sizeof moved, "%s/%s", sources->folder, basename(path));
        file->text = read_regular_file(moved);
        file->time = source_time(moved);
    }
    if (!file->text) return true;
    const char *start = file->text + byte_order_mark(file->text, strlen(file->text));
    while (*start) {
        if (!vec_push(&file->starts, start)) return false;
        start = strchrnul(start, '\n');
        start += *start == '\n';
    }
    file->wanted = arena_new(&sources->arena, bool, file->starts.count);
    return file->wanted && vec_push(&file->starts, start);
}

static SourceText *find_or_load(Sources *sources, Profile *profile, const char *path) {
    const size_t length = strlen(path);
    const uint64_t *known = name_map_find(&sources->index, path, length);
    if (known) return &sources->files.items[*known];
    const SourceText fresh = {.path = printable_string(&profile->arena, path)};
    const char *key = arena_string(&sources->arena, path);
    if (!fresh.path || !key || !vec_push(&sources->files, fresh)) return NULL;
    uint64_t *slot = name_map_insert(&sources->index, key, length);
    if (!slot) return NULL;
    *slot = sources->files.count - 1;
    return load(sources, &vec_last(&sources->files), path) ? &vec_last(&sources->files) : NULL;
}

const char *sources_mark(Sources *sources, Profile *profile, const char *path, uint32_t line,
                         uint64_t built) {
    SourceText *file = find_or_load(sources, profile, path);
    if (!file) return NULL;
    file->is_newer |= built && file->time > built;
    const size_t end = line ? min_u64((uint64_t)line + CONTEXT_LINES, line_count(file)) : 0;
    for (size_t i = line > CONTEXT_LINES ? line - CONTEXT_LINES - 1 : 0; i < end; i++)
        file->wanted[i] = true;
    return file->path;
}

static bool store_lines(const SourceText *file, SourceFile *stored, Arena *arena) {
    const bool is_library = source_is_library(file->path);
    for (size_t i = 0; i < line_count(file); i++) {
        if (!file->wanted[i] && (is_library || !source_declares_shared(file->starts.items[i])))
            continue;
        const char *start = file->starts.items[i], *end = file->starts.items[i + 1];
        while (end > start && strchr(" \t\r\n", end[-1])) end--;
        const size_t length = min_u64((size_t)(end - start), LONGEST_LINE);
        const SourceLine line = {(uint32_t)i + 1, printable_substring(arena, start, length)};
        if (!line.text || !vec_push(&stored->lines, line)) return false;
    }
    return true;
}

static bool warn_if_newer(const SourceText *file, Profile *profile) {
    if (!file->is_newer || source_is_library(file->path)) return true;
    Error warning;
    error_format(&warning, ERROR_NONE,
                 "%s has changed since the program was built, so the wrong lines may be shown",
                 file->path);
    return profile_tell(profile, MESSAGE_WARNING, warning.message, false);
}

bool sources_store(const Sources *sources, Profile *profile) {
    VEC_FOR_EACH (file, &sources->files) {
        if (!vec_push(&profile->sources, (SourceFile){.path = file->path}) ||
            !store_lines(file, &vec_last(&profile->sources), &profile->arena) ||
            !warn_if_newer(file, profile))
            return false;
    }
    return true;
}

bool sources_parameters(Sources *sources, const ProfileKernel *kernel, ParameterNames *parameters) {
    *parameters = (ParameterNames){0};
    const SourcePlace *place = kernel_first_place(kernel);
    if (!place) return true;
    const char *function = demangle(&sources->arena, kernel->symbol, NAME_FUNCTION);
    if (!function) return false;
    VEC_FOR_EACH (file, &sources->files) {
        if (file->path != place->file || place->line > line_count(file)) continue;
        const char *extension = strrchr(file->path, '.');
        parameters->only_leading = extension && strcmp(extension, ".py") == 0;
        const size_t top = place->line > SIGNATURE_LINES ? place->line - SIGNATURE_LINES : 0;
        const char *list =
            signature_find(file->starts.items[top], file->starts.items[place->line], function);
        if (!list) return true;
        parameters->names = signature_names(&sources->arena, list, &parameters->count);
        return parameters->names != NULL;
    }
    return true;
}
