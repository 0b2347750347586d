// What every probe shares: arguments, output, buffers and statistics.
//
// A probe is run as `PROGRAM [EXPERIMENT...] [SETTING=VALUE...]`, and with no experiment named it
// runs them all. It prints one measurement a line: a key, then one or more numbers.
// All probes take device=N, effort=N, and prefix=TEXT to put in front of each key.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cctype>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr size_t KIB = 1024, MIB = KIB * KIB, GIB = KIB * MIB;
constexpr unsigned WARP = 32, SECTOR = 32, LINE = 128, FULL_BLOCK = 1024;

using Numbers = std::vector<double>;
using Lines = std::vector<char *>;

[[noreturn]] inline void fail(const char *what, const char *why) {
    fprintf(stderr, "probe: %s: %s\n", what, why);
    exit(1);
}

#define CHECK(call)                                                         \
    do {                                                                    \
        const cudaError_t status = (call);                                  \
        if (status != cudaSuccess) fail(#call, cudaGetErrorString(status)); \
    } while (0)

inline void finish_kernels() {
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

// Arguments.

inline std::vector<const char *> arguments;

// The TEXT of NAME=TEXT, or "" if there is no such argument.
inline const char *text_setting(const char *name) {
    const size_t length = strlen(name);
    for (const char *argument : arguments)
        if (strncmp(argument, name, length) == 0 && argument[length] == '=')
            return argument + length + 1;
    return "";
}

// The numbers of NAME=1,2,3.
inline Numbers settings(const char *name) {
    Numbers values;
    char *end = nullptr;
    for (const char *at = text_setting(name); *at; at = end + (*end == ',')) {
        values.push_back(strtod(at, &end));
        if (end == at) fail(name, "expected numbers with commas between them");
    }
    return values;
}

inline double setting(const char *name, double otherwise) {
    const Numbers values = settings(name);
    return values.empty() ? otherwise : values.back();
}

// Multiplies repetitions. A real GPU is noisy and fast, so it is worth more than 1.
inline unsigned effort() { return std::max(1U, (unsigned)setting("effort", 1)); }

inline cudaDeviceProp gpu;

inline int gpu_attribute(cudaDeviceAttr attribute) {
    int device = 0, value = 0;
    CHECK(cudaGetDevice(&device));
    CHECK(cudaDeviceGetAttribute(&value, attribute, device));
    return value;
}

struct Experiment {
    const char *name;
    void (*run)();
};

inline int run_experiments(int argc, char **argv, std::initializer_list<Experiment> experiments) {
    arguments.assign(argv + 1, argv + argc);
    std::vector<Experiment> chosen;
    for (const char *argument : arguments) {
        if (strchr(argument, '=')) continue;
        const auto named = std::find_if(experiments.begin(), experiments.end(),
                                        [&](Experiment e) { return !strcmp(e.name, argument); });
        if (named == experiments.end()) fail(argument, "no such experiment");
        chosen.push_back(*named);
    }
    if (chosen.empty()) chosen = experiments;
    const int device = (int)setting("device", 0);
    CHECK(cudaSetDevice(device));
    CHECK(cudaGetDeviceProperties(&gpu, device));
    for (const Experiment &experiment : chosen) experiment.run();
    return 0;
}

// Output.

struct Key {
    char text[96];
    __attribute__((format(printf, 2, 3))) Key(const char *format, ...) {
        va_list values;
        va_start(values, format);
        vsnprintf(text, sizeof text, format, values);
        va_end(values);
    }
};

inline void report(const Key &key, const Numbers &values) {
    printf("%s%s", text_setting("prefix"), key.text);
    for (double value : values) printf(value == (double)(int64_t)value ? " %.0f" : " %.6g", value);
    printf("\n");
    fflush(stdout);
}

inline void report(const Key &key, double value) { report(key, Numbers{value}); }

// Device memory.

template <class T = char>
struct Buffer {
    T *data = nullptr;
    size_t count;

    explicit Buffer(size_t items) : count(items) { CHECK(cudaMalloc(&data, bytes())); }
    explicit Buffer(const std::vector<T> &items) : Buffer(items.size()) {
        CHECK(cudaMemcpy(data, items.data(), bytes(), cudaMemcpyHostToDevice));
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() { cudaFree(data); }

    size_t bytes() const { return count * sizeof(T); }
    void clear() { CHECK(cudaMemset(data, 0, bytes())); }
    std::vector<T> read(size_t items) const {
        finish_kernels();
        std::vector<T> copy(items);
        CHECK(cudaMemcpy(copy.data(), data, items * sizeof(T), cudaMemcpyDeviceToHost));
        return copy;
    }
    std::vector<T> read() const { return read(count); }
    Numbers numbers() const {
        const std::vector<T> copy = read();
        return Numbers(copy.begin(), copy.end());
    }
};

inline size_t free_device_bytes() {
    size_t free_bytes = 0, total_bytes = 0;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    return free_bytes;
}

inline Lines lines_at(char *first, size_t count, size_t stride) {
    Lines lines;
    for (size_t i = 0; i < count; i++) lines.push_back(first + i * stride);
    return lines;
}

// Lets a kernel have any amount of shared memory, and asks for no more of a carve-out than it
// needs.
template <class Kernel>
void prefer_l1(Kernel kernel) {
    CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               (int)gpu.sharedMemPerBlockOptin));
    CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                               cudaSharedmemCarveoutMaxL1));
}

// The shortest of a few runs of `work`, by the GPU's own timer.
template <class Work>
double nanoseconds(Work work, unsigned runs = effort()) {
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    float shortest = 1e30F, milliseconds = 0;
    for (unsigned run = 0; run < runs; run++) {
        CHECK(cudaEventRecord(start));
        work();
        CHECK(cudaEventRecord(stop));
        finish_kernels();
        CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
        shortest = std::min(shortest, milliseconds);
    }
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    return shortest * 1e6;
}

// Arithmetic.

inline size_t power_of_two_within(double limit) {
    size_t power = 1;
    while (2.0 * power <= limit) power *= 2;
    return power;
}

inline double mean(const Numbers &values) {
    double sum = 0;
    for (double value : values) sum += value;
    return values.empty() ? 0 : sum / values.size();
}

inline double quantile(Numbers values, double fraction) {
    if (values.empty()) return 0;
    const auto at = values.begin() + (size_t)(fraction * (values.size() - 1) + 0.5);
    std::nth_element(values.begin(), at, values.end());
    return *at;
}

inline double median(const Numbers &values) { return quantile(values, 0.5); }
inline double largest(const Numbers &values) { return quantile(values, 1); }

// The least n in [low, high] that passes, for a test that fails and then passes; high + 1 if none.
template <class Test>
size_t least_passing(size_t low, size_t high, Test passes) {
    for (high++; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (passes(middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// SplitMix64, so that every run visits the same addresses.
struct Random {
    uint64_t state = 0;
    uint64_t below(uint64_t bound) {
        uint64_t x = state += 0x9e3779b97f4a7c15ULL;
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
        x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
        return (x ^ (x >> 31)) % bound;
    }
};
