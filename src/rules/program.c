// Gathering causes, pricing repairs and reporting, for every whole-program rule.
//
// The saving is the difference between two replays of the whole timeline, so a cost that was hidden
// behind other work saves nothing. It is judged against what the touched events then take alone.
#include "rules/program_rules.h"

#include "support/file.h"
#include "toolchain/names.h"

#include <math.h>

static const double LEAST_SPEEDUP = 1.03; // that is worth a note

static uint32_t leader_of(const Program *program, uint32_t event)
{
    uint32_t site = program_event(program, event)->call.site;
    while (program->leaders[site] != site)
        site = program->leaders[site] = program->leaders[program->leaders[site]];
    return site;
}

void program_choose(Program *program, uint32_t event)
{
    program->chosen[event] = true;
}

void program_join(Program *program, uint32_t first, uint32_t second)
{
    program->chosen[first] = program->chosen[second] = true;
    uint32_t leader = leader_of(program, first);
    program->leaders[leader_of(program, second)] = leader;
}

static void separate_sites(Program *program)
{
    for (uint32_t site = 0; site < program->log->sites.count; site++)
        program->leaders[site] = site;
}

Causes program_take_causes(Program *program)
{
    Causes causes = {0};
    size_t *places = ARENA_ARRAY(program->scratch, size_t, program->log->sites.count);
    EACH_EVENT (event, program) {
        if (!program->chosen[event])
            continue;
        program->chosen[event] = false;
        size_t *place = &places[leader_of(program, event)];
        if (!*place) {
            ARRAY_PUSH(program->scratch, &causes, (EventNumbers){0});
            *place = causes.count;
        }
        EventNumbers *cause = &causes.items[*place - 1];
        uint32_t *last = ARRAY_PUSH(program->scratch, cause, event);
        if (program_event(program, event)->device_us >
            program_event(program, cause->items[0])->device_us) {
            *last = cause->items[0];
            cause->items[0] = event;
        }
    }
    separate_sites(program);
    return causes;
}

Change *program_touch(Program *program, uint32_t event)
{
    Change *change = &program->changes[event];
    const Event *recorded = program_event(program, event);
    if (!change->touched)
        *change = (Change){true, .call = recorded->call, .each_us = event_each_us(recorded)};
    return change;
}

void program_replace(Program *program, uint32_t event, Call call)
{
    Change *change = program_touch(program, event);
    double modelled_us = timeline_device_us(program->device, &change->call);
    if (modelled_us > 0)
        change->each_us *= timeline_device_us(program->device, &call) / modelled_us;
    change->call = call;
    change->share = 1;
}

// With the changes made, if there are any.
static double replay(const Program *program, bool touched_only)
{
    Arena arena = {0};
    Timeline *timeline = timeline_new(&arena, program->device);
    double *owed = ARENA_ARRAY(&arena, double, program->log->events.count);
    for (EventCursor at = {program->log}; events_next(&at);) {
        const Event *event = program_event(program, at.event);
        const Change *change = &program->changes[at.event];
        if (touched_only && !change->touched)
            continue;
        if ((owed[at.event] += change->share) > 0.5) {
            owed[at.event]--;
            if (!change->dropped)
                timeline_add(timeline, &change->call, change->each_us);
        } else {
            timeline_add(timeline, &event->call, event_each_us(event));
        }
    }
    double end_us = timeline_end_us(timeline);
    arena_free(&arena);
    return end_us;
}

double program_touched_us(const Program *program)
{
    return replay(program, true);
}

void program_forget_changes(Program *program)
{
    memset(program->changes, 0, program->log->events.count * sizeof *program->changes);
    program->added_us = 0;
}

void program_price(Program *program, Finding *finding)
{
    double saved_us = program->total_us - replay(program, false) - program->added_us;
    // Even if nothing stays, a gain is finite.
    finding->after_us =
        fmax(program_touched_us(program) + program->added_us, program->device->launch_call_us);
    finding->before_us = finding->after_us + saved_us;
    program_forget_changes(program);
}

Location program_location(const Program *program, uint32_t event)
{
    const HostSite *site = &program->log->sites.items[program_event(program, event)->call.site];
    return (Location){site->file, site->line};
}

const char *program_kernel_name(const Program *program, uint32_t event)
{
    const char *symbol = program->log->kernels.items[program_event(program, event)->call.kernel];
    ARRAY_EACH (kernel, &program->profile->kernels)
        if (text_equal(kernel->symbol, symbol))
            return kernel->name;
    return name_readable(program->scratch, symbol);
}

const char *program_line_text(const Program *program, uint32_t event)
{
    const HostSite *site = &program->log->sites.items[program_event(program, event)->call.site];
    return site->file ? arena_format(program->scratch, "%s:%u", path_name(site->file), site->line)
                      : arena_format(program->scratch, "a call of `%s`", site->call);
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
static Finding *find_twin(const Program *program, const Finding *finding)
{
    ARRAY_EACH (other, program->findings)
        if (other->rule == finding->rule && location_same_line(other->at, finding->at) &&
            text_equal(other->message, finding->message))
            return other;
    return NULL;
}

bool program_report(Program *program, Finding finding, const EventNumbers *cause)
{
    double speedup = finding_speedup(&finding);
    if (speedup < LEAST_SPEEDUP)
        return false;
    if (finding.level == LEVEL_WARNING)
        finding.level = rules_level(speedup, false);
    finding.measured = program->log->measured;
    ARRAY_EACH (event, cause)
        add_line(program->arena, &finding, program_location(program, *event));

    Finding *twin = find_twin(program, &finding);
    if (twin) {
        twin->before_us += finding.before_us;
        twin->after_us += finding.after_us;
        twin->level = MAX(twin->level, finding.level);
    } else {
        ARRAY_PUSH(program->arena, program->findings, finding);
    }
    return finding.level == LEVEL_WARNING;
}

static void apply_to_log(Program *program)
{
    size_t events = program->log->events.count;
    program->claimed = ARENA_ARRAY(program->scratch, bool, events);
    program->chosen = ARENA_ARRAY(program->scratch, bool, events);
    program->changes = ARENA_ARRAY(program->scratch, Change, events);
    program->leaders = ARENA_ARRAY(program->scratch, uint32_t, program->log->sites.count);
    separate_sites(program);
    program->total_us = replay(program, false);
#define APPLY(function) function(program);
    PROGRAM_RULES(APPLY)
}

void program_rules_apply(Arena *arena, const Device *device, const Profile *profile,
                         Findings *findings)
{
    ARRAY_EACH (log, &profile->logs) {
        Arena scratch = {0};
        apply_to_log(&(Program){arena, &scratch, device, profile, log, findings});
        arena_free(&scratch);
    }
    find_build_flags(arena, device, profile, findings);
}
