// Runs the kernels through NVIDIA's driver, which is loaded only when recording.
#include <dlfcn.h>
#include <stdlib.h>

#include "recorder.h"

enum { MAX_MODULES = 2 };

struct Driver {
    void *library;
    void *modules[MAX_MODULES];
    unsigned module_count;
    uint64_t buffer;
};

static bool check(const char *name, int status) {
    if (status) fprintf(stderr, "%s failed with error %d\n", name, status);
    return status == 0;
}

// `parameters` is the function's list of types, in brackets.
#define INVOKE(name, parameters, ...) \
    ((int(*) parameters)dlsym(driver->library, #name))(__VA_ARGS__)
#define CALL(name, ...) check(#name, INVOKE(name, __VA_ARGS__))

static bool start(Driver *driver, char *const *cubins) {
    void *context;
    if (!CALL(cuInit, (unsigned), 0) ||
        !CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0) ||
        !CALL(cuCtxSetCurrent, (void *), context))
        return false;
    for (unsigned i = 0; i < driver->module_count; i++)
        if (!CALL(cuModuleLoad, (void **, const char *), &driver->modules[i], cubins[i]))
            return false;
    return CALL(cuMemAlloc_v2, (uint64_t *, size_t), &driver->buffer,
                SILICON_MAX_VECTORS * sizeof(SiliconVector));
}

Driver *driver_open(char *const *cubins, unsigned count) {
    Driver *driver = calloc(1, sizeof *driver);
    if (!driver) return NULL;
    driver->module_count = count < MAX_MODULES ? count : MAX_MODULES;
    driver->library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver->library) fprintf(stderr, "%s\n", dlerror());
    if (driver->library && start(driver, cubins)) return driver;
    free(driver);
    return NULL;
}

bool driver_run(Driver *driver, unsigned number, SiliconVector *vectors, unsigned count) {
    char name[32];
    snprintf(name, sizeof name, "case_%u", number);
    void *kernel = NULL, *arguments[] = {&driver->buffer};
    for (unsigned i = 0; i < driver->module_count; i++)
        if (!INVOKE(cuModuleGetFunction, (void **, void *, const char *), &kernel,
                    driver->modules[i], name))
            break;
    const size_t bytes = count * sizeof *vectors;
    return CALL(cuMemcpyHtoD_v2, (uint64_t, void *, size_t), driver->buffer, vectors, bytes) &&
           CALL(cuLaunchKernel,
                (void *, int, int, int, int, int, int, int, void *, void **, void **), kernel,
                (int)count, 1, 1, WARP_LANES, 1, 1, 0, NULL, arguments, NULL) &&
           CALL(cuMemcpyDtoH_v2, (void *, uint64_t, size_t), vectors, driver->buffer, bytes);
}
