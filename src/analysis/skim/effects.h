// What follows from a launch that is left out, runs in part, or reads what was never computed.
#pragma once

#include "analysis/skim/skim.h"

// What the ledger says about the buffers that a launch uses.
typedef struct UseSummary {
    bool reads_uncomputed;
    bool is_unchanged; // since the nearest exemplar; and it reads nothing that it writes
    bool writes_new_buffer, writes_flag;
} UseSummary;

UseSummary effects_summarise(const SkimLaunch *launch);
// The most that the loads from a buffer decided, in a launch that has just run.
PtxSteering effects_steering(const SkimLaunch *launch, const Buffer *buffer);

void effects_of_leaving_out(SkimLaunch *launch);
// For a launch that ran, after the observers' `end_launch`. False if it has failed, and not for
// lack of data.
bool effects_judge(SkimLaunch *launch, SessionResult *result);
void effects_note_writes(SkimLaunch *launch); // in the ledger

// Says in a profile what the kernel's figures lack.
void effects_describe(Arena *arena, const KernelRecord *kernel, ProfileKernel *described);
