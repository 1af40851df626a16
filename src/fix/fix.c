// The greedy search of `warplint fix`. A trial's results are always compared with the original
// program's, so that small differences cannot add up. Its time is compared with that of the last
// repair that was kept.
//
// A trial costs a build and a run, so repairs that each stay inside a kernel of their own share
// one.
//
// A program that disagrees with itself can prove nothing. When results first differ, the kept text
// is therefore run again. If that differs too, the search starts over under steadier conditions.
#include "fix/fix.h"

#include "device/device_file.h"
#include "fix/repairers.h"
#include "fix/trial.h"
#include "process/interrupt.h"
#include "run/gpu_contrast.h"
#include "support/bits.h"
#include "support/map.h"
#include "support/text.h"

#include <assert.h>
#include <string.h>
#include <time.h>

// A changed program may hang, so it gets PATIENCE times the original's seconds, and
// PATIENCE_SECONDS more.
enum { PATIENCE = 10, PATIENCE_SECONDS = 30, MOST_REPAIRS = 200 };

typedef struct RepairSearch {
    Arena *arena;
    const FixRequest *request;
    FixResult *result;
    TrialRunner runner;
    Trial original, repaired;
    const Trial *best;            // the original, until a repair is kept
    bool rechecked, unrepeatable; // see recheck
    Map tried, repairs_by_kernel; // see tried_mark
    Map tried_alone;              // the kernels whose repairs share no more trials
} RepairSearch;

typedef struct Candidate {
    const Finding *finding;
    const Proposal *proposal;
    FixGain gain;
} Candidate;

typedef ARRAY(Candidate) Candidates;

// Adds a row to the result, for the repair of a finding.
static void note(RepairSearch *search, const Finding *finding, FixOutcome outcome)
{
    Arena *arena = search->arena;
    const Workspace *workspace = search->runner.workspace;
    outcome.rule = finding->rule;
    outcome.kernel = arena_string(arena, finding->kernel_name);
    outcome.file = finding->at.file ? workspace_translate(workspace, finding->at.file) : NULL;
    outcome.line = finding->at.line;
    outcome.description = arena_string(arena, outcome.description);
    outcome.assumption = arena_string(arena, outcome.assumption);
    if (outcome.rejection)
        outcome.rejection = workspace_translate(workspace, outcome.rejection);
    // A repair that is tried again, after another was kept, has one row.
    ARRAY_EACH (earlier, &search->result->outcomes)
        if (earlier->rejection && earlier->rule == outcome.rule &&
            text_equal(earlier->kernel, outcome.kernel) &&
            text_equal(earlier->description, outcome.description)) {
            *earlier = outcome;
            return;
        }
    ARRAY_PUSH(arena, &search->result->outcomes, outcome);
}

static double tolerance_of(const RepairSearch *search)
{
    return search->request->unsafe ? search->request->tolerance : 0;
}

// Runs the kept text again, to learn whether the program repeats its own results.
static void recheck(RepairSearch *search)
{
    Trial again = {0};
    WritesDifference difference;
    Error error;
    search->rechecked = true;
    if (workspace_try(search->runner.workspace, NULL, &error) &&
        trial_run(&search->runner, "checking that the results repeat", &again, &error))
        search->unrepeatable =
            !proof_compare(search->arena, trial_evidence(search->best), trial_evidence(&again),
                           tolerance_of(search), &difference, &error);
    trial_free(&again);
}

// A repair counts as identical if it changes no bit of what the repairs before it gave, even if
// those changed the rounding.
static bool check_results(RepairSearch *search, const Trial *trial, FixOutcome *outcome,
                          Error *error)
{
    WritesDifference difference, from_best = {0};
    Error ignored;
    if (!proof_compare(search->arena, trial_evidence(&search->original), trial_evidence(trial),
                       tolerance_of(search), &difference, error)) {
        if (!search->rechecked)
            recheck(search);
        return false;
    }
    if (!difference.identical && search->best != &search->original)
        writes_compare(search->arena, search->best->writes, trial->writes, &from_best, &ignored);
    outcome->identical = difference.identical || from_best.identical;
    outcome->difference = outcome->identical ? 0 : difference.largest;
    outcome->sampled = !outcome->identical && difference.sampled;
    return true;
}

// Times the kept text against a proposal on the GPU. The proposal is left in the copy.
static bool measure_gain(RepairSearch *search, const Finding *finding, const Proposal *proposal,
                         FixGain *gain, Error *error)
{
    Arena *arena = search->arena;
    const TrialRunner *runner = &search->runner;
    ProcessRequest before, after;
    Contrast contrast;
    if (!workspace_try(runner->workspace, NULL, error) ||
        !trial_build_for_gpu(arena, runner, "kept", &before, error) ||
        !workspace_try(runner->workspace, proposal, error) ||
        !trial_build_for_gpu(arena, runner, "tried", &after, error) ||
        !gpu_contrast(arena, &before, &after, finding->kernel, &contrast, error))
        return false;
    *gain = (FixGain){contrast.before.median, contrast.after.median};
    return contrast.faster ||
           error_set(error, contrast.slower ? "it measures slower"
                                            : "its measured gain is within the noise");
}

static bool check_gain(RepairSearch *search, const Finding *finding, const Proposal *proposal,
                       const Trial *trial, FixGain *gain, Error *error)
{
    if (search->request->on_gpu)
        return measure_gain(search, finding, proposal, gain, error);
    if (!gain_estimate(search->runner.device, search->best->recording.profile,
                       trial->recording.profile, finding, gain, error))
        return false;
    return fix_speedup(*gain) >= repairers_find(finding->repair.kind)->least_gain ||
           error_set(error, fix_speedup(*gain) < 1 ? "it is estimated to be slower"
                                                   : "its estimated gain is too small");
}

// The number of repairs that were kept for a kernel, stored in place of a pointer.
static void **repair_count(RepairSearch *search, const char *kernel)
{
    return map_slot(search->arena, &search->repairs_by_kernel, kernel ? kernel : "",
                    kernel ? strlen(kernel) : 0);
}

static void count_repair(RepairSearch *search, const char *kernel)
{
    void **count = repair_count(search, kernel);
    *count = (void *)((uintptr_t)*count + 1);
}

// Makes what was last tried the best so far. That frees the findings of the one before it.
static void keep(RepairSearch *search, const Trial *trial)
{
    workspace_keep(search->runner.workspace);
    trial_free(&search->repaired);
    search->repaired = *trial;
    search->best = &search->repaired;
}

static void discard(RepairSearch *search, Trial *trial)
{
    trial_free(trial);
    workspace_try(search->runner.workspace, NULL, &(Error){0}); // findings point into the kept text
}

// Yields whether the proposal was kept. If so, `finding` is no longer valid: it is freed with the
// trial that it came from.
static bool try_proposal(RepairSearch *search, const Finding *finding, const Proposal *proposal)
{
    FixOutcome outcome = {.description = proposal->description, .assumption = proposal->assumption};
    Trial trial = {0};
    Error error;
    const char *activity = arena_format(search->arena, "trying to %s", proposal->description);
    bool kept = workspace_try(search->runner.workspace, proposal, &error) &&
                trial_run(&search->runner, activity, &trial, &error) &&
                check_results(search, &trial, &outcome, &error) &&
                check_gain(search, finding, proposal, &trial, &outcome.gain, &error);
    outcome.rejection = kept ? NULL : error.message;
    if (kept || !(interrupt_has_come() || search->runner.failure.code))
        note(search, finding, outcome);
    if (!kept) {
        discard(search, &trial);
        return false;
    }
    count_repair(search, finding->kernel);
    keep(search, &trial);
    return true;
}

// Null until these edits have been tried, and again once the kernel has been repaired.
static void **tried_mark(RepairSearch *search, const Finding *finding, const Proposal *proposal)
{
    Text key = {search->arena};
    text_addf(&key, "%s %p", finding->kernel ? finding->kernel : "",
              *repair_count(search, finding->kernel));
    ARRAY_EACH (edit, &proposal->edits)
        text_addf(&key, "\n%s\n%s", span_text(search->arena, edit->span), edit->text);
    return map_slot(search->arena, &search->tried, key.bytes, key.size);
}

static bool is_wanted(const RepairSearch *search, const Finding *finding)
{
    const FixRequest *request = search->request;
    const Repairer *repairer = repairers_find(finding->repair.kind);
    // A trial knows better than a rule, so a finding needs only to promise a part of the gain.
    return repairer &&
           (request->on_gpu || finding_speedup(finding) - 1 >= (repairer->least_gain - 1) / 3) &&
           request->wants(request->context, finding);
}

static bool is_stopped(const RepairSearch *search)
{
    return search->unrepeatable || search->runner.failure.code || interrupt_has_come();
}

static void note_refusal(RepairSearch *search, const Finding *finding, const char *reason,
                         bool by_hand)
{
    const Repairer *repairer = repairers_find(finding->repair.kind);
    note(search, finding,
         (FixOutcome){.description = repairer->summary,
                      .rejection = reason,
                      .by_hand = by_hand ? repairer->by_hand : NULL});
}

// Edits inside one kernel cannot change what the source says of another. The results must then
// be identical, since a difference could not be traced to its repair.
static bool may_share_trial(RepairSearch *search, Candidate candidate)
{
    return candidate.proposal->confined_to &&
           !repairers_find(candidate.finding->repair.kind)->changes_rounding &&
           !map_get(&search->tried_alone, candidate.finding->kernel) &&
           !*tried_mark(search, candidate.finding, candidate.proposal);
}

// `first`, and for each other kernel the repair that the search would come to next, if that may
// share a trial.
static Candidates gather(RepairSearch *search, Codebase *codebase, Candidate first)
{
    Arena *arena = codebase->arena;
    const Findings *findings = &search->best->findings;
    Candidates batch = {0};
    Map settled = {0};
    ARRAY_PUSH(arena, &batch, first);
    for (const Finding *next = first.finding + 1; next < findings->items + findings->count;
         next++) {
        if (!next->kernel || map_get(&settled, next->kernel) || !is_wanted(search, next))
            continue;
        Finding moved = workspace_finding(arena, search->runner.workspace, next);
        Proposals proposals;
        if (!repairers_propose(codebase, &moved, &proposals, &(Error){0}) ||
            (proposals.items[0]->assumption && !search->request->unsafe))
            continue;
        map_put(arena, &settled, next->kernel, search);
        Candidate candidate = {next, proposals.items[0]};
        bool fits = may_share_trial(search, candidate);
        ARRAY_EACH (other, &batch) // a template's instances have one definition
            fits = fits && !span_same_place(other->proposal->confined_to->span,
                                            candidate.proposal->confined_to->span);
        if (fits)
            ARRAY_PUSH(arena, &batch, candidate);
    }
    return batch;
}

// Keeps all of the repairs or none. Otherwise it takes out of the batch those that may be at fault,
// which are left for trials of their own: only those can say why one is rejected.
static bool try_batch(RepairSearch *search, Arena *arena, Candidates *batch)
{
    Proposal all = {arena};
    ARRAY_EACH (each, batch)
        edit_merge(&all, each->proposal);
    FixOutcome outcome = {0};
    Trial trial = {0};
    Error error;
    const char *activity = arena_format(arena, "trying %zu repairs at once", batch->count);
    bool is_clear = workspace_try(search->runner.workspace, &all, &error) &&
                    trial_run(&search->runner, activity, &trial, &error) &&
                    check_results(search, &trial, &outcome, &error) && outcome.identical &&
                    gain_is_separable(search->best->recording.profile, trial.recording.profile);
    size_t tried = batch->count, passed = 0;
    ARRAY_EACH (each, batch) {
        if (is_clear &&
            check_gain(search, each->finding, each->proposal, &trial, &each->gain, &error))
            batch->items[passed++] = *each;
        else
            map_put(search->arena, &search->tried_alone, each->finding->kernel, search);
    }
    batch->count = passed;
    if (passed < tried) {
        discard(search, &trial);
        return false;
    }
    ARRAY_EACH (each, batch) {
        outcome.description = each->proposal->description;
        outcome.assumption = each->proposal->assumption;
        outcome.gain = each->gain;
        note(search, each->finding, outcome);
        count_repair(search, each->finding->kernel);
    }
    keep(search, &trial);
    return true;
}

// Yields whether any repairs were kept, which need not include the first.
static bool try_with_others(RepairSearch *search, Codebase *codebase, Candidate first)
{
    if (search->request->on_gpu || !may_share_trial(search, first))
        return false;
    Candidates batch = gather(search, codebase, first);
    while (batch.count > 1 && !is_stopped(search))
        if (try_batch(search, codebase->arena, &batch))
            return true;
    return false;
}

// Tries a finding's proposals in order, and yields whether a repair was kept.
static bool try_finding(RepairSearch *search, Codebase *codebase, const Finding *finding)
{
    Arena *arena = codebase->arena;
    Finding moved = workspace_finding(arena, search->runner.workspace, finding);
    Proposals proposals;
    Error error;
    if (!repairers_propose(codebase, &moved, &proposals, &error)) {
        note_refusal(search, finding, error.message, true);
        return false;
    }
    const char *assumption = proposals.items[0]->assumption;
    if (assumption && !search->request->unsafe) {
        note_refusal(search, finding, arena_format(arena, "it needs --unsafe (%s)", assumption),
                     false);
        return false;
    }
    if (try_with_others(search, codebase, (Candidate){finding, proposals.items[0]}))
        return true;
    ARRAY_EACH (proposal, &proposals) {
        void **mark = tried_mark(search, finding, *proposal);
        if (is_stopped(search) || *mark)
            continue;
        *mark = search;
        if (try_proposal(search, finding, *proposal))
            return true;
    }
    return false;
}

// Goes down the findings until a repair is kept.
static bool improve(RepairSearch *search, bool *improved, Error *error)
{
    Arena arena = {0};
    Codebase *codebase = NULL;
    bool parsed = true;
    *improved = false;
    for (size_t i = 0; parsed && !*improved && i < search->best->findings.count; i++) {
        const Finding *finding = &search->best->findings.items[i];
        if (is_stopped(search) || !is_wanted(search, finding))
            continue;
        if (!codebase)
            codebase = workspace_read(&arena, search->runner.workspace, error);
        parsed = codebase;
        *improved = parsed && try_finding(search, codebase, finding);
    }
    arena_free(&arena);
    return parsed;
}

static bool run_original(RepairSearch *search, Error *error)
{
    TrialRunner *runner = &search->runner;
    runner->time_limit = search->request->run.time_limit;
    search->best = &search->original;
    if (!trial_run(runner, "running the program as it is", &search->original, error)) {
        const char *printed = search->original.recording.process.errors;
        size_t size = printed ? strlen(printed) : 0;
        error_record(error, error->code, "%s, so no repair can be proved%s%s",
                     workspace_translate(runner->workspace, error->message), size ? "\n" : "",
                     size ? printed + size - MIN(size, 800) : "");
        return false;
    }
    if (!runner->time_limit)
        runner->time_limit =
            PATIENCE_SECONDS + PATIENCE * (int)search->original.recording.process.seconds;
    return true;
}

static bool search_once(RepairSearch *search, Error *error)
{
    FixResult *result = search->result;
    bool done = run_original(search, error), improved = true;
    for (int round = 0; done && improved && round < MOST_REPAIRS; round++)
        done = improve(search, &improved, error);
    if (done) {
        result->launches = search->original.recording.launches;
        result->kernels = (FixGain){profile_kernels_us(search->original.recording.profile),
                                    profile_kernels_us(search->best->recording.profile)};
        result->warnings_left = 0;
        ARRAY_EACH (finding, &search->best->findings)
            result->warnings_left += finding->level == LEVEL_WARNING &&
                                     search->request->wants(search->request->context, finding);
    }
    trial_free(&search->original);
    trial_free(&search->repaired);
    return done;
}

// Starts the search over, under conditions in which more programs repeat their results. One worker
// gives races one outcome, and a stopped clock gives `srand(time(NULL))` one seed.
static bool steady(RepairSearch *search, Error *error)
{
    Workspace *workspace = search->runner.workspace;
    const char *path = path_join(search->arena, workspace->folder, "stopped_clock.c");
    const char *text =
        arena_format(search->arena,
                     "#include <time.h>\ntime_t time(time_t *now)\n"
                     "{ time_t stopped = %lld; return now ? *now = stopped : stopped; }\n",
                     (long long)time(NULL));
    ARRAY_PUSH(search->arena, &workspace->program.flags, path);
    workspace_reset(workspace);
    search->runner.settings.jobs = 1;
    search->result->outcomes.count = 0;
    *search = (RepairSearch){search->arena, search->request, search->result, search->runner};
    return file_write(path, text, strlen(text), error) && workspace_try(workspace, NULL, error);
}

bool fix_search(Arena *arena, const FixRequest *request, FixResult *result, Error *error)
{
    assert(request->run.program.sources.count && request->run.devices.count == 1 &&
           !request->run.settings.kernel_pattern);
    *result = (FixResult){.measured = request->on_gpu};
    const char *device_name = request->run.devices.items[0];
    RepairSearch search = {arena,
                           request,
                           result,
                           {&request->run.program, &result->workspace,
                            device_load(arena, device_name, error), progress_start(),
                            request->run.settings}};
    TrialRunner *runner = &search.runner;
    if (!runner->device || !source_available(error))
        return false;
    result->device = runner->device->name;
    runner->settings.device = run_device_setting(arena, device_name);
    interrupt_catch();
    bool done = workspace_open(arena, &request->run.program, runner->device->architecture,
                               &result->workspace, error) &&
                program_keep_input(arena, result->workspace.folder, &runner->input, error) &&
                search_once(&search, error) &&
                (!search.unrepeatable || (steady(&search, error) && search_once(&search, error)));
    if (done && runner->failure.code)
        result->interruption = runner->failure;
    else if (interrupt_has_come() && !runner->failure.code)
        error_set_program(done ? &result->interruption : error, "interrupted");
    return done && (!search.unrepeatable ||
                    error_set(error, "two runs of the program give different results, so no "
                                     "repair can be proved; give its random numbers a fixed seed"));
}
