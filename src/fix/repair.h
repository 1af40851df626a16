// From a finding to edits. Each kind of repair is a file in repairs/ and a row of the table in
// repair.c. A repair may propose several ways, the most natural first. It need not be sure of
// them: nothing is kept until it has been built, run and compared.
#pragma once

#include "fix/workspace.h"
#include "rules/finding.h"

typedef ARRAY(Proposal *) Proposals;

// What a repair works from.
typedef struct RepairSite {
    Arena *arena;
    const Finding *finding; // its files are those that the units were parsed from
    SourceUnits units;
    Nodes everything;   // of all units
    const Node *kernel; // its definition; null for a library's, or for a whole-program finding
    Nodes code;         // every node of the kernel and of the user's functions that it can call
    Proposals proposals;
} RepairSite;

// Adds proposals to the site, or fails with the reason why it has none.
typedef bool RepairFunction(RepairSite *site, Error *error);

typedef struct Repairer {
    const char *summary;
    RepairFunction *propose;
    bool unsafe;       // it changes rounding, or rests on what this run saw
    double least_gain; // below this it is not worth a change to the code
} Repairer;

const Repairer *repair_for(RepairKind kind); // null for REPAIR_NONE
// The ways to make a finding's repair. Of the finding, this reads `repair`, `kernel`,
// `kernel_name`, `at`, `also`, `launched_at` and `block`.
bool repair_propose(Arena *arena, SourceUnits units, const Finding *finding, Proposals *proposals,
                    Error *error);

// For the files in repairs/.

RepairFunction repair_pad_shared, repair_launch_bounds, repair_native_atomic, repair_warp_sum,
    repair_float_math, repair_fast_math, repair_block, repair_grid, repair_swap_indices,
    repair_restrict, repair_drop_debug_call, repair_specialise, repair_pin_host, repair_prefetch;

__attribute__((format(printf, 2, 3))) Proposal *site_propose(RepairSite *site, const char *format,
                                                             ...);
bool site_need_kernel(const RepairSite *site, Error *error);
bool site_is_blamed(const RepairSite *site, const Node *node); // it is on a line of the finding
// The kernel's launches: all of them, or those on the finding's host line.
bool site_launches(const RepairSite *site, bool all, Nodes *launches, Error *error);
Nodes site_declarations(const RepairSite *site); // of the kernel, with its definition
Nodes site_calls(const RepairSite *site, const Node *function); // and launches, in every unit
const Node *site_callee(const RepairSite *site,
                        const Node *call); // in any unit; null if not theirs
// What follows `#define NAME` for the macro that a token names; it has no file if there is none.
SourceSpan site_macro(const RepairSite *site, SourceSpan name);
const char *site_fresh_name(const RepairSite *site, const char *wish); // one that nothing has
