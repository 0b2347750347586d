// Annotated source and annotated instructions.
#include <string.h>

#include "base/bits.h"
#include "profile/demangle.h"
#include "report/compute.h"
#include "report/figure.h"
#include "report/report.h"

enum { CONTEXT_LINES = 2 };

static const char columns[] = "rRRLRRRRRRRRrl";

// A source line's own counts, and with them those of the calls that were inlined into it.
typedef struct Annotation {
    const char *file;
    uint32_t line;
    Charge charge;
    bool has_calls;
} Annotation;

typedef VEC(Annotation) Annotations;

static Table start_table(const Page *page, const char *number, const char *what) {
    Table table = page_table(page, columns);
    table.width = 0;
    table_add(&table, "Cost", "Instr", "Stalls", "Waits here", "Sectors", "Ideal", "L1 hit",
              "L2 hit", "From DRAM", "To DRAM", "Wavefronts", "Ideal", number, what);
    return table;
}

static void add_charge(Table *table, const Summary *summary, const Charge *charge) {
    const uint64_t *counts = charge->counts;
    const uint64_t wavefronts = counts_shared_wavefronts(counts);
    const double stalls = share_of((double)counts[COUNT_STALL_CYCLES],
                                   (double)summary->total.counts.totals[COUNT_STALL_CYCLES]);
    const Gauges reasons =
        stall_gauges(counts, (double)counts_stalled(summary->total.counts.totals));
    table_add(table, charge->cost > 0 ? figure_percent(charge->cost).text : "",
              figure_unless_zero(counts[COUNT_INSTRUCTIONS]).text,
              stalls > 0 ? figure_percent(stalls).text : "", gauges_note(&reasons, 1).text,
              figure_unless_zero(counts_l1_sectors(counts)).text,
              figure_unless_zero(counts[COUNT_IDEAL_SECTORS]).text,
              figure_rate(counts_l1_hits(counts), counts_l1_sectors(counts)).text,
              figure_rate(counts_l2_hits(counts), counts_l2_sectors(counts)).text,
              figure_sectors(counts[COUNT_DRAM_READ_SECTORS]).text,
              figure_sectors(charge_written_back(charge)).text, figure_unless_zero(wavefronts).text,
              figure_unless_zero(counts_ideal_wavefronts(counts)).text);
}

static void add_plain(Table *table, const Summary *summary, const char *number, const char *text) {
    add_charge(table, summary, &(Charge){0});
    table_add(table, number, text);
}

static int compare_annotations(const void *a, const void *b) {
    const Annotation *x = a, *y = b;
    const int order = strcmp(x->file, y->file);
    return order ? order : (x->line > y->line) - (x->line < y->line);
}

static bool annotate(const Summary *summary, Annotations *annotations) {
    VEC_FOR_EACH (line, &summary->lines) {
        for (const SourcePlace *place = line->place; place; place = place->inlined_at) {
            const Annotation fresh = {place->file, place->line, line->charge, place != line->place};
            if (place->line && !vec_push(annotations, fresh)) return false;
        }
    }
    if (annotations->count == 0) return true;
    qsort(annotations->items, annotations->count, sizeof(Annotation), compare_annotations);
    size_t kept = 1;
    for (size_t i = 1; i < annotations->count; i++) {
        Annotation *last = &annotations->items[kept - 1], *next = &annotations->items[i];
        if (compare_annotations(last, next) != 0) {
            annotations->items[kept++] = *next;
            continue;
        }
        charge_add(&last->charge, &next->charge);
        last->has_calls |= next->has_calls;
    }
    annotations->count = kept;
    return true;
}

static void add_context(Table *table, const Summary *summary, const char *file, uint64_t from,
                        uint64_t to) {
    for (uint64_t line = from; line < to && line <= UINT32_MAX; line++) {
        const char *text = profile_source_line(summary->profile, file, (uint32_t)line);
        if (!text) continue;
        add_charge(table, summary, &(Charge){0});
        table_cell(table, "%u ", (unsigned)line);
        table_add(table, text);
    }
}

// Returns how many of the annotations are of the first one's file.
static size_t add_file(Table *table, const Summary *summary, const Annotation *annotations,
                       size_t count) {
    const char *file = annotations->file;
    add_plain(table, summary, "", "");
    add_plain(table, summary, "", file);
    size_t i = 0;
    uint64_t next = 1;
    for (; i < count && strcmp(annotations[i].file, file) == 0; i++) {
        const Annotation *annotation = &annotations[i];
        const uint64_t start = annotation->line - min_u64(annotation->line - 1, CONTEXT_LINES);
        const uint64_t after = i ? min_u64(next + CONTEXT_LINES, annotation->line) : next;
        add_context(table, summary, file, next, after);
        if (i && start > after) add_plain(table, summary, "...", "");
        add_context(table, summary, file, max_u64(start, after), annotation->line);
        const char *text = profile_source_line(summary->profile, file, annotation->line);
        add_charge(table, summary, &annotation->charge);
        table_cell(table, "%u%c", annotation->line, annotation->has_calls ? '+' : ' ');
        table_add(table, text ? text : "(the source was not found)");
        next = (uint64_t)annotation->line + 1;
    }
    add_context(table, summary, file, next, next + CONTEXT_LINES);
    return i;
}

// Each function's offsets start at zero.
static void add_function(Table *table, const Summary *summary, const Site *site) {
    const char *name = site->function ? site->function : summary->kernel->symbol;
    Arena arena = {0};
    const char *title = demangle(&arena, name, NAME_SHORT);
    add_plain(table, summary, "", "");
    add_charge(table, summary, &(Charge){0});
    table_add(table, "");
    table_cell(table, "%s:", title ? title : name);
    arena_free(&arena);
}

static bool starts_function(const Site *site) {
    const char *before = site[-1].function;
    return site->function && before ? strcmp(site->function, before) != 0
                                    : site->function != before;
}

static bool print_instructions(const Summary *summary, const Page *page) {
    const bool is_machine = summary->kernel->code.kind == RAN_SASS;
    const char *other = summary->kernel->code.kind == RAN_STAND_IN ? "Stand-in" : "PTX";
    Table table = start_table(page, is_machine ? "Offset" : "Line", is_machine ? "SASS" : other);
    const LineCharge *current = NULL;
    for (uint32_t i = 0; i < summary->kernel->site_count; i++) {
        const Site *site = &summary->kernel->sites[i];
        const LineCharge *line = &summary->lines.items[summary->site_lines[i]];
        if (i > 0 && starts_function(site)) add_function(&table, summary, site);
        if (line->place && line != current) {
            add_charge(&table, summary, &(Charge){0});
            table_add(&table, "");
            const char *text = line_text(summary, line);
            table_cell(&table, "// %s  %s", place_name(line->place).text,
                       text == summary->kernel->sites[line->site].text ? "" : text);
        }
        current = line;
        add_charge(&table, summary, &summary->sites[i]);
        table_cell(&table, site->is_machine ? "%04x" : "%u", site_number(site));
        table_add(&table, site->text);
    }
    return table_print(&table, page->stream);
}

static bool print_source(const Summary *summary, const Annotations *annotations, const Page *page) {
    Table table = start_table(page, "Line", "Source");
    for (size_t done = 0; done < annotations->count;)
        done += add_file(&table, summary, annotations->items + done, annotations->count - done);
    bool has_calls = false;
    VEC_FOR_EACH (annotation, annotations) has_calls |= annotation->has_calls;
    if (!table_print(&table, page->stream)) return false;
    if (has_calls)
        page_paragraph(page, "  ", "A line with + includes the calls that were inlined into it.");
    return true;
}

bool report_kernel_listing(const Summary *summary, Listing listing, const Page *page) {
    const CodeKind ran = summary->kernel->code.kind;
    if (ran == RAN_STAND_IN)
        page_paragraph(page, "  ", "This is %s.", code_note(summary->kernel).text);
    else if (listing == (ran == RAN_SASS ? LISTING_PTX : LISTING_SASS) && ran != RAN_UNKNOWN)
        page_paragraph(page, "  ",
                       "What ran was %s. Only that has counts; --code %s chooses the other.",
                       code_note(summary->kernel).text, ran == RAN_SASS ? "ptx" : "sass");
    Annotations annotations = {0};
    const bool printed = (listing != LISTING_SOURCE || annotate(summary, &annotations)) &&
                         (annotations.count ? print_source(summary, &annotations, page)
                                            : print_instructions(summary, page));
    vec_free(&annotations);
    return printed;
}

bool report_listing(const Profile *profile, Listing listing, FILE *stream, Error *error) {
    const Page page = page_for(stream);
    bool printed = true;
    for (uint32_t i = 0; printed && i < profile->kernels.count; i++) {
        Summary summary;
        printed = summary_build(&summary, profile, i);
        if (printed && summary.launches > 0) {
            page_heading(&page, summary.kernel->name);
            printed = report_kernel_listing(&summary, listing, &page);
            fputs("\n", stream);
        }
        summary_free(&summary);
    }
    return printed || error_no_memory(error);
}
