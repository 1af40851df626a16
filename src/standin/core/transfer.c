// Resolves the description of a copy or a memset to bytes in buffers, moves them, and records that.
#include "standin/core/transfer.h"

#include "standin/core/keeper.h"
#include "standin/core/pages.h"
#include "standin/core/record.h"
#include "standin/core/require.h"
#include "standin/core/site.h"
#include "standin/core/skimming.h"
#include "standin/core/sparse.h"
#include "standin/core/state.h"

#include <sys/mman.h>
#include <unistd.h>

enum { UNMAPPED_ZEROS_FROM = 1 << 28, TOO_LARGE_TO_STAGE = 4 << 20 };
enum { LARGEST_QUEUED_UPLOAD = 1 << 16 }; // bytes from pageable memory

// One end of a transfer, in bytes.
typedef struct ByteBox {
    char *start;
    size_t row_pitch, slice_pitch;
    DataEnd data;
} ByteBox;

typedef struct ResolvedTransfer {
    ByteBox to, from;
    BoxSize size; // in bytes
} ResolvedTransfer;

static uint64_t volume(BoxSize size)
{
    return size.width * size.height * size.depth;
}

static bool is_dense(const ByteBox *box, BoxSize size)
{
    return range_size(box->data.range) == volume(size);
}

static char *row_of(const ByteBox *box, size_t y, size_t z)
{
    return box->start + z * box->slice_pitch + y * box->row_pitch;
}

// Finds the buffer that the box lies in. Sums are 128 bits wide, so that no size can wrap around.
static Status locate(ByteBox *box, BoxSize size, bool on_device)
{
    VALID(box->start && size.height <= UINT32_MAX && size.depth <= UINT32_MAX);
    uint64_t start = (uintptr_t)box->start;
    __uint128_t end = (__uint128_t)start + (__uint128_t)box->slice_pitch * (size.depth - 1) +
                      (__uint128_t)box->row_pitch * (size.height - 1) + size.width;
    const Buffer *buffer = standin_buffer(box->start);
    VALID(buffer ? end <= buffer->address + buffer->size : !on_device && end <= INT64_MAX);
    box->data = (DataEnd){buffer, {start, (uint64_t)end}};
    return STATUS_OK;
}

static bool fits(size_t start, size_t size, size_t room)
{
    return start <= room && size <= room - start;
}

static Status box_in_array(const CopyEnd *end, BoxSize size, ByteBox *box)
{
    const TexelArray *array = standin_object_find(end->array, OBJECT_ARRAY);
    REQUIRE(array, STATUS_BAD_HANDLE);
    const TextureLevel *level = &array->level;
    VALID(end->x <= level->width &&
          fits(end->x * array->texel_size, size.width, level->width * array->texel_size) &&
          fits(end->y, size.height, level->height) && fits(end->z, size.depth, level->depth));
    *box = (ByteBox){(char *)level->texels, level->row_pitch, level->slice_pitch};
    box->start = row_of(box, end->y, end->z) + end->x * array->texel_size;
    return locate(box, size, true);
}

static Status resolve_end(const CopyEnd *end, BoxSize size, bool on_device, ByteBox *box)
{
    if (end->array)
        return box_in_array(end, size, box);
    VALID(end->start);
    REQUIRE(size.height * size.depth == 1 || fits(end->x, size.width, end->pitch),
            STATUS_BAD_PITCH);
    VALID(!end->pitch || size.width <= end->pitch);
    REQUIRE(size.depth == 1 || fits(end->y, size.height, end->slice_rows), STATUS_BAD_PITCH);
    *box = (ByteBox){end->start, end->pitch, end->pitch * end->slice_rows};
    box->start = row_of(box, end->y, end->z) + end->x;
    return locate(box, size, on_device || end->was_allocated);
}

static Status resolve_copy(const CopyWork *copy, ResolvedTransfer *transfer)
{
    transfer->size = copy->size;
    if (box_is_empty(copy->size))
        return STATUS_OK;
    CopyDirection way = copy->direction;
    bool to_host = way == COPY_HOST_TO_HOST || way == COPY_DEVICE_TO_HOST;
    bool from_host = way == COPY_HOST_TO_HOST || way == COPY_HOST_TO_DEVICE;
    REQUIRE((unsigned)way <= COPY_ANY_DIRECTION && !(copy->to.array && to_host) &&
                !(copy->from.array && from_host),
            STATUS_BAD_DIRECTION);
    if (copy->to.array || copy->from.array) {
        const TexelArray *array =
            standin_object_find(copy->to.array ? copy->to.array : copy->from.array, OBJECT_ARRAY);
        REQUIRE(array, STATUS_BAD_HANDLE);
        VALID(copy->size.width <= array->level.width);
        transfer->size.width *= array->texel_size;
    }
    bool is_stated = way != COPY_ANY_DIRECTION;
    TRY(resolve_end(&copy->to, transfer->size, is_stated && !to_host, &transfer->to));
    return resolve_end(&copy->from, transfer->size, is_stated && !from_host, &transfer->from);
}

static Status resolve_set(const SetWork *set, ResolvedTransfer *transfer)
{
    VALID(set->element_size == 1 || set->element_size == 2 || set->element_size == 4);
    VALID(set->size.width <= SIZE_MAX / set->element_size);
    transfer->size = set->size;
    transfer->size.width *= set->element_size;
    if (box_is_empty(transfer->size))
        return STATUS_OK;
    VALID(set->size.height == 1 || transfer->size.width <= set->pitch);
    transfer->to = (ByteBox){set->start, set->pitch, set->slice_pitch};
    return locate(&transfer->to, transfer->size, true);
}

// Registered memory does not count: it is still the program's after it is unregistered.
static bool is_allocated(const ByteBox *box)
{
    return box->data.buffer && box->data.buffer->owns_bytes;
}

Status standin_describe_copy(const CopyWork *copy, Work *work)
{
    *work = (Work){WORK_COPY, standin_site(), .copy = *copy};
    ResolvedTransfer transfer = {0};
    TRY(resolve_copy(copy, &transfer));
    work->copy.to.was_allocated = is_allocated(&transfer.to);
    work->copy.from.was_allocated = is_allocated(&transfer.from);
    return STATUS_OK;
}

Status standin_describe_set(const SetWork *set, Work *work)
{
    *work = (Work){WORK_SET, standin_site(), .set = *set};
    return resolve_set(set, &(ResolvedTransfer){0});
}

bool transfer_holds_host(const Work *work)
{
    if (work_moves_nothing(work))
        return false;
    if (work->kind == WORK_SET)
        return work->blocking &&
               standin_buffer_place(standin_buffer(work->set.start)) != PLACE_DEVICE;
    ResolvedTransfer transfer = {0};
    resolve_copy(&work->copy, &transfer);
    Place from = standin_buffer_place(transfer.from.data.buffer);
    Place to = standin_buffer_place(transfer.to.data.buffer);
    if (work->blocking)
        return from != PLACE_DEVICE || to != PLACE_DEVICE;
    return to == PLACE_PAGEABLE || (place_is_host(from) && place_is_host(to)) ||
           (from == PLACE_PAGEABLE && range_size(transfer.from.data.range) >= TOO_LARGE_TO_STAGE);
}

static void move_rows(const ByteBox *to, const ByteBox *from, BoxSize size)
{
    if (is_dense(to, size) && is_dense(from, size)) {
        pages_prepare(to->start, volume(size));
        memmove(to->start, from->start, volume(size));
        return;
    }
    for (size_t z = 0; z < size.depth; z++)
        for (size_t y = 0; y < size.height; y++)
            memmove(row_of(to, y, z), row_of(from, y, z), size.width);
}

const char *transfer_stage(Arena *arena, const CopyWork *copy)
{
    ResolvedTransfer transfer = {0};
    if (resolve_copy(copy, &transfer) || box_is_empty(transfer.size) || transfer.from.data.buffer)
        return NULL;
    ByteBox staged = transfer.from;
    staged.start = ARENA_ARRAY(arena, char, range_size(staged.data.range));
    move_rows(&staged, &transfer.from, transfer.size);
    return staged.start;
}

// Managed pages that a transfer has written are on the device.
static void move_pages(const ByteBox *written)
{
    managed_move(allocation_residence(written->data.buffer), written->data.range, true);
}

Status transfer_copy(const CopyWork *copy, const char *staged, Call call)
{
    ResolvedTransfer transfer = {0};
    TRY(resolve_copy(copy, &transfer));
    if (staged)
        transfer.from.start = (char *)staged;
    const ByteBox *to = &transfer.to, *from = &transfer.from;
    BoxSize size = transfer.size;
    if (box_is_empty(size))
        return STATUS_OK;

    call.kind = EVENT_COPY;
    call.from = standin_buffer_place(from->data.buffer);
    call.to = standin_buffer_place(to->data.buffer);
    call.bytes = volume(size);
    // Whichever function was called, the host waits for a copy of pageable memory unless it is a
    // small upload, and does not wait for one within the device.
    call.blocking = call.to == PLACE_PAGEABLE ||
                    (call.from == PLACE_PAGEABLE && call.bytes > LARGEST_QUEUED_UPLOAD) ||
                    (call.blocking && timeline_engine(&call) != ENGINE_KERNELS);
    if (call.blocking)
        keeper_after_wait();
    HostWrite write = {.call = &call,
                       .from = from->data,
                       .to = to->data,
                       .dense = is_dense(to, size) && is_dense(from, size),
                       .bytes = from->start};
    bool moves = skimming_plan_copy(&write);
    record_write(write);
    if (moves && !skimming_copy(&write, to->start))
        move_rows(to, from, size);
    move_pages(to);
    return STATUS_OK;
}

// Clearing a vast buffer gives its pages back instead, so that it goes on costing no RAM.
static void fill_bytes(char *start, size_t size, unsigned char value, const Buffer *buffer)
{
    size_t page = (size_t)getpagesize(), head = -(uintptr_t)start % page;
    size_t whole = size >= UNMAPPED_ZEROS_FROM ? (size - head) / page * page : 0;
    // Under --skim the pages may map an earlier memset's tile, which madvise would bring back.
    if (value || !whole || !buffer->owns_bytes ||
        !(core.skim ? sparse_fill(start + head, whole, 0)
                    : madvise(start + head, whole, MADV_DONTNEED) == 0)) {
        pages_prepare(start, size);
        memset(start, value, size);
        return;
    }
    memset(start, 0, head);
    memset(start + head + whole, 0, size - head - whole);
}

static void fill_rows(const ByteBox *to, BoxSize size, const SetWork *set)
{
    unsigned value = set->value, element = set->element_size;
    for (size_t z = 0; z < size.depth; z++) {
        for (size_t y = 0; y < size.height; y++) {
            char *row = row_of(to, y, z);
            if (element == 1)
                fill_bytes(row, size.width, (unsigned char)value, to->data.buffer);
            for (size_t x = 0; element > 1 && x < size.width; x += element)
                memcpy(row + x, &value, element);
        }
    }
}

Status transfer_set(const SetWork *set, Call call)
{
    ResolvedTransfer transfer = {0};
    TRY(resolve_set(set, &transfer));
    const ByteBox *to = &transfer.to;
    BoxSize size = transfer.size;
    if (box_is_empty(size))
        return STATUS_OK;

    call.kind = EVENT_SET;
    call.blocking = false;
    call.to = standin_buffer_place(to->data.buffer);
    call.bytes = volume(size);
    HostWrite write = {.call = &call, .to = to->data, .dense = is_dense(to, size)};
    if (!skimming_set(&write, to->start, set->value, set->element_size))
        fill_rows(to, size, set);
    record_write(write);
    move_pages(to);
    return STATUS_OK;
}
