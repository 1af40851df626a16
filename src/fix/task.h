// A RepairTask is what a repair works from: one finding, the user's parsed code, and the part of
// that code which the finding is about. The repair adds its proposals to it. The functions here are
// the look-ups that repairs share.
#pragma once

#include "fix/edit.h"
#include "rules/finding.h"
#include "source/codebase.h"

typedef struct RepairTask {
    Arena *arena;
    const Finding *finding; // its locations are in the files of the codebase
    Codebase *codebase;
    const Node *kernel; // its definition; null for a library's, or for a whole-program finding
    Nodes code;         // every node of the kernel and of the user's functions that it can call
    Proposals proposals;
} RepairTask;

// Finds the finding's kernel and its code.
RepairTask task_start(Codebase *codebase, const Finding *finding);

// Adds a proposal with no edits yet. Its description is what the user reads in the table.
__attribute__((format(printf, 2, 3))) Proposal *task_propose(RepairTask *task, const char *format,
                                                             ...);
// Takes back the proposal that was added last.
void task_withdraw(RepairTask *task);

// Fails if the kernel's definition is not in the user's files.
bool task_need_kernel(const RepairTask *task, Error *error);
// The kernel's prototypes and its definition.
Nodes task_declarations(const RepairTask *task);
// The kernel's launches on the finding's host line, or all of them if none is there.
bool task_launches(const RepairTask *task, Nodes *launches, Error *error);
// Fails, saying that no launch of the kernel was found.
bool task_refuse_unlaunched(const RepairTask *task, Error *error);
// Whether a node's statement is on one of the finding's lines.
bool task_is_blamed(const RepairTask *task, const Node *node);
// Fails if an edit of a node's token would also change a node of its kind that is not in `own`, or
// code that was not parsed. That happens when the token is in the body of a macro.
bool task_owns_token(const RepairTask *task, const Node *node, const Nodes *own, Error *error);
