// A kernel's time for each shape of block, so that a program which tries several can compare them.
#pragma once

#include "report/report.h"

// Fills `blocks`, if the kernel was launched with more than one shape.
void sweep_gather(Arena *arena, ReportKernel *kernel, const Device *device,
                  const ProfileKernel *from);
// Adds the shapes of another run's kernel. Do this before the kernels' totals are added.
void sweep_merge(Arena *arena, ReportKernel *sum, const ReportKernel *part);
// Whether more than one shape takes enough of the kernel's time to be worth a row.
bool sweep_is_shown(const ReportKernel *kernel);
