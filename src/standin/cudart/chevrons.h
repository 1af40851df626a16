// The <<<>>> of a launch. Generated code pushes its configuration, works out the arguments, and
// calls the kernel's host function, which pops the configuration and launches.
#pragma once

#include "standin/cudart/front.h"

uint32_t chevrons_take_site(void); // of the <<<>>> that led here, or else of the current call
// Passes a launch's code on. If that is a new error, the report will say that it did not run.
cudaError_t chevrons_note_refusal(uint32_t site, cudaError_t code);
