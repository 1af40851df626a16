// What the time model expects of a variant, before it runs.
#pragma once

#include "analysis/session.h"
#include "tune/workshop.h"

// Start from `{arena, settings, us}`.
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

// Ask first about the original.
Forecast forecast(Forecaster *forecaster, const Product *product);
// Fails, saying why, if the device cannot launch it at all.
bool forecast_check(const Device *device, const Product *product, Error *error);
