// A *capture* is one launch of a run on a real GPU, kept so that it can be run again: on the CPU
// for its counters, or on the GPU with changes. It holds the kernel's code, its arguments, and the
// memory that they reach as it was just before the launch.
//
// The bytes live in a *store*: a folder of files, the *pieces*, each named by its hash. Captures of
// one run mostly see the same data, so each piece is written once, and one of all zeros not at all.
#pragma once

#include "binary/fatbin.h"
#include "exec/memory.h"
#include "support/dim3.h"
#include "support/json.h"

enum { CAPTURE_PIECE_BYTES = 4 << 20 };

typedef uint64_t Piece; // the name of some bytes in the store; 0 for zeros, or for none

// A whole allocation, or a module's variable.
typedef struct CaptureRegion {
    uint64_t address, size;
    BufferKind kind;
    const char *variable; // its name in the PTX, or null
    bool holds_pointers;  // into regions of the capture
    ARRAY(Piece) pieces;
} CaptureRegion;

// A texture object among the arguments. The numbers are the driver's.
typedef struct CaptureTexture {
    uint32_t offset; // of its handle, in the parameters
    uint32_t resource_type, format, channels, array_flags;
    uint32_t width, height, depth; // 0 for a dimension that it lacks
    uint32_t row_bytes;
    uint32_t address_modes[3], filter_mode, flags;
    float border[4];
    CaptureRegion texels;
} CaptureTexture;

// A DeviceCode, in the store.
typedef struct CaptureUnit {
    Piece ptx, cubin;
    uint32_t ptx_architecture;
    const char *ptxas_options;
} CaptureUnit;

typedef struct Capture {
    const char *symbol;
    Dim3 grid, block;
    uint32_t dynamic_shared;
    bool cooperative;
    bool needs_compiling; // the program has no machine code for this device
    const char *missing;  // why the members below could not be filled, or null
    ARRAY(CaptureUnit) units;
    ARRAY(uint8_t) parameters;
    ARRAY(uint32_t) parameter_offsets;
    ARRAY(CaptureRegion) regions;
    ARRAY(CaptureTexture) textures;
    const char *store; // the store's folder; not saved with the capture
} Capture;

extern const JsonField capture_fields[];

// Writes a piece, unless the store has it already. Safe from any thread or process.
bool capture_store(const char *store, const void *bytes, size_t size, Piece *piece, Error *error);

bool capture_load_code(Arena *arena, const Capture *capture, DeviceCodes *codes, Error *error);
uint8_t *capture_copy_parameters(Arena *arena, const Capture *capture); // aligned for any type
// A private copy of a region, which is read from the disk only where it is touched.
void *capture_map(const Capture *capture, const CaptureRegion *region, Error *error);
void capture_unmap(const CaptureRegion *region, void *bytes);

// The region that holds an address or, failing that, ends at it. Null if there is none.
const CaptureRegion *capture_find(const Capture *capture, uint64_t address);
// Moves each aligned pointer in `bytes` to where its region now starts: `moved[i]` for region i.
void capture_relocate(const Capture *capture, const uint64_t *moved, void *bytes, size_t size);
// Bytes of one channel in one of the driver's array formats; 0 for a format that is not plain.
unsigned capture_channel_bytes(uint32_t format);
