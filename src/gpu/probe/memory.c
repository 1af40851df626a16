// Measures the card's memories. A copy's bandwidth counts the bytes that it needs, read and
// written.
#include "gpu/probe/memory.h"

#include "device/geometry.h"

enum { ITEM_BYTES = 16, L1_FOOTPRINT = 8192 };

static double driver_copy_us(ProbeBench *bench, const void *unused)
{
    (void)unused;
    card_start(&bench->card, 1);
    CARD_CALL(&bench->card, cuMemcpyAsync, bench->out, bench->in, bench->size, bench->card.stream);
    return card_stop_us(&bench->card);
}

// A copy in which each thread moves `items` at a time. With `blocks` 0, the grid is large enough
// that no thread loops.
static double copy_many_gbps(ProbeBench *bench, uint32_t items, uint32_t blocks, uint32_t threads)
{
    uint64_t count = bench->size / ITEM_BYTES;
    BenchLaunch launch = {arena_format(bench->arena, "copy_many_%u", items),
                          blocks ? blocks : count / threads / items, threads,
                          (void *[]){&bench->in, &bench->out, &count}};
    return bench_gbps(2.0 * bench->size, bench_launch_us(bench, launch));
}

static double copy_gbps(ProbeBench *bench, uint32_t element_bytes, uint32_t stride, uint32_t offset)
{
    uint32_t blocks = bench->size / 4 / element_bytes / stride / BENCH_THREADS;
    CUdeviceptr in = bench->in + offset, out = bench->out + offset;
    BenchLaunch launch = {arena_format(bench->arena, "copy_%u", element_bytes), blocks,
                          BENCH_THREADS, (void *[]){&in, &out, &stride}};
    return bench_gbps(2.0 * blocks * BENCH_THREADS * element_bytes, bench_launch_us(bench, launch));
}

static double measure_best_copy(ProbeBench *bench)
{
    double best = 0;
    for (uint32_t items = 1; items <= 4; items *= 2)
        for (uint32_t threads = 128; threads <= 512; threads *= 2) {
            double gbps = copy_many_gbps(bench, items, 0, threads);
            best = MAX(best, gbps);
        }
    double reference = bench_gbps(2.0 * bench->size, bench_median_us(bench, driver_copy_us, NULL));
    bench_table(bench, "Copy within the device", "GB/s|% of cudaMemcpy");
    bench_row(bench, (ProbeRow){"probe's kernel", {best, 100 * best / reference}});
    bench_row(bench, (ProbeRow){"cudaMemcpy", {reference, 100}});
    return bench_figure(bench, FIELD(dram_gbps), best, "the best of nine float4 copy kernels");
}

static void measure_copy_patterns(ProbeBench *bench)
{
    static const struct {
        const char *type;
        uint32_t bytes;
    } elements[] = {{"char", 1},   {"short", 2},   {"float", 4},
                    {"float2", 8}, {"float3", 12}, {"float4", 16}};
    bench_table(bench, "Copy by element type, one a thread", "GB/s");
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        bench_row(bench, (ProbeRow){elements[i].type, {copy_gbps(bench, elements[i].bytes, 1, 0)}});

    bench_table(bench, "Copy of floats by stride and offset", "GB/s at stride|GB/s at offset");
    for (uint32_t floats = 1; floats <= 32; floats *= 2)
        bench_row(bench,
                  (ProbeRow){arena_format(bench->arena, "%u", floats),
                             {copy_gbps(bench, 4, floats, 0), copy_gbps(bench, 4, 1, 4 * floats)}});

    bench_table(bench, "Copy by bytes in flight a thread, GB/s", "16 bytes|32 bytes|64 bytes");
    for (uint32_t warps = 4; warps <= bench->warps_per_sm; warps *= 2) {
        ProbeRow row = {arena_format(bench->arena, "%u warps an SM", warps)};
        for (uint32_t i = 0; i < 3; i++)
            row.values[i] = copy_many_gbps(bench, 1U << i, bench->sm_count * warps / 4, 128);
        bench_row(bench, row);
    }
}

// Accesses a microsecond, over the device, within `footprint` bytes (a power of two).
static double sweep_rate(ProbeBench *bench, const char *kernel, size_t footprint, int rounds)
{
    uint32_t mask = footprint / ITEM_BYTES - 1, blocks = bench_full_grid(bench);
    void *arguments[] = {&bench->in, &bench->texture, &mask, &rounds, &bench->result};
    BenchLaunch launch = {kernel, blocks, BENCH_THREADS, arguments, L1_FOOTPRINT};
    return (double)blocks * BENCH_THREADS * rounds / bench_launch_us(bench, launch);
}

static double sweep_gbps(ProbeBench *bench, const char *kernel, size_t footprint,
                         uint32_t item_bytes)
{
    int rounds = footprint == bench->size ? 512 : 1024;
    return bench_gbps(item_bytes * sweep_rate(bench, kernel, footprint, rounds), 1);
}

// A chain through every line of `footprint` bytes, in the caches unless it is the whole buffer.
static double chase_cycles(ProbeBench *bench, const char *kernel, size_t footprint)
{
    uint32_t nodes = footprint / LINE_BYTES, spacing = LINE_BYTES / sizeof(uint32_t);
    uint64_t words = bench->size / sizeof(uint32_t);
    bool cached = footprint < bench->l2_bytes;
    bench_launch(bench, (BenchLaunch){"link_chain", bench_full_grid(bench), BENCH_THREADS,
                                      (void *[]){&bench->in, &nodes, &spacing}});
    if (!cached)
        bench_launch(bench, (BenchLaunch){"fill", bench_full_grid(bench), BENCH_THREADS,
                                          (void *[]){&bench->out, &words}});
    return bench_chain_cycles(bench, kernel, 1, cached ? nodes : 64);
}

static void measure_memories(ProbeBench *bench, double copy_peak)
{
    // A large L2 is in two parts, each of which keeps its own copy of a line.
    size_t l2_footprint = MIB / 4;
    while (l2_footprint * 2 <= bench->l2_bytes / 4)
        l2_footprint *= 2;
    const struct {
        const char *label, *sweep, *chase;
        DeviceField latency_field;
        size_t footprint;
        uint32_t item_bytes;
    } memories[] = {
        {"DRAM", "read_l2", "chase_l2", FIELD(dram_cycles), bench->size, ITEM_BYTES},
        {"L2", "read_l2", "chase_l2", FIELD(l2_cycles), l2_footprint, ITEM_BYTES},
        {"L1", "read_l1", "chase_l1", FIELD(l1_cycles), L1_FOOTPRINT, ITEM_BYTES},
        {"shared", "read_shared", "chase_shared", FIELD(shared_cycles), L1_FOOTPRINT, ITEM_BYTES},
        {"constant", "read_constant", "chase_constant", FIELD(constant_cycles), L1_FOOTPRINT, 4},
        {"texture", "read_texture", "chase_texture", FIELD(texture_cycles), L1_FOOTPRINT, 4},
    };
    bench_table(bench, "Reads from each memory", "GB/s|bytes/cycle/SM|latency, cycles|latency, ns");
    for (size_t i = 0; i < COUNT_OF(memories); i++) {
        double gbps =
            sweep_gbps(bench, memories[i].sweep, memories[i].footprint, memories[i].item_bytes);
        // A chain over more memory would also measure misses in the address translation.
        double cycles =
            chase_cycles(bench, memories[i].chase, MIN(memories[i].footprint, 256 * MIB));
        bench_figure(bench, memories[i].latency_field, cycles, "one thread's dependent loads");
        bench_row(bench, (ProbeRow){memories[i].label,
                                    {gbps, bench_per_cycle(bench, 1000 * gbps, 1), cycles,
                                     1000 * cycles / bench->clock_mhz}});
    }

    const char *within_l2 = "16 bytes a lane, within a quarter of L2";
    bench_figure(bench, FIELD(l2_read_gbps), sweep_gbps(bench, "read_l2", l2_footprint, ITEM_BYTES),
                 within_l2);
    bench_figure(bench, FIELD(l2_write_gbps),
                 sweep_gbps(bench, "write_l2", l2_footprint, ITEM_BYTES), within_l2);
    bench_figure(bench, FIELD(texture_lanes),
                 bench_per_cycle(bench, sweep_rate(bench, "read_texture", L1_FOOTPRINT, 1024), 1),
                 "4-byte fetches from linear memory that hit in L1");
    double apart = sweep_rate(bench, "read_constant_apart", L1_FOOTPRINT, 64);
    bench_figure(bench, FIELD(constant_pass_cycles), 1 / bench_per_cycle(bench, apart, 1),
                 "constant loads with another address in each lane");
    double scattered = SECTOR_BYTES * sweep_rate(bench, "read_scattered", bench->size, 128);
    bench_figure(bench, FIELD(dram_scattered_share), bench_gbps(scattered, 1) / copy_peak,
                 "reads of random sectors in a buffer far larger than L2");
}

static void measure_atomics(ProbeBench *bench)
{
    static const struct {
        const char *label;
        DeviceField field;
        uint32_t addresses, spacing, count;
    } patterns[] = {
        {"distinct words", NO_FIELD, 1 << 18, 1, 1 << 26},
        {"distinct sectors", FIELD(atomic_sector_ns), 1 << 15, 8, 1 << 25},
        {"one word a lane", NO_FIELD, WARP_SIZE, 1, 1 << 22},
        {"one address", FIELD(atomic_address_ns), 1, 1, 1 << 20},
    };
    bench_table(bench, "Float atomicAdd", "ns each|billions a second");
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        uint32_t mask = patterns[i].addresses - 1, spacing = patterns[i].spacing;
        BenchLaunch launch = {"add_atomically", patterns[i].count / 1024, 1024,
                              (void *[]){&bench->out, &mask, &spacing}};
        double nanoseconds = 1000 * bench_launch_us(bench, launch) / patterns[i].count;
        bench_row(bench, (ProbeRow){patterns[i].label, {nanoseconds, 1 / nanoseconds}});
        bench_figure(bench, patterns[i].field, nanoseconds, "a float atomicAdd in every thread");
    }
}

void bench_memory(ProbeBench *bench)
{
    uint64_t words = bench->size / sizeof(uint32_t);
    bench_launch(bench, (BenchLaunch){"fill", bench_full_grid(bench), BENCH_THREADS,
                                      (void *[]){&bench->in, &words}});
    double copy_peak = measure_best_copy(bench);
    measure_copy_patterns(bench);
    measure_memories(bench, copy_peak);
    measure_atomics(bench);
}
