#include "device/settings.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/text.h"

// The file holds "name=value" for each member that is set, each ended by a NUL. Paths need not be
// valid text in any encoding, which rules out JSON.
typedef enum MemberType { MEMBER_TEXT, MEMBER_NUMBER, MEMBER_FLAG } MemberType;

typedef struct Member {
    const char *name;
    size_t offset;
    MemberType type;
} Member;

#define MEMBER(name)                                                 \
    {                                                                \
#name, offsetof(Settings, name),                                   \
            _Generic(((Settings *)0)->name, const char * : MEMBER_TEXT,    \
                     uint64_t : MEMBER_NUMBER, bool : MEMBER_FLAG) \
    }

static const Member members[] = {
    MEMBER(description),
    MEMBER(journal),
    MEMBER(spare_journal),
    MEMBER(error_stream),
    MEMBER(is_program),
    MEMBER(ptxas),
    MEMBER(cubin_cache),
    MEMBER(code),
    MEMBER(kernel_filter),
    MEMBER(name_base),
    MEMBER(invocations),
    MEMBER(streams),
    MEMBER(range_includes),
    MEMBER(range_excludes),
    MEMBER(awaits_profiler_start),
    MEMBER(skip_before_match),
    MEMBER(launch_skip),
    MEMBER(launch_count),
    MEMBER(max_instructions),
    MEMBER(registers),
    MEMBER(threads),
    MEMBER(checks),
    MEMBER(flush_caches),
    MEMBER(sample),
    MEMBER(times_repeats),
    MEMBER(show_progress),
    MEMBER(observe.analyze),
    MEMBER(observe.check_visibility),
    MEMBER(observe.explain),
    MEMBER(observe.target.line),
    MEMBER(observe.target.warp),
    MEMBER(observe.target.nth),
    MEMBER(observe.target.loads),
    MEMBER(observe.target.stores),
};

static void write_member(FILE *stream, const Member *member, const void *value) {
    if (member->type == MEMBER_TEXT) {
        const char *text = *(const char *const *)value;
        if (text) fprintf(stream, "%s=%s%c", member->name, text, '\0');
        return;
    }
    const unsigned long long number =
        member->type == MEMBER_FLAG ? *(const bool *)value : *(const uint64_t *)value;
    fprintf(stream, "%s=%llu%c", member->name, number, '\0');
}

bool settings_save(const Settings *settings, const char *path, Error *error) {
    FILE *stream = fopen(path, "we");
    if (!stream) return error_set(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
    for (size_t i = 0; i < COUNT_OF(members); i++)
        write_member(stream, &members[i], (const char *)settings + members[i].offset);
    const bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed)
        return error_set(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
    return true;
}

static bool read_value(const Member *member, const char *text, void *value, Arena *arena,
                       Error *error) {
    if (member->type == MEMBER_TEXT)
        return (*(const char **)value = arena_string(arena, text)) || error_no_memory(error);
    uint64_t number = 0;
    if (!text_to_u64(text, &number))
        return error_set(error, ERROR_INPUT, "'%s' is not a number", member->name);
    if (member->type == MEMBER_FLAG)
        *(bool *)value = number != 0;
    else
        *(uint64_t *)value = number;
    return true;
}

static bool read_entry(Settings *settings, const char *entry, Arena *arena, Error *error) {
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const size_t length = strlen(members[i].name);
        if (strncmp(entry, members[i].name, length) == 0 && entry[length] == '=')
            return read_value(&members[i], entry + length + 1, (char *)settings + members[i].offset,
                              arena, error);
    }
    return error_set(error, ERROR_INPUT, "not written by this version of Waystation");
}

static bool load(Settings *settings, const char *path, Arena *arena, Error *error) {
    size_t size = 0;
    char *bytes = file_read(path, 16 * MIB, &size, error);
    if (!bytes) return false;
    *settings = (Settings){0};
    bool ok = true;
    for (const char *entry = bytes; ok && entry < bytes + size; entry += strlen(entry) + 1)
        ok = read_entry(settings, entry, arena, error);
    free(bytes);
    return ok || error_prefix(error, "%s: ", path);
}

static char inherited_path[PATH_MAX], inherited_spare_path[PATH_MAX];

// Before main, which may clear its environment.
__attribute__((constructor)) static void inherit_paths(void) {
    const char *path = getenv(SETTINGS_VARIABLE), *spare = getenv(SPARE_SETTINGS_VARIABLE);
    if (path) snprintf(inherited_path, PATH_MAX, "%s", path);
    if (spare) snprintf(inherited_spare_path, PATH_MAX, "%s", spare);
}

bool settings_inherit(Settings *settings, Arena *arena, Error *error) {
    inherit_paths();  // Another library's constructor may call CUDA before ours has run.
    if (!*inherited_path)
        return error_set(error, ERROR_INPUT,
                         SETTINGS_VARIABLE " is not set: start the program with `waystation run`");
    if (access(inherited_path, F_OK) == 0 || errno != ENOENT)
        return load(settings, inherited_path, arena, error);
    struct stat spare;
    if (stat(inherited_spare_path, &spare) == 0 && S_ISREG(spare.st_mode))
        return load(settings, inherited_spare_path, arena, error);
    return error_set(error, ERROR_INPUT, "%s is gone: the run that started this program has ended",
                     inherited_path);
}

uint64_t settings_error_stream(void) {
    struct stat file;
    return fstat(STDERR_FILENO, &file) == 0 ? mix_bits(file.st_dev) + file.st_ino : 0;
}
