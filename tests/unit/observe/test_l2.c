// The model of L2, where it passes over a replay that it has made before.
#include "testing.h"

#include "observe/counting/l2.h"

enum { SITES = 4, LINES = 600, TRACES = 3 };

// A trace is made from its seed. A grid of `more_blocks` changes nothing, since they touch nothing,
// but its replay is not taken for a repeat.
static void replay(L2 *l2, uint64_t seed, uint64_t more_blocks, SiteRecord records[SITES])
{
    static L2Log log;
    l2_begin(l2, false);
    l2_open_log(l2, &log);
    for (uint64_t block = 0; block < 40; block++) {
        uint64_t bits = test_random(&seed), line = bits % LINES;
        while (l2_hash(line) >= log.limit)
            line++;
        ARRAY_PUSH(&log.arena, &log.touches,
                   (Touch){block, line, 0xffU << (bits >> 16) % 25, (bits >> 24) % SITES,
                           .kind = (bits >> 32) % (ACCESS_ATOMIC + 1)});
    }
    l2_close_log(l2, &log);
    l2_replay(l2, &(L2Launch){40 + more_blocks, 8, 1, 1}, records);
}

TEST(a_repeat_counts_as_a_full_replay_does)
{
    Arena arena = {0};
    Device device = {.l2_bytes = 1 << 20, .l2_usable_share = 1, .l2_dirty_share = 0.5};
    L2 *repeating = l2_create(&arena, &device), *full = l2_create(&arena, &device);
    uint64_t seed = 1;
    for (unsigned launch = 1; launch < 600; launch++) {
        uint64_t bits = test_random(&seed), start = (bits >> 8) % (16 << 20);
        for (unsigned i = 0; i < 2; i++)
            if (bits % 64 == 0)
                l2_empty(i ? full : repeating);
            else if (bits % 64 < 3)
                l2_write(i ? full : repeating, start, 1 << 19);
        SiteRecord got[SITES] = {0}, expected[SITES] = {0};
        replay(repeating, (bits >> 40) % TRACES, 1, got);
        replay(full, (bits >> 40) % TRACES, launch, expected);
        assert_memory_equal(got, expected, sizeof got);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_repeat_counts_as_a_full_replay_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
