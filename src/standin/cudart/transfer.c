// A description is checked again when it runs, since a graph may outlive the memory it names.
#include "standin/cudart/transfer.h"

#include "standin/cudart/array.h"
#include "standin/cudart/managed.h"
#include "standin/cudart/printed.h"
#include "standin/cudart/sessions.h"

#include <sys/mman.h>
#include <unistd.h>

enum { UNMAPPED_ZEROS_FROM = 1 << 28, TOO_LARGE_TO_STAGE = 4 << 20 };

// One end of a transfer, in bytes.
typedef struct Box {
    char *start;
    size_t row_pitch, slice_pitch;
    DataEnd data;
} Box;

typedef struct Transfer {
    Box to, from;
    struct cudaExtent size;
} Transfer;

static uint64_t volume(struct cudaExtent size)
{
    return size.width * size.height * size.depth;
}

static bool is_empty(struct cudaExtent size)
{
    return !size.width || !size.height || !size.depth;
}

static bool is_dense(const Box *box, struct cudaExtent size)
{
    return range_size(box->data.range) == volume(size);
}

static char *row_of(const Box *box, size_t y, size_t z)
{
    return box->start + z * box->slice_pitch + y * box->row_pitch;
}

// Finds the buffer that the box lies in. Sums are 128 bits wide, so that no size can wrap around.
static cudaError_t locate(Box *box, struct cudaExtent size, bool on_device)
{
    VALID(box->start && size.height <= UINT32_MAX && size.depth <= UINT32_MAX);
    uint64_t start = (uintptr_t)box->start;
    __uint128_t end = (__uint128_t)start + (__uint128_t)box->slice_pitch * (size.depth - 1) +
                      (__uint128_t)box->row_pitch * (size.height - 1) + size.width;
    const Buffer *buffer = allocation_buffer(box->start);
    VALID(buffer ? end <= buffer->address + buffer->size : !on_device && end <= INT64_MAX);
    box->data = (DataEnd){buffer, {start, (uint64_t)end}};
    return cudaSuccess;
}

static bool fits(size_t start, size_t size, size_t room)
{
    return start <= room && size <= room - start;
}

static cudaError_t box_in_array(cudaArray_const_t handle, struct cudaPos at, struct cudaExtent size,
                                Box *box)
{
    CUDA_ARRAY(array, handle);
    const TextureLevel *level = &array->level;
    VALID(at.x <= level->width &&
          fits(at.x * array->texel_size, size.width, level->width * array->texel_size) &&
          fits(at.y, size.height, level->height) && fits(at.z, size.depth, level->depth));
    *box = (Box){(char *)level->texels, level->row_pitch, level->slice_pitch};
    box->start = row_of(box, at.y, at.z) + at.x * array->texel_size;
    return locate(box, size, true);
}

static cudaError_t box_in_memory(struct cudaPitchedPtr memory, struct cudaPos at,
                                 struct cudaExtent size, bool on_device, Box *box)
{
    VALID(memory.ptr);
    REQUIRE(size.height * size.depth == 1 || fits(at.x, size.width, memory.pitch),
            cudaErrorInvalidPitchValue);
    VALID(!memory.pitch || size.width <= memory.pitch);
    REQUIRE(size.depth == 1 || fits(at.y, size.height, memory.ysize), cudaErrorInvalidPitchValue);
    *box = (Box){memory.ptr, memory.pitch, memory.pitch * memory.ysize};
    box->start = row_of(box, at.y, at.z) + at.x;
    return locate(box, size, on_device);
}

static cudaError_t resolve_copy(const CopyBox *copy, Transfer *transfer)
{
    struct cudaExtent size = transfer->size = copy->extent;
    if (is_empty(size))
        return cudaSuccess;
    enum cudaMemcpyKind kind = copy->kind;
    bool to_host = kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost;
    bool from_host = kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice;
    REQUIRE((unsigned)kind <= cudaMemcpyDefault && !(copy->dstArray && to_host) &&
                !(copy->srcArray && from_host),
            cudaErrorInvalidMemcpyDirection);
    // With an array at either end, the width counts its texels.
    if (copy->dstArray || copy->srcArray) {
        CUDA_ARRAY(array, copy->dstArray ? copy->dstArray : copy->srcArray);
        VALID(size.width <= array->level.width);
        size.width = transfer->size.width *= array->texel_size;
    }
    bool within = copy->kind == cudaMemcpyDeviceToDevice;
    TRY(copy->dstArray
            ? box_in_array(copy->dstArray, copy->dstPos, size, &transfer->to)
            : box_in_memory(copy->dstPtr, copy->dstPos, size,
                            within || copy->kind == cudaMemcpyHostToDevice, &transfer->to));
    return copy->srcArray
               ? box_in_array(copy->srcArray, copy->srcPos, size, &transfer->from)
               : box_in_memory(copy->srcPtr, copy->srcPos, size,
                               within || copy->kind == cudaMemcpyDeviceToHost, &transfer->from);
}

static cudaError_t resolve_set(const SetWork *set, Transfer *transfer)
{
    const struct cudaMemsetParams *rows = &set->rows;
    VALID(rows->elementSize == 1 || rows->elementSize == 2 || rows->elementSize == 4);
    VALID(rows->width <= SIZE_MAX / rows->elementSize);
    transfer->size = (struct cudaExtent){rows->width * rows->elementSize, rows->height, set->depth};
    if (is_empty(transfer->size))
        return cudaSuccess;
    VALID(rows->height == 1 || transfer->size.width <= rows->pitch);
    transfer->to = (Box){rows->dst, rows->pitch, set->slice_pitch};
    return locate(&transfer->to, transfer->size, true);
}

CopyBox transfer_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                      size_t height, enum cudaMemcpyKind kind)
{
    return (CopyBox){.dstPtr = {to, to_pitch, width, height},
                     .srcPtr = {(void *)from, from_pitch, width, height},
                     .extent = {width, height, 1},
                     .kind = kind};
}

CopyBox transfer_line(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return transfer_rows(to, size, from, size, size, 1, kind);
}

cudaError_t transfer_prepare_line(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                                  Work *work)
{
    CopyBox copy = transfer_line(to, from, size, kind);
    return transfer_prepare_copy(&copy, work);
}

cudaError_t transfer_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind, Work *work)
{
    void *to = NULL;
    if (size)
        TRY(module_variable_part(symbol, offset, size, &to));
    REQUIRE(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost,
            cudaErrorInvalidMemcpyDirection);
    return transfer_prepare_line(to, from, size, kind, work);
}

cudaError_t transfer_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                                 enum cudaMemcpyKind kind, Work *work)
{
    void *from = NULL;
    if (size)
        TRY(module_variable_part(symbol, offset, size, &from));
    REQUIRE(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice,
            cudaErrorInvalidMemcpyDirection);
    return transfer_prepare_line(to, from, size, kind, work);
}

cudaError_t transfer_prepare_copy(const CopyBox *copy, Work *work)
{
    VALID(copy);
    *work = (Work){cudaGraphNodeTypeMemcpy, runtime_site(), .copy = *copy};
    return resolve_copy(copy, &(Transfer){0});
}

cudaError_t transfer_prepare_set(const SetWork *set, Work *work)
{
    *work = (Work){cudaGraphNodeTypeMemset, runtime_site(), .set = *set};
    return resolve_set(set, &(Transfer){0});
}

static bool is_on_host(Place place)
{
    return place == PLACE_PAGEABLE || place == PLACE_PINNED;
}

bool transfer_is_empty(const Work *work)
{
    const struct cudaMemsetParams *rows = &work->set.rows;
    if (work->type == cudaGraphNodeTypeMemset)
        return is_empty((struct cudaExtent){rows->width, rows->height, work->set.depth});
    return work->type == cudaGraphNodeTypeMemcpy && is_empty(work->copy.extent);
}

bool transfer_holds_host(const Work *work)
{
    if (transfer_is_empty(work))
        return false;
    if (work->type == cudaGraphNodeTypeMemset)
        return work->blocking &&
               allocation_place(allocation_buffer(work->set.rows.dst)) != PLACE_DEVICE;
    Transfer transfer = {0};
    resolve_copy(&work->copy, &transfer);
    Place from = allocation_place(transfer.from.data.buffer);
    Place to = allocation_place(transfer.to.data.buffer);
    if (work->blocking)
        return from != PLACE_DEVICE || to != PLACE_DEVICE;
    return to == PLACE_PAGEABLE || (is_on_host(from) && is_on_host(to)) ||
           (from == PLACE_PAGEABLE && range_size(transfer.from.data.range) >= TOO_LARGE_TO_STAGE);
}

static void move_rows(const Box *to, const Box *from, struct cudaExtent size)
{
    if (is_dense(to, size) && is_dense(from, size)) {
        memmove(to->start, from->start, volume(size));
        return;
    }
    for (size_t z = 0; z < size.depth; z++)
        for (size_t y = 0; y < size.height; y++)
            memmove(row_of(to, y, z), row_of(from, y, z), size.width);
}

const char *transfer_stage(Arena *arena, const CopyBox *copy)
{
    Transfer transfer = {0};
    if (resolve_copy(copy, &transfer) || is_empty(transfer.size) || transfer.from.data.buffer)
        return NULL;
    Box staged = transfer.from;
    staged.start = ARENA_ARRAY(arena, char, range_size(staged.data.range));
    move_rows(&staged, &transfer.from, transfer.size);
    return staged.start;
}

static void finish(const Call *call, const DataEnd *to, double device_us)
{
    timeline_add(runtime.timeline, call, device_us);
    managed_move(to->buffer, to->range, true);
    if (is_on_host(call->to))
        return;
    const GpuSession *first = sessions_first((int)call->device);
    if (!first->is_busy)
        session_note_write(first->session, to->range.start, range_size(to->range));
}

cudaError_t transfer_copy(const CopyBox *copy, const char *staged, Call call)
{
    Transfer transfer = {0};
    TRY(resolve_copy(copy, &transfer));
    if (staged)
        transfer.from.start = (char *)staged;
    const Box *to = &transfer.to, *from = &transfer.from;
    struct cudaExtent size = transfer.size;
    if (is_empty(size))
        return cudaSuccess;

    call.kind = EVENT_COPY;
    call.from = allocation_place(from->data.buffer);
    call.to = allocation_place(to->data.buffer);
    call.bytes = volume(size);
    // Whichever function was called, the host waits for pageable memory and not within the device.
    call.blocking = call.from == PLACE_PAGEABLE || call.to == PLACE_PAGEABLE ||
                    (call.blocking && timeline_engine(&call) != ENGINE_KERNELS);
    if (call.blocking)
        printed_after_wait();
    double device_us = timeline_device_us(runtime.device, &call);
    bool dense = is_dense(to, size) && is_dense(from, size);
    dataflow_copy(runtime.dataflow, &call, &(DataCopy){from->data, to->data, dense, from->start},
                  device_us);
    move_rows(to, from, size);
    finish(&call, &to->data, device_us);
    return cudaSuccess;
}

// Clearing a vast buffer gives its pages back instead, so that it goes on costing no RAM.
static void fill_bytes(char *start, size_t size, unsigned char value, const Buffer *buffer)
{
    size_t page = (size_t)getpagesize(), head = -(uintptr_t)start % page;
    size_t whole = size >= UNMAPPED_ZEROS_FROM ? (size - head) / page * page : 0;
    if (value || !whole || !buffer->owns_bytes ||
        madvise(start + head, whole, MADV_DONTNEED) != 0) {
        memset(start, value, size);
        return;
    }
    memset(start, 0, head);
    memset(start + head + whole, 0, size - head - whole);
}

cudaError_t transfer_set(const SetWork *set, Call call)
{
    Transfer transfer = {0};
    TRY(resolve_set(set, &transfer));
    const Box *to = &transfer.to;
    struct cudaExtent size = transfer.size;
    if (is_empty(size))
        return cudaSuccess;

    unsigned value = set->rows.value, element = set->rows.elementSize;
    for (size_t z = 0; z < size.depth; z++) {
        for (size_t y = 0; y < size.height; y++) {
            char *row = row_of(to, y, z);
            if (element == 1)
                fill_bytes(row, size.width, (unsigned char)value, to->data.buffer);
            for (size_t x = 0; element > 1 && x < size.width; x += element)
                memcpy(row + x, &value, element);
        }
    }
    call.kind = EVENT_SET;
    call.blocking = false;
    call.to = allocation_place(to->data.buffer);
    call.bytes = volume(size);
    double device_us = timeline_device_us(runtime.device, &call);
    dataflow_set(runtime.dataflow, &call, to->data, is_dense(to, size), device_us);
    finish(&call, &to->data, device_us);
    return cudaSuccess;
}
