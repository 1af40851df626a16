// A process's place in a parallel job, as mpirun or srun tells it through the environment.
#pragma once

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Rank {
    bool is_known; // the rest is zero if not
    uint32_t number;
    uint32_t size; // how many ranks the job has; 0 if the launcher does not say
    uint64_t job;  // a hash of the job's name; likewise
} Rank;

Rank rank_of_process(void);
// A text that the ranks of this job on this machine share, and no other job. Null outside a job.
const char *rank_job_key(Arena *arena);
