// Measures the card's arithmetic pipes. A rate comes from independent instructions in full SMs, and
// a latency from one thread's dependent ones.
#include "gpu/probe/arithmetic.h"

enum { STEPS_A_ROUND = 128, ROUNDS = 512, WARPS_A_BLOCK = 4 };

// Steps that an SM's lanes make a cycle, with `warps` on each.
static double step_rate(ProbeBench *bench, const char *kernel, uint32_t warps)
{
    int rounds = ROUNDS;
    BenchLaunch launch = {kernel, bench->sm_count * warps / WARPS_A_BLOCK,
                          WARPS_A_BLOCK * WARP_SIZE, (void *[]){&bench->in, &rounds, &bench->out}};
    double steps = (double)launch.blocks * launch.threads * rounds * STEPS_A_ROUND;
    return bench_per_cycle(bench, steps, bench_launch_us(bench, launch));
}

static void measure_chains(ProbeBench *bench)
{
    bench_table(bench, "Float FMAs an SM makes a cycle", "1 chain|2 chains|4 chains|8 chains");
    for (uint32_t warps = WARPS_A_BLOCK; warps <= bench->warps_per_sm; warps *= 2) {
        ProbeRow row = {arena_format(bench->arena, "%u warps an SM", warps)};
        for (uint32_t i = 0; i < PROBE_MOST_COLUMNS; i++)
            row.values[i] = step_rate(bench, arena_format(bench->arena, "fma_%u", 1U << i), warps);
        bench_row(bench, row);
    }
}

static const struct {
    const char *label, *rate_kernel;
    DeviceField rate_field;
    double operations; // in one lane's step
    bool is_tensor;
    const char *latency_kernel;
    DeviceField latency_field;
} pipes[] = {
    {"FP64", "rate_fp64", FIELD(fp64_lanes), 2, false, "chase_fp64", FIELD(fp64_cycles)},
    {"FP32", "fma_8", FIELD(fp32_lanes), 2, false, "chase_fp32", FIELD(arithmetic_cycles)},
    {"half", "rate_half", NO_FIELD, 2},
    {"half2", "rate_half2", FIELD(half_lanes), 4},
    {"integer", "rate_integer", FIELD(integer_lanes), 1},
    {"special function", "rate_special", FIELD(special_lanes), 1, false, "chase_special",
     FIELD(special_cycles)},
    {"tensor, mma.sync", "rate_tensor", FIELD(tensor_share), 128, true},
};

static void measure_pipes(ProbeBench *bench)
{
    bench_table(bench, "Arithmetic", "Gop/s|lanes/cycle/SM|latency, cycles");
    for (size_t i = 0; i < COUNT_OF(pipes); i++) {
        if (pipes[i].is_tensor && bench->card.facts.architecture < 75)
            continue; // there is no mma.sync of this shape
        double lanes = step_rate(bench, pipes[i].rate_kernel, bench->warps_per_sm);
        double operations = lanes * pipes[i].operations;
        ProbeRow row = {pipes[i].label,
                        {operations * bench->sm_count * bench->clock_mhz / 1000, lanes}};
        bench_figure(bench, pipes[i].rate_field,
                     pipes[i].is_tensor ? operations / bench->nominal->tensor_flops : lanes,
                     arena_format(bench->arena, "independent instructions (%s) in full SMs",
                                  pipes[i].label));
        if (pipes[i].latency_kernel)
            row.values[2] = bench_figure(bench, pipes[i].latency_field,
                                         bench_chain_cycles(bench, pipes[i].latency_kernel, 1, 64),
                                         "one thread's dependent instructions");
        bench_row(bench, row);
    }
}

void bench_arithmetic(ProbeBench *bench)
{
    measure_chains(bench);
    measure_pipes(bench);
    bench_figure(bench, FIELD(barrier_cycles),
                 bench_chain_cycles(bench, "chase_barrier", BENCH_THREADS, 64),
                 "__syncthreads back to back in a block of 256");
}
