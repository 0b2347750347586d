// The default report: what ran, a table of the kernels if there are several, and their screens.
#include <string.h>

#include "base/printable.h"
#include "profile/demangle.h"
#include "report/defects/defects.h"
#include "report/explain/misses.h"
#include "report/explain/stale_reads.h"
#include "report/figure.h"
#include "report/report.h"
#include "report/text/callers.h"

enum {
    SHOWN_KERNELS = 12,
    SHOWN_PREBUILT = 2,
    WIDEST_NAME = 44,
    WIDEST_CALLER = 16,
    SHOWN_MESSAGES = 5
};
enum { SHOWN_OMISSIONS = 40 };  // Room for every operator that PyTorch runs on the CPU.

typedef struct KernelTime {
    uint32_t index;
    uint64_t launches, cycles, trials;
    const Label *caller;  // Or NULL.
    bool listed, shown;   // In the table, and on a screen.
} KernelTime;

typedef struct Overview {
    const Profile *profile;
    KernelTime *kernels;  // In the order in which they are printed.
    size_t timed_kernels, shown_kernels;
    uint64_t cycles, skipped_launches, reused_launches;
    bool has_prebuilt;
    Arena arena;
} Overview;

static int earliest_first(const void *a, const void *b) {
    const KernelTime *x = a, *y = b;
    return (x->index > y->index) - (x->index < y->index);
}

static int longest_first(const void *a, const void *b) {
    const KernelTime *x = a, *y = b;
    return x->cycles == y->cycles ? earliest_first(a, b) : x->cycles > y->cycles ? -1 : 1;
}

// A PyTorch program launches dozens of kernels that its author cannot change, so those get less
// room, and the order is by time. Kernels that lost their autotuning have its table.
static void choose_kernels(Overview *overview, bool all) {
    const Profile *profile = overview->profile;
    const size_t count = profile->kernels.count;
    if (count == 0) return;
    qsort(overview->kernels, count, sizeof(KernelTime), longest_first);
    size_t place = 0;
    for (KernelTime *kernel = overview->kernels; kernel < overview->kernels + count; kernel++) {
        if (kernel->launches == (all ? 0 : kernel->trials)) continue;
        const bool prebuilt =
            kernel_is_prebuilt(&profile->kernels.items[kernel->index], kernel->caller);
        kernel->listed = all || !prebuilt || place < SHOWN_KERNELS;
        kernel->shown =
            all || (prebuilt ? place < SHOWN_PREBUILT : overview->shown_kernels < SHOWN_KERNELS);
        overview->has_prebuilt |= prebuilt;
        overview->shown_kernels += kernel->shown;
        place++;
    }
    if (!overview->has_prebuilt)
        qsort(overview->kernels, count, sizeof(KernelTime), earliest_first);
}

static bool survey(Overview *overview, const TextOptions *options) {
    const Profile *profile = overview->profile;
    overview->kernels = arena_new(&overview->arena, KernelTime, profile->kernels.count);
    if (!overview->kernels) return false;
    FOR_EACH_LAUNCH (launch, profile) {
        KernelTime *kernel = &overview->kernels[launch->kernel];
        overview->timed_kernels += kernel->launches++ == 0;
        kernel->cycles += launch->counts.cycles;
        kernel->trials += *profile_label(profile, launch->label)->trial != '\0';
        overview->cycles += launch->counts.cycles;
    }
    for (uint32_t i = 0; i < profile->kernels.count; i++) {
        overview->kernels[i].index = i;
        overview->kernels[i].caller = kernel_caller(profile, &profile->kernels.items[i]);
        overview->skipped_launches += profile->kernels.items[i].skipped_launches;
    }
    FOR_EACH_LAUNCH (launch, profile) overview->reused_launches += launch->reused;
    choose_kernels(overview, options->every_kernel);
    return true;
}

static void print_times(const Overview *overview, const Page *page) {
    const Profile *profile = overview->profile;
    const Interval span = profile_launch_span(profile);
    fprintf(page->stream, "%s launches of %s took %s", figure_count(profile->launches.count).text,
            figure_counted(overview->timed_kernels, "kernel", "kernels").text,
            figure_time((double)overview->cycles, profile->clock_mhz).text);
    if (span.end > span.start && !profile->flushed)
        fprintf(page->stream, ", and %s from first to last",
                figure_time((double)(span.end - span.start), profile->clock_mhz).text);
    fputs(".\n", page->stream);
}

static void print_header(const Overview *overview, const Page *page) {
    const Profile *profile = overview->profile;
    fprintf(page->stream, "Waystation: %s on a simulated %s%s\n", profile->command, profile->gpu,
            profile->flushed ? ", caches flushed before each launch" : "");
    if (profile_is_only_checked(profile)) return;
    if (profile->launches.count > 1) print_times(overview, page);
    if (overview->reused_launches)
        page_paragraph(page, "",
                       "%s reused the counts of earlier ones; --reuse off times them all.",
                       figure_counted(overview->reused_launches, "launch", "launches").text);
    if (overview->skipped_launches)
        page_paragraph(
            page, "", "%s ran without the model, so the caches missed %s.",
            figure_counted(overview->skipped_launches, "skipped launch", "skipped launches").text,
            overview->skipped_launches == 1 ? "it" : "them");
    page_paragraph(page, "", "%s", skipped_time_note(profile).text);
    size_t fallbacks = 0;
    VEC_FOR_EACH (kernel, &profile->kernels) fallbacks += kernel_fell_back(kernel);
    if (fallbacks && profile->kernels.count > 1)
        page_paragraph(page, "", "%s ran as PTX, in place of machine code.",
                       figure_counted(fallbacks, "kernel", "kernels").text);
}

// Each message keeps to one line, for those who search a log for it.
static void print_messages(const Profile *profile, FILE *stream) {
    for (MessageKind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        const Messages *list = &profile->messages[kind];
        const size_t shown = kind == MESSAGE_OMISSION ? SHOWN_OMISSIONS : SHOWN_MESSAGES;
        for (size_t i = 0; i < list->count && i < shown; i++) {
            const Message *message = &list->items[i];
            fprintf(stream, "%s: %s", message_titles[kind], message->text);
            if (message->count > 1)
                fprintf(stream, " (%s times)", figure_count(message->count).text);
            fputs("\n", stream);
        }
        if (list->count > shown)
            fprintf(stream, "%s: and %zu more, which -o saves\n", message_titles[kind],
                    list->count - shown);
    }
    if (profile->exit_status)
        fprintf(stream, "The run ended with exit status %u.\n", profile->exit_status);
}

static const char *limit_title(const Limit *limit) {
    switch (limit->kind) {
        case LIMIT_MEMORY_LATENCY: return "memory latency";
        case LIMIT_OTHER_LATENCY: return "instruction latency";
        case LIMIT_OVERHEAD: return "launch overhead";
        default: return station_titles[limit->station];
    }
}

static void add_clipped(Table *table, const char *text, size_t width) {
    const int length = (int)printable_prefix(text, width);
    table_cell(table, "%.*s%s", length, text, text[length] ? "..." : "");
}

static bool add_kernel(Overview *overview, const KernelTime *time, Table *table) {
    const Profile *profile = overview->profile;
    const ProfileKernel *kernel = &profile->kernels.items[time->index];
    const bool prebuilt = kernel_is_prebuilt(kernel, time->caller);
    const char *name =
        demangle(&overview->arena, kernel->symbol, prebuilt ? NAME_FUNCTION : NAME_SHORT);
    if (!name) return false;
    ProfileLaunch total = {0};
    FOR_EACH_LAUNCH_OF (launch, profile, kernel) launch_accumulate(&total, launch);
    Limit limit;
    limit_find(profile, kernel, &total, &limit);
    const double cycles = (double)total.counts.cycles;
    const uint64_t *totals = total.counts.totals;
    // The table must still fit the page with a column of operators.
    add_clipped(table, name,
                overview->has_prebuilt ? WIDEST_NAME - WIDEST_CALLER + 1 : WIDEST_NAME);
    add_clipped(table, prebuilt ? time->caller->operation : "", WIDEST_CALLER);
    table_add(table, figure_count(time->launches).text,
              figure_time(cycles, profile->clock_mhz).text,
              figure_percent(share_of(cycles, (double)overview->cycles)).text,
              figure_bytes((double)totals[COUNT_DRAM_READ_SECTORS] * SECTOR_BYTES).text,
              figure_bytes((double)totals[COUNT_DRAM_WRITE_SECTORS] * SECTOR_BYTES).text,
              limit_title(&limit));
    return true;
}

static bool print_kernels(Overview *overview, const Page *page) {
    if (overview->timed_kernels < 2) return true;
    Table table = page_table(page, "lLrrrrrl");
    table_add(&table, "Kernel", "Operator", "Launches", "Time", "Share", "DRAM reads",
              "DRAM writes", "Limited by");
    for (uint32_t i = 0; i < overview->profile->kernels.count; i++)
        if (overview->kernels[i].listed)
            table.failed |= !add_kernel(overview, &overview->kernels[i], &table);
    fputs("\n", page->stream);
    return table_print(&table, page->stream);
}

static bool print_screens(const Overview *overview, bool with_source, const Page *page) {
    bool printed = true;
    for (uint32_t i = 0; printed && i < overview->profile->kernels.count; i++) {
        if (!overview->kernels[i].shown) continue;
        Summary summary;
        fputs("\n", page->stream);
        printed = summary_build(&summary, overview->profile, overview->kernels[i].index) &&
                  report_screen(&summary, page) && report_misses(&summary, page);
        if (printed && with_source) {
            fputs("\n", page->stream);
            printed = report_kernel_listing(&summary, LISTING_SOURCE, page);
        }
        summary_free(&summary);
    }
    const size_t hidden = overview->timed_kernels - overview->shown_kernels;
    if (hidden && overview->profile->labels.count)
        fprintf(page->stream, "\n--all-kernels shows %s, and every row.\n",
                figure_counted(hidden, "more kernel", "more kernels").text);
    else if (hidden)
        fprintf(page->stream,
                "\nThose are the %d longest kernels. --all-kernels shows the other %zu.\n",
                SHOWN_KERNELS, hidden);
    return printed;
}

bool report_text(const Profile *profile, const TextOptions *options, FILE *stream, Error *error) {
    const Page page = page_for(stream);
    Overview overview = {.profile = profile};
    bool printed = survey(&overview, options);
    if (printed) print_header(&overview, &page);
    print_messages(profile, stream);
    printed =
        printed && report_callers(profile, options->every_kernel, &page) &&
        report_trials(profile, options->every_kernel, &page) && print_kernels(&overview, &page) &&
        print_screens(&overview, options->with_source, &page) && report_stale_reads(profile, &page);
    report_defects(profile, &page);
    if (options->with_hints && overview.timed_kernels > 0) {
        fputs("\n", stream);
        page_paragraph(&page, "More: ",
                       "--page source annotates every line, --analyze explains misses, --html FILE "
                       "draws the chip.");
    }
    arena_free(&overview.arena);
    return printed || error_no_memory(error);
}
