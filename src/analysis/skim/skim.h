// --skim runs only a sample of a program's work, and scales that up. Here it is decided whether a
// launch runs, and what follows from leaving any of it out. The other files of this folder:
//
//   account  what the sessions of a process share
//   effort   what running something costs warplint, and how much each launch is allowed
//   rounds   which blocks of a launch run; and `trips`, for blocks that are too long
//   spread   how much RAM a launch's stores take
//   study    which arguments and loads can change what a launch costs
//   series   the launches that stand for those left out
//   effects  what a launch that is not run whole leaves behind, and casts doubt on
//   ledger   which buffers hold results that were never computed
#pragma once

#include "analysis/skim/account.h"
#include "analysis/skim/rounds.h"
#include "analysis/skim/series.h"

// What a kernel's figures lack, the gravest last. effects.c has the words.
typedef enum SkimDoubt {
    DOUBT_NONE,
    DOUBT_BRANCHES,
    DOUBT_LOOP,
    DOUBT_CRAMPED,
    DOUBT_UNEVEN,
    DOUBT_ERRATIC,
    DOUBT_LATER,
    DOUBT_CUT,
    DOUBT_ADDRESSES,
    DOUBT_ENDLESS,
    DOUBT_FAULT,
} SkimDoubt;

typedef struct SkimKernel {
    KernelStudy study;
    Map by_site; // Series, by the launch's line and block
    ARRAY(Series *) series;
    BufferUses uses; // of its latest launch
    double spread;   // likewise: see spread.h
    uint64_t latest; // the number of that launch in its process
    SkimDoubt doubt;
} SkimKernel;

// One launch. The session sets the first four members.
typedef struct SkimLaunch {
    Session *session;
    KernelRecord *kernel;
    ObservedLaunch *observed;
    const ProfileGroup *alone; // the launch as a group of its own

    Arena arena;
    LaunchArguments arguments;
    Series *series;
    Exemplar *nearest; // or null
    double distance;
    SteeringData steering;
    bool changes_nothing; // it repeats a launch whose results are still in place
    bool is_for_data;     // it runs for its results, and not to be measured
    bool is_right;        // it has left the results that a whole run would
    PtxSteering guess;    // how far it was steered by data that was never computed
    UnseenAccesses unseen;
    Rounds rounds;
    BufferUses *uses;
} SkimLaunch;

// True if the launch is left out; it is then counted and announced, and `result` is filled in.
// Otherwise the other steps follow, with effects_judge before the last.
bool skim_leaves_out(SkimLaunch *launch, SessionResult *result);
void skim_plan_counting(const SkimLaunch *launch, RecorderLaunch *plan); // if it is analysed
bool skim_execute(SkimLaunch *launch, ExecResult *result, Error *error);
// `group` is the one that it was folded into; null if its kernel is not analysed.
void skim_end(SkimLaunch *launch, GroupRecord *group, SessionResult *result);

// For a profile: adds the launches that were left out to the kernel's groups.
void skim_settle(Session *session, const KernelRecord *kernel);
