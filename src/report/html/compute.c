// The compute half of a kernel, and the list of launches, for the page.
#include <math.h>

#include "base/bits.h"
#include "profile/metric_sections.h"
#include "profile/metrics.h"
#include "report/compute.h"
#include "report/figure.h"
#include "report/html/html.h"
#include "report/roofline.h"

enum { MOST_LAUNCHES = 1000 };

json_t *html_number(double value) { return json_real(isfinite(value) ? value : 0); }

static json_t *gauges_json(const Gauges *gauges) {
    json_t *array = json_array();
    for (const Gauge *gauge = gauges->items; gauge < gauges->items + gauges->count; gauge++)
        array = json_append(array, json_append(json_append(json_array(), json_string(gauge->title)),
                                               html_number(gauge->share)));
    return array;
}

json_t *html_stalls(const Summary *summary, const uint64_t *counts) {
    Gauges reasons = stall_gauges(counts, (double)counts_stalled(summary->total.counts.totals));
    while (reasons.count && reasons.items[reasons.count - 1].share < 0.005) reasons.count--;
    return gauges_json(&reasons);
}

static json_t *roofline_json(const Roofline *line) {
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"operations", line->operations},       {"seconds", line->seconds},
        {"peak", line->peaks[ROOF_ARITHMETIC]}, {"dram_peak", line->peaks[ROOF_DRAM]},
        {"l2_peak", line->peaks[ROOF_L2]},      {"dram_bytes", line->bytes[ROOF_DRAM]},
        {"l2_bytes", line->bytes[ROOF_L2]},
    };
    json_t *object = json_with_text(json_object(), "precision", precision_titles[line->precision]);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        object = json_with(object, figures[i].key, html_number(figures[i].value));
    return object;
}

static json_t *notes_json(const Summary *summary) {
    json_t *notes = json_object();
    for (ComputeNote i = 0; i < COMPUTE_NOTE_COUNT; i++) {
        const Phrase note = compute_note(summary->profile, &summary->total, i);
        if (*note.text && compute_note_applies(summary->kernel, i))
            notes = json_with_text(notes, compute_titles[i], note.text);
    }
    return notes;
}

json_t *html_compute(const Summary *summary) {
    const Rates rates = launch_rates(summary->profile, &summary->total);
    const Roofline roofline = roofline_of(summary->profile, &summary->total);
    const Gauges pipes = pipe_gauges(&rates);
    Gauges units = memory_gauges(&rates);
    gauges_add(&units, "Compute", rates.compute);
    json_t *compute = json_with(json_object(), "notes", notes_json(summary));
    compute =
        json_with(json_with(compute, "units", gauges_json(&units)), "pipes", gauges_json(&pipes));
    compute = json_with(compute, "stalls", html_stalls(summary, summary->total.counts.totals));
    return json_with(compute, "roofline", roofline_json(&roofline));
}

static json_t *sections_json(void) {
    json_t *sections = json_array();
    for (size_t i = 0; i < metric_section_count; i++) {
        json_t *rows = json_array();
        for (const SectionRow *row = metric_sections[i].rows; row->label; row++) {
            json_t *object = json_with_text(json_object(), "label", row->label);
            object = json_with_text(object, "unit", metrics[metric_find(row->metric)].unit);
            rows = json_append(rows, json_with_text(object, "metric", row->metric));
        }
        sections = json_append(
            sections, json_with(json_with_text(json_object(), "title", metric_sections[i].title),
                                "rows", rows));
    }
    return sections;
}

// Its values are in the order of the sections' rows, which `places` has the metrics of.
static json_t *launch_json(const Profile *profile, const ProfileLaunch *launch,
                           const MetricList *places) {
    double values[MOST_METRICS];
    metrics_compute(profile, launch, values);
    json_t *row = json_array();
    for (size_t i = 0; i < places->count; i++) {
        const double value = values[places->items[i]];
        const bool is_whole = value == round(value) && value >= 0 && value < 1e18;
        row = json_append(row, is_whole ? json_count((uint64_t)value) : html_number(value));
    }
    json_t *object =
        json_with_count(json_with_count(json_object(), "id", launch->id), "kernel", launch->kernel);
    object = json_with_text(object, "grid", figure_dim3(launch->shape.grid).text);
    object = json_with_text(object, "block", figure_dim3(launch->shape.block).text);
    return json_with(json_with_count(object, "cycles", launch->counts.cycles), "values", row);
}

json_t *html_launches(const Profile *profile) {
    MetricList places = {0};
    for (size_t i = 0; i < metric_section_count; i++)
        for (const SectionRow *row = metric_sections[i].rows; row->label; row++)
            places.items[places.count++] = metric_find(row->metric);
    const size_t shown = min_u64(profile->launches.count, MOST_LAUNCHES);
    json_t *list = json_array();
    for (size_t id = 0; id < shown; id++) {
        const ProfileLaunch launch = profile_launch(profile, id);
        list = json_append(list, launch_json(profile, &launch, &places));
    }
    json_t *launches =
        json_with(json_with(json_object(), "sections", sections_json()), "list", list);
    return json_with_count(launches, "omitted", profile->launches.count - shown);
}
