// Metrics, limits, attribution and the layout of reports, on made-up counts.
#include <math.h>

#include "base/printable.h"
#include "profiles.h"
#include "report/advice/advice.h"
#include "report/figure.h"
#include "report/report.h"
#include "unit.h"

TEST(figures_read_well) {
    assert_string_equal(figure_count(999).text, "999");
    assert_string_equal(figure_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(figure_grouped(-123456.5, 2).text, "-123,456.50");
    assert_string_equal(figure_bytes(999).text, "999 B");
    assert_string_equal(figure_bytes(999960).text, "1.0 MB");
    assert_string_equal(figure_binary_bytes(72 * MIB).text, "72 MiB");
    assert_string_equal(figure_time(2600, 2600).text, "1.00 us");
    assert_string_equal(figure_time(3e6, 1000).text, "3.00 ms");
    assert_string_equal(figure_percent(0.001).text, "<1%");
    assert_string_equal(figure_rate(1, 0).text, "");
    assert_string_equal(figure_ratio(9, 2).text, "4.5");
    assert_string_equal(figure_dim3((Dim3){32, 8, 1}).text, "32x8");
}

TEST(text_is_made_printable) {
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x99\x82", "caf\xc3\xa9 \xf0\x9f\x99\x82"},
        {"a\tb", "a   b"},
        {"\x1b[0m\n", "\uFFFD[0m\uFFFD"},
        {"\xc2\x9b", "\uFFFD\uFFFD"},
        {"\xc0\xaf \xed\xa0\x80 \xe2\x82", "\uFFFD\uFFFD \uFFFD\uFFFD\uFFFD \uFFFD\uFFFD"},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(printable_string(&arena, cases[i][0]), cases[i][1]);
    arena_free(&arena);
}

static void check_table(bool (*print)(Table *, FILE *), const char *expected) {
    Table table = {.align = "lrRl"};
    table_add(&table, "Name", "N", "Unused", "Text");
    table_add(&table, "caf\xc3\xa9s", "100", "", "a|<b> *c* \"d_e\"");
    Capture capture;
    assert_true(print(&table, capture_begin(&capture)));
    assert_string_equal(capture_end(&capture), expected);
    free(capture.text);
}

TEST(tables_keep_text_as_text) {
    check_table(table_print, "Name     N  Text\ncaf\xc3\xa9s  100  a|<b> *c* \"d_e\"\n");
    check_table(table_print_markdown,
                "| Name | N | Text |\n|---|--:|---|\n| caf\xc3\xa9s | 100 | a\\|&#60;b&#62; "
                "\\*c\\* \"d_e\" |\n");
    check_table(table_print_csv,
                "\"Name\",\"N\",\"Unused\",\"Text\"\n\"caf\xc3\xa9s\",\"100\",\"\",\"a|<b> *c* "
                "\"\"d_e\"\"\"\n");
}

TEST(metrics_have_the_meanings_of_ncu) {
    LaunchCounts counts = sample_counts();
    counts.totals[COUNT_L2_FABRIC_SECTORS] = 1500;
    counts.totals[COUNT_L2_FABRIC_HITS] = 800;
    Profile profile = profile_of(counts);
    double values[MOST_METRICS];
    const ProfileLaunch launch = profile_launch(&profile, 0);
    metrics_compute(&profile, &launch, values);
    static const struct {
        const char *name;
        double value;
    } expected[] = {
        {"gpu__time_duration.sum", 5000},
        {"l1tex__t_sector_hit_rate.pct", 2.78},
        {"lts__t_sectors.sum", 5000},
        {"lts__t_sector_hit_rate.pct", 80},
        {"dram__bytes_write.sum", 86400},
        {"launch__thread_count", 3200},
        {"dram__throughput.avg.pct_of_peak_sustained_elapsed", 81},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_true(values[metric_find(expected[i].name)] == expected[i].value);
    profile_free(&profile);
}

TEST(metrics_are_chosen_by_name_stem_or_expression) {
    MetricList list = {0};
    Error error;
    assert_true(metrics_choose(
        &list, "DRAM__BYTES_READ.SUM, time,gpu__time_duration,regex:^dram__sectors_", &error));
    assert_int_equal(list.count, 4);
    assert_string_equal(metrics[list.items[0]].name, "dram__bytes_read.sum");
    assert_int_equal(list.items[1], METRIC_TIME);
    assert_false(metrics_choose(&list, "dram__byte_read.sum", &error));
    assert_contains(error.message, "did you mean 'dram__bytes_read.sum'");
}

TEST(the_limit_is_a_station_one_unit_latency_or_overhead) {
    static const struct {
        StationLoad dram;
        uint64_t overhead, other_stalls;
        LimitKind kind;
        const char *text;
    } cases[] = {
        {{2, 16200, 8100}, 1000, 0, LIMIT_STATION, "DRAM channels, busy 90%"},
        {{12, 9000, 8100}, 1000, 0, LIMIT_ONE_UNIT, "one of 12 is busy 90%"},
        {{2, 1800, 900}, 1000, 0, LIMIT_MEMORY_LATENCY, "25 of 48 warps"},
        {{2, 1800, 900}, 1000, 50000, LIMIT_OTHER_LATENCY, "instruction latency"},
        {{2, 1800, 900}, 9000, 0, LIMIT_OVERHEAD, "90% of the time"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LaunchCounts counts = sample_counts();
        counts.stations[STATION_DRAM] = cases[i].dram;
        counts.overhead_cycles = cases[i].overhead;
        counts.rows.items[SITE_ADD].counts[COUNT_STALL_CYCLES] += cases[i].other_stalls;
        Profile profile = profile_of(counts);
        Limit limit;
        const ProfileLaunch launch = profile_launch(&profile, 0);
        limit_find(&profile, profile.kernels.items, &launch, &limit);
        assert_int_equal(limit.kind, cases[i].kind);
        assert_contains(limit.text, cases[i].text);
        profile_free(&profile);
    }
}

TEST(the_time_is_split_among_lines_by_their_work_and_their_stalls) {
    Profile profile = profile_of(sample_counts());
    Summary summary;
    assert_true(summary_build(&summary, &profile, 0));
    const LineCharge *lines = summary.lines.items;
    // Warps run 90% of the time and DRAM works 90% of that, 90% of it for the store.
    assert_string_equal(line_name(&summary, &lines[0]).text, "scale.cu:2");
    assert_true(fabs(lines[0].charge.cost - 0.729) < 1e-9);
    assert_true(fabs(lines[1].charge.cost - (0.081 + 0.081)) < 1e-9);
    assert_string_equal(line_name(&summary, &lines[3]).text, "PTX line 23");
    assert_int_equal(summary.buffers[2].dirtied.own_sectors, 2700);

    Advice advice;
    assert_true(advice_for(&summary, &advice));
    assert_int_equal(advice.count, 1);
    assert_int_equal(advice.findings[0].kind, FINDING_UNCOALESCED);
    assert_ptr_equal(advice.findings[0].line, &lines[0]);
    assert_contains(advice.findings[0].evidence, "to out touches 32 sectors where 4 would do");
    summary_free(&summary);
    profile_free(&profile);
}

TEST(code_from_the_toolkit_belongs_to_its_caller) {
    const SourcePlace user = {"/home/a/k.cu", 9, NULL};
    const SourcePlace header = {"/usr/local/cuda/bin/../targets/x86_64-linux/include/cuda_fp16.hpp",
                                5, &user};
    const SourcePlace nowhere = {"/home/a/k.cu", 0, &header};
    assert_ptr_equal(site_place(&(Site){.place = &nowhere}), &user);
    const SourcePlace fetched = {"/w/.tools/cuda-wheels/nvidia/cu13/include/cuda_fp16.hpp", 5,
                                 &user};
    assert_ptr_equal(site_place(&(Site){.place = &fetched}), &user);
    const SourcePlace library = {header.file, 5, NULL};
    assert_ptr_equal(site_place(&(Site){.place = &library}), &library);
}

TEST(a_report_survives_any_failed_allocation) {
    Profile profile = profile_of(sample_counts());
    bool printed = false;
    for (long allowed = 0; !printed; allowed++) {
        Capture capture;
        Error error;
        fail_allocation_after(allowed);
        printed = report_text(&profile, &(TextOptions){.with_source = true},
                              capture_begin(&capture), &error);
        fail_allocation_after(-1);
        capture_end(&capture);
        assert_true(printed ? strstr(capture.text, "7+") != NULL : error.code == ERROR_NO_MEMORY);
        free(capture.text);
    }
    profile_free(&profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(text_is_made_printable),
        cmocka_unit_test(tables_keep_text_as_text),
        cmocka_unit_test(metrics_have_the_meanings_of_ncu),
        cmocka_unit_test(metrics_are_chosen_by_name_stem_or_expression),
        cmocka_unit_test(the_limit_is_a_station_one_unit_latency_or_overhead),
        cmocka_unit_test(the_time_is_split_among_lines_by_their_work_and_their_stalls),
        cmocka_unit_test(code_from_the_toolkit_belongs_to_its_caller),
        cmocka_unit_test(a_report_survives_any_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
