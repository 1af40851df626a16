// Runs a probe: sets up the bench, asks the driver what it knows, and runs each group of
// measurements.
#include "gpu/probe.h"

#include "gpu/card_device.h"
#include "gpu/probe/arithmetic.h"
#include "gpu/probe/host.h"
#include "gpu/probe/memory.h"

// The figures that the driver states. Each is `attribute / divisor`.
static const struct {
    DeviceField field;
    CUdevice_attribute attribute;
    double divisor;
} stated[] = {
    {FIELD(sm_count), CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1},
    {FIELD(max_threads_per_block), CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1},
    {FIELD(max_warps_per_sm), CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, WARP_SIZE},
    {FIELD(max_blocks_per_sm), CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 1},
    {FIELD(registers_per_sm), CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 1},
    {FIELD(max_registers_per_block), CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 1},
    {FIELD(shared_bytes_per_sm), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 1},
    {FIELD(shared_bytes_per_block), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 1},
    {FIELD(shared_bytes_per_block_opt_in), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
     1},
    {FIELD(shared_bytes_reserved), CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, 1},
    {FIELD(memory_bus_bits), CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 1},
    {FIELD(memory_clock_mhz), CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 1000},
    {FIELD(l2_bytes), CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1},
    {FIELD(copy_engines), CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 1},
};

static void prepare(ProbeBench *bench)
{
    Card *card = &bench->card;
    bench->sm_count = card_attribute(card, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    bench->l2_bytes = card_attribute(card, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    bench->warps_per_sm =
        card_attribute(card, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / WARP_SIZE;

    size_t unused = 0, total = 0;
    CARD_CALL(card, cuMemGetInfo, &unused, &total);
    bench_figure(bench, FIELD(architecture), card->facts.architecture, NULL);
    bench_figure(bench, FIELD(memory_bytes), total, NULL);
    for (size_t i = 0; i < COUNT_OF(stated); i++)
        bench_figure(bench, stated[i].field,
                     card_attribute(card, stated[i].attribute) / stated[i].divisor, NULL);

    for (bench->size = 2048 * MIB; bench->size > 256 * MIB && bench->size > unused / 4;)
        bench->size /= 2;
    bench->in = card_allocate(card, bench->size + MIB);
    bench->out = card_allocate(card, bench->size + MIB);
    bench->result = card_allocate(card, 2 * sizeof(uint64_t));
    CUDA_RESOURCE_DESC words = {CU_RESOURCE_TYPE_LINEAR,
                                .res.linear = {bench->in, CU_AD_FORMAT_UNSIGNED_INT32, 1, MIB}};
    CARD_CALL(card, cuTexObjectCreate, &bench->texture, &words,
              &(CUDA_TEXTURE_DESC){.flags = CU_TRSF_READ_AS_INTEGER}, NULL);
}

// The first spin is long enough for an idle card to reach its working clock.
static void measure_clock(ProbeBench *bench)
{
    uint64_t result[2] = {0};
    for (int64_t cycles = 400000000; cycles >= 40000000; cycles /= 10)
        bench_launch(bench, (BenchLaunch){"spin", bench_full_grid(bench), BENCH_THREADS,
                                          (void *[]){&cycles, &bench->result}});
    card_download(&bench->card, result, bench->result, sizeof result);
    bench->clock_mhz = bench_figure(bench, FIELD(clock_mhz), 1000.0 * result[0] / (double)result[1],
                                    "cycles against the global timer, with every SM busy");
}

bool probe_run(Arena *arena, Probe *probe, Error *error)
{
    *probe = (Probe){0};
    ProbeBench bench = {arena, probe};
    Bytes cubin;
    if (!card_identify(&probe->facts, error) ||
        !card_compile(arena, "assets/gpu/probe.cu", probe->facts.architecture, &cubin, error))
        return false;
    const DeviceFile *nearest = card_device(arena, &probe->facts, error);
    if (!nearest)
        return false;
    bench.nominal = &nearest->device;
    card_open(&bench.card, cubin, &bench.module, error);
    void (*const steps[])(ProbeBench *) = {prepare, measure_clock, bench_memory, bench_arithmetic,
                                           bench_host};
    for (size_t i = 0; i < COUNT_OF(steps) && !bench.card.failed; i++)
        steps[i](&bench);
    card_close(&bench.card);
    return !bench.card.failed || error_wrap(error, "cannot measure the %s", probe->facts.name);
}
