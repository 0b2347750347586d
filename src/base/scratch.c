#include "base/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPEN_FOLDERS = 8 };

const char *scratch_create_in(const char *parent, Arena *arena, Error *error) {
    char absolute[PATH_MAX];
    char *folder =
        realpath(parent, absolute) ? arena_format(arena, "%s/waystation-XXXXXX", absolute) : NULL;
    if (folder && mkdtemp(folder)) return folder;
    error_format(error, ERROR_SYSTEM, "cannot make a temporary folder in %s: %s", parent,
                 strerror(errno));
    return NULL;
}

const char *scratch_create(Arena *arena, Error *error) {
    const char *wanted = getenv("TMPDIR");
    char parent[PATH_MAX];
    if (!wanted || !realpath(wanted, parent)) snprintf(parent, sizeof parent, P_tmpdir);
    const char *folder = scratch_create_in(parent, arena, error);
    if (!folder) error_append(error, "; set TMPDIR");
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void scratch_remove(const char *folder) {
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
