// The forms in which a profile is shown. The caller checks the stream for errors.
#pragma once

#include "profile/metric_sections.h"
#include "profile/metrics.h"
#include "report/prose.h"
#include "report/summary.h"

typedef struct TextOptions {
    bool every_kernel;  // Not only the few that take most of the time.
    bool with_source;   // Annotated, after each screen.
    bool with_hints;    // At the end, the options that would tell more.
} TextOptions;

// The default: a screen for each kernel.
bool report_text(const Profile *profile, const TextOptions *options, FILE *stream, Error *error);
// One of those screens. False when memory runs out.
bool report_screen(const Summary *summary, const Page *page);

typedef enum Listing { LISTING_SOURCE, LISTING_PTX, LISTING_SASS } Listing;

// Each kernel's source or instructions, with counts beside them.
bool report_listing(const Profile *profile, Listing listing, FILE *stream, Error *error);
// One kernel's. It lists instructions if there is no line information, and only those that ran.
// False when memory runs out.
bool report_kernel_listing(const Summary *summary, Listing listing, const Page *page);
// For KCachegrind and callgrind_annotate.
bool report_callgrind(const Profile *profile, FILE *stream, Error *error);

typedef struct MetricLayout {
    MetricList list;
    SectionSet sections;  // Their rows follow the list's, under ncu's labels.
    bool has_names;       // In place of those labels.
    bool csv;
    bool raw;  // ncu's raw page, which in CSV has a row for each launch and not for each metric.
    bool summarises;  // Each kernel's least, greatest and mean values, in place of launches.
    bool scaled;      // To us, Mbyte and so on, as with ncu's --print-units auto.
} MetricLayout;

// Each launch's metrics, laid out as ncu does.
bool report_metrics(const Profile *profile, const MetricLayout *layout, FILE *stream, Error *error);
