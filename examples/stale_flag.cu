// A race for `--check visibility` to find: the writer has a fence, and the reader needs one too.
#include <cstdio>
#include <initializer_list>

__global__ void pass_message(int *data, volatile int *flags, int *received) {
    if (blockIdx.x == 0) {
        while (!flags[0]) {
        }
        *data = 42;
        __threadfence();
        flags[1] = 1;
    } else {
        flags[0] = *data == 0;  // This brings the old value into the reader's L1.
        while (!flags[1]) {
        }
        *received = *data;
    }
}

int main() {
    int *data, *flags, *received;
    for (int **buffer : {&data, &flags, &received}) {
        cudaMallocManaged(buffer, 2 * sizeof(int));
        cudaMemset(*buffer, 0, 2 * sizeof(int));
    }
    pass_message<<<2, 1>>>(data, flags, received);
    cudaDeviceSynchronize();
    std::printf("received %d\n", *received);
}
