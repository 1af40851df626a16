// Several things may have gone wrong at once: a kernel faults, so the program exits with an error,
// so `make` does. The user is told the one that came first in that chain.
#include "analysis/record.h"

#include "analysis/undo.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"
#include "toolchain/cache.h"

#include <string.h>

#define UNDO_LIBRARY "libwarplint_undo.so"

typedef struct Watch {
    const RecordRequest *request;
    const char *folder;
} Watch;

static bool show_progress(void *context, double seconds)
{
    (void)seconds;
    const Watch *watch = context;
    if (!progress_due(watch->request->progress))
        return true;
    Arena scratch = {0};
    ProcessRecords records = environment_collect(&scratch, watch->folder);
    uint64_t launches = 0;
    const char *kernel = "";
    ARRAY_EACH (record, &records) {
        launches += record->status.launches;
        if (record->status.in_kernel)
            kernel = arena_format(&scratch, ", in %s", record->status.kernel);
    }
    progress_show(watch->request->progress,
                  arena_format(&scratch, "%s: %s%s", watch->request->activity,
                               text_plural(&scratch, launches, "launch", "launches"), kernel));
    arena_free(&scratch);
    return true;
}

// What is not the user's: the system's files, warplint's, and the caches of compiled code.
static Strings spared_paths(Arena *arena, const RecordRequest *request, const RunSettings *settings)
{
    const char *home = getenv("HOME");
    const char *folders[] = {"/proc",
                             "/sys",
                             settings->folder,
                             settings->results_folder,
                             settings->capture_folder,
                             cache_folder(arena),
                             getenv("CUDA_CACHE_PATH"),
                             home && *home ? path_join(arena, home, ".nv") : NULL};
    Strings spared = {0};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i] && *folders[i])
            ARRAY_PUSH(arena, &spared, path_absolute(arena, folders[i]));
    ARRAY_EACH (path, &request->spared)
        ARRAY_PUSH(arena, &spared, *path);
    return spared;
}

// Gives the folder of the journal.
static const char *begin_trial(Arena *arena, const RecordRequest *request,
                               const RunSettings *settings, Strings *variables, Error *error)
{
    const char *library = process_find_installed(arena, "lib/warplint/undo/" UNDO_LIBRARY, error);
    Strings spared = spared_paths(arena, request, settings);
    const char *journal = library ? undo_begin(arena, &spared, error) : NULL;
    if (!journal)
        return NULL;
    ARRAY_PUSH(arena, variables, arena_format(arena, UNDO_VARIABLE "=%s", journal));
    environment_prepend(arena, variables, "LD_LIBRARY_PATH", path_folder(arena, library));
    environment_prepend(arena, variables, "LD_PRELOAD", UNDO_LIBRARY);
    // A program that was built with AddressSanitizer would refuse to start after it.
    environment_prepend(arena, variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return journal;
}

// The sanitizer must be the first library loaded, and the user's leaks are not ours to report.
static void preload_sanitizer(Arena *arena, Strings *variables)
{
#ifdef WARPLINT_SANITIZER_RUNTIME
    const char *options = getenv("ASAN_OPTIONS");
    environment_prepend(arena, variables, "LD_PRELOAD", WARPLINT_SANITIZER_RUNTIME);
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

static bool check_whole(const RecordRequest *request, const ProcessRecords *records, Error *error)
{
    ARRAY_EACH (record, records)
        if (record->status.stopped_early) {
            error_record(error, EXIT_DONE, "stopped by --max-launches %llu",
                         (unsigned long long)request->settings.max_launches);
            return false;
        }
    return true;
}

static bool merge_profiles(Arena *arena, const RecordRequest *request,
                           const ProcessRecords *records, Profile *merged, Error *error)
{
    bool all = true, first = true;
    ARRAY_EACH (record, records) {
        Profile profile = {0};
        if (!record->profile_path)
            continue;
        if (request->load ? !request->load(request->context, record->profile_path, &profile, error)
                          : !profile_load(arena, record->profile_path, &profile, error)) {
            all = error_wrap(error, "the profile of %s is lost", record->status.program);
            continue;
        }
        if (first)
            *merged = profile;
        else
            profile_merge(arena, merged, &profile);
        first = false;
    }
    return all;
}

static void collect(Arena *arena, const RecordRequest *request, const char *folder,
                    Recording *recording)
{
    ProcessRecords records = environment_collect(arena, folder);
    recording->processes = records.count;
    ARRAY_EACH (record, &records) {
        recording->launches += record->status.launches;
        if (*record->status.remark)
            ARRAY_PUSH(arena, &recording->remarks, record->status.remark);
    }
    Error *reason = &recording->reason;
    recording->profile = ARENA_NEW(arena, Profile);
    recording->incomplete =
        !(merge_profiles(arena, request, &records, recording->profile, reason) &&
          check_problems(&records, EXIT_CANNOT, reason) &&
          check_problems(&records, EXIT_PROGRAM, reason) &&
          check_process(arena, request, &records, &recording->process, reason) &&
          check_saved(arena, &records, reason) && check_whole(request, &records, reason));
}

bool record_run(Arena *arena, const RecordRequest *request, Recording *recording, Error *error)
{
    *recording = (Recording){0};
    const char *libraries = process_find_installed(arena, "lib/warplint", error);
    RunSettings settings = request->settings;
    if (!libraries || !(settings.folder = folder_make_temporary(arena, error)))
        return false;

    Watch watch = {request, settings.folder};
    ProcessRequest process = request->process;
    process.sweep = true;
    process.tick = show_progress;
    process.context = &watch;
    process.environment = (Strings){0};
    (request->export ? request->export : environment_export_stand_in)(arena, &settings, libraries,
                                                                      &process.environment);
    ARRAY_EACH (variable, &request->process.environment)
        ARRAY_PUSH(arena, &process.environment, *variable);
    const char *journal = NULL;
    bool ran = !request->is_trial ||
               (journal = begin_trial(arena, request, &settings, &process.environment, error));
    preload_sanitizer(arena, &process.environment);

    ran = ran && process_run(arena, &process, &recording->process, error);
    progress_clear(request->progress);
    if (journal && !undo_finish(arena, journal, error))
        ran = false;
    if (ran)
        collect(arena, request, settings.folder, recording);
    folder_remove(settings.folder);
    return ran;
}
