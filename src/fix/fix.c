// Results are always compared with the original program's, so that small differences cannot add
// up, and times with those of the last repair kept.
//
// A program that disagrees with itself can prove nothing. When results first differ, the kept text
// is therefore run again. If that differs too, the search starts over under steadier conditions.
#include "fix/fix.h"

#include "device/device_file.h"
#include "fix/repair.h"
#include "fix/trial.h"
#include "support/bits.h"
#include "support/file_kind.h"
#include "support/map.h"
#include "support/text.h"

#include <string.h>
#include <time.h>

// A variant may hang, so it gets this many times the original's seconds, and a few more.
enum { PATIENCE = 10, PATIENCE_SECONDS = 30, MOST_REPAIRS = 200 };

typedef struct Search {
    Arena *arena;
    const FixRequest *request;
    FixResult *result;
    Bench bench;
    Trial original, repaired;
    const Trial *best; // one of those two
    bool rechecked, unrepeatable;
    Map tried, repairs_by_kernel; // see is_new
} Search;

static void note(Search *search, const Finding *finding, FixOutcome outcome)
{
    Arena *arena = search->arena;
    const Workspace *workspace = search->bench.workspace;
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

static double tolerance_of(const Search *search)
{
    return search->request->unsafe ? search->request->tolerance : 0;
}

static void recheck(Search *search)
{
    Trial again = {0};
    WritesDifference difference;
    Error error;
    search->rechecked = true;
    if (workspace_try(search->bench.workspace, NULL, &error) &&
        trial_run(&search->bench, "checking that the results repeat", &again, &error))
        search->unrepeatable = !trial_compare(search->arena, search->best, &again,
                                              tolerance_of(search), &difference, &error);
    trial_free(&again);
}

static bool check_results(Search *search, const Trial *trial, FixOutcome *outcome, Error *error)
{
    WritesDifference difference, from_best = {0};
    Error ignored;
    if (!trial_compare(search->arena, &search->original, trial, tolerance_of(search), &difference,
                       error)) {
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

static bool check_gain(Search *search, const Finding *finding, const Proposal *proposal,
                       const Trial *trial, FixGain *gain, Error *error)
{
    if (search->request->measure)
        return trial_measure(search->arena, &search->bench, proposal, finding, gain, error);
    if (!trial_estimate(&search->bench, search->best, trial, finding, gain, error))
        return false;
    return fix_speedup(*gain) >= repair_for(finding->repair.kind)->least_gain ||
           error_set(error, fix_speedup(*gain) < 1 ? "it is estimated to be slower"
                                                   : "its estimated gain is too small");
}

// On success the finding is gone, with the trial that it came from.
static bool try_proposal(Search *search, const Finding *finding, const Proposal *proposal)
{
    FixOutcome outcome = {.description = proposal->description, .assumption = proposal->assumption};
    Trial trial = {0};
    Error error;
    const char *activity = arena_format(search->arena, "trying to %s", proposal->description);
    bool kept = workspace_try(search->bench.workspace, proposal, &error) &&
                trial_run(&search->bench, activity, &trial, &error) &&
                check_results(search, &trial, &outcome, &error) &&
                check_gain(search, finding, proposal, &trial, &outcome.gain, &error);
    outcome.rejection = kept ? NULL : error.message;
    if (kept || !(process_interrupted() || search->bench.failure.code))
        note(search, finding, outcome);
    if (!kept) {
        trial_free(&trial);
        workspace_try(search->bench.workspace, NULL, &error); // findings point into the kept text
        return false;
    }
    workspace_keep(search->bench.workspace);
    trial_free(&search->repaired);
    search->repaired = trial;
    search->best = &search->repaired;
    return true;
}

static void **repair_count(Search *search, const char *kernel)
{
    return map_slot(search->arena, &search->repairs_by_kernel, kernel ? kernel : "",
                    kernel ? strlen(kernel) : 0);
}

// Whether it has not been tried since its kernel last changed.
static bool is_new(Search *search, const Finding *finding, const Proposal *proposal)
{
    Text key = {search->arena};
    text_addf(&key, "%s %p", finding->kernel ? finding->kernel : "",
              *repair_count(search, finding->kernel));
    ARRAY_EACH (edit, &proposal->edits)
        text_addf(&key, "\n%s\n%s", span_text(search->arena, edit->span), edit->text);
    void **slot = map_slot(search->arena, &search->tried, key.bytes, key.size);
    bool fresh = !*slot;
    *slot = search;
    return fresh;
}

static bool is_wanted(const Search *search, const Finding *finding)
{
    const FixRequest *request = search->request;
    const Repairer *repairer = repair_for(finding->repair.kind);
    // A trial knows better than a rule, so a finding needs only to promise a part of the gain.
    return repairer &&
           (request->measure || finding_speedup(finding) - 1 >= (repairer->least_gain - 1) / 3) &&
           request->wants(request->context, finding);
}

static Location relocated(Arena *arena, const Workspace *workspace, Location at)
{
    if (at.file)
        at.file = text_starts_with(at.file, workspace->folder)
                      ? path_absolute(arena, at.file)
                      : workspace_copy_of(workspace, at.file);
    return at;
}

// The finding, with its files named as the syntax trees name them.
static Finding in_workspace(Arena *arena, const Workspace *workspace, const Finding *finding)
{
    Finding moved = *finding;
    moved.at = relocated(arena, workspace, finding->at);
    moved.launched_at = relocated(arena, workspace, finding->launched_at);
    moved.also = (Locations){0};
    ARRAY_EACH (also, &finding->also)
        ARRAY_PUSH(arena, &moved.also, relocated(arena, workspace, *also));
    return moved;
}

static bool is_stopped(const Search *search)
{
    return search->unrepeatable || search->bench.failure.code || process_interrupted();
}

// Code that comes in as an object, a library or a flag is not parsed.
static bool links_unread_code(const Program *program)
{
    ARRAY_EACH (source, &program->sources)
        if (file_kind(*source) == FILE_OBJECT)
            return true;
    ARRAY_EACH (flag, &program->flags)
        if (text_starts_with(*flag, "-L") || text_starts_with(*flag, "--library-path") ||
            (**flag != '-' && file_is_for_nvcc(*flag)))
            return true;
    return false;
}

static Codebase *read_codebase(Arena *arena, Workspace *workspace, const Program *program,
                               Error *error)
{
    SourceUnits units;
    return workspace_parse(arena, workspace, &units, error)
               ? codebase_link(arena, units.items, units.count, links_unread_code(program))
               : NULL;
}

static void note_refusal(Search *search, const Finding *finding, const char *reason, bool by_hand)
{
    const Repairer *repairer = repair_for(finding->repair.kind);
    note(search, finding,
         (FixOutcome){.description = repairer->summary,
                      .rejection = reason,
                      .by_hand = by_hand ? repairer->by_hand : NULL});
}

static bool try_finding(Search *search, Codebase *codebase, const Finding *finding)
{
    Arena *arena = codebase->arena;
    Finding moved = in_workspace(arena, search->bench.workspace, finding);
    Proposals proposals;
    Error error;
    if (!repair_propose(codebase, &moved, &proposals, &error)) {
        note_refusal(search, finding, error.message, true);
        return false;
    }
    const char *assumption = proposals.items[0]->assumption;
    if (assumption && !search->request->unsafe) {
        note_refusal(search, finding, arena_format(arena, "it needs --unsafe (%s)", assumption),
                     false);
        return false;
    }
    const char *kernel = arena_string(arena, finding->kernel);
    ARRAY_EACH (proposal, &proposals)
        if (!is_stopped(search) && is_new(search, finding, *proposal) &&
            try_proposal(search, finding, *proposal)) {
            void **count = repair_count(search, kernel);
            *count = (void *)((uintptr_t)*count + 1);
            return true;
        }
    return false;
}

// Goes down the findings until one repair is kept.
static bool improve(Search *search, bool *improved, Error *error)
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
            codebase = read_codebase(&arena, search->bench.workspace, &search->request->run.program,
                                     error);
        parsed = codebase;
        *improved = parsed && try_finding(search, codebase, finding);
    }
    arena_free(&arena);
    return parsed;
}

static bool run_original(Search *search, Error *error)
{
    Bench *bench = &search->bench;
    bench->time_limit = search->request->run.time_limit;
    search->best = &search->original;
    if (!trial_run(bench, "running the program as it is", &search->original, error)) {
        const char *printed = search->original.recording.process.errors;
        size_t size = printed ? strlen(printed) : 0;
        error_record(error, error->code, "%s, so no repair can be proved%s%s",
                     workspace_translate(bench->workspace, error->message), size ? "\n" : "",
                     size ? printed + size - MIN(size, 800) : "");
        return false;
    }
    if (!bench->time_limit)
        bench->time_limit =
            PATIENCE_SECONDS + PATIENCE * (int)search->original.recording.process.seconds;
    return true;
}

static bool search_once(Search *search, Error *error)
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

// One worker gives races one outcome, and a stopped clock gives `srand(time(NULL))` one seed.
static bool steady(Search *search, Error *error)
{
    Workspace *workspace = search->bench.workspace;
    const char *path = path_join(search->arena, workspace->folder, "stopped_clock.c");
    const char *text =
        arena_format(search->arena,
                     "#include <time.h>\ntime_t time(time_t *now)\n"
                     "{ time_t stopped = %lld; return now ? *now = stopped : stopped; }\n",
                     (long long)time(NULL));
    ARRAY_PUSH(search->arena, &workspace->program.flags, path);
    workspace_reset(workspace);
    search->bench.settings.jobs = 1;
    search->result->outcomes.count = 0;
    *search = (Search){search->arena, search->request, search->result, search->bench};
    return file_write(path, text, strlen(text), error) && workspace_try(workspace, NULL, error);
}

bool fix_search(Arena *arena, const FixRequest *request, FixResult *result, Error *error)
{
    *result = (FixResult){.measured = request->measure};
    const char *device_name = request->run.devices.items[0];
    Search search = {arena,
                     request,
                     result,
                     {request, &result->workspace, device_load(arena, device_name, error),
                      progress_start(), request->run.settings}};
    Bench *bench = &search.bench;
    if (!bench->device || !source_available(error))
        return false;
    result->device = bench->device->name;
    bench->settings.device = run_device_setting(arena, device_name);
    process_catch_interrupts();
    bool done = workspace_open(arena, &request->run.program, bench->device->architecture,
                               &result->workspace, error) &&
                program_keep_input(arena, result->workspace.folder, &bench->input, error) &&
                search_once(&search, error) &&
                (!search.unrepeatable || (steady(&search, error) && search_once(&search, error)));
    if (done && bench->failure.code)
        result->interruption = bench->failure;
    else if (process_interrupted() && !bench->failure.code)
        error_set_program(done ? &result->interruption : error, "interrupted");
    return done && (!search.unrepeatable ||
                    error_set(error, "two runs of the program give different results, so no "
                                     "repair can be proved; give its random numbers a fixed seed"));
}

static bool combine_repairs(Arena *arena, Workspace *workspace, const Program *program,
                            const Findings *findings, Error *error)
{
    Codebase *codebase = read_codebase(arena, workspace, program, error);
    if (!codebase)
        return false;
    Proposal all = {arena};
    // Where two repairs rewrite one thing, as a new block and a new grid do, the later one wins.
    for (size_t i = findings->count; i-- > 0;) {
        const Finding *finding = &findings->items[i];
        Finding moved = in_workspace(arena, workspace, finding);
        Proposals proposals;
        if (!repair_propose(codebase, &moved, &proposals, error))
            return error_wrap(error, "cannot %s", repair_for(finding->repair.kind)->summary);
        // With no proof, a block is changed in the way that reaches nothing else.
        size_t chosen = finding->repair.kind == REPAIR_BLOCK ? proposals.count - 1 : 0;
        edit_merge(&all, proposals.items[chosen]);
    }
    return workspace_try(workspace, &all, error);
}

bool fix_patch(Arena *arena, const Program *program, unsigned architecture,
               const Findings *findings, Patch *patch, Error *error)
{
    Workspace workspace = {0};
    bool done = source_available(error) &&
                workspace_open(arena, program, architecture, &workspace, error) &&
                combine_repairs(arena, &workspace, program, findings, error);
    workspace_keep(&workspace);
    done = done && workspace_patch(&workspace, patch, error);
    workspace_close(&workspace);
    return done;
}
