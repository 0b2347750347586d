// Hands each op of a launch to the checks that it concerns.
#include "check/sanitizer/inspection.h"

#include "ir/addresses.h"

#define KIND(name) (1ULL << IR_##name)
#define ACCESS_KINDS (KIND(LOAD) | KIND(STORE) | KIND(ATOMIC) | KIND(COPY))
#define ORDERING_KINDS                                                                           \
    (KIND(FENCE) | KIND(SERVICE) | KIND(COPY_COMMIT) | KIND(COPY_WAIT) | KIND(MBARRIER_UPDATE) | \
     KIND(MBARRIER_TEST) | KIND(CLUSTER_ARRIVE) | KIND(CLUSTER_WAIT) | KIND(BULK_COPY) |         \
     KIND(TENSOR_COPY) | KIND(PRODUCT))

static bool needs_records(const Inspection *inspection) {
    return inspects(inspection, CHECK_RACES) || inspects(inspection, CHECK_SYNC);
}

static BlockRecord *find_record(Inspection *inspection, const ExecBlock *block) {
    if (block == inspection->last_block) return inspection->last_record;
    const uint64_t *found = map_find(&inspection->places, (uintptr_t)block);
    if (!found) return NULL;
    inspection->last_block = block;
    return inspection->last_record = (BlockRecord *)(uintptr_t)*found;
}

static BlockRecord *add_record(Inspection *inspection, const ExecBlock *block) {
    BlockRecord *record = calloc(1, sizeof *record);
    if (!record || !vec_push(&inspection->records, record)) {
        free(record);
        return NULL;
    }
    uint64_t *place = map_insert(&inspection->places, (uintptr_t)block);
    if (place) *place = (uintptr_t)record;
    return place ? record : NULL;
}

static void start_block(Monitor *monitor, const ExecBlock *block, uint64_t index) {
    Inspection *inspection = (Inspection *)monitor;
    if (!needs_records(inspection)) return;
    BlockRecord *record = find_record(inspection, block);
    if (!record) record = add_record(inspection, block);
    if (!record || (inspects(inspection, CHECK_RACES) && !races_start_block(inspection, record))) {
        inspection->checks &= ~(1U << CHECK_RACES | 1U << CHECK_SYNC);
        inspection->findings.is_partial = true;
        return;
    }
    record->number = (uint32_t)index + 1;
    if (inspects(inspection, CHECK_SYNC)) sync_start_block(record, inspection->launch->block_warps);
}

static Deed deed_of(Monitor *monitor, const ExecWarp *warp, const Op *op) {
    Inspection *inspection = (Inspection *)monitor;
    return (Deed){inspection,
                  needs_records(inspection) ? find_record(inspection, warp_block(warp)) : NULL,
                  warp, op};
}

static void before(Monitor *monitor, const ExecWarp *warp, const Op *op, LaneMask lanes) {
    if (!lanes) return;
    const Deed deed = deed_of(monitor, warp, op);
    const bool races = inspects(deed.inspection, CHECK_RACES),
               sync = inspects(deed.inspection, CHECK_SYNC);
    if (races && monitor->hears_all) products_follow(&deed, lanes);
    if (races && op->kind == IR_WARP_SYNC) order_gather(&deed);
    if (op->kind == IR_BARRIER) {
        if (races) order_arrive(&deed, warp_words(warp, op, 0)[lowest_bit(lanes)] % NAMED_BARRIERS);
        if (sync) sync_arrive(&deed, lanes);
    } else if (op->kind == IR_EXIT) {
        if (races) order_exit(&deed);
        if (sync) sync_exit(&deed, lanes);
    } else if (sync) {
        sync_check_collective(&deed, lanes);
    }
}

static void check_access(const Deed *deed, const Access *access) {
    const Inspection *inspection = deed->inspection;
    const bool is_global = access->space == SPACE_GLOBAL;
    if (!is_global && (access->space != SPACE_SHARED || access->is_remote)) return;
    if (inspects(inspection, CHECK_MEMORY) && is_global) bounds_check_global(deed, access, false);
    if (inspects(inspection, CHECK_MEMORY) && !is_global) bounds_check_shared(deed, access);
    if (inspection->sanitizer->checks >> CHECK_INITIAL & 1 && is_global) unset_check(deed, access);
    if (inspects(inspection, CHECK_RACES)) races_check(deed, access);
    if (is_global || access->op != ACCESS_LOAD) return;
    if (inspects(inspection, CHECK_RACES)) tiles_check_load(deed, access);
    if (inspects(inspection, CHECK_SYNC)) sync_note_shared_load(deed, access->lanes);
}

// A fault has a message of its own, which knows nothing of buffers.
static void check_accesses(const Deed *deed) {
    const ExecSm *sm = deed->warp->sm;
    const Access *accesses = sm->desk->accesses, *end = accesses + sm->effect->access_count;
    if (LIKELY(sm->effect->outcome != OUTCOME_FAULT)) {
        for (const Access *access = accesses; access < end; access++) check_access(deed, access);
    } else if (inspects(deed->inspection, CHECK_MEMORY) && end > accesses &&
               end[-1].space == SPACE_GLOBAL && sm->fault.code == ERROR_ILLEGAL_ADDRESS) {
        bounds_check_global(deed, end - 1, true);
    }
}

static void update_mbarriers(const Deed *deed, LaneMask lanes) {
    if (deed->op->mode & MBARRIER_AFTER_COPIES) races_await_copies(deed, ALL_COPIES);
    FOR_EACH_BIT (lane, lanes)
        races_note_mbarrier(deed, warp_words(deed->warp, deed->op, 0)[lane] & SHARED_OFFSET_MASK);
}

static Audience audience_of(const Deed *deed) {
    const Op *op = deed->op;
    const bool releases =
        op->kind == IR_FENCE && op->mode & FENCE_RELEASE && (op->mode & SCOPE_MASK) != SCOPE_BLOCK;
    return releases || op->kind == IR_SERVICE || deed->warp->sm->has_clusters ? TELLS_GRID
                                                                              : TELLS_BLOCK;
}

static void note_ordering(const Deed *deed, LaneMask lanes) {
    const IrKind kind = deed->op->kind;
    const bool far = kind == IR_FENCE || kind == IR_SERVICE || deed->warp->sm->has_clusters;
    if (kind == IR_COPY_COMMIT) {
        deed->block->copies[deed->warp->index].closed_groups++;
    } else if (kind == IR_COPY_WAIT) {
        races_await_copies(deed, deed->op->mode);
    } else if (kind == IR_PRODUCT) {
        products_check_operands(deed);
    } else {
        if (kind == IR_FENCE) deed->block->order.fenced |= 1U << deed->warp->index;
        if (kind == IR_MBARRIER_UPDATE) update_mbarriers(deed, lanes);
        if (kind == IR_MBARRIER_TEST) tiles_note_test(deed, lanes);
        if (kind != IR_MBARRIER_TEST && kind != IR_CLUSTER_WAIT)
            order_signal(deed, audience_of(deed));
        order_listen(deed, far);
    }
}

static void after(Monitor *monitor, const ExecWarp *warp, const Op *op, LaneMask lanes) {
    const Deed deed = deed_of(monitor, warp, op);
    if (op_is_access(op))
        check_accesses(&deed);
    else if (inspects(deed.inspection, CHECK_RACES))
        note_ordering(&deed, lanes);
}

static void release(Monitor *monitor, const ExecWarp *warp, unsigned barrier, uint32_t waiting) {
    const Deed deed = deed_of(monitor, warp, NULL);
    if (inspects(deed.inspection, CHECK_RACES)) order_release(&deed, barrier, waiting);
    if (inspects(deed.inspection, CHECK_SYNC) && barrier == 0) sync_release(&deed);
}

static void copy_row(Monitor *monitor, const ExecWarp *warp, const Op *op, CopiedRow row) {
    const Deed deed = deed_of(monitor, warp, op);
    if (inspects(deed.inspection, CHECK_MEMORY)) bounds_check_row(&deed, row);
    if (row.is_store) unset_note_write(deed.inspection->sanitizer, row.address, row.bytes);
}

static void copy_tile(Monitor *monitor, const ExecWarp *warp, const Op *op, CopiedTile tile) {
    const Deed deed = deed_of(monitor, warp, op);
    if (inspects(deed.inspection, CHECK_RACES)) tiles_add(&deed, tile);
}

static OpHandler *shuffle_handler(const Launch *launch, Opcode opcode) {
    return op_handler(launch->program->simd,
                      (IrOperation){opcode, TYPE_B32 | MODE_VARIANT(SHUFFLE_INDEX)});
}

static bool start_extents(Inspection *inspection) {
    const uint32_t count = inspection->hints ? inspection->hints->array_count : 0;
    if (count && !(inspection->extents = arena_new(&inspection->arena, Extent, count)))
        return false;
    for (uint32_t i = 0; i < count; i++) inspection->extents[i].low.at = UINT32_MAX;
    return true;
}

static void choose_kinds(Inspection *inspection) {
    Monitor *monitor = &inspection->monitor;
    if (needs_records(inspection))
        monitor->kinds_before = KIND(BARRIER) | KIND(EXIT) | KIND(WARP_SYNC);
    if (inspects(inspection, CHECK_SYNC)) monitor->kinds_before |= KIND(COMPUTE);
    if (!inspects(inspection, CHECK_RACES)) return;
    monitor->kinds_after |= ORDERING_KINDS;
    monitor->hears_all =
        inspection->hints->has_products && !inspection->launch->program->is_machine_code;
    if (monitor->hears_all) monitor->kinds_before = UINT64_MAX;
}

Inspection *inspection_start(Sanitizer *sanitizer, Launch *launch, const Hints *hints,
                             GuardedParts parts) {
    Inspection *inspection = malloc(sizeof *inspection);
    if (!inspection) return NULL;
    *inspection =
        (Inspection){.monitor = {.start_block = start_block,
                                 .kinds_after = ACCESS_KINDS,
                                 .before = before,
                                 .after = after,
                                 .release = release,
                                 .copy_row = copy_row,
                                 .copy_tile = copy_tile},
                     .sanitizer = sanitizer,
                     .launch = launch,
                     .hints = hints,
                     .parts = parts,
                     .checks = hints ? sanitizer->checks : 0,
                     .shared_end = bounds_shared_end(launch),
                     .shuffle = shuffle_handler(launch, OP_SHUFFLE),
                     .shuffle_with_test = shuffle_handler(launch, OP_SHUFFLE_TEST),
                     .move = op_handler(launch->program->simd, (IrOperation){OP_MOVE, TYPE_B32})};
    if (!start_extents(inspection)) {
        inspection_destroy(inspection);
        return NULL;
    }
    choose_kinds(inspection);
    if (hints || sanitizer->checks >> CHECK_INITIAL & 1)
        launch_set_monitor(launch, &inspection->monitor);
    return inspection;
}

const Findings *inspection_findings(const Inspection *inspection) { return &inspection->findings; }

void inspection_destroy(Inspection *inspection) {
    if (!inspection) return;
    VEC_FOR_EACH (record, &inspection->records) {
        for (unsigned i = 0; i < MAX_BLOCK_WARPS; i++) vec_free(&(*record)->copies[i].words);
        for (unsigned i = 0; i < COUNT_OF((*record)->products); i++)
            free((*record)->products[i].results);
        vec_free(&(*record)->tiles);
        vec_free(&(*record)->quiet.list);
        free((*record)->quiet.patches);
        free((*record)->cells);
        free(*record);
    }
    history_free(&inspection->history);
    vec_free(&inspection->records);
    vec_free(&inspection->findings.list);
    map_free(&inspection->places);
    map_free(&inspection->signals);
    map_free(&inspection->known);
    arena_free(&inspection->arena);
    free(inspection);
}
