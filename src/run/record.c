// Runs a command under warplint's libraries, and works out how it ended. Several things may have
// gone wrong at once: a kernel faults, so the program exits with an error, so `make` does. The user
// is told the one that came first in that chain.
#include "run/record.h"

#include "process/alarm.h"
#include "process/background.h"
#include "process/child.h"
#include "process/interrupt.h"
#include "process/lookup.h"
#include "process/preload.h"
#include "process/process.h"
#include "process/sandbox.h"
#include "process/status.h"
#include "run/outlook.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/temporary.h"
#include "support/text.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { LINGER_SECONDS = 2 };

typedef struct WatchedRun {
    Arena *arena;
    const RecordRequest *request;
    const char *folder;
    Alarm alarm;
    const char *leftover; // a background process that may have had work left when it was ended
} WatchedRun;

// Waits a little for background processes, since many end by themselves a moment later.
static bool await_leftovers(void *context, const ProcessIds *left, double seconds)
{
    WatchedRun *watch = context;
    watch->leftover = background_with_work(watch->arena, left);
    return watch->leftover && seconds < LINGER_SECONDS;
}

static bool show_progress(void *context, double seconds)
{
    const WatchedRun *watch = context;
    if (!progress_due(watch->request->progress))
        return true;
    Arena scratch = {0};
    ProcessRecords records = status_collect(&scratch, watch->folder);
    uint64_t launches = 0;
    const char *kernel = "";
    ARRAY_EACH (record, &records) {
        launches += record->status.launches;
        if (record->status.in_kernel)
            kernel = arena_format(&scratch, ", in %s", record->status.kernel);
    }
    const char *activity = watch->request->activity;
    double now = process_clock();
    const char *advice = outlook_advice(&scratch, &records, now - seconds, now);
    if (advice && watch->request->suggests_skim)
        activity = arena_format(&scratch, "%s; %s", advice, activity);
    progress_show(watch->request->progress,
                  arena_format(&scratch, "%s: %s%s", activity,
                               text_plural(&scratch, launches, "launch", "launches"), kernel));
    arena_free(&scratch);
    return true;
}

static bool confine(Arena *arena, const char *sandbox, const RunSettings *settings,
                    ProcessRequest *process, Error *error)
{
    const char *folders[] = {settings->folder, settings->results_folder, settings->capture_folder};
    Strings own = {0};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i])
            ARRAY_PUSH(arena, &own, folders[i]);
    // LeakSanitizer ends a program that is traced.
    ARRAY_PUSH(arena, &process->environment, "LSAN_OPTIONS=detect_leaks=0");
    return sandbox_wrap(arena, sandbox, &own, &process->arguments, error);
}

// For a warplint built with AddressSanitizer, which must be the first library loaded. The user's
// leaks are not ours to report.
static void preload_sanitizer(Arena *arena, Strings *variables)
{
#ifdef WARPLINT_SANITIZER_RUNTIME
    const char *options = getenv("ASAN_OPTIONS");
    preload_prepend(arena, variables, "LD_PRELOAD", WARPLINT_SANITIZER_RUNTIME);
    ARRAY_PUSH(arena, variables,
               arena_format(arena,
                            "ASAN_OPTIONS=%s:detect_leaks=0:handle_segv=0:handle_abort=0:"
                            "alloc_dealloc_mismatch=0:allocator_may_return_null=1",
                            options ? options : ""));
#else
    (void)arena, (void)variables;
#endif
}

// ", in `name` (launched at a.cu:12)" if a kernel was running.
static const char *whereabouts(Arena *arena, const ProcessRecords *records)
{
    ARRAY_EACH (record, records)
        if (record->status.in_kernel)
            return arena_format(arena,
                                *record->status.site ? ", in `%s` (launched at %s)" : ", in `%s`",
                                record->status.kernel, record->status.site);
    return "";
}

static bool check_problems(const ProcessRecords *records, ExitCode code, Error *error)
{
    ARRAY_EACH (record, records)
        if (record->status.problem.code == code) {
            *error = record->status.problem;
            return records->count > 1 && error_wrap(error, "%s", record->status.program);
        }
    return true;
}

static bool check_process(Arena *arena, const RecordRequest *request, const ProcessRecords *records,
                          const ProcessResult *result, Error *error)
{
    const char *name = path_name(request->process.arguments.items[0]);
    const char *where = result->end == PROCESS_EXITED ? "" : whereabouts(arena, records);
    if (result->end == PROCESS_TIMED_OUT)
        return error_set_program(error, "%s ran past the time limit of %g s%s", name,
                                 request->process.time_limit, where);
    return process_succeeded(result) ||
           error_set_program(error, "%s %s%s", name, process_describe(arena, result), where);
}

// A process that dies unnoticed by its parent still leaves a gap.
static bool check_saved(Arena *arena, const ProcessRecords *records, Error *error)
{
    ARRAY_EACH (record, records) {
        const ProcessStatus *status = &record->status;
        if (!status->finished && status->launches > status->saved_launches)
            return error_set_program(error, "%s ended abruptly, and its last %s could not be saved",
                                     status->program,
                                     text_plural(arena, status->launches - status->saved_launches,
                                                 "launch", "launches"));
    }
    return true;
}

// Wrong results may end a program that has seen them in any way. But they do not kill it outright,
// as a lack of RAM does, and only the user or a time limit stops it.
static bool is_excused(const ProcessRecords *records, const RecordedRun *recording)
{
    const ProcessResult *process = &recording->process;
    bool may_know = false;
    ARRAY_EACH (record, records)
        may_know |= record->status.skim.may_have_shown;
    return may_know && process->end != PROCESS_TIMED_OUT && process->status != 128 + SIGKILL &&
           !interrupt_has_come();
}

static void remark_on_skimming(Arena *arena, const RecordRequest *request,
                               const ProcessRecords *records, RecordedRun *recording)
{
    bool is_misled = false, has_problem = false;
    ARRAY_EACH (record, records) {
        recording->is_skimmed |= record->status.skim.has_left_out;
        has_problem |= record->status.problem.code != EXIT_DONE;
        is_misled |= record->status.skim.has_misled_host;
    }
    if (!recording->is_skimmed) {
        if (request->settings.skim && recording->launches && !has_problem &&
            process_succeeded(&recording->process))
            ARRAY_PUSH(arena, &recording->remarks,
                       "--skim left nothing out: the program is small enough to run whole");
        return;
    }
    ARRAY_PUSH(
        arena, &recording->remarks,
        arena_format(arena,
                     "--skim ran only a sample of the work, so the program's own results "
                     "are wrong%s",
                     is_misled ? "; if it acts on them, a whole run may launch other work" : ""));
    if (is_excused(records, recording) && !has_problem && !process_succeeded(&recording->process))
        ARRAY_PUSH(arena, &recording->remarks,
                   arena_format(arena,
                                "%s %s, which is no failure under --skim; any work that it would "
                                "have done after that is not in this report",
                                path_name(request->process.arguments.items[0]),
                                process_describe(arena, &recording->process)));
}

static bool check_whole(const RecordRequest *request, const ProcessRecords *records, Error *error)
{
    ARRAY_EACH (record, records) {
        const ProcessStatus *status = &record->status;
        if (status->stopped_early)
            error_record(error, EXIT_DONE, "stopped by --max-launches %llu",
                         (unsigned long long)request->settings.max_launches);
        else if (status->skim.ending == SKIM_STUCK)
            error_record(error, EXIT_DONE,
                         "--skim stopped %s, which seemed to spin on memory that a block which did "
                         "not run would have written",
                         status->program);
        else if (status->skim.ending == SKIM_ENDLESS)
            error_record(error, EXIT_DONE,
                         "--skim stopped %s, which seemed to wait for results to converge that "
                         "were never computed; a whole run makes another number of launches",
                         status->program);
        if (status->stopped_early || status->skim.ending)
            return false;
    }
    return true;
}

static void mark_logs(Profile *profile, Rank rank)
{
    ARRAY_EACH (log, &profile->logs) {
        log->rank = rank;
        ARRAY_EACH (kernel, &profile->kernels)
            log->warp_instructions += profile_totals(kernel).cost.machine.warp_instructions;
    }
}

// Ranks start in any order, and a merged profile keeps its first part's shapes and samples.
static int by_rank_and_age(const void *first, const void *second)
{
    const ProcessRecord *a = first, *b = second;
    if (a->status.rank.number != b->status.rank.number)
        return a->status.rank.number < b->status.rank.number ? -1 : 1;
    return strcmp(a->profile_path ?: "", b->profile_path ?: "");
}

static bool merge_profiles(Arena *arena, const RecordRequest *request,
                           const ProcessRecords *records, Profile *merged, Error *error)
{
    ProcessRecords ordered = {0};
    ARRAY_EACH (record, records)
        ARRAY_PUSH(arena, &ordered, *record);
    ARRAY_SORT(&ordered, by_rank_and_age);
    bool all = true, first = true;
    ARRAY_EACH (record, &ordered) {
        Profile profile = {0};
        if (!record->profile_path)
            continue;
        if (request->load ? !request->load(request->context, record->profile_path, &profile, error)
                          : !profile_load(arena, record->profile_path, &profile, error)) {
            all = error_wrap(error, "the profile of %s is lost", record->status.program);
            continue;
        }
        mark_logs(&profile, record->status.rank);
        if (first)
            *merged = profile;
        else
            profile_merge(arena, merged, &profile);
        first = false;
    }
    return all;
}

static void collect(Arena *arena, const RecordRequest *request, const char *folder,
                    RecordedRun *recording)
{
    ProcessRecords records = status_collect(arena, folder);
    recording->processes = records.count;
    ARRAY_EACH (record, &records) {
        recording->launches += record->status.launches;
        if (*record->status.remark)
            ARRAY_PUSH(arena, &recording->gaps, record->status.remark);
        if (*record->status.aside)
            ARRAY_PUSH(arena, &recording->remarks, record->status.aside);
    }
    remark_on_skimming(arena, request, &records, recording);
    Error *reason = &recording->reason;
    recording->profile = ARENA_NEW(arena, Profile);
    recording->incomplete =
        !(merge_profiles(arena, request, &records, recording->profile, reason) &&
          check_problems(&records, EXIT_CANNOT, reason) &&
          check_problems(&records, EXIT_PROGRAM, reason) &&
          (is_excused(&records, recording) ||
           (check_process(arena, request, &records, &recording->process, reason) &&
            check_saved(arena, &records, reason))) &&
          check_whole(request, &records, reason));
    ARRAY_EACH (record, &records) // killed, though the command succeeded
        if (!recording->incomplete && !is_excused(&records, recording) &&
            (record->status.signal || record->status.in_kernel))
            ARRAY_PUSH(arena, &recording->gaps,
                       arena_format(
                           arena,
                           "%s was ended before its time, so the rest of its work was not analysed",
                           record->status.program));
}

// Adds a gap for each process that left no status: it raised the alarm, or was in the background.
static void collect_unseen(const WatchedRun *watch, RecordedRun *recording)
{
    Arena *arena = watch->arena;
    for (char text[ALARM_BYTES]; alarm_take(&watch->alarm, text);)
        ARRAY_PUSH(arena, &recording->gaps, arena_string(arena, text));
    if (watch->leftover)
        ARRAY_PUSH(arena, &recording->gaps,
                   arena_format(arena,
                                "%s was still running after the command, and was ended, so any GPU "
                                "work that it had left was not analysed; have the command wait for "
                                "it, or stop it",
                                watch->leftover));
}

static bool run_watched(WatchedRun *watch, RecordedRun *recording, Error *error)
{
    Arena *arena = watch->arena;
    const RecordRequest *request = watch->request;
    const char *libraries = lookup_installed(arena, "lib/warplint", error);
    RunSettings settings = request->settings;
    if (!libraries || !(settings.folder = folder_make_temporary(arena, error)))
        return false;

    watch->folder = settings.folder;
    settings.alarm = watch->alarm.key;
    ProcessRequest process = request->process;
    process.sweep = true;
    process.tick = show_progress;
    process.linger = await_leftovers;
    process.context = watch;
    process.environment = (Strings){0};
    settings_export(arena, &settings, &process.environment);
    (request->preload ? request->preload : preload_stand_ins)(arena, libraries,
                                                              &process.environment);
    if (request->has_model_clock)
        preload_clock(arena, libraries, &process.environment);
    ARRAY_EACH (variable, &request->process.environment)
        ARRAY_PUSH(arena, &process.environment, *variable);
    if (process.time_limit) // Python's buffers are its own, and a signal would lose them
        ARRAY_PUSH(arena, &process.environment, "PYTHONUNBUFFERED=1");
    const char *sandbox = request->sandbox;
    if (request->is_trial && !sandbox)
        sandbox = folder_make_temporary(arena, error);
    bool ran =
        !request->is_trial || (sandbox && confine(arena, sandbox, &settings, &process, error));
    preload_sanitizer(arena, &process.environment);

    ran = ran && process_run(arena, &process, &recording->process, error) &&
          (!sandbox || sandbox_check(arena, sandbox, error));
    progress_clear(request->progress);
    if (sandbox && !request->sandbox)
        folder_remove(sandbox);
    if (ran) {
        collect_unseen(watch, recording);
        collect(arena, request, settings.folder, recording);
    }
    folder_remove(settings.folder);
    return ran;
}

bool record_run(Arena *arena, const RecordRequest *request, RecordedRun *recording, Error *error)
{
    assert(request->progress && (request->is_trial || !request->sandbox));
    *recording = (RecordedRun){0};
    WatchedRun watch = {arena, request};
    if (!alarm_open(&watch.alarm))
        return error_set(error, "cannot open a local socket: %s", strerror(errno));
    bool ran = run_watched(&watch, recording, error);
    close(watch.alarm.socket);
    return ran;
}
