// Views: the textures and surfaces through which kernels use an array or linear memory. A front
// gives a zeroed Texture its texels with one of the standin_texture_ functions, fills in how it is
// sampled, and makes a view of it.
#pragma once

#include "standin/core/status.h"
#include "standin/core/texels.h"

typedef struct TextureView {
    ObjectHeader object;
    Texture texture;
    uint64_t handle;   // what the program and its kernels hold
    void *description; // the front's, in the view's arena, for the program to read back
    bool is_destroyed; // but queued kernels may still use it
} TextureView;

Status standin_texture_of_array(const void *array, Texture *texture);
Status standin_texture_of_mipmap(const void *mipmap, Texture *texture);
Status standin_texture_of_line(void *start, TexelFormat format, size_t bytes, Texture *texture);
Status standin_texture_of_rows(void *start, TexelFormat format, size_t width, size_t height,
                               size_t pitch, Texture *texture);

TextureView *standin_view_new(int gpu, const Texture *texture);
TextureView *standin_view_find(uint64_t handle); // null if there is none
Status standin_view_destroy(uint64_t handle);    // which may be 0

void view_destroy_all(int gpu);
