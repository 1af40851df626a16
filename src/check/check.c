// The steps of `check`: gathers the files, builds them for each device, has kernels.c launch their
// kernels, and applies the rules to the profile.
#include "check/check.h"

#include "check/kernels.h"
#include "device/device_file.h"
#include "process/interrupt.h"
#include "process/process.h"
#include "rules/rule.h"
#include "run/marks.h"
#include "support/text.h"

enum { SOURCE_LIMIT = 1 << 26 };

static bool gather_units(Arena *arena, const CheckRequest *request, CheckUnits *units, Error *error)
{
    CheckUnits project = {0};
    if (request->project &&
        !unit_add_project(arena, &project, request->project, &request->flags, error))
        return false;
    if (!request->files.count)
        *units = project;
    ARRAY_EACH (file, &request->files) {
        size_t before = units->count;
        ARRAY_EACH (unit, &project)
            if (text_equal(unit->path, path_absolute(arena, *file)))
                ARRAY_PUSH(arena, units, *unit);
        if (units->count == before && !unit_add_file(arena, units, *file, &request->flags, error))
            return false;
    }
    return true;
}

// Among several files, a template is instantiated in those that mention it.
static bool add_instantiation(Arena *arena, CheckUnits *units, const char *instance, Error *error)
{
    const char *name = arena_copy(arena, instance, strcspn(instance, "< ")),
               *scope = strrchr(name, ':');
    bool found = false;
    if (!strchr(instance, '<') || strpbrk(instance, ";{}#\n"))
        return error_set(
            error, "expected a template and its arguments, such as 'scale<float, 4>', found \"%s\"",
            instance);
    ARRAY_EACH (unit, units) {
        if (unit->language != LANGUAGE_CUDA)
            continue;
        const char *text =
            units->count > 1 ? file_read_text(arena, unit->path, SOURCE_LIMIT, error) : name;
        if (text && strstr(text, scope ? scope + 1 : name))
            found = ARRAY_PUSH(arena, &unit->instantiations, instance);
    }
    return found || error_set(error, "no CUDA source here mentions the template `%s`", name);
}

static bool add_instantiations(Arena *arena, const CheckRequest *request, CheckUnits *units,
                               Error *error)
{
    ARRAY_EACH (instance, &request->statement.instantiations)
        if (!add_instantiation(arena, units, *instance, error))
            return false;
    ARRAY_EACH (pattern, &request->kernels)
        if (text_ends_with(*pattern, ">") && !strpbrk(*pattern, "*?"))
            add_instantiation(arena, units, *pattern, error); // PTX may have the instance already
    return true;
}

// A finding about the shape of a block or a grid is only a note if that shape was assumed.
static void demote_assumed(const Checker *checker, Findings *findings)
{
    ARRAY_EACH (finding, findings) {
        const Assumed *assumed =
            finding->kernel ? map_get(&checker->assumed, finding->kernel) : NULL;
        const Rule *rule = finding->rule;
        if (assumed &&
            ((rule->judges_block && assumed->block) || (rule->judges_grid && assumed->grid))) {
            finding->level = LEVEL_NOTE;
            finding->caveat = "this rests on the assumed launch";
        }
    }
}

static const char *suggestion(Arena *arena, const char *typed, const Strings *names)
{
    const char *meant = text_closest(typed, names->items, names->count);
    if (meant)
        return arena_format(arena, "; did you mean `%s`?", meant);
    return names->count ? arena_format(arena, "; there are: %.600s", text_join(arena, names, ", "))
                        : "";
}

static bool check_outcome(const Checker *checker, Error *error)
{
    Arena *arena = checker->arena;
    const CheckRequest *request = checker->request;
    const Analysis *analysis = checker->analysis;
    if (!checker->profile->kernels.count && analysis->incomplete &&
        checker->profile->problems.count <= 1) {
        *error = analysis->reason;
        return false;
    }
    if (analysis->incomplete)
        return true;
    if (!checker->profile->kernels.count && request->kernels.count)
        return error_set(error, "no kernel matches `%s`%s", request->kernels.items[0],
                         suggestion(arena, request->kernels.items[0], &checker->kernel_names));
    if (!checker->profile->kernels.count)
        return error_set(
            error, "%s has no kernel of its own; a template needs --instantiate 'name<float>'",
            analysis->subject);
    ARRAY_EACH (argument, &request->statement.arguments)
        if (!(*argument)->was_used)
            return error_set(error, "no kernel has an argument `%s`%s", (*argument)->name,
                             suggestion(arena, (*argument)->name, &checker->argument_names));
    return true;
}

typedef struct LoneUnit {
    const Checker *checker;
    CheckUnit *unit;
} LoneUnit;

// nvcc keeps only one core busy, so libclang can parse the source on another in that time.
static bool parse_meanwhile(void *context, double seconds)
{
    (void)seconds;
    const LoneUnit *lone = context;
    marks_parse_ahead(lone->checker->arena, lone->checker->analysis,
                      &(Strings){&lone->unit->path, 1}, &lone->unit->flags);
    return true;
}

static bool check_on(Checker *checker, const Device *device, CheckUnits *units, Error *error)
{
    Arena *arena = checker->arena;
    const CheckRequest *request = checker->request;
    checker->device = device;
    checker->checked = (Map){0};
    checker->library_kernels = 0;
    checker->profile = ARENA_NEW(arena, Profile);
    *checker->profile = (Profile){device->name, request->cold_caches};
    unsigned jobs = request->jobs ? request->jobs : exec_default_jobs();
    bool has_spare_core =
        units->count == 1 && units->items[0].language == LANGUAGE_CUDA && jobs > 1;
    Build how = {.architecture = device->architecture,
                 .tick = has_spare_core ? parse_meanwhile : NULL,
                 .context = &(LoneUnit){checker, units->items}};
    units_build(arena, units, how, jobs);
    for (size_t i = 0; i < units->count && checker_goes_on(checker); i++)
        checker_add_unit(checker, &units->items[i]);
    progress_clear(&checker->progress);
    if (!checker->analysis->devices.count && !check_outcome(checker, error))
        return false;
    if (checker->library_kernels)
        analysis_remark(
            arena, checker->analysis,
            arena_format(arena, "passed over %s from libraries; --kernel checks one by name",
                         text_plural(arena, checker->library_kernels, "kernel", "kernels")));
    demote_assumed(checker,
                   &analysis_add(arena, checker->analysis, device, checker->profile)->findings);
    return true;
}

bool check_analyse(Arena *arena, const CheckRequest *request, Analysis *analysis, Error *error)
{
    CheckUnits units = {0};
    if (!gather_units(arena, request, &units, error) ||
        !add_instantiations(arena, request, &units, error))
        return false;
    *analysis = (Analysis){units.count == 1 ? path_name(units.items[0].path)
                                            : text_plural(arena, units.count, "file", "files")};
    Checker checker = {arena, request, analysis,
                       request->time_limit ? process_clock() + request->time_limit : 0,
                       progress_start()};
    interrupt_catch();
    ARRAY_EACH (name, &request->devices) {
        const Device *device = device_load(arena, *name, error);
        if (!device || !check_on(&checker, device, &units, error))
            return false;
    }
    // With no CUDA among them, exact ranges come from the files that their line tables name.
    Strings sources = {0};
    ARRAY_EACH (unit, &units)
        if (unit->language == LANGUAGE_CUDA)
            ARRAY_PUSH(arena, &sources, unit->path);
    analysis_finish(arena, analysis, &sources, &units.items[0].flags);
    return true;
}
