// Finite halves have a faster product, which must give the bits of the general one.
#include "exec/ops/op.h"
#include "front/ptx/translate/forms.h"
#include "unit.h"

enum { MOST_REGISTERS = 32, ROUNDS = 600, F32_INFINITE = 0x7f800000 };

// With an exponent field in a band that `round` moves and widens, and often zero.
static uint32_t random_finite(uint64_t *seed, unsigned round, unsigned exponent_bits,
                              unsigned fraction_bits) {
    const uint64_t bits = random_next(seed), exponents = low_mask(exponent_bits);
    if (bits >> 60 < round % 17) return 0;
    const uint64_t exponent = (mix_bits(round) + (bits >> 32) % (1U << round % 7)) % exponents;
    const uint64_t fraction = round % 5 ? bits & low_mask(fraction_bits) : low_mask(fraction_bits);
    const uint64_t sign = round % 3 ? bits >> 31 & 1 : 0;
    return (uint32_t)((sign << exponent_bits | exponent) << fraction_bits | fraction);
}

static void check_product(SimdLevel level, const char *mnemonic, unsigned sums, unsigned factors) {
    _Alignas(64) uint32_t bank[MOST_REGISTERS][WARP_LANES], fast[MOST_REGISTERS][WARP_LANES];
    Operand operands[MOST_REGISTERS];
    IrOperation operation;
    Error error;
    uint64_t seed = 1;
    const unsigned exponent_bits = strstr(mnemonic, "bf16") ? 8 : 5;
    assert_true(ptx_operation(mnemonic, sums, factors + sums, &operation, &error));
    OpHandler *handler = op_handler(level, operation);
    for (unsigned i = 0; i < MOST_REGISTERS; i++)
        operands[i] = (Operand){.offset = i * sizeof bank[0]};
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned i = 0; i < factors + sums; i++) {
            for (unsigned lane = 0; lane < WARP_LANES; lane++) {
                uint32_t word = random_finite(&seed, round, i < factors ? exponent_bits : 8,
                                              i < factors ? 15 - exponent_bits : 23);
                if (i < factors)
                    word |= random_finite(&seed, round, exponent_bits, 15 - exponent_bits) << 16;
                bank[sums + i][lane] = word;
            }
        }
        handler(operands, (char *const[]){(char *)bank}, ALL_LANES, operation.mode);
        memcpy(fast, bank, sums * sizeof bank[0]);
        // This changes one sum, and sends all of them the general way.
        bank[sums + factors][0] = fast[0][0] = F32_INFINITE;
        handler(operands, (char *const[]){(char *)bank}, ALL_LANES, operation.mode);
        assert_memory_equal(bank, fast, sums * sizeof bank[0]);
    }
}

TEST(one_infinite_sum_changes_no_other) {
    for (SimdLevel level = SIMD_BASELINE; level < SIMD_LEVEL_COUNT; level++) {
        if (!simd_supported(level)) continue;
        check_product(level, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", 4, 6);
        check_product(level, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", 4, 6);
        check_product(level, "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", 4, 3);
        check_product(level, "wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32", 8, 16);
        check_product(level, "wmma.mma.sync.aligned.row.col.m32n8k16.f32.f32", 8, 16);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_infinite_sum_changes_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
