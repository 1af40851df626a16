// Reads fatbins, the containers in which nvcc embeds a source file's PTX and machine code.
#pragma once

#include "support/array.h"
#include "support/file.h"

#include <stdint.h>

enum {
    FATBIN_LIMIT = 1 << 30, // bytes of one entry, unpacked
    FATBIN_MOST_ENTRIES = 4096,
};

// One translation unit's device code, chosen for one device. Throughout warplint an architecture
// is the number in its name: 90 for sm_90.
typedef struct DeviceCode {
    const char *ptx;           // null if it was built with machine code only
    unsigned ptx_architecture; // may be above the device's, when there is no older PTX
    const char *ptxas_options; // as recorded beside the PTX, such as "-maxrregcount 32"; or null
    Bytes cubin;               // empty unless there is machine code that runs on the device
} DeviceCode;

typedef ARRAY(DeviceCode) DeviceCodes;

// Appends what a loaded program passes to __cudaRegisterFatBinary: one unit, or with -rdc=true one
// for each source file, all sharing the linked cubin. A unit may have neither PTX nor a cubin.
bool fatbin_read_registered(Arena *arena, const void *wrapper, unsigned architecture,
                            DeviceCodes *codes, Error *error);
// The version of a registered fatbin's PTX, as 905 for 9.5; or 0. Unpacks nothing.
unsigned fatbin_registered_ptx_version(const void *wrapper);
// Appends whatever the driver's loaders accept: a wrapper, a fatbin, a cubin or PTX text.
bool fatbin_read_image(Arena *arena, const void *image, unsigned architecture, DeviceCodes *codes,
                       Error *error);
// Appends a unit for each fatbin in untrusted bytes: a .fatbin file, or a program's section.
bool fatbin_read(Arena *arena, Bytes bytes, unsigned architecture, DeviceCodes *codes,
                 Error *error);
// Whether any fatbin in the bytes holds PTX. Unpacks nothing.
bool fatbin_has_ptx(Bytes bytes);
// The architecture in PTX's .target, or 0. `suffix`, if not null, receives the 'a' of sm_90a, or 0.
unsigned device_code_target(const char *ptx, char *suffix);
