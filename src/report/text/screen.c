// One kernel's screen: its time and limit, its stations, buffers and lines, and advice.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "base/printable.h"
#include "profile/demangle.h"
#include "report/advice/advice.h"
#include "report/compute.h"
#include "report/figure.h"
#include "report/phrase.h"
#include "report/report.h"
#include "report/text/callers.h"

enum { SHOWN_LINES = 6, SURE_LINES = 3, SHOWN_BUFFERS = 5, SHOWN_STATIONS = 4, SHOWN_REASONS = 3 };

// Below this share of the time, a line is shown only if it is among the first few that access
// memory.
static const double least_line_cost = 0.03;

static const double least_line_stalls = 0.1;

static void print_time(const Summary *summary, const Page *page) {
    const double clock = summary->profile->clock_mhz;
    const double cycles = (double)summary->total.counts.cycles;
    const Figure shortest = figure_time((double)summary->shortest_cycles, clock);
    const Figure longest = figure_time((double)summary->longest_cycles, clock);
    Phrase time = {0};
    phrase_add(&time, "%s%s", summary->total.sampled_blocks ? "about " : "",
               figure_time(cycles, clock).text);
    if (summary->launches == 1) {
        phrase_add(&time, " (%s cycles)", figure_grouped(cycles, 0).text);
    } else {
        phrase_add(&time, " in %s launches, %s each", figure_count(summary->launches).text,
                   figure_time(cycles / (double)summary->launches, clock).text);
        if (strcmp(shortest.text, longest.text) != 0)
            phrase_add(&time, " (%s to %s)", shortest.text, longest.text);
        phrase_add(&time, "; the counts below are totals");
    }
    page_paragraph(page, "  Time        ", "%s", time.text);
}

static void print_shape(const Summary *summary, const Page *page) {
    const LaunchShape *shape = &summary->total.shape;
    const uint64_t shared = (uint64_t)shape->static_shared_bytes + shape->dynamic_shared_bytes;
    const uint64_t warps =
        summary->total.counts.blocks_per_sm * divide_up(dim3_volume(shape->block), WARP_LANES);
    Phrase text = {0};
    phrase_add(&text, "%sgrid %s, block %s, %u registers",
               summary->shapes_differ ? "the longest has " : "", figure_dim3(shape->grid).text,
               figure_dim3(shape->block).text, shape->registers);
    if (shared) phrase_add(&text, ", %s shared", figure_binary_bytes(shared).text);
    phrase_add(&text, "; room for %s of %u warps an SM", figure_count(warps).text,
               summary->profile->sm_warps);
    page_paragraph(page, "  Launch      ", "%s", text.text);
}

static void print_busy(const Limit *limit, const Page *page) {
    bool shown[STATION_COUNT] = {0};
    Phrase text = {0};
    for (unsigned place = 0; place < SHOWN_STATIONS; place++) {
        Station next = STATION_COUNT;
        for (Station i = 0; i < STATION_COUNT; i++)
            if (!shown[i] && (next == STATION_COUNT || limit->busy[i] > limit->busy[next]))
                next = i;
        if (limit->busy[next] < 0.005) break;
        shown[next] = true;
        phrase_add(&text, "%s%s %s", place ? ", " : "", station_titles[next],
                   figure_percent(limit->busy[next]).text);
    }
    page_paragraph(page, "  Busy        ", "%s", text.text);
}

static void print_caveats(const Summary *summary, const Page *page) {
    static const char label[] = "  Note        ";
    const ProfileLaunch *total = &summary->total;
    if (total->status != LAUNCH_COMPLETE)
        page_paragraph(page, label, "a launch %s before its end, and is counted as far as it got",
                       total->status == LAUNCH_FAULTED ? "faulted" : "was stopped");
    if (total->sampled_blocks)
        page_paragraph(page, label, "these figures are estimates, from a sample of %s",
                       figure_counted(total->sampled_blocks, "block", "blocks").text);
}

static void print_compute(const Summary *summary, const Page *page) {
    for (ComputeNote i = 0; i < COMPUTE_NOTE_COUNT; i++) {
        if (!compute_note_applies(summary->kernel, i)) continue;
        Phrase label = {0};
        phrase_add(&label, "  %-16s", compute_titles[i]);
        page_paragraph(page, label.text, "%s",
                       compute_note(summary->profile, &summary->total, i).text);
    }
}

#define NO_COUNTER COUNTER_COUNT

typedef struct StationRow {
    const char *title;
    Counter requests, sectors, hits;
    bool always;  // Shown even when nothing passed.
} StationRow;

static const StationRow station_rows[] = {
    {"L1 loads", COUNT_GLOBAL_LOAD_REQUESTS, COUNT_GLOBAL_LOAD_SECTORS, COUNT_GLOBAL_LOAD_HITS,
     true},
    {"L1 stores", COUNT_GLOBAL_STORE_REQUESTS, COUNT_GLOBAL_STORE_SECTORS, COUNT_GLOBAL_STORE_HITS,
     true},
    {"L1 atomics", COUNT_ATOMIC_REQUESTS, COUNT_ATOMIC_SECTORS, NO_COUNTER, false},
    {"L1 reductions", COUNT_REDUCTION_REQUESTS, COUNT_REDUCTION_SECTORS, NO_COUNTER, false},
    {"L1 local loads", COUNT_LOCAL_LOAD_REQUESTS, COUNT_LOCAL_LOAD_SECTORS, COUNT_LOCAL_LOAD_HITS,
     false},
    {"L1 local stores", COUNT_LOCAL_STORE_REQUESTS, COUNT_LOCAL_STORE_SECTORS,
     COUNT_LOCAL_STORE_HITS, false},
    {"L1 textures", COUNT_TEXTURE_REQUESTS, COUNT_TEXTURE_SECTORS, COUNT_TEXTURE_HITS, false},
    {"Other SMs", NO_COUNTER, COUNT_REMOTE_SECTORS, NO_COUNTER, false},
    {"TMA", COUNT_TMA_LINES, COUNT_TMA_SECTORS, NO_COUNTER, false},
    {"L2 reads", COUNT_L2_READ_REQUESTS, COUNT_L2_READ_SECTORS, COUNT_L2_READ_HITS, true},
    {"L2 writes", COUNT_L2_WRITE_REQUESTS, COUNT_L2_WRITE_SECTORS, COUNT_L2_WRITE_HITS, true},
    {"L2 atomics", COUNT_L2_ATOMIC_REQUESTS, COUNT_L2_ATOMIC_SECTORS, COUNT_L2_ATOMIC_HITS, false},
    {"L2 fabric", NO_COUNTER, COUNT_L2_FABRIC_SECTORS, COUNT_L2_FABRIC_HITS, false},
    {"Host link", NO_COUNTER, COUNT_HOST_SECTORS, NO_COUNTER, false},
    {"DRAM reads", NO_COUNTER, COUNT_DRAM_READ_SECTORS, NO_COUNTER, true},
    {"DRAM writes", NO_COUNTER, COUNT_DRAM_WRITE_SECTORS, NO_COUNTER, true},
};

static void add_station(Table *table, const StationRow *row, const uint64_t *totals,
                        double seconds) {
    const uint64_t sectors = totals[row->sectors];
    if (sectors == 0 && !row->always) return;
    const double bytes = (double)sectors * SECTOR_BYTES;
    table_add(table, row->title,
              row->requests == NO_COUNTER ? "" : figure_count(totals[row->requests]).text,
              figure_count(sectors).text, "",
              row->hits == NO_COUNTER ? "" : figure_rate(totals[row->hits], sectors).text,
              figure_bytes(bytes).text);
    table_cell(table, "%s%s", sectors ? figure_bytes(share_of(bytes, seconds)).text : "",
               sectors ? "/s" : "");
}

static void add_shared(Table *table, const char *title, uint64_t requests, uint64_t wavefronts) {
    if (requests == 0) return;
    table_add(table, title, figure_count(requests).text, "", figure_count(wavefronts).text, "", "",
              "");
}

static bool print_stations(const Summary *summary, const Page *page) {
    const uint64_t *totals = summary->total.counts.totals;
    const double seconds = (double)summary->total.counts.cycles / summary->profile->clock_mhz / 1e6;
    Table table = page_table(page, "lrrRrrr");
    table_add(&table, "Station", "Requests", "Sectors", "Wavefronts", "Hit rate", "Bytes", "Rate");
    add_shared(&table, "Shared loads", totals[COUNT_SHARED_LOAD_REQUESTS],
               totals[COUNT_SHARED_LOAD_WAVEFRONTS]);
    add_shared(&table, "Shared stores", totals[COUNT_SHARED_STORE_REQUESTS],
               totals[COUNT_SHARED_STORE_WAVEFRONTS]);
    add_shared(&table, "Shared atomics", totals[COUNT_SHARED_ATOMIC_REQUESTS],
               totals[COUNT_SHARED_ATOMIC_WAVEFRONTS]);
    if (totals[COUNT_PRODUCT_WAVEFRONTS])
        table_add(&table, "wgmma's operands", "", "",
                  figure_count(totals[COUNT_PRODUCT_WAVEFRONTS]).text, "", "", "");
    for (size_t i = 0; i < COUNT_OF(station_rows); i++) {
        const uint64_t lookups = totals[COUNT_TLB_LOOKUPS];
        if (station_rows[i].sectors == COUNT_L2_READ_SECTORS && lookups > 0)
            table_add(&table, "TLB", figure_count(lookups).text, "", "",
                      figure_rate(lookups - totals[COUNT_TLB_MISSES], lookups).text, "", "");
        add_station(&table, &station_rows[i], totals, seconds);
    }
    return table_print(&table, page->stream);
}

static void print_dirty(const Summary *summary, const Page *page) {
    const ProfileLaunch *total = &summary->total;
    page_paragraph(page, "  ", "Dirty in L2: %s before, %s left after.",
                   figure_bytes((double)total->counts.dirty_bytes_before).text,
                   figure_bytes((double)total->counts.dirty_bytes_after).text);
    Phrase owners = {0};
    if (total->inherited_sectors)
        phrase_add(&owners, "%s by earlier launches",
                   figure_sectors(total->inherited_sectors).text);
    if (total->copied_sectors)
        phrase_add(&owners, "%s%s by copies and memsets", total->inherited_sectors ? " and " : "",
                   figure_sectors(total->copied_sectors).text);
    if (*owners.text)
        page_paragraph(page, "  ", "The DRAM writes include data that was left dirty: %s.",
                       owners.text);
}

// The next costliest buffer after `last`, or 0 if there is none.
static size_t next_buffer(const Summary *summary, size_t last) {
    const Charge *charges = summary->buffers;
    size_t next = 0;
    for (size_t i = 1; i < summary->kernel->buffers.count; i++) {
        const bool after = last == 0 || charges[i].cost < charges[last].cost ||
                           (charges[i].cost == charges[last].cost && i > last);
        if (after && (next == 0 || charges[i].cost > charges[next].cost)) next = i;
    }
    return next;
}

static bool print_buffers(const Summary *summary, const Page *page) {
    size_t buffer = next_buffer(summary, 0);
    if (buffer == 0) return true;
    Table table = page_table(page, "lrrrrrRR");
    table_add(&table, "Buffer", "Size", "Sectors", "Ideal", "L1 hits", "L2 hits", "From DRAM",
              "To DRAM");
    for (unsigned shown = 0; buffer && shown < SHOWN_BUFFERS; shown++) {
        const Buffer *about = &summary->kernel->buffers.items[buffer];
        const uint64_t *counts = summary->buffers[buffer].counts;
        table_add(&table, about->name, figure_bytes((double)about->bytes).text,
                  figure_count(counts_l1_sectors(counts)).text,
                  figure_count(counts[COUNT_IDEAL_SECTORS]).text,
                  figure_rate(counts_l1_hits(counts), counts_l1_sectors(counts)).text,
                  figure_rate(counts_l2_hits(counts), counts_l2_sectors(counts)).text,
                  figure_sectors(counts[COUNT_DRAM_READ_SECTORS]).text,
                  figure_sectors(charge_written_back(&summary->buffers[buffer])).text);
        buffer = next_buffer(summary, buffer);
    }
    fputs("\n", page->stream);
    return table_print(&table, page->stream);
}

static void add_line(Table *table, const Summary *summary, const LineCharge *line) {
    const uint64_t *counts = line->charge.counts;
    const uint64_t wavefronts = counts_shared_wavefronts(counts);
    table_add(table, line_name(summary, line).text, figure_percent(line->charge.cost).text,
              figure_unless_zero(counts_l1_sectors(counts)).text,
              figure_unless_zero(counts[COUNT_IDEAL_SECTORS]).text,
              figure_unless_zero(wavefronts).text,
              figure_unless_zero(counts_ideal_wavefronts(counts)).text, line_text(summary, line));
    const SourcePlace *caller = line->place ? line->place->inlined_at : NULL;
    if (!caller || (line > summary->lines.items && line->charge.cost < least_line_cost)) return;
    while (caller->inlined_at) caller = caller->inlined_at;
    const char *text = profile_source_line(summary->profile, caller->file, caller->line);
    table_cell(table, "  from %s", place_name(caller).text);
    table_add(table, "", "", "", "", "", text ? text + strspn(text, " ") : "");
}

static bool print_lines(const Summary *summary, const Page *page) {
    Table table = page_table(page, "lrRRRRl");
    table_add(&table, "Line", "Cost", "Sectors", "Ideal", "Wavefronts", "Ideal", "Source");
    bool placed = false;
    size_t shown = 0;
    VEC_FOR_EACH (line, &summary->lines) {
        const uint64_t *counts = line->charge.counts;
        const bool accesses = counts_l1_requests(counts) + counts_shared_requests(counts) > 0;
        const bool costly = line->charge.cost >= least_line_cost;
        placed |= line->place != NULL;
        if (shown == SHOWN_LINES || !(costly || (accesses && shown < SURE_LINES))) continue;
        add_line(&table, summary, line);
        shown++;
    }
    if (shown == 0 && summary->lines.count > 0) add_line(&table, summary, summary->lines.items);
    fputs("\n", page->stream);
    if (!table_print(&table, page->stream)) return false;
    if (!placed) page_paragraph(page, "  ", "Compile with -lineinfo to see source lines here.");
    return true;
}

// The line with the most stalls after `last`, which may be NULL, or NULL if no other has any.
static const LineCharge *next_stalled(const Summary *summary, const LineCharge *last) {
    const uint64_t limit = last ? counts_stalled(last->charge.counts) : UINT64_MAX;
    const LineCharge *next = NULL;
    uint64_t most = 0;
    VEC_FOR_EACH (line, &summary->lines) {
        const uint64_t stalled = counts_stalled(line->charge.counts);
        if (stalled <= most || stalled > limit || (stalled == limit && line <= last)) continue;
        next = line;
        most = stalled;
    }
    return next;
}

static bool print_stalls(const Summary *summary, const Page *page) {
    const double all = (double)counts_stalled(summary->total.counts.totals);
    const LineCharge *line = next_stalled(summary, NULL);
    if (!line) return true;
    Table table = page_table(page, "lrl");
    table_add(&table, "Waiting at", "Stalls", "Reasons");
    for (unsigned shown = 0; line && shown < SURE_LINES; shown++) {
        const double share = share_of((double)counts_stalled(line->charge.counts), all);
        const Gauges reasons = stall_gauges(line->charge.counts, all);
        if (shown > 0 && share < least_line_stalls) break;
        table_add(&table, line_name(summary, line).text, figure_percent(share).text,
                  gauges_note(&reasons, SHOWN_REASONS).text);
        line = next_stalled(summary, line);
    }
    fputs("\n", page->stream);
    return table_print(&table, page->stream);
}

static bool print_advice(const Summary *summary, const Page *page) {
    Advice advice;
    if (!advice_for(summary, &advice)) return false;
    for (size_t i = 0; i < advice.count; i++) {
        const Finding *finding = &advice.findings[i];
        Phrase heading = {0};
        phrase_add(&heading, "  %zu. %s at %s", i + 1, finding->title,
                   line_name(summary, finding->line).text);
        if (finding->other_lines)
            phrase_add(&heading, " and %s",
                       figure_counted(finding->other_lines, "other line", "other lines").text);
        phrase_add(&heading, " (costs %s%s of the time)", finding->cost < 0.005 ? "" : "about ",
                   figure_percent(fmax(finding->cost, 0.001)).text);
        fputs("\n", page->stream);
        page_heading(page, heading.text);
        page_paragraph(page, "     ", "%s", finding->evidence);
        page_paragraph(page, "     Fix: ", "%s", finding->remedy);
    }
    if (*advice.verdict.text) fputs("\n", page->stream);
    page_paragraph(page, "  ", "%s", advice.verdict.text);
    return true;
}

// Where the caller says what a kernel is for, pages of template arguments add nothing.
static void print_name(const ProfileKernel *kernel, bool has_caller, const Page *page) {
    Arena arena = {0};
    const bool shorten = has_caller && printable_width(kernel->name) > page->width;
    const char *name = shorten ? demangle(&arena, kernel->symbol, NAME_SHORT) : NULL;
    if (name && printable_width(name) > page->width)
        name = arena_format(&arena, "%.*s...", (int)printable_prefix(name, page->width - 3), name);
    page_heading(page, name ? name : kernel->name);
    arena_free(&arena);
}

bool report_screen(const Summary *summary, const Page *page) {
    const Label *caller = kernel_caller(summary->profile, summary->kernel);
    print_name(summary->kernel, caller != NULL, page);
    if (caller) page_paragraph(page, "  Called by   ", "%s", label_title(caller).text);
    print_time(summary, page);
    if (summary->total.counts.warp_cycles > 0)  // A warp's life counts only once it has ended.
        page_paragraph(page, "  Limited by  ", "%s", summary->limit.text);
    print_busy(&summary->limit, page);
    const bool has_code = summary->kernel->code.kind != RAN_STAND_IN;
    if (has_code) print_shape(summary, page);
    const Phrase code = code_note(summary->kernel);
    if (*code.text) page_paragraph(page, "  Code        ", "%s", code.text);
    print_caveats(summary, page);
    fputs("\n", page->stream);
    print_compute(summary, page);
    fputs("\n", page->stream);
    if (!print_stations(summary, page)) return false;
    print_dirty(summary, page);
    if (!print_buffers(summary, page)) return false;
    return (!has_code || kernel_is_prebuilt(summary->kernel, caller) ||
            (print_lines(summary, page) && print_stalls(summary, page))) &&
           print_advice(summary, page);
}
