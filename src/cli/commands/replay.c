// waystation replay: the launches of a trace, in this process.
#include <inttypes.h>

#include "base/bits.h"
#include "cli/cli.h"
#include "cli/commands/operands.h"
#include "cli/interrupt.h"
#include "front/trace/trace.h"

const Option trace_options[] = {
    {"format", 0, OPTION_CHOICE, offsetof(ReplayOptions, format), "accelsim|nvbit|plain",
     "The trace's format (default: what its first line looks like)"},
    {"source", 0, OPTION_TEXT, offsetof(ReplayOptions, source), "FILE",
     "The source that the line numbers of an Accel-Sim trace refer to"},
    {"loads-in-flight", 0, OPTION_POSITIVE, offsetof(ReplayOptions, loads_in_flight), "N",
     "For each warp, in a trace that names no registers (default 8)"},
    {0},
};

typedef struct Replay {
    Device *device;
    Recorder recorder;
    VEC(Kernel *) kernels;  // By TraceKernel.index. The device knows each by its address.
    Arena arena;
    bool launch_failed;
} Replay;

static Kernel *kernel_of(Replay *replay, const TraceKernel *traced) {
    while (replay->kernels.count <= traced->index) {
        Kernel *kernel = arena_new(&replay->arena, Kernel, 1);
        if (!kernel || !vec_push(&replay->kernels, kernel)) return NULL;
    }
    return replay->kernels.items[traced->index];
}

static bool replay_launch(void *context, Workload *workload, Error *error) {
    Replay *replay = context;
    const TraceKernel *traced = replay->recorder.kernel;
    const LaunchShape *shape = &replay->recorder.shape;
    Kernel *kernel = kernel_of(replay, traced);
    if (!kernel) return error_no_memory(error);
    *kernel = (Kernel){.name = traced->name,
                       .shared_bytes = shape->static_shared_bytes,
                       .local_bytes = shape->local_bytes,
                       .sites = traced->sites.items,
                       .site_count = (uint32_t)traced->sites.count};
    const LaunchConfig config = {
        .grid = shape->grid,
        .block = shape->block,
        .registers = device_registers(replay->device, kernel, shape->registers)};
    workload->thread_registers = config.registers;
    const uint64_t blocks = dim3_volume(shape->grid);
    if (workload->block_count > 0 && workload->block_count < blocks) {
        Error note;
        error_format(&note, ERROR_NONE,
                     "the trace has %" PRIu64 " of the %" PRIu64
                     " blocks of a launch of %.200s, and only those are counted",
                     workload->block_count, blocks, traced->name);
        device_omit(replay->device, note.message);
    }
    replay->launch_failed = !device_replay(replay->device, kernel, &config, workload, error);
    return !replay->launch_failed;
}

static bool wants(void *context, const char *kernel) {
    return device_would_time(((Replay *)context)->device, kernel);
}

static void warn(void *context, const char *message) {
    device_omit(((Replay *)context)->device, message);
}

static bool interrupted(void) { return interrupt_signal(); }

static const char *name_buffer(void *context, uint32_t id, uint64_t *bytes) {
    const TraceBuffer *buffer = &((Replay *)context)->recorder.buffers.all.items[id - 1];
    *bytes = buffer->bytes;
    return buffer->name;
}

// What was replayed before a mistake in the trace is still reported.
static int replay_trace(Replay *replay, const ReplayOptions *options, const char *path) {
    const TraceHost host = {wants, replay_launch, warn, interrupted, replay, options->source};
    Device *device = replay->device;
    Error error;
    recorder_init(&replay->recorder, device_gpu(device), device_engine(device));
    if (options->loads_in_flight)
        replay->recorder.code.loads_in_flight = (unsigned)options->loads_in_flight;
    device_set_namer(device, name_buffer, replay);
    interrupt_begin(device);
    const bool ok = trace_read(path, options->format, &replay->recorder, &host, &error);
    interrupt_end();
    device_finish(device);
    if (!ok) device_report(device, error.message);
    if (interrupt_signal()) return STATUS_SIGNAL + interrupt_signal();
    if (ok) return STATUS_OK;
    return replay->launch_failed ? STATUS_FAILED : STATUS_ERROR;
}

static int replay_session(Session *session, const ReplayOptions *options, const Outputs *outputs,
                          char **operands) {
    Error error;
    Replay replay = {.device = device_create(&session->settings, &error)};
    if (!replay.device) return cli_fail(&error);
    int status = replay_trace(&replay, options, operands[0]);
    const bool launched = replay.kernels.count > 0;
    device_destroy(replay.device);
    recorder_free(&replay.recorder);
    vec_free(&replay.kernels);
    arena_free(&replay.arena);
    if (launched || status == STATUS_OK)
        status = outputs_finish(outputs, session, operands, NULL, status);
    return status;
}

static void add_input(void *files, const char *path) { files_add_input(files, path); }

void replay_add_inputs(const ReplayOptions *replay, const char *trace, Files *files) {
    files_add_input(files, replay->source);
    trace_visit_files(trace, add_input, files);
}

int replay_operands(const ReplayOptions *replay, SessionOptions *options, Outputs *outputs,
                    char **operands) {
    Error error;
    if (replay->loads_in_flight > MAX_LOADS_IN_FLIGHT)
        return cli_misuse("replay", "--loads-in-flight is at most %d", MAX_LOADS_IN_FLIGHT);
    Files files = {0};
    session_add_inputs(options, &files);
    replay_add_inputs(replay, operands[0], &files);
    if (!outputs_check(outputs, &files, &error)) return cli_fail(&error);
    outputs_agree(outputs, options);
    Session session;
    const int status = session_open(&session, options, &error)
                           ? replay_session(&session, replay, outputs, operands)
                           : cli_fail(&error);
    session_close(&session);
    return status;
}

int replay_main(int argc, char **argv) {
    ReplayOptions replay = {0};
    SessionOptions options = {.is_replay = true};
    Outputs outputs = {0};
    const OptionGroup groups[] = {
        {"The trace", trace_options, &replay},    {NULL, selection_options, &options},
        {"The GPU", gpu_options, &options},       {NULL, model_options, &options},
        {"The report", output_options, &outputs}, {NULL, analysis_options, &options},
    };
    const Syntax syntax = {
        .usage = "replay [options] TRACE",
        .about =
            "Times the launches of a trace, and reports on them as `run` does. TRACE is "
            "Accel-Sim's\n"
            "kernelslist.g, its folder or one kernel's file; the output of NVBit's mem_trace; or\n"
            "lines such as `load 0x1000 stride=128`. It may be xz, and - is standard input.\n",
        .groups = groups,
        .group_count = COUNT_OF(groups),
    };
    int status = STATUS_OK;
    const int operands = options_parse(&syntax, argc, argv, &status);
    if (operands < 0) return status;
    if (operands != 1) return cli_misuse("replay", "name one trace");
    return replay_operands(&replay, &options, &outputs, argv);
}
