// What every fuzzer includes.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "requirement failed: %s\n", what);
    abort();
}

// Passes `succeeded` on, and checks that a failure says why.
static inline bool explained(bool succeeded, const Error *error) {
    require(succeeded || (error->code != ERROR_NONE && error->message[0]), "a failure has a cause");
    return succeeded;
}

// The input followed by a NUL, as file_read gives it, for the caller to free.
static inline char *text_of(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    require(text, "there is memory for the input");
    return memcpy(text, data, size);
}

// Collects what is written to `stream`. After sink_close, `text` is the caller's to free.
typedef struct Sink {
    FILE *stream;
    char *text;
    size_t length;
} Sink;

static inline FILE *sink_open(Sink *sink) {
    sink->stream = open_memstream(&sink->text, &sink->length);
    require(sink->stream, "there is memory for the output");
    return sink->stream;
}

static inline char *sink_close(Sink *sink) {
    require(fclose(sink->stream) == 0, "there is memory for the output");
    return sink->text;
}
