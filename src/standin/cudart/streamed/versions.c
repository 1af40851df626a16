// The functions whose names or parameters differ between CUDA 12 and 13. This file is compiled for
// each, with RUNTIME_MAJOR set, against whichever toolkit's headers are at hand: so its functions
// have names of their own, and a label says what each is exported as.
#include "standin/core/capture.h"
#include "standin/core/memory.h"
#include "standin/core/runner.h"
#include "standin/core/wait.h"
#include "standin/cudart/api/graphs.h"
#include "standin/cudart/api/nodes.h"
#include "standin/cudart/api/properties.h"

// What CUDA 13 has under a plain name, CUDA 12 has under a numbered one.
#if RUNTIME_MAJOR >= 13
#define NEWEST(number) ""
#else
#define NEWEST(number) "_v" #number
#endif

// The size of cudaGraphEdgeData. That can only let work start early, so it is not kept.
enum { EDGE_DATA_BYTES = 8 };

EXPORT_AS("cudaGetDeviceProperties" NEWEST(2), get_properties, struct cudaDeviceProp *all, int gpu)
{
    ENTER_QUERY();
    return properties_fill(all, gpu);
}

EXPORT_AS("cudaEventElapsedTime" NEWEST(2), elapsed_time, float *milliseconds, cudaEvent_t start,
          cudaEvent_t end)
{
    ENTER();
    MARK(first, start);
    MARK(last, end);
    return translate(standin_time_between(first, last, milliseconds));
}

static cudaError_t read_location(struct cudaMemLocation location, int *gpu)
{
    VALID(location.type != cudaMemLocationTypeInvalid);
    if (location.type != cudaMemLocationTypeDevice)
        ANSWER(gpu, cudaCpuDeviceId);
    VALID_GPU(location.id);
    ANSWER(gpu, location.id);
}

EXPORT_AS("cudaMemPrefetchAsync" NEWEST(2) STREAM_SUFFIX, prefetch, const void *start, size_t size,
          struct cudaMemLocation location, unsigned flags, cudaStream_t handle)
{
    ENTER_AS("cudaMemPrefetchAsync", NEED_DEVICE);
    standin_settle();
    STREAM(stream, handle);
    TRY_CORE(standin_capture_forbid(stream));
    Buffer *buffer;
    int gpu;
    VALID(!flags);
    TRY_CORE(standin_memory_find_managed(start, size, &buffer));
    TRY(read_location(location, &gpu));
    standin_memory_prefetch(stream, start, size, gpu);
    return cudaSuccess;
}

EXPORT_AS("cudaMemAdvise" NEWEST(2), advise, const void *start, size_t size,
          enum cudaMemoryAdvise kind, struct cudaMemLocation location)
{
    ENTER();
    Buffer *buffer;
    TRY_CORE(standin_memory_find_managed(start, size, &buffer));
    ManagedAdvice *advice = buffer->user ? &((Allocation *)buffer->user)->advice : &NO_ADVICE;
    switch (kind) {
    case cudaMemAdviseSetReadMostly: ANSWER(&advice->read_mostly, true);
    case cudaMemAdviseUnsetReadMostly: ANSWER(&advice->read_mostly, false);
    case cudaMemAdviseSetPreferredLocation:
        VALID(!read_location(location, &advice->preferred));
        return cudaSuccess;
    case cudaMemAdviseUnsetPreferredLocation: ANSWER(&advice->preferred, cudaInvalidDeviceId);
    case cudaMemAdviseSetAccessedBy:
        VALID(!read_location(location, &advice->accessed_by));
        return cudaSuccess;
    case cudaMemAdviseUnsetAccessedBy: ANSWER(&advice->accessed_by, cudaInvalidDeviceId);
    default: return fail(cudaErrorInvalidValue);
    }
}

static cudaError_t change_edges(cudaGraph_t handle, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count, bool add)
{
    GRAPH(graph, handle);
    return translate(
        standin_graph_set_edges(graph, (void *const *)from, (void *const *)to, count, add));
}

EXPORT_AS("cudaGraphAddDependencies" NEWEST(2), add_edges, cudaGraph_t graph,
          const cudaGraphNode_t *from, const cudaGraphNode_t *to, const void *data, size_t count)
{
    ENTER();
    (void)data;
    return change_edges(graph, from, to, count, true);
}

EXPORT_AS("cudaGraphRemoveDependencies" NEWEST(2), remove_edges, cudaGraph_t graph,
          const cudaGraphNode_t *from, const cudaGraphNode_t *to, const void *data, size_t count)
{
    ENTER();
    (void)data;
    return change_edges(graph, from, to, count, false);
}

// Hands out the nodes, with zeros for the data of their edges, and frees the arena that they are
// in.
static cudaError_t list_edge_ends(Arena *arena, const GraphNodes *nodes, cudaGraphNode_t *handles,
                                  void *data, size_t *count)
{
    cudaError_t outcome = graphs_list(nodes, handles, count);
    if (!outcome && data)
        memset(data, 0, *count * EDGE_DATA_BYTES);
    arena_free(arena);
    return outcome;
}

EXPORT_AS("cudaGraphGetEdges" NEWEST(2), get_edges, cudaGraph_t handle, cudaGraphNode_t *from,
          cudaGraphNode_t *to, void *data, size_t *count)
{
    ENTER();
    GRAPH(graph, handle);
    VALID(count && !from == !to);
    Arena scratch = {0};
    GraphNodes sources = {0}, targets = {0};
    ARRAY_EACH (node, &graph->nodes) {
        ARRAY_EACH (dependency, &(*node)->dependencies) {
            ARRAY_PUSH(&scratch, &sources, *dependency);
            ARRAY_PUSH(&scratch, &targets, *node);
        }
    }
    graphs_list(&sources, from, &(size_t){*count});
    return list_edge_ends(&scratch, &targets, to, data, count);
}

EXPORT_AS("cudaGraphNodeGetDependencies" NEWEST(2), get_dependencies, cudaGraphNode_t handle,
          cudaGraphNode_t *handles, void *data, size_t *count)
{
    ENTER();
    NODE(node, handle);
    return list_edge_ends(&(Arena){0}, &node->dependencies, handles, data, count);
}

EXPORT_AS("cudaGraphNodeGetDependentNodes" NEWEST(2), get_dependents, cudaGraphNode_t handle,
          cudaGraphNode_t *handles, void *data, size_t *count)
{
    ENTER();
    NODE(node, handle);
    Arena scratch = {0};
    GraphNodes dependents = {0};
    ARRAY_EACH (other, &node->graph->nodes)
        ARRAY_EACH (dependency, &(*other)->dependencies)
            if (*dependency == node)
                ARRAY_PUSH(&scratch, &dependents, *other);
    return list_edge_ends(&scratch, &dependents, handles, data, count);
}

EXPORT_AS("cudaGraphAddNode" NEWEST(2), add_node, cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *dependencies, const void *data, size_t count, void *parameters)
{
    ENTER_AS("cudaGraphAddNode", NEED_DEVICE);
    (void)data;
    return nodes_add_any(node, graph, dependencies, count, parameters);
}

EXPORT_AS("cudaStreamGetCaptureInfo" NEWEST(3) STREAM_SUFFIX, get_capture, cudaStream_t handle,
          enum cudaStreamCaptureStatus *status, unsigned long long *id, cudaGraph_t *graph,
          const cudaGraphNode_t **dependencies, const void **data, size_t *count)
{
    ENTER();
    STREAM(stream, handle);
    const Stream *origin = stream->origin;
    if (origin && id)
        *id = origin->graph->object.serial;
    if (origin && graph)
        *graph = (cudaGraph_t)origin->graph;
    if (origin && dependencies)
        *dependencies = (const cudaGraphNode_t *)stream->tail.items;
    if (data)
        *data = NULL;
    if (count)
        *count = origin ? stream->tail.count : 0;
    return translate(standin_capture_state(stream, (CaptureState *)status));
}

EXPORT_AS("cudaStreamUpdateCaptureDependencies" NEWEST(2) STREAM_SUFFIX, update_capture,
          cudaStream_t handle, cudaGraphNode_t *dependencies, const void *data, size_t count,
          unsigned flags)
{
    ENTER();
    (void)data;
    STREAM(stream, handle);
    bool replaces = flags == cudaStreamSetCaptureDependencies;
    return translate(standin_capture_depend_on(stream, (void **)dependencies, count, replaces));
}

#if RUNTIME_MAJOR < 13

static struct cudaMemLocation location_of(int gpu)
{
    return (struct cudaMemLocation){gpu == cudaCpuDeviceId
                                        ? (enum cudaMemLocationType)LOCATION_TYPE_HOST
                                        : cudaMemLocationTypeDevice,
                                    .id = gpu};
}

// An older form, as a call of the newer.
#define OLDER(symbol, name, call, ...)   \
    EXPORT_AS(symbol, name, __VA_ARGS__) \
    {                                    \
        ENTER_AS(symbol, NEED_SETTINGS); \
        return call;                     \
    }

// clang-format off
OLDER("cudaGetDeviceProperties", get_properties_12, get_properties(all, gpu),
      struct cudaDeviceProp *all, int gpu)
OLDER("cudaEventElapsedTime", elapsed_time_12, elapsed_time(milliseconds, start, end),
      float *milliseconds, cudaEvent_t start, cudaEvent_t end)
OLDER("cudaMemPrefetchAsync" STREAM_SUFFIX, prefetch_12,
      prefetch(start, size, location_of(gpu), 0, stream),
      const void *start, size_t size, int gpu, cudaStream_t stream)
OLDER("cudaMemAdvise", advise_12, advise(start, size, kind, location_of(gpu)),
      const void *start, size_t size, enum cudaMemoryAdvise kind, int gpu)
OLDER("cudaGraphAddDependencies", add_edges_12, add_edges(graph, from, to, NULL, count),
      cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count)
OLDER("cudaGraphRemoveDependencies", remove_edges_12, remove_edges(graph, from, to, NULL, count),
      cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count)
OLDER("cudaGraphGetEdges", get_edges_12, get_edges(graph, from, to, NULL, count),
      cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count)
OLDER("cudaGraphNodeGetDependencies", get_dependencies_12,
      get_dependencies(node, nodes, NULL, count),
      cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count)
OLDER("cudaGraphNodeGetDependentNodes", get_dependents_12, get_dependents(node, nodes, NULL, count),
      cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count)
OLDER("cudaGraphAddNode", add_node_12, add_node(node, graph, nodes, NULL, count, parameters),
      cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *nodes, size_t count,
      void *parameters)
OLDER("cudaStreamGetCaptureInfo" STREAM_SUFFIX, get_capture_11,
      get_capture(stream, status, id, NULL, NULL, NULL, NULL),
      cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id)
OLDER("cudaStreamGetCaptureInfo_v2" STREAM_SUFFIX, get_capture_12,
      get_capture(stream, status, id, graph, nodes, NULL, count),
      cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
      cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count)
OLDER("cudaStreamUpdateCaptureDependencies" STREAM_SUFFIX, update_capture_12,
      update_capture(stream, nodes, NULL, count, flags),
      cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned flags)
OLDER("cudaThreadExit", thread_exit, cudaDeviceReset(), void)
OLDER("cudaThreadSynchronize", thread_synchronize, cudaDeviceSynchronize(), void)
OLDER("cudaThreadSetLimit", thread_set_limit, cudaDeviceSetLimit(limit, value),
      enum cudaLimit limit, size_t value)
OLDER("cudaThreadGetLimit", thread_get_limit, cudaDeviceGetLimit(value, limit),
      size_t *value, enum cudaLimit limit)
OLDER("cudaThreadSetCacheConfig", thread_set_cache, cudaDeviceSetCacheConfig(preference),
      enum cudaFuncCache preference)
OLDER("cudaThreadGetCacheConfig", thread_get_cache, cudaDeviceGetCacheConfig(preference),
      enum cudaFuncCache *preference)
// clang-format on

#endif
