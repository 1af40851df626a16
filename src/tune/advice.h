// Puts a variant into words, and says what the user must do to get it: flags, a patch, or edits by
// hand.
#pragma once

#include "tune/tune.h"
#include "tune/workshop.h"

// Such as "-Xptxas=-dlcm=cg, block 256", or "as it is".
const char *advice_summary(Arena *arena, const Device *device, const BuiltVariant *built);
// Fills in the changes, flags, patch and `by_hand` of `tuned`.
void advice_give(const Workshop *workshop, const BuiltVariant *original, const BuiltVariant *best,
                 TunedKernel *tuned);
