// Finds the code of a launched function, from the modules and libraries that the tracer has seen
// the program load. Call everything with the tracer's lock held.
#pragma once

#include "gpu/loaded/tracer.h"
#include "ptx/ptx.h"

typedef struct KernelCode {
    CUmodule module; // for its variables
    const PtxListing *listing;
} KernelCode;

// The driver has loaded a module or a library: from memory, or from a file.
void code_note_image(void *handle, const void *bytes);
void code_note_file(void *handle, const char *path);
// One handle was got from another: a module from a library, a kernel or a function from either.
void code_note_part(void *part, void *whole);

// Finds the PTX of `capture->symbol`, stores it, and fills the capture's units. The error says why
// there is none.
bool code_find(CUfunction function, Capture *capture, KernelCode *code, Error *error);
