// The functions that CUDA 13.1 to 13.5 added, where they are variants of older ones. The toolkit
// at hand may not declare them or their types, so a label says what each is exported as.
#include "standin/core/submit.h"
#include "standin/cudart/api/nodes.h"
#include "standin/cudart/describe.h"
#include "standin/cudart/symbols.h"

EXPORT_AS("cudaFuncGetParamCount", count_parameters, const void *function, size_t *count)
{
    ENTER_AS("cudaFuncGetParamCount", NEED_DEVICE);
    KERNEL(kernel, function);
    ANSWER(count, kernel->loaded->function->parameters.count);
}

// The mode only says whether the driver's thread sleeps or spins until its turn, so it is ignored.
EXPORT_AS("cudaLaunchHostFunc_v2" STREAM_SUFFIX, launch_host_function, cudaStream_t stream,
          cudaHostFn_t function, void *argument, unsigned mode)
{
    ENTER_AS("cudaLaunchHostFunc", NEED_DEVICE);
    VALID(mode <= 1);
    return cudaLaunchHostFunc(stream, function, argument);
}

// cudaMemcpySrcAccessOrder: when a copy reads its source.
typedef enum ReadOrder { READ_IN_STREAM = 1, READ_IN_CALL, READ_AT_ANY_TIME } ReadOrder;

static cudaError_t copy_in_order(CopyWork copy, ReadOrder order, cudaStream_t handle)
{
    STREAM(stream, handle);
    VALID(order >= READ_IN_STREAM && order <= READ_AT_ANY_TIME);
    Work work;
    TRY(describe_copy(copy, &work));
    // Pageable memory is otherwise read during the call, and all other memory in its turn.
    bool is_pageable = !copy.from.array && !standin_buffer(copy.from.start);
    work.reads_in_turn = order == READ_IN_STREAM;
    work.holds_host = order == READ_IN_CALL && !is_pageable;
    return translate(standin_submit(stream, &work));
}

// The rest of cudaMemcpyAttributes is hints.
EXPORT_AS("cudaMemcpyWithAttributesAsync" STREAM_SUFFIX, copy_with_attributes, void *to,
          const void *from, size_t size, const ReadOrder *attributes, cudaStream_t stream)
{
    ENTER_AS("cudaMemcpyWithAttributesAsync", NEED_DEVICE);
    VALID(attributes);
    return copy_in_order(copy_of_line(to, from, size, cudaMemcpyDefault), *attributes, stream);
}

// cudaMemcpy3DOperand and cudaMemcpy3DBatchOp. Lengths count texels if either end is an array.
typedef struct BatchOperand {
    enum { END_IN_MEMORY = 1, END_IN_ARRAY } type;
    union {
        struct {
            void *start;
            size_t row_length, layer_height; // 0 if they are the extent's
        };
        struct {
            cudaArray_t array;
            struct cudaPos offset;
        };
    };
} BatchOperand;

typedef struct BatchCopy {
    BatchOperand from, to;
    struct cudaExtent extent;
    ReadOrder order;
} BatchCopy;

static cudaError_t read_end(const BatchOperand *given, const BatchOperand *other, BoxSize size,
                            CopyEnd *end)
{
    if (given->type == END_IN_ARRAY)
        ANSWER(end, (CopyEnd){given->array, given->offset.x, given->offset.y, given->offset.z});
    VALID(given->type == END_IN_MEMORY);
    size_t element = 1;
    if (other->type == END_IN_ARRAY) {
        TEXEL_ARRAY(texels, other->array);
        element = texels->texel_size;
    }
    size_t row = (given->row_length ? given->row_length : size.width) * element;
    size_t rows = given->layer_height ? given->layer_height : size.height;
    ANSWER(end,
           (CopyEnd){.start = given->start, .pitch = row, .row_width = row, .slice_rows = rows});
}

EXPORT_AS("cudaMemcpy3DWithAttributesAsync" STREAM_SUFFIX, copy_box_with_attributes,
          const BatchCopy *box, unsigned long long flags, cudaStream_t stream)
{
    ENTER_AS("cudaMemcpy3DWithAttributesAsync", NEED_DEVICE);
    VALID(box && !flags);
    CopyWork copy = {.size = box_of(box->extent), .direction = COPY_ANY_DIRECTION};
    TRY(read_end(&box->from, &box->to, copy.size, &copy.from));
    TRY(read_end(&box->to, &box->from, copy.size, &copy.to));
    return copy_in_order(copy, box->order, stream);
}

// `find` is a macro such as GRAPH, and `value` an expression that uses the `found` it declares.
#define GETTER(symbol, find, Type, value)                        \
    EXPORT_AS(#symbol, get_##symbol, void *handle, Type *answer) \
    {                                                            \
        ENTER_AS(#symbol, NEED_DEVICE);                          \
        find(found, handle);                                     \
        ANSWER(answer, value);                                   \
    }

GETTER(cudaGraphGetId, GRAPH, unsigned, (unsigned)found->object.serial)
GETTER(cudaGraphExecGetId, EXECUTABLE, unsigned, (unsigned)found->object.serial)
GETTER(cudaGraphNodeGetContainingGraph, NODE, cudaGraph_t, (cudaGraph_t)found->graph)
GETTER(cudaGraphNodeGetLocalId, NODE, unsigned, found->local_id)
GETTER(cudaGraphNodeGetToolsId, NODE, unsigned long long,
       found->graph->object.serial << 32 | found->local_id)

EXPORT_AS("cudaGraphNodeGetParams", get_node, cudaGraphNode_t handle, void *parameters)
{
    ENTER_AS("cudaGraphNodeGetParams", NEED_DEVICE);
    NODE(node, handle);
    return nodes_get_any(node, parameters);
}

// A device's own execution context is its GpuState. Green contexts, the other kind, are not
// supported.
EXPORT_AS("cudaDeviceGetExecutionCtx", get_context, GpuState **context, int gpu)
{
    ENTER_AS("cudaDeviceGetExecutionCtx", NEED_SETTINGS);
    VALID_GPU(gpu);
    ANSWER(context, standin_gpu(gpu));
}

static cudaError_t gpu_of(const GpuState *context, int *gpu)
{
    for (int each = 0; each < standin_gpu_count(); each++)
        if (context == standin_gpu(each))
            ANSWER(gpu, each);
    return fail(cudaErrorInvalidValue);
}

EXPORT_AS("cudaExecutionCtxGetDevice", get_context_device, int *gpu, const GpuState *context)
{
    ENTER_AS("cudaExecutionCtxGetDevice", NEED_SETTINGS);
    return gpu_of(context, gpu);
}

EXPORT_AS("cudaExecutionCtxGetId", get_context_id, const GpuState *context, unsigned long long *id)
{
    ENTER_AS("cudaExecutionCtxGetId", NEED_SETTINGS);
    int gpu;
    TRY(gpu_of(context, &gpu));
    ANSWER(id, 1ULL + (unsigned)gpu + (uint64_t)context->resets * MOST_GPUS);
}

// Makes the call with the context's device as the current one.
#define IN_CONTEXT(context, call)       \
    int current = current_gpu;          \
    TRY(gpu_of(context, &current_gpu)); \
    cudaError_t outcome = (call);       \
    current_gpu = current;              \
    return outcome

EXPORT_AS("cudaExecutionCtxSynchronize", wait_for_context, const GpuState *context)
{
    ENTER_AS("cudaExecutionCtxSynchronize", NEED_SETTINGS);
    IN_CONTEXT(context, cudaDeviceSynchronize());
}

EXPORT_AS("cudaExecutionCtxStreamCreate", create_context_stream, cudaStream_t *stream,
          const GpuState *context, unsigned flags, int priority)
{
    ENTER_AS("cudaExecutionCtxStreamCreate", NEED_SETTINGS);
    IN_CONTEXT(context, cudaStreamCreateWithPriority(stream, flags, priority));
}
