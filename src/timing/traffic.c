// An SM's traffic with the memory partitions: the exit port, and answers.
#include "timing/route.h"

static Flights *flights_of(Sm *sm, const Request *request) {
    return returns_data(request->op) ? &sm->reads : &sm->writes;
}

static inline uint64_t departure_of(const Sm *sm, const Request *request, const Flights *flights) {
    return max_u64(max_u64(request->cycle, port_free_cycle(&sm->exit_port)),
                   flights_credit(flights));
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
    const uint64_t end = first + model->window_cycles, tail = sm->requests.at.tail;
    uint64_t position = sm->departed;
    for (; position < tail; position++) {
        Request *request = ring_item(&sm->requests, position);
        Flights *flights = flights_of(sm, request);
        const uint64_t cycle = departure_of(sm, request, flights);
        if (cycle >= end) break;
        const uint64_t start =
            port_take(&sm->exit_port, max_u64(cycle, first), route_exit_service(model, request));
        flights->departed++;
        if (UNLIKELY(model->observers)) tell_departure(model, request, start);
        request->cycle = start + model->gpu->crossbar.latency;
    }
    sm->departed = position;
    sm->is_exit_shut = position < tail;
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
    if (ring_is_empty(&sm->requests)) return NEVER;
    const Request *next = ring_item(&sm->requests, sm->departed);
    const uint64_t departure = departure_of(sm, next, flights_of(sm, next));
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
