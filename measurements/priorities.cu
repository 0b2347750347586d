// How much of a buffer that was read with each L2 priority outlives a sweep of other memory.
// A load counts as a hit if it is faster than DRAM. h200/priorities.csv holds what an H200 prints.
#include <cstdio>
#include <initializer_list>
enum Priority { kNormal, kFirst, kLast };
__global__ void read(const char *memory, size_t bytes, Priority priority, int *sink) {
    unsigned long long policy;
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
    if (priority == kFirst)
        asm volatile("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    if (priority == kLast)
        asm volatile("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(policy));
    const size_t at = 32 * (blockIdx.x * (size_t)blockDim.x + threadIdx.x);
    int value = 0;
    if (at < bytes)
        asm volatile("ld.global.cg.L2::cache_hint.b32 %0, [%1], %2;"
                     : "=r"(value)
                     : "l"(memory + at), "l"(policy));
    if (value) *sink = value;
}
constexpr int kSamples = 1000, kSlowestHit = 540;
__global__ void count_hits(const char *memory, size_t bytes, int *hits) {
    __shared__ volatile int sink;
    int fast = 0;
    for (int i = 0; i < kSamples; i++) {
        const long long start = clock64();
        sink = __ldcg((const int *)(memory + bytes / kSamples * i / 128 * 128));
        fast += clock64() - start < kSlowestHit;
    }
    *hits = fast;
}
int main() {
    constexpr size_t kMiB = 1 << 20;
    char *memory;
    int *hits, count;
    size_t limit;
    cudaMalloc(&memory, 1024 * kMiB);
    cudaMalloc(&hits, 4);
    cudaMemset(memory, 0, 1024 * kMiB);
    cudaDeviceGetLimit(&limit, cudaLimitPersistingL2CacheSize);
    printf("# set aside: %zu bytes\npriority,buffer_mib,sweep_mib,hits_of_1000\n", limit);
    for (const Priority priority : {kNormal, kFirst, kLast})
        for (const size_t size : {2, 4, 8, 12, 16, 24})
            for (const size_t sweep : {0, 16, 32, 64, 512}) {
                cudaCtxResetPersistingL2Cache();
                read<<<256 * 128, 256>>>(memory + 768 * kMiB, 256 * kMiB, kNormal, hits);
                read<<<size * 128, 256>>>(memory, size * kMiB, priority, hits);
                read<<<sweep * 128 + 1, 256>>>(memory + 128 * kMiB, sweep * kMiB, kNormal, hits);
                count_hits<<<1, 1>>>(memory, size * kMiB, hits);
                cudaMemcpy(&count, hits, 4, cudaMemcpyDeviceToHost);
                printf("%s,%zu,%zu,%d\n",
                       priority == kNormal  ? "normal"
                       : priority == kFirst ? "first"
                                            : "last",
                       size, sweep, count);
            }
}
