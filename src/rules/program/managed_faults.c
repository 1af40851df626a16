// managed-faults: managed memory that reaches the device by page faults. Priced as a prefetch of
// the same bytes.
#include "rules/program/shared/review.h"

static void find_managed_faults(Review *review)
{
    EACH_EVENT (number, review)
        if (review_event(review, number)->call.kind == EVENT_FAULTS)
            review_choose(review, number);
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes) {
        ARRAY_EACH (number, cause) {
            Call call = review_event(review, *number)->call;
            call.kind = EVENT_PREFETCH;
            review_replace(review, *number, call);
        }
        const Call *faults = &review_event(review, cause->items[0])->call;
        const char *kernel = "the kernel";
        EACH_EVENT (number, review) {
            const Call *call = &review_event(review, number)->call;
            if (call->kind == EVENT_LAUNCH && call->site == faults->site) {
                review_touch(review, number);
                kernel = arena_format(review->scratch, "`%s`", review_kernel_name(review, number));
            }
        }
        EventTotals moved = review_totals(review, cause, EVENT_FAULTS);
        Finding finding = {
            .level = LEVEL_WARNING,
            .message = arena_format(review->arena,
                                    "%s waits for managed memory to arrive by page faults", kernel),
            .counted = arena_format(review->arena, "%s not yet on the device, over %s",
                                    text_bytes(review->arena, moved.bytes),
                                    text_plural(review->arena, moved.count, "launch", "launches")),
            .help = "call `cudaMemPrefetchAsync` on each buffer before the launch, or use "
                    "`cudaMalloc` and copies",
            .repair.kind = REPAIR_PREFETCH};
        review_price(review, &finding);
        review_report(review, finding, cause);
    }
}

const Rule rule_managed_faults = {
    .name = "managed-faults",
    .summary = "managed memory moved on first touch",
    .group = GROUP_PROGRAM,
    .place = 8,
    .in_log = find_managed_faults,
};
