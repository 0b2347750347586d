// What an instruction's registers and kind add to its control word.
#include <string.h>

#include "front/sass/decode/special.h"
#include "front/sass/lift/lifter.h"
#include "timing/workload.h"

static bool reads_pair(const Lifter *lifter, SassSlot slot) {
    if (lifter->node->instruction.opcode == SASS_IMAD)
        return slot == SLOT_C && (lifter->fields[FIELD_WIDE] || lifter->fields[FIELD_HIGH]);
    return lifter->cost.pipe == PIPE_DOUBLE;
}

// A register's lowest bit is its bank. The reuse cache spares a read of what the same source of an
// earlier instruction kept, but only until another warp may have issued.
static void count_reads(Lifter *lifter, Pacing *pacing) {
    const SassControl control = lifter->node->instruction.control;
    for (unsigned source = 0; source <= SLOT_C - SLOT_A; source++) {
        const SassOperand *operand = &lifter->operands[SLOT_A + source];
        if (operand->kind != SASS_REGISTER || operand->number == SASS_RZ) continue;
        bool is_repeated = false;
        for (const SassOperand *other = operand - source; other < operand; other++)
            is_repeated |= other->kind == SASS_REGISTER && other->number == operand->number;
        for (unsigned word = 0; word <= reads_pair(lifter, SLOT_A + source); word++) {
            const unsigned number = operand->number + word, bank = number % REGISTER_BANKS;
            uint8_t *kept = &lifter->reused[bank][source];
            pacing->bank_reads[bank] += *kept != number + 1 && !is_repeated;
            *kept = control.reuse >> source & 1 ? (uint8_t)(number + 1) : 0;
        }
    }
    if (control.yields || control.stall > 1) memset(lifter->reused, 0, sizeof lifter->reused);
}

static unsigned flags_of(const Lifter *lifter) {
    switch (lifter->node->instruction.opcode) {
        case SASS_BSYNC:
        case SASS_BREAK: return PACING_GATHERS;
        case SASS_RET:
        case SASS_BRX: return PACING_INDIRECT;
        case SASS_EXIT: return PACING_MAY_EXIT;
        case SASS_IMAD: return lifter->cost.units > 1 ? PACING_TWO_RESULTS : 0;
        case SASS_F2F:
        case SASS_F2I:
        case SASS_I2F:
        case SASS_FRND: return PACING_CONVERTS;
        case SASS_SHFL: return PACING_CROSSES_BANKS;
        case SASS_S2R:
            return lifter->operands[SLOT_I].value == SR_RANK_IN_CLUSTER ? PACING_CROSSES_BANKS : 0;
        default: return 0;
    }
}

// Measured on an H200: these hold their pipes twice as long as the others there.
static void add_cost(Lifter *lifter) {
    enum { REDUCTION_DEPTH = 3 };
    const SassOpcode opcode = lifter->node->instruction.opcode;
    if (opcode == SASS_REDUX) lifter->cost.depth = REDUCTION_DEPTH;
    if (opcode == SASS_REDUX || opcode == SASS_MATCH) lifter->cost.units = 2;
    // Only the part of the pipe that multiplies integers widens halves.
    if (opcode == SASS_HADD2 && lifter->fields[FIELD_WIDE]) lifter->cost.pipe = PIPE_IMAD;
}

Pacing pacing_of(Lifter *lifter) {
    const SassInstruction *instruction = &lifter->node->instruction;
    const uint8_t board = instruction->control.read_scoreboard;
    Pacing pacing = {.read_board = board < SCOREBOARDS ? board + 1 : 0,
                     .flags = (uint8_t)flags_of(lifter)};
    if (lifter->node->block) pacing.flags |= PACING_STARTS_BLOCK;
    count_reads(lifter, &pacing);
    add_cost(lifter);
    const int64_t distance = lifter->operands[SLOT_TARGET].value / SASS_INSTRUCTION_BYTES;
    if (instruction->opcode == SASS_BRA && distance < 0)
        pacing.loop_length = (uint16_t)min_u64((uint64_t)-distance, UINT16_MAX);
    return pacing;
}
