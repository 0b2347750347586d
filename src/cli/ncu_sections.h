// ncu's --set and --section.
#pragma once

#include "cli/options.h"
#include "profile/metric_sections.h"

// Adds those that the options' values name. It warns of a section of ncu's that has no rows here.
bool ncu_sections_choose(const TextList *sets, const TextList *names, SectionSet *sections,
                         Error *error);
// These two print a table, and give the exit status.
int ncu_sections_list_sets(void);
int ncu_sections_list(void);
