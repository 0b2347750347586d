// Files built into the binary. cmake/embed.cmake makes a table of them, ended by a NULL name.
#pragma once

#include <stddef.h>

typedef struct EmbeddedFile {
    const char *name;   // Without its folder.
    const char *bytes;  // Followed by a NUL.
    size_t size;
} EmbeddedFile;
