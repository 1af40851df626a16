// The rest of a launch that is running follows from the blocks that it has done. How many more
// launches the program will make cannot be known, so for those there is only a rate.
#include "run/outlook.h"

#include "support/text.h"

#include <math.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, USUAL_REPEATS = 100, FEWEST_REPEATS = 3 };
// The first blocks of a launch are slow, and the first launches of a program.
static const double LEAST_SECONDS = 0.5, LEAST_REPEATING_SECONDS = 3;

static const char *duration(Arena *arena, double seconds)
{
    return seconds < 2 * MINUTE ? arena_format(arena, "%.0f s", seconds)
           : seconds < 2 * HOUR ? arena_format(arena, "%.0f min", seconds / MINUTE)
                                : arena_format(arena, "%.0f h", seconds / HOUR);
}

const char *outlook_advice(Arena *arena, const ProcessRecords *records, double started, double now)
{
    double left = 0, in_kernels = 0, each = 0, launches = 0;
    ARRAY_EACH (record, records) {
        const ProcessStatus *status = &record->status;
        const LaunchProgress *progress = &status->progress;
        double running = status->in_kernel ? now - progress->began : 0;
        double done = (double)progress->blocks_done,
               ended = (double)status->launches - status->in_kernel;
        if (running > LEAST_SECONDS && done > 0)
            left = fmax(left, running * ((double)progress->blocks - done) / done);
        in_kernels += progress->seconds + running;
        if (!status->finished && ended >= FEWEST_REPEATS &&
            progress->seconds > LEAST_REPEATING_SECONDS && progress->seconds / ended > each) {
            each = progress->seconds / ended;
            launches = ended;
        }
    }
    // The program's own code takes as long with --skim.
    if (in_kernels + left < MINUTE / 2.0 && each * USUAL_REPEATS < MINUTE)
        return NULL;
    double expected = now - started + left;
    if (expected > MINUTE && (left > each || each == 0))
        return arena_format(arena, "heading for at least %s: try --skim",
                            duration(arena, expected));
    if (each == 0)
        return NULL;
    double many = pow(10, ceil(log10(fmax(MINUTE / each, launches + 1))));
    return arena_format(arena, "%s launches would take %s: try --skim",
                        text_count(arena, (uint64_t)many),
                        duration(arena, expected + (many - launches) * each));
}
