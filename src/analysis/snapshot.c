// Copies what a session has recorded into a profile that stands alone.
#include "analysis/records.h"
#include "analysis/skim/effects.h"
#include "analysis/variants.h"
#include "profile/inlined.h"
#include "support/bits.h"
#include "support/text.h"

// A what-if assembly can take seconds, so a kernel must matter to the program to get them.
static const double SHARE_WORTH_VARIANTS = 0.01;
enum { KERNELS_ALWAYS_WORTH_VARIANTS = 24 };

static void describe_access(Arena *arena, const GroupRecord *record, const Site *site,
                            uint32_t number, ProfileSite *copy)
{
    const SiteRecord *seen = &record->sites[number];
    copy->cost.counters = record->sums[number];
    copy->space = seen->space;
    copy->kind = seen->kind;
    copy->bytes = seen->bytes;
    copy->buffer = record->buffers[number];
    for (unsigned piece = 0; piece < site->machine.piece_count; piece++)
        copy->machine_bytes =
            MAX(copy->machine_bytes,
                site->machine.as_written ? seen->bytes : site->machine.pieces[piece].bytes);
    ARRAY_EACH (sample, &seen->samples)
        ARRAY_PUSH(arena, &copy->samples, *sample);
}

static ProfileGroup copy_group(Arena *arena, const KernelRecord *kernel, const GroupRecord *record,
                               const ProfileLine *lines, const ProfileLine *as_written)
{
    ProfileGroup group = record->group;
    group.launched_at.file = arena_string(arena, group.launched_at.file);
    memset(&group.buffers, 0, sizeof group.buffers);
    ARRAY_EACH (buffer, &record->group.buffers)
        ARRAY_PUSH(arena, &group.buffers, *buffer)->name = arena_string(arena, buffer->name);

    Arena scratch = {0};
    size_t count = kernel->listing->instructions.count;
    MachineCounts *each = ARENA_ARRAY(&scratch, MachineCounts, count);
    machine_count_each(kernel->machine, record->executed, each);
    for (uint32_t index = 0; index < count; index++) {
        if (!record->executed[index].warps && each[index].warp_instructions <= 0)
            continue;
        ProfileSite *site = ARRAY_PUSH(arena, &group.sites,
                                       (ProfileSite){.index = index,
                                                     .at = lines[index],
                                                     .executed = record->executed[index],
                                                     .cost.machine = each[index],
                                                     .buffer = PROFILE_NONE});
        if (as_written[index].line != site->at.line ||
            !text_equal(as_written[index].file, site->at.file))
            site->written_at = as_written[index];
        if (record->observations)
            profile_add_observations(arena, &site->observations, &record->observations[index], 1);
        uint32_t number = sites_number(&kernel->sites, kernel->sites.of[index]);
        if (number)
            describe_access(arena, record, kernel->sites.of[index], number, site);
        cost_add(&group.workload.cost, &site->cost, 1);
    }
    profile_sum_long_warp(&group);
    arena_free(&scratch);
    return group;
}

// Returns the module's number in the profile. `copied` maps those that are there already.
static int32_t copy_module(Arena *arena, Profile *profile, Map *copied, const SessionModule *module)
{
    void **slot = map_slot(arena, copied, &module, sizeof module);
    if (!*slot) {
        ProfileModule *copy = ARRAY_PUSH(arena, &profile->modules, (ProfileModule){0});
        for (size_t i = 0; i < module->ptx->sources.count; i++)
            ARRAY_PUSH(arena, &copy->sources, arena_string(arena, module->codes[i].ptx));
        int32_t number = (int32_t)profile->modules.count - 1;
        *slot = arena_copy(arena, &number, sizeof number);
    }
    int32_t number;
    memcpy(&number, *slot, sizeof number);
    return number;
}

static ProfileLine body_line(Arena *arena, const PtxListing *listing)
{
    Arena scratch = {0};
    const PtxLocation *body = inlined_functions(&scratch, listing).body;
    arena_free(&scratch);
    return body ? (ProfileLine){arena_string(arena, body->file), body->line} : (ProfileLine){0};
}

static ProfileKernel copy_kernel(Arena *arena, const KernelRecord *record)
{
    const ProfileLine *lines = profile_locate(arena, record->listing);
    const ProfileLine *as_written = profile_locate_as_written(arena, record->listing);
    ProfileKernel kernel = {
        .symbol = arena_string(arena, record->function->name),
        .name = arena_string(arena, record->kernel.name),
        .body_at = body_line(arena, record->listing),
        .resources = record->kernel.resources,
        .is_debug = record->function->source->is_debug,
        .has_machine_code = record->code->cubin.size > 0,
        .caveat = arena_string(arena, record->machine->caveat),
    };
    for (size_t i = 0; i < record->function->instructions.count && !kernel.at.file; i++)
        kernel.at = as_written[i];
    ARRAY_EACH (argument, &record->arguments)
        ARRAY_PUSH(arena, &kernel.arguments, *argument);
    ARRAY_EACH (group, &record->groups)
        ARRAY_PUSH(arena, &kernel.groups, copy_group(arena, record, *group, lines, as_written));
    return kernel;
}

void session_profile(Session *session, Arena *arena, bool with_variants, Profile *profile)
{
    *profile = (Profile){
        .device = arena_string(arena, session->settings.device->name),
        .cold_caches = session->settings.cold_caches,
        .other_launches = session->other_launches,
    };
    Map modules = {0};
    ARRAY_EACH (record, &session->launched) {
        skim_settle(session, *record);
        ProfileKernel kernel = copy_kernel(arena, *record);
        effects_describe(arena, *record, &kernel);
        kernel.module = copy_module(arena, profile, &modules, (*record)->module);
        ARRAY_PUSH(arena, &profile->kernels, kernel);
    }
    double least_us = profile->kernels.count > KERNELS_ALWAYS_WORTH_VARIANTS
                          ? SHARE_WORTH_VARIANTS * profile_kernels_us(profile)
                          : 0;
    for (size_t i = 0; with_variants && i < profile->kernels.count; i++) {
        ProfileKernel *kernel = &profile->kernels.items[i];
        ProfileTotals totals = profile_totals(kernel);
        // No change to a library's kernel is worth pricing, since its user cannot make one.
        if (MAX(totals.estimated_us, totals.measured_us) >= least_us &&
            !profile_is_library(session->launched.items[i]->function))
            variants_add(arena, session->settings.device, session->launched.items[i], kernel);
    }
}
