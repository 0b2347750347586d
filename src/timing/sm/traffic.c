// An SM's traffic with the memory partitions: the exit port, and answers.
#include "timing/sm/route.h"

static Flights *flights_of(Sm *sm, const Request *request) {
    return returns_data(request->op) ? &sm->reads : &sm->writes;
}

COLD static void tell_departure(const Model *model, const Request *request, uint64_t start) {
    Event event = event_of(EVENT_EXIT, request, request->cycle, start, start);
    model_tell(model, &event);
    event = event_of(EVENT_CROSSBAR, request, start, start, start + model->gpu->crossbar.latency);
    if (request->partition < model->partition_count)
        event.slice = model_slice_number(model, request->partition, request->slice);
    model_tell(model, &event);
}

// Requests leave in order, each when it has a credit [l1.read_share, l1.max_writes] and the port is
// free, and arrive crossbar.latency later. The port works `l1_out` behind the warps, so that what
// they issue in a window can leave in it.
void traffic_drain(Sm *sm) {
    const Model *model = sm->model;
    const uint64_t tail = sm->requests.at.tail;
    uint64_t position = sm->departed;
    for (; position < tail; position++) {
        Request *request = ring_item(&sm->requests, position);
        Flights *flights = flights_of(sm, request);
        const uint64_t ready = max_u64(request->cycle, flights_credit(flights));
        // NEVER is as good as never in ticks too.
        const Ticks start =
            max_u64(max_u64(ready * TICKS_PER_CYCLE, sm->exit_port.free), model->first_exit);
        if (start >= model->exit_end) break;
        const Ticks service = route_exit_service(model, request);
        sm->exit_port.free = start + service;
        sm->exit_port.busy += service;
        flights->departed++;
        if (UNLIKELY(model->observers)) tell_departure(model, request, start / TICKS_PER_CYCLE);
        request->cycle = start / TICKS_PER_CYCLE + model->crossbar_latency;
    }
    sm->departed = position;
    sm->is_exit_shut = position < tail;
}

OUT_OF_LINE uint64_t traffic_post(Sm *sm) {
    const Model *model = sm->model;
    const uint64_t first_arrival = model_first_arrival(model);
    const uint64_t end = sm->departed, mask = sm->requests.at.capacity - 1;
    Request *const requests = sm->requests.items;
    Mailbox *const outbox = sm->group->outbox;
    uint64_t receivers = 0, senders = 0;
    for (uint64_t position = sm->requests.at.head; position < end; position++) {
        Request *request = &requests[position & mask];
        Mailbox *box = &outbox[request->partition];
        receivers |= 1ULL << request->partition;
        senders |= 1ULL << request->warp;
        if (UNLIKELY(box->count == box->capacity) &&
            !sm_check(sm, vec_reserve(box, box->count + 1)))
            break;
        box->items[box->count++] = (Mail){request, (uint32_t)(request->cycle - first_arrival)};
    }
    sm->group->receivers |= receivers;
    sm->senders = senders;
    if (senders) return model->window_end;
    if (ring_is_empty(&sm->requests)) return NEVER;
    const Request *next = ring_item(&sm->requests, sm->departed);
    const uint64_t departure = max_u64(max_u64(next->cycle, port_free_cycle(&sm->exit_port)),
                                       flights_credit(flights_of(sm, next)));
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
SPECIALISED uint64_t take_data(Sm *sm, const Model *model, const Request *request,
                               bool is_observed) {
    const uint64_t arrived = request->cycle, answered = request->answered;
    const Ticks service = model->return_port[bit_count(request->sectors)];
    const uint64_t waited = port_take(&sm->return_port, arrived, service) - arrived;
    const uint64_t unloaded = min_u64(answered, arrived + model->miss_answer);
    const uint64_t start = max_u64(answered, unloaded + waited);
    const uint64_t done = start + (service - 1) / TICKS_PER_CYCLE + model->l1_back;
    flights_answer(&sm->reads, done);
    sm->read_cycles += done - arrived;
    if (is_observed) tell_return(sm, request, start, done);
    return start;
}

SPECIALISED uint64_t take_acknowledgement(Sm *sm, const Request *request, bool is_observed) {
    Warp *warp = &sm->warps[request->warp];
    const uint64_t answered = request->answered;
    flights_answer(&sm->writes, answered);
    warp->last_acknowledgement = max_u64(warp->last_acknowledgement, answered);
    if (is_observed) tell_return(sm, request, answered, answered);
    if (UNLIKELY(--warp->stores == 0 && warp->wait >= WAIT_FENCE)) sm_recheck(sm, warp);
    return answered - min_u64(answered, sm->model->hidden_by_fence);
}

SPECIALISED void take_each(Sm *sm, bool is_observed) {
    const Model *model = sm->model;
    const Request *requests = sm->requests.items;
    const uint64_t end = sm->departed, mask = sm->requests.at.capacity - 1;
    uint64_t last = 0;
    for (uint64_t position = sm->requests.at.head; position < end; position++) {
        const Request *request = &requests[position & mask];
        last = max_u64(last, returns_data(request->op)
                                 ? take_data(sm, model, request, is_observed)
                                 : take_acknowledgement(sm, request, is_observed));
    }
    sm->last_cycle = max_u64(sm->last_cycle, last);
}

OUT_OF_LINE void traffic_take_answers(Sm *sm) {
    const uint64_t reads = sm->reads.answered;
    if (sm->model->observers)
        take_each(sm, true);
    else
        take_each(sm, false);
    sm->read_cycles += (sm->reads.answered - reads) * sm->model->crossbar_latency;
    flights_forget_old(&sm->reads);
    sm->requests.at.head = sm->departed;
    if (ring_is_empty(&sm->requests)) sm->departed = ring_rewind(&sm->requests);
}
