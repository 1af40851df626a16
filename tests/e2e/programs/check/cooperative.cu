// Kernels that use their grid as a cooperative group.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// It traps unless the barrier has held it back for the far end of the grid.
__global__ void reverse(float *values, float *spare, int n)
{
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank();
    if (i < n)
        spare[i] = -values[i];
    grid.sync();
    if (i < n && (values[i] = spare[n - 1 - i]) > 0)
        __trap();
}

__global__ void ranks_only(float *values, int n)
{
    int i = cg::this_grid().thread_rank();
    if (i < n)
        values[i] = 1;
}
