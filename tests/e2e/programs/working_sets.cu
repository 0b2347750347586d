// Kernels whose misses have known causes, for `waystation launch`. One warp reads a line at a time.
constexpr int kLineWords = 32;

__device__ int read_lines(const int *data, int lines) {
    int sum = 0;
#pragma unroll 1
    for (int line = 0; line < lines; line++) sum += data[line * kLineWords + threadIdx.x];
    return sum;
}

// Reads `table`, then `stream`, and then `table` again.
extern "C" __global__ void revisit(const int *table, int table_lines, const int *stream,
                                   int stream_lines, int *out) {
    int sum = read_lines(table, table_lines);
    sum += read_lines(stream + sum, stream_lines);
    sum += read_lines(table + sum, table_lines);
    if (sum != 0) *out = sum;
}
