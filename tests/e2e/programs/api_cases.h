// For programs that test CUDA's APIs. A real GPU passes them too, except where they say so.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

inline int failures = 0;

#define EQUAL(got, want)                                                                 \
    do {                                                                                 \
        const long long got_ = (long long)(got), want_ = (long long)(want);              \
        if (got_ != want_) {                                                             \
            std::printf("line %d: %s is %lld, not %lld\n", __LINE__, #got, got_, want_); \
            failures++;                                                                  \
        }                                                                                \
    } while (0)
#define CHECK(condition) EQUAL(bool(condition), true)
#define OK(call) EQUAL(call, 0)
// A runtime call fails, and leaves its error for cudaGetLastError.
#define FAILS(call, error)                \
    do {                                  \
        EQUAL(call, error);               \
        EQUAL(cudaGetLastError(), error); \
    } while (0)

inline std::map<std::string, void (*)()> &cases() {
    static std::map<std::string, void (*)()> all;
    return all;
}

#define CASE(name)                                                      \
    static void name();                                                 \
    static const bool name##_is_listed = (cases()[#name] = name, true); \
    static void name()

// Runs the cases that the arguments name, or all of them.
inline int run_cases(int argc, char **argv) {
    for (int i = 1; i < argc; i++) cases().at(argv[i])();
    if (argc == 1)
        for (const auto &item : cases()) item.second();
    std::puts(failures ? "FAIL" : "PASS");
    return failures != 0;
}

template <typename T>
T fetch(const T *device) {
    T value{};
    OK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDefault));
    return value;
}

inline int *device_ints(size_t count) {
    int *device = nullptr;
    OK(cudaMalloc(&device, count * sizeof(int)));
    OK(cudaMemset(device, 0, count * sizeof(int)));
    OK(cudaDeviceSynchronize());
    return device;
}
