// The sections of ncu's details page, with the rows for which there is a metric here.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct SectionRow {
    const char *label, *metric;
} SectionRow;

typedef struct MetricSection {
    const char *identifier;  // As --section takes it.
    const char *title;
    const SectionRow *rows;  // They end with a row of NULLs.
} MetricSection;

// In the order in which ncu prints them.
extern const MetricSection metric_sections[];
extern const size_t metric_section_count;

// A bit for each place in `metric_sections`.
typedef uint32_t SectionSet;

static inline SectionSet every_section(void) { return (1U << metric_section_count) - 1; }
