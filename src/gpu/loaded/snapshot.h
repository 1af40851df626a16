// Saves the memory that a launch can reach. Call everything with the tracer's lock held.
#pragma once

#include "gpu/loaded/code.h"

void snapshot_note_texture(CUtexObject texture, bool exists);

// Waits for the stream, and fills the regions and textures of a capture that has its parameters.
bool snapshot_take(Arena *arena, const KernelCode *code, CUstream stream, Capture *capture,
                   Error *error);
