// The environment variables that make the dynamic loader put warplint's libraries into a program.
// Two small ones, in loaded/, go into every process that the program starts:
//
//   the follower (LD_PRELOAD)   keeps warplint's variables across `exec`, adjusts builds, and
//                               sees memory being freed
//   the redirector (LD_AUDIT)   answers any request for NVIDIA's runtime with the stand-in
#pragma once

#include "support/array.h"

// What those two read. They link only libc, so they cannot use settings.h.
#define PRELOAD_KEPT "WARPLINT_KEPT" // "NAME=item:NAME=item": what each list must go on holding
#define PRELOAD_ARCHITECTURE "WARPLINT_ARCHITECTURE"     // "90": what `native` means to nvcc
#define PRELOAD_RUNTIME_FOLDER "WARPLINT_RUNTIME_FOLDER" // where NVIDIA's libcudart is
#define PRELOAD_MIRROR "/warplint-mirror" // in a built program's path, before its real place

// Each appends "NAME=value" to `variables`. `libraries` is the folder of warplint's libraries.
void preload_follower(Arena *arena, const char *libraries, Strings *variables);
// Loads the follower, the redirector and the stand-ins for NVIDIA's libraries.
void preload_stand_ins(Arena *arena, const char *libraries, Strings *variables);
// Loads the modelled clock (model_clock.h). It goes with the stand-ins.
void preload_clock(Arena *arena, const char *libraries, Strings *variables);
// Puts an item first in a variable that is a list between colons, such as LD_PRELOAD.
void preload_prepend(Arena *arena, Strings *variables, const char *name, const char *item);
