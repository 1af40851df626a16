// Occupancy, against the toolkit's own calculator and some well-known cases.
#include "../testing.h"

#include "device/device_file.h"
#include "device/occupancy.h"
#include "support/dim3.h"

#include <cuda_occupancy.h>

static Arena arena;

static const Device *load(const char *name)
{
    Error error;
    const DeviceFile *file = device_file_load(&arena, name, &error);
    if (!file)
        fail_msg("%s", error.message);
    return file ? &file->device : NULL;
}

static int toolkit_blocks(const Device *device, OccupancyRequest request)
{
    cudaOccDeviceProp properties = {
        .computeMajor = device->architecture / 10,
        .computeMinor = device->architecture % 10,
        .maxThreadsPerBlock = device->max_threads_per_block,
        .maxThreadsPerMultiprocessor = device->max_warps_per_sm * WARP_SIZE,
        .regsPerBlock = device->max_registers_per_block,
        .regsPerMultiprocessor = device->registers_per_sm,
        .warpSize = WARP_SIZE,
        .sharedMemPerBlock = device->shared_bytes_per_block,
        .sharedMemPerMultiprocessor = device->shared_bytes_per_sm,
        .numSms = device->sm_count,
        .sharedMemPerBlockOptin = device->shared_bytes_per_block_opt_in,
        .reservedSharedMemPerBlock = device->shared_bytes_reserved,
    };
    cudaOccFuncAttributes attributes = {
        .maxThreadsPerBlock = device->max_threads_per_block,
        .numRegs = request.registers,
        .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
        .maxDynamicSharedSizeBytes = request.shared_bytes,
        .numBlockBarriers = request.barriers,
    };
    cudaOccDeviceState device_state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result = {0};
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &attributes,
                                                             &device_state, request.threads,
                                                             request.shared_bytes),
                     CUDA_OCC_SUCCESS);
    return result.activeBlocksPerMultiprocessor;
}

static OccupancyRequest random_request(const Device *device, uint64_t *seed)
{
    uint32_t most_shared = device->shared_bytes_per_block_opt_in + 2048;
    OccupancyRequest request = {.threads = 1 + test_random(seed) % 1056};
    request.registers = 1 + test_random(seed) % 255;
    request.shared_bytes = test_random(seed) % most_shared;
    request.shared_bytes >>= test_random(seed) % 8;
    request.barriers = test_random(seed) % 6;
    return request;
}

static void check_against_toolkit(const Device *device, OccupancyRequest request)
{
    int ours = occupancy_of(device, request).blocks, theirs = toolkit_blocks(device, request);
    if (ours != theirs)
        fail_msg("%s, %u threads, %u registers, %u bytes: %d blocks, not %d", device->name,
                 request.threads, request.registers, request.shared_bytes, ours, theirs);
}

TEST(equals_the_toolkit_on_every_device_it_knows)
{
    Strings names = device_names(&arena);
    uint64_t seed = 1;
    ARRAY_EACH (name, &names) {
        const Device *device = load(*name);
        if (device->architecture < 30)
            continue;
        for (uint32_t threads = 16; threads <= 1024; threads += 16)
            for (uint32_t registers = 0; registers <= 255; registers++)
                check_against_toolkit(device, (OccupancyRequest){threads, registers});
        for (int i = 0; i < 20000; i++)
            check_against_toolkit(device, random_request(device, &seed));
    }
}

TEST(gives_the_well_known_cases)
{
    static const struct {
        const char *device;
        OccupancyRequest request;
        uint32_t blocks;
        double percent;
        Limiter limiter;
    } cases[] = {
        {"a100", {128, 96}, 5, 31.25, LIMITER_REGISTERS},
        {"p100", {64, 32}, 32, 100, LIMITER_WARPS},
        {"k40", {64, 32}, 16, 50, LIMITER_BLOCKS},
        {"g80", {256, 10}, 3, 100, LIMITER_WARPS},
        {"g80", {256, 11}, 2, 66.67, LIMITER_REGISTERS},
        {"gt200", {256, 16, 4097}, 3, 75, LIMITER_SHARED},
        {"fermi", {256, 20}, 6, 100, LIMITER_WARPS},
        {"fermi", {256, 21}, 5, 83.33, LIMITER_REGISTERS},
        {"fermi", {256, 64}, 0, 0, LIMITER_REGISTERS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Occupancy occupancy = occupancy_of(load(cases[i].device), cases[i].request);
        assert_int_equal(occupancy.blocks, cases[i].blocks);
        assert_float_equal(occupancy.percent, cases[i].percent, 0.01);
        assert_int_equal(occupancy.limiter, cases[i].limiter);
    }
}

TEST(names_the_next_step)
{
    const Device *device = load("h100");
    OccupancyRequest request = {256, 72}, next;
    assert_true(occupancy_next_step(device, request, &next));
    assert_string_equal(occupancy_describe_step(&arena, device, request, next),
                        "72 to 64 registers: 3 to 4 blocks");
    request = (OccupancyRequest){32, 16};
    assert_true(occupancy_next_step(device, request, &next));
    assert_string_equal(occupancy_describe_step(&arena, device, request, next),
                        "32 to 64 threads: 32 to 64 warps");
    assert_false(occupancy_next_step(device, (OccupancyRequest){256, 32}, &next));
}

TEST(a_next_step_gains_warps_and_asks_no_more_than_it_must)
{
    const Device *device = load("rtx4090");
    uint64_t seed = 2;
    for (int i = 0; i < 5000; i++) {
        OccupancyRequest request = random_request(device, &seed), next;
        if (!occupancy_next_step(device, request, &next))
            continue;
        uint32_t warps = occupancy_of(device, request).warps;
        assert_true(occupancy_of(device, next).warps > warps);
        if (next.registers < request.registers) {
            next.registers++;
            assert_int_equal(occupancy_of(device, next).warps, warps);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_the_toolkit_on_every_device_it_knows),
        cmocka_unit_test(gives_the_well_known_cases),
        cmocka_unit_test(names_the_next_step),
        cmocka_unit_test(a_next_step_gains_warps_and_asks_no_more_than_it_must),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
