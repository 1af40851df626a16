// What properties.c gives to other exported functions.
#pragma once

#include "standin/cudart/runtime.h"

// cudaGetDeviceProperties, whose exported name depends on the version.
cudaError_t properties_fill(struct cudaDeviceProp *all, int gpu);
size_t properties_most_persisting_bytes(void); // in L2
