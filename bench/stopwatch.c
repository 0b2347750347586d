// Linked into a CUDA program with ld's --wrap, this times its launches and adds up its own memory
// in the same way under any simulator. At exit it writes JSON to the file that $STOPWATCH names.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { MAX_ALLOCATIONS = 1024 };

typedef struct Dim3 {
    unsigned x, y, z;
} Dim3;

typedef struct Allocation {
    void *pointer;
    size_t bytes;
} Allocation;

static Allocation allocations[MAX_ALLOCATIONS];
static long launches, own_bytes, peak_own_bytes, extra_bytes;
static double launch_seconds;

int cudaDeviceSynchronize(void);
int __real_cudaMalloc(void **pointer, size_t bytes);
int __real_cudaFree(void *pointer);
void *__real__Znwm(size_t bytes);
void __real__ZdlPv(void *pointer);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void count_own(long bytes) {
    own_bytes += bytes;
    if (own_bytes > peak_own_bytes) peak_own_bytes = own_bytes;
}

// The peaks are compared after each launch, or a later buffer of the program's would hide what
// the simulator took and gave back.
static int finish_launch(double start, int status) {
    if (status == 0) status = cudaDeviceSynchronize();
    launch_seconds += now() - start;
    launches++;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const long extra = usage.ru_maxrss * 1024 - peak_own_bytes;
    if (extra > extra_bytes) extra_bytes = extra;
    return status;
}

// Weak, because each toolkit has only some of the ways to launch.
#define WRAP_LAUNCH(name, parameters, arguments)              \
    __attribute__((weak)) int __real_##name parameters;       \
    int __wrap_##name parameters {                            \
        const double start = now();                           \
        return finish_launch(start, __real_##name arguments); \
    }
#define WRAP_PLAIN_LAUNCH(name)                                                                    \
    WRAP_LAUNCH(name,                                                                              \
                (void *kernel, Dim3 grid, Dim3 block, void **values, size_t shared, void *stream), \
                (kernel, grid, block, values, shared, stream))

WRAP_PLAIN_LAUNCH(cudaLaunchKernel)
WRAP_PLAIN_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernelExC, (void *config, void *kernel, void **values),
            (config, kernel, values))

static Allocation *find_allocation(const void *pointer) {
    for (size_t i = 0; i < MAX_ALLOCATIONS; i++)
        if (allocations[i].pointer == pointer) return &allocations[i];
    return NULL;
}

// Allocations past the table's end count as the simulator's memory.
int __wrap_cudaMalloc(void **pointer, size_t bytes) {
    const int status = __real_cudaMalloc(pointer, bytes);
    Allocation *unused = find_allocation(NULL);
    if (status != 0 || !unused) return status;
    *unused = (Allocation){*pointer, bytes};
    count_own((long)bytes);
    return status;
}

int __wrap_cudaFree(void *pointer) {
    Allocation *allocation = find_allocation(pointer);
    if (allocation) {
        count_own(-(long)allocation->bytes);
        *allocation = (Allocation){0};
    }
    return __real_cudaFree(pointer);
}

// operator new, and the two forms of operator delete.
void *__wrap__Znwm(size_t bytes) {
    void *pointer = __real__Znwm(bytes);
    count_own((long)malloc_usable_size(pointer));
    return pointer;
}

void __wrap__ZdlPv(void *pointer) {
    count_own(-(long)malloc_usable_size(pointer));
    __real__ZdlPv(pointer);
}

void __wrap__ZdlPvm(void *pointer, size_t bytes) {
    (void)bytes;
    __wrap__ZdlPv(pointer);
}

__attribute__((destructor)) static void write_readings(void) {
    const char *path = getenv("STOPWATCH");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file) return;
    fprintf(file, "{\"launches\": %ld, \"seconds\": %.9f, \"own\": %ld, \"extra\": %ld}\n",
            launches, launch_seconds, peak_own_bytes, extra_bytes);
    fclose(file);
}
