// The event log has such a launch at its caller, and a group of launches has it at the wrapper. So
// a program rule's finding lacks the wrapper's line, and a kernel rule's lacks the callers'.
#include "rules/wrappers.h"

#include "support/map.h"
#include "support/text.h"

typedef struct WrappedLaunch {
    const char *kernel;
    Location caller, wrapper;
} WrappedLaunch;

typedef ARRAY(WrappedLaunch) WrappedLaunches;

// One for each kernel and site, however often it was launched there.
static WrappedLaunches wrapped_launches(Arena *arena, const Profile *profile)
{
    WrappedLaunches launches = {0};
    ARRAY_EACH (log, &profile->logs) {
        Map listed = {0};
        ARRAY_EACH (event, &log->events) {
            const HostSite *site = &log->sites.items[event->call.site];
            if (event->call.kind != EVENT_LAUNCH || !site->wrapper_file)
                continue;
            const uint32_t key[] = {event->call.kernel, event->call.site};
            void **slot = map_slot(arena, &listed, key, sizeof key);
            if (!*slot)
                ARRAY_PUSH(arena, &launches,
                           (WrappedLaunch){log->kernels.items[event->call.kernel],
                                           {site->file, site->line},
                                           {site->wrapper_file, site->wrapper_line}});
            *slot = &listed;
        }
    }
    return launches;
}

static void move_to_callers(Arena *arena, const WrappedLaunches *launches, Finding *finding)
{
    Locations callers = {0};
    ARRAY_EACH (launch, launches)
        if (text_equal(launch->kernel, finding->kernel) &&
            location_same_line(launch->wrapper, finding->at))
            locations_add(arena, &callers, launch->caller);
    if (!callers.count)
        return;
    if (!finding->written.count)
        finding->written = finding_lines(arena, finding);
    finding->at = callers.items[0];
    for (size_t i = 1; i < callers.count; i++)
        locations_add(arena, &finding->also, callers.items[i]);
}

static void add_wrappers(Arena *arena, const WrappedLaunches *launches, Finding *finding)
{
    Locations lines = finding_lines(arena, finding), written = {0};
    bool is_wrapped = false;
    ARRAY_EACH (line, &lines) {
        Location at = *line;
        ARRAY_EACH (launch, launches)
            if (location_same_line(launch->caller, *line))
                at = launch->wrapper;
        is_wrapped |= !location_same_line(at, *line);
        locations_add(arena, &written, at);
    }
    if (is_wrapped)
        finding->written = written;
}

void wrappers_relocate(Arena *arena, const Profile *profile, Findings *findings)
{
    Arena scratch = {0};
    WrappedLaunches launches = wrapped_launches(&scratch, profile);
    ARRAY_EACH (finding, findings)
        if (launches.count)
            (finding->kernel ? move_to_callers : add_wrappers)(arena, &launches, finding);
    arena_free(&scratch);
}
