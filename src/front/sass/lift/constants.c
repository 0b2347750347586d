// The constant banks and the special registers.
#include <string.h>

#include "front/sass/decode/special.h"
#include "front/sass/lift/lifter.h"
#include "timing/workload.h"

enum { SM_WARP_SLOTS = 64, WARP_NUMBER_SHIFT = 8 };

// What the driver puts before the parameters, as our own kernels' listings show.
typedef enum Content {
    HOLDS_NUMBER,      // `value` in each word.
    HOLDS_SPECIAL,     // The IrSpecials from `value` on.
    HOLDS_ADDRESS,     // `value`, as two words.
    HOLDS_BANK,        // The generic address of the launch's bank, as two words.
    HOLDS_PARAMETERS,  // That of the parameters, and then that of their end.
    HOLDS_VARIABLES,   // That of the variables' bank.
    HOLDS_PARAMETER_END,
    HOLDS_SYSTEM_SHARED,  // The address of the system's shared memory, plus `value`.
} Content;

typedef struct DriverWords {
    uint16_t offset, count;
    Content content;
    uint64_t value;
} DriverWords;

#define USUAL_DESCRIPTOR ((uint64_t)SASS_USUAL_POLICY << 32)

static const DriverWords common_words[] = {
    {0x00, 6, HOLDS_SPECIAL, SPECIAL_BLOCK_SIZE},
    {0x18, 2, HOLDS_ADDRESS, SHARED_WINDOW},
    {0x20, 2, HOLDS_ADDRESS, LOCAL_WINDOW},
    {0x28, 1, HOLDS_SPECIAL, SPECIAL_STACK_BYTES},
    {0x2c, 1, HOLDS_SPECIAL, SPECIAL_DYNAMIC_SHARED_BYTES},
    {0x30, 1, HOLDS_SPECIAL, SPECIAL_GRID_ID},
    {0x34, 1, HOLDS_NUMBER, 0},
    {0x10c, 1, HOLDS_SPECIAL, SPECIAL_SM_COUNT},
    {0x114, 1, HOLDS_NUMBER, FIRST_SHARED_ADDRESS},
    {0},
};

static const DriverWords ampere_words[] = {
    {0x40, 2, HOLDS_BANK, 0},
    {0x50, 2, HOLDS_VARIABLES, 0},
    {0x8c, 2, HOLDS_SPECIAL, SPECIAL_WORKSPACE_HIGH},
    {0x88, 32, HOLDS_NUMBER, 0},  // The rest of %envreg.
    {0x118, 2, HOLDS_ADDRESS, USUAL_DESCRIPTOR},
    {0x120, 1, HOLDS_SYSTEM_SHARED, FIRST_SHARED_ADDRESS},
    {0x124, 2, HOLDS_SYSTEM_SHARED, 0},
    {0x12c, 1, HOLDS_PARAMETER_END, 0},
    {0x130, 2, HOLDS_NUMBER, 0},  // The graph that is running.
    {0},
};

static const DriverWords hopper_words[] = {
    {0x44, 2, HOLDS_SPECIAL, SPECIAL_WORKSPACE_HIGH},
    {0x68, 1, HOLDS_NUMBER, FIRST_SHARED_ADDRESS},
    {0x40, 32, HOLDS_NUMBER, 0},  // The rest of %envreg.
    {0xd0, 2, HOLDS_VARIABLES, 0},
    {0x13c, 1, HOLDS_NUMBER, 0},  // More shared memory of the cluster.
    {0x140, 1, HOLDS_SPECIAL, SPECIAL_HAS_CLUSTERS},
    {0x144, 9, HOLDS_SPECIAL, SPECIAL_CLUSTER_SIZE},  // Then its reciprocal, and their number.
    {0x188, 1, HOLDS_SPECIAL, SPECIAL_CLUSTER_BLOCKS},
    {0x18c, 3, HOLDS_NUMBER, 0},  // Flags, and the graph that is running.
    {0x198, 4, HOLDS_PARAMETERS, 0},
    {0x208, 2, HOLDS_ADDRESS, USUAL_DESCRIPTOR},
    {0},
};

// A kernel's shared memory is given out in whole lines, and the system's follows it or precedes it.
static IrValue *shared_bytes_plus(Lifter *lifter, uint32_t more) {
    IrValue *raised = COMPUTE(ADD, S32, ir_special(lifter->function, SPECIAL_SHARED_BYTES),
                              literal(lifter, more + LINE_BYTES - 1));
    return COMPUTE(AND, B32, raised, literal(lifter, -(uint32_t)LINE_BYTES));
}

static IrValue *word_of(Lifter *lifter, const DriverWords *words, unsigned index) {
    const SassSource *source = lifter->source;
    uint64_t address = words->value;
    switch (words->content) {
        case HOLDS_NUMBER: return literal(lifter, (uint32_t)words->value);
        case HOLDS_SPECIAL: return ir_special(lifter->function, (IrSpecial)(words->value + index));
        case HOLDS_PARAMETER_END:
            return literal(lifter, source->parameter_offset + source->parameter_bytes);
        case HOLDS_SYSTEM_SHARED: return shared_bytes_plus(lifter, (uint32_t)words->value);
        case HOLDS_BANK: address = PARAMETER_WINDOW - source->parameter_offset; break;
        case HOLDS_PARAMETERS:
            address = PARAMETER_WINDOW + (index < 2 ? 0 : source->parameter_bytes);
            break;
        case HOLDS_VARIABLES: address = source->variable_address; break;
        case HOLDS_ADDRESS: break;
    }
    return literal(lifter, (uint32_t)(address >> index % 2 * 32));
}

static IrValue *driver_word(Lifter *lifter, uint32_t offset) {
    const DriverWords *const tables[] = {common_words,
                                         lifter->source->arch < 90 ? ampere_words : hopper_words};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const DriverWords *words = tables[i]; words->count; words++)
            if ((offset - words->offset) / 4 < words->count)
                return word_of(lifter, words, (offset - words->offset) / 4);
    lift_refuse(lifter);
}

static IrValue *driver_value(Lifter *lifter, uint32_t offset, unsigned bytes, bool is_signed) {
    IrValue *word = driver_word(lifter, offset & ~3U);
    if (bytes == 8) return pair_of_words(lifter, word, driver_word(lifter, offset + 4));
    if (bytes == 4) return word;
    return compute(lifter, is_signed ? OPERATION(EXTRACT, S32) : OPERATION(EXTRACT, U32),
                   SOURCES(word, literal(lifter, offset % 4 * 8), literal(lifter, bytes * 8)));
}

// A value that is read again has the same place in the launch's bank.
static IrValue *bank_value(Lifter *lifter, IrSpace space, uint64_t size, uint32_t offset,
                           unsigned bytes, bool is_signed) {
    enum {
        BANK_BYTES = 1 << 16,
        SLACK = 16
    };  // A compiler may read past the last, up to its alignment.
    size = min_u64(round_up(size, SLACK), BANK_BYTES);
    if (offset + (uint64_t)bytes > size) lift_refuse(lifter);
    IrValue ***known = &lifter->bank_values[space == IR_CONSTANT], *unknown = NULL;
    if (!*known) *known = ir_new(lifter->context, IrValue *, size / 2);
    IrValue **value =
        bytes >= 4 && offset % 4 == 0 ? &(*known)[offset / 2 + (bytes == 8)] : &unknown;
    if (*value) return *value;
    *value = ir_constant(lifter->function, IR_BANK_VALUE, bytes == 8 ? IR_64 : IR_32, offset);
    (*value)->bank_place.space = (uint8_t)space;
    (*value)->bank_place.bytes = (uint8_t)bytes;
    (*value)->bank_place.is_signed = is_signed;
    return *value;
}

IrValue *read_constant(Lifter *lifter, unsigned bank, uint32_t offset, unsigned bytes,
                       bool is_signed) {
    const SassSource *source = lifter->source;
    if (bank >= SASS_BANKS || offset % min_u32(bytes, 4)) lift_refuse(lifter);
    // A load has a cache of its own, which launch.overhead has filled with the first parameters.
    const uint16_t line = constant_line(bank, (uint16_t)offset);
    const SassInstruction *instruction = &lifter->node->instruction;
    if (instruction->opcode != SASS_LDC || instruction->is_uniform ||
        line > constant_line(SASS_LAUNCH_BANK, (uint16_t)source->parameter_offset))
        lifter->constant = line;
    if (bank == SASS_VARIABLE_BANK)
        return bank_value(lifter, IR_CONSTANT, source->variable_bytes, offset, bytes, is_signed);
    if (bank == SASS_LAUNCH_BANK)
        return offset < source->parameter_offset
                   ? driver_value(lifter, offset, bytes, is_signed)
                   : bank_value(lifter, IR_KERNEL_PARAMETER, source->parameter_bytes,
                                offset - source->parameter_offset, bytes, is_signed);
    const unsigned unused = 64 - 8 * bytes;
    uint64_t bits = 0;
    if (!bytes_read(source->banks[bank], offset, &bits, bytes)) lift_refuse(lifter);
    if (is_signed) bits = (uint64_t)((int64_t)(bits << unused) >> unused);
    return ir_immediate(lifter->function, bytes == 8 ? IR_64 : IR_32, bits);
}

static void add_table(Lifter *lifter, unsigned bank) {
    IrKernel *kernel = &lifter->kernel->ir;
    const Bytes added = lifter->source->banks[bank];
    const uint32_t start = kernel->table_bytes,
                   size = (uint32_t)round_up(min_u64(added.size, UINT16_MAX + 1), LINE_BYTES);
    char *tables = (char *)ir_keep(lifter->context, uint64_t, (start + size) / sizeof(uint64_t));
    if (start) memcpy(tables, kernel->tables, start);
    if (size) memcpy(tables + start, added.data, min_u64(added.size, size));
    kernel->tables = tables;
    kernel->table_bytes = start + size;
    lifter->table_starts[bank] = start + 1;
}

IrSpace locate_bank(Lifter *lifter, unsigned bank, int64_t *offset) {
    if (bank >= SASS_BANKS) lift_refuse(lifter);
    if (bank == SASS_VARIABLE_BANK) return IR_CONSTANT;
    if (bank == SASS_LAUNCH_BANK) {
        *offset -= lifter->source->parameter_offset;
        return IR_KERNEL_PARAMETER;
    }
    if (!lifter->table_starts[bank]) add_table(lifter, bank);
    *offset += lifter->table_starts[bank] - 1;
    return IR_TABLE;
}

static IrValue *read_state(Lifter *lifter, IrKind kind, IrWidth width, uint32_t mode) {
    IrValue *value = ir_register(lifter->function, width);
    emit_timed(lifter, kind, value, NO_SOURCES)->mode = mode;
    return value;
}

static IrValue *clock_value(Lifter *lifter, unsigned number, bool is_wide) {
    const IrClock clock = number < SR_TIMER ? CLOCK_CYCLES : CLOCK_NANOSECONDS;
    if (number % 2 == 0) return read_state(lifter, IR_CLOCK, is_wide ? IR_64 : IR_32, clock);
    if (is_wide) lift_refuse(lifter);
    return high_word(lifter, read_state(lifter, IR_CLOCK, IR_64, clock));
}

static IrValue *special_word(Lifter *lifter, unsigned number) {
    IrFunction *function = lifter->function;
    if (number >= SR_THREAD_X && number <= SR_THREAD_Z)
        return ir_special(function, SPECIAL_THREAD_INDEX + number - SR_THREAD_X);
    if (number >= SR_BLOCK_X && number <= SR_BLOCK_Z)
        return ir_special(function, SPECIAL_BLOCK_INDEX + number - SR_BLOCK_X);
    if (number >= SR_OWN_LANE && number <= SR_LANES_FROM)
        return ir_lane_value(function, LANE_OWN_BIT + number - SR_OWN_LANE);
    switch (number) {
        case SR_LANE: return ir_lane_value(function, LANE_INDEX);
        case SR_SM: return ir_special(function, SPECIAL_SM_ID);
        case SR_CONFIGURATION:
            return literal(lifter, SM_WARP_SLOTS << WARP_NUMBER_SHIFT | WARP_LANES);
        case SR_WARP:
            return COMPUTE(MAD, S32, read_state(lifter, IR_WARP_ID, IR_32, 0),
                           literal(lifter, 1 << WARP_NUMBER_SHIFT),
                           ir_lane_value(function, LANE_INDEX));
        case SR_SHARED_WINDOW: return literal(lifter, SHARED_WINDOW >> 32);
        case SR_SHARED_BYTES: return shared_bytes_plus(lifter, FIRST_SHARED_ADDRESS);
        case SR_RANK_IN_CLUSTER: return ir_special(function, SPECIAL_RANK_IN_CLUSTER);
        case SR_STACK_LIMIT: return literal(lifter, 0);
        default: lift_refuse(lifter);
    }
}

void lift_special_register(Lifter *lifter) {
    const unsigned number = (unsigned)lifter->operands[SLOT_I].value;
    const bool is_wide = lifter->fields[FIELD_WIDE];
    if (number == SR_ZERO || number - SR_COUNTER_0 < SR_COUNTER_WORDS)
        write_result(lifter, ir_immediate(lifter->function, is_wide ? IR_64 : IR_32, 0));
    else if (number >= SR_CLOCK && number <= SR_TIMER_HIGH)
        write_result(lifter, clock_value(lifter, number, is_wide));
    else if (is_wide)
        lift_refuse(lifter);
    else
        write_result(lifter, special_word(lifter, number));
}
