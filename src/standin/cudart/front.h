// The front that stands in for libcudart, the CUDA runtime. It translates the runtime's types,
// handles and codes to the core's (see core/entry.h), and keeps what only the runtime has: each
// thread's current device and last error, <<<>>>, and symbols known by their host addresses.
//
// This header has what every exported function is written with. Those functions are in api/, or in
// streamed/ if they take a stream: its files are compiled twice, once for each meaning of the null
// stream. The core's objects serve as their own handles.
#pragma once

#include "standin/core/entry.h"
#include "standin/core/gpu.h"
#include "standin/core/graph.h"
#include "standin/core/keeper.h"
#include "standin/core/site.h"
#include "standin/core/stream.h"
#include "standin/cudart/codes.h"

extern _Thread_local int current_gpu;
extern _Thread_local cudaError_t last_error;

// Weak, since not all the functions in streamed/ are renamed the second time that it is compiled.
#define EXPORT __attribute__((visibility("default"), weak))

// Begins a function whose exported name the toolkit's headers may lack, or declare otherwise.
#define EXPORT_AS(symbol, name, ...)                      \
    EXPORT cudaError_t name(__VA_ARGS__) __asm__(symbol); \
    cudaError_t name(__VA_ARGS__)

typedef enum CallNeeds {
    NEED_LOCK,     // registration, which must not start the core
    NEED_SETTINGS, // a query that works on a device that has faulted
    NEED_DEVICE,
} CallNeeds;

// Each exported function opens with one of these, and holds the core's lock until it returns.
// HOLD leaves any error in `entered`, and the others return it.
#define HOLD(name, needs)                                       \
    __attribute__((cleanup(front_leave))) cudaError_t entered = \
        front_enter(name, __builtin_return_address(0), needs)
#define ENTER_AS(name, needs) \
    HOLD(name, needs);        \
    TRY(entered)
#define ENTER() ENTER_AS(__func__, NEED_DEVICE)
#define ENTER_QUERY() ENTER_AS(__func__, NEED_SETTINGS)

cudaError_t front_enter(const char *function, const void *return_address, CallNeeds needs);

static inline void front_leave(const cudaError_t *entered)
{
    (void)entered;
    standin_leave();
}

// Every error code passes through here, which leaves it for cudaGetLastError.
static inline cudaError_t fail(cudaError_t code)
{
    return last_error = code;
}

// The code for what the core returned. "Not ready" is an answer, and so is not left as an error.
static inline cudaError_t translate(Status status)
{
    if (!status)
        return cudaSuccess;
    return status == STATUS_NOT_READY ? cudaErrorNotReady : fail(code_of(status));
}

// Early returns. TRY takes a code, and TRY_CORE a status.
#define TRY(call)                     \
    do {                              \
        cudaError_t failure = (call); \
        if (failure)                  \
            return failure;           \
    } while (0)
#define TRY_CORE(call) TRY(translate(call))
#define REQUIRE(condition, code) \
    do {                         \
        if (!(condition))        \
            return fail(code);   \
    } while (0)
#define VALID(condition) REQUIRE(condition, cudaErrorInvalidValue)
#define VALID_GPU(number) \
    REQUIRE((number) >= 0 && (number) < standin_gpu_count(), cudaErrorInvalidDevice)
// The last statement of a function that answers through a pointer.
#define ANSWER(pointer, ...)        \
    do {                            \
        VALID(pointer);             \
        *(pointer) = (__VA_ARGS__); \
        return cudaSuccess;         \
    } while (0)

// Where a constant of the core's has the runtime's value, a cast translates it.
#define SAME_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours " is " #theirs)

enum { LOCATION_TYPE_HOST = 2 }; // cudaMemLocationTypeHost, which early toolkits lack

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define NULL_STREAM cudaStreamPerThread
#define STREAM_SUFFIX "_ptsz"
#else
#define NULL_STREAM cudaStreamLegacy
#define STREAM_SUFFIX ""
#endif

Stream *front_stream(cudaStream_t handle); // null if there is none

// Each declares a variable for the object behind a handle, or returns the runtime's code.
#define STREAM(variable, handle)                                        \
    Stream *variable = front_stream((handle) ? (handle) : NULL_STREAM); \
    REQUIRE(variable, cudaErrorInvalidResourceHandle)
#define OBJECT(Type, variable, handle, kind, code)      \
    Type *variable = standin_object_find(handle, kind); \
    REQUIRE(variable, code)
#define MARK(variable, handle) \
    OBJECT(Mark, variable, handle, OBJECT_MARK, cudaErrorInvalidResourceHandle)
#define TEXEL_ARRAY(variable, handle) \
    OBJECT(TexelArray, variable, handle, OBJECT_ARRAY, cudaErrorInvalidResourceHandle)
#define GRAPH(variable, handle) OBJECT(Graph, variable, handle, OBJECT_GRAPH, cudaErrorInvalidValue)
#define EXECUTABLE(variable, handle) \
    OBJECT(Graph, variable, handle, OBJECT_EXECUTABLE, cudaErrorInvalidValue)
#define NODE(variable, handle) \
    OBJECT(GraphNode, variable, handle, OBJECT_NODE, cudaErrorInvalidValue)
