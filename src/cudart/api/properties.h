// What properties.c gives to streamed/versions.c.
#pragma once

#include "cudart/runtime.h"

// cudaGetDeviceProperties, whose exported name depends on the version.
cudaError_t properties_fill(struct cudaDeviceProp *all, int gpu);
