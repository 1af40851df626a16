#include "testing.h"

#include "support/arena.h"

#include <stdbool.h>
#include <warplint/layout.h>

static Arena arena;
static const WarplintLayout layouts[] = {WARPLINT_STRUCTS, WARPLINT_ARRAYS, WARPLINT_TILES};

TEST(each_layout_puts_fields_where_it_says)
{
    assert_int_equal(warplint_index(WARPLINT_STRUCTS, 33, 2, 100, 3), 101);
    assert_int_equal(warplint_index(WARPLINT_ARRAYS, 33, 2, 100, 3), 2 * 128 + 33);
    assert_int_equal(warplint_index(WARPLINT_TILES, 33, 2, 100, 3), 96 + 64 + 1);
}

TEST(any_conversion_keeps_every_item)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        size_t records = test_random(&seed) % 100, fields = 1 + test_random(&seed) % 7;
        WarplintLayout from = layouts[test_random(&seed) % 3], to = layouts[test_random(&seed) % 3];
        int *source = test_calloc(warplint_length(from, records, fields) + 1, sizeof(int));
        int *target = test_calloc(warplint_length(to, records, fields) + 1, sizeof(int));
        for (size_t i = 0; i < records * fields; i++)
            source[warplint_index(from, i / fields, i % fields, records, fields)] = (int)i;
        warplint_convert(target, to, source, from, records, fields, sizeof(int));
        for (size_t i = 0; i < records * fields; i++) {
            size_t at = warplint_index(to, i / fields, i % fields, records, fields);
            assert_true(at < warplint_length(to, records, fields));
            assert_int_equal(target[at], i);
        }
        test_free(source);
        test_free(target);
    }
}

static void assert_permutation(const int *numbers, size_t count)
{
    bool *seen = ARENA_ARRAY(&arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        assert_in_range(numbers[i], 0, count - 1);
        assert_false(seen[numbers[i]]);
        seen[numbers[i]] = true;
    }
}

TEST(a_shuffled_grid_gets_its_neighbours_back)
{
    enum { SIDE = 60, COUNT = SIDE * SIDE, DEGREE = 4 };
    static int id[COUNT], new_number[COUNT], lists[COUNT][DEGREE], moved[COUNT][DEGREE];
    uint64_t seed = 2;
    for (int i = 0; i < COUNT; i++) {
        int other = (int)(test_random(&seed) % (uint64_t)(i + 1));
        id[i] = id[other];
        id[other] = i;
    }
    for (int i = 0; i < COUNT; i++) {
        int around[] = {i % SIDE ? id[i - 1] : -1, (i + 1) % SIDE ? id[i + 1] : -1,
                        i >= SIDE ? id[i - SIDE] : -1, i + SIDE < COUNT ? id[i + SIDE] : -1};
        memcpy(lists[id[i]], around, sizeof around);
    }
    assert_int_equal(warplint_renumber_mesh(COUNT, DEGREE, (int *)lists, new_number), 0);
    assert_permutation(new_number, COUNT);
    warplint_permute(moved, lists, COUNT, sizeof lists[0], new_number);
    warplint_relabel((int *)moved, COUNT * DEGREE, COUNT, new_number);
    int boundaries = 0;
    for (int i = 0; i < COUNT; i++)
        for (int k = 0; k < DEGREE; k++) {
            boundaries += moved[i][k] < 0;
            assert_true(moved[i][k] < 0 || abs(moved[i][k] - i) <= 2 * SIDE);
        }
    assert_int_equal(boundaries, 4 * SIDE);
}

TEST(any_graph_gets_a_permutation)
{
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        size_t count = test_random(&seed) % 40;
        int starts[41] = {0}, neighbours[160], new_number[40];
        for (size_t i = 0; i < count; i++) {
            starts[i + 1] = starts[i] + (int)(test_random(&seed) % 4);
            for (int k = starts[i]; k < starts[i + 1]; k++)
                neighbours[k] = (int)(test_random(&seed) % (count + 4)) - 2;
        }
        assert_int_equal(warplint_renumber_graph(count, starts, neighbours, new_number), 0);
        assert_permutation(new_number, count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layout_puts_fields_where_it_says),
        cmocka_unit_test(any_conversion_keeps_every_item),
        cmocka_unit_test(a_shuffled_grid_gets_its_neighbours_back),
        cmocka_unit_test(any_graph_gets_a_permutation),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
