// A team's counts, against the sums of its members' own.
#include "testing.h"

#include "exec/masks.h"
#include "observe/counting/team_access.h"

typedef struct Trial {
    LanePattern lanes[TEAM_SIZE];
    TeamPattern pattern;
    TeamAccess access;
    uint64_t addresses[TEAM_SIZE][WARP_SIZE];
} Trial;

static void scatter_lanes(uint64_t *seed, uint32_t bytes, LanePattern *lanes)
{
    uint32_t range = 1U << test_random(seed) % 24, stride = test_random(seed) % 4;
    uint32_t lowest = UINT32_MAX;
    bool is_regular = test_random(seed) % 3 == 0;
    EACH_ACTIVE_LANE (lane, lanes->mask) {
        lanes->offsets[lane] = (is_regular ? lane * stride : test_random(seed)) % range * bytes;
        lowest = MIN(lowest, lanes->offsets[lane]);
    }
    EACH_ACTIVE_LANE (lane, lanes->mask)
        lanes->offsets[lane] -= lowest;
}

static void make_trial(uint64_t *seed, uint32_t bytes, Trial *trial)
{
    *trial = (Trial){.access = {&trial->pattern, 0x7f12ffff0000 + test_random(seed) % 256, bytes}};
    trial->pattern.anchor = test_random(seed) % TEAM_SIZE;
    uint32_t members = test_random(seed) % (1U << TEAM_SIZE) | 1U << trial->pattern.anchor;
    EACH_MEMBER (member, members) {
        LanePattern *lanes = trial->pattern.of[member] = &trial->lanes[member];
        LaneMask some = (LaneMask)test_random(seed) >> test_random(seed) % WARP_SIZE;
        lanes->mask =
            test_random(seed) % 2 ? ALL_LANES : some | 1U << test_random(seed) % WARP_SIZE;
        mask_add_lanes(&trial->pattern.mask, member, lanes->mask);
        scatter_lanes(seed, bytes, lanes);
        uint32_t start = trial->pattern.starts[member] = test_random(seed) % 4096 * bytes;
        EACH_LANE (lane)
            trial->addresses[member][lane] =
                (trial->access.base + start + lanes->offsets[lane]) / bytes * bytes;
    }
}

TEST(global_and_shared_counts_are_the_sums_of_the_members)
{
    static Trial trial;
    uint64_t seed = 1;
    for (int turn = 0; turn < 1500; turn++) {
        uint32_t bytes = 1U << turn % 6, shared = 0;
        make_trial(&seed, bytes, &trial);
        GlobalAccess sum = {0}, own;
        EACH_MEMBER (member, trial.pattern.mask.members) {
            LaneMask mask = trial.lanes[member].mask;
            access_global(trial.addresses[member], mask, bytes, &own);
            sum.sectors += own.sectors;
            sum.ideal_sectors += own.ideal_sectors;
            sum.partial_sectors += MIN(own.partial_sectors, own.line_count);
            sum.line_count += own.line_count;
            sum.wavefronts += own.wavefronts;
            shared += access_shared(trial.addresses[member], mask, bytes, turn % 2).wavefronts;
        }
        GlobalAccess found = team_access_global(&trial.access);
        assert_memory_equal(&found, &sum, sizeof sum);
        if (bytes <= BANK_BYTES)
            assert_int_equal(team_access_shared(&trial.access), shared);
    }
}

TEST(atomics_lead_the_same_sectors_as_the_members_do)
{
    static Trial trial;
    uint64_t seed = 2;
    for (int turn = 0; turn < 1500; turn++) {
        make_trial(&seed, 2U << turn % 4, &trial);
        TeamCollisions found;
        team_access_collisions(&trial.access, &found);
        uint64_t difference = 0; // of hashes of the leaders' sectors
        for (size_t i = 0; i < COUNT_OF(found.leads); i++)
            difference += found.leads[i] * bits_mix(found.addresses[i] / SECTOR_BYTES);
        for (unsigned member = 0; member < TEAM_SIZE; member++) {
            const uint64_t *addresses = trial.addresses[member];
            LaneMask mask = trial.lanes[member].mask;
            AccessCollisions own =
                mask ? access_collisions(addresses, mask) : (AccessCollisions){0};
            assert_int_equal(found.sectors[member], own.sectors);
            EACH_ACTIVE_LANE (lane, own.leaders)
                difference -= bits_mix((uint32_t)addresses[lane] / SECTOR_BYTES);
        }
        assert_int_equal(difference, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(global_and_shared_counts_are_the_sums_of_the_members),
        cmocka_unit_test(atomics_lead_the_same_sectors_as_the_members_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
