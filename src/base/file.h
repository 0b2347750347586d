// Reading whole files.
#pragma once

#include <stddef.h>

#include "base/error.h"

// The file's bytes and a NUL, for the caller to free. A file longer than `limit` is refused.
char *file_read(const char *path, size_t limit, size_t *size, Error *error);
