// The time model against the figures of a device file: each one counts, and no value that a file
// may give breaks the model. tests/e2e/test_devices.py does the same for those that need a kernel.
#include "testing.h"

#include "device/device_file.h"
#include "model/estimate.h"
#include "model/timeline.h"

#include <math.h>

#define FIELD(kind, name, meaning) DEVICE_FIELD_##name,

enum { WORKLOADS = 200 };

static Arena arena;
static const Device *reference;

// The reference device with one figure changed, by way of a user's file.
static const Device *changed(DeviceField field, double value)
{
    Error error;
    const char *text = arena_format(&arena,
                                    "{\"schema\": 1, \"name\": \"mine\", \"base\": \"%s\", "
                                    "\"figures\": [{\"origin\": \"assumed\", \"source\": \"a "
                                    "test\", \"values\": {\"%s\": %.17g}}]}",
                                    DEVICE_REFERENCE, device_field_name(field), value);
    const DeviceFile *file = device_file_parse(&arena, text, &error);
    if (!file)
        fail_msg("%s", error.message);
    return &file->device;
}

// From 1/16 to 2^(bits - 4), evenly in its logarithm.
static double random_amount(uint64_t *seed, unsigned bits)
{
    return exp2((double)(test_random(seed) % (bits * 8)) / 8 - 4);
}

// Each has some of every kind of work, in amounts so unlike that different units bound them.
static Workload random_workload(uint64_t seed)
{
    Workload workload = {
        .launches = 1,
        .blocks = ceil(random_amount(&seed, 20)),
        .cold_launches = 1,
        .cold_code = seed % 4 ? 100 : 30000,
        .block = {32U << test_random(&seed) % 6, 1, 1},
        .resources = {.registers = 32,
                      .shared_bytes = (uint32_t)(random_amount(&seed, 19)),
                      .local_bytes = (uint32_t)(random_amount(&seed, 18))},
        .imbalance = {0.4, 0.5, 0.3, 0.2, 0.2, 0.1, 0.05, 0.5},
        .crossings = {0.1, 0.1, 0.1, seed % 4 == 1 ? 0.1 : 0},
    };
    double scale = workload_warps(&workload) / random_amount(&seed, 16);
    double figures[sizeof(Cost) / sizeof(double)];
    // Every eighth figure is large, or else a single one, which no costlier kind of work then
    // hides.
    size_t step = test_random(&seed) % 2 ? 8 : COUNT_OF(figures), large = test_random(&seed) % step;
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        figures[i] = scale * random_amount(&seed, i % step == large ? 22 : 8);
    memcpy(&workload.cost, figures, sizeof figures);
    for (TensorType type = 0; type < TENSOR_TYPE_COUNT; type++)
        workload.cost.machine.tensor_flops[type] *= 512; // an instruction makes many
    workload.cost.machine.calls /= 64;                   // and each of these takes as long as many
    workload.cost.machine.pointer_calls /= 64;
    return workload;
}

// The time of a program that makes every kind of call.
static double program_us(const Device *device)
{
    enum { BYTES = 1 << 24 };
    static const Call calls[] = {
        {EVENT_ALLOCATE, .to = PLACE_PINNED, .bytes = BYTES, .maps = true},
        {EVENT_ALLOCATE, .to = PLACE_PINNED, .bytes = 1, .maps = true},
        {EVENT_FREE, .to = PLACE_PINNED, .bytes = BYTES, .maps = true},
        {EVENT_SET},
        {EVENT_FREE, .bytes = BYTES, .maps = true},
        {EVENT_ALLOCATE, .from = PLACE_PAGEABLE, .to = PLACE_PINNED, .bytes = BYTES, .maps = true},
        {EVENT_ALLOCATE, .bytes = BYTES, .maps = true, .pooled = true},
        {EVENT_COPY, .from = PLACE_PAGEABLE, .bytes = BYTES, .blocking = true},
        {EVENT_COPY, .stream = 1, .from = PLACE_PINNED, .bytes = BYTES},
        {EVENT_COPY, .stream = 2, .to = PLACE_PINNED, .bytes = BYTES},
        {EVENT_WAIT_DEVICE},
        {EVENT_FAULTS, .bytes = BYTES},
        {EVENT_PREFETCH, .bytes = BYTES},
        {EVENT_WAIT_DEVICE},
        {EVENT_GRAPH},
        {EVENT_LAUNCH, .in_graph = true},
        {EVENT_COPY, .to = PLACE_PINNED, .in_graph = true},
    };
    Arena scratch = {0};
    Timeline *timeline = timeline_new(&scratch, device);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        timeline_add(timeline, &calls[i], timeline_device_us(device, &calls[i]));
    double us = timeline_end_us(timeline);
    arena_free(&scratch);
    return us;
}

static const Device *halved(DeviceField field)
{
    double half = device_field_get(reference, field) / 2;
    return changed(field, device_field_allows(field, half) ? half : floor(half));
}

TEST(each_figure_of_the_time_model_changes_some_estimate)
{
    static const DeviceField fields[] = {DEVICE_TIMING(FIELD) DEVICE_QUEUEING(FIELD)};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const Device *device = halved(fields[i]);
        bool differs = false;
        for (uint64_t seed = 0; seed < 100 * WORKLOADS && !differs; seed++) {
            Workload workload = random_workload(seed);
            differs = estimate(device, &workload).us != estimate(reference, &workload).us;
        }
        if (!differs)
            fail_msg("nothing depends on %s", device_field_name(fields[i]));
    }
}

TEST(each_cost_of_the_host_changes_the_timeline)
{
    static const DeviceField fields[] = {DEVICE_HOST(FIELD)};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (program_us(halved(fields[i])) == program_us(reference))
            fail_msg("nothing depends on %s", device_field_name(fields[i]));
}

static void expect_times(DeviceField field, double value)
{
    const Device *device = changed(field, value);
    for (uint64_t seed = 0; seed <= WORKLOADS; seed++) {
        Workload workload = random_workload(seed);
        double us = seed < WORKLOADS ? estimate(device, &workload).us : program_us(device);
        if (!isfinite(us) || us <= 0)
            fail_msg("%s of %g gives %g us", device_field_name(field), value, us);
    }
}

TEST(the_least_and_the_most_of_any_figure_give_a_time)
{
    static const double ends[] = {0, 1e-30, 1, 64, 100, 1 << 30, 1e15};
    for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++) {
        const double *least = ends, *most = &ends[COUNT_OF(ends) - 1];
        while (!device_field_allows(field, *least))
            least++;
        while (!device_field_allows(field, *most))
            most--;
        expect_times(field, *least);
        expect_times(field, *most);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_figure_of_the_time_model_changes_some_estimate),
        cmocka_unit_test(each_cost_of_the_host_changes_the_timeline),
        cmocka_unit_test(the_least_and_the_most_of_any_figure_give_a_time),
    };
    Error error;
    reference = device_load(&arena, DEVICE_REFERENCE, &error);
    int failed = reference ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    arena_free(&arena);
    return failed;
}
