#include "exec/copy/copy.h"

#include "exec/monitor.h"
#include "exec/signature.h"
#include "exec/untimed/guard.h"
#include "exec/untimed/stint.h"
#include "exec/warp/cluster.h"
#include "exec/warp/mbarrier.h"
#include "exec/warp/paths.h"

// A piece is as much as one warp's access of a unit a lane.
enum { PIECE_OF_ROW = WARP_LANES * COPY_UNIT_BYTES };

bool copy_reach_shared(Copy *copy, uint64_t bytes, unsigned alignment) {
    ExecWarp *warp = copy->warp;
    const uint32_t mode = copy->op->mode, address = copy_word(copy, COPY_SHARED);
    const unsigned rank =
        copy_route(mode) == COPY_STORE ? cluster_own_rank(warp) : cluster_rank_at(warp, address);
    if (copy_route(mode) == COPY_PREFETCH) return true;
    if (address % alignment)
        return copy_fault(copy, ERROR_MISALIGNED_ADDRESS,
                          "misaligned address 0x%x for a shared copy, which needs a multiple of %u",
                          address, alignment);
    if (rank >= MAX_CLUSTER_BLOCKS || bytes > SHARED_OFFSET_MASK)
        return warp_bad_address(warp, copy->op, copy->lane, IR_SHARED, address, bytes);
    copy->ranks = mode & COPY_MULTICAST ? (uint16_t)copy_word(copy, COPY_RECEIVERS) : 1U << rank;
    copy->start = address & SHARED_OFFSET_MASK;
    FOR_EACH_BIT (each, copy->ranks) {
        const char *host =
            cluster_host(warp, copy->op, copy->lane, (unsigned)each, copy->start, (uint32_t)bytes);
        if (!host) return false;
        copy->memories[each] = (char *)host - copy->start;
    }
    return true;
}

bool copy_choose_reduction(Copy *copy, OpType type, bool flushes) {
    if (!(copy->op->mode & COPY_REDUCES)) return true;
    copy->reduction = op_atomic((IrAtomic){copy->op->memory.atomic.kind, (uint8_t)type},
                                type == TYPE_F32 && !flushes);
    copy->element_bytes = (uint8_t)(type_bits(type) / 8);
    copy->bulk.access.policy.is_float = type_is_float(type);
    return copy->reduction ||
           copy_fault(copy, ERROR_ILLEGAL_INSTRUCTION, "there is no such reduction of this type");
}

void copy_apply(const LogEntry *entry, const char *data) {
    _Alignas(16) char old[COPY_UNIT_BYTES];
    const Places places = log_places(entry);
    if (!entry->reduction) {
        places_move(&places, entry->lanes, (char *)data, entry->width, true);
        return;
    }
    FOR_EACH_BIT (lane, entry->lanes)
        for (size_t at = lane * entry->width; at < (lane + 1) * entry->width;
             at += entry->element_bytes)
            entry->reduction((char *)entry->base + at, data + at, data + at, old);
}

static bool write_lanes(Copy *copy, const char *host, const char *data, LaneMask lanes,
                        bool is_own) {
    const unsigned bytes = (highest_bit(lanes) + 1) * COPY_UNIT_BYTES;
    const bool is_at_once = is_own || copy->warp->sm->direct;
    LogEntry at_once = {.lanes = lanes}, *entry = &at_once;
    if (!is_at_once) {
        entry = log_add(copy->warp, copy->op, copy->reduction ? ENTRY_REDUCTION : ENTRY_STORE,
                        lanes, bytes);
        if (!entry) return false;
        memcpy(log_data(entry), data, bytes);
    }
    entry->base = (uintptr_t)host;
    entry->pattern = PATTERN_CONTIGUOUS;
    entry->width = COPY_UNIT_BYTES;
    entry->reduction = copy->reduction;
    entry->element_bytes = copy->element_bytes;
    if (is_at_once) copy_apply(entry, data);
    return true;
}

static uint32_t swizzled(const Copy *copy, uint32_t offset) {
    const uint32_t address = copy->start + offset;
    return address ^ (address / LINE_BYTES * COPY_UNIT_BYTES & copy->swizzle);
}

void copy_read_shared(const Copy *copy, uint32_t offset, char *to, uint32_t bytes) {
    for (uint32_t at = 0; at < bytes; at += COPY_UNIT_BYTES)
        memcpy(to + at, copy->warp->shared + swizzled(copy, offset + at), COPY_UNIT_BYTES);
}

// A swizzle keeps each unit within its line.
bool copy_write_shared(Copy *copy, uint32_t offset, const char *from, uint32_t bytes) {
    for (uint32_t at = 0; at < bytes;) {
        _Alignas(16) char data[LINE_BYTES] = {0};
        const uint32_t line = (copy->start + offset + at) & -(uint32_t)LINE_BYTES;
        LaneMask units = 0;
        for (; at < bytes && copy->start + offset + at < line + LINE_BYTES; at += COPY_UNIT_BYTES) {
            const uint32_t place = swizzled(copy, offset + at) - line;
            memcpy(data + place, from + at, COPY_UNIT_BYTES);
            units |= 1U << place / COPY_UNIT_BYTES;
        }
        FOR_EACH_BIT (rank, copy->ranks)
            if (!write_lanes(copy, copy->memories[rank] + line, data, units,
                             copy->memories[rank] == copy->warp->shared))
                return false;
    }
    return true;
}

typedef struct RowPiece {
    const Region *region;
    uint64_t address;
    uint32_t bytes;
    unsigned width;
    LaneMask lanes;
} RowPiece;

// The first of a row. It never crosses a page, and only a load's last bytes are in narrow lanes.
static RowPiece first_piece(const Copy *copy, uint64_t address, uint32_t bytes) {
    RowPiece piece = {.address = address};
    bytes = min_u32(bytes, PIECE_OF_ROW - address % PIECE_OF_ROW);
    piece.width = bytes >= COPY_UNIT_BYTES ? COPY_UNIT_BYTES : bytes & -bytes;
    piece.bytes = bytes & -piece.width;
    piece.lanes = (LaneMask)low_mask(bytes / piece.width);
    piece.region = region_find(copy->warp->sm->bounds.memory, &piece.address, piece.bytes);
    return piece;
}

static bool read_piece(const Copy *copy, RowPiece piece, char *to) {
    Log *log = &copy->warp->sm->log;
    const char *host = region_host(piece.region, piece.address);
    const Places places = {.base = (uintptr_t)host, .pattern = PATTERN_CONTIGUOUS};
    memcpy(to, host, piece.bytes);
    if (log->stint) log->stint->read_regions |= piece.region->filter;
    if (!(log->regions & piece.region->filter) ||
        !log_suspects(log, &places, piece.lanes, piece.width) ||
        log_forward(copy->warp, &places, piece.lanes, piece.width, to))
        return true;
    return warp_retry(copy->warp, copy->op);
}

static bool write_piece(Copy *copy, RowPiece piece, const char *from) {
    ExecSm *sm = copy->warp->sm;
    char *host = region_host(piece.region, piece.address);
    const Places places = {.base = (uintptr_t)host, .pattern = PATTERN_CONTIGUOUS};
    if (sm->direct)
        sm_finish_loads(sm);
    else
        sm->log.regions |= piece.region->filter;
    if (sm->guards_writes && !copy->reduction)
        return guarded_write(copy->warp, &places, piece.lanes, piece.width, (char *)from,
                             piece.region->filter);
    if (sm->guards_writes &&
        (sm->log.stint || !undo_save_places(sm->launch->undo, &places, piece.lanes, piece.width)))
        return warp_give_up(copy->warp);
    return write_lanes(copy, host, from, piece.lanes, false);
}

static bool refuse_row(const Copy *copy, uint64_t address, uint32_t bytes) {
    return warp_bad_address(copy->warp, copy->op, copy->lane, IR_GLOBAL, address, bytes);
}

bool copy_peek_global(Copy *copy, uint64_t address, char *to, uint32_t bytes) {
    copy->warp->sm->has_read_map = true;
    for (uint32_t at = 0; at < bytes;) {
        const RowPiece piece = first_piece(copy, address + at, bytes - at);
        if (!piece.region) return refuse_row(copy, address, bytes);
        if (!read_piece(copy, piece, to + at)) return false;
        at += piece.bytes;
    }
    return true;
}

static bool note_piece(Copy *copy, RowPiece piece, bool continues_row) {
    BulkCopies *bulk_copies = &copy->warp->sm->bulk_copies;
    Access *access = &copy->bulk.access;
    if (copy->warp->sm->launch->signs)
        signature_add(copy->warp, mix_bits(piece.address) + piece.bytes);
    if (copy->warp->sm->direct) return true;
    if (access->range_bytes == 0) {
        access->base = piece.address;
        access->allocation = region_allocation(piece.region, piece.address);
    }
    access->range_bytes += piece.bytes;
    BulkRow *last = continues_row && copy->bulk.row_count ? &vec_last(&bulk_copies->rows) : NULL;
    if (last && last->address + last->bytes == piece.address) {
        last->bytes += piece.bytes;
        return true;
    }
    copy->bulk.row_count++;
    return vec_push(&bulk_copies->rows, (BulkRow){piece.address, piece.bytes}) ||
           copy_fault(copy, ERROR_NO_MEMORY, "out of memory");
}

// A prefetch never faults.
bool copy_move_global(Copy *copy, uint64_t address, char *data, uint32_t bytes) {
    const CopyRoute route = copy_route(copy->op->mode);
    const Region *driver = &copy->warp->sm->bounds.memory->driver;
    Monitor *monitor = route == COPY_PREFETCH ? NULL : copy->warp->sm->launch->monitor;
    if (address % COPY_UNIT_BYTES)
        return route == COPY_PREFETCH || refuse_row(copy, address, bytes);
    for (uint32_t at = 0; at < bytes;) {
        const RowPiece piece = first_piece(copy, address + at, bytes - at);
        if (UNLIKELY(monitor))
            monitor->copy_row(
                monitor, copy->warp, copy->op,
                (CopiedRow){piece.address, piece.bytes, copy->lane, route == COPY_STORE});
        if (!piece.region || (route == COPY_STORE && piece.region == driver))
            return route == COPY_PREFETCH || refuse_row(copy, address, bytes);
        if ((route == COPY_LOAD && !read_piece(copy, piece, data + at)) ||
            (route == COPY_STORE && !write_piece(copy, piece, data + at)) ||
            !note_piece(copy, piece, at > 0))
            return false;
        at += piece.bytes;
    }
    return true;
}

static Access access_of(const Op *op, unsigned lane) {
    const CopyRoute route = copy_route(op->mode);
    const AccessOp write = op->mode & COPY_REDUCES ? ACCESS_REDUCTION : ACCESS_STORE;
    const AccessOp read = route == COPY_LOAD ? ACCESS_LOAD : ACCESS_PREFETCH;
    return (Access){.space = route == COPY_WITHIN_CLUSTER ? SPACE_SHARED : SPACE_GLOBAL,
                    .op = (uint8_t)(route >= COPY_STORE ? write : read),
                    .pattern = PATTERN_RANGE,
                    .width = COPY_UNIT_BYTES,
                    .policy.bypass_l1 = true,
                    .is_remote = route == COPY_WITHIN_CLUSTER,
                    .lanes = 1U << lane};
}

static bool report(Copy *copy) {
    ExecWarp *warp = copy->warp;
    BulkCopy *bulk = &copy->bulk;
    const uint32_t mbarrier = copy_word(copy, COPY_MBARRIER) & SHARED_OFFSET_MASK;
    FOR_EACH_BIT (rank, copy_route(copy->op->mode) == COPY_STORE ? 0 : copy->ranks)
        if (!mbarrier_complete(warp, copy->op, copy->lane, (unsigned)rank, mbarrier, copy->bytes,
                               &bulk->token))
            return false;
    Monitor *monitor = warp->sm->launch->monitor;
    if (UNLIKELY(monitor) && copy_route(copy->op->mode) == COPY_LOAD &&
        copy->ranks >> cluster_own_rank(warp) & 1)
        monitor->copy_tile(monitor, warp, copy->op,
                           (CopiedTile){copy->start, copy->bytes, mbarrier, copy->lane});
    bulk->receivers = (uint8_t)bit_count(copy->ranks);
    if (bulk->access.is_remote) bulk->access.range_bytes = copy->bytes;
    if (copy->op->memory.has_policy) apply_cache_policy(warp, copy->op, COPY_GLOBAL, &bulk->access);
    return vec_push(&warp->sm->bulk_copies.list, *bulk) ||
           copy_fault(copy, ERROR_NO_MEMORY, "out of memory");
}

bool copy_run(ExecWarp *warp, const Op *op, LaneMask lanes, CopyStage *prepare, CopyStage *move) {
    CopyStage *const stages[] = {prepare, move, report};
    BulkCopies *bulk_copies = &warp->sm->bulk_copies;
    Copy copies[WARP_LANES];
    bulk_copies->list.count = bulk_copies->rows.count = 0;
    FOR_EACH_BIT (lane, lanes)
        copies[lane] =
            (Copy){warp, op, (unsigned)lane, .bulk.access = access_of(op, (unsigned)lane)};
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        FOR_EACH_BIT (lane, lanes)
            if (!stages[i](&copies[lane])) return false;
    paths_note_signal(warp);
    warp->sm->effect->bulk_copies = bulk_copies;
    return true;
}
