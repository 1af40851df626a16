#include "fix/trial.h"

#include "process/secrets.h"
#include "process/watchdog.h"
#include "profile/timeline.h"
#include "rules/rules.h"
#include "support/bits.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

// Another kernel may slow a little merely because it finds other data in the cache.
#define HARMLESS_SLOWDOWN 1.02
#define HARMLESS_SHARE_OF_SAVING 0.02

const char *trial_hide_secrets(Arena *arena, const Program *program, const char *text)
{
    Strings words = {0};
    ARRAY_EACH (flag, &program->flags)
        ARRAY_PUSH(arena, &words, *flag);
    ARRAY_EACH (word, &program->command)
        ARRAY_PUSH(arena, &words, *word);
    return secrets_hide(arena, &words, text);
}

// The compiler's first complaint, since a table has room for one line.
static bool fail_to_build(Arena *arena, const Bench *bench, Error *error)
{
    const char *at = strstr(error->message, "error:");
    at = at ? at + strlen("error: ") : error->message;
    return error_set(error, "it does not build: %s",
                     trial_hide_secrets(arena, &bench->request->run.program,
                                        arena_copy(arena, at, strcspn(at, "\n"))));
}

static bool prepare(Arena *arena, const Bench *bench, const char *name, bool for_gpu,
                    ProcessRequest *process, Error *error)
{
    *process = (ProcessRequest){.input = bench->input, .time_limit = bench->time_limit};
    // The first trial is of the user's own files, whose build is in the cache by now.
    bool is_copy = bench->trials > 1 || for_gpu;
    Build how = {
        .architecture = bench->device->architecture, .for_gpu = for_gpu, .uncached = is_copy};
    return program_prepare(
               arena, is_copy ? &bench->workspace->program : &bench->request->run.program, how,
               path_join(arena, bench->workspace->folder, name), &process->arguments, error) ||
           fail_to_build(arena, bench, error);
}

bool trial_run(Bench *bench, const char *activity, Trial *trial, Error *error)
{
    *trial = (Trial){.program = &bench->request->run.program};
    Arena *arena = &trial->arena;
    trial->writes = arena_format(arena, "%s/writes-%u", bench->workspace->folder, bench->trials);
    trial->sandbox = arena_format(arena, "%s/%u", bench->workspace->folder, bench->trials++);
    RecordRequest request = {.settings = bench->settings,
                             .progress = &bench->progress,
                             .activity = activity,
                             .is_trial = true,
                             .sandbox = trial->sandbox};
    request.settings.results_folder = trial->writes;
    progress_show(&bench->progress, activity);
    bool built = folder_make(trial->writes, error) &&
                 prepare(arena, bench, "trial", false, &request.process, error);
    progress_clear(&bench->progress);
    if (!built)
        return false;
    if (!record_run(arena, &request, &trial->recording, error)) {
        bench->failure = *error;
        return false;
    }
    if (trial->recording.incomplete && trial->recording.reason.code != EXIT_DONE) {
        *error = trial->recording.reason;
        return false;
    }
    trial->findings = rules_apply(arena, bench->device, trial->recording.profile);
    if (watchdog_check(error))
        return true;
    bench->failure = *error;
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

static bool speaks_of_time(Arena *arena, const char *line)
{
    static const char *const words[] = {"time", "sec", "elapsed", "took", " ms ", " us ",
                                        " ns ", " s ", "flop",    "b/s",  "speed"};
    char *spaced = arena_format(arena, " %s ", line);
    for (char *at = spaced; *at; at++)
        *at = isalpha((unsigned char)*at) || *at == '/' ? (char)tolower((unsigned char)*at) : ' ';
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(spaced, words[i]))
            return true;
    return false;
}

static bool is_file_name(const char *word, size_t length)
{
    return memchr(word, '/', length) || memmem(word, length, ".c", 2) ||
           memmem(word, length, ".h", 2);
}

// A line without its numbers, which may be timings or differ in rounding, and without file names,
// which differ in the copy. A closing " 0" stays, as it is how programs count their errors.
static const char *words_of(Arena *arena, const char *line)
{
    Text words = {arena};
    for (const char *at = line; *at;) {
        char *end = (char *)at;
        bool starts_word = at == line || at[-1] == ' ';
        if (starts_word && is_file_name(at, strcspn(at, " ")))
            end += strcspn(at, " ");
        else if (isdigit((unsigned char)*at))
            strtod(at, &end);
        else if (isalpha((unsigned char)*at))
            text_add_bytes(&words, at, 1);
        at = MAX(end, at + 1);
    }
    text_add(&words, text_ends_with(line, " 0") && words.size ? "0" : "");
    return text_string(&words);
}

static Strings verdict_lines(Arena *arena, const ProcessResult *result)
{
    Strings all =
        text_split(arena, arena_format(arena, "%s\n%s", result->output, result->errors), '\n');
    Strings lines = {0};
    ARRAY_EACH (line, &all)
        if (*words_of(arena, *line) && !speaks_of_time(arena, *line))
            ARRAY_PUSH(arena, &lines, *line);
    return lines;
}

// Many programs check their results and say so, but exit with 0 either way.
static bool compare_output(const Program *program, const ProcessResult *expected,
                           const ProcessResult *actual, Error *error)
{
    if (text_equal(expected->output, actual->output) &&
        text_equal(expected->errors, actual->errors))
        return true;
    Arena scratch = {0};
    Strings before = verdict_lines(&scratch, expected), after = verdict_lines(&scratch, actual);
    bool same = true;
    for (size_t i = 0; same && i < MAX(before.count, after.count); i++) {
        const char *old = i < before.count ? before.items[i] : "";
        const char *now = i < after.count ? after.items[i] : "";
        if (!text_equal(words_of(&scratch, old), words_of(&scratch, now)))
            same = error_set(error, "the program prints \"%.70s\" for \"%.70s\"",
                             trial_hide_secrets(&scratch, program, now),
                             trial_hide_secrets(&scratch, program, old));
    }
    arena_free(&scratch);
    return same;
}

bool trial_compare(Arena *arena, const Trial *original, const Trial *trial, double tolerance,
                   WritesDifference *difference, Error *error)
{
    if (!writes_compare(arena, original->writes, trial->writes, difference, error))
        return false;
    if (!difference->bytes)
        return error_set(error, "no launch writes anything, so there are no results to compare");
    if (!difference->identical && tolerance == 0)
        return error_set(error, "the results of `%s` differ by %.1e, and must match bit for bit",
                         difference->kernel, difference->largest);
    if (difference->largest > tolerance)
        return error_set(error, "the results of `%s` differ by %.1e, over the tolerance of %g",
                         difference->kernel, difference->largest, tolerance);
    return compare_output(trial->program, &original->recording.process, &trial->recording.process,
                          error);
}

// A repair may change a template's argument, and so a kernel's symbol. Such a kernel keeps its
// place in the order of first launches.
static double kernel_us(const Profile *profile, const Profile *earlier, size_t index)
{
    ARRAY_EACH (kernel, &profile->kernels)
        if (text_equal(kernel->symbol, earlier->kernels.items[index].symbol) &&
            profile->kernels.count != earlier->kernels.count)
            return profile_totals(kernel).estimated_us;
    return index < profile->kernels.count
               ? profile_totals(&profile->kernels.items[index]).estimated_us
               : 0;
}

static double timeline_us(const Device *device, const Profile *profile)
{
    Arena scratch = {0};
    double total = 0;
    ARRAY_EACH (log, &profile->logs)
        total += timeline_summarise(&scratch, device, log, 0).total_us;
    arena_free(&scratch);
    return total;
}

bool trial_estimate(const Bench *bench, const Trial *before, const Trial *after,
                    const Finding *finding, FixGain *gain, Error *error)
{
    const Profile *old = before->recording.profile, *now = after->recording.profile;
    double saved = timeline_us(bench->device, old) - timeline_us(bench->device, now);
    // Pinning can cost more than the copies that it was to speed up.
    *gain = (FixGain){finding->before_us, MAX(finding->before_us - saved, finding->after_us)};
    for (size_t i = 0; i < old->kernels.count; i++) {
        const ProfileKernel *kernel = &old->kernels.items[i];
        FixGain times = {profile_totals(kernel).estimated_us, kernel_us(now, old, i)};
        if (text_equal(kernel->symbol, finding->kernel))
            *gain = times;
    }
    for (size_t i = 0; i < old->kernels.count; i++) {
        const ProfileKernel *kernel = &old->kernels.items[i];
        double was = profile_totals(kernel).estimated_us, ratio = kernel_us(now, old, i) / was;
        bool matters =
            (ratio - 1) * was > HARMLESS_SHARE_OF_SAVING * (gain->before_us - gain->after_us);
        if (ratio > HARMLESS_SLOWDOWN && matters && !text_equal(kernel->symbol, finding->kernel))
            return error_set(error, "`%s` would take %.2f times as long", kernel->name, ratio);
    }
    return true;
}

bool trial_measure(Arena *arena, Bench *bench, const Proposal *proposal, const Finding *finding,
                   FixGain *gain, Error *error)
{
    ProcessRequest before, after;
    return workspace_try(bench->workspace, NULL, error) &&
           prepare(arena, bench, "kept", true, &before, error) &&
           workspace_try(bench->workspace, proposal, error) &&
           prepare(arena, bench, "tried", true, &after, error) &&
           bench->request->measure(arena, &before, &after, finding->kernel, gain, error);
}
