// Device files: the JSON from which a Device is read, with the origin of each figure. Those of
// devices/ are built in, and a user may give their own. docs/devices.md has the format.
#pragma once

#include "device/device.h"
#include "support/array.h"
#include "support/error.h"

enum { DEVICE_SCHEMA = 1, DEVICE_FILE_LIMIT = 1 << 20 };

#define DEVICE_REFERENCE "h100" // lends each figure of DEVICE_BEHAVIOUR that a file lacks

#define DEVICE_FIELD_CONSTANT(kind, name, meaning) DEVICE_FIELD_##name,
typedef enum DeviceField { DEVICE_FIELDS(DEVICE_FIELD_CONSTANT) DEVICE_FIELD_COUNT } DeviceField;

typedef enum Origin {
    ORIGIN_NONE, // the figure is missing
    ORIGIN_DOCUMENTED,
    ORIGIN_MEASURED,
    ORIGIN_DERIVED,
    ORIGIN_ASSUMED,
    ORIGIN_COUNT,
} Origin;

typedef struct DeviceSource {
    Origin origin;
    const char *text; // the document, the probe or the reasoning
} DeviceSource;

// A device, and where each of its figures comes from.
typedef struct DeviceFile {
    Device device;
    DeviceSource sources[DEVICE_FIELD_COUNT];
} DeviceFile;

// Whether a value of --device is written as a path, and not as the name of a built-in device.
bool device_is_path(const char *name);
// `name` is a built-in device, in any case, or the path of a file.
const DeviceFile *device_file_load(Arena *arena, const char *name, Error *error);
const DeviceFile *device_file_parse(Arena *arena, const char *text, Error *error);
// JSON with every figure that has an origin; parsing it gives the same device.
const char *device_file_text(Arena *arena, const DeviceFile *file);
// Like device_file_load, but fails on a device that has no time model.
const Device *device_load(Arena *arena, const char *name, Error *error);

Strings device_names(Arena *arena); // the built-in ones

const char *device_field_name(DeviceField field);
const char *device_field_meaning(DeviceField field);
double device_field_get(const Device *device, DeviceField field);
bool device_field_allows(DeviceField field, double value); // whether a file may give it that
void device_field_set(Device *device, DeviceField field, double value);
const char *device_origin_name(Origin origin);
