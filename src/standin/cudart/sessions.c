// Sessions are made on first use, and last through a reset of their GPU.
#include "standin/cudart/sessions.h"

static GpuSession *first[MOST_GPUS];

static GpuSession *create(unsigned number)
{
    const RunSettings *settings = &runtime.settings;
    GpuSession *made = ARENA_NEW(&runtime.arena, GpuSession);
    made->number = number;
    made->session = session_create(&(SessionSettings){
        .device = runtime.device,
        .memory = runtime.memory,
        .jobs = (unsigned)settings->jobs,
        .kernel_pattern = settings->kernel_pattern,
        .results_folder = settings->results_folder,
        .cold_caches = settings->cold_caches,
        .fast = settings->fast,
    });
    return made;
}

GpuSession *sessions_first(int gpu)
{
    if (!first[gpu])
        first[gpu] = create(0);
    return first[gpu];
}

GpuSession *sessions_free(int gpu)
{
    GpuSession *each = sessions_first(gpu);
    for (; each->is_busy; each = each->next)
        if (!each->next)
            each->next = create(each->number + 1);
    return each;
}

void sessions_profile(Arena *arena, bool with_variants, Profile *profile)
{
    for (int gpu = 0; gpu < runtime.gpu_count; gpu++) {
        for (const GpuSession *each = first[gpu]; each; each = each->next) {
            Profile part = {0};
            session_profile(each->session, arena, with_variants, &part);
            profile_merge(arena, profile, &part);
        }
    }
}
