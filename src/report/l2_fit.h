// Says when a kernel is as fast as it is only because its data fits in L2. On a larger input it
// would wait for DRAM, so its time, its bound and its findings would be others.
#pragma once

#include "report/report.h"

// The bytes that a launch of the kernel touches, if that is so of it; otherwise 0.
uint64_t l2_fit_bytes(const Device *device, const ProfileKernel *kernel);
// One sentence about all such kernels that matter to the program; null if there is none.
const char *l2_fit_remark(Arena *arena, const Report *report);
