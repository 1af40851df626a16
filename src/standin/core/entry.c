// Entering the core, and setting it up. That waits for the first call that is not a registration,
// so a program that forks before it uses a GPU has working GPUs, and a profile, in each child.
#include "standin/core/entry.h"

#include "device/device_file.h"
#include "standin/core/host_clock.h"
#include "standin/core/keeper.h"
#include "standin/core/require.h"
#include "standin/core/sessions.h"
#include "standin/core/state.h"

#include <assert.h>
#include <unistd.h>

static void after_fork(void)
{
    core.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (core.phase != PHASE_LOADED)
        core.phase = PHASE_FORKED;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static void set_up(void)
{
    Arena *arena = &core.arena;
    const RunSettings *settings = &core.settings;
    Error error;
    if (!settings_import(arena, &core.settings, &error) ||
        !(core.status = status_create(arena, settings->folder, &core.profile_path, &error))) {
        fprintf(stderr, "warplint: error: %s\n", error.message);
        _exit(EXIT_CANNOT);
    }
    core.device =
        device_load(arena, settings->device ? settings->device : DEVICE_REFERENCE, &error);
    if (!core.device) {
        state_report(&error);
        _exit(EXIT_CANNOT);
    }
    core.gpu_count = (int)MIN(MAX(settings->device_count, 1), EVENT_DEVICE_LIMIT);
    core.memory = memory_create();
    core.call_sites = call_sites_open();
    core.log.program = core.status->program;
    core.timeline = timeline_new(arena, core.device);
    host_clock_start();
    sessions_start();
    core.phase = PHASE_RUNNING;
    keeper_start();
}

void standin_enter(const char *function, const void *return_address, StatusNamer *name_status)
{
    if (caller.depth++)
        return;
    if (return_address) // the program called, and not a thread of ours
        host_clock_enter();
    pthread_mutex_lock(&core.lock);
    caller.function = function;
    caller.return_address = return_address;
    caller.name_status = name_status;
}

bool standin_try_enter(void)
{
    if (pthread_mutex_trylock(&core.lock) != 0)
        return false;
    caller.depth++;
    return true;
}

// The depth falls last, since a signal handler reads it to learn whether the lock may be held.
void standin_leave(void)
{
    assert(caller.depth);
    if (caller.depth == 1) {
        state_unlock();
        host_clock_leave();
    }
    caller.depth--;
}

Status standin_start(void)
{
    assert(caller.depth);
    if (core.phase == PHASE_LOADED)
        set_up();
    REQUIRE(core.phase != PHASE_FORKED, STATUS_FORKED);
    REQUIRE(core.phase == PHASE_RUNNING, STATUS_SHUTTING_DOWN);
    REQUIRE(!caller.in_host_function, STATUS_IN_HOST_FUNCTION);
    return STATUS_OK;
}

bool standin_in_host_function(void)
{
    return caller.in_host_function;
}
