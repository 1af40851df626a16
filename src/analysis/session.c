// Makes sessions, and loads their modules and kernels. launch.c runs those, and snapshot.c gives
// the profile.
#include "analysis/records.h"

#include "analysis/skim/account.h"
#include "profile/inlined.h"
#include "support/bits.h"
#include "support/text.h"
#include "toolchain/name_patterns.h"
#include "toolchain/names.h"

#include <assert.h>

static Session *new_session(const SessionSettings *settings, SessionId id)
{
    Arena arena = {0};
    Session *session = ARENA_NEW(&arena, Session);
    *session = (Session){.arena = arena, .settings = *settings, .id = id};
    session->settings.jobs =
        MIN(settings->jobs ? settings->jobs : exec_default_jobs(), (unsigned)EXEC_MOST_JOBS);
    session->settings.kernel_pattern = arena_string(&session->arena, settings->kernel_pattern);
    session->observations =
        ARENA_ARRAY(&session->arena, WorkerObservations, session->settings.jobs);
    return session;
}

static bool owns_observers(const Session *session)
{
    return session_id_equal(session->id, (SessionId){0});
}

Session *session_create(const SessionSettings *settings)
{
    assert(settings->device && settings->memory);
    Session *session = new_session(settings, (SessionId){0});
    session->sessions_of[0] = 1;
    session->observers = observers_create(&session->settings);
    session->reuse = reuse_create(&session->settings, session->observers);
    if (settings->skims) {
        session->skim = skim_create();
        memory_expect_sparse_use(settings->memory);
    }
    return session;
}

Session *session_create_beside(Session *first, unsigned gpu)
{
    assert(owns_observers(first) && gpu < COUNT_OF(first->sessions_of));
    Session *session = new_session(&first->settings, (SessionId){gpu, first->sessions_of[gpu]++});
    session->observers = first->observers;
    session->reuse = first->reuse;
    session->skim = first->skim;
    return session;
}

void session_destroy(Session *session)
{
    ARRAY_EACH (module, &session->modules)
        exec_module_unload((*module)->exec);
    if (owns_observers(session)) {
        reuse_destroy(session->reuse);
        observers_destroy(session->observers);
        if (session->skim)
            skim_destroy(session->skim);
    }
    arena_free(&session->arena);
}

Skim *session_skim(const Session *session)
{
    return session->skim;
}

Observers *session_observers(const Session *session)
{
    return session->observers;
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
        module->machines[i] = machine_module(arena, &module->codes[i], session->settings.device);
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
    record->selected = patterns_match_kernel(session->settings.kernel_pattern, symbol);
    machine_resources(record->machine_module, symbol, &record->kernel.resources);
    map_put(&session->arena, &module->kernels, symbol, record);
    return &record->kernel;
}

const char *session_functor(SessionKernel *kernel)
{
    KernelRecord *record = kernel->record;
    if (record->knows_functor)
        return record->functor;
    record->knows_functor = true;
    const PtxListing *listing =
        strchr(kernel->name, '<') ? ptx_listing(record->module->ptx, record->function, &(Error){0})
                                  : NULL;
    Arena scratch = {0};
    if (listing)
        record->functor = arena_string(&record->module->session->arena,
                                       inlined_functions(&scratch, listing).body_type);
    arena_free(&scratch);
    return record->functor;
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
