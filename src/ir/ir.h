// The form that the passes work on: functions of basic blocks of instructions on values.
#pragma once

#include "base/vec.h"
#include "gpu/pipe.h"
#include "ir/context.h"
#include "ir/operations/operation.h"
#include "path/access.h"

// In 32-bit registers: IR_64 is a pair.
typedef enum IrWidth { IR_PREDICATE, IR_32, IR_64, IR_WIDTH_COUNT } IrWidth;

static inline IrWidth ir_width_of(OperandType type) {
    if (type == OPERAND_PREDICATE) return IR_PREDICATE;
    return type == OPERAND_B64 || type == OPERAND_F64 ? IR_64 : IR_32;
}

typedef enum IrValueKind {
    IR_REGISTER,
    IR_IMMEDIATE,
    IR_SPECIAL,      // `bits` is an IrSpecial.
    IR_LANE_TABLE,   // A different number for each lane.
    IR_BANK_VALUE,   // What is at offset `bits` of the parameters or the constants: see
                     // `bank_place`.
    IR_FRAME_BYTES,  // Of its function, which is known only once registers are allocated.
} IrValueKind;

// What a value can differ by. Only one that depends on both needs a register in each warp.
typedef enum IrLevel {
    LEVEL_LAUNCH = 0,
    LEVEL_THREAD = 1,  // The same in every block.
    LEVEL_BLOCK = 2,   // The same for all its threads.
    LEVEL_VARYING = 3,
    LEVEL_COUNT,
} IrLevel;

// Special registers that never change. X, Y and Z are adjacent.
typedef enum IrSpecial {
    SPECIAL_BLOCK_SIZE,
    SPECIAL_GRID_SIZE = SPECIAL_BLOCK_SIZE + 3,
    SPECIAL_SM_COUNT = SPECIAL_GRID_SIZE + 3,
    SPECIAL_GRID_ID,
    SPECIAL_DYNAMIC_SHARED_BYTES,
    SPECIAL_SHARED_BYTES,
    SPECIAL_STACK_BYTES,
    SPECIAL_WORKSPACE_HIGH,  // The two halves of the address of the grid's barrier.
    SPECIAL_WORKSPACE_LOW,
    SPECIAL_CLUSTER_SIZE,
    SPECIAL_CLUSTER_RECIPROCAL = SPECIAL_CLUSTER_SIZE + 3,  // Floats, rounded up.
    SPECIAL_CLUSTER_COUNT = SPECIAL_CLUSTER_RECIPROCAL + 3,
    SPECIAL_CLUSTER_BLOCKS = SPECIAL_CLUSTER_COUNT + 3,
    SPECIAL_HAS_CLUSTERS,  // 1 if the launch gave them a size, though of one block.
    SPECIAL_THREAD_INDEX,
    SPECIAL_BLOCK_INDEX = SPECIAL_THREAD_INDEX + 3,
    SPECIAL_CLUSTER_INDEX = SPECIAL_BLOCK_INDEX + 3,
    SPECIAL_INDEX_IN_CLUSTER = SPECIAL_CLUSTER_INDEX + 3,
    SPECIAL_RANK_IN_CLUSTER = SPECIAL_INDEX_IN_CLUSTER + 3,
    SPECIAL_SM_ID,
} IrSpecial;

typedef struct IrInstruction IrInstruction;
typedef struct IrBlock IrBlock;

typedef struct IrValue {
    IrValueKind kind;
    IrWidth width;
    IrLevel level;
    uint32_t number;  // Of a register, among its function's.
    uint64_t bits;
    const uint32_t *lanes;  // Of a table.
    struct {
        uint8_t space, bytes;
        bool is_signed;
    } bank_place;

    // From ir_analyze.
    uint32_t definitions, uses;
    IrInstruction *definition;  // The last.
    bool stable;                // It has one definition, which every use comes after.
    IrInstruction *latest;      // The last definition that a walk has passed: see ir_pass_by.
    uint32_t live_index;        // Orders the blocks' sets, or is NOT_LIVE if no block hands it on.

    bool divergent;           // Lanes of a warp may hold different values.
    bool transient;           // It is set and read within one run of its warp.
    uint32_t slot;            // Among the registers of its width and kind, if it is LEVEL_VARYING.
    uint32_t scoreboard;      // What timing knows it by.
    struct IrValue *renamed;  // For a pass's own use, which leaves it NULL.
    uint32_t mark;            // For a pass's own use. ir_analyze clears it.

    // For whoever lays out the banks.
    bool is_placed;
    uint32_t bank, offset;
} IrValue;

#define NOT_LIVE UINT32_MAX
// The `scoreboard` of a value that is never waited for.
#define ALWAYS_READY UINT32_MAX

// Each kind of instruction, with its sources in brackets. An address has `offset` added, and a
// cache policy may come last.
#define IR_KINDS(X)                                                                                \
    X(COMPUTE, compute) /* By `opcode`. */                                                         \
    X(NOTE, note)       /* Stands for machine instructions that have no effect here. */            \
    X(ACTIVE_MASK, active_mask)                                                                    \
    X(WARP_ID, warp_id)                                                                            \
    X(CLOCK, clock)         /* `mode` is an IrClock. */                                            \
    X(LOAD, load)           /* (address) */                                                        \
    X(STORE, store)         /* (address, values) */                                                \
    X(ATOMIC, atomic)       /* (address, operands). With no destination it is a reduction. */      \
    X(PREFETCH, prefetch)   /* (address). `mode` is an AccessOp. */                                \
    X(COPY, copy)           /* (global address, shared address, bytes to read) */                  \
    X(BULK_COPY, bulk_copy) /* These two are as in operations/bulk_copy.h. */                      \
    X(TENSOR_COPY, tensor_copy)                                                                    \
    X(PRODUCT, product) /* As in operations/group_product.h. */                                    \
    X(PRODUCT_COMMIT, product_commit)                                                              \
    X(PRODUCT_WAIT, product_wait)     /* `mode` groups may stay in flight. */                      \
    X(SET_REGISTERS, set_registers)   /* Whether the warp could get `mode` for each thread. */     \
    X(CLUSTER_ARRIVE, cluster_arrive) /* With `mode` 1, for the whole warp. */                     \
    X(CLUSTER_WAIT, cluster_wait)                                                                  \
    X(TEXTURE, texture) /* A look-up. `mode` is an ImageMode, which gives its sources. */          \
    X(IMAGE, image)     /* Likewise, all else that is asked of a texture or a surface. */          \
    X(COPY_COMMIT, copy_commit)                                                                    \
    X(COPY_WAIT, copy_wait)             /* `mode` groups may stay in flight. */                    \
    X(MBARRIER_INIT, mbarrier_init)     /* (address, count) */                                     \
    X(MBARRIER_UPDATE, mbarrier_update) /* (address, arrivals, transactions). See MBARRIER_. */    \
    X(MBARRIER_TEST, mbarrier_test)     /* (address, parity) */                                    \
    X(FENCE, fence)                     /* `mode` is as Step.argument. */                          \
    X(SLEEP, sleep)                     /* (nanoseconds) */                                        \
    X(BARRIER, barrier) /* (index, threads or 0, predicate). `mode` is 1 if it only arrives. */    \
    X(BARRIER_RESULT, barrier_result) /* How many predicates were true at the last barrier. */     \
    X(WARP_SYNC, warp_sync)           /* (member mask). With `mode` 1, one mask at a time. */      \
    X(ANY_ABSENT, any_absent) /* (mask) Whether any of those lanes is alive and elsewhere. */      \
    /* Machine code's convergence barriers, by `mode`: see exec/warp/convergence.c. */             \
    X(CONVERGE_START, converge_start)                                                              \
    X(CONVERGE, converge)                                                                          \
    X(CONVERGE_LEAVE, converge_leave)                                                              \
    X(CONVERGE_SAVE, converge_save)                                                                \
    X(CONVERGE_RESTORE, converge_restore) /* (members) */                                          \
    X(BRANCH, branch) /* To the block's one target, for the lanes that pass the guard. */          \
    X(SWITCH, switch) /* (index) To one of the block's targets. */                                 \
    X(GO_TO, go_to)   /* (address) To the target that is there among `addresses`. */               \
    X(JUMP, jump)     /* To the block's `next`. PTX gets these only as its code is laid out. */    \
    X(EXIT, exit)                                                                                  \
    X(TRAP, trap)       /* With `message` if it stands for a function that was refused. */         \
    X(CALL, call)       /* (function's address, callee's frame, own frame). `saved` outlive it. */ \
    X(RESUME, resume)   /* Follows each call. */                                                   \
    X(ENTER, enter)     /* Gives a function its frame. */                                          \
    X(RETURN, return )  /* (frame) */                                                              \
    X(SERVICE, service) /* (callee's frame), or (arguments). `mode` is an IrService. */

#define IR_KIND_ENUMERATOR(NAME, name) IR_##NAME,
typedef enum IrKind { IR_KINDS(IR_KIND_ENUMERATOR) IR_KIND_COUNT } IrKind;

typedef enum IrClock { CLOCK_CYCLES, CLOCK_NANOSECONDS } IrClock;
typedef enum IrService {
    SERVICE_PRINTF,
    SERVICE_MALLOC,
    SERVICE_ALIGNED_MALLOC,
    SERVICE_FREE,
    SERVICE_ASSERT
} IrService;

static inline bool ir_service_has_result(IrService service) { return service < SERVICE_FREE; }

enum { MBARRIER_DROP = 1, MBARRIER_COMPLETES = 2, MBARRIER_AFTER_COPIES = 4 };
// An mbarrier's word, which is also the state that an arrival returns.
enum { MBARRIER_COUNT_BITS = 20, MBARRIER_PHASE_BIT = 63 };

// The upper half of a cache policy, as the hardware has it. The lower is a fraction, or 0 for all.
// With POLICY_RANGE, which is ours, it is the line at which the primary priority ends.
enum {
    POLICY_RANGE = 1,
    POLICY_SIXTEENTHS_SHIFT = 20,  // Machine code has the fraction here, less one sixteenth.
    POLICY_BASE = 1 << 28,
    POLICY_OTHERS_FIRST = 1 << 24,
    POLICY_EVICT_FIRST = 1 << 25,
    POLICY_EVICT_LAST = 1 << 26,
};

// What a global access has for its address: a 64-bit value, or a 32-bit index to widen and shift.
typedef enum IrIndex { INDEX_NONE, INDEX_UNSIGNED, INDEX_SIGNED } IrIndex;

// The first four are those of Space.
typedef enum IrSpace {
    IR_GLOBAL,
    IR_SHARED,
    IR_LOCAL,
    IR_CONSTANT,
    IR_KERNEL_PARAMETER,
    IR_CALL_PARAMETER,  // In the local stack, but the real machine passes them in registers.
    IR_GENERIC,
    IR_TABLE,  // IrKernel.tables.
} IrSpace;

typedef struct IrMemory {
    uint8_t space;  // IrSpace. Global and generic addresses are 64-bit values, the others 32-bit.
    uint8_t element_bytes, count;
    uint8_t matrices;  // For ldmatrix and stmatrix, whose lanes address rows of 16 bytes.
    uint8_t order;     // As Step.argument.
    bool is_signed;
    bool strong;     // Volatile or atomic: it keeps its place, and a loop may be waiting on it.
    bool read_only;  // ld.global.nc.
    bool has_policy;
    bool merges_lanes;           // An atomic whose lanes at one address reach memory as one.
    bool spins;                  // As in Access.
    uint8_t index, index_shift;  // IrIndex, from pass_fold_addresses.
    CachePolicy policy;
    IrAtomic atomic;
} IrMemory;

typedef VEC(IrValue *) IrValues;

struct IrInstruction {
    IrInstruction *previous, *next;
    IrBlock *block;
    IrKind kind;
    uint32_t site, mode;
    uint32_t position;  // In its function, from ir_analyze.
    Cost cost;

    IrValue *guard;
    bool negated;
    bool overwrites;  // Though guarded: nothing reads what the other lanes of its results held.
    uint16_t destination_count, source_count;
    IrValue **destinations, **sources;

    Opcode opcode;  // OP_NONE unless it computes.
    bool cross_lane, member_mask, whole_warp;
    bool may_fuse;  // Its rounding is not fixed, so a product and a sum may become one instruction.

    int64_t offset;
    IrValue *uniform;  // From pass_fold_addresses: a hoisted term of the address, or NULL.
    IrMemory memory;
    IrValues saved;
    const Error *message;
    const uint64_t *addresses;  // Of its block's targets, in rising order. They last.
    bool fused;                 // Its machine instruction also does the work of another.
    bool hoisted;               // It runs once for a launch or a block. Warps only spend its time.
    bool is_indirect;           // Its address comes from memory, as the executor finds.
    bool untimed;               // A note elsewhere stands for it.

    // From pass_allocate_scoreboard: the entries that it reads, and then those that it writes.
    const uint16_t *scoreboard;
    uint8_t timed_reads, timed_writes;
    uint8_t stall;  // These three are as in Step.
    uint16_t constant;
    Pacing pacing;
};

typedef VEC(IrBlock *) IrBlocks;

struct IrBlock {
    IrInstruction *first, *last;
    IrBlock *next;       // Where the lanes go that `last` does not take elsewhere, or NULL.
    IrBlocks targets;    // Of `last`.
    uint32_t jump_site;  // Of the instruction that sends lanes to `next`, or 0.
    bool no_unroll;
    uint32_t index;  // In the function's list.

    // From pass_order_blocks.
    IrBlocks predecessors;
    IrBlock *dominator;  // The nearest. The entry has none.
    bool is_header;
    IrBlock *loop;        // The header of the innermost loop around it, itself aside.
    uint32_t loop_size;   // Of a header: the loop is that many blocks from here on.
    uint32_t impatience;  // Of a header: how soon lanes that go round again give way to others.

    IrValues live_in, live_out;  // From ir_analyze, in order of live_index.
    uint32_t mark;               // For a pass's own use.
};

static inline bool ir_in_loop(const IrBlock *block) { return block->is_header || block->loop; }

// Lanes give way when the impatience of the loops that they have gone round adds up to this.
enum { IMPATIENCE_LIMIT = 1 << 20, WAITING_LOOP = IMPATIENCE_LIMIT / 2, ORDINARY_LOOP = 1 };

typedef struct IrFunction IrFunction;

// What the passes ask of the front end that runs them.
typedef struct IrHooks {
    Cost (*cost_of)(IrOperation operation);
    // One lane of an operation with one result. False if it will not say.
    bool (*evaluate)(IrOperation operation, const uint64_t *sources, unsigned count,
                     uint64_t *result);
    void (*after_pass)(IrFunction *function, const char *pass);  // May be NULL.
} IrHooks;

struct IrFunction {
    IrContext *context;
    const IrHooks *hooks;
    const char *name;
    uint32_t index;  // Among its module's functions, which gives its address.
    uint32_t arch;   // 89 for sm_89.
    bool is_kernel;
    // Then the machine's own steps are fixed, each on a note or an instruction that no pass takes
    // away, and operations are untimed. Its blocks are in the order of the code.
    bool is_machine_code;
    uint32_t register_limit;  // The machine's registers for a thread, or 0 if that is not known.
    IrBlocks blocks;          // The entry first.
    IrValues registers;
    struct Liveness *liveness;  // What one ir_analyze keeps for the next.
    uint32_t local_bytes;       // The frame up to where registers are saved.
    uint32_t outgoing_bytes;    // The most that it puts in a callee's frame.
    bool grows_stack;           // By alloca.
    // From pass_allocate_registers.
    uint32_t frame_bytes;
    uint32_t slots[IR_WIDTH_COUNT], transient_slots[IR_WIDTH_COUNT];
    // From pass_allocate_scoreboard.
    uint32_t scoreboard_count;
    uint32_t machine_registers;  // The most that are live at once, in 32-bit words.
};

// A kernel and every function that it may call. It lives in the context's scratch arena.
typedef struct IrKernel {
    VEC(IrFunction *) functions;  // The kernel first.
    uint32_t stack_bytes;  // Of the deepest chain of calls, or of each frame once if `unbounded`.
    bool unbounded;        // By recursion, function pointers or alloca.
    const char *tables;    // Constants that machine code looks up by an index. They last.
    uint32_t table_bytes;
    // Of machine code, by site: equal for guards that are sure to pass the same lanes, or 0.
    VEC(uint32_t) guard_keys;
} IrKernel;

#define FOR_EACH_INSTRUCTION(instruction, block)                            \
    for (IrInstruction *instruction = (block)->first, *instruction##_next;  \
         (instruction) && (instruction##_next = (instruction)->next, true); \
         (instruction) = instruction##_next)

IrValue *ir_register(IrFunction *function, IrWidth width);
IrValue *ir_immediate(IrFunction *function, IrWidth width, uint64_t bits);
IrValue *ir_constant(IrFunction *function, IrValueKind kind, IrWidth width, uint64_t bits);
IrValue *ir_special(IrFunction *function, IrSpecial special);
IrValue *ir_lane_table(IrFunction *function, const uint32_t *lanes);
// A lane's index, or the mask of the lanes in that relation to it.
typedef enum IrLaneValue {
    LANE_INDEX,
    LANE_OWN_BIT,
    LANES_BELOW,
    LANES_UP_TO,
    LANES_ABOVE,
    LANES_FROM
} IrLaneValue;
IrValue *ir_lane_value(IrFunction *function, IrLaneValue which);
static inline bool ir_is_immediate(const IrValue *value) { return value->kind == IR_IMMEDIATE; }

static inline bool ir_is_timed(const IrValue *value) {
    return value->kind == IR_REGISTER && value->scoreboard != ALWAYS_READY;
}

// It is added to the function's list.
IrBlock *ir_block(IrFunction *function);
// Gives each block its index and its predecessors.
void ir_number_blocks(IrFunction *function);
static inline size_t ir_successor_count(const IrBlock *block) {
    return block->targets.count + (block->next != NULL);
}
static inline IrBlock **ir_successor(IrBlock *block, size_t index) {
    return index < block->targets.count ? &block->targets.items[index] : &block->next;
}

// New instructions are in no block, and cost one machine instruction unless they compute.
IrInstruction *ir_instruction(IrFunction *function, IrKind kind, unsigned destination_count,
                              unsigned source_count);
// `sources` ends with NULL, and `destination` may be NULL.
IrInstruction *ir_simple(IrFunction *function, IrKind kind, IrValue *destination,
                         IrValue *const *sources);
// With room for an address, `value_count` more sources, and any policy.
IrInstruction *ir_access(IrFunction *function, IrKind kind, IrMemory memory,
                         unsigned destination_count, unsigned value_count);
IrInstruction *ir_clone(IrFunction *function, const IrInstruction *original);
// The caller fills in its operands, which `signature` describes.
IrInstruction *ir_operation(IrFunction *function, IrOperation operation, Signature *signature);
// An operation with one destination. `sources` ends with NULL.
IrInstruction *ir_compute(IrFunction *function, IrOperation operation, IrValue *destination,
                          IrValue *const *sources);
#define SOURCES(...) ((IrValue *const[]){__VA_ARGS__, NULL})
#define NO_SOURCES SOURCES(NULL)
IrInstruction *ir_move(IrFunction *function, IrValue *destination, IrValue *source);
IrInstruction *ir_note(IrFunction *function, Pipe pipe, unsigned issues, uint32_t site);

// Before `before`, or last if that is NULL.
void ir_insert(IrBlock *block, IrInstruction *before, IrInstruction *instruction);
void ir_remove(IrInstruction *instruction);
// `instruction` takes the place, the site and the guard of `old`.
void ir_replace(IrInstruction *old, IrInstruction *instruction);
// The instruction that chooses among the block's successors or ends it, or NULL.
IrInstruction *ir_terminator(const IrBlock *block);
IrBlock *ir_common_dominator(IrBlock *a, IrBlock *b);
bool ir_mentions(IrInstruction *instruction, const IrValue *value);
// Whether memory or other warps can tell if `later` goes before `earlier`. Addresses that have one
// base are told apart by their offsets, so the caller must know that the base has not changed.
bool ir_must_follow(const IrInstruction *earlier, const IrInstruction *later);

static inline IrOperation ir_operation_of(const IrInstruction *instruction) {
    return (IrOperation){instruction->opcode, instruction->mode};
}

// These four take NULL too.
static inline bool ir_is(const IrInstruction *instruction, Opcode opcode) {
    return instruction && instruction->opcode == opcode;
}
// On one of these types, with no modifiers.
static inline bool ir_is_plain(const IrInstruction *instruction, Opcode opcode, TypeSet types) {
    return ir_is(instruction, opcode) && mode_has_types(instruction->mode, types, 0) &&
           !(instruction->mode & MODE_MODIFIERS);
}
static inline bool ir_does(const IrInstruction *instruction, IrOperation operation) {
    return ir_is(instruction, operation.opcode) && instruction->mode == operation.mode;
}
static inline bool ir_is_move(const IrInstruction *instruction) {
    return ir_is(instruction, OP_MOVE);
}

// Each lane's results come from its own sources alone, and it has no other effect.
static inline bool ir_is_pure(const IrInstruction *instruction) {
    return instruction->kind == IR_COMPUTE && !instruction->cross_lane &&
           !instruction->member_mask && !instruction->whole_warp;
}
// Executing it takes the host a few vector instructions, whichever lanes are active.
static inline bool ir_is_cheap(const IrInstruction *instruction) {
    const Pipe pipe = instruction->cost.pipe;
    return instruction->cost.issues <= 3 &&
           (pipe == PIPE_ALU || pipe == PIPE_FMA || pipe == PIPE_IMAD);
}
// It has an address, and `memory` describes it.
static inline bool ir_is_access(const IrInstruction *instruction) {
    return instruction->kind >= IR_LOAD && instruction->kind <= IR_COPY;
}
static inline bool ir_is_plain_load(const IrInstruction *instruction) {
    return instruction->kind == IR_LOAD && !instruction->memory.strong;
}
// A parameter or a constant, at an address that is known.
static inline bool ir_is_fixed_load(const IrInstruction *instruction) {
    const IrSpace space = instruction->memory.space;
    return instruction->kind == IR_LOAD && ir_is_immediate(instruction->sources[0]) &&
           (space == IR_KERNEL_PARAMETER || space == IR_CONSTANT);
}
static inline bool ir_kills(const IrInstruction *instruction) {
    return !instruction->guard || instruction->overwrites;
}
static inline unsigned ir_access_bytes(const IrMemory *memory) {
    return (unsigned)memory->element_bytes * memory->count;
}
// The sources and then the guard, if there is one.
static inline unsigned ir_input_count(const IrInstruction *instruction) {
    return instruction->source_count + (instruction->guard != NULL);
}
static inline IrValue **ir_input(IrInstruction *instruction, unsigned index) {
    return index < instruction->source_count ? &instruction->sources[index] : &instruction->guard;
}
static inline bool ir_writes(const IrInstruction *instruction, const IrValue *value) {
    for (unsigned i = 0; i < instruction->destination_count; i++)
        if (instruction->destinations[i] == value) return true;
    return false;
}
// The one instruction that gives a stable value, if it is unguarded. Else NULL.
static inline IrInstruction *ir_origin(const IrValue *value) {
    return value->kind == IR_REGISTER && value->stable && !value->definition->guard
               ? value->definition
               : NULL;
}

// A pass that walks forward through the blocks calls this after each instruction. It may then ask
// the two questions below about values that have several definitions.
static inline void ir_pass_by(IrInstruction *instruction) {
    for (unsigned i = 0; i < instruction->destination_count; i++)
        instruction->destinations[i]->latest = instruction;
}
// The one instruction that gave the value that `user` reads, or NULL.
static inline IrInstruction *ir_producer(const IrInstruction *user, const IrValue *value) {
    if (value->stable) return ir_origin(value);
    IrInstruction *latest = value->latest;
    return latest && latest->block == user->block && !latest->guard ? latest : NULL;
}
// Whether `user` finds in the value what `earlier` read.
static inline bool ir_still_holds(const IrValue *value, const IrInstruction *earlier,
                                  const IrInstruction *user) {
    return value->stable || (earlier->block == user->block &&
                             (!value->latest || value->latest->position < earlier->position));
}
static inline bool ir_is_integer_add(const IrInstruction *instruction) {
    return ir_is_plain(instruction, OP_ADD, TYPES_32 | TYPES_64);
}
static inline bool ir_is_widening(const IrInstruction *instruction) {
    return ir_does(instruction, CONVERSION(S64, S32)) || ir_does(instruction, CONVERSION(U64, U32));
}
// Of an operation, by its first type.
static inline bool ir_is_signed(const IrInstruction *instruction) {
    return type_is_signed(mode_type(instruction->mode, 0));
}

// analysis.c: counts definitions and uses, and works out what is live between blocks. It needs
// their predecessors.
void ir_analyze(IrFunction *function);
// Sets `divergent` from the flow of data alone, which is enough to guess what ptxas does.
void ir_find_divergence(IrFunction *function);
bool ir_is_live(const IrValues *set, const IrValue *value);
