// Device memory: every buffer that a kernel may touch. An access outside them all is a fault.
// A device address is the host address of the same bytes, unless a buffer was placed elsewhere.
// All calls are thread-safe, but a buffer must not be released while a launch runs.
#pragma once

#include "support/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum BufferKind {
    BUFFER_DEVICE,
    BUFFER_MANAGED,
    BUFFER_HOST,     // pinned or registered
    BUFFER_VARIABLE, // a __device__ variable
    BUFFER_CONSTANT, // a __constant__ variable
    BUFFER_ARRAY,    // behind a texture or surface
    BUFFER_HEAP,     // behind malloc in a kernel
} BufferKind;

typedef struct Buffer {
    uint64_t address, size;
    char *bytes;
    // What cache models use for `address`. It has the same low 9 bits, but is alike in every run.
    uint64_t model_address;
    uint32_t id; // counts from 0 in order of allocation, and is never reused
    BufferKind kind;
    uint32_t row_pitch; // of an array, whose rows the hardware interleaves; else 0
    bool owns_bytes;
    const char *name; // for messages: a variable's name, or "allocated at a.cu:12"; may be null
    void *user;       // free for the allocator's use
} Buffer;

// The host reads and writes such a buffer with no call.
static inline bool buffer_host_can_see(const Buffer *buffer)
{
    return buffer->kind == BUFFER_HOST || buffer->kind == BUFFER_MANAGED;
}

typedef struct Memory Memory;

Memory *memory_create(void);
void memory_destroy(Memory *memory);

// From now on large buffers get no huge pages, of which a few writes would take a great many.
void memory_expect_sparse_use(Memory *memory);

// Zeroed and aligned to 512 bytes; pages cost no RAM until touched. Null if the host refuses.
Buffer *memory_allocate(Memory *memory, uint64_t size, BufferKind kind);
// Like memory_allocate, but kernels find the bytes at `address`, unless that is 0. The caller must
// keep it aligned, and clear of every other buffer.
Buffer *memory_allocate_at(Memory *memory, uint64_t address, uint64_t size, BufferKind kind);
// Lets kernels reach the caller's `bytes` at `address`. Null if that overlaps another buffer.
Buffer *memory_place(Memory *memory, uint64_t address, void *bytes, uint64_t size, BufferKind kind);
void memory_release(Memory *memory, Buffer *buffer);

Buffer *memory_find(Memory *memory, uint64_t address);    // that holds it, or null
Buffer *memory_nearest(Memory *memory, uint64_t address); // null only if there is none at all
// Iterates in order of address: the first buffer that starts at or after it, or null.
Buffer *memory_next(Memory *memory, uint64_t address);

// Texture and surface objects are handles, so that a stale or wild one is caught. Never zero.
uint64_t memory_add_handle(Memory *memory, void *object);
void *memory_handle(Memory *memory, uint64_t handle); // null if there is none
void memory_remove_handle(Memory *memory, uint64_t handle);
uint64_t memory_removed_handles(Memory *memory); // so far

// What malloc in a kernel draws on; made on first use. The size can be set until then.
Buffer *memory_heap(Memory *memory);
bool memory_set_heap_size(Memory *memory, uint64_t size);
