// The runtime API, area by area. One translation unit, since nvcc's start-up is most of its cost.
#include "check.h"

__global__ void add(int *values, int amount) { values[TID] += amount; }
__global__ void scale(int *values, int factor) { values[TID] *= factor; }

#include "api_memory.cuh"
#include "api_textures.cuh"
#include "api_streams.cuh"
#include "api_graphs.cuh"
#include "api_launches.cuh"

int main(int argc, char **argv) { return run_cases(argc, argv); }
