#include "probe/measurements.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/printable.h"
#include "base/text.h"

enum { LONGEST_NUMBER = 40 };
static const char blanks[] = " \t\r";

void measurements_free(Measurements *measurements) {
    vec_free(&measurements->list);
    arena_free(&measurements->arena);
}

static bool read_number(const char *text, size_t length, double *value) {
    char word[LONGEST_NUMBER] = {0};
    uint64_t whole = 0;
    if (length >= sizeof word) return false;
    memcpy(word, text, length);
    if (!text_to_u64(word, &whole)) return text_to_double(word, value);
    *value = (double)whole;
    return true;
}

bool measurement_read_numbers(Measurement *measurement, Arena *arena) {
    double *values = arena_new(arena, double, strlen(measurement->text) / 2 + 1);
    if (!values) return false;
    size_t count = 0;
    measurement->values = values;
    measurement->count = 0;
    for (const char *at = measurement->text; *(at += strspn(at, blanks)); at += strcspn(at, blanks))
        if (!read_number(at, strcspn(at, blanks), &values[count++])) return true;
    measurement->count = count;
    return true;
}

static bool add_line(Measurements *measurements, const char *line, size_t length, Error *error) {
    while (length && isspace((unsigned char)line[length - 1])) length--;
    if (length == 0 || line[0] == '#') return true;
    char *key = printable_substring(&measurements->arena, line, length);
    if (!key) return error_no_memory(error);
    const size_t key_length = strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_.");
    if (key_length == 0 || key[key_length] != ' ')
        return error_set(error, ERROR_INPUT, "expected a key, a space and its values");
    if (measurements->list.count == MOST_MEASUREMENTS)
        return error_set(error, ERROR_INPUT, "more than %d measurements", MOST_MEASUREMENTS);
    key[key_length] = '\0';
    Measurement measurement = {.key = key, .text = key + key_length + 1};
    return (measurement_read_numbers(&measurement, &measurements->arena) &&
            vec_push(&measurements->list, measurement)) ||
           error_no_memory(error);
}

bool measurements_add(Measurements *measurements, const char *text, const char *origin,
                      Error *error) {
    for (size_t number = 1; *text; number++) {
        const size_t length = strcspn(text, "\n");
        if (!add_line(measurements, text, length, error))
            return error_prefix(error, "%s:%zu: ", origin, number);
        text += length + (text[length] == '\n');
    }
    return true;
}

bool measurements_load(Measurements *measurements, const char *path, Error *error) {
    size_t size = 0;
    char *text = file_read(path, LONGEST_MEASUREMENTS_FILE, &size, error);
    if (!text) return false;
    const bool added = strlen(text) == size
                           ? measurements_add(measurements, text, path, error)
                           : error_set(error, ERROR_INPUT, "%s: not a text file", path);
    free(text);
    return added &&
           (measured(measurements, "format") == MEASUREMENTS_FORMAT ||
            error_set(error, ERROR_INPUT,
                      "%s: expected the line 'format %d', which `waystation probe --save` writes",
                      path, MEASUREMENTS_FORMAT));
}

void measurements_write(const Measurements *measurements, FILE *stream) {
    fprintf(stream, "format %d\n", MEASUREMENTS_FORMAT);
    VEC_FOR_EACH (measurement, &measurements->list) {
        if (strcmp(measurement->key, "format") != 0)
            fprintf(stream, "%s %s\n", measurement->key, measurement->text);
    }
}

bool measurements_put(Measurements *measurements, const char *key, const double *values,
                      size_t count) {
    Arena *arena = &measurements->arena;
    const char *text = "";
    for (size_t i = 0; i < count && text; i++)
        text = arena_format(arena, "%s%s%.15g", text, i ? " " : "", values[i]);
    const Measurement measurement = {arena_string(arena, key), text,
                                     arena_copy(arena, values, count * sizeof *values), count};
    return measurement.key && text && measurement.values &&
           vec_push(&measurements->list, measurement);
}

Measurement measurements_find(const Measurements *measurements, const char *key) {
    for (size_t i = measurements->list.count; i-- > 0;)
        if (strcmp(measurements->list.items[i].key, key) == 0) return measurements->list.items[i];
    return (Measurement){.key = key};
}

double measured(const Measurements *measurements, const char *key) {
    const Measurement found = measurements_find(measurements, key);
    return found.count ? found.values[0] : NAN;
}
