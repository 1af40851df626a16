// Device files: the built-in ones, inheritance, saving, and what is wrong with a bad one.
#include "../testing.h"

#include "device/device_file.h"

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
        for (DeviceField field = 0; field < DEVICE_FIELD_COUNT && file->device.has_model; field++)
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
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(device_file_parse(&arena, cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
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
        cmocka_unit_test(an_old_card_serves_for_occupancy_only),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
