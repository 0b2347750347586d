// Thousands of warps take short turns, so each finds nothing of its own in the host's cache.
#include "exec/state.h"
#include "ptx/addresses.h"

enum {
    OPS_AHEAD = 24,
    MOST_SHARED_BYTES = 1024,  // For a warp.

};

static void add_operand(Footprint *footprint, const Program *program, Operand operand) {
    const unsigned bank = operand.bank;
    const uint32_t offset = operand.offset;
    if (bank == LEVEL_BLOCK) footprint->block_values |= 1U << offset / FOOTPRINT_BYTES % 32;
    if (bank != LEVEL_VARYING) return;
    const uint32_t last = offset + (offset < program->words_offset ? FOOTPRINT_BYTES : 0);
    footprint->registers |=
        1ULL << offset / program->footprint_bytes | 1ULL << last / program->footprint_bytes;
}

static void add_op(Footprint *footprint, const Program *program, const Op *op) {
    for (unsigned i = 0; i < (unsigned)op->destination_count + op->source_count; i++)
        add_operand(footprint, program, op->operands[i]);
    add_operand(footprint, program, op->guard);
    add_operand(footprint, program, op->uniform);
    footprint->shared |= op->memory.space == PTX_SHARED || op->kind == IR_COPY;
    footprint->barriers |= op->kind == IR_BARRIER || op->kind == IR_EXIT;
}

// It goes to the end of a run at least, and takes every branch back and no other.
static Footprint footprint_from(const Program *program, const Op *op) {
    Footprint footprint = {0};
    for (unsigned count = 1; op < program->ops + program->op_count; count++) {
        add_op(&footprint, program, op);
        if (op->ends_run && count >= OPS_AHEAD) break;
        op = op->target && (op->target <= op || op->kind == IR_JUMP) ? op->target : op + 1;
    }
    return footprint;
}

void program_find_footprints(Program *program, Op *ops) {
    program->footprint_bytes =
        FOOTPRINT_BYTES * (program->bank_bytes[LEVEL_VARYING] / FOOTPRINT_BYTES / 64 + 1);
    for (uint32_t i = 0; i < program->op_count; i++) {
        const bool is_new = i == 0 || ops[i - 1].action || i % OPS_AHEAD == 0;
        ops[i].upcoming = is_new ? footprint_from(program, &ops[i]) : ops[i - 1].upcoming;
    }
}

void warp_prefetch(const void *handle) {
    const ExecWarp *warp = handle;
    const Launch *launch = warp->sm->launch;
    const Footprint footprint = warp->pc->upcoming;
    const size_t part = launch->program->footprint_bytes;
    FOR_EACH_BIT (bit, footprint.registers)
        prefetch_bytes(warp->banks[LEVEL_VARYING] + bit * part, part);
    FOR_EACH_BIT (bit, footprint.block_values)
        prefetch_bytes(warp->banks[LEVEL_BLOCK] + bit * FOOTPRINT_BYTES, FOOTPRINT_BYTES);
    if (footprint.barriers) prefetch_line(warp->block);
    if (warp->path_count) prefetch_line(warp->extras);
    if (footprint.shared && launch->shared_part <= MOST_SHARED_BYTES)
        prefetch_bytes(
            warp->shared + FIRST_SHARED_ADDRESS + (size_t)warp->index * launch->shared_part,
            launch->shared_part);
}

void block_prefetch(const ExecBlock *block) {
    FOR_EACH_BIT (index, block->live) warp_prefetch(&block->warps[index]);
}
