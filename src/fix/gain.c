// Compares the estimated times of two runs: of the repaired kernel, or of the whole timeline if the
// finding has no kernel, and of every other kernel.
#include "fix/gain.h"

#include "profile/log_summary.h"
#include "support/bits.h"
#include "support/text.h"

// Another kernel may slow a little merely because it finds other data in the cache. That is let
// pass up to this ratio, or up to this share of the time that the repair saves.
#define HARMLESS_SLOWDOWN 1.02
#define HARMLESS_SHARE_OF_SAVING 0.02

// The time in `profile` of the kernel that has this index in `earlier`. A repair may change a
// template's argument, and so a kernel's symbol. Kernels are therefore matched by their order of
// first launch, unless their number has changed.
static double kernel_us(const Profile *profile, const Profile *earlier, size_t index)
{
    ARRAY_EACH (kernel, &profile->kernels)
        if (text_equal(kernel->symbol, earlier->kernels.items[index].symbol) &&
            profile->kernels.count != earlier->kernels.count)
            return profile_totals(kernel).estimated_us;
    return index < profile->kernels.count
               ? profile_totals(&profile->kernels.items[index]).estimated_us
               : 0;
}

static double timeline_us(const Device *device, const Profile *profile)
{
    Arena scratch = {0};
    double total = 0;
    ARRAY_EACH (log, &profile->logs)
        total += timeline_summarise(&scratch, device, log, 0).total_us;
    arena_free(&scratch);
    return total;
}

static bool is_placed_alike(const Workload *old, const Workload *now)
{
    const Counters *a = &old->cost.counters, *b = &now->cost.counters;
    return old->launches == now->launches && old->blocks == now->blocks &&
           dim3_volume(old->block) == dim3_volume(now->block) &&
           old->dynamic_shared_bytes == now->dynamic_shared_bytes &&
           a->dram_read_bytes == b->dram_read_bytes && a->dram_write_bytes == b->dram_write_bytes;
}

bool gain_is_separable(const Profile *old, const Profile *now)
{
    bool alike = old->kernels.count == now->kernels.count;
    for (size_t i = 0; alike && i < old->kernels.count; i++) {
        const ProfileKernel *before = &old->kernels.items[i], *after = &now->kernels.items[i];
        alike = before->groups.count == after->groups.count;
        for (size_t j = 0; alike && j < before->groups.count; j++)
            alike = is_placed_alike(&before->groups.items[j].workload,
                                    &after->groups.items[j].workload);
    }
    return alike;
}

bool gain_estimate(const Device *device, const Profile *old, const Profile *now,
                   const Finding *finding, FixGain *gain, Error *error)
{
    double saved = timeline_us(device, old) - timeline_us(device, now);
    // A finding with no kernel gains what the whole timeline does, but no more than it promised.
    // The timeline shows costs that the finding lacks, such as that of pinning memory.
    *gain = (FixGain){finding->before_us, MAX(finding->before_us - saved, finding->after_us)};
    for (size_t i = 0; i < old->kernels.count; i++) {
        const ProfileKernel *kernel = &old->kernels.items[i];
        FixGain times = {profile_totals(kernel).estimated_us, kernel_us(now, old, i)};
        if (text_equal(kernel->symbol, finding->kernel))
            *gain = times;
    }
    for (size_t i = 0; i < old->kernels.count; i++) {
        const ProfileKernel *kernel = &old->kernels.items[i];
        double was = profile_totals(kernel).estimated_us, ratio = kernel_us(now, old, i) / was;
        bool matters =
            (ratio - 1) * was > HARMLESS_SHARE_OF_SAVING * (gain->before_us - gain->after_us);
        if (ratio > HARMLESS_SLOWDOWN && matters && !text_equal(kernel->symbol, finding->kernel))
            return error_set(error, "`%s` would take %.2f times as long", kernel->name, ratio);
    }
    return true;
}
