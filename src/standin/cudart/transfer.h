// Copies and memsets. Every shape of either is described as a box, checked, and then done by rows.
#pragma once

#include "standin/cudart/work.h"

typedef struct cudaMemcpy3DParms CopyBox;

CopyBox transfer_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                      size_t height, enum cudaMemcpyKind kind);
CopyBox transfer_line(void *to, const void *from, size_t size, enum cudaMemcpyKind kind);

// Each checks its description, and makes work of it.
cudaError_t transfer_prepare_copy(const CopyBox *copy, Work *work);
cudaError_t transfer_prepare_line(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                                  Work *work);
cudaError_t transfer_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind, Work *work);
cudaError_t transfer_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                                 enum cudaMemcpyKind kind, Work *work);
cudaError_t transfer_prepare_set(const SetWork *set, Work *work);

bool transfer_is_empty(const Work *work); // a copy or a memset of nothing
// Whether the call that submits a copy or a memset returns only when that is done.
bool transfer_holds_host(const Work *work);
// Otherwise the program may change pageable memory at once. Null for any other source.
const char *transfer_stage(Arena *arena, const CopyBox *copy);

cudaError_t transfer_copy(const CopyBox *copy, const char *staged, Call call);
cudaError_t transfer_set(const SetWork *set, Call call);
