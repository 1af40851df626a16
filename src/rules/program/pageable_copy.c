// pageable-copy: copies to or from host memory that is not pinned. Priced as the same copies from
// pinned memory, plus the time that pinning takes.
#include "rules/program/shared/review.h"

// Makes a copy use pinned memory. Returns the bytes that would have to be pinned for it.
static double pin(Review *review, uint32_t number)
{
    const Event *event = review_event(review, number);
    Call call = event->call;
    *(call.from == PLACE_PAGEABLE ? &call.from : &call.to) = PLACE_PINNED;
    review_replace(review, number, call);
    return review_pinned_bytes(review, number);
}

static void find_pageable_copies(Review *review)
{
    Arena *arena = review->arena;
    EACH_EVENT (number, review) {
        const Event *event = review_event(review, number);
        if (event_is_pageable(event) && !review->claimed[number])
            review_join(review, event->host_first, number);
    }
    Causes causes = review_take_causes(review);
    ARRAY_EACH (cause, &causes) {
        double pinned = 0;
        ARRAY_EACH (number, cause)
            pinned += event_is_pageable(review_event(review, *number)) ? pin(review, *number) : 0;
        double pinning_us = review->added_us = review_pinning_us(review, pinned);
        EventTotals copies = review_totals(review, cause, EVENT_COPY);
        Finding finding = {
            .level = LEVEL_WARNING,
            .message =
                "these copies go through pageable host memory, which the driver has to stage",
            .counted = arena_format(arena, "%s, %s in all, through %s of host memory",
                                    text_plural(arena, copies.count, "copy", "copies"),
                                    text_bytes(arena, copies.bytes), text_bytes(arena, pinned)),
            .help = "allocate the host buffer once with `cudaMallocHost`, and free it with "
                    "`cudaFreeHost`",
            .caveat = arena_format(arena, "the gain is after the %s that pinning takes",
                                   text_time(arena, pinning_us)),
            .repair.kind = REPAIR_PIN_HOST};
        review_price(review, &finding);
        review_report(review, finding, cause);
    }
}

const Rule rule_pageable_copy = {
    .name = "pageable-copy",
    .summary = "large copies from unpinned memory",
    .group = GROUP_PROGRAM,
    .place = 3,
    .in_log = find_pageable_copies,
};
