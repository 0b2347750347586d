// How a running program hands its counts to the command that started it.
//
// The first line holds an empty profile. Any number of processes then append lines of the profile's
// own JSON, each in one write, so whatever finished before a crash is there afterwards. It is for
// one build of Waystation, and is removed once its results are safe.
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

#define JOURNAL_NAME "journal"  // In the folder of a run.

typedef struct Journal Journal;

// Calls on one Journal must not overlap, and its paths must outlive it. `empty` describes the run.
Journal *journal_create(const char *path, const Profile *empty, Error *error);
// Another way to the creator's journal, which works even if its file has been removed.
const char *journal_spare_path(const Journal *journal);
// `spare_path` may be NULL.
Journal *journal_open(const char *path, const char *spare_path, Error *error);
void journal_close(Journal *journal);

// Whether the creator, another process, has closed it or died.
bool journal_is_abandoned(Journal *journal);
typedef VEC(pid_t) ProcessIds;
// Adds the other processes that have it open. One that is out of reach has an id below 1.
void journal_find_users(Journal *journal, ProcessIds *users);
uint64_t journal_bytes(Journal *journal);

typedef struct KernelRecord {
    uint32_t id;         // Any number that no other kernel of this Journal has.
    const char *symbol;  // As in the code.
    const Site *sites;
    uint32_t site_count;
    uint64_t built;  // When its code was, as source_time gives it. 0 if that is not known.
    KernelCode code;
} KernelRecord;

// One allocation that a launch's rows name.
typedef struct AllocationRecord {
    uint32_t id;
    uint64_t bytes;
    uint32_t parameter;  // The first that points into it, counted from 1, or 0.
    const char *name;    // A variable's name, or the allocating line, as in "main.cu:41". Or NULL.
} AllocationRecord;

typedef VEC(AllocationRecord) AllocationRecords;

typedef struct LaunchRecord {
    uint32_t id;      // As in LaunchControl. They count up from 0 as launches start.
    uint32_t kernel;  // A KernelRecord's id.
    LaunchStatus status;
    LaunchShape shape;
    Interval when;
    const LaunchCounts *counts;
    uint64_t sampled_blocks;  // As in ProfileLaunch.
    bool is_reused;
    AllocationRecords allocations;
    Section *sections;
    const Label *label;  // Or NULL.
} LaunchRecord;

// A kernel is added before the first record of one of its launches, and again if it gains sites.
bool journal_add_kernel(Journal *journal, const KernelRecord *kernel, Error *error);
bool journal_add_launch(Journal *journal, const LaunchRecord *launch, Error *error);
// Replaces a section of a launch that has been added.
bool journal_amend_section(Journal *journal, uint32_t launch_id, Section section, Error *error);
// A launch that ran without the model, and moved the clock on by `cycles`.
bool journal_add_skipped(Journal *journal, uint32_t kernel, uint64_t cycles, Error *error);
bool journal_add_activity(Journal *journal, const Activity *activity, Error *error);
// `kernel` is a KernelRecord's id. The defect's buffer is named after `buffer`, unless its id is 0.
bool journal_add_defect(Journal *journal, uint32_t kernel, const Defect *defect,
                        AllocationRecord buffer, Error *error);
// `shown` is as in Message.
bool journal_add_message(Journal *journal, MessageKind kind, const char *text, bool shown,
                         Error *error);
bool journal_add_command(Journal *journal, const char *command, Error *error);
// From the creator, the run's status. From any other writer, its process's failure, or 0 to say
// that it has finished with the GPU.
bool journal_add_end(Journal *journal, uint32_t exit_status, Error *error);

// Fills in a new profile, with the text of its source lines. A source file that is not where its
// kernel says is sought in `source_folder`, unless that is NULL. Processes come whole, in the order
// in which they were started, and each after those that it started itself.
bool journal_read(const char *path, const char *source_folder, Profile *profile, Error *error);
// The same for a journal that a run left behind. If it has no end, the profile says so.
bool journal_recover(const char *path, Profile *profile, Error *error);
// Whether text starts as a journal does.
bool journal_starts(const char *text, size_t length);
