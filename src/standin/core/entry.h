// How a front calls the stand-in's core. Start here.
//
// The core is one shared library that plays the GPUs of a process: their memory, streams, events,
// graphs and modules. It runs launches on the CPU, and leaves a profile when the process ends. A
// front is a library under one of NVIDIA's names, which translates that library's types, handles
// and codes. All the fronts in a process share the one core, and so each other's objects.
//
// A front may call the functions whose names begin with `standin_`; no others are exported. Each
// of its own functions goes like this:
//
//     standin_enter(__func__, __builtin_return_address(0), name_status);
//     Status status = standin_start();
//     if (!status)
//         status = standin_gpu(gpu)->fault; // if the call needs a working GPU
//     if (!status)
//         status = standin_memory_allocate(gpu, BUFFER_DEVICE, size, 0, &pointer);
//     standin_leave();
//
// The core has no current GPU and no last error: each call names its GPU, and returns its status.
#pragma once

#include "standin/core/status.h"

#include <stdbool.h>

// Takes the one lock that covers the core. Calls may nest, even between fronts; the log and the
// messages name the outermost. `function` must last as long as the process.
void standin_enter(const char *function, const void *return_address, StatusNamer *name_status);
bool standin_try_enter(void); // only takes the lock, and fails if that would mean waiting
void standin_leave(void);

// Sets the core up if this is its first use, and says whether the thread may use it now. Only a
// module's registration may come before this.
Status standin_start(void);
bool standin_in_host_function(void);
