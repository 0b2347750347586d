// Transposes an n x n matrix in two ways. A block of 32 x 8 threads takes a tile of 32 x 32.
// There is no host code: `waystation launch` runs these from transpose.ptx, as demo.sh shows.
constexpr int TILE = 32, ROWS = 8;

__global__ void transpose_naive(const float *in, float *out, int n) {
    const int x = blockIdx.x * TILE + threadIdx.x;
    const int y = blockIdx.y * TILE + threadIdx.y;
    for (int r = 0; r < TILE; r += ROWS) {
        const float value = in[(y + r) * n + x];
        out[x * n + y + r] = value;
    }
}

__global__ void transpose_tiled(const float *in, float *out, int n) {
    __shared__ float tile[TILE][TILE + 1];  // The extra column spreads a column over the banks.
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int x = blockIdx.x * TILE, y = blockIdx.y * TILE;
    for (int r = 0; r < TILE; r += ROWS) tile[ty + r][tx] = in[(y + ty + r) * n + x + tx];
    __syncthreads();
    for (int r = 0; r < TILE; r += ROWS) out[(x + ty + r) * n + y + tx] = tile[tx][ty + r];
}
