// Runs a launch in rounds, each of some blocks, and after each decides what to run next. A launch
// that proves cheap runs whole. Of any other it runs the corners of the grid, blocks drawn from all
// over it until their mean is steady, and a run of neighbours for the model of L2.
#pragma once

#include "analysis/skim/effort.h"
#include "analysis/skim/ledger.h"
#include "observe/counting/recorder.h"
#include "observe/dataflow/footprint.h"

// How a launch's last round ended.
typedef enum RoundsEnding {
    ROUNDS_FINISHED,
    ROUNDS_COMPLETED, // long blocks were cut short, and their loops scaled up
    ROUNDS_CUT,       // one was cut short, and it is not known how long it would have gone on
    ROUNDS_FAILED,
} RoundsEnding;

typedef struct Rounds {
    Arena *arena; // for the outcome
    const Device *device;
    const PtxListing *listing;
    ExecKernel *kernel;
    const float *weights; // see effort.h
    Allowance allowance;
    bool is_known_cheap; // so it runs whole, in one round
    bool has_vast_buffer;
    const Recorder *recorder; // null if the launch is not counted
    // These two are shared, and are left alone by a kernel that polls, which runs without the lock.
    Ledger *ledger;
    Footprint *footprint;

    // The outcome.
    GridPart part; // but for its `uses`
    RoundsEnding ending;
    bool is_cramped;             // its stores scatter so widely that RAM allowed only a few blocks
    bool is_unsteady;            // the last blocks that were drawn moved the mean a lot
    double effort, whole_effort; // that it took, and that all of the launch would
    double scale;                // from the work that ran to that of the whole launch
    double spread;               // see spread.h; it stays as it was if no block was watched for it
    double spread_as_run;        // which is less, if neighbours ran and shared their pages
} Rounds;

// Like exec_launch, but the counts are for the whole grid. Being cut short is no failure.
bool rounds_run(Rounds *rounds, const ExecLaunch *launch, ExecResult *result, Error *error);
