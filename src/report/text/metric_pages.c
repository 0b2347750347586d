// ncu's details and raw pages, as text and as CSV.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "base/csv.h"
#include "report/figure.h"
#include "report/report.h"

static const char section_name[] = "Command line profiler metrics";

typedef struct Scale {
    double divisor;
    Figure unit;
} Scale;

typedef struct Row {
    const char *section, *label;
    size_t metric;
} Row;

typedef struct Pages {
    const Profile *profile;
    const MetricLayout *layout;
    Scale scales[MOST_METRICS];  // By place in `metrics`.
    VEC(Row) rows;
    FILE *stream;
} Pages;

static void put_next(const char *text, FILE *stream) {
    putc_unlocked(',', stream);
    csv_put(text, stream);
}

static size_t place_count(const Pages *pages) {
    return metric_count + pages->layout->list.derived_count;
}

static void compute(const Pages *pages, const ProfileLaunch *launch, double *values) {
    metrics_compute(pages->profile, launch, values);
    metrics_derive(&pages->layout->list, pages->profile, launch, values);
}

// The raw page knows no sections, and has each metric once.
static bool list_rows(Pages *pages) {
    const MetricLayout *layout = pages->layout;
    MetricList list = layout->list;
    VEC(Row) labelled = {0};
    bool ok = true;
    FOR_EACH_BIT (i, layout->sections) {
        for (const SectionRow *row = metric_sections[i].rows; row->label; row++) {
            const Row found = {metric_sections[i].title,
                               layout->has_names ? row->metric : row->label,
                               metric_find(row->metric)};
            if (layout->raw)
                metrics_add(&list, found.metric);
            else
                ok &= vec_push(&labelled, found);
        }
    }
    for (const size_t *metric = list.items; metric < list.items + list.count; metric++)
        ok &= vec_push(&pages->rows,
                       (Row){section_name, metric_at(&layout->list, *metric).name, *metric});
    VEC_FOR_EACH (row, &labelled) ok &= vec_push(&pages->rows, *row);
    vec_free(&labelled);
    return ok;
}

static Scale scale_for(const char *unit, double largest) {
    static const char *const prefixes[] = {"", "K", "M", "G", "T"};
    static const char *const times[] = {"ns", "us", "ms", "s"};
    const bool time = strcmp(unit, "ns") == 0;
    size_t steps =
        strncmp(unit, "byte", 4) == 0 || strcmp(unit, "hz") == 0 ? COUNT_OF(prefixes) : 1;
    if (time) steps = COUNT_OF(times);
    Scale scale = {.divisor = 1};
    size_t step = 0;
    for (; step + 1 < steps && largest >= 1000 * scale.divisor; step++) scale.divisor *= 1000;
    snprintf(scale.unit.text, sizeof scale.unit.text, "%s%s", time ? times[step] : prefixes[step],
             time ? "" : unit);
    return scale;
}

// A metric has one unit for all launches, as a column of the raw page must.
static void choose_scales(Pages *pages) {
    double largest[MOST_METRICS] = {0};
    for (size_t i = 0; pages->layout->scaled && i < pages->profile->launches.count; i++) {
        double values[MOST_METRICS];
        const ProfileLaunch launch = profile_launch(pages->profile, i);
        compute(pages, &launch, values);
        for (size_t j = 0; j < place_count(pages); j++) largest[j] = fmax(largest[j], values[j]);
    }
    for (size_t i = 0; i < place_count(pages); i++)
        pages->scales[i] = scale_for(metric_at(&pages->layout->list, i).unit, largest[i]);
}

static Figure value_figure(const Pages *pages, size_t metric, const double *values) {
    const double divisor = pages->scales[metric].divisor, value = values[metric] / divisor;
    if (isnan(value)) return (Figure){"n/a"};
    const int decimals = metric_at(&pages->layout->list, metric).kind == METRIC_DECIMAL ||
                                 divisor > 1 || pages->layout->summarises
                             ? 2
                             : 0;
    if (!pages->layout->csv) return figure_grouped(value, decimals);
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f", decimals, value);
    return figure;
}

static Figure triple(Dim3 size) {
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "(%u, %u, %u)", size.x, size.y, size.z);
    return figure;
}

static const char *const identity_headings[] = {
    "Process ID", "Process Name", "Host Name", "Kernel Name", "Context",
    "Stream",     "Block Size",   "Grid Size", "Device",      "CC"};

// Processes are numbered from 1, so that the same run gives the same bytes.
static void put_origin(const Pages *pages, const ProfileLaunch *launch) {
    const Profile *profile = pages->profile;
    fprintf(pages->stream, "\"%u\"", max_u32(launch->process, 1));
    put_next(launch->process ? profile->processes.items[launch->process - 1] : "", pages->stream);
    put_next("127.0.0.1", pages->stream);
    put_next(profile->kernels.items[launch->kernel].name, pages->stream);
}

static void put_shape_and_device(const Pages *pages, const ProfileLaunch *launch) {
    const uint32_t arch = profile_gpu(pages->profile)->chip.arch;
    put_next(triple(launch->shape.block).text, pages->stream);
    put_next(triple(launch->shape.grid).text, pages->stream);
    fprintf(pages->stream, ",\"0\",\"%u.%u\"", arch / 10, arch % 10);
}

static void put_identity(const Pages *pages, size_t id) {
    const ProfileLaunch launch = profile_launch(pages->profile, id);
    fprintf(pages->stream, "\"%zu\",", id);
    put_origin(pages, &launch);
    fprintf(pages->stream, ",\"1\",\"%llu\"",
            (unsigned long long)stream_number_in_ncu(launch.when.stream));
    put_shape_and_device(pages, &launch);
}

static void put_csv_headings(const Pages *pages) {
    FILE *stream = pages->stream;
    fputs("\"ID\"", stream);
    for (size_t i = 0; i < COUNT_OF(identity_headings); i++) put_next(identity_headings[i], stream);
    if (!pages->layout->raw) {
        fputs(",\"Section Name\",\"Metric Name\",\"Metric Unit\",\"Metric Value\"\n", stream);
        return;
    }
    VEC_FOR_EACH (row, &pages->rows) put_next(row->label, stream);
    fputs("\n\"\"", stream);
    for (size_t i = 0; i < COUNT_OF(identity_headings); i++) put_next("", stream);
    VEC_FOR_EACH (row, &pages->rows) put_next(pages->scales[row->metric].unit.text, stream);
    fputs("\n", stream);
}

static void put_csv_names(const Pages *pages, const Row *row) {
    put_next(row->section, pages->stream);
    put_next(row->label, pages->stream);
    put_next(pages->scales[row->metric].unit.text, pages->stream);
}

static void put_csv_launch(const Pages *pages, size_t id, const double *values) {
    const bool raw = pages->layout->raw;
    VEC_FOR_EACH (row, &pages->rows) {
        if (!raw || row == pages->rows.items) put_identity(pages, id);
        if (!raw) put_csv_names(pages, row);
        put_next(value_figure(pages, row->metric, values).text, pages->stream);
        if (!raw || row == &vec_last(&pages->rows)) fputs("\n", pages->stream);
    }
}

// A table for each section. It has a column for each of `count` arrays of values.
static bool print_tables(const Pages *pages, const char *const *headings,
                         const double (*values)[MOST_METRICS], size_t count) {
    const Row *row = pages->rows.items, *end = row + pages->rows.count;
    while (row < end) {
        const char *section = row->section;
        if (section != section_name) fprintf(pages->stream, "\n    Section: %s\n", section);
        Table table = {.align = count == 1 ? "lrr" : "lrrrr", .indent = 4};
        table_add(&table, "Metric Name", "Metric Unit");
        table_cells(&table, headings, count);
        for (; row < end && row->section == section; row++) {
            table_add(&table, row->label, pages->scales[row->metric].unit.text);
            for (size_t i = 0; i < count; i++)
                table_add(&table, value_figure(pages, row->metric, values[i]).text);
        }
        if (!table_print(&table, pages->stream)) return false;
    }
    return true;
}

static bool print_launch(const Pages *pages, size_t id, const double *values) {
    const ProfileLaunch launch = profile_launch(pages->profile, id);
    fprintf(pages->stream, "%s  %s %sx%s, launch %zu\n", id ? "\n" : "",
            pages->profile->kernels.items[launch.kernel].name, triple(launch.shape.grid).text,
            triple(launch.shape.block).text, id);
    return print_tables(pages, (const char *[]){"Metric Value"},
                        (const double(*)[MOST_METRICS])values, 1);
}

enum { LEAST, GREATEST, MEAN, STATISTICS };

// A summary has a group for each process, kernel and shape.
typedef struct Member {
    struct {
        uint32_t process, kernel;
        Dim3 grid, block;
    } group;
    uint32_t id;
} Member;

typedef struct Spread {
    ProfileLaunch first;
    uint64_t launches;
    double values[STATISTICS][MOST_METRICS];
} Spread;

static int compare_members(const void *left, const void *right) {
    const uint32_t *a = left, *b = right;
    size_t word = 0;
    while (word + 1 < sizeof(Member) / sizeof *a && a[word] == b[word]) word++;
    return (a[word] > b[word]) - (a[word] < b[word]);
}

// Of the group that starts there.
static void find_spread(const Pages *pages, const Member *first, const Member *end,
                        Spread *spread) {
    *spread = (Spread){.first = profile_launch(pages->profile, first->id)};
    for (const Member *member = first;
         member < end && memcmp(&member->group, &first->group, sizeof first->group) == 0;
         member++) {
        const ProfileLaunch launch = profile_launch(pages->profile, member->id);
        double values[MOST_METRICS];
        compute(pages, &launch, values);
        for (size_t i = 0; i < place_count(pages); i++) {
            spread->values[LEAST][i] =
                spread->launches ? fmin(spread->values[LEAST][i], values[i]) : values[i];
            spread->values[GREATEST][i] =
                spread->launches ? fmax(spread->values[GREATEST][i], values[i]) : values[i];
            spread->values[MEAN][i] += values[i];
        }
        spread->launches++;
    }
    for (size_t i = 0; i < place_count(pages); i++)
        spread->values[MEAN][i] /= (double)spread->launches;
}

static void put_csv_spread(const Pages *pages, const Spread *spread) {
    VEC_FOR_EACH (row, &pages->rows) {
        put_origin(pages, &spread->first);
        put_shape_and_device(pages, &spread->first);
        fprintf(pages->stream, ",\"%llu\"", (unsigned long long)spread->launches);
        put_csv_names(pages, row);
        for (size_t j = 0; j < STATISTICS; j++)
            put_next(value_figure(pages, row->metric, spread->values[j]).text, pages->stream);
        fputs("\n", pages->stream);
    }
}

static bool print_spread(const Pages *pages, const Spread *spread) {
    const ProfileLaunch *launch = &spread->first;
    fprintf(pages->stream, "\n  %s %sx%s, %s\n", pages->profile->kernels.items[launch->kernel].name,
            triple(launch->shape.grid).text, triple(launch->shape.block).text,
            figure_counted(spread->launches, "launch", "launches").text);
    return print_tables(pages, (const char *[]){"Minimum", "Maximum", "Average"}, spread->values,
                        STATISTICS);
}

static bool print_summary(const Pages *pages) {
    if (pages->layout->csv)
        fputs(
            "\"Process ID\",\"Process Name\",\"Host Name\",\"Kernel Name\",\"Block Size\","
            "\"Grid Size\",\"Device\",\"CC\",\"Invocations\",\"Section Name\",\"Metric Name\","
            "\"Metric Unit\",\"Minimum\",\"Maximum\",\"Average\"\n",
            pages->stream);
    const size_t count = pages->profile->launches.count;
    Member *members = calloc(count + 1, sizeof *members);
    if (!members) return false;
    FOR_EACH_LAUNCH (launch, pages->profile)
        members[launch->id] = (Member){
            {launch->process, launch->kernel, launch->shape.grid, launch->shape.block}, launch->id};
    qsort(members, count, sizeof *members, compare_members);
    bool ok = true;
    Spread spread;
    for (size_t i = 0; ok && i < count; i += spread.launches) {
        find_spread(pages, members + i, members + count, &spread);
        if (pages->layout->csv)
            put_csv_spread(pages, &spread);
        else
            ok = print_spread(pages, &spread);
    }
    free(members);
    return ok;
}

static bool print_launches(const Pages *pages) {
    if (pages->layout->csv) put_csv_headings(pages);
    FOR_EACH_LAUNCH (launch, pages->profile) {
        double values[MOST_METRICS];
        compute(pages, launch, values);
        if (pages->layout->csv)
            put_csv_launch(pages, launch->id, values);
        else if (!print_launch(pages, launch->id, values))
            return false;
    }
    return true;
}

bool report_metrics(const Profile *profile, const MetricLayout *layout, FILE *stream,
                    Error *error) {
    Pages pages = {.profile = profile, .layout = layout, .stream = stream};
    choose_scales(&pages);
    const bool printed =
        list_rows(&pages) && (layout->summarises ? print_summary : print_launches)(&pages);
    vec_free(&pages.rows);
    return printed || error_no_memory(error);
}
