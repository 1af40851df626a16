// Checks each kernel of a unit: reads what its source and comments state, has launch.c launch it,
// and notes what was assumed. A unit has a session of its own, on one worker, since samples are
// small and the figures must repeat.
#include "check/kernels.h"

#include "binary/user_file.h"
#include "check/definition.h"
#include "check/launch.h"
#include "check/opencl.h"
#include "process/interrupt.h"
#include "process/process.h"
#include "support/text.h"
#include "toolchain/name_patterns.h"
#include "toolchain/names.h"

enum { SOURCE_LIMIT = 1 << 26 };

bool checker_goes_on(Checker *checker)
{
    Error reason;
    if (interrupt_has_come())
        error_set_program(&reason, "interrupted");
    else if (checker->deadline && process_clock() > checker->deadline)
        error_set_program(&reason, "stopped at the time limit of %g s",
                          checker->request->time_limit);
    else
        return true;
    analysis_cut_short(checker->analysis, &reason);
    return false;
}

static void add_problem(Checker *checker, const Error *error)
{
    if (!checker_goes_on(checker))
        return;
    ARRAY_PUSH(checker->arena, &checker->profile->problems,
               arena_string(checker->arena, error->message));
    analysis_cut_short(checker->analysis, error);
}

static bool is_chosen(Checker *checker, const char *symbol, const char *name)
{
    Arena *arena = checker->arena;
    ARRAY_PUSH(arena, &checker->kernel_names, name);
    ARRAY_EACH (pattern, &checker->request->kernels)
        if (patterns_match_kernel(*pattern, symbol))
            return true;
    return !checker->request->kernels.count;
}

static bool add_cubin(Checker *checker, const CheckUnit *unit, Error *error)
{
    Arena *arena = checker->arena;
    const Statement *stated = &checker->request->statement;
    Cubin cubin;
    if (!cubin_read(arena, unit->code.cubin, &cubin, error))
        return false;
    if (!cubin_runs_on(cubin.architecture, checker->device->architecture))
        return error_set(error, "it is for sm_%u, which %s cannot run: choose another --device",
                         cubin.architecture, checker->device->name);
    ARRAY_EACH (function, &cubin.functions) {
        ProfileKernel kernel = {function->symbol, name_readable(arena, function->symbol),
                                PROFILE_NONE, .resources = function->resources,
                                .has_machine_code = true};
        if (!function->is_kernel || !is_chosen(checker, kernel.symbol, kernel.name))
            continue;
        KernelResources *resources = &kernel.resources;
        cubin_source_line(arena, &cubin, function, &kernel.at.file, &kernel.at.line);
        // With no launch, a report gives the occupancy of the largest block.
        if (stated->block.x)
            resources->max_threads = MIN(dim3_volume(stated->block), UINT16_MAX);
        resources->shared_bytes += MIN(stated->shared_bytes, INT32_MAX);
        if (resources->spill_loads + resources->spill_stores)
            kernel.caveat =
                arena_format(arena, "it spills registers, in %s and %s",
                             text_plural(arena, resources->spill_stores, "store", "stores"),
                             text_plural(arena, resources->spill_loads, "load", "loads"));
        ARRAY_PUSH(arena, &checker->profile->kernels, kernel);
    }
    analysis_remark(arena, checker->analysis,
                    "a cubin cannot be run, so it gives resources and occupancy "
                    "alone; check its source or PTX for findings");
    return true;
}

// Where the kernel itself begins, whatever was inlined into it.
static ProfileLine first_line(const PtxFunction *kernel)
{
    ARRAY_EACH (instruction, &kernel->instructions) {
        const PtxLocation *at = instruction->location;
        while (at && at->inlined_at)
            at = at->inlined_at;
        if (at && at->line)
            return (ProfileLine){at->file, at->line};
    }
    return (ProfileLine){0};
}

// "scale" of "physics::scale<float, 4>".
static const char *bare_name(Arena *arena, const char *name)
{
    const char *bare = arena_copy(arena, name, strcspn(name, "<")), *scope = strrchr(bare, ':');
    return scope ? scope + 1 : bare;
}

// Takes the parameters' names and the launch comments from the source, then those of a PTX file.
static bool read_definition(Checker *checker, const CheckUnit *unit, const ProfileKernel *kernel,
                            Subject *subject, Definition *source, Error *error)
{
    Arena *arena = checker->arena;
    const PtxFunction *function = subject->listing->kernel;
    const char *path = kernel->at.file && unit->folder
                           ? path_join(arena, unit->folder, kernel->at.file)
                           : kernel->at.file;
    const char *text =
        path && file_exists(path) ? file_read_text(arena, path, SOURCE_LIMIT, error) : NULL;
    Definition definition;
    if (text && definition_find(arena, text, kernel->at.line, bare_name(arena, kernel->name),
                                &definition)) {
        // Triton adds parameters of its own at the end, and drops some that it specialises on.
        size_t count = definition.parameters.count;
        if (count == function->parameters.count ||
            (text_ends_with(path, ".py") && count < function->parameters.count &&
             count + 2 >= function->parameters.count))
            *source = definition;
        if (!statement_read_comments(arena, &subject->statement, definition.preamble,
                                     path_folder(arena, path), error))
            return false;
    }
    return unit->language != LANGUAGE_PTX ||
           !definition_find(arena, function->source->text, function->ptx_line, function->name,
                            &definition) ||
           statement_read_comments(arena, &subject->statement, definition.preamble,
                                   path_folder(arena, unit->path), error);
}

static bool check_callees(Arena *arena, const CheckUnit *unit, const PtxListing *listing,
                          Error *error)
{
    ARRAY_EACH (function, &listing->functions) {
        ARRAY_EACH (name, &unit->undefined) {
            if (!text_equal(*name, (*function)->name))
                continue;
            if (strstr(*name, "ocl_image") || strstr(*name, "sampler"))
                return error_set(error, "there is no support for OpenCL images");
            return error_set(error, "it calls `%s`, which this file does not define",
                             name_demangle(arena, *name));
        }
    }
    return true;
}

static void remark_on_array(Checker *checker, const Argument *argument)
{
    const char *remarks[] = {
        argument->remark,
        !argument->array.was_fortran
            ? NULL
            : "was saved in Fortran order, and is passed row by row; for a kernel that wants it "
              "column by column, save its transpose"};
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (remarks[i])
            analysis_remark(
                checker->arena, checker->analysis,
                arena_format(checker->arena, "the array for `%s` %s", argument->name, remarks[i]));
}

static bool describe_subject(Checker *checker, const CheckUnit *unit, const ProfileKernel *kernel,
                             Subject *subject, Error *error)
{
    Arena *arena = checker->arena;
    Definition source = {0};
    Strings names = {0};
    if (!check_callees(arena, unit, subject->listing, error) ||
        !read_definition(checker, unit, kernel, subject, &source, error))
        return false;
    size_t in_comments = subject->statement.arguments.count;
    statement_override(arena, &subject->statement, &checker->request->statement);
    if (unit->ir && !subject->statement.block.x)
        subject->statement.block = opencl_required_block(arena, unit->ir, kernel->symbol);
    subject->usage = usage_of(arena, subject->listing);
    if (!subject_bind(arena, subject, &source, error))
        return false;
    ARRAY_EACH (argument, &subject->arguments) {
        remark_on_array(checker, argument);
        ARRAY_PUSH(arena, &names, argument->name);
        ARRAY_PUSH(arena, &checker->argument_names, argument->name);
    }
    for (size_t i = 0; i < in_comments; i++)
        if (!subject->statement.arguments.items[i]->was_used)
            return error_set(error, "its launch comment names `%s`, but its arguments are: %s",
                             subject->statement.arguments.items[i]->name,
                             text_join(arena, &names, ", "));
    return true;
}

static void note_assumptions(Checker *checker, const Subject *subject, const Plan *plan,
                             ProfileKernel *kernel)
{
    Arena *arena = checker->arena;
    const char *launch = launch_assumed(arena, subject, plan), *data = launch_made_up(arena, plan);
    if (*launch)
        ARRAY_PUSH(arena, &kernel->assumptions, arena_format(arena, "launch %s", launch));
    if (*data)
        ARRAY_PUSH(arena, &kernel->assumptions, arena_format(arena, "made-up data in %s", data));
    if (plan->missed.accesses && *launch)
        kernel->caveat = arena_format(
            arena, "%s never ran in this launch",
            plan->missed.line ? arena_format(arena, "the loop at line %u", plan->missed.line)
                              : "one of its loops");
    if (plan->is_idle)
        kernel->caveat =
            "it touched no memory in this launch, so state one in which it does its work";
    if (plan->is_idle && *launch && subject->listing->kernel->parameters.count)
        analysis_gap(arena, checker->analysis,
                     arena_format(arena, "%s did nothing in the assumed launch", kernel->name));
    kernel->made_up_data = *data;
    Assumed *assumed = ARENA_NEW(arena, Assumed);
    assumed->grid = !subject->statement.grid.x;
    assumed->block = !subject->statement.block.x && !subject->listing->kernel->required_threads.x;
    map_put(arena, &checker->assumed, kernel->symbol, assumed);
    if (kernel->assumptions.count)
        analysis_remark(arena, checker->analysis,
                        "to state a launch, use --kernel with --grid, --block and --arg n=4096 or "
                        "--arg a=@data.npy, or write `// warplint: launch grid=64 block=256 "
                        "n=4096` above the kernel");
}

static void run_kernel(Checker *checker, const CheckUnit *unit, const Launcher *launcher,
                       const PtxListing *listing, ProfileKernel *kernel)
{
    Arena *arena = checker->arena;
    Subject subject = {checker->device, listing, kernel->resources};
    Plan plan = {0};
    Error error;
    if (describe_subject(checker, unit, kernel, &subject, &error) &&
        launch_kernel(arena, launcher, &subject, &plan, &error)) {
        note_assumptions(checker, &subject, &plan, kernel);
        return;
    }
    // A fault is the kernel's own only if nothing about its launch was made up.
    const char *assumed = launch_assumed(arena, &subject, &plan);
    if (error.code == EXIT_PROGRAM && (*assumed || *launch_made_up(arena, &plan)))
        error.code = EXIT_CANNOT;
    if (*assumed)
        error_add_context(&error, "with the assumed launch %s", assumed);
    error_add_context(&error, "cannot run %s", kernel->name);
    add_problem(checker, &error);
}

// Whether all that a kernel does is to trap, as where `#if` gives other cards its real body.
static bool is_stub(const PtxFunction *kernel)
{
    ARRAY_EACH (instruction, &kernel->instructions) {
        const PtxFunction *callee = ptx_callee(instruction);
        if (instruction->guard)
            return false;
        if (instruction->opcode == PTX_OP_TRAP ||
            (callee && text_equal(callee->name, "__assertfail")))
            return true;
        bool prints =
            callee ? text_equal(callee->name, "vprintf") : instruction->spaces[0] == PTX_LOCAL;
        if (!prints &&
            (ptx_uses_memory(instruction) || ptx_class(instruction) == PTX_CLASS_CONTROL))
            return false;
    }
    return false;
}

typedef ARRAY(ProfileKernel) Kernels;

static void check_kernel(Checker *checker, const CheckUnit *unit, Launcher *launcher,
                         PtxFunction *function, Kernels *kernels)
{
    Arena *arena = checker->arena;
    ProfileKernel kernel = {arena_string(arena, function->name),
                            name_readable(arena, function->name), PROFILE_NONE};
    if (!is_chosen(checker, kernel.symbol, kernel.name))
        return;
    progress_show(&checker->progress, arena_format(arena, "checking %s", kernel.name));
    Error error;
    const PtxListing *listing = ptx_listing(session_module_ptx(launcher->module), function, &error);
    if (!listing || !(launcher->kernel = session_kernel(launcher->module, kernel.symbol, &error))) {
        error_add_context(&error, "%s: cannot run %s", unit->path, kernel.name);
        add_problem(checker, &error);
        return;
    }
    kernel.at = first_line(function);
    kernel.at.file = arena_string(arena, kernel.at.file);
    kernel.resources = launcher->kernel->resources;
    if (unit->language == LANGUAGE_CUDA && !checker->request->kernels.count && kernel.at.file &&
        !is_user_file(kernel.at.file)) {
        checker->library_kernels++;
        return;
    }
    // A kernel in a header is compiled into every file that includes it.
    const char *key = arena_format(
        arena, "%s %s:%u", kernel.symbol,
        kernel.at.file ? path_absolute(arena, kernel.at.file) : unit->path, kernel.at.line);
    if (map_get(&checker->checked, key))
        return;
    map_put(arena, &checker->checked, key, checker);
    if (is_stub(function))
        kernel.caveat = arena_format(arena, "it was skipped: its body for %s only traps",
                                     checker->device->name);
    else
        run_kernel(checker, unit, launcher, listing, &kernel);
    ARRAY_PUSH(arena, kernels, kernel);
}

// Adds what was assumed to the kernels that the session recorded, and lists those that it did not.
static void add_recorded(Checker *checker, Session *session, const Kernels *kernels)
{
    Arena *arena = checker->arena;
    Profile recorded = {0};
    session_profile(session, arena, checker_goes_on(checker), &recorded);
    size_t first_module = checker->profile->modules.count, next = 0;
    ARRAY_EACH (module, &recorded.modules)
        ARRAY_PUSH(arena, &checker->profile->modules, *module);
    ARRAY_EACH (known, kernels) {
        ProfileKernel kernel = *known;
        if (next < recorded.kernels.count &&
            text_equal(recorded.kernels.items[next].symbol, known->symbol)) {
            kernel = recorded.kernels.items[next++];
            kernel.module += (int32_t)first_module;
            kernel.assumptions = known->assumptions;
            kernel.made_up_data = known->made_up_data;
            kernel.caveat = kernel.caveat ? kernel.caveat : known->caveat;
        }
        kernel.has_machine_code = true; // how it will be built is not known
        ARRAY_PUSH(arena, &checker->profile->kernels, kernel);
    }
}

static bool add_ptx(Checker *checker, const CheckUnit *unit, Error *error)
{
    SessionSettings settings = {checker->device, memory_create(), .jobs = 1,
                                .cold_caches = checker->request->cold_caches};
    Launcher launcher = {session_create(&settings), .memory = settings.memory,
                         .deadline = checker->deadline};
    launcher.module = session_load(launcher.session, &unit->code, 1, error);
    if (launcher.module) {
        const PtxModule *ptx = session_module_ptx(launcher.module);
        Kernels kernels = {0};
        for (size_t i = 0; i < ptx->functions.count && checker_goes_on(checker); i++)
            if (ptx->functions.items[i]->is_kernel && ptx->functions.items[i]->is_defined)
                check_kernel(checker, unit, &launcher, ptx->functions.items[i], &kernels);
        add_recorded(checker, launcher.session, &kernels);
    }
    session_destroy(launcher.session);
    memory_destroy(settings.memory);
    return launcher.module;
}

void checker_add_unit(Checker *checker, const CheckUnit *unit)
{
    Error error = unit->error;
    if (unit->is_built &&
        (unit->code.ptx ? add_ptx(checker, unit, &error) : add_cubin(checker, unit, &error)))
        return;
    if (!strstr(error.message, path_name(unit->path)))
        error_add_context(&error, "%s", unit->path);
    add_problem(checker, &error);
}
