// What `warplint tune` found, as text and as JSON.
#pragma once

#include "tune/tune.h"

// `all` lists every variant, and not just why some were rejected.
const char *tuning_text(Arena *arena, const TuneResult *result, bool colour, bool all);
const char *tuning_json(Arena *arena, const TuneResult *result);
