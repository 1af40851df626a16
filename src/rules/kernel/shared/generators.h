// Recognises the set-up of cuRAND's generators, by the tables with which they skip ahead.
#pragma once

#include "rules/kernel/shared/sketch.h"

// The name of the generator whose tables a site reads, or null.
const char *generator_of(const SketchSite *site);
// Whether much of the kernel's work is such set-up, which every further thread would repeat.
bool generator_setup_is_heavy(const Sketch *sketch);
