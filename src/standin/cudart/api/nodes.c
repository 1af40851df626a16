// Adding and changing the nodes of a graph. Each kind of node has one function that turns its
// parameters into work; from that come the calls that add it, change it, and change its copy in an
// executable graph.
#include "standin/cudart/api/nodes.h"

#include "standin/cudart/launch.h"
#include "standin/cudart/transfer.h"

typedef enum cudaMemcpyKind Kind;

static cudaError_t add(cudaGraphNode_t *added, cudaGraph_t handle,
                       const cudaGraphNode_t *dependencies, size_t count, const Work *work)
{
    GRAPH(graph, handle);
    VALID(added && !transfer_is_empty(work));
    Node *node;
    TRY(graph_add(graph, dependencies, count, work, &node));
    ANSWER(added, (cudaGraphNode_t)node);
}

static cudaError_t change(cudaGraphNode_t handle, const Work *work)
{
    NODE(node, handle);
    VALID(node->work.type == work->type);
    graph_set_work(node, work);
    return cudaSuccess;
}

static cudaError_t change_copy(cudaGraphExec_t handle, cudaGraphNode_t original, const Work *work)
{
    EXECUTABLE(graph, handle);
    Node *node;
    TRY(graph_find_copy(graph, original, &node));
    TRY(change((cudaGraphNode_t)node, work));
    VALID(work->type != cudaGraphNodeTypeGraph || graph_sort(node->work.graph));
    return cudaSuccess;
}

// `describe` is an expression that fills `work` from the parameters.
#define WITH_WORK(name, describe, use, ...)   \
    EXPORT cudaError_t name(__VA_ARGS__)      \
    {                                         \
        ENTER();                              \
        Work work = {.site = runtime_site()}; \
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
#define GETTER(name, kind, Type, ...)                             \
    EXPORT cudaError_t name(cudaGraphNode_t handle, Type *answer) \
    {                                                             \
        ENTER();                                                  \
        NODE(node, handle);                                       \
        VALID(node->work.type == cudaGraphNodeType##kind);        \
        ANSWER(answer, __VA_ARGS__);                              \
    }

static cudaError_t describe_kernel(const struct cudaKernelNodeParams *kernel, Work *work)
{
    VALID(kernel);
    if (kernel->extra)
        runtime_unsupported("arguments packed in `extra`");
    return launch_prepare(&(LaunchRequest){kernel->func, kernel->gridDim, kernel->blockDim,
                                           kernel->sharedMemBytes, kernel->kernelParams},
                          caller.gpu, work);
}

static struct cudaKernelNodeParams kernel_of(const Node *node)
{
    const LaunchWork *launch = &node->work.launch;
    return (struct cudaKernelNodeParams){(void *)launch->kernel->host_function,
                                         {launch->grid.x, launch->grid.y, launch->grid.z},
                                         {launch->block.x, launch->block.y, launch->block.z},
                                         (unsigned)launch->dynamic_shared,
                                         node->arguments.items};
}

static cudaError_t describe_set(const struct cudaMemsetParams *rows, Work *work)
{
    VALID(rows);
    return transfer_prepare_set(&(SetWork){*rows, 1}, work);
}

static cudaError_t describe_host(const struct cudaHostNodeParams *host, Work *work)
{
    VALID(host && host->fn);
    ANSWER(work, (Work){cudaGraphNodeTypeHost, work->site, .host = {*host}});
}

static cudaError_t describe_mark(enum cudaGraphNodeType type, cudaEvent_t event, Work *work)
{
    Object *mark = object_find(event, OBJECT_MARK);
    VALID(mark);
    ANSWER(work, (Work){type, work->site, .mark = object_remember(mark)});
}

// The program gives the graph up, so it may hold memory. The node copies it all the same.
static cudaError_t adopt_child(cudaGraph_t handle, Work *work)
{
    GRAPH(child, handle);
    ANSWER(work, (Work){cudaGraphNodeTypeGraph, work->site, .graph = child});
}

static cudaError_t describe_child(cudaGraph_t handle, Work *work)
{
    TRY(adopt_child(handle, work));
    REQUIRE(!graph_has_memory(work->graph), cudaErrorNotSupported);
    return cudaSuccess;
}

static cudaError_t describe_allocation(struct cudaMemAllocNodeParams *request, Work *work)
{
    VALID(request && request->bytesize);
    int gpu = request->poolProps.location.id;
    VALID_GPU(gpu);
    work->type = cudaGraphNodeTypeMemAlloc;
    TRY(allocation_from_pool(allocation_default_pool(gpu), request->bytesize, &work->allocation));
    work->allocation->is_freed = true; // until the node runs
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

static cudaError_t describe_free(void *pointer, Work *work)
{
    Allocation *allocation = allocation_at(pointer);
    VALID(allocation && allocation->is_of_graph && !allocation->is_retired);
    ANSWER(work, (Work){cudaGraphNodeTypeMemFree, work->site, .allocation = allocation});
}

// cudaGraphNodeParams, which early toolkits lack. Each member begins as the older struct does.
typedef struct AnyParameters {
    enum cudaGraphNodeType type;
    int reserved[3];
    union {
        struct cudaKernelNodeParams kernel;
        struct {
            int reserved[4];
            CopyBox box;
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
    case cudaGraphNodeTypeMemcpy: return transfer_prepare_copy(&any->copy.box, work);
    case cudaGraphNodeTypeMemset: return describe_set(&any->set, work);
    case cudaGraphNodeTypeHost: return describe_host(&any->host, work);
    case cudaGraphNodeTypeGraph:
        return any->child.is_moved ? adopt_child(any->handle, work)
                                   : describe_child(any->handle, work);
    case cudaGraphNodeTypeEmpty: ANSWER(&work->type, any->type);
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeEventRecord: return describe_mark(any->type, any->handle, work);
    case cudaGraphNodeTypeMemAlloc: return describe_allocation(&any->allocation, work);
    case cudaGraphNodeTypeMemFree: return describe_free(any->handle, work);
    default: runtime_unsupported("a conditional or semaphore node");
    }
}

cudaError_t nodes_add_any(cudaGraphNode_t *node, cudaGraph_t graph,
                          const cudaGraphNode_t *dependencies, size_t count, void *parameters)
{
    Work work = {.site = runtime_site()};
    TRY(describe_any(parameters, &work));
    return add(node, graph, dependencies, count, &work);
}

cudaError_t nodes_get_any(const Node *node, void *parameters)
{
    VALID(parameters);
    const Work *work = &node->work;
    AnyParameters *any = memset(parameters, 0, sizeof *any);
    switch (any->type = work->type) {
    case cudaGraphNodeTypeKernel: ANSWER(&any->kernel, kernel_of(node));
    case cudaGraphNodeTypeMemcpy: ANSWER(&any->copy.box, work->copy);
    case cudaGraphNodeTypeMemset: ANSWER(&any->set, work->set.rows);
    case cudaGraphNodeTypeHost: ANSWER(&any->host, work->host.call);
    case cudaGraphNodeTypeGraph: ANSWER(&any->handle, work->graph);
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeEventRecord: ANSWER(&any->handle, work->mark.object);
    case cudaGraphNodeTypeMemAlloc: ANSWER(&any->allocation, allocation_of(work->allocation));
    case cudaGraphNodeTypeMemFree: ANSWER(&any->handle, work->allocation->buffer->bytes);
    default: return cudaSuccess;
    }
}

struct cudaGraphNodeParams;

// clang-format off
FAMILY(KernelNode, KernelNodeSetParams, describe_kernel(kernel, &work),
       const struct cudaKernelNodeParams *kernel)
FAMILY(MemcpyNode, MemcpyNodeSetParams, transfer_prepare_copy(copy, &work), const CopyBox *copy)
FAMILY(MemcpyNode1D, MemcpyNodeSetParams1D, transfer_prepare_line(to, from, size, kind, &work),
       void *to, const void *from, size_t size, Kind kind)
FAMILY(MemcpyNodeToSymbol, MemcpyNodeSetParamsToSymbol,
       transfer_to_symbol(symbol, from, size, offset, kind, &work),
       const void *symbol, const void *from, size_t size, size_t offset, Kind kind)
FAMILY(MemcpyNodeFromSymbol, MemcpyNodeSetParamsFromSymbol,
       transfer_from_symbol(to, symbol, size, offset, kind, &work),
       void *to, const void *symbol, size_t size, size_t offset, Kind kind)
FAMILY(MemsetNode, MemsetNodeSetParams, describe_set(rows, &work),
       const struct cudaMemsetParams *rows)
FAMILY(HostNode, HostNodeSetParams, describe_host(host, &work),
       const struct cudaHostNodeParams *host)
FAMILY(EventRecordNode, EventRecordNodeSetEvent,
       describe_mark(cudaGraphNodeTypeEventRecord, event, &work), cudaEvent_t event)
FAMILY(EventWaitNode, EventWaitNodeSetEvent,
       describe_mark(cudaGraphNodeTypeWaitEvent, event, &work), cudaEvent_t event)

ADDER(cudaGraphAddChildGraphNode, describe_child(child, &work), cudaGraph_t child)
COPY_SETTER(cudaGraphExecChildGraphNodeSetParams, describe_child(child, &work), cudaGraph_t child)
ADDER(cudaGraphAddMemAllocNode, describe_allocation(request, &work),
      struct cudaMemAllocNodeParams *request)
ADDER(cudaGraphAddMemFreeNode, describe_free(pointer, &work), void *pointer)
SETTER(cudaGraphNodeSetParams, describe_any((AnyParameters *)any, &work),
       struct cudaGraphNodeParams *any)
COPY_SETTER(cudaGraphExecNodeSetParams, describe_any((AnyParameters *)any, &work),
            struct cudaGraphNodeParams *any)

GETTER(cudaGraphKernelNodeGetParams, Kernel, struct cudaKernelNodeParams, kernel_of(node))
GETTER(cudaGraphMemcpyNodeGetParams, Memcpy, CopyBox, node->work.copy)
GETTER(cudaGraphMemsetNodeGetParams, Memset, struct cudaMemsetParams, node->work.set.rows)
GETTER(cudaGraphHostNodeGetParams, Host, struct cudaHostNodeParams, node->work.host.call)
GETTER(cudaGraphEventRecordNodeGetEvent, EventRecord, cudaEvent_t, node->work.mark.object)
GETTER(cudaGraphEventWaitNodeGetEvent, WaitEvent, cudaEvent_t, node->work.mark.object)
GETTER(cudaGraphChildGraphNodeGetGraph, Graph, cudaGraph_t, (cudaGraph_t)node->work.graph)
GETTER(cudaGraphMemAllocNodeGetParams, MemAlloc, struct cudaMemAllocNodeParams,
       allocation_of(node->work.allocation))
// clang-format on

EXPORT cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *dptr_out)
{
    ENTER();
    NODE(found, node);
    VALID(found->work.type == cudaGraphNodeTypeMemFree);
    ANSWER((void **)dptr_out, found->work.allocation->buffer->bytes);
}

EXPORT cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                         const cudaGraphNode_t *pDependencies,
                                         size_t numDependencies)
{
    ENTER();
    return add(pGraphNode, graph, pDependencies, numDependencies,
               &(Work){cudaGraphNodeTypeEmpty, runtime_site()});
}

EXPORT cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t hNode,
                                                   cudaLaunchAttributeID attr,
                                                   const cudaLaunchAttributeValue *value)
{
    ENTER();
    NODE(node, hNode);
    VALID(value && node->work.type == cudaGraphNodeTypeKernel);
    launch_read_attribute(attr, value, &node->work.launch.options);
    return cudaSuccess;
}
