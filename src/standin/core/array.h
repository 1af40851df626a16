// Making and freeing arrays of texels, and mipmaps of them.
#pragma once

#include "standin/core/status.h"
#include "standin/core/texels.h"

Status standin_array_new(int gpu, ArrayShape shape, TexelArray **array);
// Waits for the GPU, and only then looks the handle up.
Status standin_array_free(int gpu, const void *array);

// Each level is half as large as the one before. There are fewer if a single texel is reached.
Status standin_mipmap_new(int gpu, ArrayShape shape, unsigned levels, Mipmap **mipmap);
// Always frees the mipmap. The status is that of the last level that could not be freed.
Status standin_mipmap_free(int gpu, Mipmap *mipmap);
