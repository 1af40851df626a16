// Turns the runtime's descriptions of launches, copies and host functions into the core's work,
// whether that is for a stream or for the node of a graph.
#pragma once

#include "standin/cudart/front.h"

typedef struct LaunchRequest {
    const void *host_function;
    dim3 grid, block;
    size_t dynamic_shared;
    void **arguments;
    LaunchOptions options;
} LaunchRequest;

void describe_launch_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value,
                               LaunchOptions *options);
cudaError_t describe_launch(const LaunchRequest *request, uint32_t site, Work *work);

BoxSize box_of(struct cudaExtent extent);
struct cudaExtent extent_of(BoxSize size);

// Shapes of copy. These check nothing.
CopyWork copy_of_line(void *to, const void *from, size_t size, enum cudaMemcpyKind kind);
CopyWork copy_of_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                      size_t height, enum cudaMemcpyKind kind);
CopyWork copy_of_box(const struct cudaMemcpy3DParms *box);
struct cudaMemcpy3DParms copy_as_box(const CopyWork *copy);

cudaError_t describe_copy(CopyWork copy, Work *work);
cudaError_t describe_box_copy(const struct cudaMemcpy3DParms *box, Work *work);
cudaError_t describe_copy_to_symbol(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind, Work *work);
cudaError_t describe_copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, Work *work);

Work describe_host_function(cudaHostFn_t function, void *argument);
Work describe_callback(cudaStreamCallback_t callback, cudaStream_t stream, void *argument);
