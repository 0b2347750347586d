#include "report/text/callers.h"

#include <string.h>

#include "base/bits.h"
#include "base/printable.h"
#include "report/figure.h"
#include "report/summary.h"

enum { SHOWN_ROWS = 12, WIDEST_OPERATION = 40, WIDEST_RANGE = 60 };

typedef struct Spending {
    uint64_t launches, cycles, backward_cycles, stand_in_cycles, read_sectors, written_sectors;
} Spending;

typedef struct Row {
    const char *title;  // Empty for the launches of which it is not known.
    Spending cost;
    const Label *costliest;
    uint64_t costliest_cycles;
} Row;

typedef struct Grouping {
    const char *align, *const *headings;
    Phrase (*key)(const Label *label);
    // Fills the columns after those that all have.
    void (*add_rest)(Table *table, const Profile *profile, const Row *row);
} Grouping;

typedef struct Survey {
    const Profile *profile;
    Spending *costs;  // By a launch's `label`.
    uint64_t cycles;
    bool every_row;
    Arena arena;
} Survey;

static void add_cost(Spending *sum, Spending cost) {
    sum->launches += cost.launches;
    sum->cycles += cost.cycles;
    sum->backward_cycles += cost.backward_cycles;
    sum->stand_in_cycles += cost.stand_in_cycles;
    sum->read_sectors += cost.read_sectors;
    sum->written_sectors += cost.written_sectors;
}

static void add_launches(Survey *survey) {
    FOR_EACH_LAUNCH (launch, survey->profile) {
        const Label *label = profile_label(survey->profile, launch->label);
        const uint64_t cycles = launch->counts.cycles, *totals = launch->counts.totals;
        const ProfileKernel *kernel = &survey->profile->kernels.items[launch->kernel];
        if (*label->trial) continue;
        add_cost(&survey->costs[launch->label],
                 (Spending){1, cycles, label->is_backward ? cycles : 0,
                            kernel->code.kind == RAN_STAND_IN ? cycles : 0,
                            totals[COUNT_DRAM_READ_SECTORS], totals[COUNT_DRAM_WRITE_SECTORS]});
        survey->cycles += cycles;
    }
}

static PlaceName line_title(const Label *label) {
    return place_name(&(SourcePlace){label->file, label->line, NULL});
}

Phrase operation_title(const Label *label) {
    const char *name = label->operation;
    const int length = (int)printable_prefix(name, WIDEST_OPERATION);
    Phrase title = {0};
    phrase_add(&title, "%.*s%s%s", length, name, name[length] ? "..." : "",
               label->is_backward && !strstr(name, "backward") ? " (backward)" : "");
    return title;
}

Phrase label_title(const Label *label) {
    Phrase title = operation_title(label);
    if (*label->shapes) phrase_add(&title, " %s", label->shapes);
    if (*label->file) phrase_add(&title, "%s%s", *title.text ? " at " : "", line_title(label).text);
    if (*label->range) phrase_add(&title, "%s%s", *title.text ? ", in " : "", label->range);
    return title;
}

const Label *kernel_caller(const Profile *profile, const ProfileKernel *kernel) {
    uint32_t caller = 0;
    uint64_t longest = 0;
    FOR_EACH_LAUNCH_OF (launch, profile, kernel) {
        if (launch->counts.cycles <= longest || *profile_label(profile, launch->label)->trial)
            continue;
        caller = launch->label;
        longest = launch->counts.cycles;
    }
    return caller ? profile_label(profile, caller) : NULL;
}

bool kernel_is_prebuilt(const ProfileKernel *kernel, const Label *caller) {
    return caller && *caller->operation && !strstr(caller->operation, "::") &&
           !kernel_first_place(kernel);
}

// A key is a row's title, and after a newline whatever else sets the row apart.

static Phrase shapes_key(const Label *label) {
    Phrase key = operation_title(label);
    phrase_add(&key, "\n%s", label->shapes);
    return key;
}

static Phrase line_key(const Label *label) {
    Phrase key = {0};
    if (*label->file) phrase_add(&key, "%s\n%s", line_title(label).text, label->file);
    return key;
}

// The end of a long range says most.
static Phrase range_key(const Label *label) {
    const size_t width = printable_width(label->range);
    const size_t cut = printable_prefix(label->range, width - min_u64(width, WIDEST_RANGE));
    Phrase key = {0};
    phrase_add(&key, "%s%s\n%s", cut ? "..." : "", label->range + cut, label->range);
    return key;
}

static Figure time_unless_zero(const Profile *profile, uint64_t cycles) {
    return cycles ? figure_time((double)cycles, profile->clock_mhz) : (Figure){0};
}

static void add_traffic(Table *table, const Profile *profile, const Row *row) {
    (void)profile;
    table_add(table, figure_bytes((double)row->cost.read_sectors * SECTOR_BYTES).text,
              figure_bytes((double)row->cost.written_sectors * SECTOR_BYTES).text);
}

static void add_shapes(Table *table, const Profile *profile, const Row *row) {
    add_traffic(table, profile, row);
    table_add(table, row->costliest->shapes);
}

static void add_source(Table *table, const Profile *profile, const Row *row) {
    const char *text = profile_source_line(profile, row->costliest->file, row->costliest->line);
    table_add(table, time_unless_zero(profile, row->cost.backward_cycles).text,
              text ? text + strspn(text, " ") : "");
}

#define HEADINGS(first, ...) \
    (const char *const[]) { first, "Launches", "Time", "Share", "Stand-in", __VA_ARGS__ }

static const Grouping by_operator = {
    "lrrrRrrL", HEADINGS("Operator", "DRAM reads", "DRAM writes", "Costliest shapes"),
    operation_title, add_shapes};
static const Grouping by_shapes = {"lrrrRrrL",
                                   HEADINGS("Operator", "DRAM reads", "DRAM writes", "Shapes"),
                                   shapes_key, add_shapes};
static const Grouping by_line = {"lrrrRRL", HEADINGS("Python line", "In backward", "Source"),
                                 line_key, add_source};
static const Grouping by_range = {"lrrrRrr", HEADINGS("Range", "DRAM reads", "DRAM writes"),
                                  range_key, add_traffic};

typedef VEC(Row) Rows;

static Row *find_row(Survey *survey, Rows *rows, NameMap *places, const char *key) {
    const uint64_t *known = name_map_find(places, key, strlen(key));
    if (known) return &rows->items[*known];
    const char *kept = arena_string(&survey->arena, key);
    const Row row = {.title = arena_substring(&survey->arena, key, strcspn(key, "\n"))};
    uint64_t *place = kept ? name_map_insert(places, kept, strlen(kept)) : NULL;
    if (!place || !row.title || !vec_push(rows, row)) return NULL;
    *place = rows->count - 1;
    return &vec_last(rows);
}

static int longest_first(const void *a, const void *b) {
    const Row *x = a, *y = b;
    if (x->cost.cycles != y->cost.cycles) return x->cost.cycles > y->cost.cycles ? -1 : 1;
    const int order = strcmp(x->title, y->title);
    return order ? order : strcmp(x->costliest->shapes, y->costliest->shapes);
}

static bool group(Survey *survey, const Grouping *grouping, Rows *rows) {
    NameMap places = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i <= survey->profile->labels.count; i++) {
        const Label *label = profile_label(survey->profile, i);
        const Spending cost = survey->costs[i];
        if (cost.launches == 0) continue;
        Row *row = find_row(survey, rows, &places, grouping->key(label).text);
        if (!(ok = row != NULL)) break;
        add_cost(&row->cost, cost);
        if (row->costliest && cost.cycles <= row->costliest_cycles) continue;
        row->costliest = label;
        row->costliest_cycles = cost.cycles;
    }
    name_map_free(&places);
    if (ok && rows->count) qsort(rows->items, rows->count, sizeof(Row), longest_first);
    return ok;
}

static void add_row(const Survey *survey, const Grouping *grouping, const Row *row, Table *table) {
    const double cycles = (double)row->cost.cycles;
    table_add(table, *row->title ? row->title : "(none)", figure_count(row->cost.launches).text,
              figure_time(cycles, survey->profile->clock_mhz).text,
              figure_percent(share_of(cycles, (double)survey->cycles)).text,
              time_unless_zero(survey->profile, row->cost.stand_in_cycles).text);
    grouping->add_rest(table, survey->profile, row);
}

static bool print_rows(const Survey *survey, const Grouping *grouping, const Rows *rows,
                       const Page *page) {
    const size_t shown =
        survey->every_row || rows->count <= SHOWN_ROWS + 1 ? rows->count : SHOWN_ROWS;
    Table table = page_table(page, grouping->align);
    table_cells(&table, grouping->headings, strlen(grouping->align));
    for (size_t i = 0; i < shown; i++) add_row(survey, grouping, &rows->items[i], &table);
    const Figure others = figure_counted(rows->count - shown, "other", "others");
    Row rest = {.title = others.text, .costliest = profile_label(survey->profile, 0)};
    for (size_t i = shown; i < rows->count; i++) add_cost(&rest.cost, rows->items[i].cost);
    if (rest.cost.launches) add_row(survey, grouping, &rest, &table);
    fputs("\n", page->stream);
    return table_print(&table, page->stream);
}

static bool print_grouping(Survey *survey, const Grouping *grouping, const Page *page) {
    Rows rows = {0};
    const bool ok = group(survey, grouping, &rows) &&
                    (rows.count < 2 || print_rows(survey, grouping, &rows, page));
    vec_free(&rows);
    return ok;
}

// The operators that PyTorch may hand to cuDNN, by how their names start.
static const struct {
    const char *prefix, *title;
} cudnn_operators[] = {
    {"conv", "convolutions"},
    {"batch_norm", "batch normalization"},
    {"instance_norm", "instance normalization"},
    {"lstm", "LSTMs"},
    {"gru", "GRUs"},
    {"rnn_", "RNNs"},
    {"ctc_loss", "CTC loss"},
    {"grid_sampler", "grid sampling"},
    {"scaled_dot_product_attention", "attention"},
};

static void print_cudnn_note(const Profile *profile, const Page *page) {
    Phrase titles = {0};
    for (size_t i = 0; i < COUNT_OF(cudnn_operators); i++) {
        const char *prefix = cudnn_operators[i].prefix;
        bool ran = false;
        VEC_FOR_EACH (label, &profile->labels)
            ran |= strncmp(label->operation, prefix, strlen(prefix)) == 0;
        if (ran) phrase_add(&titles, "%s%s", *titles.text ? ", " : "", cudnn_operators[i].title);
    }
    if (*titles.text)
        page_paragraph(page, "",
                       "PyTorch ran its own kernels for %s. Where a GPU would use cuDNN, these are "
                       "not the kernels that it would run, and its time may be far shorter.",
                       titles.text);
}

bool report_callers(const Profile *profile, bool every_row, const Page *page) {
    if (profile->labels.count == 0) return true;
    Survey survey = {.profile = profile, .every_row = every_row};
    survey.costs = arena_new(&survey.arena, Spending, profile->labels.count + 1);
    if (survey.costs) add_launches(&survey);
    print_cudnn_note(profile, page);
    const bool ok = survey.costs && print_grouping(&survey, &by_range, page) &&
                    print_grouping(&survey, every_row ? &by_shapes : &by_operator, page) &&
                    print_grouping(&survey, &by_line, page);
    arena_free(&survey.arena);
    return ok;
}
