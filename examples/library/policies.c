// Compares L2 policies on a table that is read again and again while a stream passes through.
#include <stdio.h>
#include <stdlib.h>
#include <waystation.h>

enum { LINE = 128, LINES_A_WARP = 32, ROUNDS = 6, TAG_TABLE = 1, TAG_STREAM = 2 };
enum { TABLE_BYTES = 2 << 20, STREAM_BYTES = 3 << 20 };

static WsError error;

static void check(bool ok) {
    if (ok) return;
    fprintf(stderr, "policies: %s\n", error.message);
    exit(EXIT_FAILURE);
}

static void read_range(WsSimulator *gpu, uint64_t start, uint64_t bytes, uint32_t tag) {
    for (uint32_t line = 0; line < bytes / LINE; line++) {
        const WsWarp warp = {.block = line / LINES_A_WARP};
        const WsAccess load = {
            .flags = WS_BYPASS_L1, .base = start + (uint64_t)line * LINE, .stride = 4, .tag = tag};
        check(ws_access(gpu, warp, &load, &error));
    }
    check(ws_run(gpu, NULL, &error));
}

static void count_misses(void *misses, const WsEvent *event) {
    if (event->station == WS_AT_L2 && event->tag == TAG_TABLE && event->fetched_sectors)
        ++*(unsigned long *)misses;
}

static void try_policy(const char *policy) {
    // An L2 of 4.5 MiB keeps the example short.
    const char *overrides[] = {policy, "l2.set_function=hashed", "l2.sets=64", NULL};
    WsSimulator *gpu = ws_create(&(WsOptions){.gpu = "rtx4090", .overrides = overrides}, &error);
    check(gpu != NULL);

    unsigned long misses = 0;
    double hit_rate = 0;
    ws_observe(gpu, count_misses, &misses);
    read_range(gpu, 0, TABLE_BYTES, TAG_TABLE);
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        read_range(gpu, 0, TABLE_BYTES, TAG_TABLE);
        check(ws_metric(gpu, "lts__t_sector_hit_rate.pct", &hit_rate, &error));
        read_range(gpu, round << 30, STREAM_BYTES, TAG_STREAM);
    }
    printf("%-15s %6lu of the table's lines missed; its last round hit %.1f%%\n", policy, misses,
           hit_rate);
    ws_destroy(gpu);
}

int main(void) {
    try_policy("l2.policy=rrpv");
    try_policy("l2.policy=lru");
    return 0;
}
