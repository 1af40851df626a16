// Turns a variant's changes into advice. Build options become flags. Edits of the source are handed
// to `fix` as findings; those that it cannot make, as when a macro hides the launch, are spelled
// out instead.
#include "tune/advice.h"

#include "fix/unproven.h"

#include <inttypes.h>

static Strings flags_of(Arena *arena, const Changes *changes)
{
    Strings flags = {0};
    ARRAY_EACH (macro, &changes->macros)
        ARRAY_PUSH(arena, &flags, *macro);
    ARRAY_EACH (flag, &changes->flags)
        ARRAY_PUSH(arena, &flags, *flag);
    if (changes->limit == LIMIT_CAP)
        ARRAY_PUSH(arena, &flags, arena_format(arena, "-maxrregcount=%u", changes->limit_value));
    if (changes->bypass_l1)
        ARRAY_PUSH(arena, &flags, "-Xptxas=-dlcm=cg");
    return flags;
}

static const char *bounds_words(Arena *arena, const Device *device, const BuiltVariant *built)
{
    Dim3 block = built->launch.block;
    if (built->failure)
        return "launch bounds";
    return arena_format(arena, "__launch_bounds__(%" PRIu64 ", %u)", dim3_volume(block),
                        space_least_blocks(device, &built->changes, block));
}

static Strings change_words(Arena *arena, const Device *device, const BuiltVariant *built)
{
    const Changes *changes = &built->changes;
    Strings words = flags_of(arena, changes);
    if (changes->block.x)
        ARRAY_PUSH(arena, &words,
                   arena_format(arena, "block %s", text_dim3(arena, changes->block)));
    if (changes->half_waves)
        ARRAY_PUSH(arena, &words,
                   built->failure
                       ? "another grid"
                       : arena_format(arena, "grid %s", text_dim3(arena, built->launch.grid)));
    if (changes->limit == LIMIT_NONE)
        ARRAY_PUSH(arena, &words, "no register limit");
    if (changes->limit == LIMIT_BOUNDS)
        ARRAY_PUSH(arena, &words, bounds_words(arena, device, built));
    if (changes->fold)
        ARRAY_PUSH(arena, &words, "constant arguments");
    if (changes->has_carveout)
        ARRAY_PUSH(arena, &words, arena_format(arena, "carve-out %u%%", changes->carveout));
    return words;
}

const char *advice_summary(Arena *arena, const Device *device, const BuiltVariant *built)
{
    Strings words = change_words(arena, device, built);
    return words.count ? text_join(arena, &words, ", ") : "as it is";
}

typedef struct Adviser {
    Arena *arena;
    const Workshop *workshop;
    const BuiltVariant *best;
    TunedKernel *tuned;
    Findings accepted;
} Adviser;

// Adds repairs to the patch. If there are none, or they cannot be made, it gives the instruction
// instead.
static void advise(Adviser *adviser, const Repair *repairs, size_t count, const char *instruction)
{
    Arena *arena = adviser->arena;
    TunedKernel *tuned = adviser->tuned;
    const Workshop *workshop = adviser->workshop;
    size_t before = adviser->accepted.count;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(arena, &adviser->accepted,
                   (Finding){.kernel = tuned->symbol,
                             .kernel_name = tuned->name,
                             .grid = workshop->capture->grid,
                             .block = workshop->capture->block,
                             .launched_at = {tuned->file, tuned->line},
                             .repair = repairs[i]});
    Patch patch;
    Error error;
    if (!count || !workshop->program->sources.count) {
        ARRAY_PUSH(arena, &tuned->by_hand, instruction);
    } else if (unproven_patch(arena, workshop->program, workshop->gpu->facts.architecture,
                              &adviser->accepted, &patch, &error)) {
        tuned->patch = patch;
        return;
    } else {
        ARRAY_PUSH(arena, &tuned->by_hand,
                   arena_format(arena, "%s (no patch: %s)", instruction, error.message));
    }
    adviser->accepted.count = before;
}

static void advise_launch(Adviser *adviser)
{
    Arena *arena = adviser->arena;
    const Changes *changes = &adviser->best->changes;
    const ReplayLaunch *launch = &adviser->best->launch;
    Repair repairs[2];
    size_t count = 0;
    if (changes->block.x)
        repairs[count++] = (Repair){REPAIR_BLOCK, .block = launch->block};
    if (changes->half_waves)
        repairs[count++] = (Repair){REPAIR_GRID, .blocks = launch->grid.x};
    if (!count)
        return;
    Text instruction = {arena};
    text_addf(&instruction, "launch it with grid %s and block %s", text_dim3(arena, launch->grid),
              text_dim3(arena, launch->block));
    // No repair changes a launch's shared memory, and the launch would be wrong with the old size.
    if (launch->dynamic_shared != adviser->best->capture->dynamic_shared) {
        text_addf(&instruction, ", and %u bytes of shared memory", launch->dynamic_shared);
        count = 0;
    }
    advise(adviser, repairs, count, text_string(&instruction));
}

static void advise_limit(Adviser *adviser, const BuiltVariant *original)
{
    const BuiltVariant *best = adviser->best;
    const Device *device = adviser->workshop->gpu->device;
    Repair repair = {REPAIR_LAUNCH_BOUNDS, .threads = dim3_volume(best->launch.block),
                     .as_given = true};
    bool has_bounds = original->resources.max_threads;
    if (best->changes.limit == LIMIT_NONE) {
        advise(adviser, &repair, has_bounds,
               has_bounds
                   ? arena_format(adviser->arena, "give it __launch_bounds__(%u)", repair.threads)
                   : "remove its -maxrregcount or __maxnreg__");
    } else if (best->changes.limit == LIMIT_BOUNDS) {
        repair.blocks = space_least_blocks(device, &best->changes, best->launch.block);
        advise(
            adviser, &repair, 1,
            arena_format(adviser->arena, "give it %s", bounds_words(adviser->arena, device, best)));
    }
}

static void advise_constants(Adviser *adviser)
{
    const BuiltVariant *best = adviser->best;
    Repair repair = {REPAIR_SPECIALISE, .arguments = space_constants(adviser->arena, best->capture,
                                                                     best->listing->kernel)};
    Text instruction = {adviser->arena};
    text_add(&instruction, "make these arguments constants:");
    ARRAY_EACH (argument, &repair.arguments) {
        unsigned unused = 64 - 8 * argument->bytes;
        text_addf(&instruction, "%s number %u is %" PRId64,
                  argument == repair.arguments.items ? "" : ",", argument->parameter + 1,
                  (int64_t)(argument->bits << unused) >> unused);
    }
    advise(adviser, &repair, 1, text_string(&instruction));
}

void advice_give(const Workshop *workshop, const BuiltVariant *original, const BuiltVariant *best,
                 TunedKernel *tuned)
{
    Arena *arena = workshop->arena;
    Adviser adviser = {arena, workshop, best, tuned};
    tuned->changes = change_words(arena, workshop->gpu->device, best);
    tuned->flags = flags_of(arena, &best->changes);
    advise_limit(&adviser, original);
    advise_launch(&adviser);
    if (best->changes.fold)
        advise_constants(&adviser);
    if (best->changes.has_carveout)
        advise(&adviser, NULL, 0,
               arena_format(arena,
                            "before the launch, call cudaFuncSetAttribute(%s, "
                            "cudaFuncAttributePreferredSharedMemoryCarveout, %u)",
                            tuned->name, best->changes.carveout));
}
