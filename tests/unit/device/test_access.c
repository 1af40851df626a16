// The vectorised counts, against plain ones made with a table of every byte.
#include "testing.h"

#include "device/access.h"
#include "support/lanes.h"

enum { RANGE = 4096 };
static const uint64_t BASE = 0x7f12fffff800; // so that addresses cross a 4 GiB boundary

static uint32_t random_access(uint64_t *seed, uint32_t bytes, uint64_t addresses[WARP_SIZE])
{
    uint64_t range = RANGE >> test_random(seed) % 6, stride = test_random(seed) % 5;
    bool is_regular = test_random(seed) % 2;
    EACH_LANE (lane)
        addresses[lane] =
            BASE + (is_regular ? lane * stride * bytes : test_random(seed)) % range / bytes * bytes;
    uint32_t mask = test_random(seed) % 2 ? ALL_LANES : (uint32_t)test_random(seed);
    return mask | 1U << test_random(seed) % WARP_SIZE;
}

static uint32_t count_chunks(const bool touched[RANGE], uint32_t size, uint32_t least_bytes)
{
    uint32_t chunks = 0;
    for (uint32_t first = 0; first < RANGE; first += size) {
        uint32_t bytes = 0;
        for (uint32_t i = first; i < first + size; i++)
            bytes += touched[i];
        chunks += bytes >= least_bytes;
    }
    return chunks;
}

TEST(global_counts_match_a_table_of_bytes)
{
    uint64_t seed = 1, addresses[WARP_SIZE];
    for (int trial = 0; trial < 2000; trial++) {
        uint32_t bytes = 1U << trial % 6, mask = random_access(&seed, bytes, addresses);
        bool touched[RANGE] = {0};
        EACH_ACTIVE_LANE (lane, mask)
            memset(touched + (addresses[lane] - BASE), true, bytes);
        GlobalAccess access;
        access_global(addresses, mask, bytes, &access);
        assert_int_equal(access.sectors, count_chunks(touched, SECTOR_BYTES, 1));
        assert_int_equal(access.line_count, count_chunks(touched, LINE_BYTES, 1));
        assert_int_equal(access.ideal_sectors,
                         divide_up(count_chunks(touched, 1, 1), SECTOR_BYTES));
        assert_int_equal(access.sectors - access.partial_sectors,
                         count_chunks(touched, SECTOR_BYTES, SECTOR_BYTES));
        assert_in_range(access.wavefronts, 1, WARP_SIZE);

        AccessLine lines[WARP_SIZE];
        uint32_t sectors = 0, lanes = 0;
        assert_int_equal(access_lines(addresses, mask, bytes, lines), access.line_count);
        for (uint32_t i = 0; i < access.line_count; i++) {
            sectors += (uint32_t)__builtin_popcount(access_sectors_touched(lines[i].words));
            lanes += lines[i].lanes;
        }
        assert_int_equal(sectors, access.sectors);
        assert_int_equal(lanes, __builtin_popcount(mask));
    }
}

TEST(shared_wavefronts_are_the_words_in_the_fullest_bank)
{
    uint64_t seed = 2, addresses[WARP_SIZE];
    for (int trial = 0; trial < 2000; trial++) {
        uint32_t bytes = 1U << trial % 3, mask = random_access(&seed, bytes, addresses);
        bool seen[RANGE / BANK_BYTES] = {0};
        uint32_t words[BANK_COUNT] = {0}, most = 0;
        EACH_ACTIVE_LANE (lane, mask) {
            uint64_t word = (addresses[lane] - BASE) / BANK_BYTES;
            words[word % BANK_COUNT] += !seen[word];
            seen[word] = true;
            most = MAX(most, words[word % BANK_COUNT]);
        }
        assert_int_equal(access_shared(addresses, mask, bytes, true).wavefronts, most);
    }
}

// In each round the waiting lanes load, and the first on each bank swaps, which takes two passes.
TEST(a_swap_loop_costs_what_its_rounds_do)
{
    uint64_t seed = 7, addresses[WARP_SIZE];
    for (int trial = 0; trial < 500; trial++) {
        uint32_t mask = random_access(&seed, BANK_BYTES, addresses), turns, rounds = 0, passes = 0;
        SharedAccess found =
            access_shared_atomic(addresses, mask, BANK_BYTES, SHARED_SWAP_LOOP, &turns);
        for (; mask; rounds++) {
            uint32_t banks = 0;
            passes += access_shared(addresses, mask, BANK_BYTES, true).wavefronts + 2;
            EACH_ACTIVE_LANE (lane, mask) {
                uint32_t bank = 1U << addresses[lane] / BANK_BYTES % BANK_COUNT;
                mask &= banks & bank ? ALL_LANES : ~(1U << lane);
                banks |= bank;
            }
        }
        assert_int_equal(turns, rounds);
        assert_int_equal(found.wavefronts, passes);
        assert_int_equal(found.ideal_wavefronts, 3 * rounds);
    }
}

static const uint64_t *strided(uint64_t stride, unsigned lanes_together)
{
    static uint64_t addresses[WARP_SIZE];
    EACH_LANE (lane)
        addresses[lane] = lane / lanes_together * stride;
    return addresses;
}

// Cycles a request, as an H100's L1 took them.
TEST(l1_passes_follow_banks_and_tags)
{
    static const struct {
        uint32_t bytes, stride, passes;
    } recorded[] = {{4, 0, 1},   {4, 4, 1}, {4, 8, 2},  {4, 12, 1}, {4, 48, 4},  {4, 128, 32},
                    {4, 132, 8}, {8, 0, 2}, {8, 24, 2}, {16, 0, 4}, {16, 32, 8}, {16, 144, 8}};
    for (size_t i = 0; i < COUNT_OF(recorded); i++) {
        GlobalAccess access;
        access_global(strided(recorded[i].stride, 1), ALL_LANES, recorded[i].bytes, &access);
        assert_int_equal(access.wavefronts, recorded[i].passes);
    }
}

TEST(stacks_are_interleaved_by_word)
{
    GlobalAccess access;
    access_local(strided(0, 1), ALL_LANES, 4, &access);
    assert_int_equal(access.sectors, 4);
    access_local(strided(0, 1), ALL_LANES, 16, &access);
    assert_int_equal(access.sectors, 16);
    access_local(strided(4, 1), ALL_LANES, 4, &access);
    assert_int_equal(access.sectors, 32);
}

TEST(atomics_on_one_address_take_turns)
{
    assert_int_equal(access_collisions(strided(8, 1), ALL_LANES).sectors, 8);
    assert_int_equal(access_collisions(strided(0, 1), ALL_LANES).sectors, 32);
    AccessCollisions pairs = access_collisions(strided(4, 2), ALL_LANES);
    assert_int_equal(pairs.distinct, 16);
    assert_int_equal(pairs.most, 2);
    assert_int_equal(pairs.sectors, 4);
    assert_int_equal(access_distinct(strided(4, 4), 0xffff), 4);
}

// In each turn, the first waiting lane on each address goes.
static AccessCollisions serve_in_turns(const uint64_t addresses[WARP_SIZE], uint32_t waiting)
{
    AccessCollisions found = {0};
    for (; waiting; found.most++) {
        uint32_t going = 0;
        EACH_ACTIVE_LANE (lane, waiting) {
            bool goes = true, leads = true;
            EACH_ACTIVE_LANE (other, going) {
                goes &= addresses[other] != addresses[lane];
                leads &= addresses[other] / SECTOR_BYTES != addresses[lane] / SECTOR_BYTES;
            }
            going |= (uint32_t)goes << lane;
            found.leaders |= (uint32_t)leads << lane;
        }
        found.firsts = found.most ? found.firsts : going;
        waiting &= ~going;
    }
    found.distinct = (uint32_t)__builtin_popcount(found.firsts);
    found.sectors = (uint32_t)__builtin_popcount(found.leaders);
    return found;
}

TEST(collisions_match_serving_the_lanes_in_turns)
{
    uint64_t seed = 4, addresses[WARP_SIZE];
    for (int trial = 0; trial < 4000; trial++) {
        uint32_t mask = random_access(&seed, 2U << trial % 4, addresses);
        uint64_t islands = 1U << test_random(&seed) % 8, gap = RANGE << test_random(&seed) % 10;
        EACH_LANE (lane)
            addresses[lane] += RANGE + test_random(&seed) % islands * gap;
        AccessCollisions found = access_collisions(addresses, mask);
        AccessCollisions wanted = serve_in_turns(addresses, mask);
        assert_memory_equal(&found, &wanted, sizeof found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(global_counts_match_a_table_of_bytes),
        cmocka_unit_test(shared_wavefronts_are_the_words_in_the_fullest_bank),
        cmocka_unit_test(a_swap_loop_costs_what_its_rounds_do),
        cmocka_unit_test(l1_passes_follow_banks_and_tags),
        cmocka_unit_test(stacks_are_interleaved_by_word),
        cmocka_unit_test(atomics_on_one_address_take_turns),
        cmocka_unit_test(collisions_match_serving_the_lanes_in_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
