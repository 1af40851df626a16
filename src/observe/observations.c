// The observations that one worker gathers during a launch.
#include "observe/observations.h"

static ProfileObservations *observations_of(WorkerObservations *observations, size_t instruction)
{
    while (observations->of.count <= instruction)
        ARRAY_PUSH(&observations->arena, &observations->of, (ProfileObservations){0});
    return &observations->of.items[instruction];
}

void observations_add(WorkerObservations *observations, uint32_t instruction, const char *name,
                      uint64_t amount)
{
    profile_add_observation(&observations->arena, observations_of(observations, instruction), name,
                            (double)amount);
}

void observations_add_all(WorkerObservations *into, const WorkerObservations *from)
{
    for (size_t i = 0; i < from->of.count; i++)
        profile_add_observations(&into->arena, observations_of(into, i), &from->of.items[i], 1);
}

void observations_clear(WorkerObservations *observations)
{
    if (!observations->of.count)
        return;
    arena_free(&observations->arena);
    *observations = (WorkerObservations){0};
}
