// Arrays: device memory that holds texels, and that kernels reach only through a texture or a
// surface. This header has the types; array.h makes and frees them, and view.h gives access.
#pragma once

#include "exec/texture.h"
#include "standin/core/object.h"
#include "support/array.h"

// A size in three dimensions. Each use says whether its width counts bytes or texels.
typedef struct BoxSize {
    size_t width, height, depth;
} BoxSize;

typedef struct TexelFormat {
    TextureKind kind;
    uint8_t channels, channel_size; // as in a Texture
} TexelFormat;

enum { TEXELS_LAYERED = 1, TEXELS_CUBEMAP = 4 };

typedef struct ArrayShape {
    TexelFormat format;
    BoxSize size;   // in texels; unused dimensions are 0, and the depth counts layers and faces
    unsigned flags; // TEXELS_; other bits are kept only for the program to read back
} ArrayShape;

typedef struct TexelArray {
    ObjectHeader object;
    ArrayShape shape;
    size_t texel_size;
    TextureLevel level; // where the texels lie, in rows
} TexelArray;

typedef struct Mipmap {
    ObjectHeader object;
    ARRAY(TexelArray *) levels; // handles, since the program can free a level by itself
} Mipmap;
