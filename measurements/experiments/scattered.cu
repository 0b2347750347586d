// Rates of scattered accesses within L2: by the bytes and the sectors that one line request moves.
#include "support.h"

constexpr int kLines = 32 << 10;
constexpr int kLineWords = 32;
constexpr int kThreads = 256 << 10;
constexpr int kRounds = 4;

// Groups of `lanes` threads share a line, and are `spacing` words apart in it.
__device__ inline int word_of(int round, int lanes, int spacing) {
    const unsigned group = (round * kThreads + thread_index()) / lanes;
    return (group * 2654435761u >> 17) * kLineWords + threadIdx.x % lanes * spacing;
}

template <int kLanes, int kSpacing>
__global__ void store(int *words) {
    for (int round = 0; round < kRounds; round++) words[word_of(round, kLanes, kSpacing)] = 0;
}

template <int kLanes, int kSpacing>
__global__ void load(int *words) {
    int any = 0;
    for (int round = 0; round < kRounds; round++) any |= words[word_of(round, kLanes, kSpacing)];
    if (any) *words = 1;
}

// Pairs of lanes write one whole sector.
__global__ void store_whole_sectors(int *words) {
    for (int round = 0; round < kRounds; round++)
        *reinterpret_cast<int4 *>(&words[word_of(round, 2, 4)]) = make_int4(0, 0, 0, 0);
}

__global__ void load_then_store(int *words) {
    for (int round = 0; round < kRounds; round++) words[word_of(round, 1, 0)] *= 2;
}

// Every warp goes for the same few lines at once.
__global__ void load_hot_lines(int *words, int lines) {
    int any = 0;
    for (int round = 0; round < kRounds; round++)
        any |= __ldcg(&words[(thread_index() / kLineWords + round) % lines * kLineWords]);
    if (any) *words = 1;
}

__global__ void store_hot_lines(int *words, int lines) {
    words[thread_index() / kLineWords % lines * kLineWords] = 0;
}

int main() {
    DeviceArray<int> words(kLines * kLineWords);
    words.fill_bytes(0);
    for (auto kernel : {store<1, 0>, store<2, 8>, store<4, 8>, store<8, 1>, store_whole_sectors,
                        load<1, 0>, load<2, 8>, load<4, 8>, load_then_store})
        launch(kernel, kThreads, words.get());
    for (int lines : {1, 16}) {
        launch(load_hot_lines, kThreads, words.get(), lines);
        launch(store_hot_lines, kThreads, words.get(), lines);
    }
    check("words", words, [](size_t) { return 0; });
    return pass();
}
