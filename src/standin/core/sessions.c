// Sessions are made on first use, and last through a reset of their GPU. All of them share the
// observers of GPU 0's first.
#include "standin/core/sessions.h"

#include "process/rank.h"
#include "standin/core/gpu.h"
#include "standin/core/state.h"
#include "standin/core/threads.h"

#include <dlfcn.h>

static GpuSession *first[MOST_GPUS];

static GpuSession *wrap(Session *session, unsigned number)
{
    GpuSession *made = ARENA_NEW(&core.arena, GpuSession);
    *made = (GpuSession){session, number};
    return made;
}

void sessions_start(void)
{
    const RunSettings *settings = &core.settings;
    Session *session = session_create(&(SessionSettings){
        .device = core.device,
        .memory = core.memory,
        .jobs = (unsigned)settings->jobs,
        .kernel_pattern = settings->kernel_pattern,
        .results_folder = settings->results_folder,
        .cold_caches = settings->cold_caches,
        .fast = settings->fast,
        .is_memory_exposed = rank_of_process().is_known || dlsym(RTLD_DEFAULT, "MPI_Init"),
        .reuses = !settings->no_reuse && !settings->skim,
        .is_host_still = threads_caller_is_alone,
        .skims = settings->skim,
        .log = &core.log,
        .log_arena = &core.arena,
    });
    first[0] = wrap(session, 0);
    core.observers = session_observers(session);
    core.skim = session_skim(session);
}

static GpuSession *add(int gpu, unsigned number)
{
    return wrap(session_create_beside(first[0]->session, (unsigned)gpu), number);
}

GpuSession *sessions_first(int gpu)
{
    if (!first[gpu])
        first[gpu] = add(gpu, 0);
    return first[gpu];
}

GpuSession *sessions_idle(int gpu)
{
    GpuSession *each = sessions_first(gpu);
    for (; each->is_busy; each = each->next)
        if (!each->next)
            each->next = add(gpu, each->number + 1);
    return each;
}

void sessions_profile(Arena *arena, bool with_variants, Profile *profile)
{
    for (int gpu = 0; gpu < core.gpu_count; gpu++) {
        for (const GpuSession *each = first[gpu]; each; each = each->next) {
            Profile part = {0};
            session_profile(each->session, arena, with_variants, &part);
            profile_merge(arena, profile, &part);
        }
    }
}
