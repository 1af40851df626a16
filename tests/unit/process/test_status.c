// How warplint and the libraries in a program talk: settings go down, and a status comes back.
#include "testing.h"

#include "process/settings.h"
#include "process/status.h"
#include "support/file.h"
#include "support/temporary.h"

TEST(settings_go_down_and_a_status_comes_back)
{
    Arena arena = {0};
    Error error;
    RunSettings sent = {folder_make_temporary(&arena, &error), .kernel_pattern = "é =*",
                        .max_launches = 1ULL << 40, .fast = true},
                got;
    Strings variables = {0};
    settings_export(&arena, &sent, &variables);
    ARRAY_EACH (variable, &variables) {
        size_t name = strcspn(*variable, "=");
        setenv(arena_copy(&arena, *variable, name), *variable + name + 1, true);
    }
    assert_true(settings_import(&arena, &got, &error));
    assert_string_equal(got.kernel_pattern, sent.kernel_pattern);
    assert_true(got.max_launches == sent.max_launches && got.fast && !got.cold_caches &&
                !got.device);

    const char *profile;
    status_create(&arena, got.folder, &profile, &error)->launches = 5;
    status_create(&arena, got.folder, &profile, &error)->launches = 6;
    assert_true(file_write(profile, "", 0, &error));
    ProcessRecords records = status_collect(&arena, sent.folder);
    assert_int_equal(records.count, 2);
    assert_true(records.items[0].status.launches == 5 && !records.items[0].profile_path);
    assert_string_equal(records.items[1].profile_path, profile);

    setenv("WARPLINT_JOBS", "many", true);
    assert_false(settings_import(&arena, &got, &error));
    assert_contains(error.message, "WARPLINT_JOBS");
    folder_remove(sent.folder);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(settings_go_down_and_a_status_comes_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
