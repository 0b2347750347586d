#include <stdlib.h>

#include "gpu/keys.h"
#include "gpus.h"
#include "unit.h"

static char *text_of(const Gpu *gpu) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    gpu_write(gpu, stream);
    fclose(stream);
    return text;
}

TEST(every_built_in_gpu_survives_being_written) {
    size_t count = 0;
    for (const char *name; (name = gpu_builtin_name(count)); count++) {
        Error error;
        Gpu *gpu = test_gpu(name, "l2.ways = 8");
        assert_string_equal(gpu->chip.name, name);
        char *text = text_of(gpu);
        Gpu *again = gpu_parse(text, "saved.ini", NULL, 0, &error);
        assert_non_null(again);
        assert_memory_equal(gpu, again, offsetof(Gpu, sources));
        char *text_again = text_of(again);
        assert_string_equal(text, text_again);
        assert_contains(text, "ways = 8  ; assumed: set by --with");
        free(text);
        free(text_again);
        gpu_free(gpu);
        gpu_free(again);
    }
    assert_true(count >= 3);
}

TEST(files_as_people_save_them_mean_the_same) {
    static const char *const texts[] = {
        "base = rtx4090\n[l2]\nways = 8 ; measured: twice\n[dram]\nbytes = 12 GiB\n",
        ("\xef\xbb\xbf# mine\r\nBASE=RTX4090\r\n\r\n[ L2 ]\r\n\tWays\t=\t8\t# Measured, "
         "twice\r\n[DRAM]\r\n  bytes: 12gib"),
        "base = rtx4090\rl2.ways = 0x8;measured twice\rdram.bytes = 12288MiB\r",
        "base = rtx4090\nl2.ways = 8 ;\u00a0measured:\u00a0twice\ndram.bytes = 12 GiB\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Error error;
        Gpu *gpu = gpu_parse(texts[i], "my.ini", NULL, 0, &error);
        if (!gpu) {
            fail_msg("%s", error.message);
            return;
        }
        assert_int_equal(gpu->l2.ways, 8);
        assert_int_equal(gpu->dram.bytes, 12 * GIB);
        const GpuSource *source = &gpu->sources[gpu_key_find("l2.ways", &error) - gpu_keys];
        assert_int_equal(source->provenance, MEASURED);
        assert_string_equal(source->note, "twice");
        gpu_free(gpu);
    }
}

TEST(a_bad_description_is_refused_with_its_place) {
    static const struct {
        const char *text, *override, *message;
    } rows[] = {
        {"base = rtx4090\n[l2]\nways = 0", NULL, "my.ini:3: l2.ways must be from 1 to 32"},
        {"base = rtx4090\n[l2]\nwys = 8", NULL,
         "my.ini:3: unknown key 'l2.wys'; did you mean 'l2.ways'?"},
        {"base = rtx409", NULL, "my.ini:1: unknown GPU 'rtx409'; did you mean 'rtx4090'?"},
        {"base = rtx4090\n\n[l1]\nset_masks = 0x80 0x100", NULL,
         "my.ini:4: l1.set_masks must have one mask for each bit"},
        {"base = rtx4090\nl1.sets = 4\nl1.set_masks = 0x180 0x180", NULL,
         "my.ini:3: l1.set_masks must be independent"},
        {"base = rtx4090\nl2.ways = 8\nl2.ways = 4", NULL,
         "my.ini:3: l2.ways is set already, at my.ini:2"},
        {"base = rtx4090\ndram.bytes = 24 GB", NULL, "my.ini:2: dram.bytes must be a size"},
        {"base = rtx4090\nl2.interval = 1,5", NULL, "my.ini:2: l2.interval must be a number"},
        {"base = rtx4090\nnonsense", NULL, "my.ini:2: expected '[section]' or 'key = value'"},
        {"l2.ways = 8\nbase = rtx4090", NULL, "my.ini:2: base must come once"},
        {"format = 99", NULL, "my.ini:1: format '99'"},
        {"", NULL, "my.ini: chip.name is missing"},
        {"base = rtx4090", "l2.ways", "--with l2.ways: expected KEY=VALUE"},
        {"base = rtx4090", "l2.policy=mru", "--with l2.policy=mru: l2.policy must be lru or rrpv"},
        {"base = rtx4090", "l2.sets=512", "--with l2.sets=512: the ad102 set function needs 1024"},
        {"base = rtx4090", "l2.latency=100", "--with l2.latency=100: l2.latency must be at least"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Error error;
        assert_null(
            gpu_parse(rows[i].text, "my.ini", &rows[i].override, rows[i].override != NULL, &error));
        assert_contains(error.message, rows[i].message);
    }
}

TEST(loading_survives_failed_allocations) {
    Gpu *gpu = NULL;
    for (long count = 0; !gpu; count++) {
        Error error = {0};
        fail_allocation_after(count);
        gpu = gpu_load("l40s", NULL, 0, &error);
        fail_allocation_after(-1);
        assert_true(gpu || error.code == ERROR_NO_MEMORY);
    }
    gpu_free(gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_gpu_survives_being_written),
        cmocka_unit_test(files_as_people_save_them_mean_the_same),
        cmocka_unit_test(a_bad_description_is_refused_with_its_place),
        cmocka_unit_test(loading_survives_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
