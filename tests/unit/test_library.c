// libwaystation, through its public header alone.
#include <pthread.h>

#include "unit.h"
#include "waystation.h"

#define LOAD_SECTORS "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
#define LOAD_HITS "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum"
#define CYCLES "sm__cycles_elapsed.max"

#define OK(call)                                    \
    do {                                            \
        if (!(call)) fail_msg("%s", error.message); \
    } while (0)

static const WsWarp first_warp = {0};

static WsSimulator *create(const char *gpu, unsigned threads) {
    WsError error;
    WsSimulator *simulator = ws_create(&(WsOptions){.gpu = gpu, .threads = threads}, &error);
    OK(simulator);
    return simulator;
}

static uint64_t metric(const WsSimulator *simulator, const char *name) {
    WsError error;
    double value = 0;
    OK(ws_metric(simulator, name, &value, &error));
    return (uint64_t)value;
}

static void run_one(WsSimulator *simulator, WsAccess access) {
    WsError error;
    OK(ws_access(simulator, first_warp, &access, &error) && ws_run(simulator, NULL, &error));
}

// Gives its cycles, or 0 on failure.
static uint64_t run_mixture(WsSimulator *simulator, unsigned count, WsError *error) {
    uint64_t random = 7;
    for (unsigned i = 0; i < count; i++) {
        const WsWarp warp = {3 * (uint32_t)(random_next(&random) % 40), i % 4};
        const WsAccess access = {.op = (WsOp)(i % 3),
                                 .base = random_next(&random) % (64 * MIB) & ~(uint64_t)127,
                                 .stride = 4 << i % 4,
                                 .tag = i % 5};
        if (!ws_access(simulator, warp, &access, error) ||
            !ws_compute(simulator, warp, i % 7, error))
            return 0;
    }
    double cycles = 0;
    return ws_run(simulator, NULL, error) && ws_metric(simulator, CYCLES, &cycles, error)
               ? (uint64_t)cycles
               : 0;
}

TEST(accesses_touch_the_sectors_that_they_cover) {
    static const uint64_t listed[32] = {[0] = 0, [5] = 4, [31] = 4096};
    static const struct {
        WsAccess access;
        uint64_t sectors;
    } rows[] = {
        {{.base = 4096, .stride = 4}, 4},
        {{.base = 4100, .stride = 4}, 5},
        {{.base = 4096, .stride = 0}, 1},
        {{.base = 8192, .stride = -128}, 32},
        {{.base = 4096, .stride = 16, .width = 16}, 16},
        {{.base = 4096, .stride = 32, .lanes = 0x7}, 3},
        {{.addresses = listed, .lanes = 0x80000021}, 2},
    };
    WsSimulator *simulator = create(NULL, 0);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ws_flush(simulator);
        run_one(simulator, rows[i].access);
        assert_int_equal(metric(simulator, LOAD_SECTORS), rows[i].sectors);
        assert_int_equal(metric(simulator, "dram__bytes_read.sum"), 32 * rows[i].sectors);
    }
    ws_destroy(simulator);
}

TEST(l2_keeps_lines_until_a_flush) {
    WsError error;
    WsSimulator *simulator = create(NULL, 0);
    OK(ws_copy_in(simulator, 0, 128, &error));
    run_one(simulator, (WsAccess){.stride = 8, .width = 8});
    assert_int_equal(metric(simulator, "dram__bytes_read.sum"), 128);
    run_one(simulator, (WsAccess){.stride = 8, .width = 8});
    assert_int_equal(metric(simulator, "dram__bytes_read.sum"), 0);
    ws_flush(simulator);
    run_one(simulator, (WsAccess){.stride = 8, .width = 8});
    assert_int_equal(metric(simulator, "dram__bytes_read.sum"), 256);
    ws_destroy(simulator);
}

TEST(a_wide_fence_empties_l1) {
    WsError error;
    WsSimulator *simulator = create(NULL, 0);
    const WsAccess load = {.stride = 4};
    for (WsScope scope = WS_SCOPE_BLOCK; scope <= WS_SCOPE_SYSTEM; scope++) {
        OK(ws_access(simulator, first_warp, &load, &error) &&
           ws_fence(simulator, first_warp, scope, &error));
        run_one(simulator, load);
        assert_int_equal(metric(simulator, LOAD_HITS), scope == WS_SCOPE_BLOCK ? 4 : 0);
    }
    ws_destroy(simulator);
}

// Two warps each load once. The second waits for the first only at a barrier.
static uint64_t time_two_loads(WsSimulator *simulator, bool with_barrier) {
    WsError error;
    const WsWarp second_warp = {0, 1};
    ws_flush(simulator);
    OK(ws_access(simulator, first_warp, &(WsAccess){.base = 0}, &error) &&
       ws_wait(simulator, first_warp, &error));
    if (with_barrier)
        OK(ws_barrier(simulator, first_warp, &error) && ws_barrier(simulator, second_warp, &error));
    OK(ws_access(simulator, second_warp, &(WsAccess){.base = 4096}, &error) &&
       ws_run(simulator, NULL, &error));
    return metric(simulator, CYCLES);
}

TEST(a_barrier_orders_warps) {
    WsSimulator *simulator = create(NULL, 0);
    assert_true(time_two_loads(simulator, true) > time_two_loads(simulator, false) + 250);
    ws_destroy(simulator);
}

typedef struct Seen {
    WsEvent latest[WS_AT_COMPLETE + 1];
    uint64_t sectors[WS_AT_COMPLETE + 1];
} Seen;

static void remember(void *context, const WsEvent *event) {
    Seen *seen = context;
    seen->latest[event->station] = *event;
    seen->sectors[event->station] += bit_count(event->sectors);
}

static void check_journey(WsSimulator *simulator, uint64_t address) {
    WsError error;
    WsLocation place = {0}, again = {0};
    Seen seen = {0};
    ws_observe(simulator, remember, &seen);
    OK(ws_locate(simulator, address, &place, &error) &&
       ws_locate_physical(simulator, place.physical, &again, &error) &&
       ws_access(simulator, (WsWarp){9, 2}, &(WsAccess){.base = address, .tag = 77}, &error) &&
       ws_run(simulator, NULL, &error));
    const WsEvent *issue = &seen.latest[WS_AT_ISSUE], *l2 = &seen.latest[WS_AT_L2];
    const WsEvent *dram = &seen.latest[WS_AT_DRAM_READ];
    assert_true(issue->warp.block == 9 && issue->warp.index == 2);
    assert_true(dram->id == issue->id && dram->tag == 77);
    assert_int_equal(seen.latest[WS_AT_L1].set, place.l1_set);
    assert_int_equal(l2->physical, place.physical);
    assert_true(l2->slice == place.slice && l2->set == place.l2_set && again.slice == place.slice);
    assert_int_equal(dram->controller, place.controller);
    assert_true(dram->channel == place.channel && dram->bank == place.bank &&
                dram->row == place.row);
    assert_true(issue->start < dram->done && dram->done < seen.latest[WS_AT_COMPLETE].done);
}

TEST(a_load_goes_where_locate_says) {
    uint64_t random = 1;
    for (size_t gpu = 0; ws_gpu_name(gpu); gpu++) {
        WsSimulator *simulator = create(ws_gpu_name(gpu), 0);
        for (unsigned i = 0; i < 20; i++)
            check_journey(simulator, random_next(&random) % (1024 * GIB) & ~(uint64_t)127);
        ws_destroy(simulator);
    }
}

TEST(events_add_up_to_the_metrics_and_change_nothing) {
    WsError error;
    Seen seen = {0};
    WsSimulator *observed = create(NULL, 0), *plain = create(NULL, 0);
    ws_observe(observed, remember, &seen);
    OK(run_mixture(observed, 1000, &error) && run_mixture(plain, 1000, &error));
    for (size_t i = 0; ws_metric_name(i); i++)
        assert_int_equal(metric(observed, ws_metric_name(i)), metric(plain, ws_metric_name(i)));
    assert_int_equal(32 * seen.sectors[WS_AT_DRAM_READ], metric(plain, "dram__bytes_read.sum"));
    ws_flush(observed);
    assert_true(seen.sectors[WS_AT_WRITE_BACK] > 0);

    ws_observe(observed, NULL, NULL);
    const uint64_t before = seen.sectors[WS_AT_L1];
    run_one(observed, (WsAccess){0});
    assert_int_equal(seen.sectors[WS_AT_L1], before);
    ws_destroy(observed);
    ws_destroy(plain);
}

typedef struct Job {
    WsOptions options;
    uint64_t cycles;
} Job;

static void *run_job(void *context) {
    Job *job = context;
    WsSimulator *simulator = ws_create(&job->options, NULL);
    job->cycles = simulator ? run_mixture(simulator, 1000, NULL) : 0;
    ws_destroy(simulator);
    return NULL;
}

TEST(simulators_run_side_by_side) {
    Job jobs[] = {{.options = {.gpu = "rtx4090"}},
                  {.options = {.gpu = "h100"}},
                  {.options = {.gpu = "rtx4090", .threads = 2}}};
    pthread_t threads[COUNT_OF(jobs)];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        Job alone = {.options = {.gpu = jobs[i].options.gpu}};
        run_job(&alone);
        assert_true(alone.cycles > 0);
        assert_int_equal(jobs[i].cycles, alone.cycles);
    }
}

static void assert_refused(bool ok, const WsError *error, const char *cause) {
    assert_false(ok);
    assert_int_equal(error->code, WS_ERROR_INPUT);
    assert_contains(error->message, cause);
}

TEST(mistakes_are_values_and_leave_it_usable) {
    static const struct {
        WsAccess access;
        const char *cause;
    } rows[] = {
        {{.base = 2}, "not a multiple of the width"},
        {{.width = 3}, "power of two"},
        {{.width = 256}, "out of range"},
        {{.op = 9}, "out of range"},
        {{.stride = -4}, "limit of 2^50"},
        {{.op = WS_STORE, .space = WS_CONSTANT}, "no such access"},
        {{.space = WS_SHARED, .base = 1 << 24}, "too large"},
    };
    WsError e;
    WsLocation place;
    double value;
    const char *overrides[] = {"l2.wayz=8", NULL};
    assert_refused(ws_create(&(WsOptions){.gpu = "h10"}, &e), &e, "h100");
    assert_refused(ws_create(&(WsOptions){.overrides = overrides}, &e), &e, "l2.ways");
    WsSimulator *simulator = create(NULL, 0);
    assert_refused(ws_metric(simulator, CYCLES, &value, &e), &e, "no launch");
    assert_refused(ws_run(simulator, &(WsLaunch){.shared_bytes = 1 << 20}, &e), &e, "does not fit");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_refused(ws_access(simulator, first_warp, &rows[i].access, &e), &e, rows[i].cause);
    assert_refused(ws_barrier(simulator, (WsWarp){0, 32}, &e), &e, "no warp 32");
    assert_refused(ws_fence(simulator, first_warp, 3, &e), &e, "out of range");
    assert_refused(ws_locate(simulator, UINT64_MAX, &place, &e), &e, "limit");
    assert_refused(ws_locate_physical(simulator, 24 * GIB, &place, &e), &e, "past the end");
    assert_refused(ws_metric(simulator, "dram__bytes_red.sum", &value, &e), &e, "bytes_read");
    assert_false(ws_copy_in(simulator, 0, 25 * GIB, NULL));
    run_one(simulator, (WsAccess){.stride = 4});
    assert_int_equal(metric(simulator, LOAD_SECTORS), 4);
    ws_destroy(simulator);
}

TEST(running_out_of_memory_is_an_error) {
    const char *overrides[] = {"sm.count=2", "sm.clusters=1", NULL};
    bool finished = false;
    for (long allowed = 0; !finished; allowed += 1 + allowed / 16) {
        WsError error = {0};
        fail_allocation_after(allowed);
        WsSimulator *simulator = ws_create(&(WsOptions){.overrides = overrides}, &error);
        finished = simulator && run_mixture(simulator, 20, &error);
        fail_allocation_after(-1);
        if (!finished) assert_contains(error.message, "out of memory");
        if (!finished) assert_int_equal(error.code, WS_ERROR_NO_MEMORY);
        ws_destroy(simulator);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_touch_the_sectors_that_they_cover),
        cmocka_unit_test(l2_keeps_lines_until_a_flush),
        cmocka_unit_test(a_wide_fence_empties_l1),
        cmocka_unit_test(a_barrier_orders_warps),
        cmocka_unit_test(a_load_goes_where_locate_says),
        cmocka_unit_test(events_add_up_to_the_metrics_and_change_nothing),
        cmocka_unit_test(simulators_run_side_by_side),
        cmocka_unit_test(mistakes_are_values_and_leave_it_usable),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
