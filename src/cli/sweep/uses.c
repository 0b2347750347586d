#include "cli/sweep/uses.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"
#include "cli/sweep/watcher/watcher.h"

enum { LARGEST_LOG = 1 << 30 };

static bool failed_on(const char *path, Error *error) {
    return error_set(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
}

bool uses_prepare(const char *scratch, Error *error) {
    if (strlen(scratch) > LONGEST_SCRATCH)
        return error_set(error, ERROR_INPUT,
                         "TMPDIR is too long; a sweep's folder in it may have %d bytes",
                         LONGEST_SCRATCH);
    char claims[PATH_MAX];
    snprintf(claims, sizeof claims, "%s/" WATCH_CLAIMS, scratch);
    return mkdir(claims, S_IRWXU) == 0 ? uses_preload(scratch, error) : failed_on(claims, error);
}

bool uses_preload(const char *scratch, Error *error) {
    char library[PATH_MAX], link[PATH_MAX];
    snprintf(link, sizeof link, "%s/libwatcher.so", scratch);
    if (!cli_find_installed("lib/waystation/libwatcher.so", library, error)) return false;
    // The loader's list has no way to escape these.
    const bool listable = !strpbrk(library, " :$");
    if (!listable && symlink(library, link) != 0 && errno != EEXIST) return failed_on(link, error);
    const char *others = getenv("LD_PRELOAD");
    char *list = NULL;
    if (asprintf(&list, "%s:%s", others ? others : "", listable ? library : link) < 0)
        return error_no_memory(error);
    const bool set = setenv("LD_PRELOAD", list, 1) == 0;
    free(list);
    return set || error_no_memory(error);
}

void uses_stop_watching(void) {
    const char *list = getenv("LD_PRELOAD"), *own = list ? strrchr(list, ':') : NULL;
    char *others = own ? strndup(list, (size_t)(own - list)) : NULL;
    if (others && *others) setenv("LD_PRELOAD", others, 1);
    if (others && !*others) unsetenv("LD_PRELOAD");
    free(others);
    unsetenv(WATCH_VARIABLE);
}

bool uses_watch(const char *folder, Error *error) {
    char log[PATH_MAX];
    snprintf(log, sizeof log, "%s/" WATCH_LOG, folder);
    const int descriptor = mkdir(folder, S_IRWXU) == 0 ? creat(log, S_IRUSR | S_IWUSR) : -1;
    if (descriptor < 0) return failed_on(log, error);
    close(descriptor);
    return setenv(WATCH_VARIABLE, folder, 1) == 0 || error_no_memory(error);
}

void uses_release(const char *scratch, const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WATCH_CLAIMS, scratch);
    DIR *claims = opendir(path);
    if (!claims) return;
    for (const struct dirent *claim; (claim = readdir(claims));) {
        const ssize_t length = readlinkat(dirfd(claims), claim->d_name, path, sizeof path);
        if (length == (ssize_t)strlen(folder) && memcmp(path, folder, (size_t)length) == 0)
            unlinkat(dirfd(claims), claim->d_name, 0);
    }
    closedir(claims);
}

// Steps to the next entry of a log that ends with a NUL, and returns its path.
static const char *next_use(const char **at, const char *end, Use *use) {
    if (end - *at <= (ptrdiff_t)sizeof *use) return NULL;
    memcpy(use, *at, sizeof *use);
    const char *path = *at + sizeof *use;
    *at = path + strlen(path) + 1;
    return path;
}

// What a log says of each key.
enum { WRITTEN_SO_FAR = 1, WRITTEN_EVER = 2 };

// Another host has its own copy of a system's files, with other times.
static bool is_untouched(const Uses *uses, const char *path) {
    struct stat status;
    return uses->elsewhere_since && stat(path, &status) == 0 &&
           status.st_ctime < uses->elsewhere_since;
}

static bool add_use(Uses *uses, Use use, const char *path, uint64_t *history) {
    if (use.kind == USE_WAIT) uses->awaited = path;
    if (use.kind == USE_OVERLAP) uses->disturbed = path;
    if (use.kind == USE_WRITE) *history |= WRITTEN_SO_FAR;
    if (use.kind > USE_WRITE || uses_knows(uses, path)) return true;
    if (!name_map_insert(&uses->known, path, strlen(path))) return false;
    const uint64_t now = file_stamp(path);
    if (use.stamp ? !now : *history & WRITTEN_EVER) return true;
    if (*history & WRITTEN_SO_FAR) return true;
    if (use.stamp != now && is_untouched(uses, path)) use.stamp = now;
    if (use.kind == USE_READ && use.stamp && use.stamp != now) uses->disturbed = path;
    return vec_push(&uses->inputs, (Stamped){path, use.stamp});
}

static bool add_log(Uses *uses, const char *scratch, const char *log, const char *end,
                    Map *histories) {
    Use use;
    for (const char *at = log; next_use(&at, end, &use);) {
        uint64_t *history = map_insert(histories, use.key);
        if (!history) return false;
        if (use.kind == USE_WRITE || use.kind == USE_UPDATE) *history = WRITTEN_EVER;
    }
    for (const char *at = log, *path; (path = next_use(&at, end, &use));)
        if (strncmp(path, scratch, strlen(scratch)) != 0 &&
            !add_use(uses, use, path, map_find(histories, use.key)))
            return false;
    return true;
}

bool uses_read(Uses *uses, const char *scratch, const char *folder, Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WATCH_LOG, folder);
    size_t size = 0;
    char *text = file_read(path, LARGEST_LOG, &size, error);
    if (!text) return false;
    const char *log = arena_copy(&uses->arena, text, size + 1);
    free(text);
    Map histories = {0};
    const bool added = log && add_log(uses, scratch, log, log + size, &histories);
    map_free(&histories);
    return added || error_no_memory(error);
}

bool uses_knows(const Uses *uses, const char *path) {
    return name_map_find(&uses->known, path, strlen(path)) != NULL;
}

void uses_free(Uses *uses) {
    vec_free(&uses->inputs);
    name_map_free(&uses->known);
    arena_free(&uses->arena);
}
