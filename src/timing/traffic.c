// An SM's traffic with the memory partitions: translation, the exit port, and replies.
#include "timing/sm.h"

// A warp goes on once its requests are this near the front of the exit queue.
enum { QUEUE_REQUESTS = 32, QUEUE_CYCLES = 128 };

// Local memory takes the top of physical memory, away from the program's allocations.
static inline Translation translate(Sm *sm, uint64_t address) {
    const Model *model = sm->model;
    const uint64_t offset = address & low_mask(model->pages.shift);
    if (address - offset != sm->last_page) {
        sm->last_page = address - offset;
        const uint64_t top = (uint64_t)(model->pages.frame_count - 1) << model->pages.shift;
        if (address >= LOCAL_WINDOW)
            sm->last_translation =
                (Translation){top - (sm->last_page - LOCAL_WINDOW) % top, .is_mapped = true};
        else
            sm->last_translation = pages_translate(&model->pages, sm->last_page);
    }
    Translation translation = sm->last_translation;
    translation.physical += offset;
    return translation;
}

Translation traffic_translate(Sm *sm, uint64_t address) { return translate(sm, address); }

void traffic_send(Sm *sm, Request *request, uint64_t address) {
    const Model *model = sm->model;
    const Gpu *gpu = model->gpu;
    const Translation translation = translate(sm, address);
    const bool hit = tlb_access(
        &sm->tlb, address & -(translation.is_host ? gpu->pages.host_bytes : gpu->tlb.entry_bytes));
    uint64_t *counts = tally_row(&sm->worker->tally, request->site, request->allocation);
    counts[COUNT_TLB_LOOKUPS]++;
    counts[COUNT_TLB_MISSES] += !hit;
    if (returns_data(request->op)) {
        counts[COUNT_L1_FILL_SECTORS] += bit_count(request->sectors);
        sm->misses.entries.items[request->ticket].physical = translation.physical;
    }

    const uint64_t arrival = request->cycle;
    request->cycle += hit ? 0 : gpu->tlb.miss_latency;
    request->physical = translation.physical;
    request->cluster = (uint8_t)sm->cluster;
    if (translation.is_host)
        request->partition = (uint8_t)model->partition_count;
    else
        model_route(model, request, sm->cluster & (gpu->fabric.partitions - 1));
    if (UNLIKELY(model->observers)) {
        Event event = event_of(EVENT_TLB, request, arrival, arrival, request->cycle);
        event.address = address;
        event.hit = hit;
        model_tell(model, &event);
    }
    Request *queued = request_queue_push(&sm->exit_queue);
    if (worker_check(sm->worker, queued)) *queued = *request;
}

static bool has_credit(const Sm *sm, const Request *request) {
    return returns_data(request->op) ? sm->reads_in_flight < sm->max_reads
                                     : sm->writes_in_flight < sm->model->gpu->l1.max_writes;
}

static Ticks exit_service(const Model *model, const Request *request) {
    if (!carries_data(request->op)) return model->exit_port[0];
    const bool needs_mask =
        request->op == ACCESS_STORE && whole_sectors(request->bytes) != request->sectors;
    return model->exit_port[bit_count(request->sectors)] + (needs_mask ? model->mask : 0);
}

uint64_t traffic_due(const Sm *sm) {
    const Request *front = request_queue_front(&sm->exit_queue);
    return front && has_credit(sm, front) ? max_u64(front->cycle, port_free_cycle(&sm->exit_port))
                                          : NEVER;
}

static void tell_departure(const Model *model, const Request *request, uint64_t start) {
    Event event = event_of(EVENT_EXIT, request, request->cycle, start, start);
    model_tell(model, &event);
    event = event_of(EVENT_CROSSBAR, request, start, start, start + model->gpu->crossbar.latency);
    if (request->partition < model->partition_count)
        event.slice = model_slice_number(model, request->partition, request->slice);
    model_tell(model, &event);
}

static void release_waiters(Sm *sm, uint64_t cycle) {
    sm->first_release = NEVER;
    FOR_EACH_BIT (index, sm->queue_waiters) {
        Warp *warp = &sm->warps[index];
        if (warp->awaited > sm->exit_queue.head) {
            sm->first_release = min_u64(sm->first_release, warp->awaited);
            continue;
        }
        sm->queue_waiters &= ~(1ULL << index);
        if (cycle > warp->time)
            sm->worker->tally.sites.items[warp->waiting_step->site].stall_cycles +=
                cycle - warp->time;
        warp->time = max_u64(warp->time, cycle);
        sm_wake(sm, warp, warp->time);
    }
}

void traffic_drain(Sm *sm) {
    const Model *model = sm->model;
    RequestQueue *queue = &sm->exit_queue;
    while (traffic_due(sm) < model->window_end) {
        const Request *request = request_queue_at(queue, queue->head++);
        const uint64_t start = port_take(&sm->exit_port, max_u64(request->cycle, sm->now),
                                         exit_service(model, request));
        ++*(returns_data(request->op) ? &sm->reads_in_flight : &sm->writes_in_flight);
        if (UNLIKELY(model->observers)) tell_departure(model, request, start);

        Requests *outbox = &sm->group->outbox[request->partition];
        if (worker_check(sm->worker, vec_push(outbox, *request)))
            vec_last(outbox).cycle = start + model->gpu->crossbar.latency;
        sm->group->receivers |= 1ULL << request->partition;
        if (queue->head >= sm->first_release) release_waiters(sm, start);
    }
    request_queue_rewind(queue);
}

void traffic_throttle(Sm *sm, Warp *warp) {
    const RequestQueue *queue = &sm->exit_queue;
    const uint64_t port_free = port_free_cycle(&sm->exit_port);
    if (warp->stores + warp->loads == 0) return;
    if (port_free > warp->time + QUEUE_CYCLES) warp->time = port_free - QUEUE_CYCLES;
    if (queue->tail - queue->head <= QUEUE_REQUESTS) return;
    warp->wait = WAIT_EXIT_QUEUE;
    warp->awaited = queue->tail - QUEUE_REQUESTS;
    sm->queue_waiters |= 1ULL << warp->index;
    sm->first_release = min_u64(sm->first_release, warp->awaited);
}

static void receive_acknowledgement(Sm *sm, Warp *warp) {
    sm->writes_in_flight--;
    warp->last_acknowledgement = sm->now;
    if (--warp->stores == 0) sm_recheck(sm, warp);
}

static void tell_return(const Sm *sm, const Miss *miss, const Reply *reply, uint64_t done) {
    const uint64_t crossing = sm->model->gpu->crossbar.latency;
    Event event = {.kind = EVENT_RETURN,
                   .sm = sm->index,
                   .arrival = sm->now - reply->waited - crossing,
                   .start = sm->now - crossing,
                   .done = done,
                   .physical = miss->physical,
                   .evicted = NO_LINE,
                   .sectors = reply->sectors};
    if (miss->load != NO_INDEX) {
        const Load *load = &sm->loads.entries.items[miss->load];
        event.id = load->id;
        event.site = load->step->site;
        event.allocation = load->allocation;
        event.op = load->op;
    }
    model_tell(sm->model, &event);
}

static void receive_data(Sm *sm, const Reply *reply) {
    const Model *model = sm->model;
    const Miss miss = sm->misses.entries.items[reply->ticket];
    const uint64_t done = sm->now +
                          (model->return_port[bit_count(reply->sectors)] - 1) / TICKS_PER_CYCLE +
                          model->l1_back;
    sm->reads_in_flight--;
    sm->read_cycles += sm->now - miss.sent;
    if (UNLIKELY(model->observers)) tell_return(sm, &miss, reply, done);
    if (miss.slot != L1_NO_SLOT) {
        unsigned sectors = 0;  // A later miss may have taken the slot since.
        for (unsigned i = 0; i < LINE_SECTORS; i++)
            sectors |= (unsigned)(sm->miss_of_sector[miss.slot][i] == reply->ticket) << i;
        l1_fill(&sm->l1, miss.slot, sectors & reply->sectors);
    }
    if (miss.load != NO_INDEX) lsu_deliver(sm, miss.load, done);
    for (uint32_t index = miss.first_waiter; index != NO_INDEX;) {
        const Waiter waiter = sm->waiters.entries.items[index];
        if (waiter.load != NO_INDEX) lsu_deliver(sm, waiter.load, done);
        pool_give(&sm->waiters, index);
        index = waiter.next_free;
    }
    pool_give(&sm->misses, reply->ticket);
}

// Returns false, and puts the reply off, if it must queue for the return port.
static bool passes_return_port(Sm *sm, Reply *reply, uint32_t id) {
    const Model *model = sm->model;
    if (reply->waited) return true;
    reply->cycle =
        port_take(&sm->return_port, sm->now, model->return_port[bit_count(reply->sectors)]);
    if (reply->cycle == sm->now) return true;
    reply->waited = (uint16_t)min_u64(reply->cycle - sm->now, UINT16_MAX);
    if (reply->cycle < model->window_end)
        wheel_push(&sm->worker->wheel, (unsigned)(reply->cycle - model->window_start), id);
    else
        worker_check(sm->worker, calendar_add(&sm->inbox, *reply));
    return false;
}

void traffic_receive(Sm *sm, uint32_t reply_id) {
    Reply *reply = &sm->worker->due.items[reply_id - FIRST_REPLY_ID];
    sm->last_cycle = max_u64(sm->last_cycle, sm->now);
    if (!reply->sectors)
        receive_acknowledgement(sm, &sm->warps[reply->ticket]);
    else if (passes_return_port(sm, reply, reply_id))
        receive_data(sm, reply);
    if (sm->exit_queue.head != sm->exit_queue.tail) traffic_drain(sm);
}
