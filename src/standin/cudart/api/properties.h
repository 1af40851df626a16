// A device's properties, for streamed/versions.c.
#pragma once

#include "standin/cudart/front.h"

// cudaGetDeviceProperties, whose exported name depends on the version.
cudaError_t properties_fill(struct cudaDeviceProp *all, int gpu);
