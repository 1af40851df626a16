// Measures the GPU at hand: tables for people, and the figures of a device file.
#pragma once

#include "device/device_file.h"
#include "gpu/card.h"
#include "support/array.h"

enum { PROBE_MOST_COLUMNS = 4 };

typedef struct ProbeRow {
    const char *label;
    double values[PROBE_MOST_COLUMNS]; // 0 where there is none
} ProbeRow;

typedef struct ProbeTable {
    const char *title;
    Strings columns;
    ARRAY(ProbeRow) rows;
} ProbeTable;

typedef struct ProbeFigure {
    DeviceField field;
    double value;
    const char *method; // how it was measured; null if the driver states it
} ProbeFigure;

typedef struct Probe {
    CardFacts facts;
    ARRAY(ProbeTable) tables;
    ARRAY(ProbeFigure) figures;
} Probe;

bool probe_run(Arena *arena, Probe *probe, Error *error);
// The tables, as aligned text.
const char *probe_text(Arena *arena, const Probe *probe);
// What the probe cannot find out comes from the nearest built-in device, and says so.
const DeviceFile *probe_device(Arena *arena, const Probe *probe, Error *error);
