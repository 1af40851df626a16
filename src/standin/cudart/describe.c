// Translates descriptions of work field by field. The core checks them.
#include "standin/cudart/describe.h"

#include "standin/core/launch.h"
#include "standin/core/transfer.h"
#include "standin/cudart/symbols.h"

SAME_VALUE(COPY_HOST_TO_HOST, cudaMemcpyHostToHost);
SAME_VALUE(COPY_HOST_TO_DEVICE, cudaMemcpyHostToDevice);
SAME_VALUE(COPY_DEVICE_TO_HOST, cudaMemcpyDeviceToHost);
SAME_VALUE(COPY_DEVICE_TO_DEVICE, cudaMemcpyDeviceToDevice);
SAME_VALUE(COPY_ANY_DIRECTION, cudaMemcpyDefault);

// Other attributes are hints, or allow an overlap that running in order makes needless.
void describe_launch_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value,
                               LaunchOptions *options)
{
    enum { SHARED_MODE = 18 }; // which CUDA 13.0 does not name; its values are SharedMode's
    if ((int)id == SHARED_MODE)
        memcpy(&options->shared_mode, value, sizeof options->shared_mode);
    if (id == cudaLaunchAttributeCooperative)
        options->cooperative = value->cooperative;
    if (id == cudaLaunchAttributeClusterDimension &&
        value->clusterDim.x * value->clusterDim.y * value->clusterDim.z > 1)
        standin_unsupported("clusters");
}

cudaError_t describe_launch(const LaunchRequest *request, uint32_t site, Work *work)
{
    KERNEL(kernel, request->host_function);
    LaunchWork launch = {kernel,
                         {request->grid.x, request->grid.y, request->grid.z},
                         {request->block.x, request->block.y, request->block.z},
                         request->dynamic_shared,
                         request->options};
    return translate(standin_describe_launch(&launch, request->arguments, site, work));
}

BoxSize box_of(struct cudaExtent extent)
{
    return (BoxSize){extent.width, extent.height, extent.depth};
}

struct cudaExtent extent_of(BoxSize size)
{
    return (struct cudaExtent){size.width, size.height, size.depth};
}

CopyWork copy_of_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                      size_t height, enum cudaMemcpyKind kind)
{
    return (CopyWork){{.start = to, to_pitch, width, height},
                      {.start = (void *)from, from_pitch, width, height},
                      {width, height, 1},
                      (CopyDirection)kind};
}

CopyWork copy_of_line(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return copy_of_rows(to, size, from, size, size, 1, kind);
}

static CopyEnd end_of(cudaArray_t array, struct cudaPos at, struct cudaPitchedPtr memory)
{
    return (CopyEnd){array, at.x, at.y, at.z, memory.ptr, memory.pitch, memory.xsize, memory.ysize};
}

CopyWork copy_of_box(const struct cudaMemcpy3DParms *box)
{
    return (CopyWork){end_of(box->dstArray, box->dstPos, box->dstPtr),
                      end_of(box->srcArray, box->srcPos, box->srcPtr), box_of(box->extent),
                      (CopyDirection)box->kind};
}

struct cudaMemcpy3DParms copy_as_box(const CopyWork *copy)
{
    const CopyEnd *from = &copy->from, *to = &copy->to;
    return (struct cudaMemcpy3DParms){
        .srcArray = (cudaArray_t)from->array,
        .srcPos = {from->x, from->y, from->z},
        .srcPtr = {from->start, from->pitch, from->row_width, from->slice_rows},
        .dstArray = (cudaArray_t)to->array,
        .dstPos = {to->x, to->y, to->z},
        .dstPtr = {to->start, to->pitch, to->row_width, to->slice_rows},
        .extent = extent_of(copy->size),
        .kind = (enum cudaMemcpyKind)copy->direction,
    };
}

cudaError_t describe_copy(CopyWork copy, Work *work)
{
    return translate(standin_describe_copy(&copy, work));
}

cudaError_t describe_box_copy(const struct cudaMemcpy3DParms *box, Work *work)
{
    VALID(box);
    return describe_copy(copy_of_box(box), work);
}

cudaError_t describe_copy_to_symbol(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind, Work *work)
{
    void *to = NULL;
    if (size)
        TRY(symbols_variable_part(symbol, offset, size, &to));
    REQUIRE(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost,
            cudaErrorInvalidMemcpyDirection);
    return describe_copy(copy_of_line(to, from, size, kind), work);
}

cudaError_t describe_copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, Work *work)
{
    void *from = NULL;
    if (size)
        TRY(symbols_variable_part(symbol, offset, size, &from));
    REQUIRE(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice,
            cudaErrorInvalidMemcpyDirection);
    return describe_copy(copy_of_line(to, from, size, kind), work);
}

// The core's threads run many host functions in turn, and each must start with no last error.
static void call_host(const HostWork *host, Status fault)
{
    last_error = cudaSuccess;
    if (host->runs_after_fault)
        ((cudaStreamCallback_t)host->function)(host->stream, code_of(fault), host->argument);
    else
        ((cudaHostFn_t)host->function)(host->argument);
}

Work describe_host_function(cudaHostFn_t function, void *argument)
{
    return (Work){WORK_HOST, standin_site(),
                  .host = {call_host, (void (*)(void))function, argument}};
}

Work describe_callback(cudaStreamCallback_t callback, cudaStream_t stream, void *argument)
{
    return (Work){WORK_HOST, standin_site(),
                  .host = {call_host, (void (*)(void))callback, argument, stream, true}};
}
