// The executor, which runs PTX kernels on the CPU: load a module, decode a kernel, and launch it.
// It counts instructions and reports to observers (observer.h), and knows no rule and no cost.
//
// Blocks are shared among all cores, unless the launch's results could depend on their order, so
// every run gives the same results. A launch that starts while another is running has one worker
// too, and must be of another ExecKernel.
#pragma once

#include "exec/observer.h"

#include <stdatomic.h>
#include <stdio.h>

enum { EXEC_MOST_JOBS = 256, EXEC_MOST_THREADS = 1024 };

typedef struct ExecModule ExecModule; // a PTX module with its variables in memory
typedef struct ExecKernel ExecKernel; // a listing, decoded

// Which handlers run a kernel. Every path gives the same results and counts, bit for bit, unless
// the kernel has a race.
typedef enum ExecPath {
    EXEC_PATH_BEST,  // the widest that this CPU has, unless WARPLINT_EXEC_PATH names another
    EXEC_PATH_PLAIN, // each instruction as written, a lane at a time
    EXEC_PATH_PORTABLE,
    EXEC_PATH_AVX2,
    EXEC_PATH_AVX512,
} ExecPath;

// The state of a launch whose warps go round and round a loop that polls global memory.
typedef enum ExecPolling {
    EXEC_POLLING_BUSY,    // some of them do work as well
    EXEC_POLLING_WAITING, // none does and no block can start, but a counter or a clock may end it
    EXEC_POLLING_STUCK,   // none does, and only a write from outside the launch can end it
} ExecPolling;

typedef struct ExecLaunch {
    Dim3 grid, block;
    uint32_t dynamic_shared; // bytes
    const void *parameters;  // laid out as the kernel's PtxFunction says
    const uint64_t *blocks;  // if not null, run only these, in rising order
    size_t block_count;
    unsigned jobs;            // workers; 0 means 1
    unsigned multiprocessors; // for %smid and %nsmid; 0 means 1
    // How many blocks may wait for each other at once, as on the device; 0 means all.
    uint64_t resident_blocks;
    bool cooperative;
    uint64_t warp_work_limit; // if not 0, a warp that runs more instructions stops the launch
    // If not 0, the same for all the warps together, in a kernel that polls and so has one worker.
    uint64_t polling_work_limit;
    const atomic_bool *stop; // optional: set it, from any thread or handler, to end the launch
    FILE *output;            // for printf in kernels, written in block order; null drops it
    // Optional. Called again and again on the launching thread while warps poll, and may sleep.
    // Each call judges by polls made since the last returned, and `has_moved` says whether any work
    // was done since. False ends the launch as a deadlock; with no hook, being stuck does.
    bool (*polling)(void *context, ExecPolling how, bool has_moved);
    void *polling_context;
    const ExecObserver *observer_list; // in any order; a zeroed one is passed over
    size_t observer_count;
    _Atomic uint64_t *progress; // optional: blocks are added to it soon after they end
} ExecLaunch;

// What one instruction did in a launch.
typedef struct ExecCount {
    uint64_t warps, lanes;                 // that reached it
    uint64_t enabled_warps, enabled_lanes; // with its guard true; for a branch, that took it
    uint64_t divergent;                    // times a branch split its lanes
    uint64_t idle; // at a barrier: instructions by which warps were ahead of the slowest, summed
    // Times that it held up its whole block, as a device-wide fence or as a wait for another block.
    uint64_t fences, waits;
} ExecCount;

static inline void exec_count_add(ExecCount *total, const ExecCount *part)
{
    total->warps += part->warps;
    total->lanes += part->lanes;
    total->enabled_warps += part->enabled_warps;
    total->enabled_lanes += part->enabled_lanes;
    total->divergent += part->divergent;
    total->idle += part->idle;
    total->fences += part->fences;
    total->waits += part->waits;
}

typedef enum ExecStatus {
    EXEC_DONE,
    EXEC_UNSUPPORTED,
    EXEC_OUT_OF_BOUNDS,
    EXEC_MISALIGNED,
    EXEC_STACK_OVERFLOW,
    EXEC_TRAP,
    EXEC_ASSERT,
    EXEC_DEADLOCK,
    EXEC_STOPPED,
} ExecStatus;

typedef struct ExecResult {
    ExecStatus status;
    uint32_t instruction;       // listing index at which it failed
    Dim3 block, thread;         // that failed
    uint64_t blocks_done, work; // and the instructions that their warps ran
    // By listing index; kept until the kernel's next launch. They cover what ran, on failure too.
    const ExecCount *counts;
} ExecResult;

// The module and its kernels live in the PTX module's arena. Its variables' buffers stay in
// `memory` until it is unloaded.
ExecModule *exec_module_load(PtxModule *ptx, Memory *memory);
void exec_module_unload(ExecModule *module);
// A __device__, __constant__ or __managed__ variable's buffer, made and initialised on first use.
Buffer *exec_module_variable(ExecModule *module, const PtxVariable *variable, Error *error);
// Gives a variable the caller's buffer instead. Call it before any kernel that uses it is decoded.
void exec_module_bind(ExecModule *module, const PtxVariable *variable, Buffer *buffer);

bool exec_path_available(ExecPath path);
// If WARPLINT_DUMP_CODE names a file, this also appends the decoded code to it: see decode/dump.h.
ExecKernel *exec_kernel_decode(ExecModule *module, const PtxListing *listing, ExecPath path,
                               Error *error);
bool exec_kernel_polls(const ExecKernel *kernel); // it may wait on a write to global memory
uint32_t exec_kernel_static_shared(const ExecKernel *kernel);        // bytes
uint32_t exec_kernel_dynamic_shared_start(const ExecKernel *kernel); // in the block's window

// On failure the message says what happened, in which thread, and near which buffer; the caller
// adds the kernel and the user's line, which `result->instruction` leads to. An unsupported
// instruction has the code EXIT_CANNOT, and anything else EXIT_PROGRAM.
bool exec_launch(ExecKernel *kernel, const ExecLaunch *launch, ExecResult *result, Error *error);
void exec_skip_launch(void);      // counts a launch that is not run, for later ones' %gridid
unsigned exec_default_jobs(void); // the cores this process may use
unsigned exec_helper_count(void); // threads that the executor has started
