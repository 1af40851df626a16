// The many spellings of a copy and a memset. Each describes a box and submits it; most come as a
// pair, of which one waits and the other takes a stream.
#include "standin/cudart/array.h"
#include "standin/cudart/stream.h"
#include "standin/cudart/transfer.h"

typedef enum cudaMemcpyKind Kind;

// Where a call's work goes, and whether the host waits for it.
typedef struct Route {
    cudaStream_t stream;
    bool blocking;
} Route;

#define UNPACK(...) __VA_ARGS__
// Defines NAME and NAMEAsync, with these parameters. `call` is an expression that uses `route`.
#define PAIR(name, parameters, call)                                       \
    EXPORT cudaError_t name(UNPACK parameters)                             \
    {                                                                      \
        ENTER();                                                           \
        Route route = {NULL, true};                                        \
        return call;                                                       \
    }                                                                      \
    EXPORT cudaError_t name##Async(UNPACK parameters, cudaStream_t stream) \
    {                                                                      \
        ENTER();                                                           \
        Route route = {stream, false};                                     \
        return call;                                                       \
    }

static cudaError_t submit(Route route, Work *work)
{
    STREAM(stream, route.stream);
    work->blocking = route.blocking;
    work->holds_host = transfer_holds_host(work);
    return stream_submit(stream, work);
}

static cudaError_t submit_copy(Route route, CopyBox copy)
{
    Work work;
    TRY(transfer_prepare_copy(&copy, &work));
    return submit(route, &work);
}

static cudaError_t submit_set(Route route, struct cudaPitchedPtr to, int value,
                              struct cudaExtent size)
{
    SetWork set = {{to.ptr, to.pitch, (unsigned char)value, 1, size.width, size.height},
                   size.depth,
                   to.pitch * to.ysize};
    Work work;
    TRY(transfer_prepare_set(&set, &work));
    VALID(size.height <= to.ysize || transfer_is_empty(&work));
    return submit(route, &work);
}

static cudaError_t copy_box(Route route, const CopyBox *copy)
{
    VALID(copy);
    return submit_copy(route, *copy);
}

static cudaError_t copy_to_symbol(Route route, const void *symbol, const void *from, size_t size,
                                  size_t offset, Kind kind)
{
    Work work;
    TRY(transfer_to_symbol(symbol, from, size, offset, kind, &work));
    return submit(route, &work);
}

static cudaError_t copy_from_symbol(Route route, void *to, const void *symbol, size_t size,
                                    size_t offset, Kind kind)
{
    Work work;
    TRY(transfer_from_symbol(to, symbol, size, offset, kind, &work));
    return submit(route, &work);
}

static cudaError_t copy_to_peer(Route route, int to_gpu, int from_gpu, CopyBox copy)
{
    if (!copy.extent.width)
        return cudaSuccess;
    VALID_GPU(to_gpu);
    VALID_GPU(from_gpu);
    STREAM(stream, route.stream);
    TRY(stream_forbid_capture(stream));
    return submit_copy(route, copy);
}

static cudaError_t copy_box_to_peer(Route route, const struct cudaMemcpy3DPeerParms *peer)
{
    VALID(peer);
    return copy_to_peer(route, peer->dstDevice, peer->srcDevice,
                        (CopyBox){peer->srcArray, peer->srcPos, peer->srcPtr, peer->dstArray,
                                  peer->dstPos, peer->dstPtr, peer->extent, cudaMemcpyDefault});
}

// A place in an array, as the 2D calls give it: `x` is in bytes.
typedef struct Corner {
    cudaArray_const_t array;
    size_t x, y;
} Corner;

// `rows` has the size in bytes, and whichever end is not an array.
static cudaError_t copy_array(Route route, Corner to, Corner from, CopyBox rows)
{
    CUDA_ARRAY(array, to.array ? to.array : from.array);
    size_t texel = array->texel_size;
    VALID(to.x % texel == 0 && from.x % texel == 0 && rows.extent.width % texel == 0);
    rows.dstArray = (cudaArray_t)to.array;
    rows.dstPos = (struct cudaPos){to.x / texel, to.y, 0};
    rows.srcArray = (cudaArray_t)from.array;
    rows.srcPos = (struct cudaPos){from.x / texel, from.y, 0};
    rows.extent.width /= texel;
    return submit_copy(route, rows);
}

// The oldest calls count bytes on from a corner, through the ends of rows.
static cudaError_t copy_along_array(Route route, Corner corner, bool inwards, const void *other,
                                    size_t size, Kind kind)
{
    CUDA_ARRAY(array, corner.array);
    VALID(corner.x < array->level.row_pitch && corner.y < array->level.height);
    void *texels = array->level.texels + corner.y * array->level.row_pitch + corner.x;
    return submit_copy(route, inwards ? transfer_line(texels, other, size, kind)
                                      : transfer_line((void *)other, texels, size, kind));
}

// clang-format off
PAIR(cudaMemcpy, (void *dst, const void *src, size_t count, Kind kind),
     submit_copy(route, transfer_line(dst, src, count, kind)))
PAIR(cudaMemcpy2D, (void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                    size_t height, Kind kind),
     submit_copy(route, transfer_rows(dst, dpitch, src, spitch, width, height, kind)))
PAIR(cudaMemcpy3D, (const CopyBox *p), copy_box(route, p))

PAIR(cudaMemcpyPeer, (void *dst, int dstDevice, const void *src, int srcDevice, size_t count),
     copy_to_peer(route, dstDevice, srcDevice, transfer_line(dst, src, count, cudaMemcpyDefault)))
PAIR(cudaMemcpy3DPeer, (const struct cudaMemcpy3DPeerParms *p), copy_box_to_peer(route, p))

PAIR(cudaMemcpyToSymbol, (const void *symbol, const void *src, size_t count, size_t offset,
                          Kind kind),
     copy_to_symbol(route, symbol, src, count, offset, kind))
PAIR(cudaMemcpyFromSymbol, (void *dst, const void *symbol, size_t count, size_t offset, Kind kind),
     copy_from_symbol(route, dst, symbol, count, offset, kind))

PAIR(cudaMemcpy2DToArray, (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                           size_t spitch, size_t width, size_t height, Kind kind),
     copy_array(route, (Corner){dst, wOffset, hOffset}, (Corner){0},
                transfer_rows(NULL, 0, src, spitch, width, height, kind)))
PAIR(cudaMemcpy2DFromArray, (void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                             size_t hOffset, size_t width, size_t height, Kind kind),
     copy_array(route, (Corner){0}, (Corner){src, wOffset, hOffset},
                transfer_rows(dst, dpitch, NULL, 0, width, height, kind)))
PAIR(cudaMemcpyToArray, (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                         size_t count, Kind kind),
     copy_along_array(route, (Corner){dst, wOffset, hOffset}, true, src, count, kind))
PAIR(cudaMemcpyFromArray, (void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                           size_t count, Kind kind),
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
                                            Kind kind)
{
    ENTER();
    return copy_array((Route){NULL, true}, (Corner){dst, wOffsetDst, hOffsetDst},
                      (Corner){src, wOffsetSrc, hOffsetSrc},
                      transfer_rows(NULL, 0, NULL, 0, width, height, kind));
}

EXPORT cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                           cudaStream_t stream)
{
    ENTER();
    STREAM(target, stream);
    VALID(ptr);
    *ptr = NULL;
    if (!size)
        return cudaSuccess;
    if (!target->origin)
        TRY(stream_forbid_captures(true));
    Work work = {cudaGraphNodeTypeMemAlloc, runtime_site()};
    TRY(allocation_from_pool(memPool, size, &work.allocation));
    work.allocation->is_freed = true; // until the work runs
    *ptr = work.allocation->buffer->bytes;
    return stream_submit(target, &work);
}

EXPORT cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    ENTER();
    STREAM(stream, hStream);
    return cudaMallocFromPoolAsync(devPtr, size, allocation_current_pool(stream->object.gpu),
                                   hStream);
}

EXPORT cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    ENTER();
    STREAM(stream, hStream);
    if (!devPtr)
        return cudaSuccess;
    Allocation *allocation = allocation_at(devPtr);
    VALID(allocation && allocation->buffer->kind != BUFFER_HOST);
    REQUIRE(allocation->buffer->kind == BUFFER_DEVICE, cudaErrorNotSupported);
    if (stream->origin)
        VALID(allocation->is_of_graph);
    else
        TRY(stream_forbid_captures(true));
    return stream_submit(
        stream, &(Work){cudaGraphNodeTypeMemFree, runtime_site(), .allocation = allocation});
}
