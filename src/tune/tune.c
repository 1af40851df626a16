// Runs the program, picks the kernels that are worth tuning, and shares the budget among them.
#include "tune/tune.h"

#include "process/interrupt.h"
#include "process/process.h"
#include "support/temporary.h"
#include "toolchain/name_patterns.h"
#include "toolchain/names.h"
#include "tune/kernel.h"

enum { MOST_UNNAMED_KERNELS = 8 };

// A kernel that was not named is tuned only if it has this share of the time in kernels.
static const double least_share = 0.01;

// A kernel, and the shape in which it spends most time.
typedef struct Target {
    const Trace *trace;
    const TraceShape *shape;
    double us; // in all its shapes
} Target;

typedef ARRAY(Target) Targets;

typedef struct Tuning {
    Arena *arena;
    const TuneRequest *request;
    TuneResult *result;
    Gpu gpu;
    const char *folder; // for builds: not the GPU's, in which a trial's writes are real
    RecordRequest record;
    KernelJob job;
    double kernels_us;
} Tuning;

static void add_shape(Arena *arena, Targets *targets, const Trace *trace, const TraceShape *shape)
{
    Target *target = NULL;
    ARRAY_EACH (known, targets)
        if (text_equal(known->shape->symbol, shape->symbol))
            target = known;
    if (!target)
        target = ARRAY_PUSH(arena, targets, (Target){trace, shape});
    if (trace_is_captured(shape) &&
        (!trace_is_captured(target->shape) || shape->us > target->shape->us))
        *target = (Target){trace, shape, target->us};
    target->us += shape->us;
}

static int compare_targets(const void *a, const void *b)
{
    double left = ((const Target *)a)->us, right = ((const Target *)b)->us;
    return (left < right) - (left > right);
}

static Targets choose_targets(Tuning *tuning, const Traces *traces)
{
    const char *pattern = tuning->request->run.settings.kernel_pattern;
    Targets targets = {0};
    ARRAY_EACH (trace, traces) {
        ARRAY_EACH (shape, &trace->shapes) {
            tuning->kernels_us += shape->us;
            if (patterns_match_kernel(pattern, shape->symbol))
                add_shape(tuning->arena, &targets, trace, shape);
        }
    }
    ARRAY_SORT(&targets, compare_targets);
    size_t all = targets.count, kept = 0;
    for (size_t tunable = 0; kept < all; tunable += trace_is_captured(targets.items[kept++].shape))
        if (!pattern && kept &&
            (tunable == MOST_UNNAMED_KERNELS ||
             targets.items[kept].us < least_share * tuning->kernels_us))
            break;
    targets.count = kept;
    if (kept < all)
        ARRAY_PUSH(tuning->arena, &tuning->result->remarks,
                   arena_format(tuning->arena, "left alone: %s; name one with --kernel",
                                text_plural(tuning->arena, all - kept, "quicker kernel",
                                            "quicker kernels")));
    return targets;
}

// The place of a target's capture among the whole captures of kernels of its name, from 1.
static size_t capture_number(Arena *arena, const Target *target)
{
    const char *name = gpu_kernel_name(arena, target->shape->symbol);
    size_t number = 0;
    ARRAY_EACH (capture, &target->trace->captures) {
        number +=
            !(*capture)->missing && text_equal(name, gpu_kernel_name(arena, (*capture)->symbol));
        if (*capture == target->shape->capture)
            break;
    }
    return number;
}

static void tune_target(Tuning *tuning, const Target *target, double budget)
{
    Arena *arena = tuning->arena;
    const TraceShape *shape = target->shape;
    const RunRequest *run = &tuning->request->run;
    TunedKernel *tuned = ARRAY_PUSH(
        arena, &tuning->result->kernels,
        (TunedKernel){shape->symbol, name_readable(arena, shape->symbol),
                      site_as_written(shape->site).file, site_as_written(shape->site).line,
                      shape->launches, target->us / tuning->kernels_us});
    if (!trace_is_captured(shape) || budget <= 0) {
        tuned->problem =
            trace_is_captured(shape) ? "the budget was spent" : trace_why_uncaptured(shape);
        return;
    }
    Workshop workshop = {
        arena,          &tuning->gpu,
        &run->program,  tuning->record,
        shape->capture, capture_number(arena, target),
        tuning->folder, .jobs = run->settings.jobs ? run->settings.jobs : process_core_count()};
    tuning->job.shape = shape;
    tuning->job.budget = budget;
    Error error;
    if (!kernel_tune(&workshop, &tuning->job, tuned, &error))
        tuned->problem = arena_string(arena, error.message);
    workshop_close(&workshop);
}

// Runs the program on the GPU, and captures its launches. Its output is not shown, since the report
// goes there, and with --param it runs many times.
static bool capture_program(Tuning *tuning, Traces *traces, Error *error)
{
    const RunRequest *run = &tuning->request->run;
    Gpu *gpu = &tuning->gpu;
    RecordRequest *record = &tuning->record;
    *record = (RecordRequest){
        .process.time_limit = run->time_limit, .settings = run->settings, .is_trial = true};
    record->settings.cold_caches = false;
    RecordedRun recording;
    if (!program_prepare(tuning->arena, &run->program, gpu_build(gpu), tuning->folder,
                         &record->process.arguments, error) ||
        !program_keep_input(tuning->arena, tuning->folder, &record->process.input, error) ||
        !gpu_record(gpu, *record, GPU_CAPTURES, &recording, traces, error))
        return false;
    if (!recording.incomplete || recording.reason.code == EXIT_DONE)
        return true;
    fputs(recording.process.errors, stderr);
    *error = tuning->result->failure = recording.reason;
    // A long simulation may be cut short on purpose, and what it launched until then still serves.
    return recording.process.end == PROCESS_TIMED_OUT;
}

static bool tune_targets(Tuning *tuning, Error *error)
{
    const TuneRequest *request = tuning->request;
    const char *pattern = request->run.settings.kernel_pattern;
    Traces traces;
    if (!capture_program(tuning, &traces, error))
        return false;
    Targets targets = choose_targets(tuning, &traces);
    if (!targets.count)
        return tuning->kernels_us
                   ? error_set(error, "no kernel matches `%s`", pattern)
                   : error_set(error, "%s launched no kernel", request->run.program.title);
    if (!card_compile(tuning->arena, CARD_REPLAY_KERNELS, tuning->gpu.facts.architecture,
                      &tuning->job.helpers, error))
        return false;

    size_t waiting = 0, tuned = 0;
    ARRAY_EACH (target, &targets)
        waiting += trace_is_captured(target->shape);
    double deadline = process_clock() + request->budget;
    for (size_t i = 0; i < targets.count && !interrupt_has_come(); i++) {
        tune_target(tuning, &targets.items[i],
                    (deadline - process_clock()) / (double)MAX(waiting, 1));
        waiting -= trace_is_captured(targets.items[i].shape);
        tuned += !tuning->result->kernels.items[i].problem;
    }
    if (interrupt_has_come())
        error_record(&tuning->result->failure, EXIT_PROGRAM, "interrupted");
    else if (!tuned)
        error_record(&tuning->result->failure, EXIT_CANNOT, "no kernel could be tuned");
    return true;
}

// A reason may quote the compiler or the program, and those may quote the command line.
static void hide_secrets(Arena *arena, const Program *program, TuneResult *result)
{
    ARRAY_EACH (kernel, &result->kernels) {
        kernel->problem = program_hide_secrets(arena, program, kernel->problem);
        ARRAY_EACH (attempt, &kernel->attempts)
            attempt->reason = program_hide_secrets(arena, program, attempt->reason);
    }
}

bool tune_program(Arena *arena, const TuneRequest *request, TuneResult *result, Error *error)
{
    Tuning tuning = {arena, request, result, .job = {request}};
    ARRAY_EACH (parameter, &request->parameters)
        if (!space_parse_macro(arena, *parameter, &tuning.job.macros, error))
            return false;
    if (request->parameters.count && !request->run.program.sources.count)
        return error_set(error, "--param builds the program again, so it needs the sources of %s",
                         request->run.program.title);
    if (!gpu_open(arena, &request->run.devices, &tuning.gpu, error))
        return false;
    const Gpu *gpu = &tuning.gpu;
    *result = (TuneResult){arena_string(arena, gpu->facts.name), gpu->device->name,
                           gpu->device->dram_gbps, request->for_energy};
    if (gpu->remark)
        ARRAY_PUSH(arena, &result->remarks, gpu->remark);
    bool done =
        (tuning.folder = folder_make_temporary(arena, error)) && tune_targets(&tuning, error);
    if (tuning.folder)
        folder_remove(tuning.folder);
    hide_secrets(arena, &request->run.program, result);
    gpu_close(&tuning.gpu);
    return done;
}
