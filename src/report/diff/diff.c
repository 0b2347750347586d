#include "report/diff/diff.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "gpu/gpu.h"
#include "report/diff/series.h"
#include "report/figure.h"
#include "report/html/html.h"
#include "report/prose.h"

enum { SHOWN_LINES = 8, LONGEST_TEXT = 8192 };

typedef struct Diff {
    const Comparison *comparison;
    const DiffLayout *layout;
    Page page;
} Diff;

typedef enum Style { STYLE_PLAIN, STYLE_HEADING, STYLE_ITEM } Style;

__attribute__((format(printf, 3, 4))) static void say(const Diff *diff, Style style,
                                                      const char *format, ...) {
    static const char *const marks[] = {"", "#### ", "- "};
    static const char *const tags[] = {"h1", "h2", "p"};
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    FILE *stream = diff->page.stream;
    if (style == STYLE_HEADING) fputs("\n", stream);
    if (diff->layout->html) {
        fprintf(stream, "<%s>", tags[style]);
        html_put(text, stream);
        fprintf(stream, "</%s>\n", tags[style]);
    } else if (diff->layout->markdown) {
        fputs(marks[style], stream);
        markdown_put(text, stream);
        fputs("\n", stream);
    } else if (style == STYLE_HEADING) {
        page_heading(&diff->page, text);
    } else {
        fprintf(stream, "%s%s\n", style == STYLE_ITEM ? "  " : "", text);
    }
}

static bool print_table(const Diff *diff, Table *table, bool spaced) {
    if (diff->layout->html) return table_print_html(table, diff->page.stream);
    if (spaced || diff->layout->markdown) fputs("\n", diff->page.stream);
    return diff->layout->markdown ? table_print_markdown(table, diff->page.stream)
                                  : table_print(table, diff->page.stream);
}

static Figure value_figure(size_t metric, double value) {
    const bool decimal = metric != GATE_LAUNCHES && metrics[metric].kind == METRIC_DECIMAL;
    return figure_grouped(value, decimal || value != round(value) ? 2 : 0);
}

static Figure change_figure(double old, double new) {
    const double change = percent_change(old, new);
    Figure figure = {"from 0"};
    if (isfinite(change))
        snprintf(figure.text, sizeof figure.text, fabs(change) < 0.1 ? "%+.2g%%" : "%+.1f%%",
                 change);
    return change == 0 ? (Figure){0} : figure;
}

static bool is_shown(const Diff *diff, KernelPair pair, size_t metric) {
    const double old = reading_of(pair.old, metric), new = reading_of(pair.new, metric);
    return !isnan(old) && !isnan(new) && (old != new || !diff->layout->only_changes);
}

static bool print_metrics(const Diff *diff, KernelPair pair, bool only_totals) {
    Table table = page_table(&diff->page, "lLrrr");
    table_add(&table, "Metric", "Unit", "Old", "New", "Change");
    const size_t heading_cells = table.cells.count;
    const double launches[] = {(double)pair.old->launches, (double)pair.new->launches};
    if (launches[0] != launches[1])
        table_add(&table, "launches", "", figure_count(pair.old->launches).text,
                  figure_count(pair.new->launches).text,
                  change_figure(launches[0], launches[1]).text);
    for (size_t i = 0; i < diff->layout->list.count; i++) {
        const size_t metric = diff->layout->list.items[i];
        if (!is_shown(diff, pair, metric) || (only_totals && metrics[metric].kind != METRIC_TOTAL))
            continue;
        const double old = reading_of(pair.old, metric), new = reading_of(pair.new, metric);
        table_add(&table, metrics[metric].name, metrics[metric].unit,
                  value_figure(metric, old).text, value_figure(metric, new).text,
                  change_figure(old, new).text);
    }
    if (table.failed || table.cells.count > heading_cells) return print_table(diff, &table, false);
    table_free(&table);
    say(diff, STYLE_ITEM, "No metric changed.");
    return true;
}

static void add_counts(Table *table, uint64_t old, uint64_t new) {
    if (old == new)
        table_add(table, figure_unless_zero(new).text);
    else
        table_cell(table, "%s -> %s", figure_count(old).text, figure_count(new).text);
}

static void add_line(Table *table, const LinePair *pair) {
    const LineFigures *old = &pair->old, *new = &pair->new;
    if (old->name && new->name)
        table_add(table, new->name);
    else
        table_cell(table, "%s (%s)", new->name ? new->name : old->name, new->name ? "new" : "gone");
    table_cell(table, "%+.2f us", (new->time_ns - old->time_ns) / 1000);
    add_counts(table, old->sectors, new->sectors);
    add_counts(table, old->wavefronts, new->wavefronts);
    table_add(table, new->name ? new->text : old->text);
}

static bool print_lines(const Diff *diff, KernelPair pair, KernelPair compared) {
    LinePairs lines = {0};
    bool printed = comparison_lines(diff->comparison, pair, compared, &lines);
    if (printed && lines.moved.count > 0) {
        Table table = page_table(&diff->page, "lrRRl");
        table_add(&table, "Line", "Time", "Sectors", "Wavefronts", "Source");
        for (size_t i = 0; i < lines.moved.count && i < SHOWN_LINES; i++)
            add_line(&table, &lines.moved.items[i]);
        printed = print_table(diff, &table, true);
    }
    vec_free(&lines.moved);
    arena_free(&lines.arena);
    return printed;
}

static void draw_times(const Diff *diff, KernelPair pair) {
    const double times[] = {reading_of(pair.old, METRIC_TIME), reading_of(pair.new, METRIC_TIME)};
    FILE *stream = diff->page.stream;
    if (!diff->layout->html || isnan(times[0]) || isnan(times[1])) return;
    fputs("<div class=\"card times\">", stream);
    for (size_t i = 0; i < 2; i++)
        fprintf(
            stream,
            "%s<span class=\"meter\"><i class=\"%s\" style=\"width:%.1f%%\"></i></span><b>%s</b>",
            i ? "New" : "Old", i ? "read" : "busy",
            100 * share_of(times[i], fmax(times[0], times[1])), figure_time(times[i], 1000).text);
    fputs("</div>\n", stream);
}

// Further repeats of a launch would make every sum seem to have moved.
static bool print_matched(const Diff *diff, KernelPair pair) {
    KernelReadings old = {0}, new = {0};
    KernelSeries found = {0};
    const bool complete = series_find(pair, &found);
    VEC_FOR_EACH (series, &found.all) series_add(diff->comparison, series, &old, &new);
    series_free(&found);
    if (old.launches != pair.old->launches || new.launches != pair.new->launches) {
        say(diff, STYLE_ITEM,
            "Launches: %s -> %s. Repeats that only one run has are left out below.",
            figure_count(pair.old->launches).text, figure_count(pair.new->launches).text);
    }
    const KernelPair compared = {&old, &new};
    draw_times(diff, compared);
    return complete && print_metrics(diff, compared, false) && print_lines(diff, pair, compared);
}

static const ProfileKernel *kernel_named(const Profile *profile, const char *name) {
    VEC_FOR_EACH (kernel, &profile->kernels)
        if (strcmp(kernel->name, name) == 0) return kernel;
    return NULL;
}

// The counts of PTX are only estimates of those of machine code.
static void print_codes(const Diff *diff, KernelPair pair) {
    const ProfileKernel *old = kernel_named(&diff->comparison->old->profile, pair.old->name);
    const ProfileKernel *new = kernel_named(&diff->comparison->new->profile, pair.new->name);
    if (old && new && (old->code.kind == RAN_SASS) != (new->code.kind == RAN_SASS))
        say(diff, STYLE_ITEM,
            "Only the %s run has its machine code, so counts differ even if the kernel does not.",
            old->code.kind == RAN_SASS ? "old" : "new");
}

static bool print_kernel(const Diff *diff, KernelPair pair) {
    const KernelReadings *kernel = pair.new ? pair.new : pair.old;
    say(diff, STYLE_HEADING, "%s", kernel->name);
    if (!pair.old || !pair.new) {
        const double time = reading_of(kernel, METRIC_TIME);
        say(diff, STYLE_ITEM, "Only in the %s run: %s%s%s.", pair.new ? "new" : "old",
            figure_counted(kernel->launches, "launch", "launches").text, isnan(time) ? "" : ", ",
            isnan(time) ? "" : figure_time(time, 1000).text);
        return true;
    }
    if (strcmp(pair.old->name, pair.new->name) != 0)
        say(diff, STYLE_ITEM, "Was %s", pair.old->name);
    print_codes(diff, pair);
    return print_matched(diff, pair);
}

static void print_doubts(const Diff *diff, const Side *side) {
    Error why;
    if (side_flaw(side, &why))
        say(diff, STYLE_ITEM, "%s is of a run that failed: %.*s", side->origin,
            (int)strcspn(why.message, "\n"), why.message);
    if (side_is_sampled(side))
        say(diff, STYLE_ITEM, "%s has estimates, from a sample.", side->origin);
}

static void print_caveats(const Diff *diff) {
    const Profile *old = &diff->comparison->old->profile, *new = &diff->comparison->new->profile;
    if (!old->gpu || !new->gpu) {
        if ((old->gpu && !old->flushed) || (new->gpu && !new->flushed))
            say(diff, STYLE_ITEM,
                "The profile kept caches between launches; ncu flushes them unless it has "
                "--cache-control none.");
        return;
    }
    if (!gpu_texts_agree(old->description, new->description))
        say(diff, STYLE_ITEM, "The GPUs' descriptions differ (%s and %s).", old->gpu, new->gpu);
    if (old->flushed != new->flushed)
        say(diff, STYLE_ITEM, "Only one of the runs flushed the caches before each launch.");
}

static void print_breach(const Diff *diff, const Breach *breach) {
    const size_t metric = breach->gate->metric;
    const LaunchReading *launch = breach->launch;
    char where[4 * sizeof(Figure)] = "", shape[3 * sizeof(Figure)] = "";
    if (launch && launch->size.block.x)
        snprintf(shape, sizeof shape, " <<<%s, %s>>>", figure_dim3(launch->size.grid).text,
                 figure_dim3(launch->size.block).text);
    if (launch && breach->launches == 1)
        snprintf(where, sizeof where, " in launch %zu%s", launch->id, shape);
    if (launch && breach->launches > 1)
        snprintf(where, sizeof where, " in launch %zu%s, the worst of %zu", launch->id, shape,
                 breach->launches);
    say(diff, STYLE_ITEM, "%s: %s went from %s to %s (%s; the limit is %s%g%%)%s",
        breach->kernel ? breach->kernel : "All kernels",
        metric == GATE_LAUNCHES ? "launches" : metrics[metric].name,
        value_figure(metric, breach->old).text, value_figure(metric, breach->new).text,
        change_figure(breach->old, breach->new).text, breach->gate->on_fall ? "-" : "+",
        breach->gate->percent, where);
}

static void print_verdict(const Diff *diff) {
    const Breaches *breaches = &diff->layout->breaches;
    say(diff, STYLE_HEADING, "%s",
        breaches->count ? "FAILED: a limit was passed" : "Passed: within every limit");
    VEC_FOR_EACH (breach, breaches) print_breach(diff, breach);
    if (diff->layout->gates_launches) return;
    VEC_FOR_EACH (pair, &diff->comparison->pairs) {
        const uint64_t old = pair->old ? pair->old->launches : 0;
        const uint64_t new = pair->new ? pair->new->launches : 0;
        if (old != new)
            say(diff, STYLE_ITEM, "%s: launches went from %s to %s (no limit was given)",
                (pair->new ? pair->new : pair->old)->name, figure_count(old).text,
                figure_count(new).text);
    }
}

bool diff_print(const Comparison *comparison, const DiffLayout *layout, FILE *stream) {
    const Diff diff = {comparison, layout, page_for(stream)};
    if (layout->html) {
        html_put_head(stream);
        fputs("<body class=\"diff\">\n<main>\n", stream);
    }
    say(&diff, STYLE_PLAIN, "From %s to %s", comparison->old->origin, comparison->new->origin);
    print_doubts(&diff, comparison->old);
    print_doubts(&diff, comparison->new);
    print_caveats(&diff);
    VEC_FOR_EACH (pair, &comparison->pairs)
        if (!print_kernel(&diff, *pair)) return false;
    if (comparison->pairs.count > 1) {
        say(&diff, STYLE_HEADING, "All kernels");
        const KernelPair all = {&comparison->old->readings.all, &comparison->new->readings.all};
        if (!print_metrics(&diff, all, true)) return false;
    }
    if (layout->gate_count > 0) print_verdict(&diff);
    return true;
}
