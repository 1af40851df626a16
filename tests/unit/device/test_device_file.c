// Device files: the built-in ones, inheritance, saving, and what is wrong with a bad one.
#include "testing.h"

#include "device/device_file.h"
#include "support/file.h"

static Arena arena;
static Error error;

// A file with one group of measured figures.
static const char *file_with(const char *base, const char *values)
{
    return arena_format(&arena,
                        "{\"schema\": 1, \"name\": \"mine\", \"base\": %s, \"note\": 1, "
                        "\"figures\": [{\"origin\": \"measured\", \"source\": \"a probe\", "
                        "\"values\": {%s}}]}",
                        base, values);
}

TEST(every_built_in_device_has_its_name_and_a_source_for_each_figure)
{
    Strings names = device_names(&arena);
    ARRAY_EACH (name, &names) {
        const DeviceFile *file = device_file_load(&arena, *name, &error);
        assert_non_null(file);
        assert_string_equal(file->device.name, *name);
        for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++)
            if (file->device.has_model || field < DEVICE_FIELD_memory_bytes) // the first capacity
                assert_true(file->sources[field].origin && *file->sources[field].text);
    }
}

TEST(saving_and_loading_gives_the_same_figures)
{
    const DeviceFile *file = device_file_load(&arena, "RTX 3080", &error);
    const DeviceFile *again = device_file_parse(&arena, device_file_text(&arena, file), &error);
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++) {
        assert_true(device_field_get(&file->device, field) ==
                    device_field_get(&again->device, field));
        assert_int_equal(file->sources[field].origin, again->sources[field].origin);
        assert_string_equal(file->sources[field].text, again->sources[field].text);
    }
}

TEST(borrowed_figures_are_only_assumed)
{
    const DeviceFile *file =
        device_file_parse(&arena, file_with("\"h100\"", "\"sm_count\": 114"), &error);
    assert_int_equal(file->device.sm_count, 114);
    assert_int_equal(file->sources[DEVICE_FIELD_sm_count].origin, ORIGIN_MEASURED);
    assert_int_equal(file->device.architecture, 90);
    assert_int_equal(file->sources[DEVICE_FIELD_architecture].origin, ORIGIN_ASSUMED);
    assert_false(file->device.checked);
}

TEST(a_bad_file_is_refused_with_its_cause)
{
    const char *const cases[][2] = {
        {"{\n  oops", "device file:2:"},
        {"[]", "not a device file"},
        {"{\"schema\": 2}", "newer warplint"},
        {"{\"schema\": 1.0}", "`schema` must be a whole number"},
        {"{\"schema\": \"1\"}", "no quotes"},
        {"{\"schema\": 0}", "there is no schema 0"},
        {file_with("null", "\"sm_count\": 4"), "`architecture` is missing"},
        {file_with("\"k40\"", "\"dram_gbps\": 200"), "`memory_bytes` is missing"},
        {file_with("\"h10\"", ""), "unknown device `h10`"},
        {file_with("\"h100\"", "\"sm_cuont\": 4"), "did you mean `sm_count`"},
        {file_with("\"h100\"", "\"sm_count\": 0"), "positive"},
        {file_with("\"h100\"", "\"sm_count\": \"4\""), "positive"},
        {file_with("\"h100\"", "\"sm_count\": 1.5"), "whole"},
        {file_with("\"h100\"", "\"sm_count\": 1e12"), "at most"},
        {file_with("\"h100\"", "\"dram_gbps\": 1e-300"), "at least"},
        {file_with("\"h100\"", "\"dram_abruptness\": 65"), "at most 64"},
        {file_with("\"h100\"", "\"ramp_share\": 1.5"), "at most 1"},
        {file_with("\"h100\"", "\"constant_l1_bytes\": 3000"), "power of two"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(device_file_parse(&arena, cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(no_figure_may_be_negative_or_huge_and_only_two_may_be_zero)
{
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++) {
        const char *name = device_field_name(field), *values[] = {"-1", "1e16", "null", "0"};
        bool may_be_zero =
            field == DEVICE_FIELD_barriers_per_sm || field == DEVICE_FIELD_shared_bytes_reserved;
        for (size_t i = 0; i < COUNT_OF(values) - may_be_zero; i++) {
            const char *figure = arena_format(&arena, "\"%s\": %s", name, values[i]);
            assert_null(device_file_parse(&arena, file_with("\"h100\"", figure), &error));
            assert_contains(error.message, arena_format(&arena, "`%s` must be", name));
        }
    }
}

TEST(a_released_file_takes_the_figures_that_it_lacks_from_the_reference)
{
    const char *path = "tests/released/device.json";
    const char *text = file_read_text(&arena, path, DEVICE_FILE_LIMIT, &error);
    const DeviceFile *file = device_file_load(&arena, path, &error);
    const Device *reference = device_load(&arena, DEVICE_REFERENCE, &error);
    size_t lacking = 0;
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++) {
        if (strstr(text, arena_format(&arena, "\"%s\"", device_field_name(field))))
            continue;
        lacking++;
        assert_true(device_field_get(&file->device, field) == device_field_get(reference, field));
        assert_int_equal(file->sources[field].origin, ORIGIN_ASSUMED);
    }
    assert_true(lacking > 0);
}

TEST(an_old_card_serves_for_occupancy_only)
{
    assert_non_null(device_file_load(&arena, "Kepler", &error));
    assert_null(device_load(&arena, "kepler", &error));
    assert_contains(error.message, "warplint occupancy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_device_has_its_name_and_a_source_for_each_figure),
        cmocka_unit_test(saving_and_loading_gives_the_same_figures),
        cmocka_unit_test(borrowed_figures_are_only_assumed),
        cmocka_unit_test(a_bad_file_is_refused_with_its_cause),
        cmocka_unit_test(no_figure_may_be_negative_or_huge_and_only_two_may_be_zero),
        cmocka_unit_test(a_released_file_takes_the_figures_that_it_lacks_from_the_reference),
        cmocka_unit_test(an_old_card_serves_for_occupancy_only),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
