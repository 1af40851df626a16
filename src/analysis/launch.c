// Runs one launch of a session: plans how closely to count it, runs it under the observers, and
// folds what they saw into the group of launches that it is most like.
#include "analysis/fold.h"
#include "analysis/groups.h"
#include "analysis/skim/effects.h"
#include "observe/counting/counting.h"
#include "support/bits.h"

#include <assert.h>
#include <inttypes.h>

enum {
    // In warp instructions: one trace of the L1 costs about a twentieth of running this many.
    WORK_BETWEEN_TRACES = 50 << 20,
    ALWAYS_WATCHED = 4,      // the first launches of a group, even with --fast
    GLANCES = 4,             // sets of blocks, which take turns; a repeated launch is run for each
    TRACES_FOR_A_MANNER = 8, // launches that are traced after one of a new manner was not
    FEW_BLOCKS = 8,     // in a smaller grid, one block is too much to spend on samples or a glance
    SLIGHT_WORK = 1000, // warp instructions, which a launch's start-up outweighs
};

// A launch under way.
typedef struct RunningLaunch {
    Session *session;
    KernelRecord *kernel;
    const SessionLaunch *request;
    ExecLaunch exec;     // the request's, completed
    ProfileGroup *alone; // the launch as a group of its own
    ObservedLaunch observed;
    SkimLaunch *skim; // null without --skim
    // For a kernel that is analysed.
    Family *family;
    Counting counting;
} RunningLaunch;

// Like launches behave alike, so what is costly to learn is learnt ever more seldom: at a group's
// launches 1, 2, 4, 8 and so on.
static RecorderLaunch plan_counting(const RunningLaunch *launch, Occupancy occupancy)
{
    const SessionSettings *settings = &launch->session->settings;
    const ExecLaunch *exec = &launch->exec;
    const Family *family = launch->family;
    const GroupRecord *latest = family->latest;
    uint64_t blocks = dim3_volume(exec->grid);
    bool is_milestone = (latest->runs & (latest->runs + 1)) == 0;
    bool glances = settings->fast && !is_milestone && latest->runs >= ALWAYS_WATCHED &&
                   !family->accesses_vary && !family->traces_owed &&
                   (blocks >= FEW_BLOCKS || family->was_slight);
    return (RecorderLaunch){
        .shape = {&launch->kernel->sites, blocks, exec->blocks, exec->block_count,
                  (uint32_t)divide_up(dim3_volume(exec->block), WARP_SIZE), occupancy.blocks,
                  occupancy.blocks * occupancy.shared_bytes},
        .records = launch->kernel->seen,
        .arena = &launch->session->arena,
        .trace_l1 = !glances && (is_milestone || family->traces_owed ||
                                 latest->untraced_work > WORK_BETWEEN_TRACES),
        .take_samples = blocks >= FEW_BLOCKS,
        .coverage = glances          ? COVER_A_GLANCE
                    : settings->fast ? COVER_A_SAMPLE
                                     : COVER_ALL,
        .glance = glances ? 1 + latest->runs % GLANCES : 0,
        .cold = settings->cold_caches,
    };
}

static void begin_analysis(RunningLaunch *launch, Occupancy occupancy)
{
    Session *session = launch->session;
    KernelRecord *kernel = launch->kernel;
    if (!kernel->groups.count)
        ARRAY_PUSH(&session->arena, &session->launched, kernel);
    launch->family = groups_find_family(&session->arena, kernel, launch->alone);
    launch->counting.plan = plan_counting(launch, occupancy);
    if (launch->skim)
        skim_plan_counting(launch->skim, &launch->counting.plan);
    // A launch that is expected to do very little is not worth even a glance, which counts only a
    // few of its blocks.
    if (launch->counting.plan.coverage != COVER_A_GLANCE || !launch->family->was_slight)
        launch->observed.counting = &launch->counting;
    fold_arguments(session, kernel, launch->exec.parameters);
}

static bool execute(RunningLaunch *launch, ExecResult *result, Error *error)
{
    Session *session = launch->session;
    ExecLaunch *exec = &launch->exec;
    session->hooks.count = 0;
    for (size_t i = 0; i < exec->observer_count; i++)
        ARRAY_PUSH(&session->arena, &session->hooks, exec->observer_list[i]);
    announce_launch_begin(session->observers, &launch->observed, &session->arena, &session->hooks);
    exec->observer_list = session->hooks.items;
    exec->observer_count = session->hooks.count;

    pthread_mutex_t *lock = launch->request->lock;
    if (lock)
        pthread_mutex_unlock(lock);
    bool done = launch->skim ? skim_execute(launch->skim, result, error)
                             : exec_launch(launch->kernel->exec, exec, result, error);
    if (lock)
        pthread_mutex_lock(lock);
    return done;
}

// Tells the observers, and returns whether they accept the launch.
static bool end_run(RunningLaunch *launch, ReuseAttempt *attempt, bool ran, Error *objection)
{
    Session *session = launch->session;
    const ExecObserver *announced = session->hooks.items + launch->request->exec.observer_count;
    bool accepted =
        announce_launch_end(session->observers, &launch->observed, announced, objection);
    reuse_learn(session->reuse, attempt, ran && accepted);
    return accepted;
}

static const ExecCount *scale_to_grid(const RunningLaunch *launch, const ExecCount *counts)
{
    double scale = fold_grid_scale(&launch->exec);
    if (scale == 1)
        return counts;
    KernelRecord *kernel = launch->kernel;
    size_t count = kernel->listing->instructions.count;
    if (!kernel->scaled)
        kernel->scaled = ARENA_ARRAY(&launch->session->arena, ExecCount, count);
    memset(kernel->scaled, 0, count * sizeof *kernel->scaled);
    fold_executed(kernel->scaled, counts, count, scale);
    return kernel->scaled;
}

// A launch's group is known only once it has run, so a new group may begin with no trace of the L1.
// Its family then traces the next few launches, or until one of them falls in such a group.
static void note_tracing(Family *family, GroupRecord *group, bool was_traced)
{
    if (was_traced) {
        bool was_owed = !group->was_traced;
        group->was_traced = true;
        group->untraced_work = 0;
        family->traces_owed -= was_owed ? family->traces_owed : family->traces_owed > 0;
    } else if (!group->runs) {
        family->traces_owed = TRACES_FOR_A_MANNER;
    }
}

// Returns the launch's estimated time.
static Estimate end_analysis(RunningLaunch *launch, uint64_t work)
{
    Session *session = launch->session;
    KernelRecord *kernel = launch->kernel;
    Family *family = launch->family;
    Counting *counting = &launch->counting;
    const RecorderLaunch *plan = &counting->plan;
    GroupRecord *group = family->latest;
    bool is_watched = launch->observed.counting;
    assert(!is_watched || counting->recorder);
    if (!is_watched)
        counting->recording = (Recording){group->group.workload.imbalance, .sampled = true};

    bool is_counted = plan->coverage != COVER_A_GLANCE, is_slight = work < SLIGHT_WORK;
    // A glance only has to show that a launch is like its group, whose fuller counts are then kept.
    if (session->settings.fast && is_watched && groups_accesses_differ(kernel, group))
        is_counted = family->accesses_vary = true;
    if (!is_slight || !family->was_slight)
        group = groups_choose(&session->arena, kernel, family, launch->alone, counting->executed,
                              is_counted);
    family->was_slight = is_slight;
    note_tracing(family, group, plan->trace_l1);
    if (is_watched && (plan->trace_l1 || plan->take_samples))
        fold_samples(&session->arena, kernel, group);
    if (is_counted) {
        fold_sites(kernel, group);
        recorder_estimate(counting->recorder, group->sites);
    }
    return fold_launch(session, kernel, group, launch->request, launch->alone, counting->executed,
                       &counting->recording);
}

// Puts the kernel and the user's line before the error's message, and returns false.
static bool name_failure(const KernelRecord *record, const ExecResult *result, Error *error)
{
    Arena arena = {0};
    ProfileLine at = {0};
    if (result->instruction < record->listing->instructions.count)
        at = profile_locate(&arena, record->listing)[result->instruction];
    if (at.file)
        error_add_context(error, "%s:%u: in %s", at.file, at.line, record->kernel.name);
    else
        error_add_context(error, "in %s", record->kernel.name);
    arena_free(&arena);
    return false;
}

static bool run_observed(RunningLaunch *launch, Occupancy occupancy, SessionResult *result,
                         Error *error)
{
    Session *session = launch->session;
    bool is_analysed = launch->kernel->selected;
    session->other_launches += !is_analysed;
    if (is_analysed)
        begin_analysis(launch, occupancy);

    ReuseAttempt attempt = {&launch->kernel->reuse, launch->kernel->exec, &launch->observed};
    bool is_reused = reuse_try(session->reuse, &attempt, &launch->exec, &result->exec);
    bool ran = is_reused || execute(launch, &result->exec, error);

    launch->observed.result = &result->exec;
    if (is_analysed)
        launch->counting.executed = scale_to_grid(launch, result->exec.counts);
    Error objection;
    bool accepted = is_reused ? announce_repeat(session->observers, &launch->observed,
                                                attempt.same->observed, &objection)
                              : end_run(launch, &attempt, ran, &objection);
    result->uses = launch->observed.uses;
    if (launch->skim)
        ran = effects_judge(launch->skim, result);
    if (is_analysed) {
        Estimate estimated = end_analysis(launch, result->exec.work);
        result->estimated_us = estimated.us;
        result->busy_share = estimate_busy_share(session->settings.device, &estimated,
                                                 (double)dim3_volume(launch->exec.grid));
    }
    if (launch->skim)
        skim_end(launch->skim, is_analysed ? launch->family->latest : NULL, result);
    for (unsigned worker = 0; worker < session->settings.jobs; worker++)
        observations_clear(&session->observations[worker]);
    if (!ran)
        return name_failure(launch->kernel, &result->exec, error);
    if (!accepted) {
        result->exec.status = EXEC_UNSUPPORTED;
        *error = objection;
    }
    return accepted;
}

static bool run_skimmed(RunningLaunch *launch, Occupancy occupancy, SessionResult *result,
                        Error *error)
{
    SkimLaunch skim = {launch->session, launch->kernel, &launch->observed, launch->alone};
    launch->skim = &skim;
    bool done = skim_leaves_out(&skim, result) || run_observed(launch, occupancy, result, error);
    launch->skim = NULL;
    return done;
}

bool session_launch(Session *session, SessionKernel *kernel, const SessionLaunch *request,
                    SessionResult *result, Error *error)
{
    assert(kernel->record->module->session == session);
    const Device *device = session->settings.device;
    *result = (SessionResult){.exec.status = EXEC_UNSUPPORTED, .estimated_us = device->kernel_us};
    RunningLaunch launch = {session, kernel->record, request, request->exec};
    ExecLaunch *exec = &launch.exec;
    uint64_t threads = dim3_volume(exec->block);
    if (!threads || threads > EXEC_MOST_THREADS || !dim3_volume(exec->grid))
        return error_set(error, "cannot launch %s with %" PRIu64 " blocks of %" PRIu64 " threads",
                         kernel->name, dim3_volume(exec->grid), threads);
    if (!session_decode(session, kernel, error))
        return false;
    ProfileGroup alone = {
        .grid = exec->grid,
        .launched_at = request->launched_at,
        .workload = {.block = exec->block,
                     .dynamic_shared_bytes = exec->dynamic_shared,
                     .resources = kernel->resources},
    };
    launch.alone = &alone;
    Occupancy occupancy = occupancy_of(device, workload_request(&alone.workload));
    occupancy.blocks = MAX(occupancy.blocks, 1);
    result->resident_blocks = (uint64_t)occupancy.blocks * device->sm_count;
    exec->jobs = session->settings.jobs;
    exec->multiprocessors = device->sm_count;
    exec->resident_blocks = result->resident_blocks;
    launch.observed = (ObservedLaunch){
        .kernel = kernel->name,
        .listing = launch.kernel->listing,
        .exec = exec,
        .call = request->call,
        .session = session->id,
        .is_analysed = launch.kernel->selected,
        .observations = session->observations,
    };
    return (session->skim ? run_skimmed : run_observed)(&launch, occupancy, result, error);
}
