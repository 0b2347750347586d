// One machine instruction, decoded into named fields and typed operands.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// clang-format off
#define SASS_OPCODES(X)                                                                          \
    X(IADD3) X(IMAD) X(LEA) X(LOP3) X(PLOP3) X(SHF) X(PRMT) X(SEL) X(MOV) X(ISETP) X(IABS)       \
    X(IMNMX) X(VIMNMX) X(VIMNMX3) X(VIADD) X(VIADDMNMX) X(VABSDIFF) X(VABSDIFF4) X(IDP) X(SGXT)  \
    X(BMSK) X(FLO) X(POPC) X(BREV) X(P2R) X(R2P)                                                 \
    X(FADD) X(FMUL) X(FFMA) X(FMNMX) X(FSEL) X(FSET) X(FSETP) X(FCHK) X(MUFU)                    \
    X(DADD) X(DMUL) X(DFMA) X(DSETP) X(HADD2) X(HMUL2) X(HFMA2) X(HMNMX2) X(HSET2) X(HSETP2)     \
    X(F2F) X(F2I) X(I2F) X(I2FP) X(FRND) X(F2FP) X(F2IP) X(I2I) X(I2IP)                          \
    X(HMMA) X(IMMA) X(BMMA) X(QMMA) X(DMMA) X(MOVM)                                              \
    X(SHFL) X(VOTE) X(MATCH) X(REDUX) X(ELECT) X(R2UR) X(S2R) X(CS2R)                            \
    X(LD) X(LDG) X(LDL) X(LDS) X(LDSM) X(LDC) X(ST) X(STG) X(STL) X(STS) X(STSM) X(ATOM)         \
    X(ATOMG) X(ATOMS) X(RED) X(LDGSTS) X(LDGDEPBAR) X(DEPBAR) X(CCTL) X(QSPC) X(MEMBAR)          \
    X(ARRIVE) X(ARRIVES) X(SYNCS) X(SYNCS_SET) X(PHASECHK) X(UBLKCP)                             \
    X(GMMA) X(WARPGROUP_WAIT) X(USETMAXREG) X(UTMA) X(UCGABAR) X(STAS) X(REDAS)                  \
    X(TEX) X(TLD) X(TLD4) X(TXD) X(TXQ) X(SULD) X(SUST) X(SURED)                                 \
    X(FSWZADD) X(QUAD_MOV) X(SAVE_ACTIVE) X(SET_ACTIVE) X(PREEXIT) X(ACQBULK)                    \
    X(BRA) X(BRX) X(CALL) X(RET) X(EXIT) X(BPT) X(LEPC) X(BSSY) X(BSYNC) X(BREAK) X(BMOV)        \
    X(WARPSYNC) X(ENDCOLLECTIVE) X(YIELD) X(NANOSLEEP) X(BAR) X(B2R) X(RPCMOV) X(NOP)
// clang-format on

#define SASS_ENUMERATOR(name) SASS_##name,
typedef enum SassOpcode { SASS_OPCODES(SASS_ENUMERATOR) SASS_OPCODE_COUNT } SassOpcode;

// Modifiers. A field holds the number in its bits, or 0 if the encoding has none.
typedef enum SassField {
    FIELD_KIND,  // Which of an opcode's operations it is.
    FIELD_TYPE,
    FIELD_SOURCE_TYPE,
    FIELD_SIGNED,
    FIELD_SOURCE_SIGNED,
    FIELD_EXTENDED,  // It takes a carry, or the comparison of the lower words.
    FIELD_HIGH,
    FIELD_WIDE,
    FIELD_WRAP,
    FIELD_ROUNDING,
    FIELD_FLUSH,
    FIELD_SATURATE,
    FIELD_RELU,
    FIELD_NAN,
    FIELD_XORSIGN,
    FIELD_SCALE,
    FIELD_RELATION,
    FIELD_COMBINE,
    FIELD_SHAPE,
    FIELD_SPARSE,
    FIELD_TRANSPOSE,
    FIELD_SIZE,
    FIELD_ORDER,
    FIELD_EVICTION,
    FIELD_PREFETCH,
    FIELD_LEVEL,
    FIELD_OFFSETS,
    FIELD_SCALAR,
    FIELD_BOUNDARY,
    FIELD_TRANSPOSE_B,
    FIELD_NEGATE_A,
    FIELD_NEGATE_B,
    FIELD_MULTICAST,
    FIELD_REDUCES,
    FIELD_DESCRIPTOR,  // The uniform register is a cache policy, and no part of the address.
    FIELD_SHOWN,       // It makes no difference here.
    FIELD_COUNT,
} SassField;

// What an operand is to its instruction.
typedef enum SassSlot {
    SLOT_D,  // The result.
    SLOT_A,  // Also the register of an address.
    SLOT_B,
    SLOT_C,
    SLOT_E,  // A fourth source.
    SLOT_U,  // The uniform register of an address.
    SLOT_OFFSET,
    SLOT_PU,  // Two predicates that it writes.
    SLOT_PV,
    SLOT_P,  // Two that it reads.
    SLOT_Q,
    SLOT_I,  // Two literals.
    SLOT_J,
    SLOT_TARGET,  // In bytes from the next instruction, unless it is absolute.
    SLOT_MASK,    // Of a texel's channels, or of the lanes of a quad.
    SLOT_GEOMETRY,
    SLOT_COUNT,
} SassSlot;

typedef enum SassOperandKind {
    SASS_ABSENT,
    SASS_REGISTER,
    SASS_UNIFORM,
    SASS_PREDICATE,
    SASS_UNIFORM_PREDICATE,
    SASS_IMMEDIATE,
    SASS_CONSTANT,  // `value` bytes into bank `number`.
} SassOperandKind;

// These read as zero or as true, and writing them does nothing.
enum { SASS_RZ = 255, SASS_URZ = 63, SASS_PT = 7 };
// SassOperand.part of a pair of halves.
enum { HALVES_BOTH, HALVES_LOW = 2, HALVES_HIGH };

typedef struct SassOperand {
    uint8_t kind;  // SassOperandKind.
    uint8_t number;
    bool negated, absolute;
    uint8_t part;  // Which half or byte of it is read.
    int64_t value;
} SassOperand;

enum { SASS_SCOREBOARDS = 6 };

// What the compiler tells the scheduler.
typedef struct SassControl {
    uint8_t stall;       // Cycles before the warp's next instruction.
    uint8_t scoreboard;  // That counts it until its result is written, or none if it is 6 or more.
    uint8_t read_scoreboard;  // Likewise, until its sources have been read.
    uint8_t waits;            // For these scoreboards, a bit each.
    bool yields;              // Its warp gives the next cycle up.
    uint8_t reuse;            // Which of the sources A, B and C to keep at hand, a bit each.
} SassControl;

typedef struct SassBits {
    uint64_t low, high;
} SassBits;

typedef struct SassInstruction {
    const struct SassEncoding *encoding;
    SassBits bits;
    SassOpcode opcode;
    bool is_uniform;  // It runs once for the warp, on uniform registers.
    SassControl control;
    SassOperand guard;
    uint8_t fields[FIELD_COUNT];
    SassOperand operands[SLOT_COUNT];
} SassInstruction;

// False unless a row of the table accounts for every bit. `arch` is 86 for sm_86.
bool sass_decode(SassBits bits, uint32_t arch, SassInstruction *instruction);

enum { SASS_TEXT_BYTES = 160 };
// As NVIDIA's listings spell it. `offset` is its own, which branches are shown from. Gives the
// length.
size_t sass_print(const SassInstruction *instruction, uint32_t offset, char text[SASS_TEXT_BYTES]);

// It is absent, RZ or URZ, with no sign.
static inline bool sass_is_zero(const SassOperand *operand) {
    return !operand->negated && (operand->kind == SASS_ABSENT ||
                                 (operand->kind == SASS_REGISTER && operand->number == SASS_RZ) ||
                                 (operand->kind == SASS_UNIFORM && operand->number == SASS_URZ));
}

static inline bool sass_is_true(const SassOperand *predicate) {
    return predicate->kind == SASS_ABSENT || (predicate->number == SASS_PT && !predicate->negated);
}

static inline bool sass_is_false(const SassOperand *predicate) {
    return predicate->kind != SASS_ABSENT && predicate->number == SASS_PT && predicate->negated;
}
