// Shows which element of memory each lane's fragment holds, for every shape and type of wmma.
// wmma_layouts.expected holds what an H100 prints: a hash for each, or with an argument every
// index.
#include <mma.h>

#include <cstdio>

using namespace nvcuda::wmma;
using namespace nvcuda::wmma::experimental::precision;

constexpr int kBytes = 4096, kMaxWords = 8;

// Copies each lane's registers out. The accumulator's layout is an argument, and not in its type.
template <typename Fragment, typename Element, typename... Layout>
__global__ void load(const void *memory, unsigned stride, unsigned *words, Layout... layout) {
    Fragment fragment;
    load_matrix_sync(fragment, static_cast<const Element *>(memory), stride, layout...);
    memcpy(words + threadIdx.x * kMaxWords, fragment.x, sizeof fragment.x);
}

unsigned char *memory;
unsigned *words;
bool verbose;

template <typename Fragment, typename Element, typename... Layout>
void show(const char *name, int m, int n, int k, unsigned stride, Layout... layout) {
    for (int i = 0; i < kBytes; i++) {
        const size_t index = i / sizeof(Element);
        memory[i] = verbose ? index >> i % sizeof(Element) * 8 : 2654435761U * i * i >> 21;
    }
    memset(words, 0, 32 * kMaxWords * sizeof *words);
    load<Fragment, Element><<<1, 32>>>(memory, stride, words, layout...);
    const cudaError_t status = cudaDeviceSynchronize();
    unsigned hash = 0;
    for (int i = 0; i < 32 * kMaxWords; i++) hash = (hash ^ words[i] ^ hash >> 15) * 16777619;
    printf("m%dn%dk%d %s %d %08x\n", m, n, k, name, status, hash);
    for (int i = 0; verbose && i < 32 * kMaxWords; i++)
        printf("%08x%c", words[i], i % kMaxWords == kMaxWords - 1 ? '\n' : ' ');
}

#define INPUT(use, Type, Element, layout, stride) \
    show<fragment<use, M, N, K, Type, layout>, Element>(#use " " #Type " " #layout, M, N, K, stride)
#define ACROSS(Type, Element)                     \
    INPUT(matrix_a, Type, Element, row_major, K); \
    INPUT(matrix_b, Type, Element, col_major, K)
#define INPUTS(Type, Element)                                                     \
    ACROSS(Type, Element);                                                        \
    INPUT(matrix_a, Type, Element, col_major, M * sizeof(Element) < 16 ? 16 : M); \
    INPUT(matrix_b, Type, Element, row_major, N * sizeof(Element) < 16 ? 16 : N)
#define SUMS(Type)                                                                         \
    show<fragment<accumulator, M, N, K, Type>, Type>("sums " #Type " rows", M, N, K, N,    \
                                                     mem_row_major);                       \
    show<fragment<accumulator, M, N, K, Type>, Type>("sums " #Type " columns", M, N, K, M, \
                                                     mem_col_major)

template <int M, int N, int K>
void show_shape() {
    if constexpr (K == 16) {
        INPUTS(half, half);
        INPUTS(__nv_bfloat16, __nv_bfloat16);
        INPUTS(signed char, signed char);
        SUMS(half);
        SUMS(float);
        SUMS(int);
    } else if constexpr (K == 8) {
        INPUTS(precision::tf32, float);
        SUMS(float);
    } else if constexpr (K == 4) {
        INPUTS(double, double);
        SUMS(double);
    } else if constexpr (K == 32) {
        ACROSS(u4, char);
        SUMS(int);
    } else {
        ACROSS(b1, char);
    }
}

int main(int argc, char **) {
    verbose = argc > 1;
    cudaMallocManaged(&memory, kBytes);
    cudaMallocManaged(&words, 32 * kMaxWords * sizeof *words);
    show_shape<16, 16, 16>();
    show_shape<32, 8, 16>();
    show_shape<8, 32, 16>();
    show_shape<16, 16, 8>();
    show_shape<8, 8, 4>();
    show_shape<8, 8, 32>();
    show_shape<8, 8, 128>();
}
