// The journeys that `waystation explain` recorded, put into words for the terminal and the page.
#pragma once

#include "report/phrase.h"
#include "report/sections.h"

// An array of them, which is empty if the profile has none. NULL when memory runs out. Each has:
//   title, source, instruction, who  text
//   footprint                        as it was recorded
//   lines                            each with steps, done, afterlife, and l1 and l2 in brief
//   slowest                          the index of the line that was last to finish
//   after                            the steps of the access as a whole, which follow that line's
// A step has a station, a text, and arrival, start and done in cycles after issue.
json_t *journeys_tell(const Profile *profile);

// The slowest line's steps are printed, or `all_lines`.
bool report_journeys(const Profile *profile, bool all_lines, FILE *stream, Error *error);

// journey_words.c

// The set bits of a mask, as in "0-3,8".
Phrase journey_ranges(uint64_t mask);
const char *journey_station(const json_t *event);
Phrase journey_event_text(const json_t *event);
// Why a line was written back, to follow "written back".
const char *journey_rule(const json_t *write_back);
// "hit", "miss" or the like, for an event at a cache.
const char *journey_outcome(const json_t *event);

// journey_afterlife.c

// An array of sentences, in the order of time. `acknowledged` and `until` count from issue.
json_t *journey_afterlife(const Profile *profile, const json_t *afterlife, uint64_t acknowledged,
                          uint64_t until);
