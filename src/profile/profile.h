// What a run measured: the one thing behind every report, diff and saved file.
//
// Each launch keeps its own totals. Counts by instruction and by allocation are summed over the
// launches of a kernel, so that a profile grows little with the length of a run. Its names, source
// lines and messages are valid UTF-8 and hold no control characters.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/warp.h"
#include "gpu/gpu.h"
#include "profile/counts.h"
#include "profile/defect.h"
#include "profile/label.h"
#include "profile/site.h"

// An analysis's findings, as one JSON value that the profile carries without looking inside.
typedef struct Section {
    const char *name, *json;
    struct Section *next;
} Section;

typedef enum LaunchStatus {
    LAUNCH_COMPLETE,
    LAUNCH_FAULTED,  // Its counts go as far as the fault.
    LAUNCH_STOPPED,  // The same, by Ctrl-C or a limit.
    LAUNCH_STATUS_COUNT,
} LaunchStatus;

typedef struct LaunchShape {
    Dim3 grid, block;
    uint32_t registers;  // For a thread.
    uint32_t static_shared_bytes, dynamic_shared_bytes, local_bytes;
} LaunchShape;

static inline bool shape_is_whole(const LaunchShape *shape) {
    const Dim3 grid = shape->grid, block = shape->block;
    return grid.x && grid.y && grid.z && block.x && block.y && block.z;
}

// The members of LaunchCounts that are single numbers. The second says how launches combine.
#define LAUNCH_FIGURES(X)        \
    X(start_cycle, FIRST)        \
    X(cycles, SUM)               \
    X(overhead_cycles, SUM)      \
    X(warp_cycles, SUM)          \
    X(active_cycles, SUM)        \
    X(read_cycles, SUM)          \
    X(blocks_per_sm, FIRST)      \
    X(carveout_bytes, FIRST)     \
    X(dirty_bytes_before, FIRST) \
    X(dirty_bytes_after, LAST)

// A place on the timeline, whose cycles include the host's calls and the gaps between work.
typedef struct Interval {
    uint64_t stream;  // 0 is the legacy default stream. Others are numbered as they were made.
    uint64_t start, end;
} Interval;

// Measured with CUDA 13: the driver has streams of its own before the program's.
static inline uint64_t stream_number_in_ncu(uint64_t stream) { return stream ? stream + 12 : 7; }

typedef enum ActivityKind {
    ACTIVITY_UPLOAD,    // A copy to the device,
    ACTIVITY_DOWNLOAD,  // from it,
    ACTIVITY_MOVE,      // or within it.
    ACTIVITY_FILL,
    ACTIVITY_MIGRATION,  // A prefetch of managed memory.
    ACTIVITY_HOST_FUNCTION,
    ACTIVITY_RANGE,  // Of NVTX. Its stream is the number of a host thread.
    ACTIVITY_KIND_COUNT,
} ActivityKind;

// Whatever is on the timeline, other than a launch.
typedef struct Activity {
    ActivityKind kind;
    Interval when;
    uint64_t bytes;
    const char *name;  // Of a range.
} Activity;

// A launch that went through the model.
typedef struct ProfileLaunch {
    uint32_t id;      // Its index in Profile.launches, which is ncu's "ID".
    uint32_t kernel;  // Index in Profile.kernels.
    LaunchStatus status;
    LaunchShape shape;
    Interval when;  // Zeros in a profile of Waystation 0.1.
    // Its arrays are empty: they are in the kernel.
    LaunchCounts counts;
    // Of its DRAM writes, the sectors that an earlier launch, or a copy or memset, left dirty.
    uint64_t inherited_sectors, copied_sectors;
    uint32_t inherited_from;  // The kernel that left the most, if there are inherited sectors.
    // If it was sampled, the blocks that were timed; its counts are then estimates. Else 0.
    uint64_t sampled_blocks;
    uint64_t reused;    // 1 if its counts are those of an earlier launch. In a sum, how many were.
    uint32_t label;     // Its place in Profile.labels, counted from 1, or 0.
    uint32_t process;   // Likewise in Profile.processes.
    Section *sections;  // The first of a list, or NULL.
} ProfileLaunch;

#define NO_LAUNCH UINT32_MAX

// How a profile holds a launch. profile_launch gives it back.
typedef struct PackedLaunch {
    uint32_t kernel, next_of_kernel;  // The second is an id, or NO_LAUNCH.
    const uint8_t *changes;
} PackedLaunch;

// Device memory as one kernel knows it. Allocations that it knows by one name are one buffer.
typedef struct Buffer {
    const char *name;  // As in "out", "parameter 2", "table" or "main.cu:41".
    uint64_t bytes;    // Of the largest.
} Buffer;

// Sectors that one store dirtied and that went to DRAM, during its own launch or after it.
typedef struct Dirtied {
    uint64_t own_sectors, later_sectors;
} Dirtied;

typedef VEC(uint64_t) Tally;

// Which of a kernel's code ran. It is unknown for a trace, and in a profile of Waystation 0.1.
// No code runs for a stand-in, which takes the place of a closed library's kernel.
typedef enum CodeKind { RAN_UNKNOWN, RAN_PTX, RAN_SASS, RAN_STAND_IN, CODE_KIND_COUNT } CodeKind;

typedef struct KernelCode {
    uint32_t kind;         // CodeKind.
    uint32_t arch;         // Of machine code: 86 for sm_86.
    const char *fallback;  // Why PTX ran, unless that was asked for. Else NULL or empty.
} KernelCode;

typedef struct ProfileKernel {
    const char *symbol;  // As in the code.
    const char *name;    // Demangled, as ncu spells it.
    KernelCode code;
    const Site *sites;
    uint32_t site_count;
    uint64_t skipped_launches;  // That ran without the model.
    uint64_t skipped_cycles;    // The estimate by which they moved the clock on.

    // The rest is summed over the kernel's launches.
    VEC(Buffer) buffers;  // The first stands for no allocation, and has an empty name.
    VEC(CountRow) rows;   // By site and then `allocation`, which is an index in `buffers`.
    Dirtied *dirtied;     // One for each site.
    Tally slice_sectors, controller_sectors;
} ProfileKernel;

typedef struct SourceLine {
    uint32_t number;
    const char *text;
} SourceLine;

// The lines that sites name, and those around them, in rising order.
typedef struct SourceFile {
    const char *path;
    VEC(SourceLine) lines;
} SourceFile;

// What Waystation had to say about a run, the gravest first. All but a warning fail a gate.
typedef enum MessageKind {
    MESSAGE_PROBLEM,    // A fault, or a refusal of what a GPU might have done. The run fails.
    MESSAGE_REJECTION,  // A launch or a call that a GPU would have failed too.
    MESSAGE_OMISSION,   // Work that was cut short, or is missing from the counts.
    MESSAGE_WARNING,
    MESSAGE_KIND_COUNT,
} MessageKind;

typedef struct Message {
    const char *text;
    uint64_t count;  // Of times that it happened.
    bool shown;      // It has reached the standard error of this command. This is not saved.
} Message;

typedef VEC(Message) Messages;

// Zero-initialise one to start it.
typedef struct Profile {
    const char *command;      // For people to read.
    const char *gpu;          // Its name.
    const char *description;  // As gpu_write gave it.
    Gpu *parsed;              // From that, or NULL: see profile_gpu.
    double clock_mhz;
    uint32_t sm_count, sm_warps;  // How many SMs, and the most warps that one holds.
    uint32_t tlb_entries, tlb_miss_cycles;
    bool flushed;                // Caches were flushed before each launch.
    VEC(ProfileKernel) kernels;  // In the order of their first launches.
    VEC(PackedLaunch) launches;
    VEC(Activity) activities;  // By their ends.
    Map series;                // From a kernel to what its launches are packed against.
    VEC(Label) labels;
    VEC(const char *) processes;  // The names of those that have launches.
    VEC(SourceFile) sources;
    Messages messages[MESSAGE_KIND_COUNT];
    uint32_t checks;  // That were asked for, a bit for each Check.
    VEC(Defect) defects;
    uint32_t exit_status;  // The program's, as a shell gives it.
    uint32_t abrupt_ends;  // Of processes that launched kernels, then crashed, were killed or left
                           // without exit(). That may be no failure: pools end their workers so.
    Arena arena;
} Profile;

void profile_free(Profile *profile);
void kernel_free(ProfileKernel *kernel);

// All zeros if its description cannot be read.
const Gpu *profile_gpu(const Profile *profile);

// These two are false when memory runs out. The launch's sections must last as long as the profile.
bool profile_add_launch(Profile *profile, const ProfileLaunch *launch);
// Adds a message, as one printable line, or counts it again.
bool profile_tell(Profile *profile, MessageKind kind, const char *text, bool shown);

static inline bool profile_is_only_checked(const Profile *profile) {
    return profile->checks && profile->launches.count == 0;
}
// Whether the kernel and the sites that it names are there.
bool profile_fits_defect(const Profile *profile, const Defect *defect);
// Adds one that fits, with copies of its texts, or counts it again. False when memory runs out.
bool profile_add_defect(Profile *profile, Defect defect);

ProfileLaunch profile_launch(const Profile *profile, size_t id);
// Takes a launch's `label`. For 0 it gives one that says nothing.
const Label *profile_label(const Profile *profile, uint32_t number);

// These run the next statement with `launch` pointing to each in turn, which lasts for that turn.
#define FOR_EACH_LAUNCH(launch, profile) FOR_EACH_LAUNCH_OF (launch, profile, NULL)
#define FOR_EACH_LAUNCH_OF(launch, profile, kernel)                                          \
    for (const ProfileLaunch *launch = launches_start(profile, kernel, &(ProfileLaunch){0}); \
         (launch); (launch) = launches_next(profile, kernel, launch))
const ProfileLaunch *launches_start(const Profile *profile, const ProfileKernel *kernel,
                                    ProfileLaunch *launch);
const ProfileLaunch *launches_next(const Profile *profile, const ProfileKernel *kernel,
                                   const ProfileLaunch *launch);

// True if the counts are not those of a whole, successful run, and so must not pass a gate. `why`
// then gets the gravest cause, as in "the program exited with status 1".
bool profile_flaw(const Profile *profile, Error *why);

// By how much launches that ran without the model moved the clock on, which is an estimate.
uint64_t profile_skipped_cycles(const Profile *profile);

// From the start of the first launch to the end of the last, or zeros if they have no times.
Interval profile_launch_span(const Profile *profile);

// The first line of the kernel's own source, or NULL without line information.
const SourcePlace *kernel_first_place(const ProfileKernel *kernel);
// The JSON text of a launch's section, or NULL.
const char *launch_section(const ProfileLaunch *launch, const char *name);
// The text of a source line, or NULL if its file could not be read.
const char *profile_source_line(const Profile *profile, const char *path, uint32_t line);

// Adds the counts and times of a launch to `sum`, which starts as zeros.
void launch_accumulate(ProfileLaunch *sum, const ProfileLaunch *launch);

// The keys of counters, stations and statuses in a saved profile.
extern const char *const counter_names[COUNTER_COUNT];
extern const char *const station_names[STATION_COUNT];
extern const char *const launch_status_names[LAUNCH_STATUS_COUNT];
// What reports call a message of each kind, as in "Rejected".
extern const char *const message_titles[MESSAGE_KIND_COUNT];

// Sums of the counters of one launch or row that several reports show.
uint64_t counts_l1_requests(const uint64_t *counts);  // Of global, local and texture memory.
uint64_t counts_l1_sectors(const uint64_t *counts);
uint64_t counts_l1_hits(const uint64_t *counts);
uint64_t counts_shared_requests(const uint64_t *counts);
uint64_t counts_shared_wavefronts(const uint64_t *counts);
uint64_t counts_shared_conflicts(const uint64_t *counts);
uint64_t counts_ideal_wavefronts(const uint64_t *counts);
uint64_t counts_l2_requests(const uint64_t *counts);  // These three leave out the fabric's.
uint64_t counts_l2_sectors(const uint64_t *counts);
uint64_t counts_l2_hits(const uint64_t *counts);
