// Launches the probe's kernels, times them, and adds what they show to the Probe.
#include "gpu/probe/bench.h"

#include "gpu/statistics.h"
#include "support/text.h"

enum { REPEATS = 7, CHAIN_STEPS = 2048 };

void bench_table(ProbeBench *bench, const char *title, const char *columns)
{
    ARRAY_PUSH(bench->arena, &bench->probe->tables,
               (ProbeTable){title, text_split(bench->arena, columns, '|')});
}

void bench_row(ProbeBench *bench, ProbeRow row)
{
    ProbeTable *table = &bench->probe->tables.items[bench->probe->tables.count - 1];
    ARRAY_PUSH(bench->arena, &table->rows, row);
}

double bench_figure(ProbeBench *bench, DeviceField field, double value, const char *method)
{
    if (field != NO_FIELD)
        ARRAY_PUSH(bench->arena, &bench->probe->figures, (ProbeFigure){field, value, method});
    return value;
}

void bench_launch(ProbeBench *bench, BenchLaunch launch)
{
    Card *card = &bench->card;
    CUfunction function = card_function(card, bench->module, launch.kernel);
    CARD_CALL(card, cuLaunchKernel, function, launch.blocks, 1, 1, launch.threads, 1, 1,
              launch.shared_bytes, card->stream, launch.arguments, NULL);
}

double bench_median_us(ProbeBench *bench, double (*run_us)(ProbeBench *, const void *),
                       const void *context)
{
    double times[REPEATS];
    run_us(bench, context);
    for (size_t i = 0; i < REPEATS; i++)
        times[i] = run_us(bench, context);
    return statistics_summarise(times, REPEATS).median;
}

static double launch_once_us(ProbeBench *bench, const void *launch)
{
    card_start(&bench->card, 1);
    bench_launch(bench, *(const BenchLaunch *)launch);
    return card_stop_us(&bench->card);
}

double bench_launch_us(ProbeBench *bench, BenchLaunch launch)
{
    return bench_median_us(bench, launch_once_us, &launch);
}

double bench_chain_cycles(ProbeBench *bench, const char *kernel, uint32_t threads, int warm_steps)
{
    int steps = CHAIN_STEPS;
    uint64_t cycles = 0;
    void *arguments[] = {&bench->in, &bench->texture, &warm_steps, &steps, &bench->result};
    bench_launch(bench, (BenchLaunch){kernel, 1, threads, arguments});
    card_download(&bench->card, &cycles, bench->result, sizeof cycles);
    return (double)cycles / steps;
}

uint32_t bench_full_grid(const ProbeBench *bench)
{
    return bench->sm_count * (bench->warps_per_sm * WARP_SIZE / BENCH_THREADS);
}

double bench_per_cycle(const ProbeBench *bench, double count, double us)
{
    return count / bench->sm_count / (us * bench->clock_mhz);
}
