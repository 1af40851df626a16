// Puts kernel findings and program findings on one timeline. The log has launches and the profile
// has groups of them, so the two are matched by kernel and host line.
#include "rules/outlook/outlook.h"

#include "rules/outlook/kernels.h"
#include "rules/outlook/replay.h"
#include "support/text.h"

#include <math.h>

// For a saving that is mostly in set-up to be the step's.
static const double least_step_share = 0.01;

// The launches of one kernel from one host line, or from all.
typedef struct Launches {
    double groups_us, saved_us;    // by the profile
    double logged_us[PHASE_COUNT]; // by the logs
    bool is_logged;
} Launches;

// Where a group or an event is counted. Its line's are the better guide, if both sides know it.
typedef struct Match {
    Launches *by_line, *by_kernel;
} Match;

typedef struct Surveyor {
    Arena *arena;
    const Device *device;
    const Profile *profile;
    Outlook *outlook;
    Map launches;
    Match **groups, **events; // by kernel and group; by log and event
    double kernels_us;
    double total_us, step_us; // of all processes
    double step_kernels_us;
} Surveyor;

static Launches *launches_of(Surveyor *surveyor, const char *key)
{
    void **slot = map_slot(surveyor->arena, &surveyor->launches, key, strlen(key));
    return *slot = *slot ? *slot : ARENA_NEW(surveyor->arena, Launches);
}

static Match match_of(Surveyor *surveyor, const char *symbol, uint32_t line)
{
    return (Match){launches_of(surveyor, arena_format(surveyor->arena, "%s %u", symbol, line)),
                   launches_of(surveyor, symbol)};
}

static void match_events(Surveyor *surveyor, const Steps *steps, Match *matches)
{
    const EventLog *log = steps->log;
    ARRAY_EACH (event, &log->events)
        if (event->call.kind == EVENT_LAUNCH)
            matches[event - log->events.items] =
                match_of(surveyor, log->kernels.items[event->call.kernel],
                         log->sites.items[event->call.site].line);
    for (StepCursor at = {steps, {log}}; steps_next(&at);) {
        Launches *both[] = {matches[at.in.event].by_line, matches[at.in.event].by_kernel};
        for (size_t i = 0; i < COUNT_OF(both) && both[i]; i++) {
            double us = event_each_us(&log->events.items[at.in.event]);
            both[i]->logged_us[steps->loops.count ? at.phase : PHASE_STEP] += us;
            both[i]->is_logged |= us > 0;
        }
    }
}

static void match_groups(Surveyor *surveyor, const ProfileKernel *kernel, Match *matches,
                         GroupOutlook *outlooks)
{
    for (size_t i = 0; i < kernel->groups.count; i++) {
        const ProfileGroup *group = &kernel->groups.items[i];
        Match match = matches[i] = match_of(surveyor, kernel->symbol, group->launched_at.line);
        match.by_line->groups_us += profile_group_us(group);
        match.by_kernel->groups_us += profile_group_us(group);
        const Launches *launches = match.by_line->is_logged ? match.by_line : match.by_kernel;
        const double *us = launches->logged_us;
        for (Phase phase = 0; phase < PHASE_COUNT; phase++)
            outlooks[i].shares[phase] =
                launches->is_logged
                    ? us[phase] / (us[PHASE_SETUP] + us[PHASE_STEP] + us[PHASE_AFTER])
                    : phase == PHASE_STEP;
        surveyor->step_kernels_us += profile_group_us(group) * outlooks[i].shares[PHASE_STEP];
    }
}

// Makes the kernels as fast as one finding would, or with none as all warnings would. Returns the
// device time that this saves in the step.
static double speed_up_kernels(Surveyor *surveyor, const Finding *finding)
{
    const Profile *profile = surveyor->profile;
    for (size_t k = 0; k < profile->kernels.count; k++)
        for (size_t g = 0; g < profile->kernels.items[k].groups.count; g++)
            surveyor->groups[k][g].by_line->saved_us = surveyor->groups[k][g].by_kernel->saved_us =
                0;
    double step_us = 0;
    for (size_t k = 0; k < profile->kernels.count; k++)
        for (size_t g = 0; g < profile->kernels.items[k].groups.count; g++) {
            const ProfileGroup *group = &profile->kernels.items[k].groups.items[g];
            const GroupOutlook *outlook = &surveyor->outlook->groups[k][g];
            double us = finding ? outlook_group_saving_us(finding, group, surveyor->kernels_us)
                                : profile_group_us(group) - outlook->repaired_us;
            surveyor->groups[k][g].by_line->saved_us += us;
            surveyor->groups[k][g].by_kernel->saved_us += us;
            step_us += us * outlook->shares[PHASE_STEP];
        }
    return step_us;
}

// Gives a scenario the kernels' speeds. Returns whether any has changed.
static bool take_speeds(const Surveyor *surveyor, size_t log, Scenario *scenario)
{
    bool changes = false;
    for (size_t i = 0; i < scenario->steps->log->events.count; i++) {
        Match match = surveyor->events[log][i];
        const Launches *launches =
            match.by_line && match.by_line->groups_us > 0 ? match.by_line : match.by_kernel;
        if (launches && launches->saved_us > 0) {
            scenario->fates[i].speed = fmax(1 - launches->saved_us / launches->groups_us, 0);
            changes = true;
        }
    }
    return changes;
}

static void keep_least(ProcessTimes *least, ProcessTimes times)
{
    least->total_us = fmin(least->total_us, times.total_us);
    least->phases_us[PHASE_STEP] = fmin(least->phases_us[PHASE_STEP], times.phases_us[PHASE_STEP]);
}

// What a finding's repair takes off the timelines.
static ProcessTimes replay_finding(Surveyor *surveyor, const Finding *finding)
{
    ProcessTimes saved = {0};
    for (size_t log = 0; log < surveyor->profile->logs.count; log++) {
        Arena scratch = {0};
        ProcessOutlook *process = &surveyor->outlook->processes[log];
        Scenario scenario = scenario_new(&scratch, &process->steps);
        bool changes = take_speeds(surveyor, log, &scenario);
        changes |= finding->effect && scenario_add(&scenario, finding->effect);
        if (changes) {
            ProcessTimes after = scenario_play(&scenario, surveyor->device, NULL);
            saved.total_us += fmax(process->now.total_us - after.total_us, 0);
            saved.phases_us[PHASE_STEP] +=
                fmax(process->now.phases_us[PHASE_STEP] - after.phases_us[PHASE_STEP], 0);
            if (outlook_repairs(finding))
                keep_least(&process->repaired, after);
        }
        arena_free(&scratch);
    }
    return saved;
}

// Kernels' notes are many and, trade-offs aside, small, so they are not worth a replay each.
// Kernels that overlap take more time in all than the timeline does, and a saving in them shrinks
// in proportion.
static FindingOutlook judge_finding(Surveyor *surveyor, const Finding *finding)
{
    double saving_us = finding_saving_us(finding), step_us = speed_up_kernels(surveyor, finding);
    bool is_of_calls = finding->effect && finding->effect->edits.count;
    bool is_mostly_step = step_us > saving_us / 2;
    if (!surveyor->profile->logs.count || !(saving_us > 0))
        return (FindingOutlook){step_us};
    if (is_of_calls || finding->level == LEVEL_WARNING || finding->is_trade_off) {
        ProcessTimes saved = replay_finding(surveyor, finding);
        step_us = saved.phases_us[PHASE_STEP];
        is_mostly_step |= step_us > saved.total_us / 2;
        saving_us = saved.total_us;
    } else {
        step_us *= fmin(surveyor->step_us / surveyor->step_kernels_us, 1);
        saving_us *= fmin(surveyor->total_us / surveyor->kernels_us, 1);
    }
    return (FindingOutlook){step_us, surveyor->total_us > 0 ? saving_us / surveyor->total_us : 0,
                            !is_mostly_step && !(step_us > least_step_share * surveyor->step_us)};
}

// The user takes the best of: one repair alone, the kernels' together, and all together.
static void repair_all(Surveyor *surveyor, const Findings *findings)
{
    speed_up_kernels(surveyor, NULL);
    for (size_t log = 0; log < surveyor->profile->logs.count; log++) {
        ProcessOutlook *process = &surveyor->outlook->processes[log];
        Scenario scenario = scenario_new(surveyor->arena, &process->steps);
        if (take_speeds(surveyor, log, &scenario))
            keep_least(&process->repaired, scenario_play(&scenario, surveyor->device, NULL));
        bool changes = false;
        ARRAY_EACH (finding, findings)
            changes |= outlook_repairs(finding) && finding->effect &&
                       scenario_add(&scenario, finding->effect);
        if (changes)
            keep_least(&process->repaired, scenario_play(&scenario, surveyor->device, NULL));
    }
}

static bool has_analysed_step(const Profile *profile, const Steps *steps)
{
    const EventLog *log = steps->log;
    ARRAY_EACH (event, &log->events)
        if (event->call.kind == EVENT_LAUNCH && steps->in_step[event - log->events.items])
            ARRAY_EACH (kernel, &profile->kernels)
                if (text_equal(kernel->symbol, log->kernels.items[event->call.kernel]))
                    return true;
    return false;
}

static ProcessOutlook survey_process(Arena *arena, Surveyor *surveyor, const EventLog *log)
{
    ProcessOutlook process = {steps_find(arena, log)};
    // With --kernel, the user has said which work matters.
    if (surveyor->profile->other_launches && !has_analysed_step(surveyor->profile, &process.steps))
        process.steps = (Steps){log, .in_step = ARENA_ARRAY(arena, uint64_t, log->events.count)};
    Scenario recorded = scenario_new(surveyor->arena, &process.steps);
    process.loops_us = ARENA_ARRAY(arena, double, process.steps.loops.count);
    process.now = process.repaired = scenario_play(&recorded, surveyor->device, process.loops_us);
    surveyor->total_us += process.now.total_us;
    surveyor->step_us += process.now.phases_us[PHASE_STEP];
    return process;
}

Outlook outlook_of(Arena *arena, const Device *device, const Profile *profile,
                   const Findings *findings)
{
    Arena scratch = {0};
    Outlook outlook = {ARENA_ARRAY(arena, GroupOutlook *, profile->kernels.count),
                       ARENA_ARRAY(arena, ProcessOutlook, profile->logs.count),
                       ARENA_ARRAY(arena, FindingOutlook, findings->count)};
    Surveyor surveyor = {&scratch,
                         device,
                         profile,
                         &outlook,
                         .groups = ARENA_ARRAY(&scratch, Match *, profile->kernels.count),
                         .events = ARENA_ARRAY(&scratch, Match *, profile->logs.count),
                         .kernels_us = profile_kernels_us(profile)};
    for (size_t i = 0; i < profile->logs.count; i++) {
        const EventLog *log = &profile->logs.items[i];
        outlook.processes[i] = survey_process(arena, &surveyor, log);
        surveyor.events[i] = ARENA_ARRAY(&scratch, Match, log->events.count);
        match_events(&surveyor, &outlook.processes[i].steps, surveyor.events[i]);
    }
    for (size_t i = 0; i < profile->kernels.count; i++) {
        const ProfileKernel *kernel = &profile->kernels.items[i];
        outlook.groups[i] = ARENA_ARRAY(arena, GroupOutlook, kernel->groups.count);
        surveyor.groups[i] = ARENA_ARRAY(&scratch, Match, kernel->groups.count);
        match_groups(&surveyor, kernel, surveyor.groups[i], outlook.groups[i]);
    }
    outlook_price_kernels(device, profile, findings, outlook.groups);
    for (size_t i = 0; i < findings->count; i++)
        outlook.findings[i] = judge_finding(&surveyor, &findings->items[i]);
    repair_all(&surveyor, findings);
    arena_free(&scratch);
    return outlook;
}
