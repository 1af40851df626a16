// Gathering causes, pricing repairs and reporting, for every rule that reads an event log.
//
// The saving is the difference between two replays of the whole timeline, so a cost that was hidden
// behind other work saves nothing. It is judged against what the touched events then take alone.
#include "rules/program/shared/review.h"

#include "rules/effect.h"
#include "support/file.h"
#include "toolchain/names.h"

#include <math.h>
#include <string.h>

static const double least_speedup = 1.03; // that is worth a note

static uint32_t leader_of(const Review *review, uint32_t event)
{
    uint32_t site = review_event(review, event)->call.site;
    while (review->leaders[site] != site)
        site = review->leaders[site] = review->leaders[review->leaders[site]];
    return site;
}

void review_choose(Review *review, uint32_t event)
{
    review->chosen[event] = true;
}

void review_join(Review *review, uint32_t first, uint32_t second)
{
    review->chosen[first] = review->chosen[second] = true;
    uint32_t leader = leader_of(review, first);
    review->leaders[leader_of(review, second)] = leader;
}

static void separate_sites(Review *review)
{
    for (uint32_t site = 0; site < review->log->sites.count; site++)
        review->leaders[site] = site;
}

Causes review_take_causes(Review *review)
{
    Causes causes = {0};
    size_t *places = ARENA_ARRAY(review->scratch, size_t, review->log->sites.count);
    EACH_EVENT (event, review) {
        if (!review->chosen[event])
            continue;
        review->chosen[event] = false;
        size_t *place = &places[leader_of(review, event)];
        if (!*place) {
            ARRAY_PUSH(review->scratch, &causes, (EventNumbers){0});
            *place = causes.count;
        }
        EventNumbers *cause = &causes.items[*place - 1];
        uint32_t *last = ARRAY_PUSH(review->scratch, cause, event);
        if (review_event(review, event)->device_us >
            review_event(review, cause->items[0])->device_us) {
            *last = cause->items[0];
            cause->items[0] = event;
        }
    }
    separate_sites(review);
    return causes;
}

EventTotals review_totals(const Review *review, const EventNumbers *cause, EventKind kind)
{
    EventTotals totals = {0};
    ARRAY_EACH (number, cause) {
        const Event *event = review_event(review, *number);
        if (event->call.kind == kind) {
            totals.count += event->count;
            totals.bytes += (double)event->count * (double)event->call.bytes;
        }
    }
    return totals;
}

EventChange *review_touch(Review *review, uint32_t event)
{
    EventChange *change = &review->changes[event];
    const Event *recorded = review_event(review, event);
    if (!change->touched)
        *change = (EventChange){true, .call = recorded->call, .each_us = event_each_us(recorded)};
    return change;
}

void review_drop(Review *review, uint32_t event, double count)
{
    EventChange *change = review_touch(review, event);
    change->dropped = true;
    change->share = fmin(count / (double)review_event(review, event)->count, 1);
}

void review_replace(Review *review, uint32_t event, Call call)
{
    EventChange *change = review_touch(review, event);
    double modelled_us = timeline_device_us(review->device, &change->call);
    if (modelled_us > 0)
        change->each_us *= timeline_device_us(review->device, &call) / modelled_us;
    change->call = call;
    change->share = 1;
}

double review_pinned_bytes(const Review *review, uint32_t event)
{
    const Event *copy = review_event(review, event);
    // A log that was measured does not tell host buffers apart: each line is taken to have one.
    uint64_t buffers = review->log->measured ? 1 : copy->verdicts[VERDICT_NEW_HOST];
    return (double)buffers * (double)copy->call.bytes;
}

double review_pinning_us(const Review *review, double bytes)
{
    Call call = {EVENT_ALLOCATE, .to = PLACE_PINNED, .bytes = (uint64_t)bytes, .maps = true};
    double allocating_us = timeline_device_us(review->device, &call);
    call.kind = EVENT_FREE;
    return call.bytes ? allocating_us + timeline_device_us(review->device, &call) : 0;
}

Call review_changed_call(const EventChange *change, const Timeline *timeline, EventCursor at)
{
    enum { FURTHEST = 64 };
    Call call = change->call;
    if (change->stream == STREAM_AS_NAMED)
        return call;
    call.stream = change->stream == STREAM_OF_LAST ? timeline_last_stream(timeline) : 0;
    for (int i = 0; !call.stream && i < FURTHEST && events_next(&at); i++) {
        const Call *next = &at.log->events.items[at.event].call;
        call.stream = timeline_engine(next) == ENGINE_NONE ? 0 : next->stream;
    }
    return call;
}

// The length of the timeline, with the changes made.
static double replay(const Review *review, bool touched_only)
{
    Arena arena = {0};
    Timeline *timeline = timeline_new(&arena, review->device);
    double *owed = ARENA_ARRAY(&arena, double, review->log->events.count);
    for (EventCursor at = {review->log}; events_next(&at);) {
        const Event *event = review_event(review, at.event);
        const EventChange *change = &review->changes[at.event];
        if (touched_only && !change->touched)
            continue;
        if (share_is_due(&owed[at.event], change->share)) {
            Call call = review_changed_call(change, timeline, at);
            if (!change->dropped)
                timeline_add(timeline, &call, change->each_us);
        } else {
            timeline_add(timeline, &event->call, event_each_us(event));
        }
    }
    double end_us = timeline_end_us(timeline);
    arena_free(&arena);
    return end_us;
}

void review_begin(Review *review)
{
    size_t events = review->log->events.count;
    review->claimed = ARENA_ARRAY(review->scratch, bool, events);
    review->chosen = ARENA_ARRAY(review->scratch, bool, events);
    review->changes = ARENA_ARRAY(review->scratch, EventChange, events);
    review->leaders = ARENA_ARRAY(review->scratch, uint32_t, review->log->sites.count);
    separate_sites(review);
    review->total_us = replay(review, false);
}

double review_touched_us(const Review *review)
{
    return replay(review, true);
}

void review_forget_changes(Review *review)
{
    memset(review->changes, 0, review->log->events.count * sizeof *review->changes);
    review->added_us = 0;
}

static RepairEffect *effect_of(const Review *review)
{
    RepairEffect *effect = ARENA_NEW(review->arena, RepairEffect);
    EACH_EVENT (event, review)
        if (review->changes[event].share > 0)
            ARRAY_PUSH(review->arena, &effect->edits,
                       (EventEdit){review->log, event, review->changes[event]});
    ARRAY_PUSH(review->arena, &effect->costs, (OwnCost){review->log, review->added_us});
    return effect;
}

// For a rule that prices its repair otherwise: the events of its cause all shrink alike.
static RepairEffect *even_effect(Review *review, const Finding *finding, const EventNumbers *cause)
{
    double cause_us = 0;
    ARRAY_EACH (event, cause)
        cause_us += review_event(review, *event)->device_us;
    ARRAY_EACH (event, cause) {
        EventChange *change = review_touch(review, *event);
        change->share = 1;
        change->each_us *= cause_us > 0 ? fmax(1 - finding_saving_us(finding) / cause_us, 0) : 1;
    }
    RepairEffect *effect = effect_of(review);
    review_forget_changes(review);
    return effect;
}

static void add_effect(Arena *arena, RepairEffect *sum, const RepairEffect *part)
{
    ARRAY_EACH (edit, &part->edits)
        ARRAY_PUSH(arena, &sum->edits, *edit);
    ARRAY_EACH (cost, &part->costs)
        ARRAY_PUSH(arena, &sum->costs, *cost);
}

void review_price(Review *review, Finding *finding)
{
    double saved_us = review->total_us - replay(review, false) - review->added_us;
    // The time of one call is the least, so that the gain is finite even if nothing stays.
    finding->after_us =
        fmax(review_touched_us(review) + review->added_us, review->device->launch_call_us);
    finding->before_us = finding->after_us + saved_us;
    finding->effect = effect_of(review);
    review_forget_changes(review);
}

Location review_location(const Review *review, uint32_t event)
{
    const HostSite *site = &review->log->sites.items[review_event(review, event)->call.site];
    return (Location){site->file, site->line};
}

static const char *symbol_of(const Review *review, uint32_t event)
{
    return review->log->kernels.items[review_event(review, event)->call.kernel];
}

const ProfileKernel *review_kernel(const Review *review, uint32_t event)
{
    ARRAY_EACH (kernel, &review->profile->kernels)
        if (text_equal(kernel->symbol, symbol_of(review, event)))
            return kernel;
    return NULL;
}

bool review_same_line(const Review *review, uint32_t first, uint32_t second)
{
    Location line = review_location(review, first);
    return line.file && location_same_line(line, review_location(review, second));
}

bool review_line_has(const Review *review, uint32_t event, EventKind kind)
{
    EACH_EVENT (other, review)
        if (review_event(review, other)->call.kind == kind &&
            review_same_line(review, event, other))
            return true;
    return false;
}

// Whether the event's line launches a kernel whose symbol has that part.
static bool line_launches(const Review *review, uint32_t event, const char *part)
{
    EACH_EVENT (other, review)
        if (review_event(review, other)->call.kind == EVENT_LAUNCH &&
            review_same_line(review, event, other) && strstr(symbol_of(review, other), part))
            return true;
    return false;
}

bool review_is_thrust(const Review *review, uint32_t event)
{
    return line_launches(review, event, "6thrust") || line_launches(review, event, "N3cub");
}

bool review_makes_vector(const Review *review, uint32_t event)
{
    return line_launches(review, event, "uninitialized_fill");
}

const char *review_kernel_name(const Review *review, uint32_t event)
{
    const ProfileKernel *kernel = review_kernel(review, event);
    return kernel ? kernel->name : name_readable(review->scratch, symbol_of(review, event));
}

const char *review_line_text(const Review *review, uint32_t event)
{
    const HostSite *site = &review->log->sites.items[review_event(review, event)->call.site];
    return site->file ? arena_format(review->scratch, "%s:%u", path_name(site->file), site->line)
                      : arena_format(review->scratch, "a call of `%s`", site->call);
}

static void add_line(Arena *arena, Finding *finding, Location line)
{
    bool known = !line.file || location_same_line(finding->at, line);
    ARRAY_EACH (other, &finding->also)
        known = known || location_same_line(*other, line);
    if (!known && finding->at.file)
        ARRAY_PUSH(arena, &finding->also, line);
    else if (!known)
        finding->at = line;
}

// Another process, or another call on the line, may have drawn the same finding.
static Finding *find_twin(const Review *review, const Finding *finding)
{
    ARRAY_EACH (other, review->findings)
        if (other->rule == finding->rule && location_same_line(other->at, finding->at) &&
            text_equal(finding_message(review->scratch, other),
                       finding_message(review->scratch, finding)))
            return other;
    return NULL;
}

bool review_report(Review *review, Finding finding, const EventNumbers *cause)
{
    double speedup = finding_speedup(&finding);
    if (speedup < least_speedup)
        return false;
    if (finding.level == LEVEL_WARNING)
        finding.level = finding_level(speedup, false);
    finding.rule = review->rule;
    finding.effect = finding.effect ? finding.effect : even_effect(review, &finding, cause);
    finding.measured = review->log->measured;
    ARRAY_EACH (event, cause)
        add_line(review->arena, &finding, review_location(review, *event));

    Finding *twin = find_twin(review, &finding);
    if (twin) {
        twin->before_us += finding.before_us;
        twin->after_us += finding.after_us;
        add_effect(review->arena, twin->effect, finding.effect);
        twin->level = MAX(twin->level, finding.level);
    } else {
        ARRAY_PUSH(review->arena, review->findings, finding);
    }
    return finding.level == LEVEL_WARNING;
}
