// Arenas, arrays, maps, text, files and the parallel loop.
#include "testing.h"

#include "support/file.h"
#include "support/map.h"
#include "support/parallel.h"
#include "support/temporary.h"
#include "support/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(arrays_and_maps_keep_what_was_added)
{
    Arena arena = {0};
    ARRAY(uint64_t) keys = {0};
    Map map = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++)
        ARRAY_PUSH(&arena, &keys, test_random(&seed));
    ARRAY_EACH (key, &keys)
        *map_slot(&arena, &map, key, sizeof *key) = key;
    seed = 1;
    for (size_t i = 0; i < keys.count; i++) {
        uint64_t key = test_random(&seed);
        assert_ptr_equal(map_find(&map, &key, sizeof key), &keys.items[i]);
    }
    assert_null(map_get(&map, "absent"));
    arena_free(&arena);
}

TEST(allocations_are_zeroed_and_aligned)
{
    Arena arena = {0};
    for (size_t size = 1; size < 100000; size = size * 3 + 1) {
        char *bytes = arena_allocate(&arena, size, 1, 64);
        assert_int_equal((uintptr_t)bytes % 64, 0);
        assert_int_equal(bytes[0] | bytes[size - 1], 0);
        memset(bytes, 0xff, size);
    }
    arena_free(&arena);
}

TEST(figures_read_well)
{
    Arena arena = {0};
    assert_string_equal(text_count(&arena, 16007216), "16,007,216");
    assert_string_equal(text_bytes(&arena, 1536 * 1024), "1.5 MiB");
    assert_string_equal(text_time(&arena, 86.2), "86 us");
    assert_string_equal(text_time(&arena, 999.9), "1.0 ms");
    assert_string_equal(text_time(&arena, -1e12), "-1000000000000 us");
    assert_string_equal(text_plural(&arena, 1, "pass", "passes"), "1 pass");
    arena_free(&arena);
}

TEST(only_near_names_are_suggested)
{
    const char *names[] = {"run", "report", "occupancy"};
    assert_string_equal(text_closest("reprot", names, 3), "report");
    assert_string_equal(text_closest("occ", names, 3), "occupancy");
    assert_null(text_closest("banana", names, 3));
}

TEST(files_keep_their_mode_and_links_and_respect_limits)
{
    Arena arena = {0};
    Error error;
    const char *folder = folder_make_temporary(&arena, &error);
    const char *path = path_join(&arena, folder, "caf\xc3\xa9 a.txt");
    const char *link = path_join(&arena, folder, "link");
    assert_true(file_write(path, "old", 3, &error));
    assert_int_equal(chmod(path, 0750) | symlink(path, link), 0);
    assert_true(file_write(link, "\xef\xbb\xbfnew\r\n", 8, &error));
    assert_string_equal(file_read_text(&arena, path, 100, &error), "new\r\n");
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0750);
    assert_null(file_read_text(&arena, path, 4, &error));
    assert_contains(error.message, "limit");
    assert_null(file_read_text(&arena, folder, 1 << 20, &error));
    assert_contains(error.message, "directory");
    folder_remove(folder);
    assert_false(file_exists(folder));
    arena_free(&arena);
}

TEST(a_file_named_by_its_descriptor_is_appended_to)
{
    Arena arena = {0};
    Error error;
    const char *folder = folder_make_temporary(&arena, &error);
    const char *path = path_join(&arena, folder, "log");
    assert_true(file_write(path, "a", 1, &error));
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    assert_true(file_write(arena_format(&arena, "/dev/fd/%d", file), "b", 1, &error));
    assert_true(file_write(arena_format(&arena, "/proc/self/fd/%d", file), "c", 1, &error));
    close(file);
    assert_string_equal(file_read_text(&arena, path, 100, &error), "abc");
    folder_remove(folder);
    arena_free(&arena);
}

static void count_visit(void *visits, size_t index)
{
    ((unsigned *)visits)[index]++;
}

TEST(a_parallel_loop_does_each_task_once)
{
    enum { TASKS = 100 };
    const size_t jobs[] = {0, 1, 3, 1000};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        unsigned visits[TASKS + 1] = {0};
        parallel_for(TASKS, jobs[i], count_visit, visits);
        for (size_t task = 0; task <= TASKS; task++)
            assert_int_equal(visits[task], task < TASKS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_and_maps_keep_what_was_added),
        cmocka_unit_test(allocations_are_zeroed_and_aligned),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(only_near_names_are_suggested),
        cmocka_unit_test(files_keep_their_mode_and_links_and_respect_limits),
        cmocka_unit_test(a_file_named_by_its_descriptor_is_appended_to),
        cmocka_unit_test(a_parallel_loop_does_each_task_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
