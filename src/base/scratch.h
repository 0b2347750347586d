// Private folders for temporary files.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// Under TMPDIR. The path is absolute, because a program may change its directory.
const char *scratch_create(Arena *arena, Error *error);
// The same in a folder that exists.
const char *scratch_create_in(const char *parent, Arena *arena, Error *error);
// With all that it holds.
void scratch_remove(const char *folder);
