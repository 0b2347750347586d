// The part of racecheck that follows wgmma: its operands must have arrived, and its results must be
// waited for. ptxas adds that wait where it is missing, so only PTX can lack it.
#include "check/sanitizer/inspection.h"

enum { REGISTER_BYTES = WARP_LANES * sizeof(uint32_t), CHUNK_BYTES = 16, START_BITS = 14 };

// The product that last wrote a register.
typedef struct Result {
    uint32_t group, site;  // Groups count from 1.
} Result;

static size_t register_count(const Deed *deed) {
    return deed->inspection->launch->program->predicates_offset / REGISTER_BYTES;
}

static Result *result_in(const Deed *deed, const WarpProducts *products, unsigned operand) {
    const Operand place = deed->op->operands[operand];
    const size_t index = place.offset / REGISTER_BYTES;
    return place.bank == LEVEL_VARYING && index < register_count(deed) ? &products->results[index]
                                                                       : NULL;
}

static COLD void report(const Deed *deed, unsigned lane, Result result) {
    Finding *finding = finding_add(deed, DEFECT_UNAWAITED_PRODUCT, deed->op->site, result.site);
    if (!finding) return;
    Defect *defect = &finding->defect;
    defect->access = defect->other = actor_of_lane(deed, lane, 0);
    defect->access.deed = "read";
    defect->other.deed = "product";
    defect->other.site = result.site;
    defect->text = "The product may still be writing that register.";
}

// A move hands the register on, as ptxas makes none of those between products.
static void follow_registers(const Deed *deed, WarpProducts *products, unsigned lane) {
    const Op *op = deed->op;
    const bool is_product = op->kind == IR_PRODUCT, is_move = op->compute == deed->inspection->move;
    const unsigned read = is_product ? product_first_sum(op->mode) : op->source_count;
    Result written = {0};
    for (unsigned i = 0; i < read; i++) {
        const Result *source = result_in(deed, products, op->destination_count + i);
        if (source && source->group > products->awaited) written = *source;
    }
    if (written.group && !is_move) report(deed, lane, written);
    if (!is_move) written = (Result){0};
    if (is_product) written = (Result){products->latest = products->closed + 1, op->site};
    for (unsigned i = 0; i < op->destination_count; i++) {
        Result *destination = result_in(deed, products, i);
        if (destination) *destination = written;
    }
}

// A warpgroup's first warp stands for all four. Groups count on from one block to the next.
void products_follow(const Deed *deed, LaneMask lanes) {
    if (deed->warp->index % GROUP_WARPS) return;
    WarpProducts *products = &deed->block->products[deed->warp->index / GROUP_WARPS];
    const Op *op = deed->op;
    if (op->kind == IR_PRODUCT && !products->results)
        products->results = calloc(register_count(deed) + 1, sizeof(Result));
    if (op->kind == IR_PRODUCT_COMMIT)
        products->closed++;
    else if (op->kind == IR_PRODUCT_WAIT)
        products->awaited =
            max_u32(products->awaited, products->closed - min_u32(products->closed, op->mode));
    else if (products->results && (op->kind == IR_PRODUCT || products->latest > products->awaited))
        follow_registers(deed, products, lowest_bit(lanes));
}

void products_start_block(BlockRecord *block) {
    for (size_t i = 0; i < COUNT_OF(block->products); i++)
        block->products[i].awaited = ++block->products[i].closed;
}

// A matrix's first bytes stand for all of it.
static void check_operand(const Deed *deed, unsigned source) {
    const uint64_t descriptor = *(const uint64_t *)warp_source(deed->warp, deed->op, source);
    const Access access = {.space = SPACE_SHARED,
                           .pattern = PATTERN_BROADCAST,
                           .width = CHUNK_BYTES,
                           .lanes = 1,
                           .base = (descriptor & low_mask(START_BITS)) * CHUNK_BYTES};
    if (access.base + CHUNK_BYTES > deed->inspection->launch->bounds.shared_bytes) return;
    tiles_check_load(deed, &access);
    races_check_arrival(deed, &access);
}

void products_check_operands(const Deed *deed) {
    if (deed->warp->sm->effect->outcome != OUTCOME_CONTINUE) return;
    if (!(deed->op->mode & PRODUCT_A_IN_REGISTERS)) check_operand(deed, PRODUCT_A);
    check_operand(deed, PRODUCT_B);
}
