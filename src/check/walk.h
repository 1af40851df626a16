// The two halves of usage_of. walk.c works out each register as a polynomial, and tells usage.c of
// the addresses and comparisons that it meets; usage.c draws the conclusions.
#pragma once

#include "check/usage.h"

// What is known of a register.
typedef struct Symbolic {
    Polynomial polynomial;
    FactorSet sources;           // all that it depends on, even through an unknown factor
    const PtxVariable *variable; // whose address is added to it; or null
    unsigned loaded_from;        // the factor of the pointer that it was loaded through; or 0
    bool is_wrapped;             // its thread index is only some low bits, such as the lane
} Symbolic;

#define THREAD_FACTORS factor_set(FACTOR_THREAD, 3)
#define BLOCK_FACTORS factor_set(FACTOR_BLOCK, 3)
#define SLOT_FACTORS factor_set(FACTOR_SLOT, FACTOR_COUNT - FACTOR_SLOT)

// The factor of that slot, which is added if it is new; FACTOR_UNKNOWN if there are too many.
unsigned usage_slot(Arena *arena, Usage *usage, const PtxVariable *variable, uint32_t offset,
                    PtxType type);
void usage_add_role(Usage *usage, FactorSet factors, Role role);
// Gives the factor of the pointer that the address is based on, or 0. It is guarded if a test of
// the thread's own index may skip it.
unsigned usage_note_address(Usage *usage, const PtxInstruction *instruction,
                            const Symbolic *address, bool is_guarded);
// A loop takes a register from `start` on by `step`.
void usage_note_step(Usage *usage, const Symbolic *start, const Polynomial *step);
void usage_note_division(Usage *usage, const Symbolic *dividend, const Symbolic *divisor);
// Of a product, or of a shift right if `is_shift`; `is_high` if only its upper half is kept.
void usage_note_scaling(Usage *usage, const Symbolic *a, const Symbolic *b, bool is_high,
                        bool is_shift);
void usage_note_equality(Usage *usage, const Symbolic *a, const Symbolic *b);
void usage_note_comparison(Arena *arena, Usage *usage, const Symbolic *a, const Symbolic *b);
// Notes that a value is used as a float of that type, or as a pointer or texture.
void usage_note_kind(Usage *usage, const Symbolic *value, SlotKind kind, PtxType type);

void walk_kernel(Arena *arena, Usage *usage, const PtxListing *listing);
