// A variant in words, and what the user must do to have it.
#pragma once

#include "tune/tune.h"
#include "tune/workshop.h"

// "block 256, -Xptxas -dlcm=cg", or "as it is".
const char *advice_summary(Arena *arena, const Device *device, const Product *product);
// Fills the changes, flags, patch and what is left to do by hand.
void advice_give(const Workshop *workshop, const Product *original, const Product *best,
                 TunedKernel *tuned);
