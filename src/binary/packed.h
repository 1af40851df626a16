// Records (json.h) as bytes, for files that only this build of warplint reads. The same table of
// fields describes them, and they are saved and loaded many times as fast as JSON.
#pragma once

#include "support/file.h"
#include "support/json.h"

Bytes packed_from_record(Arena *arena, const JsonField *fields, const void *record);
// Any bytes are safe to load. Members that were not saved are left alone, and strings point into
// `bytes`.
bool packed_to_record(Arena *arena, Bytes bytes, const JsonField *fields, void *record,
                      Error *error);
