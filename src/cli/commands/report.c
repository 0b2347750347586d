// waystation report: any form of report, from a saved profile.
#include "base/bits.h"
#include "cli/cli.h"
#include "cli/commands/operands.h"
#include "cli/filter.h"
#include "cli/ncu_options.h"
#include "profile/formats/saved.h"

static const Option filter_options[] = {
    {"kernel-name", 'k', OPTION_TEXT, offsetof(Settings, kernel_filter), "NAME",
     "Only this function's, or those that match regex:EXPRESSION"},
    {"launch-skip", 's', OPTION_NUMBER, offsetof(Settings, launch_skip), "N",
     "Not the first N of them"},
    {"launch-count", 'c', OPTION_POSITIVE, offsetof(Settings, launch_count), "N", "Only N of them"},
    {0},
};

static int show(const Outputs *outputs, const Profile *profile) {
    const bool written = outputs_write(outputs, profile, stdout);
    outputs_note_messages(outputs, profile, stdout);
    return written ? STATUS_OK : STATUS_ERROR;
}

static bool check_filters(const Settings *selection, const Outputs *outputs, Error *error) {
    const bool has_lines = !outputs_are_metrics(outputs) || outputs->profile_file ||
                           outputs->html_file || outputs->callgrind_file;
    return !has_lines || !filter_splits_kernels(selection) ||
           error_set(
               error, ERROR_INPUT,
               "a profile's counts by line are of all launches of a kernel, so only -k chooses "
               "among them; the other filters go with --metrics, --csv or --page raw");
}

static bool load(const char *path, const Settings *selection, Profile *profile, Error *error) {
    if (!profile_load(path, profile, error)) return false;
    const size_t launches = profile->launches.count;
    if (!filter_profile(profile, selection, error)) return false;
    return profile->launches.count > 0 || launches == 0 ||
           error_set(error, ERROR_INPUT, "the options chose no launch, out of %zu", launches);
}

int report_operand(const Settings *selection, Outputs *outputs, const char *path) {
    Error error;
    Profile profile = {0};
    outputs->text.with_source = outputs->page == PAGE_UNSET;
    Files files = {0};
    files_add_input(&files, path);
    files_add_input(&files, arena_format(&files.arena, "%s/" JOURNAL_NAME, path));
    const bool ready = outputs_check(outputs, &files, &error) &&
                       check_filters(selection, outputs, &error) &&
                       load(path, selection, &profile, &error);
    const int status = ready ? show(outputs, &profile) : cli_fail(&error);
    profile_free(&profile);
    return status;
}

int report_main(int argc, char **argv) {
    Outputs outputs = {0};
    NcuOptions ncu = {0};
    Settings selection = {0};
    const OptionGroup groups[] = {{"Which launches", filter_options, &selection},
                                  {NULL, ncu_selection_options, &ncu},
                                  {"The report", output_options, &outputs}};
    const Syntax syntax = {
        .usage = "report [options] PROFILE",
        .about =
            "Prints the report and the annotated source of a profile that -o saved.\n"
            "PROFILE may also be the folder that a killed run left in TMPDIR.\n",
        .groups = groups,
        .group_count = COUNT_OF(groups),
    };
    int status = STATUS_OK;
    const int operands = options_parse(&syntax, argc, argv, &status);
    if (operands < 0) return status;
    if (operands != 1) return cli_misuse("report", "name one profile");
    Arena arena = {0};
    Error error;
    status = ncu_options_select(&ncu, &selection, &arena, &error)
                 ? report_operand(&selection, &outputs, argv[0])
                 : cli_fail(&error);
    arena_free(&arena);
    return status;
}
