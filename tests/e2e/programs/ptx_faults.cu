// Kernels that go wrong, one a run. It prints the name of the error that it is shown.
// ptx_faults.expected holds what an H100 prints for each, and for `printing`.
#include <cstdint>
#include <cstdio>
#include <cstring>

__device__ int far = 1 << 20;

__device__ __noinline__ int descend(int depth) {
    volatile int frame[8] = {depth};
    return depth == 0 ? 0 : descend(depth - 1) + frame[0];
}

__device__ __noinline__ int *hidden(const void *pointer, int bytes = 0) {
    asm volatile("" : "+l"(pointer));
    return (int *)((char *)pointer + bytes);
}

#define FAULT(name, statement)                     \
    __global__ void name() {                       \
        [[maybe_unused]] __shared__ int shared[4]; \
        [[maybe_unused]] int local[4];             \
        statement;                                 \
    }
FAULT(trapped, __trap())
FAULT(past_shared, *hidden(shared, far) = 1)
FAULT(misaligned_shared, *hidden(shared, 2) = 1)
FAULT(past_local, *hidden(local, 4 * far) = 1)
FAULT(misaligned_local, *hidden(local, 2) = 1)
FAULT(misaligned_atomic, atomicAdd(hidden(&far, 2), 1))
FAULT(stack_overflow, far = descend(far))

__global__ void printing(const char *text) {
    const int minus = -far;
    printf("%d %u %x %#o %hd %hu|%5d|%-5d|%05d|%+d|% d\n", minus, minus, minus, 8, minus + 0x8000,
           minus - 1, 1, 2, 3, 4, 5);
    printf("%lld %llx %ld %lu %c%c\n", 5000LL * minus, 1ULL << 63, -1L, -1UL, 'o', 'k');
    printf("%f %.2e %g %G %10.3f %a %f %f\n", 1.5F, 12345.678, 1e-5, 1e20, -2.0, 0.5,
           1.0 / (far - far), -0.0);
    printf("%s|%8s|%-8s|%.2s|%s|%p|%p|100%%\n", text, "right", "left", "cut",
           (char *)hidden(nullptr), hidden(nullptr), hidden(nullptr, 255));
    printf("%*d|\n", 4, 7);
    printf("gave %d\n", printf("no arguments\n"));
    printf("gave %d\n", printf("%d %f %s\n", 1, 2.0, "three"));
}

int main(int, char **argv) {
    char *text;
    cudaMallocManaged(&text, 8);
    strcpy(text, "managed");
#define RUN(name, ...) \
    if (strcmp(argv[1], #name) == 0) name<<<1, 1>>>(__VA_ARGS__)
    RUN(trapped);
    RUN(past_shared);
    RUN(misaligned_shared);
    RUN(past_local);
    RUN(misaligned_local);
    RUN(misaligned_atomic);
    RUN(stack_overflow);
    RUN(printing, text);
    const cudaError_t error = cudaDeviceSynchronize();
    printf("%s %s\n", argv[1], cudaGetErrorName(error));
}
