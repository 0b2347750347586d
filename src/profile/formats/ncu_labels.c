#include "profile/formats/ncu_labels.h"

#include <strings.h>

#include "profile/metric_sections.h"
#include "profile/metrics.h"

size_t ncu_find_metric(const char *label, const char *unit) {
    for (size_t i = 0; i < metric_section_count; i++) {
        for (const SectionRow *row = metric_sections[i].rows; row->label; row++) {
            if (strcasecmp(label, row->label) != 0) continue;
            // Two rows are called Memory Throughput, and only their units tell them apart.
            const size_t metric = metric_find(row->metric);
            if ((*unit == '%') == (*metrics[metric].unit == '%')) return metric;
        }
    }
    return metric_find(label);
}
