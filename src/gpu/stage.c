// Loads a captured launch into the executor. Each region is mapped from the store, and placed at
// its address on the GPU.
#include "gpu/stage.h"

#include "exec/texture.h"

#include <assert.h>
#include <cuda.h>
#include <string.h>

static StagedRegion *map_region(StagedCapture *stage, const CaptureRegion *region, Error *error)
{
    void *mapping = capture_map(stage->capture, region, error);
    return mapping ? ARRAY_PUSH(&stage->arena, &stage->regions, (StagedRegion){region, mapping})
                   : NULL;
}

static bool place(StagedCapture *stage, StagedRegion *staged, uint64_t address, void *bytes,
                  Error *error)
{
    staged->buffer =
        memory_place(stage->memory, address, bytes, staged->region->size, staged->region->kind);
    return staged->buffer || error_set(error, "its memory lies where warplint's own does");
}

// A kernel may reach a variable by name, in the executor's own buffer, or through an argument, at
// the address that the GPU gave it. Both get the same bytes.
static bool set_region(StagedCapture *stage, SessionModule *module, const CaptureRegion *region,
                       Error *error)
{
    StagedRegion *staged = map_region(stage, region, error);
    if (!staged)
        return false;
    void *bytes = staged->mapping;
    const PtxVariable *variable =
        region->variable ? ptx_variable(session_module_ptx(module), NULL, region->variable) : NULL;
    if (variable) {
        Buffer *own = exec_module_variable(session_module_exec(module), variable, error);
        if (!own)
            return false;
        if (own->size >= region->size)
            bytes = memcpy(own->bytes, bytes, region->size);
    }
    return place(stage, staged, region->address, bytes, error);
}

static TextureKind kind_of(uint32_t format)
{
    if (format == CU_AD_FORMAT_HALF || format == CU_AD_FORMAT_FLOAT)
        return TEXTURE_FLOAT;
    return format >= CU_AD_FORMAT_SIGNED_INT8 ? TEXTURE_SIGNED : TEXTURE_UNSIGNED;
}

static bool set_texture(StagedCapture *stage, const CaptureTexture *saved, Error *error)
{
    StagedRegion *staged = map_region(stage, &saved->texels, error);
    if (!staged || !place(stage, staged, (uintptr_t)staged->mapping, staged->mapping, error))
        return false;
    uint32_t height = MAX(saved->height, 1), channel_size = capture_channel_bytes(saved->format);
    Texture *texture = ARENA_NEW(&stage->arena, Texture);
    *texture = (Texture){
        kind_of(saved->format),
        saved->channels,
        channel_size,
        .linear_memory = saved->resource_type == CU_RESOURCE_TYPE_LINEAR,
        .levels = {{staged->mapping, saved->width, height, MAX(saved->depth, 1), saved->row_bytes,
                    (size_t)saved->row_bytes * height}},
        .level_count = 1,
        .normalised_coordinates = saved->flags & CU_TRSF_NORMALIZED_COORDINATES,
        .normalised_values = !(saved->flags & CU_TRSF_READ_AS_INTEGER) &&
                             kind_of(saved->format) != TEXTURE_FLOAT && channel_size < 4,
        .srgb = saved->flags & CU_TRSF_SRGB,
        .filter = saved->filter_mode == CU_TR_FILTER_MODE_LINEAR,
    };
    for (size_t i = 0; i < COUNT_OF(texture->addressing); i++)
        texture->addressing[i] = saved->address_modes[i];
    memcpy(texture->border, saved->border, sizeof texture->border);
    uint64_t *handle =
        ARRAY_PUSH(&stage->arena, &stage->handles, memory_add_handle(stage->memory, texture));
    memcpy(stage->parameters + saved->offset, handle, sizeof *handle);
    return true;
}

bool stage_set(StagedCapture *stage, SessionModule *module, Error *error)
{
    const Capture *capture = stage->capture;
    assert(!capture->missing);
    stage->parameters = capture_copy_parameters(&stage->arena, capture);
    ARRAY_EACH (region, &capture->regions)
        if (!set_region(stage, module, region, error))
            return false;
    ARRAY_EACH (texture, &capture->textures)
        if (!set_texture(stage, texture, error))
            return false;
    return true;
}

void stage_clear(StagedCapture *stage)
{
    ARRAY_EACH (handle, &stage->handles)
        memory_remove_handle(stage->memory, *handle);
    ARRAY_EACH (staged, &stage->regions) {
        if (staged->buffer)
            memory_release(stage->memory, staged->buffer);
        capture_unmap(staged->region, staged->mapping);
    }
    arena_free(&stage->arena);
}
