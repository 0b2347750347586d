#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "unit.h"

TEST(map_agrees_with_an_array) {
    enum { KEYS = 300 };
    uint64_t expected[KEYS] = {0}, seed = 1;
    Map map = {0};
    for (uint64_t round = 1; round <= 20000; round++) {
        const uint64_t key = random_next(&seed) % KEYS, probe = random_next(&seed) % KEYS;
        expected[key] = random_next(&seed) % 2 ? round : 0;
        if (expected[key])
            *map_insert(&map, key) = round;
        else
            map_remove(&map, key);
        const uint64_t *found = map_find(&map, probe);
        assert_int_equal(found ? *found : 0, expected[probe]);
    }
    map_free(&map);
}

TEST(names_are_compared_by_length_and_bytes) {
    const char *letters = "abcdefghijklmnopqrstuvwxyz";
    NameMap map = {0};
    for (size_t length = 1; length <= 26; length++)
        *name_map_insert(&map, letters, length) = length;
    assert_int_equal(*name_map_find(&map, "abc", 3), 3);
    assert_null(name_map_find(&map, "abd", 3));
    name_map_free(&map);
}

TEST(containers_survive_failed_allocations) {
    VEC(int) numbers = {0};
    Arena arena = {0};
    Map map = {0};
    assert_true(vec_push(&numbers, 7));
    fail_allocation_after(0);
    assert_false(vec_reserve(&numbers, 1000));
    assert_null(arena_format(&arena, "%d", 1));
    assert_null(map_insert(&map, 1));
    fail_allocation_after(-1);
    assert_int_equal(vec_last(&numbers), 7);
    assert_string_equal(arena_format(&arena, "%s %d", "way", 3), "way 3");
    vec_free(&numbers);
    arena_free(&arena);
}

TEST(sizes_are_read_as_people_write_them) {
    static const struct {
        const char *text;
        uint64_t bytes;  // 0 if it is refused.
    } rows[] = {{"72MiB", 72 * MIB}, {"72 mib", 72 * MIB},
                {"1.5 KiB", 1536},   {"0x80", 128},
                {"72 MB", 0},        {"-1", 0},
                {"0.3", 0},          {"", 0}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint64_t bytes = 0;
        assert_int_equal(text_to_bytes(rows[i].text, &bytes), rows[i].bytes != 0);
        assert_int_equal(bytes, rows[i].bytes);
    }
}

TEST(the_nearest_name_is_suggested) {
    Suggestion suggestion = {.typed = "L2.wys"};
    suggestion_consider(&suggestion, "l1.ways");
    suggestion_consider(&suggestion, "l2.ways");
    suggestion_consider(&suggestion, "l2.sets");
    assert_string_equal(suggestion.nearest, "l2.ways");
}

TEST(an_endless_file_is_refused_by_name) {
    Error error;
    size_t size = 0;
    assert_null(file_read("/dev/zero", 1000, &size, &error));
    assert_string_equal(error.message, "/dev/zero: longer than the limit of 1000 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(names_are_compared_by_length_and_bytes),
        cmocka_unit_test(containers_survive_failed_allocations),
        cmocka_unit_test(sizes_are_read_as_people_write_them),
        cmocka_unit_test(the_nearest_name_is_suggested),
        cmocka_unit_test(an_endless_file_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
