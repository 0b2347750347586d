// One use of a simulated GPU, from the options that choose it to the profile that it leaves.
#pragma once

#include <limits.h>

#include "cli/files.h"
#include "cli/options.h"
#include "device/settings.h"
#include "gpu/gpu.h"
#include "profile/journal/journal.h"

typedef enum CacheControl { CACHE_UNSET, CACHE_FLUSH_ALL, CACHE_KEEP } CacheControl;
typedef enum ReuseChoice { REUSE_UNSET, REUSE_ON, REUSE_OFF } ReuseChoice;
typedef enum LeakCheck { LEAK_CHECK_UNSET, LEAK_CHECK_FULL, LEAK_CHECK_NO } LeakCheck;

// Zero-initialise one, and let the tables below fill it in.
typedef struct SessionOptions {
    const char *gpu;
    TextList overrides;
    unsigned cache_control;  // CacheControl.
    unsigned reuse;          // ReuseChoice.
    TextList checks;
    unsigned leak_check;  // LeakCheck.
    bool is_replay;
    bool needs_checks;  // For --sarif.
    unsigned code;      // CodeChoice.
    const char *nvcc_flags;
    Settings settings;  // session_open supplies the description and the journal.
} SessionOptions;

extern const Option gpu_options[];        // --gpu and --with.
extern const Option model_options[];      // --threads and the like, for whatever simulates.
extern const Option analysis_options[];   // --analyze and the checks.
extern const Option selection_options[];  // -k, -s and -c.
extern const Option code_options[];       // --code.
extern const Option program_options[];    // For whole programs.

// The files that the options name.
void session_add_inputs(const SessionOptions *options, Files *files);
Gpu *session_load_gpu(const SessionOptions *options, Error *error);
// Fills in which code is to run, and what makes it.
void session_choose_code(const SessionOptions *options, Settings *settings, Arena *arena);
// As gpu_write gives it. NULL when memory runs out.
const char *session_describe(const Gpu *gpu, Arena *arena);

typedef struct Session {
    const SessionOptions *options;
    Gpu *gpu;
    Settings settings;   // Ready for device_create. Changes count until session_run.
    const char *folder;  // Private, for temporary files, and removed at the end.
    Journal *journal;
    FILE *saved_settings;  // Held open, as the journal is, against a cleaner of temporary files.
    ProcessIds earlier_children;
    bool catches_broken_pipes;
    Arena arena;
} Session;

// Close it even if this fails.
bool session_open(Session *session, const SessionOptions *options, Error *error);
void session_close(Session *session);
// The first half of closing: it removes the folder, and lets a broken pipe end us again.
void session_clean_up(Session *session);
// Leaves the folder for `waystation report`, and gives its path. NULL if its journal is gone.
const char *session_keep(Session *session);

// Replaces argv[0] with what is to be executed: for a .cu file, the program that nvcc builds.
bool session_prepare(Session *session, char **argv, Error *error);
// The same for a session that has only its options and its folder.
bool session_prepare_for(Session *session, uint32_t arch, char **argv, Error *error);
// Runs a prepared program on the simulated GPU. `status` gets its exit status as a shell would give
// it. False if the program did not start.
bool session_run(Session *session, char *const *argv, int *status, Error *error);

// Fills in a new profile with what has run so far. `command` names it, and ends with NULL. See
// journal_read for `source_folder`.
bool session_profile(const Session *session, char *const *command, const char *source_folder,
                     Profile *profile, Error *error);
