// The helpers of every table of forms, for code that joins their expressions.
#pragma once

#include "exec/forms/bitwise.h"
#include "exec/forms/conversions.h"
#include "exec/forms/doubles.h"
#include "exec/forms/floats.h"
#include "exec/forms/integers.h"
