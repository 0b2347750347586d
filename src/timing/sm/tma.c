// The TMA unit. It takes bulk copies in order, and makes a request for each line that each of their
// rows touches. The requests go past L1, and share the exit port with those of the warps.
#include "timing/sm/lsu_visit.h"

// It works in batches, and keeps so little ahead of the exit port that warps are not shut out.
enum { BATCH_LINES = 8, LEAD_CYCLES = 32 };

static Issue issue_of(Sm *sm, const QueuedCopy *copy) {
    Issue issue = {.sm = sm, .warp = &sm->warps[copy->warp], .cue = copy->cue, .id = copy->id};
    lsu_take_access(&issue, &copy->bulk.access);
    return issue;
}

void tma_arm(Sm *sm) {
    Tma *tma = &sm->tma;
    if (tma->is_armed || ring_is_empty(&tma->copies) || tma->due >= sm->horizon) return;
    tma->is_armed = true;
    wheel_push(&sm->worker->wheel, max_u64(tma->due, sm->now) - sm->window_start, TMA_ID);
}

static void queue_copy(Sm *sm, Warp *warp, const BulkCopy *bulk) {
    Tma *tma = &sm->tma;
    const Ticks taken = max_u64(tma->next_copy, sm->now_ticks);
    const bool is_in_group = bulk->access.space == SPACE_GLOBAL && carries_data(bulk->access.op);
    QueuedCopy *copy = ring_item(&tma->copies, tma->copies.at.tail);
    *copy = (QueuedCopy){.bulk = *bulk,
                         .cue = warp->cue,
                         .id = lsu_new_id(sm),
                         .start = taken / TICKS_PER_CYCLE + sm->model->gpu->tma.latency,
                         .warp = warp->index,
                         .group = (uint8_t)(is_in_group ? sm_open_group(sm, warp) : NO_GROUP)};
    tma->next_copy = taken + sm->model->tma_copy;
    if (ring_is_empty(&tma->copies)) tma->due = copy->start;
    tma->copies.at.tail++;
    loads_hold(sm, warp, copy->group, bulk->token);
}

void tma_take(Sm *sm, Warp *warp, const BulkCopies *bulk_copies) {
    Tma *tma = &sm->tma;
    if (!sm_check(sm, ring_reserve(&tma->copies, bulk_copies->list.count) &&
                          ring_reserve(&tma->rows, bulk_copies->rows.count)))
        return;
    VEC_FOR_EACH (row, &bulk_copies->rows) *ring_item(&tma->rows, tma->rows.at.tail++) = *row;
    VEC_FOR_EACH (bulk, &bulk_copies->list) queue_copy(sm, warp, bulk);
    tma_arm(sm);
}

// Returns how many bytes it has asked for.
static unsigned request_line(Issue *issue, BulkCopy *bulk) {
    Sm *sm = issue->sm;
    BulkRow *row = ring_item(&sm->tma.rows, sm->tma.rows.at.head);
    const unsigned bytes = min_u32(row->bytes, LINE_BYTES - row->address % LINE_BYTES);
    LineRequest line;
    coalesce(&(Access){.pattern = PATTERN_RANGE, .base = row->address, .range_bytes = bytes},
             &line);
    issue->leaves = issue->start = port_take(&sm->tma.port, sm->now, sm->model->tma_line);
    const unsigned sectors = (unsigned)divide_up(row->address % SECTOR_BYTES + bytes, SECTOR_BYTES);
    issue->counts[COUNT_TMA_LINES]++;
    issue->counts[COUNT_TMA_SECTORS] += sectors;
    if (bulk->access.op == ACCESS_LOAD)
        issue->counts[COUNT_TMA_LOAD_SECTORS] += (uint64_t)sectors * bulk->receivers;
    if (carries_data(bulk->access.op)) issue->counts[COUNT_TMA_STORE_SECTORS] += sectors;
    issue->counts[COUNT_IDEAL_SECTORS] += sectors;
    issue->counts[COUNT_USED_BYTES] += bytes;
    issue_line(issue, (Visit){&line, line.address, set_of(sm, line.address, ANY_MANNER)},
               ANY_MANNER);
    row->address += bytes;
    row->bytes -= bytes;
    sm->tma.rows.at.head += row->bytes == 0;
    bulk->row_count -= row->bytes == 0;
    return bytes;
}

// In a multicast the others' shares are taken to fill this SM's shared memory as its own does.
static void run_batch(Issue *issue, QueuedCopy *copy) {
    Sm *sm = issue->sm;
    BulkCopy *bulk = &copy->bulk;
    unsigned bytes = 0;
    for (unsigned i = 0; i < BATCH_LINES && bulk->row_count; i++)
        bytes += request_line(issue, bulk);
    lsu_take_l1(issue, 0, (Ticks)bytes * bulk->receivers * TICKS_PER_CYCLE / LINE_BYTES);
    Load *load = issue->read_count ? lsu_await_result(issue) : NULL;
    if (load) {
        load->id = bulk->row_count ? 0 : copy->id;
        load->allocation = bulk->access.allocation;
        load->op = ACCESS_LOAD;
        loads_add_copy(sm, load, copy->group, bulk->token);
    }
    lsu_finish(sm);
}

// When a copy that has made all its requests is over, but for the answers to its reads.
static uint64_t finish(const Issue *issue) {
    Sm *sm = issue->sm;
    const Access *access = issue->access;
    if (access->is_remote) {
        const unsigned sectors = (unsigned)divide_up(access->range_bytes, SECTOR_BYTES);
        issue->counts[COUNT_REMOTE_SECTORS] += sectors;
        port_take(&sm->network_port, sm->now, sectors * sm->model->network_sector);
        return port_free_cycle(&sm->network_port) + sm->model->gpu->network.latency;
    }
    if (!carries_data(access->op)) return sm->now;
    return max_u64(sm->now, port_free_cycle(&sm->exit_port)) + sm->model->gpu->tma.store_latency;
}

COLD static void tell_start(const Issue *issue) {
    const Event event = lsu_event(EVENT_ISSUE, issue, issue->sm->now, issue->sm->now);
    model_tell(issue->sm->model, &event);
}

static void serve_oldest(Sm *sm) {
    Tma *tma = &sm->tma;
    QueuedCopy *copy = ring_item(&tma->copies, tma->copies.at.head);
    sm_attend(sm, sm->warps[copy->warp].grid);
    Issue issue = issue_of(sm, copy);
    if (copy->start && copy->bulk.row_count && is_observed(&issue, ANY_MANNER)) tell_start(&issue);
    copy->start = 0;
    run_batch(&issue, copy);
    if (copy->bulk.row_count) return;
    tma->copies.at.head++;
    loads_release(sm, issue.warp, copy->group, copy->bulk.token, finish(&issue));
}

void tma_run(Sm *sm) {
    Tma *tma = &sm->tma;
    tma->is_armed = false;
    tma->due = sm->model->window_end;
    if (sm->requests.at.tail - sm->departed > BATCH_LINES ||
        !sm_check(sm, ring_reserve(&sm->requests, 2 * BATCH_LINES)))
        return;
    serve_oldest(sm);
    if (ring_is_empty(&tma->copies)) return;
    const uint64_t exit_free = port_free_cycle(&sm->exit_port);
    tma->due = max_u64(ring_item(&tma->copies, tma->copies.at.head)->start,
                       max_u64(port_free_cycle(&tma->port),
                               exit_free - min_u64(exit_free, sm->model->l1_out + LEAD_CYCLES)));
    tma_arm(sm);
}
