// The limits that a program may set on a GPU. They are checked and kept as an H100 does it, but
// only the size of the heap has an effect.
#pragma once

#include "standin/core/gpu.h"

// `limit` may be any number that the program gave.
Status standin_limit_set(int gpu, GpuLimit limit, size_t value);
Status standin_limit_get(int gpu, GpuLimit limit, size_t *value);
