// Each fault that the report advises on, beside a twin in which it is mended. A comment marks the
// line that is to be blamed.
#include <cstdint>
#include <cstring>
#include <initializer_list>

constexpr int SIDE = 512, CELLS = SIDE * SIDE, BLOCK = 256, LINE_FLOATS = 32;
constexpr int PAGES = 64, PAGE_FLOATS = (2 << 20) / sizeof(float);

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void loads_faulty(const float *in, float *out) {
    const int i = thread_index();
    const float value = in[i % SIDE * SIDE + i / SIDE];  // loads
    out[i] = value;
}

__global__ void loads_mended(const float *in, float *out) {
    out[thread_index()] = in[thread_index()];
}

__global__ void stores_faulty(float *out) {
    const int i = thread_index();
    out[i % SIDE * SIDE + i / SIDE] = i;  // stores
}

__global__ void stores_mended(float *out) { out[thread_index()] = thread_index(); }

template <int SHIFT>
__device__ void shifted(const float *in, float *out) {
    const float value = in[thread_index() + SHIFT];  // misaligned
    out[thread_index()] = value;
}

__global__ void misaligned_faulty(const float *in, float *out) { shifted<1>(in, out); }
__global__ void misaligned_mended(const float *in, float *out) { shifted<8>(in, out); }

__global__ void partial_faulty(float4 *out) {
    out[thread_index()].x = 1;  // partial
}

__global__ void partial_mended(float4 *out) { out[thread_index()] = make_float4(1, 0, 0, 0); }

template <int WIDTH>
__device__ void sum_columns(float *out) {
    __shared__ float tile[32][WIDTH];
    const int lane = threadIdx.x % 32;
    for (int row = threadIdx.x / 32; row < 32; row += BLOCK / 32) tile[row][lane] = row;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 32; i++) sum += tile[lane][(i + threadIdx.x / 32) % 32];  // banks
    out[thread_index()] = sum;
}

__global__ void banks_faulty(float *out) { sum_columns<32>(out); }
__global__ void banks_mended(float *out) { sum_columns<33>(out); }

// These two have made the usual fix already, and need another.
__global__ void padded_tile(float *out) {
    __shared__ float tile[32][32 + 1];
    const int lane = threadIdx.x % 32;
    for (int row = threadIdx.x / 32; row < 32; row += BLOCK / 32) tile[row][lane] = row;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 32; i++) sum += tile[lane][(i + 32 - lane) % 32];
    out[thread_index()] = sum;
}

__global__ void spaced_vectors(float4 *out) { out[2 * thread_index()] = make_float4(1, 2, 3, 4); }

struct Lines {
    int starts[16];
};

__device__ void revisit(const float *in, float *out, const Lines &lines, int passes, int zero) {
    float sum = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int start : lines.starts) sum += in[start + threadIdx.x + pass * zero];  // sets
    out[thread_index()] = sum;
}

__global__ void sets_faulty(const float *in, float *out, Lines lines, int passes, int zero) {
    revisit(in, out, lines, passes, zero);
}

__global__ void sets_mended(const float *in, float *out, Lines lines, int passes, int zero) {
    revisit(in, out, lines, passes, zero);
}

__device__ void poll(const float *in, float *out, int lines) {
    float sum = 0;
    for (int i = 0; i < 16; i++) {
        const int line = (thread_index() / 32 * 16 + i) % lines;
        sum += __ldcg(in + line * LINE_FLOATS + threadIdx.x % 32);  // camping
    }
    out[thread_index()] = sum;
}

__global__ void camping_faulty(const float *in, float *out, int lines) { poll(in, out, lines); }
__global__ void camping_mended(const float *in, float *out, int lines) { poll(in, out, lines); }

__device__ void sum_rows(const float *in, float *out, int pitch) {
    float sum = 0;
    for (int i = 0; i < PAGES; i++) {
        const int row = (i + threadIdx.x / 32 * 8) % PAGES;
        sum += in[row * pitch + thread_index()];  // tlb
    }
    out[thread_index()] = sum;
}

__global__ void tlb_faulty(const float *in, float *out) { sum_rows(in, out, PAGE_FLOATS); }
__global__ void tlb_mended(const float *in, float *out) { sum_rows(in, out, PAGE_FLOATS / PAGES); }

__global__ void atomics_faulty(const float *in, float *total) {
    const float value = in[thread_index()];
    atomicAdd(total, value);  // atomics
}

__device__ float warp_sum(float value) {
    for (int distance = 16; distance; distance /= 2)
        value += __shfl_down_sync(~0u, value, distance);
    return value;
}

__global__ void atomics_mended(const float *in, float *total) {
    __shared__ float sums[BLOCK / 32];
    const float own = warp_sum(in[thread_index()]);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    const float all = warp_sum(threadIdx.x < BLOCK / 32 ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(total, all);
}

__device__ void count_in_shared(const int *in, int *out, int counters) {
    __shared__ int counts[BLOCK];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = 0; i < 16; i++) {
        const int counter = (threadIdx.x + in[thread_index()] + i) % counters;
        atomicMax(&counts[counter], threadIdx.x + i);  // shared_atomics
    }
    __syncthreads();
    out[thread_index()] = counts[threadIdx.x];
}

__global__ void shared_atomics_faulty(const int *in, int *out, int counters) {
    count_in_shared(in, out, counters);
}

__global__ void shared_atomics_mended(const int *in, int *out, int counters) {
    count_in_shared(in, out, counters);
}

__device__ void copy_in_strides(const float *in, float *out, int count) {
#pragma unroll 1
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
        const float value = in[i];  // latency
        out[i] = value;
    }
}

__global__ void latency_faulty(const float *in, float *out, int n) { copy_in_strides(in, out, n); }
__global__ void latency_mended(const float *in, float *out, int n) { copy_in_strides(in, out, n); }

__global__ void local_faulty(const int *in, int *out) {
    const int chosen = in[thread_index()] % 16;
    int table[16];
#pragma unroll 1  // Or ptxas keeps so small a table in registers.
    for (int i = 0; i < 16; i++) table[i] = chosen + i * threadIdx.x;  // local
    out[thread_index()] = table[chosen];
}

__global__ void local_mended(const int *in, int *out) {
    const int chosen = in[thread_index()] % 16;
    out[thread_index()] = chosen + chosen * threadIdx.x;
}

__global__ void dirty_writer(float4 *out) {
    out[thread_index()] = make_float4(1, 2, 3, 4);  // writer
}

__global__ void dirty_reader(const float4 *in, float *out) {
    const float4 value = in[thread_index()];  // reader
    if (value.x + value.y + value.z + value.w != 0) *out = 1;
}

// These two take more sectors than the ideal, and there is nothing to mend.
__global__ void stencil(const float *in, float *out) {
    const int i = thread_index();
    out[i] = in[i] + in[i + 1] + in[i + 2];
}

__global__ void narrow_block(const float *in, float *out) {
    const int row = thread_index() / 16;
    float sum = 0;
    for (int k = 0; k < 64; k++) sum += in[row * 64 + k];
    out[thread_index()] = sum;
}

// The RTX 4090's L1 set, from gpus/rtx4090.ini.
static unsigned l1_set(const float *address) {
    unsigned set = 0;
    for (uint64_t mask : {0xc3901e00UL, 0x119a80a00UL, 0x167041b00UL, 0xdbc21d80UL, 0x47810400UL,
                          0x1b4e09180UL, 0xb6405400UL, 0xdc202c80UL})
        set = 2 * set + __builtin_parityl((uintptr_t)address & mask);
    return set;
}

static Lines choose_lines(const float *in, bool one_set) {
    Lines lines;
    int next = 0;
    for (int &start : lines.starts) {
        while (one_set && l1_set(in + next) != l1_set(in)) next += LINE_FLOATS;
        start = next;
        next += LINE_FLOATS;
    }
    return lines;
}

static void launch_twins(const float *in, float *out) {
    const int grid = CELLS / BLOCK, few = 128;
    loads_faulty<<<grid, BLOCK>>>(in, out);
    loads_mended<<<grid, BLOCK>>>(in, out);
    stores_faulty<<<grid, BLOCK>>>(out);
    stores_mended<<<grid, BLOCK>>>(out);
    misaligned_faulty<<<grid, BLOCK>>>(in, out);
    misaligned_mended<<<grid, BLOCK>>>(in, out);
    partial_faulty<<<grid, BLOCK>>>((float4 *)out);
    partial_mended<<<grid, BLOCK>>>((float4 *)out);
    banks_faulty<<<few, BLOCK>>>(out);
    banks_mended<<<few, BLOCK>>>(out);
    padded_tile<<<few, BLOCK>>>(out);
    spaced_vectors<<<grid / 2, BLOCK>>>((float4 *)out);
    sets_faulty<<<4, 32>>>(in, out, choose_lines(in, true), 32, 0);
    sets_mended<<<4, 32>>>(in, out, choose_lines(in, false), 32, 0);
    camping_faulty<<<few, BLOCK>>>(in, out, 1);
    camping_mended<<<few, BLOCK>>>(in, out, 4096);
    tlb_faulty<<<32, BLOCK>>>(in, out);
    tlb_mended<<<32, BLOCK>>>(in, out);
    atomics_faulty<<<grid, BLOCK>>>(in, out);
    atomics_mended<<<grid, BLOCK>>>(in, out);
    shared_atomics_faulty<<<few, BLOCK>>>((const int *)in, (int *)out, 1);
    shared_atomics_mended<<<few, BLOCK>>>((const int *)in, (int *)out, BLOCK);
    latency_faulty<<<few, 32>>>(in, out, CELLS);
    latency_mended<<<grid, BLOCK>>>(in, out, CELLS);
    local_faulty<<<grid, BLOCK>>>((const int *)in, (int *)out);
    local_mended<<<grid, BLOCK>>>((const int *)in, (int *)out);
    stencil<<<grid, BLOCK>>>(in, out);
    narrow_block<<<few, BLOCK>>>(in, out);
}

int main(int argc, char **argv) {
    float *in, *out;
    cudaMalloc(&in, PAGES * PAGE_FLOATS * sizeof(float));
    cudaMalloc(&out, CELLS * sizeof(float4));
    if (argc > 1 && strcmp(argv[1], "dirty") == 0) {
        dirty_writer<<<CELLS / BLOCK, BLOCK>>>((float4 *)out);
        dirty_reader<<<4 * CELLS / BLOCK, BLOCK>>>((const float4 *)in, out);
    } else {
        launch_twins(in, out);
    }
    return cudaDeviceSynchronize();
}
