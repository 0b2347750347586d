// An SM's traffic with the memory partitions: translation, the exit port, and answers.
#include <string.h>

#include "timing/sm.h"

// Local memory takes the top of physical memory, away from the program's allocations.
Translation traffic_translate(const Sm *sm, uint64_t address) {
    const Pages *pages = &sm->model->pages;
    if (LIKELY(address < LOCAL_WINDOW)) return pages_translate(pages, address);
    const uint64_t offset = address & low_mask(pages->shift);
    const uint64_t top = (uint64_t)(pages->frame_count - 1) << pages->shift;
    return (Translation){top - (address - offset - LOCAL_WINDOW) % top + offset, .is_mapped = true};
}

static Ticks exit_service(const Model *model, const Request *request) {
    if (!carries_data(request->op)) return model->exit_port[0];
    return model->exit_port[bit_count(request->sectors)] +
           (request_has_masks(request) ? model->mask : 0);
}

static void merge(Sm *sm, Request *earlier, const Request *request, bool has_departed) {
    const Ticks before = exit_service(sm->model, earlier);
    earlier->sectors |= request->sectors;
    for (unsigned i = 0; i < LINE_SECTORS; i++) earlier->bytes[i] |= request->bytes[i];
    if (has_departed) {
        const Ticks more = exit_service(sm->model, earlier) - before;
        sm->exit_port.free += more;
        sm->exit_port.busy += more;
    }
    if (LIKELY(!sm->model->observers)) return;
    Event event = event_of(EVENT_MERGE, request, request->cycle, request->cycle, request->cycle);
    event.merged_into = earlier->id;
    model_tell(sm->model, &event);
}

// L1 keeps its latest requests open for a moment, and adds to one whatever is for the same line.
static bool merge_with_recent(Sm *sm, const Request *request, bool may_merge) {
    const Gpu *gpu = sm->model->gpu;
    const uint64_t position = sm->requests.at.tail - 1;
    uint16_t *recent = &sm->recent[request->physical * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_BITS)];
    const uint16_t distance = (uint16_t)(position - *recent);
    const uint64_t reach = min_u64(gpu->l1.merge_requests, position - sm->requests.at.head);
    if (may_merge && distance - 1U < reach) {
        Request *earlier = ring_item(&sm->requests, position - distance);
        const bool has_departed = position - distance < sm->departed;
        if (earlier->physical == request->physical && earlier->op == request->op &&
            memcmp(&earlier->policy, &request->policy, sizeof request->policy) == 0 &&
            (!has_departed ||
             earlier->cycle + gpu->l1.merge_cycles >= request->cycle + gpu->crossbar.latency)) {
            merge(sm, earlier, request, has_departed);
            sm->requests.at.tail--;
            return true;
        }
    }
    *recent = (uint16_t)position;
    return false;
}

COLD static void tell_translation(const Sm *sm, const Request *request, uint64_t address,
                                  bool hit) {
    const uint64_t arrival = request->cycle - (hit ? 0 : sm->model->gpu->tlb.miss_latency);
    Event event = event_of(EVENT_TLB, request, arrival, arrival, request->cycle);
    event.address = address;
    event.hit = hit;
    model_tell(sm->model, &event);
}

bool traffic_route(Sm *sm, Request *request, uint64_t address, bool may_merge, uint64_t *counts) {
    const Model *model = sm->model;
    const Gpu *gpu = model->gpu;
    const Translation translation = traffic_translate(sm, address);
    const bool hit = tlb_access(
        &sm->tlb, address & -(translation.is_host ? gpu->pages.host_bytes : gpu->tlb.entry_bytes));
    counts[COUNT_TLB_LOOKUPS]++;
    counts[COUNT_TLB_MISSES] += !hit;

    request->cycle += hit ? 0 : gpu->tlb.miss_latency;
    request->physical = translation.physical;
    if (UNLIKELY(model->observers)) tell_translation(sm, request, address, hit);
    if (gpu->l1.merge_requests && merge_with_recent(sm, request, may_merge)) return false;
    if (translation.is_host)
        request->partition = (uint8_t)model->partition_count;
    else
        model_route(model, request, sm->cluster & (gpu->fabric.partitions - 1));
    return true;
}

static Flights *flights_of(Sm *sm, const Request *request) {
    return returns_data(request->op) ? &sm->reads : &sm->writes;
}

static uint64_t next_departure(Sm *sm) {
    if (sm->departed == sm->requests.at.tail) return NEVER;
    const Request *request = ring_item(&sm->requests, sm->departed);
    return max_u64(max_u64(request->cycle, port_free_cycle(&sm->exit_port)),
                   flights_credit(flights_of(sm, request)));
}

COLD static void tell_departure(const Model *model, const Request *request, uint64_t start) {
    Event event = event_of(EVENT_EXIT, request, request->cycle, start, start);
    model_tell(model, &event);
    event = event_of(EVENT_CROSSBAR, request, start, start, start + model->gpu->crossbar.latency);
    if (request->partition < model->partition_count)
        event.slice = model_slice_number(model, request->partition, request->slice);
    model_tell(model, &event);
}

// The port works `l1_out` behind the warps, so that what they issue in a window can leave in it.
void traffic_drain(Sm *sm) {
    const Model *model = sm->model;
    const uint64_t first = model->window_start + model->l1_out;
    for (uint64_t cycle; (cycle = next_departure(sm)) < first + model->window_cycles;) {
        Request *request = ring_item(&sm->requests, sm->departed++);
        const uint64_t start =
            port_take(&sm->exit_port, max_u64(cycle, first), exit_service(model, request));
        flights_of(sm, request)->departed++;
        if (UNLIKELY(model->observers)) tell_departure(model, request, start);
        request->cycle = start + model->gpu->crossbar.latency;
    }
}

uint64_t traffic_post(Sm *sm) {
    const Model *model = sm->model;
    const uint64_t first_arrival = model_first_arrival(model);
    uint64_t receivers = 0, senders = 0;
    for (uint64_t position = sm->requests.at.head; position < sm->departed; position++) {
        Request *request = ring_item(&sm->requests, position);
        const Mail mail = {request, (uint32_t)(request->cycle - first_arrival)};
        worker_check(sm->worker, vec_push(&sm->group->outbox[request->partition], mail));
        receivers |= 1ULL << request->partition;
        senders |= 1ULL << request->warp;
    }
    sm->group->receivers |= receivers;
    sm->senders = senders;
    if (senders) return model->window_end;
    const uint64_t departure = next_departure(sm);
    return departure == NEVER ? NEVER : departure - model->l1_out;
}

COLD static void tell_return(const Sm *sm, const Request *request, uint64_t start, uint64_t done) {
    const uint64_t crossing = sm->model->gpu->crossbar.latency;
    const Event event =
        event_of(EVENT_RETURN, request, request->answered - crossing, start - crossing, done);
    model_tell(sm->model, &event);
}

// Answers are taken in the order of their requests, so the return port is booked in that order too.
// The wait there adds to the unloaded latency, and overlaps any waiting beyond it.
static void take_data(Sm *sm, const Request *request) {
    const Model *model = sm->model;
    const Ticks service = model->return_port[bit_count(request->sectors)];
    const uint64_t waited = port_take(&sm->return_port, request->cycle, service) - request->cycle;
    const uint64_t unloaded = min_u64(request->answered, request->cycle + model->miss_answer);
    const uint64_t start = max_u64(request->answered, unloaded + waited);
    const uint64_t done = start + (service - 1) / TICKS_PER_CYCLE + model->l1_back;
    flights_answer(&sm->reads, done);
    sm->read_cycles += done - request->cycle + model->gpu->crossbar.latency;
    sm->last_cycle = max_u64(sm->last_cycle, start);
    if (UNLIKELY(model->observers)) tell_return(sm, request, start, done);
}

static void take_acknowledgement(Sm *sm, const Request *request) {
    Warp *warp = &sm->warps[request->warp];
    flights_answer(&sm->writes, request->answered);
    warp->last_acknowledgement = max_u64(warp->last_acknowledgement, request->answered);
    sm->last_cycle = max_u64(sm->last_cycle, request->answered);
    if (UNLIKELY(sm->model->observers))
        tell_return(sm, request, request->answered, request->answered);
    if (--warp->stores == 0) sm_recheck(sm, warp);
}

void traffic_take_answers(Sm *sm) {
    for (uint64_t position = sm->requests.at.head; position < sm->departed; position++) {
        const Request *request = ring_item(&sm->requests, position);
        if (returns_data(request->op))
            take_data(sm, request);
        else
            take_acknowledgement(sm, request);
    }
    sm->requests.at.head = sm->departed;
    if (ring_is_empty(&sm->requests)) sm->departed = ring_rewind(&sm->requests);
}
