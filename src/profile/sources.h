// The source files that kernels name: the text of their lines, and the names of parameters.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

// Zero-initialise one, and set `folder` if files that have moved may be there.
typedef struct Sources {
    const char *folder;
    VEC(struct SourceText) files;
    NameMap index;
    Arena arena;
} Sources;

// When a file was last changed, in nanoseconds, or 0.
uint64_t source_time(const char *path);
// Whether it belongs to the toolkit or to an installed package, and not to the user.
bool source_is_library(const char *path);
// A profile keeps such lines too, so that advice can see how a tile is laid out.
bool source_declares_shared(const char *line);

void sources_free(Sources *sources);

// Notes that a line is wanted, and returns the one copy of the path that `profile` keeps. NULL when
// memory runs out; a file that cannot be read is no error. `built` is as in KernelRecord.
const char *sources_mark(Sources *sources, Profile *profile, const char *path, uint32_t line,
                         uint64_t built);
// Gives the profile the lines that were marked and those around them, and a warning for each file
// that has changed since its code was built. False when memory runs out.
bool sources_store(const Sources *sources, Profile *profile);

typedef struct ParameterNames {
    const char **names;  // One that the source does not give is NULL.
    size_t count;
    // Python compilers drop and add parameters, so names hold only until the first non-pointer.
    bool only_leading;
} ParameterNames;

// Finds the kernel's definition, near its first line. False when memory runs out.
bool sources_parameters(Sources *sources, const ProfileKernel *kernel, ParameterNames *parameters);
