// A partition's slices at work on a window's requests. The usual requests get code of their own for
// each policy, and all others share one general version.
#include "l2_policy_code.h"
#include "timing/memory/serve_again.h"
#include "timing/memory/slice_prefetch.h"

// How many requests ahead the host is asked for a request, its sets, and a line's partial bytes.
enum { REQUEST_DISTANCE = ARRIVALS_AHEAD, SET_DISTANCE = 10, BYTES_DISTANCE = 4 };

static inline bool has_hints(const Request *request) {
    const union Bits {
        CachePolicy policy;
        uint16_t all;
    } hints = {{.write_through = 1, .l2_prefetch_sectors = 0xf, .l2_eviction = 0xf}},
      given = {request->policy};
    _Static_assert(sizeof hints.policy == sizeof hints.all, "one test covers the policy");
    return given.all & hints.all;
}

SPECIALISED Serving general_serving(const Partition *partition, Scratch *scratch) {
    return (Serving){.model = partition->model,
                     .shape = partition->slices->cache.shape,
                     .is_observed = partition->model->observers,
                     .scratch = scratch};
}

OUT_OF_LINE static uint64_t serve_any(const Partition *partition, Scratch *scratch,
                                      const Request *request) {
    Serving serving = general_serving(partition, scratch);
    serving.request = request;
    take_hints(&serving);
    Slice *slice = &partition->slices[request->slice];
    return request->op == ACCESS_LOAD ? serve_or_merge(&serving, partition, slice)
                                      : serve(&serving, slice, request->op);
}

SPECIALISED uint64_t serve_usual(const Partition *partition, Scratch *scratch, L2Shape shape,
                                 const Request *request) {
    Serving serving = {partition->model, shape, .scratch = scratch, .request = request};
    Slice *slice = &partition->slices[request->slice];
    if (LIKELY(!has_hints(request))) {
        if (request->op == ACCESS_LOAD) return serve_or_merge(&serving, partition, slice);
        if (request->op == ACCESS_STORE) return serve(&serving, slice, ACCESS_STORE);
        if (carries_data(request->op)) return serve(&serving, slice, ACCESS_ATOMIC);
    }
    return serve_any(partition, scratch, request);
}

// Serves the partition's arrivals, from `next` on.
SPECIALISED void serve_partition(const Partition *partitions, const Partition *partition,
                                 Request *const *next, Scratch *scratch, Lookahead *ahead,
                                 L2Shape shape, bool is_general) {
    const Model *model = partition->model;
    for (Request *const *end = next + partition->arrival_count; next < end; next++) {
        lookahead_trickle(ahead);
        __builtin_prefetch(next[REQUEST_DISTANCE], 1);
        prefetch_sets(partitions, shape.groups, next[SET_DISTANCE]);
        prefetch_bytes_written(partitions, shape.groups, next[BYTES_DISTANCE]);
        Request *request = *next;
        const uint64_t back = way_back(model, &partition->slices[request->slice], request->cluster);
        request->answered = back + (is_general ? serve_any(partition, scratch, request)
                                               : serve_usual(partition, scratch, shape, request));
    }
}

SPECIALISED void serve_arrivals(Partition *partitions, uint64_t which, Worker *worker,
                                L2Shape shape, bool is_general) {
    Request *const *next = worker->arrivals.items;
    Lookahead *ahead = &worker->lookahead;
    Scratch scratch;
    scratch.tallies = worker->tallies;
    for (size_t i = 0; i < min_u64(worker->arrivals.count, REQUEST_DISTANCE); i++)
        __builtin_prefetch(next[i], 1);
    plan_queues(&partitions[lowest_bit(which)], ahead);
    for (size_t i = 0; i < min_u64(worker->arrivals.count, SET_DISTANCE); i++)
        prefetch_sets(partitions, shape.groups, next[i]);
    while (which) {
        const Partition *partition = &partitions[lowest_bit(which)];
        which &= which - 1;
        lookahead_finish(ahead);
        if (which) plan_queues(&partitions[lowest_bit(which)], ahead);
        serve_partition(partitions, partition, next, &scratch, ahead, shape, is_general);
        next += partition->arrival_count;
    }
}

SPECIALISED void copy_lines(Partition *partitions, Serving *serving, const Request *requests,
                            unsigned count) {
    for (const Request *request = requests; request < requests + count; request++) {
        const Slice *home = &partitions[request->partition].slices[request->home];
        const L2Ways ways = l2_ways_in(&home->cache, serving->shape.groups, request->set);
        prefetch_set(ways);
        if (home->cache.dirty_sectors) prefetch_writers(ways, UINTPTR_MAX);
        if (home->twin)
            prefetch_set(l2_ways_in(&home->twin->cache, serving->shape.groups, request->set));
    }
    for (serving->request = requests; serving->request < requests + count; serving->request++) {
        take_hints(serving);
        serve_copy(serving,
                   &partitions[serving->request->partition].slices[serving->request->home]);
    }
}

static void serve_general(Partition *partitions, uint64_t which, Worker *worker) {
    serve_arrivals(partitions, which, worker, partitions->slices->cache.shape, true);
}

static void copy_general(Partition *partitions, const Request *requests, unsigned count) {
    Scratch scratch;
    Serving serving = general_serving(partitions, &scratch);
    copy_lines(partitions, &serving, requests, count);
}

static void repeat(Partition *partition, const Request *requests, unsigned count,
                   uint32_t launch_id) {
    Scratch scratch;
    Serving serving = {partition->model, partition->slices->cache.shape, .scratch = &scratch};
    for (serving.request = requests; serving.request < requests + count; serving.request++) {
        take_hints(&serving);
        serve_again(&serving, &partition->slices[serving.request->slice], launch_id);
    }
}

#define DEFINE_CODE(name)                                                                    \
    static void serve_##name##_sets(Partition *partitions, uint64_t which, Worker *worker) { \
        serve_arrivals(partitions, which, worker, (L2Shape){1, &l2_policy_##name}, false);   \
    }                                                                                        \
    static void copy_##name##_sets(Partition *partitions, const Request *requests,           \
                                   unsigned count) {                                         \
        Scratch scratch;                                                                     \
        Serving serving = {partitions->model, {1, &l2_policy_##name}, .scratch = &scratch};  \
        copy_lines(partitions, &serving, requests, count);                                   \
    }
L2_POLICIES(DEFINE_CODE)

#define LIST_CODE(name) {serve_##name##_sets, copy_##name##_sets, repeat},
static const SliceCode by_policy[] = {L2_POLICIES(LIST_CODE)};

static const SliceCode general = {serve_general, copy_general, repeat};

const SliceBackEnd SIMD_NAME(slice_back_end) = {by_policy, &general};
