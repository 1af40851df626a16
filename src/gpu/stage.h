// Sets up a capture's memory, variables and textures for the executor, so that it can run on the
// CPU.
#pragma once

#include "analysis/session.h"
#include "gpu/capture.h"

typedef struct StagedRegion {
    const CaptureRegion *region;
    void *mapping;
    Buffer *buffer; // null if it could not be placed
} StagedRegion;

// Start from `StagedCapture stage = {capture, memory};`.
typedef struct StagedCapture {
    const Capture *capture;
    Memory *memory;
    Arena arena;
    uint8_t *parameters; // the capture's, with the executor's handles for its textures
    ARRAY(StagedRegion) regions;
    ARRAY(uint64_t) handles;
} StagedCapture;

bool stage_set(StagedCapture *stage, SessionModule *module, Error *error);
void stage_clear(StagedCapture *stage); // also after a failure
