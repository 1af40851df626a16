// A series is the launches of one kernel from one line, with one shape of block. Those that run are
// kept as exemplars, and each that is left out counts as the exemplar whose arguments are nearest.
#pragma once

#include "analysis/records.h"
#include "analysis/skim/study.h"

// How an exemplar used a buffer. If an argument pointed into it, so does the same argument of a
// launch that the exemplar stands for.
typedef struct ExemplarUse {
    BufferUse use; // whose buffer may be gone
    uint32_t id;
    PtxSteering steers;      // what the loads from it decided
    PointerArgument pointer; // with a null buffer if there was none
} ExemplarUse;

typedef struct Exemplar {
    double place[MOST_COORDINATES];
    double blocks;
    double effort, whole_effort;
    bool is_first; // of its kind, so it found none of its data or code left in the caches
    bool was_cut, was_guessed; // short; and steered by data that was never computed
    uint64_t used_at;          // in launches of the series
    ARRAY(ExemplarUse) uses;
    uint64_t hash;     // of its arguments
    uint64_t ended_at; // by the ledger's clock
    bool was_right;    // its results are those of a whole run
    UnseenAccesses unseen;

    // For a kernel that is analysed.
    GroupRecord *group;
    ExecCount *executed; // by listing index
    Counters *sites;     // by site number
    Workload workload;
    double us;
    unsigned like_runs; // that its counters are the mean of
    // The launches that it has stood for, and that its group does not have yet.
    double owed_launches, owed_blocks, owed_us;
} Exemplar;

typedef struct Series {
    ARRAY(Exemplar *) exemplars;
    Exemplar *latest;               // that ran
    double reach[MOST_COORDINATES]; // how far an exemplar stands for others, along each
    uint64_t launches, samples;     // the second are those that ran only to be measured
    uint64_t left_out, gap;         // since one ran; and how many may be, before one is checked
    bool is_erratic;                // a launch has been far from what its exemplar foretold
    unsigned new_results; // launches that ran since they wrote a buffer for the first time
} Series;

Series *series_create(Arena *arena);
// Null if there is none. A `distance` up to 1 is within reach.
Exemplar *series_nearest(const Series *series, const LaunchArguments *arguments, double *distance);
// Adjusts the reach and the gap, after a launch was off what `nearest` foretold by a share of
// `error`.
void series_learn(Series *series, const Exemplar *nearest, const LaunchArguments *arguments,
                  double error);
// Gives room for a new exemplar. `bytes` counts the memory of all of a process's.
Exemplar *series_make_room(Session *session, KernelRecord *kernel, Series *series, size_t *bytes);

// Keeps what a launch that has just been folded into `group` counted. If it `did_the_same` as the
// last, it differs only in what it found in the caches, and the counters become the mean.
void exemplar_keep_counts(Session *session, const KernelRecord *kernel, Exemplar *exemplar,
                          GroupRecord *group, const ExecCount *executed, const Workload *workload,
                          bool did_the_same);
void exemplar_keep_uses(Arena *arena, Exemplar *exemplar, const BufferUses *uses,
                        const LaunchArguments *arguments);

// The state of the data that steered an exemplar, as a later launch finds it.
typedef struct SteeringData {
    PtxSteering uncomputed; // the most that any of it decides which was never computed
    bool has_changed;
} SteeringData;

// What a launch with these arguments and blocks would touch, if it is like the exemplar.
SteeringData exemplar_assume_uses(Session *session, const Exemplar *exemplar,
                                  const LaunchArguments *arguments, double blocks,
                                  BufferUses *uses);
// The PLACE_SETTINGS of a launch with these arguments, from the buffers that steered the exemplar.
double exemplar_settings(Session *session, const Exemplar *exemplar,
                         const LaunchArguments *arguments);
double exemplar_estimate_us(const Device *device, const Exemplar *exemplar, double blocks);
// Adds the launches that it owes to its group.
void exemplar_settle(Session *session, const KernelRecord *kernel, Exemplar *exemplar);
