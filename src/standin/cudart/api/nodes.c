// Adding and changing the nodes of a graph. Each kind of node has one function that turns its
// parameters into work; from that come the calls that add it, change it, and change its copy in an
// executable graph.
#include "standin/cudart/api/nodes.h"

#include "standin/core/executable.h"
#include "standin/core/memory.h"
#include "standin/core/transfer.h"
#include "standin/cudart/describe.h"

static const enum cudaGraphNodeType node_types[] = {
    [WORK_EMPTY] = cudaGraphNodeTypeEmpty,       [WORK_LAUNCH] = cudaGraphNodeTypeKernel,
    [WORK_COPY] = cudaGraphNodeTypeMemcpy,       [WORK_SET] = cudaGraphNodeTypeMemset,
    [WORK_HOST] = cudaGraphNodeTypeHost,         [WORK_GRAPH] = cudaGraphNodeTypeGraph,
    [WORK_MARK] = cudaGraphNodeTypeEventRecord,  [WORK_FOLLOW_MARK] = cudaGraphNodeTypeWaitEvent,
    [WORK_ALLOCATE] = cudaGraphNodeTypeMemAlloc, [WORK_FREE] = cudaGraphNodeTypeMemFree,
};

_Static_assert(COUNT_OF(node_types) == WORK_KIND_COUNT, "every kind of work can be a node");

static cudaError_t add(cudaGraphNode_t *added, cudaGraph_t handle,
                       const cudaGraphNode_t *dependencies, size_t count, const Work *work)
{
    GRAPH(graph, handle);
    return translate(
        standin_graph_add(graph, (void *const *)dependencies, count, work, (GraphNode **)added));
}

static cudaError_t change(cudaGraphNode_t handle, const Work *work)
{
    NODE(node, handle);
    return translate(standin_graph_change(node, work));
}

static cudaError_t change_copy(cudaGraphExec_t handle, cudaGraphNode_t original, const Work *work)
{
    EXECUTABLE(graph, handle);
    return translate(standin_executable_change(graph, original, work));
}

// `describe` is an expression that fills `work` from the parameters.
#define WITH_WORK(name, describe, use, ...)   \
    EXPORT cudaError_t name(__VA_ARGS__)      \
    {                                         \
        ENTER();                              \
        Work work = {.site = standin_site()}; \
        TRY(describe);                        \
        return use;                           \
    }
#define ADDER(name, describe, ...)                                                                 \
    WITH_WORK(name, describe, add(node, graph, dependencies, count, &work), cudaGraphNode_t *node, \
              cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count, __VA_ARGS__)
#define SETTER(name, describe, ...) \
    WITH_WORK(name, describe, change(node, &work), cudaGraphNode_t node, __VA_ARGS__)
#define COPY_SETTER(name, describe, ...)                                              \
    WITH_WORK(name, describe, change_copy(graph, node, &work), cudaGraphExec_t graph, \
              cudaGraphNode_t node, __VA_ARGS__)
#define FAMILY(adder, setter, describe, ...)          \
    ADDER(cudaGraphAdd##adder, describe, __VA_ARGS__) \
    SETTER(cudaGraph##setter, describe, __VA_ARGS__)  \
    COPY_SETTER(cudaGraphExec##setter, describe, __VA_ARGS__)
#define GETTER(name, of_kind, Type, ...)                          \
    EXPORT cudaError_t name(cudaGraphNode_t handle, Type *answer) \
    {                                                             \
        ENTER();                                                  \
        NODE(node, handle);                                       \
        VALID(node->work.kind == (of_kind));                      \
        ANSWER(answer, __VA_ARGS__);                              \
    }

static cudaError_t describe_kernel(const struct cudaKernelNodeParams *kernel, Work *work)
{
    VALID(kernel);
    if (kernel->extra)
        standin_unsupported("arguments packed in `extra`");
    return describe_launch(&(LaunchRequest){kernel->func, kernel->gridDim, kernel->blockDim,
                                            kernel->sharedMemBytes, kernel->kernelParams},
                           work->site, work);
}

static struct cudaKernelNodeParams kernel_of(const GraphNode *node)
{
    const LaunchWork *launch = &node->work.launch;
    return (struct cudaKernelNodeParams){(void *)launch->kernel->handle,
                                         {launch->grid.x, launch->grid.y, launch->grid.z},
                                         {launch->block.x, launch->block.y, launch->block.z},
                                         (unsigned)launch->dynamic_shared,
                                         node->arguments.items};
}

static cudaError_t describe_set(const struct cudaMemsetParams *rows, Work *work)
{
    VALID(rows);
    SetWork set = {rows->dst,   rows->pitch,       0,
                   rows->value, rows->elementSize, {rows->width, rows->height, 1}};
    return translate(standin_describe_set(&set, work));
}

static struct cudaMemsetParams set_of(const GraphNode *node)
{
    const SetWork *set = &node->work.set;
    return (struct cudaMemsetParams){set->start,        set->pitch,      set->value,
                                     set->element_size, set->size.width, set->size.height};
}

static cudaError_t describe_host(const struct cudaHostNodeParams *host, Work *work)
{
    VALID(host && host->fn);
    ANSWER(work, describe_host_function(host->fn, host->userData));
}

static struct cudaHostNodeParams host_of(const GraphNode *node)
{
    const HostWork *host = &node->work.host;
    return (struct cudaHostNodeParams){(cudaHostFn_t)host->function, host->argument};
}

static cudaError_t describe_mark(WorkKind kind, cudaEvent_t event, Work *work)
{
    OBJECT(Mark, mark, event, OBJECT_MARK, cudaErrorInvalidValue);
    ANSWER(work, standin_describe_mark(kind, mark));
}

static cudaError_t describe_child(cudaGraph_t handle, bool is_moved, Work *work)
{
    GRAPH(child, handle);
    return translate(standin_describe_child(child, is_moved, work));
}

static cudaError_t describe_allocation(struct cudaMemAllocNodeParams *request, Work *work)
{
    VALID(request && request->bytesize);
    int gpu = request->poolProps.location.id;
    VALID_GPU(gpu);
    TRY_CORE(standin_describe_allocation(standin_pool_default(gpu), request->bytesize, work));
    ANSWER(&request->dptr, work->allocation->buffer->bytes);
}

static struct cudaMemAllocNodeParams allocation_of(const Allocation *allocation)
{
    return (struct cudaMemAllocNodeParams){
        .poolProps = {cudaMemAllocationTypePinned,
                      .location = {cudaMemLocationTypeDevice, .id = allocation->gpu}},
        .bytesize = allocation->buffer->size,
        .dptr = allocation->buffer->bytes};
}

// cudaGraphNodeParams, which early toolkits lack. Each member begins as the older struct does.
typedef struct AnyParameters {
    enum cudaGraphNodeType type;
    int reserved[3];
    union {
        struct cudaKernelNodeParams kernel;
        struct {
            int reserved[4];
            struct cudaMemcpy3DParms box;
        } copy;
        struct cudaMemsetParams set;
        struct cudaHostNodeParams host;
        struct cudaMemAllocNodeParams allocation;
        struct {
            void *graph;
            int is_moved;
        } child;
        void *handle;
        long long room[29];
    };
} AnyParameters;

static cudaError_t describe_any(AnyParameters *any, Work *work)
{
    VALID(any);
    switch (any->type) {
    case cudaGraphNodeTypeKernel: return describe_kernel(&any->kernel, work);
    case cudaGraphNodeTypeMemcpy: return describe_box_copy(&any->copy.box, work);
    case cudaGraphNodeTypeMemset: return describe_set(&any->set, work);
    case cudaGraphNodeTypeHost: return describe_host(&any->host, work);
    case cudaGraphNodeTypeGraph: return describe_child(any->handle, any->child.is_moved, work);
    case cudaGraphNodeTypeEmpty: ANSWER(&work->kind, WORK_EMPTY);
    case cudaGraphNodeTypeWaitEvent: return describe_mark(WORK_FOLLOW_MARK, any->handle, work);
    case cudaGraphNodeTypeEventRecord: return describe_mark(WORK_MARK, any->handle, work);
    case cudaGraphNodeTypeMemAlloc: return describe_allocation(&any->allocation, work);
    case cudaGraphNodeTypeMemFree: return translate(standin_describe_free(any->handle, work));
    default: standin_unsupported("a conditional or semaphore node");
    }
}

cudaError_t nodes_add_any(cudaGraphNode_t *node, cudaGraph_t graph,
                          const cudaGraphNode_t *dependencies, size_t count, void *parameters)
{
    Work work = {.site = standin_site()};
    TRY(describe_any(parameters, &work));
    return add(node, graph, dependencies, count, &work);
}

cudaError_t nodes_get_any(const GraphNode *node, void *parameters)
{
    VALID(parameters);
    const Work *work = &node->work;
    AnyParameters *any = memset(parameters, 0, sizeof *any);
    any->type = node_types[work->kind];
    switch (work->kind) {
    case WORK_LAUNCH: ANSWER(&any->kernel, kernel_of(node));
    case WORK_COPY: ANSWER(&any->copy.box, copy_as_box(&work->copy));
    case WORK_SET: ANSWER(&any->set, set_of(node));
    case WORK_HOST: ANSWER(&any->host, host_of(node));
    case WORK_GRAPH: ANSWER(&any->handle, work->graph);
    case WORK_MARK:
    case WORK_FOLLOW_MARK: ANSWER(&any->handle, work->mark.object);
    case WORK_ALLOCATE: ANSWER(&any->allocation, allocation_of(work->allocation));
    case WORK_FREE: ANSWER(&any->handle, work->allocation->buffer->bytes);
    default: return cudaSuccess;
    }
}

struct cudaGraphNodeParams;

// clang-format off
FAMILY(KernelNode, KernelNodeSetParams, describe_kernel(kernel, &work),
       const struct cudaKernelNodeParams *kernel)
FAMILY(MemcpyNode, MemcpyNodeSetParams, describe_box_copy(copy, &work),
       const struct cudaMemcpy3DParms *copy)
FAMILY(MemcpyNode1D, MemcpyNodeSetParams1D,
       describe_copy(copy_of_line(to, from, size, kind), &work),
       void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
FAMILY(MemcpyNodeToSymbol, MemcpyNodeSetParamsToSymbol,
       describe_copy_to_symbol(symbol, from, size, offset, kind, &work),
       const void *symbol, const void *from, size_t size, size_t offset, enum cudaMemcpyKind kind)
FAMILY(MemcpyNodeFromSymbol, MemcpyNodeSetParamsFromSymbol,
       describe_copy_from_symbol(to, symbol, size, offset, kind, &work),
       void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind)
FAMILY(MemsetNode, MemsetNodeSetParams, describe_set(rows, &work),
       const struct cudaMemsetParams *rows)
FAMILY(HostNode, HostNodeSetParams, describe_host(host, &work),
       const struct cudaHostNodeParams *host)
FAMILY(EventRecordNode, EventRecordNodeSetEvent,
       describe_mark(WORK_MARK, event, &work), cudaEvent_t event)
FAMILY(EventWaitNode, EventWaitNodeSetEvent,
       describe_mark(WORK_FOLLOW_MARK, event, &work), cudaEvent_t event)

ADDER(cudaGraphAddChildGraphNode, describe_child(child, false, &work), cudaGraph_t child)
COPY_SETTER(cudaGraphExecChildGraphNodeSetParams, describe_child(child, false, &work),
            cudaGraph_t child)
ADDER(cudaGraphAddMemAllocNode, describe_allocation(request, &work),
      struct cudaMemAllocNodeParams *request)
ADDER(cudaGraphAddMemFreeNode, translate(standin_describe_free(pointer, &work)), void *pointer)
SETTER(cudaGraphNodeSetParams, describe_any((AnyParameters *)any, &work),
       struct cudaGraphNodeParams *any)
COPY_SETTER(cudaGraphExecNodeSetParams, describe_any((AnyParameters *)any, &work),
            struct cudaGraphNodeParams *any)

GETTER(cudaGraphKernelNodeGetParams, WORK_LAUNCH, struct cudaKernelNodeParams, kernel_of(node))
GETTER(cudaGraphMemcpyNodeGetParams, WORK_COPY, struct cudaMemcpy3DParms,
       copy_as_box(&node->work.copy))
GETTER(cudaGraphMemsetNodeGetParams, WORK_SET, struct cudaMemsetParams, set_of(node))
GETTER(cudaGraphHostNodeGetParams, WORK_HOST, struct cudaHostNodeParams, host_of(node))
GETTER(cudaGraphEventRecordNodeGetEvent, WORK_MARK, cudaEvent_t, node->work.mark.object)
GETTER(cudaGraphEventWaitNodeGetEvent, WORK_FOLLOW_MARK, cudaEvent_t, node->work.mark.object)
GETTER(cudaGraphChildGraphNodeGetGraph, WORK_GRAPH, cudaGraph_t, (cudaGraph_t)node->work.graph)
GETTER(cudaGraphMemAllocNodeGetParams, WORK_ALLOCATE, struct cudaMemAllocNodeParams,
       allocation_of(node->work.allocation))
// clang-format on

EXPORT cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *pType)
{
    ENTER();
    NODE(found, node);
    ANSWER(pType, node_types[found->work.kind]);
}

EXPORT cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *dptr_out)
{
    ENTER();
    NODE(found, node);
    VALID(found->work.kind == WORK_FREE);
    ANSWER((void **)dptr_out, found->work.allocation->buffer->bytes);
}

EXPORT cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                         const cudaGraphNode_t *pDependencies,
                                         size_t numDependencies)
{
    ENTER();
    return add(pGraphNode, graph, pDependencies, numDependencies,
               &(Work){WORK_EMPTY, standin_site()});
}

EXPORT cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t hNode,
                                                   cudaLaunchAttributeID attr,
                                                   const cudaLaunchAttributeValue *value)
{
    ENTER();
    NODE(node, hNode);
    VALID(value && node->work.kind == WORK_LAUNCH);
    describe_launch_attribute(attr, value, &node->work.launch.options);
    return cudaSuccess;
}
