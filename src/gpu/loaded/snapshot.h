// Saves the memory that a launch can reach, for its capture. Call everything with the tracer's lock
// held.
#pragma once

#include "gpu/loaded/code.h"

void snapshot_note_texture(CUtexObject texture, bool exists);

// Reading managed memory moves it to the reader, which would hide the page faults of the launch. So
// the host reads a managed allocation until the device may have touched it. snapshot_note_touch
// says that it may have: the allocation at `address`, or every one if that is 0.
void snapshot_note_managed(CUdeviceptr start);
void snapshot_note_touch(CUdeviceptr address);

// Waits for the stream, and fills the regions and textures of a capture that has its parameters.
bool snapshot_take(Arena *arena, const KernelCode *code, CUstream stream, Capture *capture,
                   Error *error);
