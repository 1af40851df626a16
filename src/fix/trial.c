// Builds and runs one trial, and applies the rules to it, which gives the findings that are left.
#include "fix/trial.h"

#include "process/watchdog.h"
#include "rules/rules.h"

#include <string.h>

// Keeps only the compiler's first complaint, since the table of repairs has room for one line.
static bool fail_to_build(Arena *arena, const TrialRunner *runner, Error *error)
{
    const char *at = strstr(error->message, "error:");
    at = at ? at + strlen("error: ") : error->message;
    return error_set(
        error, "it does not build: %s",
        program_hide_secrets(arena, runner->program, arena_copy(arena, at, strcspn(at, "\n"))));
}

static bool prepare(Arena *arena, const TrialRunner *runner, const char *name, bool for_gpu,
                    ProcessRequest *process, Error *error)
{
    *process = (ProcessRequest){.input = runner->input, .time_limit = runner->time_limit};
    // The first trial is of the user's own files, whose build is in the cache by now.
    bool is_copy = runner->trials > 1 || for_gpu;
    Build how = {
        .architecture = runner->device->architecture, .for_gpu = for_gpu, .uncached = is_copy};
    return program_prepare(arena, is_copy ? &runner->workspace->program : runner->program, how,
                           path_join(arena, runner->workspace->folder, name), &process->arguments,
                           error) ||
           fail_to_build(arena, runner, error);
}

bool trial_run(TrialRunner *runner, const char *activity, Trial *trial, Error *error)
{
    *trial = (Trial){.program = runner->program};
    Arena *arena = &trial->arena;
    trial->writes = arena_format(arena, "%s/writes-%u", runner->workspace->folder, runner->trials);
    trial->sandbox = arena_format(arena, "%s/%u", runner->workspace->folder, runner->trials++);
    RecordRequest request = {.settings = runner->settings,
                             .progress = &runner->progress,
                             .activity = activity,
                             .is_trial = true,
                             .sandbox = trial->sandbox};
    request.settings.results_folder = trial->writes;
    progress_show(&runner->progress, activity);
    bool built = folder_make(trial->writes, error) &&
                 prepare(arena, runner, "trial", false, &request.process, error);
    progress_clear(&runner->progress);
    if (!built)
        return false;
    if (!record_run(arena, &request, &trial->recording, error)) {
        runner->failure = *error;
        return false;
    }
    if (trial->recording.incomplete && trial->recording.reason.code != EXIT_DONE) {
        *error = trial->recording.reason;
        return false;
    }
    profile_name_kernels(arena, trial->recording.profile);
    trial->findings = rules_apply(arena, runner->device, trial->recording.profile);
    if (watchdog_check(error))
        return true;
    runner->failure = *error;
    return false;
}

void trial_free(Trial *trial)
{
    if (trial->writes) {
        folder_remove(trial->writes);
        folder_remove(trial->sandbox);
    }
    arena_free(&trial->arena);
    *trial = (Trial){0};
}

Evidence trial_evidence(const Trial *trial)
{
    return (Evidence){trial->program, trial->writes, &trial->recording.process};
}

bool trial_build_for_gpu(Arena *arena, const TrialRunner *runner, const char *name,
                         ProcessRequest *process, Error *error)
{
    return prepare(arena, runner, name, true, process, error);
}
