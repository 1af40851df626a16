// Times two builds against each other, in rounds that stop as soon as the answer is clear.
#include "run/gpu_contrast.h"

#include "run/gpu.h"
#include "toolchain/names.h"

enum { FEWEST_ROUNDS = 5, MOST_ROUNDS = 9 };

static const double plainly_slower = 0.9; // a speed-up

// The time of the kernel with that symbol or, if no such one ran, of those with its name.
static double kernel_us(Arena *arena, const Traces *traces, const char *symbol)
{
    const char *name = gpu_kernel_name(arena, symbol);
    double exact = 0, alike = 0;
    ARRAY_EACH (trace, traces) {
        ARRAY_EACH (shape, &trace->shapes) {
            exact += text_equal(shape->symbol, symbol) ? shape->us : 0;
            alike += text_equal(gpu_kernel_name(arena, shape->symbol), name) ? shape->us : 0;
        }
    }
    return exact > 0 ? exact : alike;
}

static double total_us(const Traces *traces)
{
    double us = 0;
    ARRAY_EACH (trace, traces)
        ARRAY_EACH (event, &trace->log.events)
            us += event->device_us;
    return us;
}

static bool has_dropped_records(const Traces *traces)
{
    ARRAY_EACH (trace, traces)
        if (trace->dropped)
            return true;
    return false;
}

static bool time_once(Gpu *gpu, const ProcessRequest *process, const char *kernel, double *us,
                      Error *error)
{
    Arena scratch = {0};
    Gpu once = *gpu;
    once.arena = &scratch;
    RecordedRun recording;
    Traces traces;
    bool ran = gpu_record(&once, (RecordRequest){*process, .is_trial = true}, GPU_TIMES, &recording,
                          &traces, error);
    if (ran && recording.incomplete && recording.reason.code != EXIT_DONE) {
        *error = recording.reason;
        ran = false;
    }
    if (ran && has_dropped_records(&traces))
        ran = error_set(error, "CUPTI dropped some of its records, so the run's time is not known");
    if (ran)
        *us = kernel ? kernel_us(&scratch, &traces, kernel) : total_us(&traces);
    if (ran && *us == 0)
        ran = kernel
                  ? error_set(error, "`%s` did not run on the GPU", name_readable(&scratch, kernel))
                  : error_set(error, "nothing ran on the GPU");
    arena_free(&scratch);
    return ran;
}

bool gpu_contrast(Arena *arena, const ProcessRequest *before, const ProcessRequest *after,
                  const char *kernel, Contrast *contrast, Error *error)
{
    const ProcessRequest *builds[] = {before, after};
    double times[2][MOST_ROUNDS];
    Gpu gpu;
    if (!gpu_open(arena, &(Strings){0}, &gpu, error))
        return false;
    bool ran = true;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        // Each goes first in turn, so that a card that warms up favours neither.
        for (size_t i = 0, which = round % 2; ran && i < 2; i++, which ^= 1)
            ran = time_once(&gpu, builds[which], kernel, &times[which][round], error);
        if (!ran)
            break;
        *contrast = statistics_contrast(times[0], times[1], round + 1);
        // Only a gain has to be proven, so a clear loss ends the rounds without the rank test.
        contrast->slower |= round > 0 && contrast->speedup < plainly_slower;
        if (contrast->slower)
            break;
        if (round + 1 >= FEWEST_ROUNDS && (contrast->faster || contrast->speedup <= 1))
            break;
    }
    gpu_close(&gpu);
    return ran;
}
