// The stand-in libcudart: its one state, and how a call enters it.
//
// One lock covers everything, and work is done at the moment it is submitted, unless it may wait
// for the program (see queue.h). When it would have run on a GPU is the timeline's business.
// Exported functions are in api/, and in streamed/ if they take a stream.
#pragma once

#include "analysis/session.h"
#include "binary/call_site.h"
#include "observe/dataflow.h"
#include "process/environment.h"
#include "profile/timeline.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

enum { MOST_GPUS = EVENT_DEVICE_LIMIT, LIMIT_COUNT = cudaLimitPersistingL2CacheSize + 1 };
// Limits that every device has: reported as its properties, and enforced.
enum { MOST_BLOCK_DEPTH = 64 };
enum { LARGEST_LINEAR_TEXTURE = 1 << 28, TEXTURE_ALIGNMENT = 512, TEXTURE_PITCH_ALIGNMENT = 32 };

typedef struct Gpu {
    cudaError_t fault; // sticky: every call that needs the device returns it
    uint64_t used_bytes;
    uint32_t peers; // a bit for each that it has been given access to
    unsigned flags, resets;
    enum cudaFuncCache cache_preference;
    size_t limits[LIMIT_COUNT];
    uint32_t set_limits; // a bit for each; the others have their defaults
    cudaMemPool_t default_pool, pool;
} Gpu;

typedef enum Phase {
    PHASE_LOADED, // the program has only registered its code
    PHASE_RUNNING,
    PHASE_FORKED,    // this is the child of a running process, where CUDA does not work
    PHASE_SIGNALLED, // the profile is being saved, and then the process dies
    PHASE_EXITING,
} Phase;

typedef struct Runtime {
    pthread_mutex_t lock;
    _Atomic Phase phase;
    atomic_bool stop;           // ends the running launches
    unsigned unlocked_launches; // of kernels that poll, which run without the lock
    Arena arena;
    RunSettings settings;
    ProcessStatus *status;
    const char *profile_path;
    const Device *device; // every GPU is one of these
    Gpu gpus[MOST_GPUS];
    int gpu_count;
    Memory *memory;
    CallSites *call_sites;
    Map sites;
    EventLog log;
    Dataflow *dataflow;
    Timeline *timeline;
} Runtime;

// What each host thread has of its own.
typedef struct Caller {
    int gpu;
    cudaError_t last_error;
    unsigned depth;        // exported functions call each other; the outermost holds the lock
    bool in_host_function; // where CUDA calls are not permitted
    const char *function;
    const void *return_address;
} Caller;

extern Runtime runtime;
extern _Thread_local Caller caller;
extern const int runtime_major; // CUDA's version: there is a library for each

// Weak, since files in streamed/ are compiled twice and not all their functions are renamed.
#define EXPORT __attribute__((visibility("default"), weak))

// Begins a function whose exported name the toolkit's headers may lack, or declare otherwise.
#define EXPORT_AS(symbol, name, ...)                      \
    EXPORT cudaError_t name(__VA_ARGS__) __asm__(symbol); \
    cudaError_t name(__VA_ARGS__)

typedef enum Need {
    NEED_LOCK,     // registration, which must not start anything
    NEED_SETTINGS, // a query that works on a device that has faulted
    NEED_DEVICE,
} Need;

// Each exported function opens with one of these, and holds the lock until it returns.
#define HOLD(name, need)                                          \
    __attribute__((cleanup(runtime_leave))) cudaError_t entered = \
        runtime_enter(name, __builtin_return_address(0), need)
#define ENTER_AS(name, need) \
    HOLD(name, need);        \
    TRY(entered)
#define ENTER() ENTER_AS(__func__, NEED_DEVICE)
#define ENTER_QUERY() ENTER_AS(__func__, NEED_SETTINGS)

cudaError_t runtime_enter(const char *function, const void *return_address, Need need);
void runtime_leave(const cudaError_t *entered);
// Around a host function, which runs without the lock so that it may wait for other threads.
void runtime_begin_host_function(void);
void runtime_end_host_function(void);

// Every error code starts here, which leaves it for cudaGetLastError.
static inline cudaError_t runtime_fail(cudaError_t code)
{
    return caller.last_error = code;
}

#define REQUIRE(condition, code)       \
    do {                               \
        if (!(condition))              \
            return runtime_fail(code); \
    } while (0)
#define VALID(condition) REQUIRE(condition, cudaErrorInvalidValue)
#define VALID_GPU(number) \
    REQUIRE((number) >= 0 && (number) < runtime.gpu_count, cudaErrorInvalidDevice)
#define TRY(call)                     \
    do {                              \
        cudaError_t failure = (call); \
        if (failure)                  \
            return failure;           \
    } while (0)
// The last statement of a function that answers through a pointer.
#define ANSWER(pointer, ...)        \
    do {                            \
        VALID(pointer);             \
        *(pointer) = (__VA_ARGS__); \
        return cudaSuccess;         \
    } while (0)

static inline Gpu *runtime_gpu(void)
{
    return &runtime.gpus[caller.gpu];
}

uint32_t runtime_site(void);                  // of the current call, in the log
const char *runtime_site_text(uint32_t site); // "a.cu:12", or null without line tables
// Adds a call that moves no followed data to the log and the timeline.
void runtime_record(const Call *call);

void runtime_report(const Error *problem); // `run` shows the first
// Says why a launch did not run, if it is the first. Many programs never look at the error code.
__attribute__((format(printf, 1, 2))) void runtime_remark(const char *format, ...);
// These end the process, keeping what has run. Nothing is ever skipped.
_Noreturn void runtime_give_up(const Error *problem);
_Noreturn void runtime_unsupported(const char *feature); // null if it is the call as a whole
