// waystation diff: what moved between two runs, and a gate for CI.
#include "report/diff/diff.h"

#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/files.h"
#include "cli/options.h"

enum { LONGEST_GATE = 256 };

typedef struct DiffOptions {
    TextList rises, falls, metrics;
    bool markdown;
    const char *html_file;
} DiffOptions;

typedef VEC(Gate) Gates;

static const Option diff_options[] = {
    {"fail-above", 0, OPTION_LIST, offsetof(DiffOptions, rises), "METRIC=PERCENT",
     "Exit 1 if a launch's metric rose by more than this, as in time=5, or the number of a "
     "kernel's launches did, as in launches=0"},
    {"fail-below", 0, OPTION_LIST, offsetof(DiffOptions, falls), "METRIC=PERCENT",
     "The same if it fell, as suits a hit rate"},
    {"metrics", 0, OPTION_LIST, offsetof(DiffOptions, metrics), "NAME,...",
     "Show these, and not just the standard ones that changed"},
    {"markdown", 0, OPTION_FLAG, offsetof(DiffOptions, markdown), NULL,
     "Write Markdown, for a pull request"},
    {"html", 0, OPTION_TEXT, offsetof(DiffOptions, html_file), "FILE",
     "Also draw it as one HTML file"},
    {0},
};

static bool add_gates(Gates *gates, const char *typed, bool on_fall, Error *error) {
    char text[LONGEST_GATE];
    size_t length = (size_t)snprintf(text, sizeof text, "%s", typed);
    if (length < sizeof text && text[length - 1] == '%') text[--length] = '\0';
    char *equals = strrchr(text, '=');
    Gate gate = {.on_fall = on_fall};
    if (!equals || length >= sizeof text || !text_to_double(equals + 1, &gate.percent) ||
        gate.percent < 0)
        return error_set(
            error, ERROR_INPUT,
            "--fail-%s takes a metric and a percentage from 0 up, as in time=5, not '%s'",
            on_fall ? "below" : "above", typed);
    *equals = '\0';
    gate.metric = GATE_LAUNCHES;
    if (strcasecmp(text, "launches") == 0) return vec_push(gates, gate) || error_no_memory(error);
    MetricList list = {0};
    if (!metrics_choose(&list, text, error)) return false;
    for (size_t i = 0; i < list.count; i++) {
        // A name without its suffixes means the count, and not its rate, which falls as time rises.
        if (list.count > 1 && !strpbrk(text, ":,") &&
            strstr(metrics[list.items[i]].name, ".per_second"))
            continue;
        gate.metric = list.items[i];
        if (!vec_push(gates, gate)) return error_no_memory(error);
    }
    return true;
}

static bool read_options(const DiffOptions *options, Gates *gates, DiffLayout *layout,
                         Error *error) {
    for (size_t i = 0; i < options->rises.count; i++)
        if (!add_gates(gates, options->rises.items[i], false, error)) return false;
    for (size_t i = 0; i < options->falls.count; i++)
        if (!add_gates(gates, options->falls.items[i], true, error)) return false;
    if (!options_choose_metrics(&options->metrics, "standard", &layout->list, error)) return false;
    VEC_FOR_EACH (gate, gates) {
        layout->gates_launches |= gate->metric == GATE_LAUNCHES;
        if (gate->metric != GATE_LAUNCHES) metrics_add(&layout->list, gate->metric);
    }
    layout->only_changes = options->metrics.count == 0;
    layout->markdown = options->markdown;
    layout->gate_count = gates->count;
    return true;
}

// A file from ncu may have other metrics than the standard ones, so its own are shown.
static bool choose_shared_metrics(const Comparison *comparison, DiffLayout *layout, Error *error) {
    MetricList shared = {0};
    for (size_t i = 0; i < metric_count; i++)
        if (comparison->old->readings.all.counts[i] && comparison->new->readings.all.counts[i])
            metrics_add(&shared, i);
    if (shared.count == 0)
        return error_set(error, ERROR_INPUT,
                         "%s and %s have no metric in common; give ncu --metrics from "
                         "`waystation metrics`",
                         comparison->old->origin, comparison->new->origin);
    if (layout->only_changes && shared.count < metric_count) layout->list = shared;
    return true;
}

static bool check_files(const char *html_file, char *const *inputs, Error *error) {
    Files used = {0};
    if (!html_file) return true;
    files_add_input(&used, inputs[0]);
    files_add_input(&used, inputs[1]);
    files_add_output(&used, html_file);
    return files_check(&used, error);
}

static bool write_html(const Comparison *comparison, DiffLayout layout, const char *path,
                       Error *error) {
    FILE *named = files_named_stream(path);
    Output output;
    layout.html = true;
    return (named ? output_open_stream(&output, named, path, error)
                  : output_open(&output, path, error)) &&
           output_close(&output,
                        diff_print(comparison, &layout, output.stream) || error_no_memory(error),
                        error);
}

static int compare(Comparison *comparison, const Gates *gates, DiffLayout *layout,
                   const char *html_file) {
    Error error;
    if (!choose_shared_metrics(comparison, layout, &error)) return cli_fail(&error);
    if (!comparison_match(comparison)) return cli_fail_no_memory();
    VEC_FOR_EACH (gate, gates)
        if (!gate_check(comparison, gate, &layout->breaches, &error)) return cli_fail(&error);
    if (html_file && !write_html(comparison, *layout, html_file, &error)) return cli_fail(&error);
    const bool has_stdout = !html_file || files_named_stream(html_file) != stdout;
    if (has_stdout && !diff_print(comparison, layout, stdout)) return cli_fail_no_memory();
    return layout->breaches.count > 0 ? STATUS_FAILED : STATUS_OK;
}

int diff_main(int argc, char **argv) {
    DiffOptions options = {0};
    const OptionGroup groups[] = {{"Options", diff_options, &options}};
    const Syntax syntax = {
        .usage = "diff [options] OLD NEW",
        .about =
            "Shows what moved between two runs. Each is a profile from -o, or a file from\n"
            "`ncu --csv`. Exits 1 if a limit is passed, and 2 on an error.\n",
        .groups = groups,
        .group_count = COUNT_OF(groups),
    };
    int status = STATUS_OK;
    const int operands = options_parse(&syntax, argc, argv, &status);
    if (operands < 0) return status;
    if (operands != 2) return cli_misuse("diff", "name two files, the old and the new");

    Error error;
    Gates gates = {0};
    DiffLayout layout = {0};
    Side old = {0}, new = {0};
    Comparison comparison = {.old = &old, .new = &new};
    const bool ready = read_options(&options, &gates, &layout, &error) &&
                       check_files(options.html_file, argv, &error) &&
                       side_load(&old, argv[0], &error) && side_load(&new, argv[1], &error);
    status = ready ? compare(&comparison, &gates, &layout, options.html_file) : cli_fail(&error);
    vec_free(&comparison.pairs);
    vec_free(&layout.breaches);
    vec_free(&gates);
    side_free(&old);
    side_free(&new);
    return status;
}
