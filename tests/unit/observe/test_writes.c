// Plays launches to the observer of writes by hand, and compares the records.
#include "testing.h"

#include "fix/proof/writes_compare.h"
#include "observe/observer.h"
#include "support/file.h"
#include "support/temporary.h"

#include <math.h>

extern const Observer writes_observer;

enum { WORDS = 1024 };

// One launch that stores `count` words, from `first` on, into a buffer that then holds `words`.
typedef struct Launch {
    PtxType type;
    unsigned first, count;
    union {
        float floats[WORDS];
        uint32_t integers[WORDS];
    } words;
    bool stores_pointer;
} Launch;

static void record(const char *folder, const Launch *launch)
{
    Error error;
    Memory *memory = memory_create();
    Buffer *buffer = memory_allocate(memory, sizeof launch->words, BUFFER_DEVICE);
    memcpy(buffer->bytes, &launch->words, sizeof launch->words);
    if (launch->stores_pointer) {
        static char targets[2][64];
        static int turn;
        char *target = targets[turn++ % 2];
        memory_place(memory, (uintptr_t)target, target, sizeof targets[0], BUFFER_HOST);
        memcpy(buffer->bytes, &target, sizeof target);
    }
    const PtxInstruction *store = &(PtxInstruction){.types = {launch->type}};
    SessionSettings settings = {.memory = memory, .results_folder = folder};
    void *writes = writes_observer.create(&settings);
    PtxListing listing = {.instructions = {&store, 1}};
    ObservedLaunch observed = {"kernel", &listing};
    ExecObserver hooks = writes_observer.begin_launch(writes, &observed);
    LanePattern pattern = {.mask = 1, .width = 4};
    for (unsigned i = launch->first; i < launch->first + launch->count; i++)
        hooks.access(hooks.context, &(ExecAccess){buffer->address + 4 * i, &pattern, buffer,
                                                  .kind = ACCESS_STORE});
    assert_true(writes_observer.end_launch(writes, &observed, &error));
    writes_observer.destroy(writes);
    memory_destroy(memory);
}

static bool compare(const Launch *a, const Launch *b, WritesDifference *difference, Error *error)
{
    Arena arena = {0};
    const char *first = folder_make_temporary(&arena, error);
    const char *second = folder_make_temporary(&arena, error);
    record(first, a);
    record(second, b);
    bool alike = writes_compare(&arena, first, second, difference, error);
    folder_remove(first);
    folder_remove(second);
    arena_free(&arena);
    return alike;
}

static Launch twos(PtxType type)
{
    Launch launch = {type, 0, WORDS - 2};
    for (int i = 0; i < WORDS; i++)
        launch.words.floats[i] = 2;
    return launch;
}

static void expect_refusal(const Launch *a, const Launch *b, const char *reason)
{
    WritesDifference difference;
    Error error;
    assert_false(compare(a, b, &difference, &error));
    assert_contains(error.message, reason);
}

static double largest_difference(const Launch *a, const Launch *b)
{
    WritesDifference difference;
    Error error;
    assert_true(compare(a, b, &difference, &error));
    assert_true(difference.identical == (difference.largest == 0));
    return difference.largest;
}

TEST(doing_less_is_caught_though_memory_ends_the_same)
{
    Launch whole = twos(PTX_F32), other = whole;
    other.count = 100;
    expect_refusal(&whole, &other, "writes 400 bytes of a buffer, not 4,088");
    other.count = 0;
    expect_refusal(&whole, &other, "leaves a buffer unwritten");
    other = whole;
    other.first = 1;
    expect_refusal(&whole, &other, "other parts");
}

TEST(what_is_not_written_does_not_count)
{
    Launch launch = twos(PTX_F32), other = launch;
    other.words.floats[WORDS - 1] = 9;
    assert_true(largest_difference(&launch, &other) == 0);
}

TEST(any_changed_float_is_measured)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        Launch launch = twos(round % 2 ? PTX_F32 : PTX_B32), other = launch;
        other.words.floats[test_random(&seed) % launch.count] = 2.5F;
        assert_true(largest_difference(&launch, &other) == 0.25);
    }
}

TEST(a_value_near_zero_is_judged_by_its_neighbours_and_nan_never_passes)
{
    Launch launch = twos(PTX_F32), other = launch;
    launch.words.floats[3] = 0;
    other.words.floats[3] = 1e-6F;
    assert_true(largest_difference(&launch, &other) < 1e-6);
    other.words.floats[3] = NAN;
    assert_true(isinf(largest_difference(&launch, &other)));
}

TEST(integers_must_be_equal)
{
    Launch launch = twos(PTX_U32), other = launch;
    other.words.integers[5]++;
    expect_refusal(&launch, &other, "different integers");
    launch.type = other.type = PTX_B32;
    launch.words.integers[5] = 1000;
    other.words.integers[5] = 1001;
    expect_refusal(&launch, &other, "different integers");
}

TEST(a_pointer_is_the_same_wherever_its_buffer_lies)
{
    Launch launch = twos(PTX_U64);
    launch.stores_pointer = true;
    assert_true(largest_difference(&launch, &launch) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doing_less_is_caught_though_memory_ends_the_same),
        cmocka_unit_test(what_is_not_written_does_not_count),
        cmocka_unit_test(any_changed_float_is_measured),
        cmocka_unit_test(a_value_near_zero_is_judged_by_its_neighbours_and_nan_never_passes),
        cmocka_unit_test(integers_must_be_equal),
        cmocka_unit_test(a_pointer_is_the_same_wherever_its_buffer_lies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
