#include "blas/answer/elements.h"

#include <math.h>
#include <string.h>

#include "base/bits.h"

enum { FLOAT_FRACTION = 23, FLOAT_BIAS = 127, FLOAT_INFINITY = 0x7f800000 };

// A floating-point type that is narrower than float.
typedef struct Narrow {
    unsigned bits, fraction, bias;
    uint32_t largest;   // Finite. Infinity is the next, if the type has one, and the rest are NaN.
    uint32_t overflow;  // What is too large becomes this.
    bool has_infinity;
} Narrow;

static const Narrow f16 = {16, 10, 15, 0x7bff, 0x7c00, true};
static const Narrow bf16 = {16, 7, 127, 0x7f7f, 0x7f80, true};
static const Narrow e4m3 = {8, 3, 7, 0x7e, 0x7e, false};
static const Narrow e5m2 = {8, 2, 15, 0x7b, 0x7b, true};

static inline uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float power_of_two(int exponent) {
    return float_of((uint32_t)(exponent + FLOAT_BIAS) << FLOAT_FRACTION);
}

// Leaves out the low bits, to the nearest and then to the even.
static inline uint32_t drop_bits(uint32_t bits, unsigned count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static inline float widen(uint32_t bits, Narrow type) {
    const uint32_t sign = bits >> (type.bits - 1), magnitude = bits ^ sign << (type.bits - 1);
    float value = float_of(magnitude << (FLOAT_FRACTION - type.fraction)) *
                  power_of_two(FLOAT_BIAS - (int)type.bias);
    if (magnitude > type.largest)
        value = type.has_infinity && magnitude == type.largest + 1 ? INFINITY : NAN;
    return float_of(bits_of(value) | sign << 31);
}

static inline uint32_t narrow(float value, Narrow type) {
    const uint32_t sign = bits_of(value) >> 31 << (type.bits - 1), bits = bits_of(fabsf(value));
    const uint32_t rebias = (FLOAT_BIAS - type.bias) << FLOAT_FRACTION;
    if (bits > FLOAT_INFINITY) return (1U << (type.bits - 1)) - 1;
    // A subnormal is a whole number of the smallest.
    const uint32_t magnitude =
        rebias && bits < rebias + (1U << FLOAT_FRACTION)
            ? (uint32_t)rintf(fabsf(value) * power_of_two((int)(type.bias + type.fraction) - 1))
            : drop_bits(bits - rebias, FLOAT_FRACTION - type.fraction);
    return sign | (magnitude > type.largest ? type.overflow : magnitude);
}

float round_to_tf32(float value) {
    const unsigned dropped = FLOAT_FRACTION - f16.fraction;
    return isfinite(value) ? float_of(drop_bits(bits_of(value), dropped) << dropped) : value;
}

#define READ(Stored, parts, expression)                   \
    for (size_t i = 0; i < count; i++, from += step)      \
        for (size_t part = 0; part < (parts); part++) {   \
            Stored x;                                     \
            memcpy(&x, from + part * sizeof x, sizeof x); \
            *to++ = (double)(expression);                 \
        }                                                 \
    break

SPECIALISED void read_each(double *restrict to, const char *from, int64_t step, size_t count,
                           DataType type) {
    switch (type) {
        case DATA_F32: READ(float, 1, x);
        case DATA_F64: READ(double, 1, x);
        case DATA_C32: READ(float, 2, x);
        case DATA_C64: READ(double, 2, x);
        case DATA_I8: READ(int8_t, 1, x);
        case DATA_I32: READ(int32_t, 1, x);
        case DATA_I64: READ(int64_t, 1, x);
        case DATA_F16: READ(uint16_t, 1, widen(x, f16));
        case DATA_BF16: READ(uint16_t, 1, widen(x, bf16));
        case DATA_E4M3: READ(uint8_t, 1, widen(x, e4m3));
        case DATA_E5M2: READ(uint8_t, 1, widen(x, e5m2));
        case DATA_BIT:
            for (size_t i = 0; i < count; i++) to[i] = (uint8_t)from[i / 8] >> i % 8 & 1;
    }
}

#define WRITE(Stored, parts, expression)                               \
    for (size_t i = 0; i < count; i++, to += step)                     \
        for (size_t part = 0; part < (parts); part++) {                \
            const double x = *from++;                                  \
            const Stored stored = (Stored)(expression);                \
            memcpy(to + part * sizeof stored, &stored, sizeof stored); \
        }                                                              \
    break

SPECIALISED void write_each(char *restrict to, int64_t step, const double *from, size_t count,
                            DataType type) {
    switch (type) {
        case DATA_F32: WRITE(float, 1, x);
        case DATA_F64: WRITE(double, 1, x);
        case DATA_C32: WRITE(float, 2, x);
        case DATA_C64: WRITE(double, 2, x);
        case DATA_I8: WRITE(int8_t, 1, isnan(x) ? 0 : rint(fmax(fmin(x, INT8_MAX), INT8_MIN)));
        case DATA_I32: WRITE(uint32_t, 1, llrint(x));
        case DATA_I64: WRITE(int64_t, 1, llrint(x));
        case DATA_F16: WRITE(uint16_t, 1, narrow((float)x, f16));
        case DATA_BF16: WRITE(uint16_t, 1, narrow((float)x, bf16));
        case DATA_E4M3: WRITE(uint8_t, 1, narrow((float)x, e4m3));
        case DATA_E5M2: WRITE(uint8_t, 1, narrow((float)x, e5m2));
        case DATA_BIT:
            memset(to, 0, (count + 7) / 8);
            for (size_t i = 0; i < count; i++)
                to[i / 8] = (char)(to[i / 8] | (from[i] >= 0) << i % 8);
    }
}

// The commonest lines get loops of their own, which can be vectorised.
#define FOR_USUAL_LINES(CALL)                               \
    if (type == DATA_F32 && step == sizeof(float))          \
        CALL(sizeof(float), DATA_F32);                      \
    else if (type == DATA_BF16 && step == sizeof(uint16_t)) \
        CALL(sizeof(uint16_t), DATA_BF16);                  \
    else if (type == DATA_F16 && step == sizeof(uint16_t))  \
        CALL(sizeof(uint16_t), DATA_F16);                   \
    else                                                    \
        CALL(step, type)

void elements_read(double *to, const char *from, int64_t step, size_t count, DataType type) {
#define READ_LINE(step, type) read_each(to, from, step, count, type)
    FOR_USUAL_LINES(READ_LINE);
}

void elements_write(char *to, int64_t step, const double *from, size_t count, DataType type) {
#define WRITE_LINE(step, type) write_each(to, step, from, count, type)
    FOR_USUAL_LINES(WRITE_LINE);
}
