// CUDA arrays, and the textures and surfaces on top of them or of linear memory.
#pragma once

#include "exec/texture.h"
#include "standin/cudart/allocation.h"

typedef struct Array {
    Object object;
    struct cudaChannelFormatDesc format;
    struct cudaExtent extent; // as it was asked for: unused dimensions are 0
    unsigned flags;
    size_t texel_size;
    TextureLevel level;
} Array;

#define CUDA_ARRAY(variable, handle) \
    OBJECT(Array, variable, handle, OBJECT_ARRAY, cudaErrorInvalidResourceHandle)

// Destroys the arrays, textures and surfaces of a GPU, whose memory is freed separately.
void array_destroy_all(int gpu);
