// A kernel's source for the page: its lines by file, each with its counts and its accesses.
#include <string.h>

#include "base/bits.h"
#include "report/explain/story.h"
#include "report/html/html.h"

enum { CONTEXT_LINES = 2, UNBROKEN_LINES = 8, GROUPS_PER_LINE = 8 };

typedef struct Entry {
    const char *file;     // "" for instructions, if there is no line information.
    uint32_t line, site;  // Machine instructions are numbered by their sites, as offsets repeat.
    double cost;
} Entry;

// Instructions of one line that are alike.
typedef struct Group {
    uint32_t site, copies;  // The site is the costliest's.
    Charge charge;
} Group;

typedef struct Groups {
    size_t count;
    Group items[GROUPS_PER_LINE];
} Groups;

typedef struct Listing {
    const Summary *summary;
    const ProfileLaunch *recorded;
    json_t *samples;
    const Entry *next, *end;
} Listing;

static int compare_entries(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    const int order = strcmp(y->file, x->file);  // So that instructions come last.
    if (order) return order;
    if (x->line != y->line) return x->line < y->line ? -1 : 1;
    if (x->cost != y->cost) return x->cost > y->cost ? -1 : 1;
    return (x->site > y->site) - (x->site < y->site);
}

static bool accesses_memory(const Charge *charge) {
    return counts_l1_requests(charge->counts) + counts_shared_requests(charge->counts) > 0;
}

static const char *opcode_of(const Site *site) {
    const char *text = site->text + (*site->text == '@' ? strcspn(site->text, " ") : 0);
    return text + strspn(text, " ");
}

// In sectors or wavefronts.
static double request_size(const Charge *charge) {
    const uint64_t *counts = charge->counts;
    return (double)(counts_l1_sectors(counts) + counts_shared_wavefronts(counts)) /
           (double)(counts_l1_requests(counts) + counts_shared_requests(counts));
}

// Alike are the copies that unrolling makes: one opcode on one buffer, with requests of about one
// size.
static bool are_alike(const Summary *summary, uint32_t a, uint32_t b) {
    const char *x = opcode_of(&summary->kernel->sites[a]),
               *y = opcode_of(&summary->kernel->sites[b]);
    const double first = request_size(&summary->sites[a]),
                 second = request_size(&summary->sites[b]);
    return strncmp(x, y, strcspn(x, " ") + 1) == 0 &&
           summary->site_buffers[a] == summary->site_buffers[b] && first <= 1.5 * second &&
           second <= 1.5 * first;
}

static void add_to_groups(const Summary *summary, Groups *groups, uint32_t site) {
    Group *group = groups->items;
    while (group < groups->items + groups->count && !are_alike(summary, group->site, site)) group++;
    if (group == groups->items + GROUPS_PER_LINE) return;
    if (group->copies++ == 0) {
        group->site = site;
        groups->count++;
    }
    charge_add(&group->charge, &summary->sites[site]);
}

static json_t *with_journey(json_t *object, const Listing *listing, uint32_t site) {
    JSON_FOR_EACH (sample, listing->samples) {
        if (json_count_at(sample, "site") == site)
            return json_with(object, "journey",
                             story_tell(listing->summary->profile, listing->recorded, sample,
                                        UNTIL_LAUNCH_ENDS));
    }
    return object;
}

static json_t *groups_json(const Listing *listing, const Groups *groups) {
    const Summary *summary = listing->summary;
    json_t *array = json_array();
    for (const Group *group = groups->items; group < groups->items + groups->count; group++) {
        const Buffer *buffer = &summary->kernel->buffers.items[summary->site_buffers[group->site]];
        json_t *object = json_with(json_object(), "text",
                                   section_text(summary->kernel->sites[group->site].text));
        object = json_with_count(json_with(object, "buffer", section_text(buffer->name)), "copies",
                                 group->copies);
        object = json_with(object, "traffic", html_traffic(&group->charge));
        array = json_append(array, with_journey(object, listing, group->site));
    }
    return array;
}

static json_t *row_json(uint64_t number, const char *text) {
    return json_with(json_with_count(json_object(), "number", number), "text", section_text(text));
}

// Takes the entries of one line.
static json_t *line_json(Listing *listing) {
    const Summary *summary = listing->summary;
    const Entry *first = listing->next;
    Charge charge = {0};
    Groups groups = {0};
    for (; listing->next < listing->end; listing->next++) {
        const Entry *entry = listing->next;
        if (entry->line != first->line || strcmp(entry->file, first->file) != 0) break;
        charge_add(&charge, &summary->sites[entry->site]);
        if (accesses_memory(&summary->sites[entry->site]))
            add_to_groups(summary, &groups, entry->site);
    }
    const Site *site = &summary->kernel->sites[first->site];
    const char *text = profile_source_line(summary->profile, first->file, first->line);
    json_t *line = json_with(row_json(first->line, text ? text : site->text), "place",
                             section_text(site_name(site).text));
    if (site->is_machine && !*first->file)
        line = json_with(line, "label", json_sprintf("%04x", site->offset));
    line = json_with(line, "stalls", html_stalls(summary, charge.counts));
    return json_with(json_with(line, "sites", groups_json(listing, &groups)), "traffic",
                     html_traffic(&charge));
}

static json_t *with_context(json_t *lines, const Profile *profile, const char *file, uint64_t from,
                            uint64_t to) {
    for (uint64_t line = from; line < to && line <= UINT32_MAX; line++) {
        const char *text = profile_source_line(profile, file, (uint32_t)line);
        if (text) lines = json_append(lines, row_json(line, text));
    }
    return lines;
}

// Takes the entries of one file.
static json_t *file_json(Listing *listing) {
    const Profile *profile = listing->summary->profile;
    const char *file = listing->next->file;
    const CodeKind ran = listing->summary->kernel->code.kind;
    const char *code = ran == RAN_SASS ? "SASS" : ran == RAN_STAND_IN ? "Stand-in" : "PTX";
    json_t *lines = json_array();
    uint64_t shown = 0;  // The last line so far.
    for (bool more = true; more;) {
        const uint64_t line = listing->next->line;
        lines = with_context(lines, profile, file,
                             max_u64(shown + 1, line - min_u64(line, CONTEXT_LINES)), line);
        lines = json_append(lines, line_json(listing));
        more = listing->next < listing->end && strcmp(listing->next->file, file) == 0;
        const bool is_near = more && listing->next->line - line <= UNBROKEN_LINES;
        shown = is_near ? listing->next->line - 1 : line + CONTEXT_LINES;
        lines = with_context(lines, profile, file, line + 1, shown + 1);
    }
    json_t *object = json_with(json_object(), "path", section_text(file));
    return json_with(json_with(object, "name", section_text(*file ? basename(file) : code)),
                     "lines", lines);
}

json_t *html_source(const Summary *summary, size_t most_lines, const ProfileLaunch *recorded) {
    Entry *entries = calloc((size_t)summary->kernel->site_count + 1, sizeof *entries);
    if (!entries) return NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < summary->kernel->site_count; i++) {
        const Site *site = &summary->kernel->sites[i];
        const SourcePlace *place = site_place(site);
        const Charge *charge = &summary->sites[i];
        const bool tells = place || charge->cost >= 0.005 || accesses_memory(charge);
        if (tells && summary->site_lines[i] < most_lines)
            entries[count++] = (Entry){place ? place->file : "",
                                       place              ? place->line
                                       : site->is_machine ? i + 1
                                                          : site->ptx_line,
                                       i, charge->cost};
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    Listing listing = {summary, recorded, recorded ? section_load(recorded, "samples") : NULL,
                       entries, entries + count};
    json_t *files = json_array();
    while (listing.next < listing.end) files = json_append(files, file_json(&listing));
    json_decref(listing.samples);
    free(entries);
    return files;
}
