// --skim runs only a sample of a program's work, and scales that up. Here it is decided whether a
// launch runs, and what follows from leaving any of it out. The other files of this folder:
//
//   account  what the sessions of a process share
//   effort   what running something costs warplint, and how much each launch is allowed
//   rounds   which blocks of a launch run; and `trips`, for blocks that are too long
//   study    which arguments and loads can change what a launch costs
//   series   the launches that stand for those left out
//   ledger   which buffers hold results that were never computed
#pragma once

#include "analysis/skim/account.h"
#include "analysis/skim/rounds.h"
#include "analysis/skim/series.h"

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
    bool changes_nothing; // it repeats a launch whose results are still in place
    bool is_for_data;     // it runs for its results, and not to be measured
    bool is_right;        // it has left the results that a whole run would
    PtxSteering guess;    // how far it was steered by data that was never computed
    UnseenAccesses unseen;
    Rounds rounds;
    BufferUses *uses;
} SkimLaunch;

// True if the launch is left out; it is then counted and announced, and `result` is filled in.
// Otherwise the other steps follow.
bool skim_leaves_out(SkimLaunch *launch, SessionResult *result);
void skim_plan_counting(const SkimLaunch *launch, RecorderLaunch *plan); // if it is analysed
bool skim_execute(SkimLaunch *launch, ExecResult *result, Error *error);
// After the observers' `end_launch`. False if the launch has failed, and not for lack of data.
bool skim_judge(SkimLaunch *launch, SessionResult *result);
// `group` is the one that it was folded into; null if its kernel is not analysed.
void skim_end(SkimLaunch *launch, GroupRecord *group, const SessionResult *result);

// For a profile. The first adds the launches that were left out to the kernel's groups, and the
// second says what its figures lack.
void skim_settle(Session *session, const KernelRecord *kernel);
void skim_describe(const KernelRecord *kernel, ProfileKernel *described);
