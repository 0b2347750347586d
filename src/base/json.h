// Building and reading jansson's values without a check at every step.
#pragma once

#include <jansson.h>
#include <stdint.h>

// Each of these takes over the values that it is given, and passes a failure on as NULL.

static inline json_t *json_with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new_nocheck(object, key, value) == 0) return object;
    json_decref(object);
    return NULL;
}

static inline json_t *json_append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0) return array;
    json_decref(array);
    return NULL;
}

static inline json_t *json_count(uint64_t count) { return json_integer((json_int_t)count); }

static inline json_t *json_with_count(json_t *object, const char *key, uint64_t count) {
    return json_with(object, key, json_count(count));
}

static inline json_t *json_with_text(json_t *object, const char *key, const char *text) {
    return json_with(object, key, json_string(text));
}

// These give 0 or "" for whatever is missing or of another type.

static inline uint64_t json_count_at(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static inline const char *json_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// Runs the next statement with `item` at each element, if `array` is an array.
#define JSON_FOR_EACH(item, array)                                                       \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++) \
        for (json_t *item = json_array_get(array, item##_index); (item); (item) = NULL)
