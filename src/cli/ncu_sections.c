#include "cli/ncu_sections.h"

#include <string.h>

#include "base/bits.h"
#include "base/regex.h"
#include "base/text.h"
#include "cli/cli.h"
#include "report/table.h"

#define BASIC "SpeedOfLight|LaunchStats|Occupancy"

// Each has the sections that an expression matches. Older versions of ncu had `default` and
// `source`.
static const struct {
    const char *name, *sections;
} sets[] = {
    {"basic", BASIC},
    {"default", BASIC},
    {"detailed", BASIC "|.*WorkloadAnalysis|SourceCounters|.*RooflineChart"},
    {"full", ".*"},
    {"roofline", "SpeedOfLight.*"},
    {"source", "SourceCounters"},
};

// The sections of ncu's that draw what one here lists, and those that have no counterpart.
static const struct {
    const char *names, *section;
} others[] = {
    {"SpeedOfLight_Hierarchical.*RooflineChart", "SpeedOfLight_RooflineChart"},
    {"MemoryWorkloadAnalysis_(Chart|Tables)", "MemoryWorkloadAnalysis"},
    {"(?i)Nvlink.*|PmSampling.*|WorkloadDistribution|NumaAffinity|C2CLink", NULL},
};

static bool matching(const char *text, RegexReach reach, SectionSet *found, Error *error) {
    Regex *regex = regex_compile(text, strlen(text), reach, error);
    for (size_t i = 0; regex && i < metric_section_count; i++) {
        const char *name = metric_sections[i].identifier;
        *found |= (SectionSet)regex_matches(regex, name, strlen(name)) << i;
    }
    regex_free(regex);
    return regex != NULL;
}

static bool is_one_of(const char *names, const char *name) {
    Error ignored;
    Regex *regex = regex_compile(names, strlen(names), REGEX_WHOLE, &ignored);
    const bool matches = regex && regex_matches(regex, name, strlen(name));
    regex_free(regex);
    return matches;
}

static bool add_set(const char *name, SectionSet *sections, Error *error) {
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (strcmp(name, sets[i].name) == 0)
            return matching(sets[i].sections, REGEX_WHOLE, sections, error);
    return error_set(error, ERROR_INPUT, "there is no set '%s' here; --list-sets lists them", name);
}

static bool add_section(const char *name, SectionSet *sections, Error *error) {
    static const char prefix[] = "regex:";
    SectionSet found = 0;
    if (strncmp(name, prefix, strlen(prefix)) == 0 &&
        !matching(name + strlen(prefix), REGEX_ANYWHERE, &found, error))
        return false;
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < metric_section_count; i++) {
        found |= (SectionSet)(strcmp(name, metric_sections[i].identifier) == 0) << i;
        suggestion_consider(&suggestion, metric_sections[i].identifier);
    }
    *sections |= found;
    for (size_t i = 0; !found && i < COUNT_OF(others); i++) {
        if (!is_one_of(others[i].names, name)) continue;
        if (others[i].section) return add_section(others[i].section, sections, error);
        cli_note("warning: nothing of the section %s is modelled, so it is left out", name);
        return true;
    }
    return found || error_set(error, ERROR_INPUT, "unknown section '%s'; did you mean '%s'?", name,
                              suggestion.nearest);
}

static bool add_each(const TextList *lists, bool (*add)(const char *, SectionSet *, Error *),
                     SectionSet *sections, Error *error) {
    for (size_t i = 0; i < lists->count; i++) {
        for (const char *at = lists->items[i]; *at; at += *at == ',') {
            char name[256];
            const size_t length = strcspn(at, ",");
            snprintf(name, sizeof name, "%.*s", (int)min_u64(length, sizeof name), at);
            if (!add(name, sections, error)) return false;
            at += length;
        }
    }
    return true;
}

bool ncu_sections_choose(const TextList *set_names, const TextList *names, SectionSet *sections,
                         Error *error) {
    return add_each(set_names, add_set, sections, error) &&
           add_each(names, add_section, sections, error);
}

int ncu_sections_list_sets(void) {
    Table table = {.align = "ll"};
    table_add(&table, "Set", "Section");
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        SectionSet sections = 0;
        Error ignored;
        add_set(sets[i].name, &sections, &ignored);
        FOR_EACH_BIT (section, sections)
            table_add(&table, section == lowest_bit(sections) ? sets[i].name : "",
                      metric_sections[section].identifier);
    }
    return table_print(&table, stdout) ? STATUS_OK : cli_fail_no_memory();
}

int ncu_sections_list(void) {
    Table table = {.align = "ll"};
    table_add(&table, "Section", "Title");
    for (size_t i = 0; i < metric_section_count; i++)
        table_add(&table, metric_sections[i].identifier, metric_sections[i].title);
    return table_print(&table, stdout) ? STATUS_OK : cli_fail_no_memory();
}
