#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bits.h"
#include "base/vec.h"

enum { READ_BYTES = 64 << 10 };

typedef VEC(char) Bytes;

static bool too_long(size_t limit, Error *error) {
    return error_set(error, ERROR_INPUT, "longer than the limit of %zu bytes", limit);
}

// Pipes have no size, so the limit is checked both before and while reading.
static bool read_stream(FILE *stream, size_t limit, Bytes *bytes, Error *error) {
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && (size_t)status.st_size > limit)
        return too_long(limit, error);
    do {
        const size_t wanted = min_u64(READ_BYTES - 1, limit - bytes->count) + 1;
        if (!vec_reserve(bytes, bytes->count + wanted + 1)) return error_no_memory(error);
        bytes->count += fread(bytes->items + bytes->count, 1, wanted, stream);
        if (ferror(stream)) return error_set(error, ERROR_SYSTEM, "%s", strerror(errno));
        if (bytes->count > limit) return too_long(limit, error);
    } while (!feof(stream));
    bytes->items[bytes->count] = '\0';
    return true;
}

char *file_read(const char *path, size_t limit, size_t *size, Error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream) {
        error_format(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
        return NULL;
    }
    Bytes bytes = {0};
    if (!read_stream(stream, limit, &bytes, error)) {
        error_prepend(error, "%s: ", path);
        vec_free(&bytes);
    }
    fclose(stream);
    *size = bytes.count;
    return bytes.items;
}
