// The kernels that the device has met, and whether a launch of one can run.
#include "base/bits.h"
#include "device/state.h"
#include "gpu/occupancy.h"
#include "profile/demangle.h"

enum { REGISTER_UNIT = 8 };  // A thread is given registers in multiples of this.

uint32_t device_registers(const Device *device, const Kernel *kernel, uint32_t from_cubin) {
    if (device->settings.registers) return (uint32_t)device->settings.registers;
    return from_cubin ? from_cubin : kernel->registers;
}

// A traced kernel gains sites when a launch reaches code that no earlier one did.
static bool record_kernel(Device *device, uint32_t id, Error *error) {
    KnownKernel *known = &device->kernels.items[id];
    const Kernel *kernel = known->kernel;
    if (known->site_count == kernel->site_count) return true;
    const uint64_t *built = map_find(&device->build_times, (uintptr_t)known->module);
    const CodeKind kind = known->is_stand_in     ? RAN_STAND_IN
                          : !known->module       ? RAN_UNKNOWN
                          : kernel->machine_arch ? RAN_SASS
                                                 : RAN_PTX;
    const KernelRecord record = {.id = id,
                                 .symbol = kernel->name,
                                 .sites = kernel->sites,
                                 .site_count = kernel->site_count,
                                 .built = built ? *built : 0,
                                 .code = {kind, kernel->machine_arch, kernel->fallback}};
    if (!journal_add_kernel(device->journal, &record, error)) return false;
    known->site_count = kernel->site_count;
    return true;
}

bool device_identify(Device *device, const Module *module, const Kernel *kernel, bool is_stand_in,
                     uint32_t *id, Error *error) {
    const uint64_t *found = map_find(&device->kernel_ids, (uintptr_t)kernel);
    *id = (uint32_t)(found ? *found : device->kernels.count);
    if (found) return record_kernel(device, *id, error);
    const char *name = demangle(&device->arena, kernel->name, NAME_FUNCTION);
    const char *symbol = arena_string(&device->arena, kernel->name);
    if (!name || !symbol || !vec_reserve(&device->kernels, *id + 1)) return error_no_memory(error);
    device->kernels.items[device->kernels.count++] = (KnownKernel){
        module,     kernel, name,        symbol, selection_matches(&device->selection, symbol),
        UINT32_MAX, 0,      is_stand_in, 0,      NULL};
    uint64_t *slot = map_insert(&device->kernel_ids, (uintptr_t)kernel);
    if (!slot) return error_no_memory(error);
    *slot = *id;
    return record_kernel(device, *id, error);
}

void device_unload(Device *device, Module *module) {
    VEC_FOR_EACH (known, &device->kernels) {
        if (known->module != module) continue;
        map_remove(&device->kernel_ids, (uintptr_t)known->kernel);
        known->module = NULL;
    }
    map_remove(&device->build_times, (uintptr_t)module);
    module_free(module);
}

// An estimate that is too high must not refuse a launch that a GPU would take.
uint32_t device_launch_registers(const Device *device, const Kernel *kernel,
                                 const LaunchConfig *config) {
    const uint32_t registers = device_registers(device, kernel, config->registers);
    if (device->settings.registers || config->registers) return registers;
    const Gpu *gpu = device->gpu;
    const uint64_t threads =
        round_up(max_u64(dim3_volume(config->block), 1), gpu->sm.schedulers * WARP_LANES);
    return min_u32(registers, gpu->sm.registers / threads / REGISTER_UNIT * REGISTER_UNIT);
}

bool device_check_launch(const Device *device, const Kernel *kernel, const LaunchConfig *config,
                         Error *error) {
    if (kernel->program && !launch_check(kernel, config, error)) return false;
    const BlockNeeds needs = {
        (uint32_t)dim3_volume(config->block),
        kernel->program ? device_launch_registers(device, kernel, config) : config->registers,
        kernel->shared_bytes + config->dynamic_shared_bytes, -1};
    if (gpu_occupancy(device->gpu, needs).blocks) return true;
    Arena arena = {0};
    const char *name = demangle(&arena, kernel->name, NAME_FUNCTION);
    error_format(error, ERROR_RESOURCES,
                 "kernel %s: a block of %u threads, with %u registers each and %u bytes of "
                 "shared memory, does not fit on an SM of the %s",
                 name ? name : kernel->name, needs.threads, needs.thread_registers,
                 needs.shared_bytes, device->gpu->chip.name);
    arena_free(&arena);
    return false;
}

bool device_would_time(Device *device, const char *symbol) {
    Selection ahead = device->selection;
    return (!selection_has_launch_filters(&ahead) &&
            selection_matches(&device->selection, symbol) && selection_take(&ahead)) ||
           observers_need_every_launch(device->observers);
}
