// What a probe of a card found: tables for people to read, and figures for a device file.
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

// The tables, as aligned text.
const char *probe_text(Arena *arena, const Probe *probe);
// The card's device file. What the probe cannot find out comes from the nearest built-in device,
// and is marked as assumed.
const DeviceFile *probe_device(Arena *arena, const Probe *probe, Error *error);
