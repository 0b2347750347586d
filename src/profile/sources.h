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

void sources_free(Sources *sources);

// Notes that a line is wanted, and returns the one copy of the path that `profile` keeps. NULL when
// memory runs out; a file that cannot be read is no error.
const char *sources_mark(Sources *sources, Profile *profile, const char *path, uint32_t line);
// Gives the profile the lines that were marked and those around them. False when memory runs out.
bool sources_store(const Sources *sources, Profile *profile);

typedef struct ParameterNames {
    const char **names;  // One that the source does not give is NULL.
    size_t count;
    // Python compilers drop and add parameters, so names hold only until the first non-pointer.
    bool only_leading;
} ParameterNames;

// Finds the kernel's definition, near its first line. False when memory runs out.
bool sources_parameters(Sources *sources, const ProfileKernel *kernel, ParameterNames *parameters);
