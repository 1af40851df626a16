// Makes an Analysis from a run on the real GPU. Whatever the trace lost, or the CPU could not
// count, becomes a gap.
#include "run/gpu_analysis.h"

#include "rules/registry.h"
#include "run/gpu.h"
#include "support/text.h"

#include <assert.h>

// Sums what the traces lost. The other members of the result are empty.
static Trace losses_of(const Traces *traces)
{
    Trace all = {0};
    ARRAY_EACH (trace, traces) {
        all.untimed += trace->untimed;
        all.dropped += trace->dropped;
        all.refused += trace->refused;
        all.uncounted += trace->uncounted;
    }
    return all;
}

static bool has_counters(const Profile *profile)
{
    ARRAY_EACH (kernel, &profile->kernels)
        ARRAY_EACH (group, &kernel->groups)
            if (group->sites.count)
                return true;
    return false;
}

// A kernel with no PTX is no gap beside others: it is a library's, and its time is all there is.
static void add_gaps(Arena *arena, const Profile *profile, const Traces *traces, Analysis *analysis)
{
    Trace lost = losses_of(traces);
    const struct {
        uint64_t count;
        const char *before, *one, *many, *after;
    } gaps[] = {
        {lost.dropped, "CUPTI dropped", "record", "records",
         "of the GPU's work, so some kernels or copies are left out"},
        {lost.untimed, "left out:", "launch", "launches",
         lost.dropped ? "with no record" : "whose times were lost to a fault or an early exit"},
        {lost.refused, "left out:", "launch", "launches", "that the driver refused"},
        {lost.uncounted, "there are no counters for", "launch", "launches",
         "that could not be run on the CPU; each kernel's note says why"},
    };
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        if (gaps[i].count)
            analysis_gap(arena, analysis,
                         arena_format(arena, "%s %s %s", gaps[i].before,
                                      text_plural(arena, gaps[i].count, gaps[i].one, gaps[i].many),
                                      gaps[i].after));
    if (profile->kernels.count && !has_counters(profile))
        analysis_gap(arena, analysis, "no kernel has counters, so only launches were judged");
}

static const char *left_out_rules(Arena *arena)
{
    Strings names = {0};
    ARRAY_EACH (rule, &all_rules)
        if ((*rule)->follows_data)
            ARRAY_PUSH(arena, &names, (*rule)->name);
    assert(names.count > 1);
    const char *last = names.items[--names.count];
    return arena_format(
        arena, "%s and %s follow the data of every launch, so they need a run without --gpu",
        text_join(arena, &names, ", "), last);
}

static void add_remarks(Gpu *gpu, const RecordedRun *recording, Analysis *analysis)
{
    if (gpu->remark)
        analysis_remark(gpu->arena, analysis, gpu->remark);
    if (recording->launches)
        analysis_remark(gpu->arena, analysis, left_out_rules(gpu->arena));
}

static bool analyse_on(Gpu *gpu, const RunRequest *request, Analysis *analysis, Error *error)
{
    RecordRequest record = {.process = {.inherit_input = true,
                                        .inherit_output = true,
                                        .inherit_errors = true,
                                        .time_limit = request->time_limit},
                            .settings = request->settings};
    RecordedRun recording;
    Traces traces;
    if (!program_prepare(gpu->arena, &request->program, gpu_build(gpu), gpu->folder,
                         &record.process.arguments, error) ||
        !gpu_record(gpu, record, GPU_COUNTERS, &recording, &traces, error))
        return false;
    if (recording.incomplete)
        analysis_cut_short(analysis, &recording.reason);
    run_gather(gpu->arena, &request->program, gpu->folder, &recording, analysis);
    add_gaps(gpu->arena, recording.profile, &traces, analysis);
    add_remarks(gpu, &recording, analysis);
    analysis_add(gpu->arena, analysis, gpu->device, recording.profile);
    return true;
}

bool gpu_analyse(Arena *arena, const RunRequest *request, Analysis *analysis, Error *error)
{
    *analysis = (Analysis){.subject = request->program.title};
    Gpu gpu;
    if (!gpu_open(arena, &request->devices, &gpu, error))
        return false;
    bool ran = analyse_on(&gpu, request, analysis, error);
    gpu_close(&gpu);
    if (ran)
        analysis_finish(arena, analysis, &request->program.sources, &request->program.flags);
    return ran;
}
