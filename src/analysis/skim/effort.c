// The costs of instructions to the executor, and how a process's budget is shared out.
#include "analysis/skim/effort.h"

#include "support/bits.h"

#include <math.h>

// With this much spent, allowances are an eighth of what they were at first.
static const double BUDGET = 12e9;
static const double SAMPLE = 0.4e9, WHOLE = 4e9, REPEATS = 4e9, LEAST_BLOCK = 0.2e9;
static const double FRESH_BYTES = 2e9, LEAST_FRESH_BYTES = 16e6;
enum { RUNS_AT_FULL_ALLOWANCE = 4, EXHAUSTED_AT = 3 /* budgets */ };

Allowance effort_allowance(const EffortBudget *budget, uint64_t runs)
{
    double share = pow(1 + budget->spent / BUDGET, -3);
    double sample = SAMPLE * share * fmin(RUNS_AT_FULL_ALLOWANCE / (double)(runs + 1), 1);
    double whole = runs ? sample : WHOLE * share;
    return (Allowance){sample, whole, fmax(FRESH_BYTES - budget->fresh_bytes, LEAST_FRESH_BYTES),
                       fmax(WHOLE * share, LEAST_BLOCK)};
}

bool effort_affords_repeat(const EffortBudget *budget, double effort, bool changes_nothing)
{
    return budget->on_repeats + effort <= (changes_nothing ? REPEATS / 4 : REPEATS) &&
           effort <= effort_allowance(budget, 0).whole;
}

bool effort_affords_ram(const EffortBudget *budget, double fresh_bytes)
{
    return fresh_bytes <= fmax(FRESH_BYTES - budget->fresh_bytes, LEAST_FRESH_BYTES / 64);
}

bool effort_is_exhausted(const EffortBudget *budget)
{
    return budget->spent > EXHAUSTED_AT * BUDGET;
}

static float weight_of_access(const PtxInstruction *access, const PtxOrigin *address)
{
    if (!ptx_uses_memory(access))
        return 1;
    if (access->opcode == PTX_OP_ATOM || access->opcode == PTX_OP_RED)
        return address->traits & PTX_FROM_GATHER ? 400 : 150;
    float gathering = address->traits & PTX_FROM_GATHER ? 100 : 0;
    return gathering + (access->spaces[0] == PTX_LOCAL ? 40.0F : 5.0F) * (float)access->vector;
}

static float weight_of(const PtxInstruction *instruction, const PtxOrigin *address)
{
    switch (ptx_class(instruction)) {
    case PTX_CLASS_MATH: return 16;
    case PTX_CLASS_CONVERT:
    case PTX_CLASS_WARP: return 10;
    case PTX_CLASS_BARRIER:
    case PTX_CLASS_VIDEO:
    case PTX_CLASS_CARRY: return 40;
    case PTX_CLASS_MEMORY: return weight_of_access(instruction, address);
    case PTX_CLASS_TEXTURE:
    case PTX_CLASS_MATRIX: return 1000;
    default: return instruction->opcode == PTX_OP_CALL ? 100 : 1.2F;
    }
}

const float *effort_weights(Arena *arena, const PtxListing *listing, const PtxOrigins *origins)
{
    float *weights = ARENA_ARRAY(arena, float, listing->instructions.count);
    for (size_t i = 0; i < listing->instructions.count; i++)
        weights[i] = weight_of(listing->instructions.items[i], &origins->addresses[i]);
    return weights;
}

// The warps of a team share the dispatch of each instruction.
double effort_of_dispatch(uint32_t team)
{
    return 16.0 / MIN(team, (uint32_t)TEAM_SIZE);
}

// Lanes that are idle mostly mean that other warps of the team are, and that it has split.
double effort_of_counts(const float *weights, const ExecCount *counts, size_t count, uint32_t team)
{
    enum { WARP_START = 20, SPLIT = 15, IDLE_WARP = 8 };
    double dispatch = effort_of_dispatch(team), effort = WARP_START * (double)counts[0].warps;
    for (size_t i = 0; i < count; i++)
        effort += (double)counts[i].warps * (weights[i] + dispatch + IDLE_WARP) -
                  (double)counts[i].lanes * IDLE_WARP / WARP_SIZE +
                  (double)counts[i].divergent * SPLIT;
    return effort;
}

double effort_of_touching(double bytes)
{
    return bytes / 2;
}

double effort_of_launch(size_t instructions)
{
    return 10e3 + 50 * (double)instructions;
}
