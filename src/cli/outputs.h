// The options that say what is to become of a profile, and carrying them out.
#pragma once

#include "cli/files.h"
#include "cli/session.h"
#include "report/report.h"

typedef enum PageChoice {
    PAGE_UNSET,
    PAGE_DETAILS,
    PAGE_RAW,
    PAGE_SOURCE,
    PAGE_PTX,
    PAGE_SASS
} PageChoice;
typedef enum SourceChoice {
    SOURCE_UNSET,
    SOURCE_CUDA,
    SOURCE_PTX,
    SOURCE_SASS,
    SOURCE_BOTH
} SourceChoice;
typedef enum NamingChoice { NAMING_UNSET, NAMING_LABEL, NAMING_NAME } NamingChoice;
typedef enum UnitChoice { UNITS_UNSET, UNITS_AUTO, UNITS_BASE } UnitChoice;
typedef enum SummaryChoice {
    SUMMARY_UNSET,
    SUMMARY_NONE,
    SUMMARY_KERNEL,
    SUMMARY_GPU
} SummaryChoice;

// Zero-initialise one, and let the table below fill it in.
typedef struct Outputs {
    TextList metrics, sets, sections;
    bool csv;
    bool is_import;    // By `run --import`, which shows as much as ncu's would.
    unsigned naming;   // NamingChoice.
    unsigned page;     // PageChoice.
    unsigned source;   // SourceChoice.
    unsigned summary;  // SummaryChoice.
    unsigned units;    // UnitChoice.
    TextOptions text;
    const char *log_file, *profile_file, *callgrind_file, *html_file, *timeline_file, *sarif_file;
    bool only_journeys, all_lines;  // For `waystation explain`.
    MetricLayout layout;            // From outputs_check.
} Outputs;

extern const Option output_options[];

// Finds mistakes and unwritable paths before any long work. It adds the outputs to the files that
// the command has `used`, for files_check.
bool outputs_check(Outputs *outputs, Files *used, Error *error);
// After that: whether they take the place of the report.
bool outputs_are_metrics(const Outputs *outputs);
// Has the run record what the outputs will show.
void outputs_agree(const Outputs *outputs, SessionOptions *options);
// The report goes to `stream` unless there is a log file. One output's failure, which it prints,
// does not lose the others.
bool outputs_write(const Outputs *outputs, const Profile *profile, FILE *stream);
// Repeats on standard error the messages that neither their finder nor the report has shown there.
void outputs_note_messages(const Outputs *outputs, const Profile *profile, FILE *stream);

// A stream, a pipe or a device may keep us waiting for as long as its reader likes.
typedef enum OutputPlace { TO_FILES, TO_STREAMS } OutputPlace;

typedef struct Delivery {
    bool spares_old_files;  // The rest are results.
    bool failed;
    bool saved;  // The profile is in a file.
} Delivery;

// One half of outputs_write.
void outputs_write_to(const Outputs *outputs, OutputPlace place, const Profile *profile,
                      FILE *stream, Delivery *delivery);

// Reports on a session whose work ended with `status`, and returns the command's exit status. If an
// output fails, the results are kept elsewhere.
int outputs_finish(const Outputs *outputs, Session *session, char *const *command,
                   const char *source_folder, int status);
