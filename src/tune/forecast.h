// What the time model expects of a variant, before it runs.
#pragma once

#include "analysis/session.h"
#include "tune/workshop.h"

// The caller fills in the first three fields, and zeroes the rest.
typedef struct Forecaster {
    Arena *arena;
    SessionSettings settings;
    double original_us; // measured
    Map workloads;
    bool is_slow; // a sample took long, so no more are run
} Forecaster;

typedef struct Forecast {
    double us; // 0 if the model cannot say
    double dram_bytes;
} Forecast;

// The first call must be for the original, since a slow sample ends all later ones.
Forecast forecast(Forecaster *forecaster, const BuiltVariant *built);
// Fails, saying why, if the device cannot launch a variant at all.
bool forecast_check(const Device *device, const BuiltVariant *built, Error *error);
