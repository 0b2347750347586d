// List scheduling within a block. Warps issue in order, so this decides how many loads a warp has
// in flight: each goes as early as its address, the stores before it and the registers allow.
#include "base/bits.h"
#include "ir/ptxas_like/passes.h"

enum {
    WINDOW = 192,  // No instruction passes more than this many others.
    RESERVED_REGISTERS = 4,
    USUAL_REGISTERS = 32,  // With which an SM holds all the warps that it can.
    SPARE_REGISTERS = 12,  // Beyond what the code needs in the order in which it is written.
    // Latencies only steer the order, so they need not be those of any one GPU.
    PLAIN_LATENCY = 5,
    SLOW_LATENCY = 24,
    MEMORY_LATENCY = 300,
};

typedef struct Edge {
    struct Node *to;
    uint32_t latency;
} Edge;

typedef struct Node {
    IrInstruction *instruction;
    VEC(Edge) edges;
    uint32_t waiting;  // For this many others.
    uint32_t height;   // The longest chain of latencies that starts here.
    uint32_t ready;    // The cycle.
    int promised;      // Registers that older loads have yet to take.
    bool done;
} Node;

// A stable value's mark is how many of the block's instructions have yet to read it.
typedef struct Scheduler {
    IrFunction *function;
    IrBlock *block;
    VEC(Node) nodes;
    VEC(Node *) free;  // Those that wait for no other.
    uint32_t now;
    int live, limit;  // In registers.
} Scheduler;

static uint32_t latency_of(const IrInstruction *instruction) {
    const IrSpace space = instruction->memory.space;
    const Pipe pipe = instruction->cost.pipe;
    if (instruction->cost.issues == 0) return 0;
    if ((instruction->kind == IR_LOAD || instruction->kind == IR_ATOMIC) && !instruction->hoisted)
        return space == IR_GLOBAL || space == IR_GENERIC ? MEMORY_LATENCY : SLOW_LATENCY;
    const bool slow =
        pipe == PIPE_SPECIAL || pipe == PIPE_TENSOR || pipe == PIPE_SYSTEM || pipe == PIPE_SHUFFLE;
    return (slow ? SLOW_LATENCY : PLAIN_LATENCY) + PLAIN_LATENCY * instruction->cost.depth;
}

// Nothing moves across these.
static bool divides_block(const IrInstruction *instruction) {
    return (instruction->kind == IR_NOTE && instruction->source_count > 0) ||
           instruction->kind == IR_CLOCK || instruction->kind == IR_SLEEP ||
           instruction->kind == IR_PRODUCT_WAIT ||
           (instruction->kind >= IR_BRANCH && instruction->kind <= IR_SERVICE);
}

// What is the same for a whole launch or block stays in uniform registers.
static int registers_of(const IrValue *value) {
    return value->kind == IR_REGISTER && value->level & LEVEL_THREAD ? (int)value->width : 0;
}

static bool dies_in_block(const IrBlock *block, const IrValue *value) {
    return value->kind == IR_REGISTER && value->stable && !ir_is_live(&block->live_out, value);
}

// The registers that an instruction takes, less those that it frees.
static int issue(const IrBlock *block, IrInstruction *instruction) {
    int change = 0;
    for (unsigned i = 0; i < ir_input_count(instruction); i++) {
        IrValue *value = *ir_input(instruction, i);
        if (dies_in_block(block, value) && --value->mark == 0) change -= registers_of(value);
    }
    for (unsigned i = 0; i < instruction->destination_count; i++) {
        const IrValue *value = instruction->destinations[i];
        if (value->stable && value->uses > 0) change += registers_of(value);
    }
    return change;
}

static void count_reads(const IrBlock *block, IrInstruction *instruction) {
    for (unsigned i = 0; i < ir_input_count(instruction); i++)
        if (dies_in_block(block, *ir_input(instruction, i))) (*ir_input(instruction, i))->mark++;
}

static int change_of(const IrBlock *block, IrInstruction *instruction) {
    const int change = issue(block, instruction);
    count_reads(block, instruction);
    return change;
}

// Gives the registers in use at its start. Values that are set more than once keep theirs.
static int enter_block(IrBlock *block) {
    int live = 0;
    VEC_FOR_EACH (value, &block->live_in) live += registers_of(*value);
    VEC_FOR_EACH (value, &block->live_out)
        if (!(*value)->stable && !ir_is_live(&block->live_in, *value)) live += registers_of(*value);
    FOR_EACH_INSTRUCTION (instruction, block) count_reads(block, instruction);
    return live;
}

static int register_limit(const IrFunction *function) {
    if (function->register_limit) return (int)function->register_limit - RESERVED_REGISTERS;
    int most = 0;
    VEC_FOR_EACH (block, &function->blocks) {
        int live = enter_block(*block);
        FOR_EACH_INSTRUCTION (instruction, *block) {
            live += issue(*block, instruction);
            if (live > most) most = live;
        }
    }
    const int usual = USUAL_REGISTERS - RESERVED_REGISTERS;
    return most + RESERVED_REGISTERS <= usual ? usual : most + SPARE_REGISTERS;
}

static void add_edge(Scheduler *scheduler, Node *from, Node *to, uint32_t latency) {
    ir_push(scheduler->function->context, &from->edges, (Edge){to, latency});
    to->waiting++;
}

static bool overwrites_operand(IrInstruction *earlier, const IrInstruction *later) {
    for (unsigned i = 0; i < later->destination_count; i++)
        if (!later->destinations[i]->stable && ir_mentions(earlier, later->destinations[i]))
            return true;
    return false;
}

// Notes may go anywhere, and whatever sets one base anew orders the accesses on either side of it.
static void add_edges(Scheduler *scheduler, Node *node) {
    IrInstruction *instruction = node->instruction;
    Node *nodes = scheduler->nodes.items;
    const uint32_t start = nodes->instruction->position;
    for (unsigned i = 0; i < ir_input_count(instruction); i++) {
        const IrInstruction *writer = (*ir_input(instruction, i))->latest;
        if (writer && writer->position >= start)
            add_edge(scheduler, &nodes[writer->position - start], node, latency_of(writer));
    }
    bool is_free = ir_is_pure(instruction) || instruction->hoisted || instruction->kind == IR_NOTE;
    const bool is_ordered = !is_free;
    for (unsigned i = 0; i < instruction->destination_count; i++)
        is_free &= instruction->destinations[i]->stable;
    for (Node *at = node - min_u64((size_t)(node - nodes), WINDOW); !is_free && at < node; at++) {
        const bool follows = is_ordered && at->instruction->kind != IR_NOTE &&
                             ir_must_follow(at->instruction, instruction);
        if (follows || overwrites_operand(at->instruction, instruction))
            add_edge(scheduler, at, node, 0);
    }
    ir_pass_by(instruction);
}

static void find_heights(Scheduler *scheduler) {
    for (size_t i = scheduler->nodes.count; i-- > 0;) {
        Node *node = &scheduler->nodes.items[i];
        node->height = node->instruction->destination_count ? latency_of(node->instruction) : 0;
        VEC_FOR_EACH (edge, &node->edges)
            node->height = max_u32(node->height, edge->latency + edge->to->height);
        if (node->waiting == 0) ir_push(scheduler->function->context, &scheduler->free, node);
    }
}

static bool is_better(const Scheduler *scheduler, const Node *a, const Node *b) {
    const uint32_t a_issues = max_u32(a->ready, scheduler->now);
    const uint32_t b_issues = max_u32(b->ready, scheduler->now);
    if (a_issues != b_issues) return a_issues < b_issues;
    return a->height != b->height ? a->height > b->height : a < b;
}

// Loads are used in about the order in which they are written, so none may crowd out an older one.
static void promise_registers(const Scheduler *scheduler, Node *oldest) {
    const Node *end = scheduler->nodes.items + scheduler->nodes.count;
    int promised = 0;
    for (Node *node = oldest; node < end && node < oldest + WINDOW; node++) {
        const IrInstruction *instruction = node->instruction;
        node->promised = promised;
        if (!node->done && instruction->kind == IR_LOAD)
            promised += instruction->destination_count * registers_of(instruction->destinations[0]);
    }
}

// The oldest may always go, so the order falls back to the written one when registers run out.
static Node *take_best(Scheduler *scheduler, const Node *oldest) {
    Node **best = scheduler->free.items;
    while (*best != oldest) best++;
    VEC_FOR_EACH (item, &scheduler->free) {
        const Node *node = *item;
        if (node >= oldest + WINDOW || !is_better(scheduler, node, *best)) continue;
        const int change = change_of(scheduler->block, node->instruction);
        if (change <= 0 || scheduler->live + node->promised + change <= scheduler->limit)
            best = item;
    }
    Node *taken = *best;
    *best = scheduler->free.items[--scheduler->free.count];
    return taken;
}

// Orders the nodes, which lie just before `end`.
static void schedule_nodes(Scheduler *scheduler, IrInstruction *end) {
    VEC_FOR_EACH (node, &scheduler->nodes) add_edges(scheduler, node);
    find_heights(scheduler);
    for (Node *oldest = scheduler->nodes.items; scheduler->free.count > 0;) {
        while (oldest->done) oldest++;
        promise_registers(scheduler, oldest);
        Node *node = take_best(scheduler, oldest);
        const uint32_t issued = max_u32(scheduler->now, node->ready);
        node->done = true;
        scheduler->now = issued + node->instruction->cost.issues;
        scheduler->live += issue(scheduler->block, node->instruction);
        ir_remove(node->instruction);
        ir_insert(scheduler->block, end, node->instruction);
        VEC_FOR_EACH (edge, &node->edges) {
            edge->to->ready = max_u32(edge->to->ready, issued + edge->latency);
            if (--edge->to->waiting == 0)
                ir_push(scheduler->function->context, &scheduler->free, edge->to);
        }
    }
    scheduler->nodes.count = scheduler->now = 0;
}

void pass_schedule(IrFunction *function) {
    ir_analyze(function);
    Scheduler scheduler = {.function = function, .limit = register_limit(function)};
    VEC_FOR_EACH (block, &function->blocks) {
        scheduler.block = *block;
        scheduler.live = enter_block(*block);
        FOR_EACH_INSTRUCTION (instruction, *block) {
            if (!divides_block(instruction)) {
                ir_push(function->context, &scheduler.nodes, (Node){.instruction = instruction});
                continue;
            }
            schedule_nodes(&scheduler, instruction);
            scheduler.live += issue(*block, instruction);
        }
        schedule_nodes(&scheduler, NULL);
    }
}
