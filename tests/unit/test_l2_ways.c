// The searches over a set's ways, in both widths, against plain loops.
#include "path/l2.h"
#include "unit.h"

enum { ROUNDS = 2000 };

typedef struct Storage {
    _Alignas(HOST_CACHE_LINE) L2Set set;
    uint8_t arrays[L2_MAX_WAYS * L2_WAY_BYTES];
} Storage;

static WayMask random_mask(unsigned lanes, uint64_t *seed) {
    const uint64_t bits = random_next(seed);
    return (WayMask)(bits & bits >> 32 & low_mask(lanes)) | 1U << random_next(seed) % lanes;
}

static L2Ways random_ways(Storage *storage, uint64_t *seed) {
    const unsigned lanes = random_next(seed) % 2 ? L2_NARROW_LANES : L2_MAX_WAYS;
    const L2Ways ways = l2_ways_of((L2Set *)storage, lanes);
    *ways.set = (L2Set){.dirty = random_mask(lanes, seed)};
    const uint64_t bits = random_next(seed);
    for (unsigned way = 0; way < lanes; way++) {
        ways.tags[way] = (uint32_t)(bits >> 32) + way * 0x8000;
        ways.tickets[way] = (uint16_t)(bits + random_next(seed) % 64);
        ways.used[way] = (uint8_t)((bits % 1000 + way * 38) % UINT8_MAX);
        ways.filled[way] = (uint8_t)random_next(seed);
        ways.written[way] = (uint8_t)random_next(seed);
        ways.set->pending |= (WayMask)(l2_sectors(ways, way).pending != 0) << way;
    }
    return ways;
}

TEST(each_line_is_found_in_its_way_alone) {
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        Storage storage;
        const L2Ways ways = random_ways(&storage, &seed);
        const unsigned way = round % ways.lanes;
        assert_int_equal(l2_find(ways, l2_line_of(ways.tags[way])), 1U << way);
        assert_int_equal(l2_find(ways, l2_line_of(ways.tags[way] + 1)), 0);
    }
}

TEST(the_oldest_has_the_lowest_stamp_before_and_after_restamping) {
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        Storage storage;
        const L2Ways ways = random_ways(&storage, &seed);
        const WayMask among = random_mask(ways.lanes, &seed);
        const unsigned oldest = l2_oldest(ways.used, ways.lanes, among);
        assert_true(among >> oldest & 1);
        FOR_EACH_BIT (way, among) assert_true(ways.used[oldest] <= ways.used[way]);
        const uint8_t next = l2_restamp(ways.used, ways.lanes);
        assert_int_equal(l2_oldest(ways.used, ways.lanes, among), oldest);
        for (unsigned way = 0; way < ways.lanes; way++) assert_true(ways.used[way] < next);
    }
}

TEST(only_fetches_outside_the_range_of_tickets_end) {
    static const uint16_t counts[] = {0, 1, 20, 300, 32768};
    for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
        Storage storage;
        const L2Ways ways = random_ways(&storage, &seed);
        Storage copy = storage;
        const L2Ways before = l2_ways_of((L2Set *)&copy, ways.lanes);
        const uint16_t first = ways.tickets[0], count = counts[round % COUNT_OF(counts)];
        l2_fill(ways, first, count);
        for (unsigned way = 0; way < ways.lanes; way++) {
            const L2Sectors was = l2_sectors(before, way), is = l2_sectors(ways, way);
            const unsigned ended = (uint16_t)(ways.tickets[way] - first) < count ? 0 : was.pending;
            assert_true(is.valid == (was.valid | ended) && is.pending == (was.pending & ~ended) &&
                        is.dirty == was.dirty && is.partial == (was.partial & ~ended));
            assert_int_equal(ways.set->pending >> way & 1, is.pending != 0);
            assert_int_equal(l2_dirty_and_partial(ways) >> way & 1,
                             is.partial && ways.set->dirty >> way & 1);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_line_is_found_in_its_way_alone),
        cmocka_unit_test(the_oldest_has_the_lowest_stamp_before_and_after_restamping),
        cmocka_unit_test(only_fetches_outside_the_range_of_tickets_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
