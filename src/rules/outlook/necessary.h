// The work that a kernel cannot do without, from which its floor follows.
#pragma once

#include "rules/kernel/shared/sketch.h"

// The sketch's launches with only their distinct bytes, and the arithmetic that goes into results.
Workload necessary_work(const Sketch *sketch);
