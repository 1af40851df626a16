// Runs a kernel written in PTX on one buffer, which its only parameter points at.
#pragma once

#include "testing.h"

#include "exec/exec.h"

enum { RIG_WORDS = 1 << 14 };

typedef struct Rig {
    Arena arena;
    Memory *memory;
    Buffer *buffer;
    uint32_t *words; // the buffer's
    const PtxListing *listing;
    ExecModule *module;
    const ExecKernel *kernel; // of the last launch
    ExecLaunch launch;
    ExecResult result;
    Error error;
} Rig;

// The body starts with the buffer in %base, the thread's number in the grid in %id, and the address
// of its word in %own. It has registers %p, %h, %r, %f, %rd and %fd, numbered from 0 to 15.
Rig *rig_open(const char *declarations, const char *body);
bool rig_run(Rig *rig, ExecPath path, unsigned blocks, unsigned threads);
// What the last launch counted for the first instruction of this name after the rig's own.
const ExecCount *rig_count(const Rig *rig, const char *mnemonic);
// From now on, or no longer, kernels are compiled before they start.
void rig_compile_always(bool always);
// How many operations of the last launch's kernel have a handler that was compiled for it.
size_t rig_compiled_count(const Rig *rig);
void rig_close(Rig *rig);

#define EACH_PATH(path)                                                     \
    for (ExecPath path = EXEC_PATH_PLAIN; path <= EXEC_PATH_AVX512; path++) \
        if (exec_path_available(path))
