// The many spellings of a copy and a memset, and stream-ordered memory. Most copies and memsets
// come as a pair, of which one waits and the other takes a stream.
#include "standin/core/capture.h"
#include "standin/core/memory.h"
#include "standin/core/submit.h"
#include "standin/core/transfer.h"
#include "standin/cudart/describe.h"

// Where a call's work goes, and whether the host waits for it.
typedef struct CopyRoute {
    cudaStream_t stream;
    bool blocking;
} CopyRoute;

#define UNPACK(...) __VA_ARGS__
// Defines NAME and NAMEAsync, with these parameters. `call` is an expression that uses `route`.
#define PAIR(name, parameters, call)                                       \
    EXPORT cudaError_t name(UNPACK parameters)                             \
    {                                                                      \
        ENTER();                                                           \
        CopyRoute route = {NULL, true};                                    \
        return call;                                                       \
    }                                                                      \
    EXPORT cudaError_t name##Async(UNPACK parameters, cudaStream_t stream) \
    {                                                                      \
        ENTER();                                                           \
        CopyRoute route = {stream, false};                                 \
        return call;                                                       \
    }

static cudaError_t submit(CopyRoute route, Work *work)
{
    STREAM(stream, route.stream);
    return translate(standin_submit_transfer(stream, work, route.blocking));
}

static cudaError_t submit_copy(CopyRoute route, CopyWork copy)
{
    Work work;
    TRY(describe_copy(copy, &work));
    return submit(route, &work);
}

static cudaError_t submit_set(CopyRoute route, struct cudaPitchedPtr to, int value,
                              struct cudaExtent size)
{
    SetWork set = {to.ptr, to.pitch, to.pitch * to.ysize, (unsigned char)value, 1, box_of(size)};
    Work work;
    TRY_CORE(standin_describe_set(&set, &work));
    VALID(size.height <= to.ysize || work_moves_nothing(&work));
    return submit(route, &work);
}

static cudaError_t copy_box(CopyRoute route, const struct cudaMemcpy3DParms *copy)
{
    VALID(copy);
    return submit_copy(route, copy_of_box(copy));
}

static cudaError_t copy_to_symbol(CopyRoute route, const void *symbol, const void *from,
                                  size_t size, size_t offset, enum cudaMemcpyKind kind)
{
    Work work;
    TRY(describe_copy_to_symbol(symbol, from, size, offset, kind, &work));
    return submit(route, &work);
}

static cudaError_t copy_from_symbol(CopyRoute route, void *to, const void *symbol, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind)
{
    Work work;
    TRY(describe_copy_from_symbol(to, symbol, size, offset, kind, &work));
    return submit(route, &work);
}

static cudaError_t copy_to_peer(CopyRoute route, int to_gpu, int from_gpu, CopyWork copy)
{
    if (!copy.size.width)
        return cudaSuccess;
    VALID_GPU(to_gpu);
    VALID_GPU(from_gpu);
    STREAM(stream, route.stream);
    TRY_CORE(standin_capture_forbid(stream));
    return submit_copy(route, copy);
}

static cudaError_t copy_box_to_peer(CopyRoute route, const struct cudaMemcpy3DPeerParms *peer)
{
    VALID(peer);
    struct cudaMemcpy3DParms box = {peer->srcArray, peer->srcPos, peer->srcPtr, peer->dstArray,
                                    peer->dstPos,   peer->dstPtr, peer->extent, cudaMemcpyDefault};
    return copy_to_peer(route, peer->dstDevice, peer->srcDevice, copy_of_box(&box));
}

// A place in an array, as the 2D calls give it: `x` is in bytes.
typedef struct Corner {
    cudaArray_const_t array;
    size_t x, y;
} Corner;

static void move_to_corner(CopyEnd *end, Corner corner, size_t texel_size)
{
    end->array = corner.array;
    end->x = corner.x / texel_size;
    end->y = corner.y;
}

// `rows` has the size in bytes, and whichever end is not an array.
static cudaError_t copy_array(CopyRoute route, Corner to, Corner from, CopyWork rows)
{
    TEXEL_ARRAY(array, to.array ? to.array : from.array);
    size_t texel = array->texel_size;
    VALID(to.x % texel == 0 && from.x % texel == 0 && rows.size.width % texel == 0);
    move_to_corner(&rows.to, to, texel);
    move_to_corner(&rows.from, from, texel);
    rows.size.width /= texel;
    return submit_copy(route, rows);
}

// The oldest calls count bytes on from a corner, through the ends of rows.
static cudaError_t copy_along_array(CopyRoute route, Corner corner, bool inwards, const void *other,
                                    size_t size, enum cudaMemcpyKind kind)
{
    TEXEL_ARRAY(array, corner.array);
    VALID(corner.x < array->level.row_pitch && corner.y < array->level.height);
    void *texels = array->level.texels + corner.y * array->level.row_pitch + corner.x;
    return submit_copy(route, inwards ? copy_of_line(texels, other, size, kind)
                                      : copy_of_line((void *)other, texels, size, kind));
}

// clang-format off
PAIR(cudaMemcpy, (void *dst, const void *src, size_t count, enum cudaMemcpyKind kind),
     submit_copy(route, copy_of_line(dst, src, count, kind)))
PAIR(cudaMemcpy2D, (void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                    size_t height, enum cudaMemcpyKind kind),
     submit_copy(route, copy_of_rows(dst, dpitch, src, spitch, width, height, kind)))
PAIR(cudaMemcpy3D, (const struct cudaMemcpy3DParms *p), copy_box(route, p))

PAIR(cudaMemcpyPeer, (void *dst, int dstDevice, const void *src, int srcDevice, size_t count),
     copy_to_peer(route, dstDevice, srcDevice, copy_of_line(dst, src, count, cudaMemcpyDefault)))
PAIR(cudaMemcpy3DPeer, (const struct cudaMemcpy3DPeerParms *p), copy_box_to_peer(route, p))

PAIR(cudaMemcpyToSymbol, (const void *symbol, const void *src, size_t count, size_t offset,
                          enum cudaMemcpyKind kind),
     copy_to_symbol(route, symbol, src, count, offset, kind))
PAIR(cudaMemcpyFromSymbol, (void *dst, const void *symbol, size_t count, size_t offset,
                            enum cudaMemcpyKind kind),
     copy_from_symbol(route, dst, symbol, count, offset, kind))

PAIR(cudaMemcpy2DToArray, (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                           size_t spitch, size_t width, size_t height, enum cudaMemcpyKind kind),
     copy_array(route, (Corner){dst, wOffset, hOffset}, (Corner){0},
                copy_of_rows(NULL, 0, src, spitch, width, height, kind)))
PAIR(cudaMemcpy2DFromArray, (void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                             size_t hOffset, size_t width, size_t height, enum cudaMemcpyKind kind),
     copy_array(route, (Corner){0}, (Corner){src, wOffset, hOffset},
                copy_of_rows(dst, dpitch, NULL, 0, width, height, kind)))
PAIR(cudaMemcpyToArray, (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                         size_t count, enum cudaMemcpyKind kind),
     copy_along_array(route, (Corner){dst, wOffset, hOffset}, true, src, count, kind))
PAIR(cudaMemcpyFromArray, (void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                           size_t count, enum cudaMemcpyKind kind),
     copy_along_array(route, (Corner){src, wOffset, hOffset}, false, dst, count, kind))

PAIR(cudaMemset, (void *devPtr, int value, size_t count),
     submit_set(route, (struct cudaPitchedPtr){devPtr, .ysize = 1}, value,
                (struct cudaExtent){count, 1, 1}))
PAIR(cudaMemset2D, (void *devPtr, size_t pitch, int value, size_t width, size_t height),
     submit_set(route, (struct cudaPitchedPtr){devPtr, pitch, .ysize = height}, value,
                (struct cudaExtent){width, height, 1}))
PAIR(cudaMemset3D, (struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent),
     submit_set(route, pitchedDevPtr, value, extent))
// clang-format on

EXPORT cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                            cudaArray_const_t src, size_t wOffsetSrc,
                                            size_t hOffsetSrc, size_t width, size_t height,
                                            enum cudaMemcpyKind kind)
{
    ENTER();
    return copy_array((CopyRoute){NULL, true}, (Corner){dst, wOffsetDst, hOffsetDst},
                      (Corner){src, wOffsetSrc, hOffsetSrc},
                      copy_of_rows(NULL, 0, NULL, 0, width, height, kind));
}

EXPORT cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                           cudaStream_t stream)
{
    ENTER();
    STREAM(target, stream);
    return translate(standin_memory_allocate_in(target, memPool, size, ptr));
}

EXPORT cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    ENTER();
    STREAM(stream, hStream);
    const MemoryPool *pool = standin_pool_current(stream->object.gpu);
    return translate(standin_memory_allocate_in(stream, pool, size, devPtr));
}

EXPORT cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    ENTER();
    STREAM(stream, hStream);
    return translate(standin_memory_free_in(stream, devPtr));
}
