// The look-ups that keep the rules linear, against comparing everything with everything.
#include "testing.h"

#include "rules/kernel/shared/arms.h"
#include "rules/kernel/shared/neighbours.h"
#include "support/text.h"

enum { ROUNDS = 200, SITES = 12, SAMPLES = 3, BLOCKS = 14 };

static WarpSample random_sample(uint64_t *seed)
{
    static const uint32_t masks[] = {UINT32_MAX, UINT32_MAX, 0xffff0000, 0xaaaaaaaa, 0x1, 0x30};
    WarpSample sample = {test_random(seed) % 2, test_random(seed) % 2,
                         .mask = masks[test_random(seed) % COUNT_OF(masks)]};
    for (int lane = 0; lane < WARP_SIZE; lane++)
        sample.addresses[lane] = test_random(seed) % 48;
    return sample;
}

static bool are_within(const WarpSample *a, const WarpSample *b, uint64_t least, uint64_t end)
{
    uint32_t both = a->mask & b->mask;
    if (a == b || a->block != b->block || a->warp != b->warp || !both)
        return false;
    int lane = __builtin_ctz(both);
    uint64_t distance = (uint64_t)llabs((int64_t)(a->addresses[lane] - b->addresses[lane]));
    return least <= distance && distance < end;
}

TEST(neighbours_are_those_that_every_pair_shows)
{
    uint64_t seed = 1, found = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Arena arena = {0};
        NeighbourIndex all = {&arena};
        ProfileSite *sites = ARENA_ARRAY(&arena, ProfileSite, SITES);
        for (int i = 0; i < SITES; i++) {
            for (int sample = 0; sample < SAMPLES; sample++)
                ARRAY_PUSH(&arena, &sites[i].samples, random_sample(&seed));
            neighbours_add(&all, i % 2, &sites[i]);
        }
        for (int i = 0; i < SITES; i++) {
            uint64_t least = test_random(&seed) % 4, end = least + test_random(&seed) % 5;
            bool expected = false;
            for (int other = i % 2; other < SITES; other += 2)
                ARRAY_EACH (a, &sites[i].samples)
                    ARRAY_EACH (b, &sites[other].samples)
                        expected |= are_within(a, b, least, end);
            assert_int_equal(neighbours_within(&all, i % 2, &sites[i], least, end), expected);
            found += expected;
        }
        arena_free(&arena);
    }
    assert_in_range(found, ROUNDS * SITES / 5, ROUNDS * SITES * 4 / 5);
}

// Forward branches and small loops, in one loop around them all.
static const PtxFlow *random_flow(Arena *arena, uint64_t *seed)
{
    Text text = {arena};
    text_add(&text, ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { .reg .pred %p;\n");
    for (unsigned block = 0; block < BLOCKS; block++)
        text_addf(&text, "B%u: %s bra B%u;\n", block, test_random(seed) % 4 ? "@%p" : "",
                  (unsigned)(block + test_random(seed) % MIN(5, BLOCKS + 1 - block)));
    text_addf(&text, "B%u: @%%p bra B0; ret; }\n", BLOCKS);
    Error error;
    PtxModule *module = ptx_module_create(arena);
    assert_true(ptx_module_add(module, text.bytes, text.size, &error));
    return ptx_flow(arena, ptx_listing(module, ptx_function(module, NULL, "k"), &error)->kernel);
}

static void reach(const PtxFlow *flow, uint32_t branch, uint32_t block, bool *reached)
{
    bool goes_round =
        flow->blocks.items[block].loop == block && ptx_loop_holds(flow, block, branch);
    if (reached[block] || goes_round)
        return;
    reached[block] = true;
    ARRAY_EACH (next, &flow->blocks.items[block].successors)
        reach(flow, branch, *next, reached);
}

static size_t compare_arms(Arena *arena, Arms *arms, uint32_t branch, const bool *wanted)
{
    const PtxFlow *flow = arms->flow;
    bool reached[2][BLOCKS + 2] = {0};
    PtxIndices blocks[2] = {0};
    for (int arm = 0; arm < 2; arm++)
        reach(flow, branch, flow->blocks.items[branch].successors.items[arm], reached[arm]);
    arms_find(arena, arms, branch, wanted, blocks);
    for (int arm = 0; arm < 2; arm++) {
        PtxIndices expected = {0};
        for (uint32_t block = 0; block < flow->blocks.count; block++)
            if (wanted[arm] && reached[arm][block] && !reached[!arm][block])
                ARRAY_PUSH(arena, &expected, block);
        assert_int_equal(blocks[arm].count, expected.count);
        for (size_t i = 0; i < expected.count; i++)
            assert_int_equal(blocks[arm].items[i], expected.items[i]);
    }
    return blocks[0].count + blocks[1].count;
}

TEST(an_arm_is_what_only_one_successor_reaches)
{
    uint64_t seed = 2, found = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Arena arena = {0};
        const PtxFlow *flow = random_flow(&arena, &seed);
        Arms arms = arms_begin(&arena, flow);
        ARRAY_EACH (branch, &flow->order)
            if (flow->blocks.items[*branch].successors.count == 2)
                found += compare_arms(&arena, &arms, *branch,
                                      (bool[]){test_random(&seed) % 4, test_random(&seed) % 4});
        arena_free(&arena);
    }
    assert_true(found > ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_are_those_that_every_pair_shows),
        cmocka_unit_test(an_arm_is_what_only_one_successor_reaches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
