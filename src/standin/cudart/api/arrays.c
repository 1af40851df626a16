// CUDA arrays and mipmaps, and the texture and surface objects on top of them or of linear memory.
#include "standin/core/array.h"
#include "standin/core/capture.h"
#include "standin/core/view.h"
#include "standin/cudart/describe.h"

SAME_VALUE(TEXELS_LAYERED, cudaArrayLayered);
SAME_VALUE(TEXELS_CUBEMAP, cudaArrayCubemap);
SAME_VALUE(TEXTURE_SIGNED, cudaChannelFormatKindSigned);
SAME_VALUE(TEXTURE_UNSIGNED, cudaChannelFormatKindUnsigned);
SAME_VALUE(TEXTURE_FLOAT, cudaChannelFormatKindFloat);
SAME_VALUE(TEXTURE_WRAP, cudaAddressModeWrap);
SAME_VALUE(TEXTURE_CLAMP, cudaAddressModeClamp);
SAME_VALUE(TEXTURE_MIRROR, cudaAddressModeMirror);
SAME_VALUE(TEXTURE_BORDER, cudaAddressModeBorder);

enum { RESOURCE_BYTES = 64 }; // of cudaResourceDesc, without the reserved words that CUDA 13 added

// What the program made a view from.
typedef struct ViewDescription {
    char resource[RESOURCE_BYTES];
    struct cudaTextureDesc sampling;
} ViewDescription;

#define MIPMAP(variable, handle) \
    OBJECT(Mipmap, variable, handle, OBJECT_MIPMAP, cudaErrorInvalidResourceHandle)

EXPORT struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                          enum cudaChannelFormatKind f)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

static cudaError_t read_format(const struct cudaChannelFormatDesc *given, TexelFormat *format)
{
    VALID(given);
    if (given->f > cudaChannelFormatKindNone)
        standin_unsupported("a normalised, planar or compressed channel format");
    int bits = given->x;
    bool four = given->y == bits && given->z == bits && given->w == bits;
    bool fewer = (given->y == bits || !given->y) && !given->z && !given->w;
    REQUIRE((four || fewer) && given->f != cudaChannelFormatKindNone &&
                (bits == 32 || bits == 16 || (bits == 8 && given->f != cudaChannelFormatKindFloat)),
            cudaErrorInvalidChannelDescriptor);
    uint8_t channels = four ? 4 : given->y ? 2 : 1;
    ANSWER(format, (TexelFormat){(TextureKind)given->f, channels, (uint8_t)(bits / 8)});
}

static struct cudaChannelFormatDesc format_of(const TexelArray *array)
{
    TexelFormat format = array->shape.format;
    int bits = 8 * format.channel_size;
    int second = format.channels > 1 ? bits : 0, rest = format.channels > 2 ? bits : 0;
    return cudaCreateChannelDesc(bits, second, rest, rest, (enum cudaChannelFormatKind)format.kind);
}

static cudaError_t read_shape(const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
                              unsigned flags, ArrayShape *shape)
{
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        standin_unsupported("a sparse or unmapped array");
    *shape = (ArrayShape){.size = box_of(extent), .flags = flags};
    TRY(read_format(format, &shape->format));
    VALID(flags < cudaArraySparse);
    return cudaSuccess;
}

EXPORT cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned flags)
{
    ENTER();
    ArrayShape shape;
    TRY(read_shape(desc, extent, flags, &shape));
    return translate(standin_array_new(current_gpu, shape, (TexelArray **)array));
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
    return array ? translate(standin_array_free(current_gpu, array)) : cudaSuccess;
}

EXPORT cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                                    unsigned *flags, cudaArray_t array)
{
    ENTER();
    TEXEL_ARRAY(found, array);
    if (desc)
        *desc = format_of(found);
    if (extent)
        *extent = extent_of(found->shape.size);
    if (flags)
        *flags = found->shape.flags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array)
{
    ENTER();
    TEXEL_ARRAY(found, array);
    ANSWER(desc, format_of(found));
}

EXPORT cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray,
                                            const struct cudaChannelFormatDesc *desc,
                                            struct cudaExtent extent, unsigned numLevels,
                                            unsigned flags)
{
    ENTER();
    VALID(mipmappedArray);
    ArrayShape shape;
    TRY(read_shape(desc, extent, flags, &shape));
    return translate(standin_mipmap_new(current_gpu, shape, numLevels, (Mipmap **)mipmappedArray));
}

EXPORT cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmappedArray)
{
    ENTER();
    if (!mipmappedArray)
        return cudaSuccess;
    MIPMAP(mipmap, mipmappedArray);
    translate(standin_mipmap_free(current_gpu, mipmap)); // a level's failure is only the last error
    return cudaSuccess;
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

static cudaError_t read_resource(const struct cudaResourceDesc *resource, Texture *texture)
{
    VALID(resource);
    const __typeof__(resource->res) *any = &resource->res;
    TexelFormat format;
    switch (resource->resType) {
    case cudaResourceTypeArray:
        return translate(standin_texture_of_array(any->array.array, texture));
    case cudaResourceTypeMipmappedArray:
        return translate(standin_texture_of_mipmap(any->mipmap.mipmap, texture));
    case cudaResourceTypeLinear:
        TRY(read_format(&any->linear.desc, &format));
        return translate(
            standin_texture_of_line(any->linear.devPtr, format, any->linear.sizeInBytes, texture));
    case cudaResourceTypePitch2D:
        TRY(read_format(&any->pitch2D.desc, &format));
        return translate(standin_texture_of_rows(any->pitch2D.devPtr, format, any->pitch2D.width,
                                                 any->pitch2D.height, any->pitch2D.pitchInBytes,
                                                 texture));
    default: return fail(cudaErrorInvalidValue);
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

static uint64_t add_view(const Texture *texture, const struct cudaResourceDesc *resource,
                         const struct cudaTextureDesc *sampling)
{
    TextureView *view = standin_view_new(current_gpu, texture);
    ViewDescription *kept = view->description = ARENA_NEW(&view->object.arena, ViewDescription);
    memcpy(kept->resource, resource, sizeof kept->resource);
    if (sampling)
        kept->sampling = *sampling;
    return view->handle;
}

static const ViewDescription *description_of(uint64_t handle)
{
    const TextureView *view = standin_view_find(handle);
    return view ? view->description : NULL;
}

EXPORT cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                           const struct cudaResourceDesc *pResDesc,
                                           const struct cudaTextureDesc *pTexDesc,
                                           const struct cudaResourceViewDesc *pResViewDesc)
{
    ENTER();
    if (pResViewDesc)
        standin_unsupported("a resource view");
    Texture texture = {0};
    VALID(pTexObject);
    TRY_CORE(standin_capture_forbid_unsafe());
    TRY(read_resource(pResDesc, &texture));
    TRY(read_sampling(pTexDesc, &texture));
    ANSWER(pTexObject, add_view(&texture, pResDesc, pTexDesc));
}

EXPORT cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *pSurfObject,
                                           const struct cudaResourceDesc *pResDesc)
{
    ENTER();
    Texture texture = {0};
    TRY(read_resource(pResDesc, &texture));
    VALID(pResDesc->resType == cudaResourceTypeArray);
    ANSWER(pSurfObject, add_view(&texture, pResDesc, NULL));
}

EXPORT cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject)
{
    ENTER();
    return translate(standin_view_destroy(texObject));
}

EXPORT cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject)
{
    return cudaDestroyTextureObject(surfObject);
}

EXPORT cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                                    cudaTextureObject_t texObject)
{
    ENTER();
    const ViewDescription *kept = description_of(texObject);
    VALID(kept && pResDesc);
    memcpy(pResDesc, kept->resource, sizeof kept->resource);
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
    const ViewDescription *kept = description_of(texObject);
    VALID(kept);
    ANSWER(pTexDesc, kept->sampling);
}

EXPORT cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements,
                                                        const struct cudaChannelFormatDesc *fmtDesc,
                                                        int device)
{
    ENTER_QUERY();
    VALID_GPU(device);
    TRY(read_format(fmtDesc, &(TexelFormat){0}));
    ANSWER(maxWidthInElements, LARGEST_LINEAR_TEXTURE);
}
