// Copies and memsets. Every shape of either is described as a box, checked, and then done by rows.
#pragma once

#include "standin/core/work.h"

Status standin_describe_copy(const CopyWork *copy, Work *work);
Status standin_describe_set(const SetWork *set, Work *work);

// Whether the call that submits a copy or a memset returns only when that is done.
bool transfer_holds_host(const Work *work);
// Sets a copy's pageable source aside, since the program may change it as soon as its call
// returns. Null for any other source.
const char *transfer_stage(Arena *arena, const CopyWork *copy);

// Each checks the description again, since a graph or a job may outlive the memory that it names.
Status transfer_copy(const CopyWork *copy, const char *staged, Call call);
Status transfer_set(const SetWork *set, Call call);
