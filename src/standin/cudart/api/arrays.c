// An array's texels lie in rows, in a buffer that kernels reach only through a texture or surface.
#include "standin/cudart/array.h"

#include "standin/cudart/runner.h"
#include "standin/cudart/stream.h"

enum { LARGEST_EXTENT = 1 << 17 };

typedef struct Mipmap {
    Object object;
    ARRAY(Array *) levels;
} Mipmap;

enum { RESOURCE_BYTES = 64 }; // of cudaResourceDesc, without the reserved words that CUDA 13 added

typedef struct View {
    Object object;
    Texture texture;
    uint64_t handle;
    char resource[RESOURCE_BYTES];
    struct cudaTextureDesc sampling;
    bool is_destroyed; // but queued kernels may still use it
} View;

static ARRAY(Reference) destroyed_views;

EXPORT struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                          enum cudaChannelFormatKind f)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

static cudaError_t read_format(const struct cudaChannelFormatDesc *format, Texture *texture)
{
    VALID(format);
    if (format->f > cudaChannelFormatKindNone)
        runtime_unsupported("a normalised, planar or compressed channel format");
    int bits = format->x;
    bool four = format->y == bits && format->z == bits && format->w == bits;
    bool fewer = (format->y == bits || !format->y) && !format->z && !format->w;
    REQUIRE(
        (four || fewer) && format->f != cudaChannelFormatKindNone &&
            (bits == 32 || bits == 16 || (bits == 8 && format->f != cudaChannelFormatKindFloat)),
        cudaErrorInvalidChannelDescriptor);
    texture->kind = (TextureKind)format->f;
    texture->channels = four ? 4 : format->y ? 2 : 1;
    texture->channel_size = (uint8_t)(bits / 8);
    return cudaSuccess;
}

static bool is_within(struct cudaExtent extent, size_t width, size_t height, size_t depth)
{
    return extent.width <= width && extent.height <= height && extent.depth <= depth;
}

// The sizes that the device's properties give.
static bool is_allowed(struct cudaExtent extent, unsigned flags)
{
    if (flags & cudaArrayCubemap)
        return is_within(extent, 32768, 32768,
                         flags & cudaArrayLayered ? 2046 : TEXTURE_CUBE_FACES);
    if (flags & cudaArrayLayered)
        return is_within(extent, 32768, 32768, 2048);
    return is_within(extent, LARGEST_EXTENT, 65536, 0) || is_within(extent, 16384, 16384, 16384) ||
           is_within(extent, 8192, 8192, 32768);
}

EXPORT cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned flags)
{
    ENTER();
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        runtime_unsupported("a sparse or unmapped array");
    Texture format;
    TRY(read_format(desc, &format));
    VALID(array && extent.width && flags < cudaArraySparse && is_allowed(extent, flags));
    TRY(stream_forbid_captures(true));
    VALID(flags & cudaArrayLayered ? extent.depth : extent.height || !extent.depth);
    VALID(!(flags & cudaArrayCubemap) || (extent.width == extent.height && extent.depth &&
                                          extent.depth % TEXTURE_CUBE_FACES == 0));
    TextureLevel level = {.width = (uint32_t)extent.width,
                          .height = (uint32_t)MAX(extent.height, 1),
                          .depth = (uint32_t)MAX(extent.depth, 1),
                          .row_pitch = extent.width * texture_texel_size(&format)};
    level.slice_pitch = level.row_pitch * level.height;
    Allocation *allocation;
    TRY(allocation_new(BUFFER_ARRAY, level.slice_pitch * level.depth, &allocation));
    level.texels = (uint8_t *)allocation->buffer->bytes;
    allocation->buffer->row_pitch = level.height > 1 ? (uint32_t)level.row_pitch : 0;
    Array *made = OBJECT_NEW(Array, OBJECT_ARRAY);
    *made = (Array){made->object, *desc, extent, flags, texture_texel_size(&format), level};
    ANSWER(array, (cudaArray_t)made);
}

EXPORT cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                   size_t width, size_t height, unsigned flags)
{
    ENTER();
    return cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

EXPORT cudaError_t cudaFreeArray(cudaArray_t array)
{
    ENTER();
    if (!array)
        return cudaSuccess;
    runner_wait_for_line((Line){{.device = (uint32_t)caller.gpu}});
    CUDA_ARRAY(found, array);
    allocation_free(allocation_at(found->level.texels));
    object_free(&found->object);
    return cudaSuccess;
}

EXPORT cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                                    unsigned *flags, cudaArray_t array)
{
    ENTER();
    CUDA_ARRAY(found, array);
    if (desc)
        *desc = found->format;
    if (extent)
        *extent = found->extent;
    if (flags)
        *flags = found->flags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array)
{
    ENTER();
    CUDA_ARRAY(found, array);
    ANSWER(desc, found->format);
}

#define MIPMAP(variable, handle) \
    OBJECT(Mipmap, variable, handle, OBJECT_MIPMAP, cudaErrorInvalidResourceHandle)

EXPORT cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmappedArray)
{
    ENTER();
    if (!mipmappedArray)
        return cudaSuccess;
    MIPMAP(mipmap, mipmappedArray);
    ARRAY_EACH (level, &mipmap->levels)
        cudaFreeArray((cudaArray_t)*level);
    object_free(&mipmap->object);
    return cudaSuccess;
}

static size_t halve(size_t extent)
{
    return extent > 1 ? extent / 2 : extent;
}

EXPORT cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray,
                                            const struct cudaChannelFormatDesc *desc,
                                            struct cudaExtent extent, unsigned numLevels,
                                            unsigned flags)
{
    ENTER();
    VALID(mipmappedArray);
    bool has_layers = flags & (cudaArrayLayered | cudaArrayCubemap);
    Mipmap *mipmap = OBJECT_NEW(Mipmap, OBJECT_MIPMAP);
    for (;;) {
        cudaArray_t level = NULL;
        cudaError_t outcome = cudaMalloc3DArray(&level, desc, extent, flags);
        if (outcome) {
            cudaFreeMipmappedArray((cudaMipmappedArray_t)mipmap);
            return outcome;
        }
        ARRAY_PUSH(&mipmap->object.arena, &mipmap->levels, (Array *)level);
        if (mipmap->levels.count >= numLevels ||
            (extent.width <= 1 && extent.height <= 1 && (has_layers || extent.depth <= 1)))
            ANSWER(mipmappedArray, (cudaMipmappedArray_t)mipmap);
        extent = (struct cudaExtent){halve(extent.width), halve(extent.height),
                                     has_layers ? extent.depth : halve(extent.depth)};
    }
}

EXPORT cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t *levelArray,
                                              cudaMipmappedArray_const_t mipmappedArray,
                                              unsigned level)
{
    ENTER();
    MIPMAP(mipmap, mipmappedArray);
    VALID(level < mipmap->levels.count);
    ANSWER(levelArray, (cudaArray_t)mipmap->levels.items[level]);
}

static cudaError_t add_array(Texture *texture, const void *handle)
{
    CUDA_ARRAY(array, handle);
    texture->levels[texture->level_count++] = array->level;
    return read_format(&array->format, texture);
}

static cudaError_t add_rows(Texture *texture, void *start, size_t width, size_t height,
                            size_t pitch)
{
    VALID(allocation_buffer(start) && (uintptr_t)start % TEXTURE_ALIGNMENT == 0);
    VALID((width || texture->linear_memory) && width <= LARGEST_LINEAR_TEXTURE && height &&
          height <= LARGEST_EXTENT);
    VALID(width * texture_texel_size(texture) <= pitch);
    texture->levels[texture->level_count++] =
        (TextureLevel){start, (uint32_t)width, (uint32_t)height, 1, pitch, pitch * height};
    return cudaSuccess;
}

static cudaError_t read_resource(const struct cudaResourceDesc *resource, Texture *texture)
{
    VALID(resource);
    switch (resource->resType) {
    case cudaResourceTypeArray: return add_array(texture, resource->res.array.array);
    case cudaResourceTypeMipmappedArray: {
        MIPMAP(mipmap, resource->res.mipmap.mipmap);
        ARRAY_EACH (level, &mipmap->levels)
            TRY(add_array(texture, *level));
        return cudaSuccess;
    }
    case cudaResourceTypeLinear: {
        size_t size = resource->res.linear.sizeInBytes;
        TRY(read_format(&resource->res.linear.desc, texture));
        texture->linear_memory = true;
        return add_rows(texture, resource->res.linear.devPtr, size / texture_texel_size(texture), 1,
                        size);
    }
    case cudaResourceTypePitch2D:
        TRY(read_format(&resource->res.pitch2D.desc, texture));
        VALID(resource->res.pitch2D.pitchInBytes % TEXTURE_PITCH_ALIGNMENT == 0);
        return add_rows(texture, resource->res.pitch2D.devPtr, resource->res.pitch2D.width,
                        resource->res.pitch2D.height, resource->res.pitch2D.pitchInBytes);
    default: return runtime_fail(cudaErrorInvalidValue);
    }
}

static cudaError_t read_sampling(const struct cudaTextureDesc *sampling, Texture *texture)
{
    REQUIRE(sampling, cudaErrorInvalidResourceHandle);
    bool is_float = texture->kind == TEXTURE_FLOAT;
    bool normalised = sampling->readMode == cudaReadModeNormalizedFloat;
    REQUIRE(!normalised || texture->channel_size < 4, cudaErrorInvalidNormSetting);
    texture->normalised_values = normalised && !is_float;
    texture->filter = sampling->filterMode == cudaFilterModeLinear && !texture->linear_memory;
    REQUIRE(!texture->filter || is_float || normalised, cudaErrorInvalidFilterSetting);
    for (size_t axis = 0; axis < COUNT_OF(texture->addressing); axis++) {
        VALID((unsigned)sampling->addressMode[axis] <= cudaAddressModeBorder);
        texture->addressing[axis] = (TextureAddressing)sampling->addressMode[axis];
    }
    memcpy(texture->border, sampling->borderColor, sizeof texture->border);
    texture->normalised_coordinates = sampling->normalizedCoords;
    texture->srgb = sampling->sRGB;
    texture->filter_levels = sampling->mipmapFilterMode == cudaFilterModeLinear;
    texture->level_bias = sampling->mipmapLevelBias;
    texture->level_min = sampling->minMipmapLevelClamp;
    texture->level_max = sampling->maxMipmapLevelClamp;
    return cudaSuccess;
}

static View *add_view(const Texture *texture, const struct cudaResourceDesc *resource)
{
    View *view = OBJECT_NEW(View, OBJECT_VIEW);
    view->texture = *texture;
    view->handle = memory_add_handle(runtime.memory, &view->texture);
    memcpy(view->resource, resource, sizeof view->resource);
    return view;
}

static View *find_view(uint64_t handle)
{
    char *texture = memory_handle(runtime.memory, handle);
    View *view = texture ? (View *)(texture - offsetof(View, texture)) : NULL;
    return view && !view->is_destroyed ? view : NULL;
}

EXPORT cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                           const struct cudaResourceDesc *pResDesc,
                                           const struct cudaTextureDesc *pTexDesc,
                                           const struct cudaResourceViewDesc *pResViewDesc)
{
    ENTER();
    if (pResViewDesc)
        runtime_unsupported("a resource view");
    Texture texture = {0};
    VALID(pTexObject);
    TRY(stream_forbid_captures(true));
    TRY(read_resource(pResDesc, &texture));
    TRY(read_sampling(pTexDesc, &texture));
    View *view = add_view(&texture, pResDesc);
    view->sampling = *pTexDesc;
    ANSWER(pTexObject, view->handle);
}

EXPORT cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *pSurfObject,
                                           const struct cudaResourceDesc *pResDesc)
{
    ENTER();
    Texture texture = {0};
    TRY(read_resource(pResDesc, &texture));
    VALID(pSurfObject && pResDesc->resType == cudaResourceTypeArray);
    ANSWER(pSurfObject, add_view(&texture, pResDesc)->handle);
}

static void destroy_view(View *view)
{
    memory_remove_handle(runtime.memory, view->handle);
    object_free(&view->object);
}

EXPORT cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject)
{
    ENTER();
    View *view = find_view(texObject);
    VALID(view || !texObject);
    if (view) {
        view->is_destroyed = true;
        ARRAY_PUSH(&runtime.arena, &destroyed_views, object_remember(&view->object));
    }
    while (destroyed_views.count && !queue.count)
        if ((view = object_recall(destroyed_views.items[--destroyed_views.count])))
            destroy_view(view);
    return cudaSuccess;
}

EXPORT cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject)
{
    return cudaDestroyTextureObject(surfObject);
}

EXPORT cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                                    cudaTextureObject_t texObject)
{
    ENTER();
    const View *view = find_view(texObject);
    VALID(view && pResDesc);
    memcpy(pResDesc, view->resource, sizeof view->resource);
    return cudaSuccess;
}

EXPORT cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                                    cudaSurfaceObject_t surfObject)
{
    return cudaGetTextureObjectResourceDesc(pResDesc, surfObject);
}

EXPORT cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *pTexDesc,
                                                   cudaTextureObject_t texObject)
{
    ENTER();
    const View *view = find_view(texObject);
    VALID(view);
    ANSWER(pTexDesc, view->sampling);
}

EXPORT cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements,
                                                        const struct cudaChannelFormatDesc *fmtDesc,
                                                        int device)
{
    ENTER_QUERY();
    VALID_GPU(device);
    TRY(read_format(fmtDesc, &(Texture){0}));
    ANSWER(maxWidthInElements, LARGEST_LINEAR_TEXTURE);
}

void array_destroy_all(int gpu)
{
    View *view;
    for (size_t at = 0; (view = object_next(OBJECT_VIEW, &at));)
        if (view->object.gpu == gpu)
            destroy_view(view);
    object_free_all(OBJECT_MIPMAP, gpu);
    object_free_all(OBJECT_ARRAY, gpu);
}
