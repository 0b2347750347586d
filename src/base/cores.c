#include "base/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"

enum { MOST_FILE_BYTES = 64 << 10 };

// Where a version of control groups keeps the microseconds that a group may use in each period.
typedef struct Hierarchy {
    const char *mount, *quota_file;
    const char *period_file;  // NULL if the period follows the quota.
} Hierarchy;

static const Hierarchy version_1 = {"/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"};
static const Hierarchy version_2 = {"/sys/fs/cgroup", "cpu.max", NULL};

static char *read_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX) return NULL;
    size_t size = 0;
    Error ignored;
    return file_read(path, MOST_FILE_BYTES, &size, &ignored);
}

// A group with no limit says "max" or -1.
static uint32_t quota_of_group(const Hierarchy *hierarchy, const char *folder) {
    char *text = read_in(folder, hierarchy->quota_file), *rest = NULL;
    if (!text) return UINT32_MAX;
    char *apart = hierarchy->period_file ? read_in(folder, hierarchy->period_file) : NULL;
    const long long quota = strtoll(text, &rest, 10);
    const long long period = strtoll(apart ? apart : rest, NULL, 10);
    free(text);
    free(apart);
    if (quota <= 0 || period <= 0) return UINT32_MAX;
    return (uint32_t)min_u64((uint64_t)((quota - 1) / period + 1), UINT32_MAX);
}

// Every group above it binds too. A container may see only its own, at the top of the mount.
static uint32_t quota_along_path(const Hierarchy *hierarchy, const char *root, char *group) {
    uint32_t least = UINT32_MAX;
    for (;;) {
        char folder[PATH_MAX];
        if (snprintf(folder, sizeof folder, "%s%s%s", root, hierarchy->mount, group) < PATH_MAX)
            least = min_u32(least, quota_of_group(hierarchy, folder));
        char *last = strrchr(group, '/');
        if (!last) return least;
        *last = '\0';
    }
}

static const Hierarchy *hierarchy_of(char *controllers) {
    if (!*controllers) return &version_2;
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0) return &version_1;
    return NULL;
}

uint32_t cores_of_quota(const char *root) {
    char *memberships = read_in(root, "proc/self/cgroup");
    uint32_t least = UINT32_MAX;
    for (char *rest = memberships; rest;) {
        char *line = strsep(&rest, "\n");  // number:controllers:group
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        const Hierarchy *hierarchy = line ? hierarchy_of(controllers) : NULL;
        if (hierarchy) least = min_u32(least, quota_along_path(hierarchy, root, line));
    }
    free(memberships);
    return least;
}

unsigned cores_available(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
    return min_u32((uint32_t)CPU_COUNT(&allowed), cores_of_quota(""));
}
