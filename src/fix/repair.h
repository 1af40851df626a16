// From a finding to edits. Each kind of repair is a file in repairs/ and a row of the table in
// repair.c. A repair may propose several ways, the most natural first.
//
// Each way must be right for every input, which a trial cannot show: that sees one. So a repair
// goes through the uses of what it changes, and refuses at the first that it does not understand.
// Whether a way is faster is left to the trial.
#pragma once

#include "fix/edit.h"
#include "rules/finding.h"
#include "source/codebase.h"

typedef ARRAY(Proposal *) Proposals;

// What a repair works from.
typedef struct RepairSite {
    Arena *arena;
    const Finding *finding; // its files are those that the units were parsed from
    Codebase *codebase;
    const Node *kernel; // its definition; null for a library's, or for a whole-program finding
    Nodes code;         // every node of the kernel and of the user's functions that it can call
    bool steers, any_steers; // floats may decide addresses: in that code; in any for the device
    Proposals proposals;
} RepairSite;

// Adds proposals to the site, or fails with the reason why it has none.
typedef bool RepairFunction(RepairSite *site, Error *error);

typedef struct Repairer {
    const char *summary;
    RepairFunction *propose;
    double least_gain;      // below this it is not worth a change to the code
    const char *assumption; // what `--unsafe` accepts; null if it is right for every input
    const char *by_hand;    // for when it is refused
} Repairer;

const Repairer *repair_for(RepairKind kind); // null for REPAIR_NONE
// The ways to make a finding's repair. Of the finding, this reads `repair`, `kernel`,
// `kernel_name`, `at`, `also`, `launched_at` and `block`.
bool repair_propose(Codebase *codebase, const Finding *finding, Proposals *proposals, Error *error);

// For the files in repairs/.

#define CAPTURE_CALLS "cudaStreamBeginCapture cudaStreamBeginCaptureToGraph cuStreamBeginCapture_v2"

RepairFunction repair_pad_shared, repair_launch_bounds, repair_native_atomic, repair_warp_sum,
    repair_float_math, repair_fast_math, repair_block, repair_grid, repair_swap_indices,
    repair_restrict, repair_drop_debug_call, repair_specialise, repair_pin_host, repair_prefetch;

__attribute__((format(printf, 2, 3))) Proposal *site_propose(RepairSite *site, const char *format,
                                                             ...);
bool site_need_kernel(const RepairSite *site, Error *error);
bool site_is_blamed(const RepairSite *site, const Node *node); // it is on a line of the finding
// The kernel's launches on the finding's host line, or all that are found if none is there.
bool site_launches(const RepairSite *site, Nodes *launches, Error *error);
Nodes site_declarations(const RepairSite *site); // of the kernel, with its definition
// Fails if an edit of a node's token would reach a node of its kind that is not in `own`, or
// code that was not read. That happens in the body of a macro.
bool site_owns_token(const RepairSite *site, const Node *node, const Nodes *own, Error *error);
// Fails if a kernel's blocks may wait for one another, and so must all fit on the card at once.
bool site_blocks_are_free(const RepairSite *site, const Node *kernel, Error *error);
void site_find_steering(RepairSite *site); // sets `steers` and `any_steers`, for the next
// Whether other rounding of a number leaves every address as it is.
bool site_may_round(const RepairSite *site, const Node *number);
const char *site_fresh_name(const RepairSite *site, const char *wish); // one that nothing has
// Defines a helper in each unit that uses it, unless an earlier repair has, and yields its name.
// One for the device goes above its first user, and one for the host to the top of the file.
// `$` in the text stands for that, and the text's first line is a comment.
const char *site_add_helper(const RepairSite *site, Proposal *proposal, const char *wish,
                            const char *text, const Nodes *users);
