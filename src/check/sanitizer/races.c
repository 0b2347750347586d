// racecheck: an access must come after what other threads have done to its words, as order.c has
// it.
//
// Machine code does not keep every __syncwarp(), so lanes of one warp are compared only where the
// kernel's hints show that none lies between their accesses, and within one store.
#include <inttypes.h>
#include <string.h>

#include "check/sanitizer/inspection.h"
#include "exec/memory/lanes.h"
#include "exec/memory/parts.h"

// One lane at one word.
typedef struct Visit {
    const Deed *deed;
    const Access *access;
    const Clock *clock;
    bool is_shared, met_flag;
    uint64_t address;
    Stamp stamp;
    SiteHint hint;
    uint64_t page;  // The last of global memory that it was at.
    Cell *page_cells;
} Visit;

bool races_start_block(const Inspection *inspection, BlockRecord *block) {
    const Launch *launch = inspection->launch;
    order_start_block(block, launch->block_warps);
    products_start_block(block);
    block->tiles.count = 0;
    for (unsigned i = 0; i < launch->block_warps; i++)
        block->copies[i].words.count = block->copies[i].closed_groups = 0;
    if (!block->cells)
        block->cells = calloc(launch->bounds.shared_bytes / CELL_BYTES, sizeof(Cell));
    return block->cells && quiet_start_block(launch, &block->quiet);
}

static bool is_own(const Visit *visit, Stamp stamp) { return share_warp(stamp, visit->stamp); }

static inline bool is_rival_lane(const Visit *visit, Stamp earlier) {
    return earlier.thread != visit->stamp.thread && visit->hint.span && !earlier.is_joint &&
           visit->deed->inspection->hints->sites[earlier.site].span == visit->hint.span;
}

static inline bool is_unordered(const Visit *visit, Stamp earlier, bool was_read) {
    if (!earlier.block) return false;
    if (earlier.block == visit->stamp.block)
        return earlier.time >= visit->clock->times[stamp_warp(earlier)] &&
               (!is_own(visit, earlier) || is_rival_lane(visit, earlier));
    return !(visit->deed->block->order.has_listened &&
             order_has_signalled(visit->deed->inspection, earlier,
                                 was_read ? TELLS_GRID_FOR_READS : TELLS_GRID));
}

static inline bool conflicts(const Visit *visit, Stamp earlier, bool was_read) {
    return earlier.bytes & visit->stamp.bytes && is_unordered(visit, earlier, was_read);
}

// Two atomics, of which one does not hold for the other's block.
static bool are_out_of_scope(const Visit *visit, Stamp earlier) {
    return visit->stamp.kind >= WRITE_SUM && earlier.kind >= WRITE_SUM &&
           earlier.block != visit->stamp.block &&
           (visit->hint.is_block_scoped ||
            visit->deed->inspection->hints->sites[earlier.site].is_block_scoped);
}

static const char *cause_of(const Visit *visit, DefectKind kind, Stamp earlier) {
    if (kind == DEFECT_UNAWAITED_COPY) return "the copy's thread has not waited for it";
    if (is_own(visit, earlier))
        return earlier.site == visit->stamp.site
                   ? "one instruction stores different values for them"
                   : "no __syncwarp() lies between them";
    if (earlier.block == visit->stamp.block) return "no barrier lies between them";
    if (are_out_of_scope(visit, earlier))
        return "an atomic of block scope is none to another block";
    return visit->deed->block->order.has_listened &&
                   order_has_signalled(visit->deed->inspection, earlier, TELLS_GRID_FOR_READS)
               ? "the other's block signals with no fence of GPU scope before"
               : "nothing orders their blocks";
}

static void describe(const Visit *visit, Finding *finding, Stamp earlier) {
    Inspection *inspection = visit->deed->inspection;
    const char *cause = cause_of(visit, finding->defect.kind, earlier);
    if (visit->is_shared) {
        finding_say(inspection, finding, "Both touch offset %" PRId64 " of shared memory, and %s.",
                    (int64_t)visit->address - inspection->launch->program->shared_start, cause);
        return;
    }
    const Allocation *buffer = memory_find_part(inspection->sanitizer->memory, visit->address);
    finding_set_buffer(finding, buffer);
    finding_say(inspection, finding, "Both touch %s %" PRIu64 ", and %s.",
                buffer ? "offset" : "address", visit->address - (buffer ? buffer->address : 0),
                cause);
}

static COLD void report(const Visit *visit, Stamp earlier, bool was_read) {
    static const char *const writes[] = {"store", "copy", "atomic", "atomic"};
    const Deed *deed = visit->deed;
    const bool is_early = visit->access->op == ACCESS_LOAD && earlier.kind == WRITE_PENDING;
    const DefectKind race = visit->is_shared ? DEFECT_SHARED_RACE : DEFECT_GLOBAL_RACE;
    Finding *finding =
        finding_add(deed, is_early ? DEFECT_UNAWAITED_COPY : race, deed->op->site, earlier.site);
    if (!finding) return;
    finding->defect.access =
        actor_of_lane(deed, visit->stamp.thread % WARP_LANES, visit->access->width);
    finding->defect.other = actor_at(deed->inspection, was_read ? "load" : writes[earlier.kind],
                                     earlier.site, earlier.block - 1, earlier.thread);
    describe(visit, finding, earlier);
}

static inline void read_word(Visit *visit, Cell *cell, bool is_strong) {
    const Stamp write = cell->write;
    if (UNLIKELY(write.kind == WRITE_PENDING) && write.bytes & visit->stamp.bytes) {
        report(visit, write, false);
        return;
    }
    if (is_strong) return;
    if (UNLIKELY(conflicts(visit, write, false)) && write.kind != WRITE_UPDATE && !write.is_agreed)
        report(visit, write, false);
    cell_add_read(cell, visit->stamp);
}

static uint32_t bits_of(unsigned bytes) { return (bytes * 0x204081U & 0x01010101U) * 0xff; }

static bool has_just_read(const Cell *cell, Stamp stamp) {
    for (const Stamp *read = cell->reads; read < cell->reads + COUNT_OF(cell->reads); read++)
        if (read->block == stamp.block && read->thread == stamp.thread)
            return !(stamp.bytes & ~cell->write.bytes);
    return false;
}

static void write_word(Visit *visit, Cell *cell, uint32_t value) {
    const Stamp write = cell->write;
    Stamp stamp = visit->stamp;
    const bool is_atomic = stamp.kind >= WRITE_SUM, was_atomic = write.kind >= WRITE_SUM;
    const bool is_same = !is_atomic && !was_atomic && write.bytes & stamp.bytes &&
                         !((value ^ cell->value) & bits_of(write.bytes & stamp.bytes));
    const bool clashes = conflicts(visit, write, false);
    // A thread that puts back what it has just read changes nothing.
    if (is_same && !clashes && stamp.kind == WRITE_PLAIN && has_just_read(cell, stamp)) return;
    stamp.is_joint = is_same && is_own(visit, write) && (clashes || write.is_joint);
    if (is_same && ((clashes && !stamp.is_joint) || write.is_agreed)) {
        stamp.is_agreed = true;
    } else {
        if (clashes && !stamp.is_joint && !(is_atomic && was_atomic)) report(visit, write, false);
        for (size_t i = 0; i < COUNT_OF(cell->reads) && stamp.kind != WRITE_UPDATE; i++)
            if (UNLIKELY(conflicts(visit, cell->reads[i], true)))
                report(visit, cell->reads[i], true);
    }
    // Neighbouring lanes fill a word between them.
    if (is_own(visit, write) && write.time == stamp.time && write.kind == stamp.kind) {
        value = (value & bits_of(stamp.bytes)) | (cell->value & ~bits_of(stamp.bytes));
        stamp.bytes |= write.bytes;
    }
    cell->write = stamp;
    cell->value = value;
}

// Without room to list it, a copy counts as done.
static void list_copy(Visit *visit, const Cell *cell) {
    WarpCopies *copies = &visit->deed->block->copies[visit->deed->warp->index];
    const PendingWord word = {(uint32_t)(visit->address / CELL_BYTES), copies->closed_groups};
    const bool is_listed = cell->write.kind == WRITE_PENDING && is_own(visit, cell->write);
    visit->stamp.kind = is_listed || vec_push(&copies->words, word) ? WRITE_PENDING : WRITE_PLAIN;
    if (!is_listed && visit->stamp.kind == WRITE_PENDING)
        quiet_note_restless(visit->deed->block, visit->address, 1);
}

void races_await_copies(const Deed *deed, int64_t groups) {
    BlockRecord *block = deed->block;
    WarpCopies *copies = &block->copies[deed->warp->index];
    PendingWord *words = copies->words.items;
    size_t done = 0;
    for (; done < copies->words.count && words[done].group + groups < copies->closed_groups;
         done++) {
        Stamp *write = &block->cells[words[done].word].write;
        quiet_note_restless(block, (uint64_t)words[done].word * CELL_BYTES, -1);
        if (write->kind != WRITE_PENDING || stamp_warp(*write) != deed->warp->index) continue;
        write->kind = WRITE_PLAIN;
        write->time = min_u32(block->order.now, LAST_TIME);
    }
    copies->words.count -= done;
    if (done) memmove(words, words + done, copies->words.count * sizeof *words);
}

// Before Hopper, machine code waits on an mbarrier with plain loads.
void races_note_mbarrier(const Deed *deed, uint32_t offset) {
    if (offset + sizeof(uint64_t) > deed->inspection->launch->bounds.shared_bytes) return;
    Cell *cells = &deed->block->cells[offset / CELL_BYTES];
    if (!shared_cell(deed->block, offset)->write.is_flag)
        quiet_note_restless(deed->block, offset, 1);
    cells[0] = cells[1] = (Cell){.write = {.block = deed->block->number, .is_flag = true}};
}

void races_check_arrival(const Deed *deed, const Access *access) {
    const Stamp write = deed->block->cells[access->base / CELL_BYTES].write;
    if (write.kind != WRITE_PENDING || write.block != deed->block->number) return;
    const Stamp own = {.block = write.block, .thread = deed_thread(deed, 0)};
    report(&(Visit){deed, access, .is_shared = true, .address = access->base, .stamp = own}, write,
           false);
}

// What an access is, beyond its lanes' addresses.
typedef struct Manner {
    bool writes, is_strong, follows_fence;
    bool makes_flag;
    const char *row;  // What a store writes. It may not have reached global memory yet.
} Manner;

static uint32_t value_written(const Visit *visit, const Manner *manner, size_t in_row) {
    uint32_t value = 0;
    if (visit->is_shared) {
        memcpy(&value, visit->deed->warp->shared + (visit->address & -CELL_BYTES), sizeof value);
    } else if (manner->row) {
        memcpy(&value, manner->row + in_row, sizeof value);
        value <<= visit->address % CELL_BYTES * 8;
    }
    return value;
}

static inline void visit_word(Visit *visit, const Manner *manner, Cell *cell, size_t in_row) {
    if (UNLIKELY(are_out_of_scope(visit, cell->write)) && conflicts(visit, cell->write, false))
        report(visit, cell->write, false);
    // A plain store after a fence frees a lock.
    if (UNLIKELY(manner->makes_flag ||
                 (manner->follows_fence && manner->writes && cell->write.kind >= WRITE_SUM))) {
        if (visit->is_shared && !cell->write.is_flag)
            quiet_note_restless(visit->deed->block, visit->address, 1);
        cell->write = visit->stamp;
        cell->write.is_flag = true;
    }
    if (UNLIKELY(cell->write.is_flag)) {
        visit->met_flag = true;
    } else if (!manner->writes) {
        read_word(visit, cell, manner->is_strong);
    } else {
        if (visit->deed->op->kind == IR_COPY) list_copy(visit, cell);
        write_word(visit, cell, value_written(visit, manner, in_row));
    }
}

// Of lanes in a row that read one address, one stands for the others, or two if they can race.
static LaneMask readers_of(const Visit *visit) {
    const Access *access = visit->access;
    const LaneMask lanes = access->lanes, rest = lanes & (lanes - 1);
    if (access->pattern == PATTERN_CONTIGUOUS) return lanes;
    if (access->pattern == PATTERN_BROADCAST)
        return lanes & ~(visit->hint.span ? rest & (rest - 1) : rest);
    LaneMask repeats = 0;
    for (unsigned lane = 1; lane < WARP_LANES; lane++)
        repeats |= (LaneMask)(access->addresses[lane] == access->addresses[lane - 1]) << lane;
    repeats &= lanes & lanes << 1;
    return lanes & ~(visit->hint.span ? repeats & repeats << 1 : repeats);
}

// These two give the lanes that must go to their cells.
static LaneMask put_off_load(const Visit *visit, const Manner *manner) {
    BlockRecord *block = visit->deed->block;
    History *history = &visit->deed->inspection->history;
    const Access *access = visit->access;
    if (manner->is_strong) return readers_of(visit);
    if (visit->is_shared)
        return quiet_list_load(block, access, visit->stamp) ? 0 : readers_of(visit);
    LaneMask lanes = block->order.has_listened ? access->lanes : history_news(history, access);
    if (lanes) lanes &= readers_of(visit);
    return access->width < CELL_BYTES ? lanes
                                      : history_defer(history, access, lanes, visit->stamp, NULL);
}

static LaneMask put_off_write(const Visit *visit, const Manner *manner) {
    const Access *access = visit->access;
    if (visit->is_shared) quiet_note_write(visit->deed->block, access);
    if (visit->is_shared || !manner->row || manner->makes_flag || access->width < CELL_BYTES)
        return access->lanes;
    return history_defer(&visit->deed->inspection->history, access, access->lanes, visit->stamp,
                         manner->row);
}

// The cell of the word at a lane's address, or NULL if there is no room for it.
static inline Cell *cell_at(Visit *visit, uint64_t address, bool writes) {
    if (visit->is_shared) return shared_cell(visit->deed->block, address);
    Inspection *inspection = visit->deed->inspection;
    const uint64_t word = address / CELL_BYTES;
    if (!visit->page_cells || word / PAGE_CELLS != visit->page) {
        visit->page = word / PAGE_CELLS;
        visit->page_cells = history_cells(&inspection->history, visit->page, writes);
        inspection->findings.is_partial |= !visit->page_cells;
    }
    return visit->page_cells ? &visit->page_cells[word % PAGE_CELLS] : NULL;
}

// An addition to a word that has only been added to just takes the last one's place. This gives the
// other lanes.
static LaneMask add_to_sums(Visit *visit, LaneMask lanes) {
    const SiteHint *hints = visit->deed->inspection->hints->sites;
    const Stamp first = visit->stamp;
    FOR_EACH_BIT (lane, lanes) {
        Cell *cell = cell_at(visit, access_address(visit->access, lane), true);
        if (!cell || cell->write.kind != WRITE_SUM || cell->write.is_flag || cell->reads[0].block ||
            hints[cell->write.site].is_block_scoped)
            continue;
        cell->write = first;
        cell->write.thread += lane;
        lanes &= ~(1U << lane);
    }
    return lanes;
}

static void visit_lanes(Visit *visit, const Manner *manner, LaneMask lanes) {
    const Access *access = visit->access;
    const unsigned width = access->width, bytes = (unsigned)low_mask(min_u32(width, CELL_BYTES));
    visit->stamp.bytes = bytes;
    if (visit->stamp.kind == WRITE_SUM && width == CELL_BYTES && !manner->makes_flag &&
        !visit->hint.is_block_scoped)
        lanes = add_to_sums(visit, lanes);
    FOR_EACH_BIT (lane, lanes) {
        const uint64_t address = access_address(access, lane);
        visit->stamp.thread = deed_thread(visit->deed, lane);
        visit->stamp.bytes = bytes << address % CELL_BYTES;
        for (unsigned at = 0; at < width; at += CELL_BYTES) {
            visit->address = address + at;
            Cell *cell = cell_at(visit, visit->address, manner->writes);
            if (cell) visit_word(visit, manner, cell, lane * width + at);
        }
    }
}

// Nothing can order the lanes of one store. Each is compared with the last that shares its hash.
static void check_own_lanes(Visit *visit, const char *row) {
    const Access *access = visit->access;
    const size_t width = access->width;
    uint8_t latest[2 * WARP_LANES] = {0};  // Lanes, plus 1.
    FOR_EACH_BIT (lane, access->pattern == PATTERN_CONTIGUOUS ? 0 : access->lanes) {
        const uint64_t address = access_address(access, lane);
        uint8_t *slot = &latest[mix_bits(address) % COUNT_OF(latest)];
        const unsigned other = *slot - 1U;
        *slot = (uint8_t)(lane + 1);
        if (other >= WARP_LANES || access_address(access, other) != address ||
            memcmp(row + lane * width, row + other * width, width) == 0)
            continue;
        Stamp earlier = visit->stamp;
        earlier.thread = deed_thread(visit->deed, other);
        visit->stamp.thread = deed_thread(visit->deed, lane);
        visit->address = address;
        report(visit, earlier, false);
    }
}

// Without hints, machine code does not say which stores to shared memory are volatile, so any after
// a fence may be.
static Manner manner_of(const Deed *deed, const Access *access) {
    const Op *op = deed->op;
    const AtomicKind atomic = op->memory.atomic.kind;
    const bool is_shared = access->space == SPACE_SHARED;
    Manner manner = {
        .writes = access->op != ACCESS_LOAD,
        .is_strong = op->kind != IR_COPY && (op->memory.strong || op->memory.policy.bypass_l1 ||
                                             deed_hint(deed)->is_strong),
        .follows_fence = deed->block->order.fenced >> deed->warp->index & 1};
    if (op->kind == IR_STORE)
        manner.makes_flag = manner.is_strong || (is_shared && manner.follows_fence);
    if (op->kind == IR_ATOMIC)
        manner.makes_flag =
            manner.follows_fence || (atomic >= ATOMIC_AND && atomic <= ATOMIC_EXCHANGE);
    return manner;
}

static WriteKind write_kind_of(const Op *op) {
    if (op->kind != IR_ATOMIC) return WRITE_PLAIN;
    return op->memory.atomic.kind == ATOMIC_ADD ? WRITE_SUM : WRITE_UPDATE;
}

void races_check(const Deed *deed, const Access *access) {
    _Alignas(64) char row[ROW_BYTES + CELL_BYTES];
    const Op *op = deed->op;
    const BlockOrder *order = &deed->block->order;
    const bool is_shared = access->space == SPACE_SHARED;
    Manner manner = manner_of(deed, access);
    // The compiler has proved, or been told, that nothing writes what a read-only load reads.
    if (op->memory.read_only) return;
    const bool synchronises = manner.makes_flag || (manner.is_strong && op->destination_count);
    if (synchronises) order_listen(deed, !is_shared);
    if (op->kind == IR_STORE) {
        lanes_pack(deed->warp, op, 1, row);
        manner.row = row;
    }
    Visit visit = {deed,
                   access,
                   &order->warps[deed->warp->index],
                   is_shared,
                   .stamp = {.block = deed->block->number,
                             .time = order->now & LAST_TIME,
                             .site = op->site,
                             .thread = deed_thread(deed, 0),
                             .kind = write_kind_of(op)},
                   .hint = *deed_hint(deed)};
    const LaneMask lanes =
        manner.writes ? put_off_write(&visit, &manner) : put_off_load(&visit, &manner);
    if (!lanes) return;
    if (LIKELY(order->now <= LAST_TIME))
        visit_lanes(&visit, &manner, lanes);
    else
        deed->inspection->findings.is_partial = true;
    if (manner.row && !visit.met_flag) check_own_lanes(&visit, row);
    if (visit.met_flag) order_listen(deed, !is_shared);
    if (manner.writes && (synchronises || visit.met_flag))
        order_signal(deed, is_shared ? TELLS_BLOCK : TELLS_GRID_FOR_READS);
}
