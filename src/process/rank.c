// Reads the variables of each launcher of parallel jobs.
#include "process/rank.h"

#include "support/bits.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct JobLauncher {
    const char *rank, *size;
    const char *job; // null if the ranks are known only by having one parent
} JobLauncher;

// Slurm comes last: under an mpirun inside an allocation, its variables count machines.
static const JobLauncher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"}, // MPICH and Intel MPI
    {"PMIX_RANK", "SLURM_NTASKS", "PMIX_NAMESPACE"},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_ID"},
};

static bool read_count(const char *variable, uint32_t *count)
{
    const char *text = getenv(variable);
    if (!text || *text < '0' || *text > '9')
        return false;
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (*end || value > INT32_MAX)
        return false;
    *count = (uint32_t)value;
    return true;
}

static const JobLauncher *find_launcher(Rank *rank)
{
    *rank = (Rank){0};
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if ((rank->is_known = read_count(launchers[i].rank, &rank->number))) {
            read_count(launchers[i].size, &rank->size);
            const char *job = launchers[i].job ? getenv(launchers[i].job) : NULL;
            rank->job = job ? bits_hash(job, strlen(job), 0) | 1 : 0;
            return &launchers[i];
        }
    return NULL;
}

Rank rank_of_process(void)
{
    Rank rank;
    find_launcher(&rank);
    return rank;
}

const char *rank_job_key(Arena *arena)
{
    const JobLauncher *launcher = find_launcher(&(Rank){0});
    if (!launcher)
        return NULL;
    return launcher->job ? getenv(launcher->job) : arena_format(arena, "%d", (int)getppid());
}
