// Which of a kernel's floating-point numbers may be rounded otherwise. Where a float decides an
// address, other rounding could take an access out of bounds for an input that no trial saw.
#pragma once

#include "fix/task.h"

// Where floats may decide addresses.
typedef struct Steering {
    bool in_kernel;   // in the task's kernel, or in what it calls
    bool in_any_code; // in any code for the device
} Steering;

Steering rounding_find_steering(const RepairTask *task);
// Whether other rounding of a number is sure to leave every address as it is.
bool rounding_may_change(const RepairTask *task, Steering steering, const Node *number);
