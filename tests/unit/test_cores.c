#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cores.h"
#include "base/scratch.h"
#include "profiles.h"
#include "unit.h"

enum { MOST_FILES = 4 };

typedef struct File {
    const char *path, *text;
} File;

static void put(const char *root, File file) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, file.path);
    for (char *slash = path + strlen(root); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    write_file(path, file.text);
}

#define GROUPS "proc/self/cgroup"
#define TOP "sys/fs/cgroup/"

TEST(a_quota_counts_as_cores) {
    static const struct {
        uint32_t cores;
        File files[MOST_FILES];
    } rows[] = {
        {UINT32_MAX, {{0}}},
        {UINT32_MAX, {{GROUPS, "0::/\n"}, {TOP "cpu.max", "max 100000\n"}}},
        {2, {{GROUPS, "0::/\n"}, {TOP "cpu.max", "200000 100000\n"}}},
        {3, {{GROUPS, "0::/\n"}, {TOP "cpu.max", "250000 100000\n"}}},
        {1, {{GROUPS, "0::/\n"}, {TOP "cpu.max", "1000 100000\n"}}},
        {4,
         {{GROUPS, "0::/pod/job\n"},
          {TOP "pod/cpu.max", "400000 100000\n"},
          {TOP "pod/job/cpu.max", "800000 100000\n"},
          {TOP "other/cpu.max", "100000 100000\n"}}},
        {6,
         {{GROUPS, "3:cpuset:/\n2:cpu,cpuacct:/docker/unseen\n0::/\n"},
          {TOP "cpu/cpu.cfs_quota_us", "300000\n"},
          {TOP "cpu/cpu.cfs_period_us", "50000\n"}}},
        {UINT32_MAX,
         {{GROUPS, "1:cpu:/\n"},
          {TOP "cpu/cpu.cfs_quota_us", "-1\n"},
          {TOP "cpu/cpu.cfs_period_us", "100000\n"}}},
        {UINT32_MAX, {{GROUPS, "junk\n:\n0::/\n"}, {TOP "cpu.max", "100000 0\n"}}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Arena arena = {0};
        Error error;
        const char *root = scratch_create(&arena, &error);
        assert_non_null(root);
        for (size_t j = 0; j < MOST_FILES && rows[i].files[j].path; j++)
            put(root, rows[i].files[j]);
        const uint32_t cores = cores_of_quota(root);
        scratch_remove(root);
        arena_free(&arena);
        assert_int_equal(cores, rows[i].cores);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_quota_counts_as_cores)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
