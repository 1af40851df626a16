// The figures that one worker gathers during a launch.
#include "observe/figures.h"

static ProfileFigures *figures_of(WorkerFigures *figures, size_t instruction)
{
    while (figures->of.count <= instruction)
        ARRAY_PUSH(&figures->arena, &figures->of, (ProfileFigures){0});
    return &figures->of.items[instruction];
}

void figures_add(WorkerFigures *figures, uint32_t instruction, const char *name, uint64_t amount)
{
    profile_add_figure(&figures->arena, figures_of(figures, instruction), name, (double)amount);
}

void figures_add_all(WorkerFigures *into, const WorkerFigures *from)
{
    for (size_t i = 0; i < from->of.count; i++)
        profile_add_figures(&into->arena, figures_of(into, i), &from->of.items[i], 1);
}

void figures_clear(WorkerFigures *figures)
{
    if (!figures->of.count)
        return;
    arena_free(&figures->arena);
    *figures = (WorkerFigures){0};
}
