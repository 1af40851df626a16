// Loads modules and runs their launches, with the recorder watching those that are to be analysed.
#include "analysis/records.h"

#include "observe/writes.h"
#include "support/bits.h"
#include "support/text.h"
#include "toolchain/names.h"

#include <fnmatch.h>
#include <inttypes.h>

// A trace of the L1 costs about as much as a twentieth of this many warp instructions.
enum { WORK_BETWEEN_TRACES = 50 << 20, ALWAYS_WATCHED = 4, TRACES_FOR_A_MANNER = 8 };
// In a smaller grid, one block is too large a share to spend on samples or on a glance.
enum { FEW_BLOCKS = 8 };
enum { SLIGHT_WORK = 1000 }; // warp instructions, which a launch's start-up outweighs

Session *session_create(const SessionSettings *settings)
{
    Arena arena = {0};
    Session *session = ARENA_NEW(&arena, Session);
    *session = (Session){.arena = arena, .settings = *settings};
    session->settings.jobs =
        MIN(settings->jobs ? settings->jobs : exec_default_jobs(), (unsigned)EXEC_MOST_JOBS);
    session->settings.kernel_pattern = arena_string(&session->arena, settings->kernel_pattern);
    session->recorder = recorder_create(settings->device, session->settings.jobs);
    return session;
}

void session_destroy(Session *session)
{
    ARRAY_EACH (module, &session->modules)
        exec_module_unload((*module)->exec);
    recorder_destroy(session->recorder);
    writes_destroy(session->writes);
    Arena arena = session->arena;
    arena_free(&arena);
}

SessionModule *session_load(Session *session, const DeviceCode *codes, size_t count, Error *error)
{
    Arena *arena = &session->arena;
    SessionModule *module = ARENA_NEW(arena, SessionModule);
    module->session = session;
    module->ptx = ptx_module_create(arena);
    module->codes = ARENA_ARRAY(arena, DeviceCode, count);
    module->machines = ARENA_ARRAY(arena, MachineModule *, count);
    for (size_t i = 0; i < count; i++) {
        if (!codes[i].ptx) {
            error_record(error, EXIT_CANNOT,
                         "the device code has no PTX; build it with -arch=sm_%u, which keeps some",
                         session->settings.device->architecture);
            return NULL;
        }
        if (!ptx_module_add(module->ptx, codes[i].ptx, strlen(codes[i].ptx), error))
            return NULL;
        module->codes[i] = codes[i];
        module->machines[i] =
            machine_module(arena, &module->codes[i], session->settings.device->architecture);
    }
    module->exec = exec_module_load(module->ptx, session->settings.memory);
    ARRAY_PUSH(arena, &session->modules, module);
    return module;
}

PtxModule *session_module_ptx(const SessionModule *module)
{
    return module->ptx;
}

ExecModule *session_module_exec(const SessionModule *module)
{
    return module->exec;
}

static bool pattern_matches(const char *pattern, const char *symbol, const char *name,
                            const char *plain)
{
    if (!fnmatch(pattern, symbol, 0) || text_equal(pattern, name))
        return true;
    // Each turn drops one more namespace.
    for (size_t start = 0;;) {
        if (!fnmatch(pattern, name + start, 0) || !fnmatch(pattern, plain + start, 0))
            return true;
        const char *scope = strstr(plain + start, "::");
        if (!scope)
            return false;
        start = (size_t)(scope - plain) + 2;
    }
}

bool session_matches(const char *patterns, const char *symbol, const char *name)
{
    if (!patterns)
        return true;
    Arena arena = {0};
    const char *plain = arena_copy(&arena, name, strcspn(name, "<"));
    Strings each = text_split(&arena, patterns, '\n');
    bool matches = false;
    ARRAY_EACH (pattern, &each)
        matches |= pattern_matches(*pattern, symbol, name, plain);
    arena_free(&arena);
    return matches;
}

SessionKernel *session_kernel(SessionModule *module, const char *symbol, Error *error)
{
    KernelRecord *record = map_get(&module->kernels, symbol);
    if (record)
        return &record->kernel;
    Session *session = module->session;
    PtxFunction *function = ptx_function(module->ptx, NULL, symbol);
    if (!function || !function->is_kernel || !function->is_defined) {
        error_record(error, EXIT_CANNOT, "the PTX has no kernel named %s", symbol);
        return NULL;
    }
    size_t unit = 0;
    while (module->ptx->sources.items[unit] != function->source)
        unit++;
    record = ARENA_NEW(&session->arena, KernelRecord);
    *record = (KernelRecord){
        .kernel = {name_readable(&session->arena, function->name), function, .record = record},
        .module = module,
        .function = function,
        .code = &module->codes[unit],
        .machine_module = module->machines[unit],
    };
    record->selected =
        session_matches(session->settings.kernel_pattern, symbol, record->kernel.name);
    machine_resources(record->machine_module, symbol, &record->kernel.resources);
    map_put(&session->arena, &module->kernels, symbol, record);
    return &record->kernel;
}

bool session_decode(Session *session, SessionKernel *kernel, Error *error)
{
    KernelRecord *record = kernel->record;
    if (record->exec)
        return true;
    Arena *arena = &session->arena;
    record->listing = ptx_listing(record->module->ptx, record->function, error);
    if (record->listing)
        record->exec =
            exec_kernel_decode(record->module->exec, record->listing, EXEC_PATH_BEST, error);
    if (!record->exec)
        return error_wrap(error, "kernel %s", record->kernel.name);
    kernel->polls = exec_kernel_polls(record->exec);
    if (!record->selected)
        return true;
    record->machine = machine_kernel(record->machine_module, record->listing);
    record->kernel.resources = record->machine->resources;
    if (record->machine->fidelity == MACHINE_UNKNOWN)
        record->kernel.resources.shared_bytes = exec_kernel_static_shared(record->exec);
    record->sites = sites_find(arena, record->listing, record->machine);
    record->seen = ARENA_ARRAY(arena, SiteRecord, record->sites.all.count);
    return true;
}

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

static const ExecCount *scale_to_grid(Session *session, KernelRecord *record,
                                      const ExecLaunch *exec, const ExecCount *counts)
{
    if (!exec->blocks || !exec->block_count)
        return counts;
    size_t count = record->listing->instructions.count;
    if (!record->scaled)
        record->scaled = ARENA_ARRAY(&session->arena, ExecCount, count);
    memset(record->scaled, 0, count * sizeof *record->scaled);
    fold_executed(record->scaled, counts, count,
                  (double)dim3_volume(exec->grid) / (double)exec->block_count);
    return record->scaled;
}

static bool run(const KernelRecord *record, const SessionLaunch *launch, const ExecLaunch *exec,
                ExecResult *result, Error *error)
{
    if (launch->lock)
        pthread_mutex_unlock(launch->lock);
    bool done = exec_launch(record->exec, exec, result, error);
    if (launch->lock)
        pthread_mutex_lock(launch->lock);
    return done;
}

// Like launches behave alike, so what is costly to learn is learnt ever more seldom.
static RecorderLaunch plan_recording(const Session *session, KernelRecord *record, Family *family,
                                     const ExecLaunch *exec, Occupancy occupancy)
{
    const GroupRecord *latest = family->latest;
    uint64_t blocks = dim3_volume(exec->grid);
    bool is_milestone = (latest->runs & (latest->runs + 1)) == 0;
    bool glances = session->settings.fast && !is_milestone && latest->runs >= ALWAYS_WATCHED &&
                   !family->accesses_vary && !family->traces_owed &&
                   (blocks >= FEW_BLOCKS || family->was_slight);
    return (RecorderLaunch){
        .shape = {&record->sites, blocks, exec->blocks, exec->block_count,
                  (uint32_t)divide_up(dim3_volume(exec->block), WARP_SIZE), occupancy.blocks,
                  occupancy.blocks * occupancy.shared_bytes},
        .records = record->seen,
        .trace_l1 = !glances && (is_milestone || family->traces_owed ||
                                 latest->untraced_work > WORK_BETWEEN_TRACES),
        .take_samples = blocks >= FEW_BLOCKS,
        .coverage = glances                  ? COVER_A_GLANCE
                    : session->settings.fast ? COVER_A_SAMPLE
                                             : COVER_ALL,
        .cold = session->settings.cold_caches,
    };
}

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

static bool run_recorded(Session *session, KernelRecord *record, const SessionLaunch *launch,
                         ExecLaunch *exec, Occupancy occupancy, SessionResult *result, Error *error)
{
    Arena *arena = &session->arena;
    if (!record->groups.count)
        ARRAY_PUSH(arena, &session->launched, record);
    Family *family = groups_find_family(arena, record, launch);
    RecorderLaunch plan = plan_recording(session, record, family, exec, occupancy);
    bool is_watched = plan.coverage != COVER_A_GLANCE || !family->was_slight;
    if (is_watched)
        exec->observers[0] = recorder_begin(session->recorder, &plan);
    fold_arguments(session, record, exec->parameters);

    bool done = run(record, launch, exec, &result->exec, error);

    const ExecCount *executed = scale_to_grid(session, record, exec, result->exec.counts);
    GroupRecord *group = family->latest;
    Recording recording = is_watched
                              ? recorder_count(session->recorder, executed, arena)
                              : (Recording){group->group.workload.imbalance, .sampled = true};
    bool is_counted = plan.coverage != COVER_A_GLANCE, is_slight = result->exec.work < SLIGHT_WORK;
    // A glance is enough to tell that a launch is like the last, whose counts are then the better.
    if (session->settings.fast && is_watched && groups_accesses_differ(record, group))
        is_counted = family->accesses_vary = true;
    if (!is_slight || !family->was_slight)
        group = groups_choose(arena, record, family, launch, executed, is_counted);
    family->was_slight = is_slight;
    note_tracing(family, group, plan.trace_l1);
    if (is_watched && (plan.trace_l1 || plan.take_samples))
        fold_samples(arena, record, group);
    if (is_counted) {
        fold_sites(record, group);
        recorder_estimate(session->recorder, group->sites);
    }
    result->estimated_us = fold_launch(session, record, group, launch, executed, &recording).us;
    return done;
}

bool session_launch(Session *session, SessionKernel *kernel, const SessionLaunch *launch,
                    SessionResult *result, Error *error)
{
    const Device *device = session->settings.device;
    KernelRecord *record = kernel->record;
    *result = (SessionResult){.exec.status = EXEC_UNSUPPORTED, .estimated_us = device->kernel_us};
    ExecLaunch exec = launch->exec;
    uint64_t threads = dim3_volume(exec.block);
    if (!threads || threads > EXEC_MOST_THREADS || !dim3_volume(exec.grid))
        return error_set(error, "cannot launch %s with %" PRIu64 " blocks of %" PRIu64 " threads",
                         kernel->name, dim3_volume(exec.grid), threads);
    if (!session_decode(session, kernel, error))
        return false;
    Occupancy occupancy = occupancy_of(
        device, workload_request(&(Workload){.block = exec.block,
                                             .dynamic_shared_bytes = exec.dynamic_shared,
                                             .resources = kernel->resources}));
    occupancy.blocks = MAX(occupancy.blocks, 1);
    result->resident_blocks = (uint64_t)occupancy.blocks * device->sm_count;
    exec.jobs = session->settings.jobs;
    exec.multiprocessors = device->sm_count;
    exec.resident_blocks = result->resident_blocks;
    exec.observers[0] = (ExecObserver){0};
    const char *results = session->settings.results_folder;
    if (results && !session->writes &&
        !(session->writes = writes_create(results, session->settings.memory, error)))
        return false;
    if (results)
        exec.observers[2] = writes_begin_launch(session->writes, record->listing);

    session->other_launches += !record->selected;
    bool done = record->selected
                    ? run_recorded(session, record, launch, &exec, occupancy, result, error)
                    : run(record, launch, &exec, &result->exec, error);
    Error unsaved;
    if (results && !writes_end_launch(session->writes, kernel->name, &unsaved) && done) {
        result->exec.status = EXEC_UNSUPPORTED;
        *error = unsaved;
        return false;
    }
    return done || name_failure(record, &result->exec, error);
}

void session_note_write(Session *session, uint64_t address, uint64_t size)
{
    const Buffer *buffer = memory_find(session->settings.memory, address);
    if (buffer && !session->settings.cold_caches)
        recorder_note_write(session->recorder, model_address(buffer, address),
                            MIN(size, buffer->address + buffer->size - address));
}
