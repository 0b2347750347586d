// A partition's slices at work on a window's requests. The usual requests get code of their own for
// each policy, and all others share one general version.
#include "l2_policy_code.h"
#include "timing/partition.h"
#include "timing/serve.h"

// How many requests ahead the host is asked for a set, and then for a line's partial bytes.
enum { SET_DISTANCE = 10, BYTES_DISTANCE = 4, REQUESTS_WORTH_ALL_BANKS = 48 };

SPECIALISED MergedRead *merged_read_for(const Partition *partition, const Request *request) {
    const uint64_t hash = (request->physical + request->cluster) * 0x9e3779b97f4a7c15ULL;
    return &partition->merged_reads[hash >> (64 - MERGED_READ_BITS)];
}

// Serves a load with the answer to an earlier one, if that is still on its way and has room.
SPECIALISED uint64_t serve_or_merge(Journey *journey, const Partition *partition, Slice *slice) {
    const Request *request = journey->request;
    const uint32_t line = l2_tag_of(request->physical);
    MergedRead *read = partition->merged_reads ? merged_read_for(partition, request) : NULL;
    if (read && read->line == line && read->cluster == request->cluster &&
        request->cycle < read->ready && !(request->sectors & ~read->sectors) &&
        read->readers < journey->model->merge_limit) {
        read->readers++;
        return max_u64(read->ready, request->cycle + journey->model->slice_latency);
    }
    const uint64_t ready = serve(journey, slice, ACCESS_LOAD);
    if (read) *read = (MergedRead){ready, line, request->cluster, request->sectors, 1};
    return ready;
}

SPECIALISED void take_hints(Journey *journey) {
    const CachePolicy policy = journey->request->policy;
    journey->eviction = policy.l2_eviction;
    journey->prefetch_sectors = policy.l2_prefetch_sectors;
    journey->writes_through = policy.write_through;
}

SPECIALISED Journey general_journey(const Partition *partition, Scratch *scratch) {
    return (Journey){.model = partition->model,
                     .shape = partition->slices->cache.shape,
                     .is_observed = partition->model->observers,
                     .scratch = scratch};
}

OUT_OF_LINE static uint64_t serve_any(const Partition *partition, Scratch *scratch,
                                      const Request *request) {
    Journey journey = general_journey(partition, scratch);
    journey.request = request;
    take_hints(&journey);
    Slice *slice = &partition->slices[request->slice];
    return request->op == ACCESS_LOAD ? serve_or_merge(&journey, partition, slice)
                                      : serve(&journey, slice, request->op);
}

SPECIALISED uint64_t serve_usual(const Partition *partition, Scratch *scratch, L2Shape shape,
                                 const Request *request) {
    Journey journey = {partition->model, shape, .scratch = scratch, .request = request};
    Slice *slice = &partition->slices[request->slice];
    const CachePolicy policy = request->policy;
    if (LIKELY(!policy.l2_eviction && !policy.l2_prefetch_sectors && !policy.write_through)) {
        if (request->op == ACCESS_LOAD) return serve_or_merge(&journey, partition, slice);
        if (request->op == ACCESS_STORE) return serve(&journey, slice, ACCESS_STORE);
        if (carries_data(request->op)) return serve(&journey, slice, ACCESS_ATOMIC);
    }
    return serve_any(partition, scratch, request);
}

// How much farther than the nearest slice this one is from the cluster.
static inline uint64_t detour(const Model *model, const Slice *slice, unsigned cluster) {
    const uint32_t hash = (slice->number * MAX_GROUPS + cluster + 1) * 0x9e3779b9U;
    return hash * model->detour_cycles >> 32;
}

SPECIALISED void prefetch_lines(const void *start, size_t bytes) {
#pragma GCC unroll 8
    for (size_t offset = 0; offset < bytes; offset += HOST_CACHE_LINE)
        prefetch_line((const char *)start + offset);
}

// The writers come last, and only dirty lines have them.
SPECIALISED void prefetch_set(L2Ways ways, bool with_writers) {
    const size_t bytes = l2_set_bytes(ways.groups), writer_bytes = sizeof ways.set->groups->writers;
    prefetch_lines(ways.set, with_writers ? bytes : bytes - writer_bytes);
}

// Whether a request enters at its home is a toss-up, so this does not branch on it.
SPECIALISED void prefetch_sets(const Partition *partition, unsigned groups,
                               const Request *request) {
    const Slice *near = &partition->slices[request->slice],
                *home = &partition->slices[request->home];
    const L2Ways at_near = l2_ways_in(&near->cache, groups, request->set),
                 at_home = l2_ways_in(&home->cache, groups, request->set);
    if (request->op != ACCESS_LOAD) {
        prefetch_set(at_near, true);
        prefetch_set(at_home, true);
        if (!home->twin) return;
        const L2Ways copies = l2_ways_in(&home->twin->cache, groups, request->set);
        prefetch_line(copies.set);
        prefetch_line(copies.set->groups->tags);
        return;
    }
    if (partition->merged_reads) prefetch_line(merged_read_for(partition, request));
    if (home->cache.dirty_sectors) {
        prefetch_set(at_near, true);
        prefetch_set(at_home, true);
    } else {
        prefetch_set(at_near, false);
        prefetch_set(at_home, false);
    }
}

// The bytes that a line's partial sectors hold. The set itself should be cached by now.
SPECIALISED void prefetch_partial(const L2 *l2, unsigned groups, const Request *request) {
    const L2Ways ways = l2_ways_in(l2, groups, request->set);
    WayMask likely = l2_find(ways, request->physical);
    if (!likely) likely = l2->all_ways & ~ways.set->present;
    const unsigned way = likely ? lowest_bit(likely) : l2_oldest(ways, ORDER_USE, l2->all_ways);
    prefetch_line(l2_partial_bytes(l2, groups, request->set, way));
}

SPECIALISED void prefetch_bytes_written(const Partition *partition, unsigned groups,
                                        const Request *request) {
    if (request->op != ACCESS_STORE && !carries_data(request->op)) return;
    if (whole_sectors(request->bytes) == request->sectors) return;
    prefetch_partial(&partition->slices[request->home].cache, groups, request);
    if (!is_home(request))
        prefetch_partial(&partition->slices[request->slice].cache, groups, request);
}

static void prefetch_state(Partition *partition, size_t requests) {
    prefetch_bytes(partition->slices, partition->slice_count * sizeof(Slice));
    if (requests < REQUESTS_WORTH_ALL_BANKS) return;
    for (unsigned i = 0; i < partition->slice_count; i++) {
        const Slice *slice = &partition->slices[i];
        for (unsigned ahead = 0; ahead < 32; ahead += HOST_CACHE_LINE / sizeof *slice->fetches) {
            prefetch_line(slice_fetch(slice, slice->oldest_fetch + ahead));
            prefetch_line(slice_fetch(slice, slice->next_fetch + ahead));
        }
    }
    for (unsigned side = 0; side < partition->model->gpu->fabric.partitions; side++)
        controller_prefetch(&partition->controllers[side]);
}

SPECIALISED void serve_arrivals(Partition *partition, Worker *worker, L2Shape shape,
                                bool is_general) {
    const Model *model = partition->model;
    Request *const *next = worker->arrivals.items, *const *end = next + worker->arrivals.count;
    Scratch scratch;
    scratch.tally = &worker->tally;
    prefetch_state(partition, worker->arrivals.count);
    for (size_t i = 0; i < min_u64(worker->arrivals.count, SET_DISTANCE); i++)
        prefetch_sets(partition, shape.groups, next[i]);
    for (; next < end; next++) {
        if (end - next > SET_DISTANCE) prefetch_sets(partition, shape.groups, next[SET_DISTANCE]);
        if (end - next > BYTES_DISTANCE)
            prefetch_bytes_written(partition, shape.groups, next[BYTES_DISTANCE]);
        Request *request = *next;
        const uint64_t ready = is_general ? serve_any(partition, &scratch, request)
                                          : serve_usual(partition, &scratch, shape, request);
        request->answered = ready + model->crossbar_latency +
                            detour(model, &partition->slices[request->slice], request->cluster);
    }
}

SPECIALISED void copy_lines(Partition *partitions, Journey *journey, const Request *requests,
                            unsigned count) {
    for (const Request *request = requests; request < requests + count; request++) {
        const Slice *home = &partitions[request->partition].slices[request->home];
        prefetch_set(l2_ways_in(&home->cache, journey->shape.groups, request->set),
                     home->cache.dirty_sectors);
        if (home->twin)
            prefetch_set(l2_ways_in(&home->twin->cache, journey->shape.groups, request->set),
                         false);
    }
    for (journey->request = requests; journey->request < requests + count; journey->request++) {
        take_hints(journey);
        serve_copy(journey,
                   &partitions[journey->request->partition].slices[journey->request->home]);
    }
}

static void serve_general(Partition *partition, Worker *worker) {
    serve_arrivals(partition, worker, partition->slices->cache.shape, true);
}

static void copy_general(Partition *partitions, const Request *requests, unsigned count) {
    Scratch scratch;
    Journey journey = general_journey(partitions, &scratch);
    copy_lines(partitions, &journey, requests, count);
}

#define DEFINE_CODE(name)                                                                   \
    static void serve_##name##_sets(Partition *partition, Worker *worker) {                 \
        serve_arrivals(partition, worker, (L2Shape){1, &l2_policy_##name}, false);          \
    }                                                                                       \
    static void copy_##name##_sets(Partition *partitions, const Request *requests,          \
                                   unsigned count) {                                        \
        Scratch scratch;                                                                    \
        Journey journey = {partitions->model, {1, &l2_policy_##name}, .scratch = &scratch}; \
        copy_lines(partitions, &journey, requests, count);                                  \
    }
L2_POLICIES(DEFINE_CODE)

#define LIST_CODE(name) {serve_##name##_sets, copy_##name##_sets},
static const SliceCode by_policy[] = {L2_POLICIES(LIST_CODE)};

static const SliceCode general = {serve_general, copy_general};

const SliceBackEnd SIMD_NAME(slice_back_end) = {by_policy, &general};
