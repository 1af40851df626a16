// Checks an array's shape, and gives it a buffer.
#include "standin/core/array.h"

#include "standin/core/allocation.h"
#include "standin/core/capture.h"
#include "standin/core/gpu.h"
#include "standin/core/require.h"
#include "standin/core/runner.h"

static bool is_within(BoxSize size, size_t width, size_t height, size_t depth)
{
    return size.width <= width && size.height <= height && size.depth <= depth;
}

// The largest sizes are those that every device's properties give.
static bool is_small_enough(BoxSize size, unsigned flags)
{
    if (flags & TEXELS_CUBEMAP)
        return is_within(size, 32768, 32768, flags & TEXELS_LAYERED ? 2046 : TEXTURE_CUBE_FACES);
    if (flags & TEXELS_LAYERED)
        return is_within(size, 32768, 32768, 2048);
    return is_within(size, 131072, 65536, 0) || is_within(size, 16384, 16384, 16384) ||
           is_within(size, 8192, 8192, 32768);
}

Status standin_array_new(int gpu, ArrayShape shape, TexelArray **array)
{
    BoxSize size = shape.size;
    VALID(array && size.width && is_small_enough(size, shape.flags));
    TRY(standin_capture_forbid_unsafe());
    VALID(shape.flags & TEXELS_LAYERED ? size.depth : size.height || !size.depth);
    VALID(!(shape.flags & TEXELS_CUBEMAP) ||
          (size.width == size.height && size.depth && size.depth % TEXTURE_CUBE_FACES == 0));
    size_t texel_size = (size_t)shape.format.channels * shape.format.channel_size;
    TextureLevel level = {.width = (uint32_t)size.width,
                          .height = (uint32_t)MAX(size.height, 1),
                          .depth = (uint32_t)MAX(size.depth, 1),
                          .row_pitch = size.width * texel_size};
    level.slice_pitch = level.row_pitch * level.height;
    standin_settle();
    Allocation *allocation;
    TRY(allocation_new(gpu, BUFFER_ARRAY, level.slice_pitch * level.depth, NULL, &allocation));
    level.texels = (uint8_t *)allocation->buffer->bytes;
    allocation->buffer->row_pitch = level.height > 1 ? (uint32_t)level.row_pitch : 0;
    TexelArray *made = OBJECT_NEW(TexelArray, OBJECT_ARRAY, gpu);
    *made = (TexelArray){made->object, shape, texel_size, level};
    ANSWER(array, made);
}

Status standin_array_free(int gpu, const void *array)
{
    runner_wait_for_gpu(gpu);
    TexelArray *found = standin_object_find(array, OBJECT_ARRAY);
    REQUIRE(found, STATUS_BAD_HANDLE);
    allocation_free(standin_allocation_at(found->level.texels));
    object_free(&found->object);
    return STATUS_OK;
}

static size_t halve(size_t extent)
{
    return extent > 1 ? extent / 2 : extent;
}

Status standin_mipmap_new(int gpu, ArrayShape shape, unsigned levels, Mipmap **mipmap)
{
    VALID(mipmap);
    bool has_layers = shape.flags & (TEXELS_LAYERED | TEXELS_CUBEMAP);
    Mipmap *made = OBJECT_NEW(Mipmap, OBJECT_MIPMAP, gpu);
    for (;;) {
        TexelArray *level = NULL;
        Status status = standin_array_new(gpu, shape, &level);
        if (status) {
            standin_mipmap_free(gpu, made);
            return status;
        }
        ARRAY_PUSH(&made->object.arena, &made->levels, level);
        BoxSize size = shape.size;
        if (made->levels.count >= levels || is_within(size, 1, 1, has_layers ? SIZE_MAX : 1))
            ANSWER(mipmap, made);
        shape.size = (BoxSize){halve(size.width), halve(size.height),
                               has_layers ? size.depth : halve(size.depth)};
    }
}

Status standin_mipmap_free(int gpu, Mipmap *mipmap)
{
    Status last = STATUS_OK;
    ARRAY_EACH (level, &mipmap->levels) {
        Status fault = standin_gpu(gpu)->fault; // which the wait for an earlier level may bring
        Status status = fault ? fault : standin_array_free(gpu, *level);
        last = status ? status : last;
    }
    object_free(&mipmap->object);
    return last;
}
