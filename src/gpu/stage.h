// A capture's memory, variables and textures, set up for the executor.
#pragma once

#include "analysis/session.h"
#include "gpu/capture.h"

typedef struct StagedRegion {
    const CaptureRegion *region;
    void *mapping;
    Buffer *buffer; // null if it could not be placed
} StagedRegion;

// Start from `Stage stage = {capture, memory};`.
typedef struct Stage {
    const Capture *capture;
    Memory *memory;
    Arena arena;
    uint8_t *parameters; // the capture's, with the executor's handles for its textures
    ARRAY(StagedRegion) regions;
    ARRAY(uint64_t) handles;
} Stage;

bool stage_set(Stage *stage, SessionModule *module, Error *error);
void stage_clear(Stage *stage); // also after a failure
