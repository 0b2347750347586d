// Applies every atomic operation to each pair of 32 edge values, in global and in shared memory.
// ptx_atomics.expected holds what an H100 prints: a hash for each, or with an argument every value.
#include <cstdint>
#include <cstdio>
#include <cstring>

constexpr int kEdges = 32, kCellBytes = 16;

// One thread's. The operation's result takes the place of its first operand.
struct alignas(kCellBytes) Cells {
    unsigned char memory[kCellBytes], first[kCellBytes], second[kCellBytes];
};

struct Format {
    int bits, fraction_bits;
};
constexpr Format f16{16, 10}, bf16{16, 7}, f32{32, 23}, f64{64, 52};

// The edges of a floating-point format include those of the integers of its width.
uint64_t edge(Format format, int index) {
    const uint64_t sign = 1ULL << (format.bits - 1), normal = 1ULL << format.fraction_bits;
    const uint64_t infinity = sign - normal, one = sign / 2 - normal;
    const uint64_t half_unit = one - (format.fraction_bits + 1) * normal;
    const uint64_t sizes[kEdges / 2] = {
        0,   1,       2,        normal - 1,   normal,   normal + 1,   half_unit, one - 1,
        one, one + 1, sign / 3, infinity - 1, infinity, infinity + 1, sign - 2,  sign - 1};
    return sizes[index / 2] | (index % 2 ? sign : 0);
}

// clang-format off
#define EITHER_SPACE(FORM, operation, ...) \
    FORM("atom", ".global", operation, __VA_ARGS__) FORM("atom", ".shared", operation, __VA_ARGS__)
#define ONE(FORM, operation, type, format) EITHER_SPACE(FORM, operation, type, format, "d, [%0], b")
#define SWAP(FORM, type, format) EITHER_SPACE(FORM, ".cas" type, type, format, "d, [%0], b, c")
#define SUM(FORM, operation, type, format) ONE(FORM, operation, type, format) \
    FORM("red", ".global", operation, type, format, "[%0], b")                \
    FORM("red", ".shared", operation, type, format, "[%0], b")
#define INTEGERS(FORM, bits)                                                                    \
    SUM(FORM, ".add.u" #bits, ".b" #bits, f##bits) ONE(FORM, ".exch.b" #bits, ".b" #bits, f##bits) \
    ONE(FORM, ".min.s" #bits, ".b" #bits, f##bits) ONE(FORM, ".min.u" #bits, ".b" #bits, f##bits)  \
    ONE(FORM, ".max.s" #bits, ".b" #bits, f##bits) ONE(FORM, ".max.u" #bits, ".b" #bits, f##bits)  \
    ONE(FORM, ".and.b" #bits, ".b" #bits, f##bits) ONE(FORM, ".or.b" #bits, ".b" #bits, f##bits)   \
    ONE(FORM, ".xor.b" #bits, ".b" #bits, f##bits) SWAP(FORM, ".b" #bits, f##bits)
#define FOURS "{d.x, d.y, d.z, d.w}, [%0], {b.x, b.y, b.z, b.w}"
#define VECTORS(FORM, operation, format)                                                         \
    FORM("atom", ".global", operation ".noftz.v4." #format, ".v4.b16", format, FOURS)     \
    FORM("atom", ".global", operation ".noftz.v4." #format "x2", ".v4.b32", format, FOURS)
#define HALVES(FORM, format)                                                              \
    SUM(FORM, ".add.noftz." #format, ".b16", format)                                      \
    SUM(FORM, ".add.noftz." #format "x2", ".b32", format)                                 \
    VECTORS(FORM, ".add", format) VECTORS(FORM, ".min", format) VECTORS(FORM, ".max", format)
#define FORMS(FORM)                                                                    \
    INTEGERS(FORM, 32) INTEGERS(FORM, 64) HALVES(FORM, f16) HALVES(FORM, bf16)         \
    ONE(FORM, ".inc.u32", ".b32", f32) ONE(FORM, ".dec.u32", ".b32", f32)              \
    SUM(FORM, ".add.f32", ".b32", f32) SUM(FORM, ".add.f64", ".b64", f64)              \
    SWAP(FORM, ".b16", f16) SWAP(FORM, ".b128", f64) ONE(FORM, ".exch.b128", ".b128", f64) \
    FORM("atom", ".global", ".add.v2.f32", ".v2.b32", f32, "{d.x, d.y}, [%0], {b.x, b.y}") \
    FORM("red", ".global", ".add.v4.f32", ".v4.b32", f32, "[%0], {b.x, b.y, b.z, b.w}")

#define APPLY(opcode, space, operation, type, format, operands)                               \
    if (form-- == 0)                                                                          \
        asm volatile("{ .reg " type " d, b, c;\n"                                             \
                     "ld" space type " b, [%0 + 16]; ld" space type " c, [%0 + 32];\n"        \
                     "ld" space type " d, [%0 + 32];\n"                                       \
                     opcode space operation " " operands ";\n"                                \
                     "st" space type " [%0 + 16], d; }" :: "l"(address) : "memory");
// clang-format on

__global__ void apply(Cells *all, int form, bool in_shared) {
    __shared__ Cells shared[kEdges];
    Cells *global = all + blockIdx.x * kEdges + threadIdx.x;
    if (in_shared) shared[threadIdx.x] = *global;
    const size_t address = in_shared ? __cvta_generic_to_shared(shared + threadIdx.x)
                                     : __cvta_generic_to_global(global);
    FORMS(APPLY)
    if (in_shared) *global = shared[threadIdx.x];
}

void fill(Cells *cells, Format format) {
    const int bytes = format.bits / 8;
    for (int i = 0; i < kEdges * kEdges; i++)
        for (int at = 0; at < kCellBytes; at += bytes) {
            const uint64_t values[] = {edge(format, (i + at) % kEdges),
                                       edge(format, (i / kEdges + at) % kEdges),
                                       edge(format, (7 * i + at + 3) % kEdges)};
            memcpy(cells[i].memory + at, &values[0], bytes);
            memcpy(cells[i].first + at, &values[1], bytes);
            memcpy(cells[i].second + at, &values[2], bytes);
        }
}

void show(const char *name, const Cells *cells, bool verbose) {
    const cudaError_t status = cudaDeviceSynchronize();
    const uint64_t *words = reinterpret_cast<const uint64_t *>(cells);
    constexpr int kCellsWords = sizeof *cells / sizeof *words;
    uint64_t hash = 0;
    for (int i = 0; i < kEdges * kEdges * kCellsWords; i++) {
        hash = (hash ^ words[i] ^ hash >> 29) * 0x9e3779b97f4a7c15;
        if (verbose && i % kCellsWords == 0) printf("%016lx\n", words[i]);
    }
    printf("%s %d %016lx\n", name, status, hash);
}

int main(int argc, char **) {
    Cells *cells;
    cudaMallocManaged(&cells, kEdges * kEdges * sizeof *cells);
    int form = 0;
#define SHOW(opcode, space, operation, type, format, operands)               \
    fill(cells, format);                                                     \
    apply<<<kEdges, kEdges>>>(cells, form++, strcmp(space, ".shared") == 0); \
    show(opcode space operation, cells, argc > 1);
    FORMS(SHOW)
}
