#include "front/ptx/hints.h"

#include <string.h>

#include "base/bits.h"
#include "profile/demangle.h"

// What a register holds anywhere in its function, which is kept as its symbol's address. From
// FIRST_ARRAY on, it is a pointer into that array.
enum { UNSET, NUMBER, MIXED, FIRST_ARRAY };
enum { MOST_ROUNDS = 32 };

typedef struct Tracer {
    IrContext *context;
    const PtxSymbol *symbols[MOST_SHARED_ARRAYS];  // NULL stands for the extern ones.
    uint32_t count;
    bool has_changed;
} Tracer;

static bool is_any(const PtxStatement *statement, const char *const *names) {
    for (; statement->mnemonic && *names; names++)
        if (ptx_mnemonic_is(statement->mnemonic, *names)) return true;
    return false;
}

#define IS_ANY(statement, ...) is_any(statement, (const char *const[]){__VA_ARGS__, NULL})

static bool is_copy(const PtxStatement *statement) {
    return IS_ANY(statement, "cp.async.ca", "cp.async.cg");
}

bool ptx_is_access(const PtxStatement *statement) {
    return IS_ANY(statement, "ld", "st", "atom", "red", "ldmatrix", "stmatrix") ||
           is_copy(statement);
}

static uint64_t array_of(Tracer *tracer, const PtxSymbol *symbol) {
    if (symbol->linkage == LINKAGE_EXTERN) symbol = NULL;
    uint32_t index = 0;
    while (index < tracer->count && tracer->symbols[index] != symbol) index++;
    if (index == MOST_SHARED_ARRAYS) return MIXED;
    if (index == tracer->count) tracer->symbols[tracer->count++] = symbol;
    return FIRST_ARRAY + index;
}

static uint64_t either(uint64_t a, uint64_t b) { return a == UNSET || a == b ? b : b ? MIXED : a; }

static uint64_t sum_of(uint64_t a, uint64_t b) {
    if (a == UNSET || b == UNSET) return UNSET;
    return a == NUMBER ? b : b == NUMBER ? a : MIXED;
}

// Any other arithmetic on a pointer may give a way from one array to another.
static uint64_t spoilt(uint64_t origin) { return min_u64(origin, MIXED); }

static uint64_t origin_of(Tracer *tracer, const PtxOperand *operand) {
    if (operand->kind == PTX_SYMBOL && operand->symbol->space == PTX_REGISTER)
        return operand->symbol->address;
    if (operand->kind == PTX_SYMBOL && operand->symbol->space == PTX_SHARED)
        return array_of(tracer, operand->symbol);
    uint64_t origin = NUMBER;
    for (uint32_t i = 0; operand->kind == PTX_VECTOR && i < operand->count; i++)
        origin = max_u64(origin, spoilt(origin_of(tracer, &operand->items[i])));
    return origin;
}

static uint64_t result_of(Tracer *tracer, const PtxStatement *statement) {
    uint64_t sources[3] = {NUMBER, NUMBER, NUMBER}, worst = NUMBER;
    for (uint32_t i = 1; i < statement->operand_count; i++) {
        const uint64_t origin = origin_of(tracer, &statement->operands[i]);
        if (i <= COUNT_OF(sources)) sources[i - 1] = origin;
        worst = max_u64(worst, spoilt(origin));
    }
    if (IS_ANY(statement, "mov", "cvt", "cvta")) return sources[0];
    if (IS_ANY(statement, "selp")) return either(sources[0], sources[1]);
    if (IS_ANY(statement, "add", "or", "xor")) return sum_of(sources[0], sources[1]);
    if (IS_ANY(statement, "sub")) return sum_of(sources[0], spoilt(sources[1]));
    if (IS_ANY(statement, "mad")) return sum_of(spoilt(sum_of(sources[0], sources[1])), sources[2]);
    return worst;
}

static void assign(Tracer *tracer, const PtxOperand *operand, uint64_t origin) {
    if (operand->kind == PTX_SYMBOL && operand->symbol->space == PTX_REGISTER) {
        const uint64_t joined = either(operand->symbol->address, origin);
        tracer->has_changed |= joined != operand->symbol->address;
        operand->symbol->address = joined;
    } else if (operand->kind != PTX_ADDRESS) {
        for (uint32_t i = 0; i < operand->count; i++)
            assign(tracer, &operand->items[i], spoilt(origin));
    }
}

// False if it does not settle.
static bool trace(Tracer *tracer, const PtxBody *body) {
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        tracer->has_changed = false;
        VEC_FOR_EACH (statement, &body->statements)
            if (statement->mnemonic && statement->operand_count)
                assign(tracer, statement->operands, result_of(tracer, statement));
        if (!tracer->has_changed) return true;
    }
    return false;
}

static uint8_t array_accessed(Tracer *tracer, const PtxStatement *statement) {
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        const PtxOperand *operand = &statement->operands[i];
        if (operand->kind != PTX_ADDRESS || operand->count != 1) continue;
        const uint64_t origin = origin_of(tracer, operand->items);
        return origin >= FIRST_ARRAY ? (uint8_t)(origin - FIRST_ARRAY + 1) : 0;
    }
    return 0;
}

static uint8_t bytes_moved(const char *mnemonic) {
    unsigned bytes = 1;
    for (const char *word = strchr(mnemonic, '.'); word; word = strchr(word, '.')) {
        const size_t length = strcspn(++word, ".");
        const PtxType *type = ptx_type_named(word, length);
        if (type) bytes *= type->bytes;
        if (length == 2 && word[0] == 'v' && strchr("248", word[1])) bytes *= word[1] - '0';
    }
    return (uint8_t)bytes;
}

static bool is_strong(const char *mnemonic) {
    return strstr(mnemonic, ".volatile") || strstr(mnemonic, ".relaxed") ||
           strstr(mnemonic, ".acquire") || strstr(mnemonic, ".release");
}

// The barriers that the checks hear of as they run. ptxas drops those of lanes that are together.
typedef enum Heard { HEARS_NONE, HEARS_BLOCK_BARRIERS, HEARS_ALL } Heard;

static Heard heard_in(const PtxFunction *function, bool is_machine_code) {
    const uint64_t threads =
        max_u64(dim3_volume(function->max_block), dim3_volume(function->required_block));
    if (!is_machine_code) return HEARS_ALL;
    return threads && threads <= WARP_LANES ? HEARS_NONE : HEARS_BLOCK_BARRIERS;
}

// Programs count on any collective, though PTX promises order only of barriers.
static bool may_order_lanes(const PtxStatement *statement, Heard heard) {
    if (IS_ANY(statement, "bar.warp")) return heard != HEARS_ALL;
    if (IS_ANY(statement, "bar", "barrier")) return heard == HEARS_NONE;
    return IS_ANY(statement, "call") ||
           (statement->mnemonic && strstr(statement->mnemonic, ".sync"));
}

// For each statement, the last that may branch to it or over it from below, or else itself.
static size_t *find_loops(IrContext *context, const PtxBody *body) {
    size_t *ends = ir_new(context, size_t, body->statements.count);
    for (size_t i = 0; i < body->statements.count; i++) {
        const PtxStatement *statement = &body->statements.items[i];
        ends[i] = i;
        if (statement->label) statement->label->address = i + 1;
        if (IS_ANY(statement, "brx")) ends[0] = i;
        if (!IS_ANY(statement, "bra") || !statement->operand_count) continue;
        const PtxSymbol *target = statement->operands->symbol;
        if (target && target->space == PTX_LABEL && target->address) ends[target->address - 1] = i;
    }
    return ends;
}

// A span is the text between two collectives. A loop that holds one has no spans, since its
// accesses may be of different turns.
static void find_spans(IrContext *context, const PtxBody *body, Heard heard, SiteHint *hints) {
    const size_t *ends = find_loops(context, body);
    uint32_t span = 1;
    for (size_t first = 0, next; first < body->statements.count; first = next) {
        bool orders = false;
        size_t last = first;
        for (next = first; next <= last; next++) {
            last = max_u64(last, ends[next]);
            orders |= may_order_lanes(&body->statements.items[next], heard);
        }
        span += orders;
        for (size_t i = first; i < next && !orders; i++) hints[i].span = span;
    }
}

static const SharedArray *list_arrays(const Tracer *tracer) {
    IrContext *context = tracer->context;
    SharedArray *arrays = ir_keep(context, SharedArray, tracer->count);
    for (uint32_t i = 0; i < tracer->count; i++) {
        const PtxSymbol *symbol = tracer->symbols[i];
        arrays[i].name = "the dynamic array";
        if (!symbol) continue;
        const char *name =
            ir_need(context, (char *)demangle(context->scratch, symbol->name, NAME_FULL));
        const char *scope = strrchr(name, ':');
        arrays[i].name = ir_need(context, arena_string(context->lasting, scope ? scope + 1 : name));
        arrays[i].bytes = (uint32_t)min_u64(symbol->bytes, UINT32_MAX);
    }
    return arrays;
}

SiteHint *ptx_hints(IrContext *context, const PtxBody *body, bool for_machine_code, Hints *hints) {
    SiteHint *found = ir_new(context, SiteHint, body->statements.count);
    Tracer tracer = {.context = context};
    const bool is_traced = trace(&tracer, body);
    find_spans(context, body, heard_in(body->function, for_machine_code), found);
    for (size_t i = 0; i < body->statements.count; i++) {
        const PtxStatement *statement = &body->statements.items[i];
        if (!ptx_is_access(statement)) continue;
        SiteHint *hint = &found[i];
        if (is_traced) hint->array = array_accessed(&tracer, statement);
        if (IS_ANY(statement, "ld", "st")) hint->bytes = bytes_moved(statement->mnemonic);
        hint->is_strong = is_strong(statement->mnemonic);
        // racecheck remembers one thread for each word.
        if (hint->is_strong || (hint->bytes < sizeof(uint32_t) && !is_copy(statement)))
            hint->span = 0;
    }
    hints->arrays = list_arrays(&tracer);
    hints->array_count = tracer.count;
    return found;
}
