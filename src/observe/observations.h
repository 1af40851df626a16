// How an observer gets a result to a rule: it adds to a named observation of an instruction, and
// the rule reads the sum with profile_observation. Observations are summed over the workers, the
// launches of a group and the processes. Like the counts, they are scaled up if only a sample of
// the blocks or launches has run. A saved profile keeps them, and no report shows them.
#pragma once

#include "profile/profile.h"

// One worker's observations in one launch, so adding needs no lock. A zeroed one is empty.
typedef struct WorkerObservations {
    Arena arena;
    ARRAY(ProfileObservations) of; // by listing index, up to the highest that has any
} WorkerObservations;

// Amounts are whole numbers, so that the sum does not depend on which worker ran which block.
void observations_add(WorkerObservations *observations, uint32_t instruction, const char *name,
                      uint64_t amount);
void observations_add_all(WorkerObservations *into, const WorkerObservations *from);
void observations_clear(WorkerObservations *observations);
