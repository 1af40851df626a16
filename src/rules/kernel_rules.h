// The kernel rules, in the order in which they explain a cost: the most specific first. Each is
// also tried on the launch as those before it left it, and is dropped if its gain has gone.
#pragma once

#include "rules/edit.h"
#include "rules/trial.h"

// How a rule's findings are treated.
typedef enum Manner {
    MANNER_PLAIN,       // a note even where it costs nothing, since nobody means to write it
    MANNER_COUNTED,     // a note if it costs anything
    MANNER_ADVICE,      // a restructuring: it needs a clear gain, of more than a launch costs
    MANNER_ALTERNATIVE, // advice that leaves the launch as it was for the rules after it
} Manner;

// X(rule, function, manner)
#define KERNEL_RULES(X)                                       \
    X(REGISTER_SPILL, rule_register_spill, PLAIN)             \
    X(LOCAL_ARRAY, rule_local_array, COUNTED)                 \
    X(CAS_LOOP, rule_cas_loop, PLAIN)                         \
    X(ATOMIC_CONTENTION, rule_atomic_contention, COUNTED)     \
    X(DOUBLE_PROMOTION, rule_double_promotion, PLAIN)         \
    X(BLOCK_SHAPE, rule_block_shape, COUNTED)                 \
    X(STRUCT_LAYOUT, rule_struct_layout, COUNTED)             \
    X(POOR_LOCALITY, rule_poor_locality, COUNTED)             \
    X(UNCOALESCED_ACCESS, rule_uncoalesced_access, COUNTED)   \
    X(MISALIGNED_ACCESS, rule_misaligned_access, PLAIN)       \
    X(BANK_CONFLICT, rule_bank_conflict, COUNTED)             \
    X(CONSTANT_DIVERGENCE, rule_constant_divergence, COUNTED) \
    X(POINTER_ALIASING, rule_pointer_aliasing, COUNTED)       \
    X(DEBUG_CALL, rule_debug_call, PLAIN)                     \
    X(BLOCK_SIZE, rule_block_size, ADVICE)                    \
    X(UNEVEN_LOOP, rule_uneven_loop, ADVICE)                  \
    X(DIVERGENT_BRANCH, rule_divergent_branch, COUNTED)       \
    X(LOW_OCCUPANCY, rule_low_occupancy, ADVICE)              \
    X(LATENCY_BOUND, rule_latency_bound, ALTERNATIVE)         \
    X(SMALL_GRID, rule_small_grid, ADVICE)                    \
    X(READ_ONLY_PATH, rule_read_only_path, ADVICE)            \
    X(MISSED_REUSE, rule_missed_reuse, ADVICE)                \
    X(CONSTANT_ARGUMENT, rule_constant_argument, ADVICE)      \
    X(SCALAR_HALF, rule_scalar_half, ADVICE)                  \
    X(BARRIER_COST, rule_barrier_cost, ADVICE)                \
    X(SLOW_MATH, rule_slow_math, ADVICE)                      \
    X(NARROW_ACCESS, rule_narrow_access, ADVICE)              \
    X(DOUBLE_PRECISION, rule_double_precision, ADVICE)

#define KERNEL_RULE_DECLARATION(rule, function, manner) KernelRule function;
KERNEL_RULES(KERNEL_RULE_DECLARATION)

// Why a global access touches the sectors that it does. Each has one rule.
typedef enum Spread {
    SPREAD_TIGHT,      // as few as it can, or nothing would help
    SPREAD_RECORDS,    // struct-layout
    SPREAD_GATHERED,   // poor-locality
    SPREAD_RESAMPLED,  // read-only-path
    SPREAD_STRIDED,    // uncoalesced-access
    SPREAD_MISALIGNED, // misaligned-access
} Spread;

Spread coalescing_classify(const Trial *trial, const Site *site);
