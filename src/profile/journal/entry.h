// One line of a journal: a part of a profile, with what it takes to put that in its place.
#pragma once

#include <sys/stat.h>

#include "profile/formats/schema.h"
#include "profile/journal/journal.h"

// How the first line starts, and each of the others.
#define JOURNAL_START "{\"journal\":"
#define ENTRY_START "{\"writer\":"
#define LAUNCH_START ",\"launch\":"

// Marks a journal that lost an entry. A full disk has no room for any other sign.
#define JOURNAL_INCOMPLETE_MODE S_IRUSR

typedef enum EntryKind {
    ENTRY_WRITER,
    ENTRY_KERNEL,
    ENTRY_LAUNCH,
    ENTRY_SKIPPED,
    ENTRY_AMENDMENT,
    ENTRY_MESSAGE,
    ENTRY_COMMAND,
    ENTRY_END,
    ENTRY_ACTIVITY,
    ENTRY_DEFECT,
    ENTRY_KIND_COUNT,
} EntryKind;

enum { CREATOR = 0 };  // The writer that made the journal.

typedef struct Entry {
    uint64_t writer;  // Tells one Journal's ids from those of others. It reaches no profile.
    EntryKind kind;
    uint32_t kernel_id, launch_id;  // The writer's.
    uint64_t start_cycle;
    Interval when;  // Of a launch.
    Tally lineage;  // The start time and the id of the writer's process, then its parent's...
    ProfileKernel kernel;
    uint64_t built;
    // With the arrays of its counts. From here on, a launch's entry is left out if it is the same
    // as that of its kernel's last, as in most loops.
    ProfileLaunch launch;
    AllocationRecords allocations;
    Label label;  // Or zeros.
    uint64_t skipped_cycles;
    MessageKind message_kind;
    Message message;
    const char *command;  // Or the name of a writer's process.
    uint32_t exit_status;
    Activity activity;
    Defect defect;  // Its buffer is the one of `allocations`.
} Entry;

extern const JsonType entry_schema;

// Of one that was read.
void entry_free(Entry *entry);
// Adds this process's lineage, as far as it can be found.
void lineage_find(Tally *lineage);
// Orders processes as journal_read does, whatever the host's timing was.
int lineage_compare(const Tally *a, const Tally *b);
