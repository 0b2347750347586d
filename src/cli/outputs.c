#include "cli/outputs.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bits.h"
#include "base/output.h"
#include "cli/cli.h"
#include "cli/ncu_sections.h"
#include "observe/caches/set_example.h"
#include "profile/formats/saved.h"
#include "report/defects/defects.h"
#include "report/explain/story.h"
#include "report/html/html.h"
#include "report/timeline/timeline.h"

#define AT(member) offsetof(Outputs, member)

enum { NOTED_MESSAGES = 5 };  // Of each kind.

const Option output_options[] = {
    {"export", 'o', OPTION_TEXT, AT(profile_file), "FILE", "Save the profile, as JSON"},
    {"log-file", 0, OPTION_TEXT, AT(log_file), "FILE",
     "Write the report here, or to stdout or stderr"},
    {"html", 0, OPTION_TEXT, AT(html_file), "FILE",
     "Draw the report as one HTML file. In a run, it implies --analyze"},
    {"timeline", 0, OPTION_TEXT, AT(timeline_file), "FILE", "Save a trace that Perfetto opens"},
    {"callgrind", 0, OPTION_TEXT, AT(callgrind_file), "FILE", "Save the counts for KCachegrind"},
    {"sarif", 0, OPTION_TEXT, AT(sarif_file), "FILE", "Save what --check found, for code review"},
    {"all-kernels", 0, OPTION_FLAG, AT(text.every_kernel), NULL,
     "Show every kernel, however many there are"},
    {"page", 0, OPTION_CHOICE, AT(page), "details|raw|source|ptx|sass",
     "ncu's sections and then the report, every launch's metrics, or annotated source, PTX or "
     "machine code"},
    {"print-source", 0, OPTION_CHOICE, AT(source), "cuda|ptx|sass|cuda,sass",
     "What --page source annotates, in ncu's words"},
    {"metrics", 0, OPTION_LIST, AT(metrics), "NAME,...",
     "Show these metrics of each launch, by ncu's names"},
    {"metric", 0, OPTION_LIST, AT(metrics), "NAME,...", NULL},  // ncu takes the start of a name.
    {"set", 0, OPTION_LIST, AT(sets), "NAME",
     "Show this set of ncu's sections for each launch: basic, detailed, full or roofline"},
    {"section", 0, OPTION_LIST, AT(sections), "NAME",
     "Show this one, or those of regex:EXPRESSION"},
    {"print-metric-name", 0, OPTION_CHOICE, AT(naming), "label|name",
     "What the rows of a section are called"},
    {"csv", 0, OPTION_FLAG, AT(csv), NULL,
     "Show metrics as ncu's CSV; with --page raw, a row for each launch"},
    {"print-summary", 0, OPTION_CHOICE, AT(summary), "none|per-kernel|per-gpu",
     "Show the least, greatest and mean of each kernel's metrics"},
    {"print-units", 0, OPTION_CHOICE, AT(units), "auto|base",
     "Scale metrics to us and Mbyte, or not (the default with --csv)"},
    {0},
};

bool outputs_are_metrics(const Outputs *outputs) {
    const MetricLayout *layout = &outputs->layout;
    return layout->list.count || layout->csv || layout->raw || layout->summarises;
}

static bool write_report(const Outputs *outputs, const Profile *profile, FILE *stream,
                         Error *error) {
    if (outputs->only_journeys) return report_journeys(profile, outputs->all_lines, stream, error);
    if (outputs_are_metrics(outputs))
        return report_metrics(profile, &outputs->layout, stream, error);
    if (outputs->page == PAGE_SOURCE) return report_listing(profile, LISTING_SOURCE, stream, error);
    if (outputs->page == PAGE_PTX) return report_listing(profile, LISTING_PTX, stream, error);
    if (outputs->page == PAGE_SASS) return report_listing(profile, LISTING_SASS, stream, error);
    if (outputs->layout.sections) {
        if (!report_metrics(profile, &outputs->layout, stream, error)) return false;
        fputs("\n", stream);
    }
    return report_text(profile, &outputs->text, stream, error);
}

static bool write_html(const Profile *profile, FILE *stream, Error *error) {
    json_t *examples = set_examples_record(error);
    const bool written = examples && report_html(profile, examples, stream, error);
    json_decref(examples);
    return written;
}

typedef bool ProfileWriter(const Profile *profile, FILE *stream, Error *error);

typedef struct FileOutput {
    size_t offset;         // Of its path in Outputs.
    ProfileWriter *write;  // NULL for the report.
} FileOutput;

// The profile comes first, since the others can be made again from it.
static const FileOutput files[] = {
    {AT(profile_file), profile_write}, {AT(callgrind_file), report_callgrind},
    {AT(timeline_file), report_trace}, {AT(sarif_file), report_sarif},
    {AT(html_file), write_html},       {AT(log_file), NULL},
};

static const char *path_of(const Outputs *outputs, const FileOutput *file) {
    return *(const char *const *)((const char *)outputs + file->offset);
}

// A listing of instructions has their source lines among them.
static bool choose_source(Outputs *outputs, Error *error) {
    if (outputs->source == SOURCE_UNSET) return true;
    if (outputs->page != PAGE_SOURCE)
        return error_set(error, ERROR_INPUT, "--print-source goes with --page source");
    if (outputs->source != SOURCE_CUDA)
        outputs->page = outputs->source == SOURCE_PTX ? PAGE_PTX : PAGE_SASS;
    return true;
}

// As in ncu, what is saved is not also printed unless a page is named.
static bool choose_sections(Outputs *outputs, Error *error) {
    MetricLayout *layout = &outputs->layout;
    if (!ncu_sections_choose(&outputs->sets, &outputs->sections, &layout->sections, error))
        return false;
    const bool is_page = outputs->metrics.count > 0 || outputs_are_metrics(outputs);
    if (!is_page && outputs->page == PAGE_UNSET && outputs->profile_file) layout->sections = 0;
    const bool shows_all = outputs->is_import ? outputs->csv || outputs->page == PAGE_DETAILS
                                              : !is_page && outputs->page == PAGE_DETAILS;
    if (shows_all && !layout->sections && !outputs->metrics.count)
        layout->sections = every_section();
    return true;
}

static bool choose_layout(Outputs *outputs, Error *error) {
    MetricLayout *layout = &outputs->layout;
    layout->csv = outputs->csv;
    layout->raw = outputs->page == PAGE_RAW;
    layout->summarises = outputs->summary > SUMMARY_NONE;
    layout->scaled = outputs->units == UNITS_UNSET ? !outputs->csv : outputs->units == UNITS_AUTO;
    if (outputs->page >= PAGE_SOURCE &&
        (outputs->csv || outputs->metrics.count || layout->summarises))
        return error_set(error, ERROR_INPUT,
                         "--csv, --metrics and --print-summary go with --page details or raw");
    layout->has_names = outputs->naming == NAMING_NAME;
    layout->list.derives = true;
    if (!choose_sections(outputs, error)) return false;
    // The raw page of ncu has all that was collected.
    const bool is_whole = layout->raw && (layout->sections == every_section() ||
                                          (outputs->is_import && !layout->sections));
    const bool wanted =
        outputs->metrics.count || is_whole || (outputs_are_metrics(outputs) && !layout->sections);
    const char *usual = is_whole ? "all" : layout->sections ? NULL : "standard";
    return !wanted || options_choose_metrics(&outputs->metrics, usual, &layout->list, error);
}

bool outputs_check(Outputs *outputs, Files *used, Error *error) {
    for (size_t i = 0; i < COUNT_OF(files); i++)
        files_add_output(used, path_of(outputs, &files[i]));
    return files_check(used, error) && choose_source(outputs, error) &&
           choose_layout(outputs, error);
}

void outputs_agree(const Outputs *outputs, SessionOptions *options) {
    options->settings.observe.analyze |= outputs->html_file != NULL;
    options->needs_checks = outputs->sarif_file != NULL;
}

static bool write_stream(const Outputs *outputs, const FileOutput *file, const Profile *profile,
                         FILE *stream, Error *error) {
    return file->write ? file->write(profile, stream, error)
                       : write_report(outputs, profile, stream, error);
}

// Headers and other files that the command line does not name come to light only in the profile.
static bool check_sources(const char *path, const Profile *profile, Error *error) {
    VEC_FOR_EACH (source, &profile->sources)
        if (files_are_same(path, source->path))
            return error_set(error, ERROR_INPUT,
                             "%s is the source of a kernel, and an output would replace it", path);
    return true;
}

static bool write_file(const Outputs *outputs, const FileOutput *file, const Profile *profile,
                       FILE *usual, Error *error) {
    const char *path = path_of(outputs, file);
    FILE *stream = path ? files_named_stream(path) : usual;
    if (stream == stdout) return write_stream(outputs, file, profile, stdout, error);
    // Standard error has no buffer, and a long report would take a system call for each character.
    Output output;
    if (!(stream ? output_open_stream(&output, stream, "standard error", error)
                 : check_sources(path, profile, error) && output_open(&output, path, error)))
        return false;
    return output_close(&output, write_stream(outputs, file, profile, output.stream, error), error);
}

static OutputPlace place_of(const char *path) {
    struct stat status;
    if (!path || files_named_stream(path)) return TO_STREAMS;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) ? TO_FILES : TO_STREAMS;
}

static bool holds_old_results(const char *path) {
    struct stat status;
    return place_of(path) == TO_FILES && !output_is_standard_stream(path) &&
           stat(path, &status) == 0 && status.st_size > 0;
}

void outputs_write_to(const Outputs *outputs, OutputPlace place, const Profile *profile,
                      FILE *stream, Delivery *delivery) {
    signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
    for (const FileOutput *file = files; file < files + COUNT_OF(files); file++) {
        const char *path = path_of(outputs, file);
        Error error;
        if ((!path && file->write) || place_of(path) != place) continue;
        if (delivery->spares_old_files && holds_old_results(path)) {
            cli_note("%s is left as it was, as the run failed before any launch was counted", path);
        } else if (write_file(outputs, file, profile, stream, &error)) {
            delivery->saved |= file->write == profile_write && place == TO_FILES;
        } else {
            cli_fail(&error);
            delivery->failed = true;
        }
    }
}

bool outputs_write(const Outputs *outputs, const Profile *profile, FILE *stream) {
    Delivery delivery = {0};
    outputs_write_to(outputs, TO_FILES, profile, stream, &delivery);
    outputs_write_to(outputs, TO_STREAMS, profile, stream, &delivery);
    return !delivery.failed;
}

// Only the usual report has a place for messages.
static bool report_repeats_messages(const Outputs *outputs, FILE *usual) {
    return !outputs->only_journeys && !outputs_are_metrics(outputs) &&
           outputs->page < PAGE_SOURCE &&
           (!outputs->log_file || files_named_stream(outputs->log_file) == usual);
}

void outputs_note_messages(const Outputs *outputs, const Profile *profile, FILE *stream) {
    const bool repeated = report_repeats_messages(outputs, stream);
    for (MessageKind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        const bool fails = kind == MESSAGE_PROBLEM;
        if (repeated && (stream == stderr || !fails)) continue;
        size_t noted = 0;
        VEC_FOR_EACH (message, &profile->messages[kind])
            if (!message->shown && noted++ < NOTED_MESSAGES)
                cli_note("%s: %s", fails ? "the run failed" : "warning", message->text);
    }
}
