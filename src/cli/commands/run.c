// waystation run: a whole program, unchanged.
#include "base/bits.h"
#include "cli/cli.h"
#include "cli/commands/operands.h"
#include "cli/ncu_options.h"
#include "cli/ncu_sections.h"

static int run_program(Session *session, const Outputs *outputs, char **command) {
    char *const typed = command[0];
    Error error;
    int status = STATUS_ERROR;
    if (!session_prepare(session, command, &error) ||
        !session_run(session, command, &status, &error)) {
        cli_fail(&error);
        return status;
    }
    command[0] = typed;
    return outputs_finish(outputs, session, command, NULL, status);
}

int run_operands(SessionOptions *options, Outputs *outputs, char **operands) {
    Error error;
    Files files = {0};
    session_add_inputs(options, &files);
    files_add_command(&files, operands, options->nvcc_flags);
    if (!outputs_check(outputs, &files, &error)) return cli_fail(&error);
    outputs_agree(outputs, options);
    Session session;
    const int status = session_open(&session, options, &error)
                           ? run_program(&session, outputs, operands)
                           : cli_fail(&error);
    session_close(&session);
    return status;
}

static int import(const NcuOptions *ncu, const Settings *settings, Outputs *outputs, Arena *arena) {
    outputs->is_import = true;
    const char *path = ncu_options_import(ncu, arena);
    return path ? report_operand(settings, outputs, path) : cli_fail_no_memory();
}

static int list(const NcuOptions *ncu) {
    if (ncu->lists_sets) return ncu_sections_list_sets();
    return ncu->lists_sections ? ncu_sections_list() : metrics_list("all");
}

static int carry_out(const NcuOptions *ncu, SessionOptions *options, Outputs *outputs,
                     char **operands, Arena *arena) {
    Error error;
    if (!ncu_options_select(ncu, &options->settings, arena, &error) ||
        !ncu_options_name_files(outputs, arena, &error))
        return cli_fail(&error);
    ncu_options_warn(ncu);
    if (!ncu->import && !ncu->lists_metrics && !ncu->lists_sets && !ncu->lists_sections)
        return operands[0] ? run_operands(options, outputs, operands)
                           : cli_misuse("run", "name a program to run");
    if (operands[0]) return cli_misuse("run", "--import and the options that list run no program");
    return ncu->import ? import(ncu, &options->settings, outputs, arena) : list(ncu);
}

int run_main(int argc, char **argv) {
    SessionOptions options = {0};
    Outputs outputs = {0};
    NcuOptions ncu = {0};
    const OptionGroup groups[] = {
        {"The GPU", gpu_options, &options},
        {NULL, model_options, &options},
        {"The program", selection_options, &options},
        {NULL, ncu_selection_options, &ncu},
        {NULL, program_options, &options},
        {NULL, code_options, &options},
        {"The report", output_options, &outputs},
        {NULL, analysis_options, &options},
        {NULL, ncu_other_options, &ncu},
        {"Accepted from ncu's command lines, and not needed", ncu_ignored_options, &ncu},
    };
    const Syntax syntax = {
        .usage = "run [options] PROGRAM [ARGS...]",
        .about =
            "Runs an executable, a .cu file or any command (python3 script.py) on a simulated "
            "GPU.\n"
            "The program keeps its streams and its exit status. The report goes to standard "
            "error.\n",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .ends_at_operand = true,
    };
    int status = STATUS_OK;
    const int operands = options_parse(&syntax, argc, argv, &status);
    if (operands < 0) return status;
    Arena arena = {0};
    status = carry_out(&ncu, &options, &outputs, argv, &arena);
    arena_free(&arena);
    return status;
}
