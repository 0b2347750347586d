// One access of each site: the first of those with the most active lanes.
#include <string.h>

#include "observe/analyses.h"
#include "observe/footprint.h"

enum { MOST_SAMPLES = 1024 };

typedef struct Sample {
    uint32_t site;
    Footprint footprint;
} Sample;

typedef struct Samples {
    Analysis analysis;
    VEC(uint16_t) places;  // By site: the place in `samples`, plus 1.
    size_t count;
    Sample samples[MOST_SAMPLES];
} Samples;

static void see_issue(Samples *samples, const Event *event) {
    uint16_t *place = &samples->places.items[event->site];
    if (*place) {
        const LaneMask kept = samples->samples[*place - 1].footprint.access.lanes;
        if (bit_count(event->access->lanes) <= bit_count(kept)) return;
    } else {
        if (samples->count == MOST_SAMPLES || event->access->space == SPACE_CONSTANT) return;
        samples->samples[samples->count++].site = event->site;
        *place = (uint16_t)samples->count;
    }
    footprint_start(&samples->samples[*place - 1].footprint, event);
}

static void see(Observer *observer, const Event *event) {
    Samples *samples = (Samples *)observer;
    if (samples->analysis.failed) return;
    if (event->kind == EVENT_ISSUE) see_issue(samples, event);
    if (!event->access) return;
    const uint16_t place = samples->places.items[event->site];
    if (place && samples->samples[place - 1].footprint.id == event->id)
        samples->analysis.failed = !footprint_add(&samples->samples[place - 1].footprint, event);
}

static void begin(Analysis *analysis) {
    Samples *samples = (Samples *)analysis;
    samples->count = 0;
    analysis->failed |= !vec_reserve(&samples->places, analysis->launch->site_count + 1);
    if (!analysis->failed)
        memset(samples->places.items, 0, analysis->launch->site_count * sizeof(uint16_t));
}

static json_t *findings(Analysis *analysis) {
    const Samples *samples = (Samples *)analysis;
    json_t *array = json_array();
    for (const Sample *sample = samples->samples; sample < samples->samples + samples->count;
         sample++)
        array = json_append(
            array, json_with_count(footprint_json(&sample->footprint), "site", sample->site));
    return array;
}

static void destroy(Analysis *analysis) {
    Samples *samples = (Samples *)analysis;
    for (size_t i = 0; i < MOST_SAMPLES; i++) footprint_free(&samples->samples[i].footprint);
    vec_free(&samples->places);
    free(samples);
}

Analysis *samples_create(const Gpu *gpu) {
    (void)gpu;
    static const AnalysisOps ops = {"lanes", .is_recording = true, .begin = begin,
                                    .findings = findings, .destroy = destroy};
    return analysis_new(sizeof(Samples), &ops, see);
}
