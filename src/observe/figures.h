// How an observer gets a result to a rule: it adds to a named figure of an instruction, and the
// rule reads the sum with profile_figure. Figures are summed over the workers, the launches of a
// group and the processes. Like the counts, they are scaled up if only a sample of the blocks or
// launches has run. A saved profile keeps them, and no report shows them.
#pragma once

#include "profile/profile.h"

// One worker's figures in one launch, so adding needs no lock. A zeroed one is empty.
typedef struct WorkerFigures {
    Arena arena;
    ARRAY(ProfileFigures) of; // by listing index, up to the highest that has any
} WorkerFigures;

// Amounts are whole numbers, so that the sum does not depend on which worker ran which block.
void figures_add(WorkerFigures *figures, uint32_t instruction, const char *name, uint64_t amount);
void figures_add_all(WorkerFigures *into, const WorkerFigures *from);
void figures_clear(WorkerFigures *figures);
