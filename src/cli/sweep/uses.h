// The files that a build or a point uses: the command's side of watcher/watcher.h.
#pragma once

#include <time.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"

// Preloads the watcher into every program that is started from now on. `scratch` is a new folder.
bool uses_prepare(const char *scratch, Error *error);
// The same with one that has been prepared.
bool uses_preload(const char *scratch, Error *error);
void uses_stop_watching(void);
// Has those programs log to `folder`, a new one directly in the scratch folder.
bool uses_watch(const char *folder, Error *error);
// Once they have ended, lets others have the files that they wrote.
void uses_release(const char *scratch, const char *folder);

// Something that a result depends on.
typedef struct Stamped {
    const char *name;  // Of a file, its absolute path.
    uint64_t stamp;    // Of a file, as it was first read, or 0 if it was sought in vain.
} Stamped;

// Zero-initialise one to start it.
typedef struct Uses {
    time_t elsewhere_since;  // If the logs are from other hosts, a time before they began. Else 0.
    VEC(Stamped) inputs;
    const char *awaited;    // A file that it had to wait for, or NULL.
    const char *disturbed;  // One that changed while it may have been reading, or NULL.
    NameMap known;          // Paths.
    Arena arena;
} Uses;

// Adds a log. What lies in `scratch`, was made by the programs themselves or is gone is no input.
bool uses_read(Uses *uses, const char *scratch, const char *folder, Error *error);
// Whether the logs name the file, as an input or not.
bool uses_knows(const Uses *uses, const char *path);
void uses_free(Uses *uses);
