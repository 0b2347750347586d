// The report as one HTML file. Its script only draws: every figure in it comes from the profile.
#pragma once

#include "report/sections.h"

// `examples` is an array of L2 sets' recordings, each with a title.
bool report_html(const Profile *profile, const json_t *examples, FILE *stream, Error *error);

// The start of a page with the same style, up to its body.
void html_put_head(FILE *stream);

// What the files html*.c share. Those that give JSON give NULL when memory runs out.

// How much of a kernel goes into the page.
typedef struct HtmlDetail {
    size_t lines;  // The costliest.
    bool samples;  // A journey from each instruction.
    bool replay;   // And the L2 set.
} HtmlDetail;

json_t *html_kernel(const Summary *summary, HtmlDetail detail);
// `recorded` is the launch whose sampled journeys are to be shown, or NULL.
json_t *html_source(const Summary *summary, size_t most_lines, const ProfileLaunch *recorded);
json_t *html_timeline(const Profile *profile);
json_t *html_compute(const Summary *summary);
json_t *html_launches(const Profile *profile);
json_t *html_number(double value);                                    // 0 unless it is finite.
json_t *html_stalls(const Summary *summary, const uint64_t *counts);  // Of the kernel or a line.
json_t *html_traffic(const Charge *charge);
