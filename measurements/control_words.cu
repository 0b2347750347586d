// What register banks, the reuse cache and yields cost, and which warp a scheduler prefers. The
// compiler never makes the telling cases, so this edits the multiply-adds of its own kernel. Its
// argument is this file, built with -cubin.
#include <fstream>
#include <iterator>

#include "../tests/workloads/workload.h"

constexpr int kValues = 32, kLength = 128, kRounds = 8;

extern "C" __global__ void multiply_add(float *data, int rounds, unsigned *ends) {
    __shared__ unsigned start;
    float f[kValues], sum = 0;
    for (int i = 0; i < kValues; i++) f[i] = data[threadIdx.x + i];
    unsigned end = 0;
#pragma unroll 1
    for (int pass = 0; pass < rounds / 4; pass++) {
        __syncthreads();
        if (threadIdx.x == 0) start = clock();
        __syncthreads();
#pragma unroll 1
        for (int round = 0; round < rounds; round++)
#pragma unroll
            for (int i = 0; i < kLength; i++)
                f[i % kValues] = fmaf(f[i % kValues], f[(i + 9) % kValues], f[(i + 18) % kValues]);
        end = clock();
    }
    for (float value : f) sum += value;
    data[threadIdx.x] = sum;
    ends[threadIdx.x / kWarpSize] = end - start;
}

struct Instruction {
    uint64_t low, high;
};

// Each source is from the Even or the Odd bank, or is the Zero register. In capitals it is a new
// register each time, and otherwise the same one, marked for reuse.
struct Case {
    const char *sources;
    int stall, yield_period;
};

void edit(std::vector<char> &cubin, const Case &test) {
    std::vector<Instruction *> found;
    std::vector<uint64_t> banks[2];
    for (size_t at = 0; at + sizeof(Instruction) <= cubin.size(); at += sizeof(Instruction))
        if (auto *code = (Instruction *)&cubin[at]; (code->low & 0xffff) == 0x7223)
            found.push_back(code);
    expect("multiply-adds", 0, found.size(), kLength);
    for (int i = 0; i < kValues; i++) {
        const uint64_t result = found[kLength - 1 - i]->low >> 16 & 255;
        banks[result % 2].push_back(result);
    }
    for (int i = 0; i < kLength; i++) {
        uint64_t sources[3], reuse = 0;
        for (int slot = 0; slot < 3; slot++) {
            const char letter = test.sources[(i * 4 + slot) % (strlen(test.sources) + 1)];
            const bool stays = letter >= 'a';
            sources[slot] =
                letter == 'Z' ? 255 : banks[(letter | 32) == 'o'][slot * 3 + (stays ? 0 : i % 3)];
            reuse |= stays << slot;
        }
        const uint64_t keeps_going = !test.yield_period || (i + 1) % test.yield_period;
        found[i]->low =
            0x7223 | banks[i % 2][9 + i / 2 % 3] << 16 | sources[0] << 24 | sources[1] << 32;
        found[i]->high = (found[i]->high & 0x3ffull << 46 | found[i]->high & 0x3full << 52) |
                         sources[2] | (uint64_t)test.stall << 41 | keeps_going << 45 |
                         (keeps_going ? reuse << 58 : 0);
    }
}

int main(int, char **argv) {
    const Case cases[] = {{"EZZ", 1, 0}, {"EOZ", 1, 0},     {"EEZ", 1, 0},     {"EEO", 1, 0},
                          {"EEE", 1, 0}, {"EEO OOE", 1, 0}, {"EEZ OOZ", 1, 0}, {"EEE OOO", 1, 0},
                          {"eEO", 1, 0}, {"eEE", 1, 0},     {"eeE", 1, 0},     {"eee", 1, 0},
                          {"EEE", 2, 0}, {"EEO", 2, 0},     {"eEO", 2, 0},     {"eeE", 2, 0},
                          {"eeE", 4, 0}, {"EOZ", 1, 1},     {"EOZ", 1, 4},     {"eEO", 1, 4},
                          {"EOZ", 2, 0}, {"EOZ", 2, 1},     {"EOZ", 4, 0},     {"EOZ", 4, 1}};
    std::ifstream file(argv[1], std::ios::binary);
    const std::vector<char> original(std::istreambuf_iterator<char>(file), {});
    DeviceArray<float> data(2048);
    DeviceArray<unsigned> ends(32);
    for (const Case &test : cases) {
        std::vector<char> cubin = original;
        edit(cubin, test);
        cudaLibrary_t library;
        cudaKernel_t kernel;
        CUDA_CHECK(cudaLibraryLoadData(&library, cubin.data(), 0, 0, 0, 0, 0, 0));
        CUDA_CHECK(cudaLibraryGetKernel(&kernel, library, "multiply_add"));
        std::printf("%s, stall %d, yields every %d", test.sources, test.stall, test.yield_period);
        for (int warps : {1, 2, 4}) {
            float *values = data.get();
            unsigned *times = ends.get();
            int rounds = kRounds;
            void *arguments[] = {&values, &rounds, &times};
            CUDA_CHECK(cudaLaunchKernel(kernel, 1, warps * 4 * kWarpSize, arguments, 0, 0));
            // When each warp of one scheduler ended, in cycles for each of its instructions.
            const std::vector<unsigned> got = ends.download();
            std::printf(" |");
            for (int warp = 0; warp < warps; warp++)
                std::printf(" %.2f", got[4 * warp + 1] / (double)(kLength * kRounds));
        }
        std::puts("");
    }
    return pass();
}
