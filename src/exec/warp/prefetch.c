// Thousands of warps take short turns, so each finds nothing of its own in the host's cache.
//
// A warp's code falls into legs, each up to an access or a barrier, where timing stops it and
// others have a turn. What a leg needs is fetched during the stop before it, so that the host's
// misses are spread among its work and little is fetched in vain.
#include "exec/state.h"

enum {
    VECTOR_BYTES = WARP_LANES * sizeof(uint32_t),
    MOST_SHARED_BYTES = 1024,  // For a warp.
    // A footprint has a bit for each part of the warp's bank, and then for each of the block's.
    REGISTER_PARTS = 50,
    BLOCK_PARTS = 12,
    SHARED_BIT = REGISTER_PARTS + BLOCK_PARTS,
    BARRIERS_BIT,
    MOST_PART_BYTES = 3 * PIECE_BYTES,
};

_Static_assert((SHARED_BIT * MOST_PART_BYTES + MOST_SHARED_BYTES) / PIECE_BYTES + 2 <=
                   MOST_WARP_PIECES,
               "a warp's list fits");

static uint32_t part_bytes(uint32_t bank_bytes, unsigned parts) {
    return VECTOR_BYTES * (uint32_t)divide_up(bank_bytes + 1, (uint64_t)VECTOR_BYTES * parts);
}

static Footprint operand_footprint(const Program *program, Operand operand) {
    if (operand.bank == LEVEL_BLOCK)
        return 1ULL << (REGISTER_PARTS + operand.offset / program->block_part_bytes);
    if (operand.bank != LEVEL_VARYING) return 0;
    const uint32_t last =
        operand.offset + (operand.offset < program->words_offset ? VECTOR_BYTES : 0);
    return 1ULL << operand.offset / program->register_part_bytes |
           1ULL << last / program->register_part_bytes;
}

static Footprint operands_footprint(const Program *program, const Op *op, unsigned first,
                                    unsigned count) {
    Footprint footprint = 0;
    for (unsigned i = first; i < first + count; i++)
        footprint |= operand_footprint(program, op->operands[i]);
    return footprint;
}

static bool ends_leg(const Op *op) {
    return op->ends_run && op->kind != IR_BRANCH && op->kind != IR_JUMP &&
           op->kind != IR_CONVERGE && !(op->kind == IR_EXIT && op->guarded);
}

// Such a load's destinations are written later, so they count with the next leg.
static bool may_wait(const Op *op) { return op->kind == IR_LOAD && op->memory.space == IR_GLOBAL; }

static Footprint own_footprint(const Program *program, const Op *op) {
    return operands_footprint(program, op, op->destination_count, op->source_count) |
           (may_wait(op) ? 0 : operands_footprint(program, op, 0, op->destination_count)) |
           operand_footprint(program, op->guard) | operand_footprint(program, op->uniform) |
           (Footprint)(op->memory.space == IR_SHARED || op->kind == IR_COPY) << SHARED_BIT |
           (Footprint)(op->kind == IR_BARRIER || op->kind == IR_EXIT) << BARRIERS_BIT;
}

void program_find_footprints(Program *program, Op *ops) {
    const Op *end = ops + program->op_count;
    program->register_part_bytes = part_bytes(program->bank_bytes[LEVEL_VARYING], REGISTER_PARTS);
    program->block_part_bytes = part_bytes(program->bank_bytes[LEVEL_BLOCK], BLOCK_PARTS);
    for (Op *op = ops; op < end; op++) op->leg = own_footprint(program, op);
    // The second time takes the branches back.
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = program->op_count; i-- > 0;) {
            Op *op = &ops[i];
            if (op->target) op->leg |= op->target->leg;
            if (!ends_leg(op) && op->kind != IR_JUMP && op + 1 < end) op->leg |= op[1].leg;
        }
    }
    for (Op *op = ops; op + 1 < end; op++)
        if (may_wait(op)) op[1].results = operands_footprint(program, op, 0, op->destination_count);
}

// Lists the piece if there is a list, and otherwise asks for it now.
SPECIALISED void want(Piece **list, const void *piece) {
    if (list)
        *(*list)++ = piece;
    else
        prefetch_piece(piece);
}

// A part of a very large bank has more than is wanted.
SPECIALISED void want_parts(Piece **list, const char *bank, uint64_t parts, size_t bytes) {
    FOR_EACH_BIT (part, parts) {
        want(list, bank + part * bytes);
        for (size_t at = PIECE_BYTES; UNLIKELY(at < bytes) && at < MOST_PART_BYTES;
             at += PIECE_BYTES)
            want(list, bank + part * bytes + at);
    }
}

SPECIALISED void want_shared(Piece **list, const Launch *launch, const char *shared, size_t warp) {
    if (launch->shared_part > MOST_SHARED_BYTES) return;
    for (size_t at = 0; at < launch->shared_part; at += PIECE_BYTES)
        want(list, shared + launch->program->shared_start + warp * launch->shared_part + at);
}

SPECIALISED void want_footprint(Piece **list, const ExecWarp *warp, Footprint footprint) {
    const ExecSm *sm = warp->sm;
    want_parts(list, warp->banks[LEVEL_VARYING], footprint & low_mask(REGISTER_PARTS),
               sm->register_part_bytes);
    if (!(footprint >> REGISTER_PARTS)) return;
    const Launch *launch = sm->launch;
    want_parts(list, warp->banks[LEVEL_BLOCK], footprint >> REGISTER_PARTS & low_mask(BLOCK_PARTS),
               launch->program->block_part_bytes);
    if (footprint >> BARRIERS_BIT & 1) want(list, warp_block(warp));
    if (footprint >> SHARED_BIT & 1) want_shared(list, launch, warp->shared, warp->index);
}

void warp_fetch(const ExecWarp *warp, Footprint footprint) {
    want_footprint(NULL, warp, footprint);
}

Piece *prefetch_list_warp(void *handle, Piece *next) {
    ExecWarp *warp = handle;
    warp->fetched = warp->pc->leg;
    want_footprint(&next, warp, warp->fetched);
    if (warp->has_parted || warp->sm->launch->signs) want(&next, warp->extras);
    return next;
}

Piece *prefetch_list_block(const Workload *workload, unsigned sm, unsigned slot, Piece *next) {
    const Launch *launch = (const Launch *)workload;
    const Program *program = launch->program;
    const Footprint leg = program->ops->leg;
    const size_t warps = launch->block_warps, warp_bytes = program->bank_bytes[LEVEL_VARYING];
    const ExecWarp *first = (const ExecWarp *)resident_block(launch, sm, slot) - warps;
    const char *data = resident_data(launch, sm, slot);
    const char *registers = data + program->bank_bytes[LEVEL_BLOCK];
    next = pieces_add(next, first, (warps + 1) * sizeof *first);
    if (registers > data)
        next = pieces_add(next, data, min_u64(registers - data, BLOCK_PARTS * MOST_PART_BYTES));
    for (size_t i = 0; i < warps; i++) {
        want_parts(&next, registers + i * warp_bytes, leg & low_mask(REGISTER_PARTS),
                   program->register_part_bytes);
        if (leg >> SHARED_BIT & 1) want_shared(&next, launch, registers + warps * warp_bytes, i);
    }
    return next;
}
