// Measures launches, copies and managed memory. Unless it says otherwise, each time here is on the
// host's clock, as a program would feel it.
#include "gpu/probe/host.h"

#include "process/process.h"
#include "support/text.h"

#include <string.h>

enum { LAUNCHES = 200, MANY_BLOCKS = 1 << 21, WAVES = 200, BLOCK_CYCLES = 2000 };

#define LARGE_COPY (64 * MIB)

static double since_us(double start)
{
    return 1e6 * (process_clock() - start);
}

static void wait_for_stream(ProbeBench *bench)
{
    CARD_CALL(&bench->card, cuStreamSynchronize, bench->card.stream);
}

static void launch_empties(ProbeBench *bench, bool wait_for_each)
{
    CUfunction empty = card_function(&bench->card, bench->module, "empty");
    for (size_t i = 0; i < LAUNCHES; i++) {
        card_launch(&bench->card, empty, 1, WARP_SIZE, NULL);
        if (wait_for_each)
            wait_for_stream(bench);
    }
}

static double launch_call_us(ProbeBench *bench, const void *wait_for_each)
{
    wait_for_stream(bench);
    double start = process_clock();
    launch_empties(bench, *(const bool *)wait_for_each);
    return since_us(start) / LAUNCHES;
}

// On the device's clock: from a graph, or if there is none from the stream.
static double queued_kernel_us(ProbeBench *bench, const void *graph)
{
    card_start(&bench->card, LAUNCHES);
    if (graph)
        CARD_CALL(&bench->card, cuGraphLaunch, *(const CUgraphExec *)graph, bench->card.stream);
    else
        launch_empties(bench, false);
    return card_stop_us(&bench->card) / LAUNCHES;
}

static double graph_node_us(ProbeBench *bench)
{
    Card *card = &bench->card;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CARD_CALL(card, cuStreamBeginCapture, card->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch_empties(bench, false);
    CARD_CALL(card, cuStreamEndCapture, card->stream, &graph);
    CARD_CALL(card, cuGraphInstantiateWithFlags, &executable, graph, 0);
    return bench_median_us(bench, queued_kernel_us, &executable);
}

// Blocks that take all of an SM's shared memory run one at a time, so each gap between them shows.
static double block_turnover_cycles(ProbeBench *bench)
{
    Card *card = &bench->card;
    int shared = card_attribute(card, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    CUfunction spin = card_function(card, bench->module, "spin");
    CARD_CALL(card, cuFuncSetAttribute, spin, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              shared);
    int64_t cycles = BLOCK_CYCLES;
    BenchLaunch launch = {"spin", bench->sm_count * WAVES, BENCH_THREADS,
                          (void *[]){&cycles, &bench->result}, shared};
    return bench_launch_us(bench, launch) * bench->clock_mhz / WAVES - BLOCK_CYCLES;
}

static void record_us(ProbeBench *bench, const char *label, DeviceField field, double us)
{
    bench_row(bench, (ProbeRow){label, {bench_figure(bench, field, us, label)}});
}

static void measure_launches(ProbeBench *bench)
{
    double call = bench_median_us(bench, launch_call_us, &(bool){false});
    double awaited = bench_median_us(bench, launch_call_us, &(bool){true});
    double kernel = bench_median_us(bench, queued_kernel_us, NULL);
    bench_table(bench, "Launches", "us");
    record_us(bench, "a launch call", FIELD(launch_call_us), call);
    record_us(bench, "an empty kernel in a stream", FIELD(kernel_us), kernel);
    record_us(bench, "an empty kernel in a graph", FIELD(graph_node_us), graph_node_us(bench));
    record_us(bench, "a wait after each, besides", FIELD(synchronize_us),
              MAX(awaited - call - kernel, 0));

    bench_table(bench, "Starting empty blocks", "ns each");
    for (uint32_t threads = WARP_SIZE; threads <= 1024; threads *= 2) {
        double us = bench_launch_us(bench, (BenchLaunch){"empty", MANY_BLOCKS, threads});
        ProbeRow row = {arena_format(bench->arena, "%u threads", threads),
                        {1000 * us / MANY_BLOCKS}};
        bench_row(bench, row);
        if (threads == WARP_SIZE)
            bench_figure(bench, FIELD(block_start_ns), row.values[0],
                         "a grid of empty one-warp blocks");
    }
    bench_figure(bench, FIELD(block_turnover_cycles), block_turnover_cycles(bench),
                 "the gap between blocks of 256 that run one to an SM");
}

typedef struct TimedCopy {
    CUdeviceptr to, from;
    size_t size;
} TimedCopy;

static double transfer_us(ProbeBench *bench, const void *context)
{
    const TimedCopy *transfer = context;
    double start = process_clock();
    CARD_CALL(&bench->card, cuMemcpy, transfer->to, transfer->from, transfer->size);
    CARD_CALL(&bench->card, cuCtxSynchronize);
    return since_us(start);
}

static double pinning_us(ProbeBench *bench, const void *unused)
{
    (void)unused;
    void *pinned = NULL;
    double start = process_clock();
    CARD_CALL(&bench->card, cuMemHostAlloc, &pinned, LARGE_COPY, 0);
    double us = since_us(start);
    CARD_CALL(&bench->card, cuMemFreeHost, pinned);
    return us;
}

static void measure_transfers(ProbeBench *bench)
{
    Arena scratch = {0};
    void *pageable = memset(ARENA_ARRAY(&scratch, char, LARGE_COPY), 1, LARGE_COPY), *pinned = NULL;
    CARD_CALL(&bench->card, cuMemHostAlloc, &pinned, LARGE_COPY, 0);
    ProbeRow row = {0};
    bench_table(bench, "Copies with the host, GB/s",
                "pageable up|pageable down|pinned up|pinned down");
    for (size_t size = 1024; size <= LARGE_COPY; size *= 16) {
        row.label = text_bytes(bench->arena, size);
        for (size_t i = 0; i < 4; i++) {
            CUdeviceptr host = (CUdeviceptr)(i < 2 ? pageable : pinned);
            TimedCopy copy =
                i % 2 ? (TimedCopy){host, bench->in, size} : (TimedCopy){bench->in, host, size};
            row.values[i] = bench_gbps(size, bench_median_us(bench, transfer_us, &copy));
        }
        bench_row(bench, row);
    }
    const char *both_ways = "the mean of 64 MiB up and down";
    bench_figure(bench, FIELD(pageable_gbps), (row.values[0] + row.values[1]) / 2, both_ways);
    bench_figure(bench, FIELD(pinned_gbps), (row.values[2] + row.values[3]) / 2, both_ways);
    bench_figure(
        bench, FIELD(copy_call_us),
        bench_median_us(bench, transfer_us, &(TimedCopy){bench->in, (CUdeviceptr)pinned, 4}),
        "4 bytes from pinned memory");
    bench_figure(bench, FIELD(pinning_gbps),
                 bench_gbps(LARGE_COPY, bench_median_us(bench, pinning_us, NULL)),
                 "allocating 64 MiB");
    arena_free(&scratch);
}

typedef struct Migration {
    CUdeviceptr managed;
    bool prefetch;
} Migration;

static double migration_us(ProbeBench *bench, const void *context)
{
    Migration migration = *(const Migration *)context;
    Card *card = &bench->card;
    if (card->failed)
        return 0;
    memset((void *)migration.managed, 0, LARGE_COPY);
    double start = process_clock();
    if (migration.prefetch)
        CARD_CALL(card, prefetch, migration.managed, LARGE_COPY, card->device, card->stream);
    bench_launch(bench, (BenchLaunch){"increment", LARGE_COPY / sizeof(float) / BENCH_THREADS,
                                      BENCH_THREADS, (void *[]){&migration.managed}});
    wait_for_stream(bench);
    return since_us(start);
}

static void measure_managed_memory(ProbeBench *bench)
{
    static const char *const labels[] = {"faulted in by a kernel", "prefetched"};
    static const DeviceField fields[] = {FIELD(managed_fault_gbps), FIELD(managed_prefetch_gbps)};
    if (!card_attribute(&bench->card, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS))
        return; // it neither faults nor prefetches
    CUdeviceptr managed = 0;
    CARD_CALL(&bench->card, cuMemAllocManaged, &managed, LARGE_COPY, CU_MEM_ATTACH_GLOBAL);
    bench_table(bench, "Managed memory that the host wrote", "GB/s");
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        double us = bench_median_us(bench, migration_us, &(Migration){managed, i == 1});
        double gbps = bench_figure(bench, fields[i], bench_gbps(LARGE_COPY, us),
                                   arena_format(bench->arena, "64 MiB %s", labels[i]));
        bench_row(bench, (ProbeRow){labels[i], {gbps}});
    }
}

void bench_host(ProbeBench *bench)
{
    measure_launches(bench);
    measure_transfers(bench);
    measure_managed_memory(bench);
}
