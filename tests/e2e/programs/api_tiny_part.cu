// What api_tiny.cu links with when it is built with -rdc.
__device__ int offset = 1000;
__device__ int scale_down(int value) { return value / 10; }
