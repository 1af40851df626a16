// What-if assemblies: a kernel as ptxas would have made it after a change, such as another register
// cap or a constant argument. Rules price those changes, but have no ptxas, so they are made here.
#pragma once

#include "analysis/records.h"

// Gives the groups of `kernel`, which is a snapshot of `record`, the variants that may matter.
void variants_add(Arena *arena, const Device *device, const KernelRecord *record,
                  ProfileKernel *kernel);
