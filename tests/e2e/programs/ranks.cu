// Rank 3 has four times the work of the others. With WITH_MPI the ranks also time their work, and add
// up their results; without it, the rank is argv[1].
#include <cstdio>
#include <cstdlib>
#ifdef WITH_MPI
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#endif

__global__ void fill(float *values) { values[(blockIdx.x * blockDim.x + threadIdx.x) * 8] = 1; }

static float work(int rank)
{
    int blocks = rank == 3 ? 4096 : 1024;
    float *values, first;
    cudaMalloc(&values, blocks * 256 * 32);
    for (int i = 0; i < 2; i++)
        fill<<<blocks, 256>>>(values);
    cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
    return first;
}

int main(int count, char **arguments)
{
#ifdef WITH_MPI
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime();
    float mine = work(rank), sum;
    double taken = MPI_Wtime() - start;
    MPI_Reduce(&mine, &sum, 1, MPI_FLOAT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (!rank)
        printf("sum %g in %f\n", sum, taken);
    MPI_Finalize();
#else
    work(atoi(arguments[1]));
#endif
}
