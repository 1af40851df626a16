// Builds a variant in up to three steps. Other macros mean building the program and running it as
// far as the launch, since they may change the launch too. Other nvcc flags mean compiling to PTX.
// The rest are edits of the PTX and options for ptxas, which take milliseconds.
#include "tune/workshop.h"

#include "machine/variant.h"
#include "process/process.h"
#include "support/parallel.h"
#include "toolchain/ptxas.h"

#include <string.h>

// What one step yields. It has an arena of its own, since it is made in a thread.
typedef struct VariantStep VariantStep;
struct VariantStep {
    Arena arena;
    const Workshop *workshop;
    const Changes *changes;
    const char *limits; // PTX directives, or null
    size_t number;

    bool failed;
    Error error;
    Strings command;
    const Capture *capture;
    DeviceCode code;
    const PtxListing *listing;
    const CubinFunction *function;
};

typedef bool StepFunction(VariantStep *step, Error *error);
typedef ARRAY(VariantStep *) VariantSteps;

typedef struct StepBatch {
    const VariantSteps *steps;
    StepFunction *function;
} StepBatch;

static void perform_one(void *context, size_t index)
{
    const StepBatch *batch = context;
    VariantStep *step = batch->steps->items[index];
    step->failed = step->failed || !batch->function(step, &step->error);
}

static void perform(const VariantSteps *steps, StepFunction *function, size_t jobs)
{
    parallel_for(steps->count, jobs, perform_one, &(StepBatch){steps, function});
}

// The step that `key` names after the step `from`. If it is new, it starts as a copy of `from`,
// with any failure, and is added to `fresh`.
static VariantStep *find_step(Workshop *workshop, const VariantStep *from, const char *key,
                              const Changes *changes, VariantSteps *fresh)
{
    Arena *arena = workshop->arena;
    key = arena_format(arena, "%zu %s", from ? from->number : 0, key);
    VariantStep *step = map_get(&workshop->steps, key);
    if (step)
        return step;
    step = *ARRAY_PUSH(arena, fresh, ARENA_NEW(arena, VariantStep));
    if (from)
        *step = *from;
    step->arena = (Arena){0};
    step->workshop = workshop;
    step->changes = changes;
    step->number = workshop->all_steps.count + 1;
    ARRAY_PUSH(arena, &workshop->all_steps, step);
    map_put(arena, &workshop->steps, key, step);
    return step;
}

// The user's own flags, less any that sets a macro which is being changed, and then the new macros.
static Strings flags_of(VariantStep *step)
{
    Strings flags = {0};
    ARRAY_EACH (flag, &step->workshop->program->flags) {
        bool replaced = false;
        ARRAY_EACH (macro, &step->changes->macros)
            replaced |= !strncmp(*flag, *macro, strcspn(*macro, "=") + 1);
        if (!replaced)
            ARRAY_PUSH(&step->arena, &flags, *flag);
    }
    ARRAY_EACH (macro, &step->changes->macros)
        ARRAY_PUSH(&step->arena, &flags, *macro);
    return flags;
}

static bool is_in_time(const VariantStep *step, Error *error)
{
    return process_clock() < step->workshop->deadline || error_set(error, "the budget was spent");
}

static bool build_with_macros(VariantStep *step, Error *error)
{
    const Gpu *gpu = step->workshop->gpu;
    if (!step->changes->macros.count)
        return true;
    if (!is_in_time(step, error))
        return false;
    Program program = *step->workshop->program;
    program.flags = flags_of(step);
    const char *folder =
        arena_format(&step->arena, "%s/build-%zu", step->workshop->folder, step->number);
    return folder_make(folder, error) &&
           program_prepare(&step->arena, &program, gpu_build(gpu), folder, &step->command, error);
}

// Takes a launch that was captured with other macros. It is to run on the original's inputs, so its
// arguments are pointed at those.
static bool adopt(VariantStep *step, const Capture *found, Error *error)
{
    const Capture *original = step->workshop->capture;
    size_t count = original->regions.count;
    bool alike = found->regions.count == count && found->textures.count == original->textures.count;
    uint64_t *addresses = ARENA_ARRAY(&step->arena, uint64_t, count);
    for (size_t i = 0; alike && i < count; i++) {
        alike = found->regions.items[i].size == original->regions.items[i].size;
        addresses[i] = original->regions.items[i].address;
    }
    for (size_t i = 0; alike && i < original->textures.count; i++)
        alike = found->textures.items[i].offset == original->textures.items[i].offset;
    if (!alike)
        return error_set(error, "its buffers have other sizes, so its results cannot be compared");
    Capture *capture = ARENA_NEW(&step->arena, Capture);
    *capture = *found;
    capture->parameters.items = capture_copy_parameters(&step->arena, found);
    capture_relocate(found, addresses, capture->parameters.items, capture->parameters.count);
    capture->regions = original->regions;
    step->capture = capture;
    return true;
}

static bool capture_again(VariantStep *step, Error *error)
{
    const Workshop *workshop = step->workshop;
    RecordRequest request = workshop->record;
    request.process.arguments = step->command;
    request.settings.kernel_pattern = gpu_kernel_name(&step->arena, workshop->capture->symbol);
    request.settings.max_captures = workshop->capture_number;
    if (workshop->replay)
        replay_rest(workshop->replay);
    RecordedRun recording;
    Traces traces;
    if (!gpu_record(workshop->gpu, request, GPU_CAPTURES, &recording, &traces, error))
        return false;
    const Capture *last = NULL;
    ARRAY_EACH (trace, &traces)
        ARRAY_EACH (capture, &trace->captures)
            last = (*capture)->missing ? last : *capture;
    if (last)
        return adopt(step, last, error);
    return error_set(error, "%s",
                     recording.incomplete ? recording.reason.message
                                          : "the program no longer launches it");
}

// Parses the kernel's PTX. Only the first unit's code is kept, since a kernel of several is never
// assembled again.
static bool parse(VariantStep *step, const DeviceCode *codes, size_t count, Error *error)
{
    PtxModule *module = ptx_module_create(&step->arena);
    for (size_t i = 0; i < count; i++)
        if (!ptx_module_add(module, codes[i].ptx, strlen(codes[i].ptx), error))
            return false;
    PtxFunction *kernel = ptx_function(module, NULL, step->capture->symbol);
    if (!kernel)
        return error_set(error, "the sources no longer have it");
    step->code = codes[0];
    return (step->listing = ptx_listing(module, kernel, error));
}

static bool load_capture(VariantStep *step, Error *error)
{
    step->capture = step->workshop->capture;
    DeviceCodes codes = {0};
    return (!step->changes->macros.count ||
            (is_in_time(step, error) && capture_again(step, error))) &&
           capture_load_code(&step->arena, step->capture, &codes, error) &&
           parse(step, codes.items, codes.count, error);
}

static bool compile_with_flags(VariantStep *step, Error *error)
{
    if (!step->changes->flags.count)
        return true;
    Build build = gpu_build(step->workshop->gpu);
    build.flags = flags_of(step);
    ARRAY_EACH (flag, &step->changes->flags)
        ARRAY_PUSH(&step->arena, &build.flags, *flag);
    error_record(error, EXIT_CANNOT, "it is in none of the CUDA sources");
    ARRAY_EACH (source, &step->workshop->program->sources) {
        DeviceCode code;
        build.sources = (Strings){source, 1};
        if (build_cuda_ptx(&step->arena, &build, &code, error) && parse(step, &code, 1, error))
            return true;
    }
    return false;
}

// The PTX directives for a variant's limit on registers; null to keep those that it has.
static const char *limits_of(Workshop *workshop, const Changes *changes, const VariantStep *from)
{
    Dim3 block = changes->block.x ? changes->block : from->capture->block;
    const char *most_threads =
        arena_format(workshop->arena, ".maxntid %u, 1, 1 ", (unsigned)dim3_volume(block));
    switch (changes->limit) {
    case LIMIT_AS_BUILT: return NULL;
    case LIMIT_NONE: return from->listing->kernel->most_threads.x ? most_threads : "";
    case LIMIT_CAP: return arena_format(workshop->arena, ".maxnreg %u ", changes->limit_value);
    default:
        return arena_format(workshop->arena, "%s.minnctapersm %u ", most_threads,
                            space_least_blocks(workshop->gpu->device, changes, block));
    }
}

static bool assemble(VariantStep *step, Error *error)
{
    Arena *arena = &step->arena;
    const Changes *changes = step->changes;
    const char *symbol = step->capture->symbol;
    if (step->limits || changes->fold || changes->bypass_l1 || !step->code.cubin.size) {
        if (step->capture->units.count > 1)
            return error_set(error,
                             "it is linked from several units, so it is used as it was built");
        RepairArguments constants = space_constants(arena, step->capture, step->listing->kernel);
        ARRAY(MachineChange) folds = {0};
        for (size_t i = 0; changes->fold && i < constants.count; i++)
            ARRAY_PUSH(arena, &folds,
                       (MachineChange){CHANGE_CONSTANT, constants.items[i].parameter,
                                       constants.items[i].bits});
        step->code =
            machine_edit(arena, step->code, step->listing, step->limits, folds.items, folds.count);
        Assembly assembly = {step->code.ptx, step->workshop->gpu->facts.architecture,
                             arena_format(arena, "%s%s", step->code.ptxas_options ?: "",
                                          changes->bypass_l1 ? " -dlcm=cg" : ""),
                             symbol};
        if (!ptxas_assemble(arena, &assembly, &step->code.cubin, error))
            return false;
    }
    Cubin cubin;
    return cubin_read(arena, step->code.cubin, &cubin, error) &&
           ((step->function = cubin_function(&cubin, symbol)) ||
            error_set(error, "its machine code does not have it"));
}

static void finish(Workshop *workshop, const VariantStep *step, BuiltVariant *built)
{
    if (step->failed) {
        built->failure = step->error.message;
        return;
    }
    const Capture *capture = built->capture = step->capture;
    const Changes *changes = &built->changes;
    LaunchShape shape = space_shape(workshop->gpu->device, capture, changes);
    built->listing = step->listing;
    built->resources = step->function->resources;
    built->launch =
        (ReplayLaunch){step->code.cubin,
                       capture->symbol,
                       {(const char *)capture->parameters.items, capture->parameters.count},
                       shape.grid,
                       shape.block,
                       shape.dynamic_shared,
                       changes->has_carveout ? (int32_t)changes->carveout : REPLAY_ANY_CARVEOUT};
    Bytes parts[] = {step->function->code,
                     built->launch.parameters,
                     {(const char *)&shape, sizeof shape},
                     {(const char *)&built->launch.carveout, sizeof(int32_t)},
                     {(const char *)&built->resources.shared_bytes, sizeof(uint32_t)}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        built->identity = bits_hash(parts[i].data, parts[i].size, built->identity);
}

void workshop_make(Workshop *workshop, BuiltVariant *const *variants, size_t count)
{
    Arena *arena = workshop->arena;
    VariantStep **steps = ARENA_ARRAY(arena, VariantStep *, count);
    VariantSteps programs = {0}, compilations = {0}, assemblies = {0};
    for (size_t i = 0; i < count; i++) {
        const Changes *changes = &variants[i]->changes;
        steps[i] =
            find_step(workshop, NULL, text_join(arena, &changes->macros, " "), changes, &programs);
    }
    perform(&programs, build_with_macros, workshop->jobs);
    perform(&programs, load_capture, 1);

    for (size_t i = 0; i < count; i++) {
        const Changes *changes = &variants[i]->changes;
        steps[i] = find_step(workshop, steps[i], text_join(arena, &changes->flags, " "), changes,
                             &compilations);
    }
    perform(&compilations, compile_with_flags, workshop->jobs);

    for (size_t i = 0; i < count; i++) {
        const Changes *changes = &variants[i]->changes;
        if (steps[i]->failed)
            continue;
        const char *limits = limits_of(workshop, changes, steps[i]);
        const char *key = arena_format(arena, "%d %d %s", changes->fold, changes->bypass_l1,
                                       limits ? limits : "-");
        steps[i] = find_step(workshop, steps[i], key, changes, &assemblies);
        steps[i]->limits = limits;
    }
    perform(&assemblies, assemble, workshop->jobs);

    for (size_t i = 0; i < count; i++)
        finish(workshop, steps[i], variants[i]);
}

void workshop_close(Workshop *workshop)
{
    ARRAY_EACH (step, &workshop->all_steps)
        arena_free(&(*step)->arena);
}
