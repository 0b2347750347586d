// Making a simulator, running its launches and reading their metrics.
#include "library/simulator.h"

_Static_assert(sizeof((WsError *)0)->message == ERROR_MESSAGE_BYTES, "messages must fit");

bool library_fail(const Error *cause, WsError *error) {
    if (!error) return false;
    error->code = WS_ERROR_INPUT;
    if (cause->code == ERROR_NO_MEMORY) error->code = WS_ERROR_NO_MEMORY;
    if (cause->code == ERROR_SYSTEM) error->code = WS_ERROR_SYSTEM;
    memcpy(error->message, cause->message, strlen(cause->message) + 1);
    return false;
}

const char *ws_version(void) { return WAYSTATION_VERSION; }

const char *ws_gpu_name(size_t index) { return gpu_builtin_name(index); }

const char *ws_metric_name(size_t index) {
    return index < metric_count ? metrics[index].name : NULL;
}

static bool build(WsSimulator *simulator, WsOptions options, Error *error) {
    size_t count = 0;
    while (options.overrides && options.overrides[count]) count++;
    if (options.loads_in_flight > MAX_LOADS_IN_FLIGHT)
        return error_set(error, ERROR_INPUT, "loads_in_flight is at most %d", MAX_LOADS_IN_FLIGHT);
    simulator->gpu =
        gpu_load(options.gpu ? options.gpu : DEFAULT_GPU, options.overrides, count, error);
    if (!simulator->gpu) return false;
    address_map_init(&simulator->map, simulator->gpu);
    simulator->engine = engine_create(simulator->gpu, max_u32(options.threads, 1), error);
    recorder_init(&simulator->recorder, simulator->gpu, simulator->engine);
    if (options.loads_in_flight) simulator->recorder.code.loads_in_flight = options.loads_in_flight;
    return simulator->engine;
}

WsSimulator *ws_create(const WsOptions *options, WsError *error) {
    Error cause;
    WsSimulator *simulator = calloc(1, sizeof *simulator);
    if (simulator ? build(simulator, options ? *options : (WsOptions){0}, &cause)
                  : error_no_memory(&cause))
        return simulator;
    ws_destroy(simulator);
    library_fail(&cause, error);
    return NULL;
}

void ws_destroy(WsSimulator *simulator) {
    if (!simulator) return;
    recorder_free(&simulator->recorder);
    engine_destroy(simulator->engine);
    if (simulator->gpu) gpu_free(simulator->gpu);
    free(simulator);
}

bool library_record(WsSimulator *simulator, Error *error) {
    if (!simulator->is_recording)
        simulator->is_recording =
            recorder_begin(&simulator->recorder, "launch", (LaunchShape){0}, error);
    return simulator->is_recording;
}

static Workload *finish_recording(WsSimulator *simulator, WsLaunch launch, Error *error) {
    if (!library_record(simulator, error)) return NULL;
    simulator->is_recording = false;
    simulator->recorder.shape.registers = launch.registers ? launch.registers : USUAL_REGISTERS;
    simulator->recorder.shape.static_shared_bytes = launch.shared_bytes;
    return recorder_finish(&simulator->recorder, error);
}

static bool run(WsSimulator *simulator, WsLaunch needs, Error *error) {
    const Gpu *gpu = simulator->gpu;
    simulator->has_metrics = false;
    Workload *workload = finish_recording(simulator, needs, error);
    if (!workload) return false;
    const LaunchControl control = {.launch_id = simulator->launch_count++};
    const Profile chip = {.parsed = simulator->gpu,
                          .clock_mhz = gpu->chip.clock_mhz,
                          .sm_count = gpu->sm.count,
                          .sm_warps = gpu->sm.max_warps};
    ProfileLaunch launch = {.shape = simulator->recorder.shape};
    simulator->has_metrics =
        engine_launch(simulator->engine, workload, &control, &launch.counts, error);
    if (simulator->has_metrics) metrics_compute(&chip, &launch, simulator->metrics);
    counts_free(&launch.counts);
    return simulator->has_metrics;
}

bool ws_run(WsSimulator *simulator, const WsLaunch *launch, WsError *error) {
    Error cause;
    return run(simulator, launch ? *launch : (WsLaunch){0}, &cause) || library_fail(&cause, error);
}

static bool read_metric(const WsSimulator *simulator, const char *name, double *value,
                        Error *error) {
    MetricList list = {0};
    if (!metrics_choose(&list, name, error)) return false;
    if (list.count > 1)
        return error_set(error, ERROR_INPUT, "'%s' names %zu metrics; the first is '%s'", name,
                         list.count, metrics[list.items[0]].name);
    if (!simulator->has_metrics) return error_set(error, ERROR_INPUT, "no launch has completed");
    *value = simulator->metrics[list.items[0]];
    return true;
}

bool ws_metric(const WsSimulator *simulator, const char *name, double *value, WsError *error) {
    Error cause;
    return read_metric(simulator, name, value, &cause) || library_fail(&cause, error);
}

bool ws_copy_in(WsSimulator *simulator, uint64_t address, uint64_t bytes, WsError *error) {
    Error cause;
    return recorder_copy(&simulator->recorder, address, bytes, &cause) ||
           library_fail(&cause, error);
}

void ws_flush(WsSimulator *simulator) { engine_flush(simulator->engine); }
