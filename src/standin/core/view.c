// Checks what a view is made of, and keeps it for as long as a queued kernel may use it.
#include "standin/core/view.h"

#include "standin/core/allocation.h"
#include "standin/core/gpu.h"
#include "standin/core/queue.h"
#include "standin/core/require.h"
#include "standin/core/state.h"

#include <assert.h>

enum { MOST_ROWS = 1 << 17 };

static ARRAY(ObjectLink) destroyed; // to be freed when the queue is empty

static void set_format(Texture *texture, TexelFormat format)
{
    texture->kind = format.kind;
    texture->channels = format.channels;
    texture->channel_size = format.channel_size;
}

Status standin_texture_of_array(const void *array, Texture *texture)
{
    const TexelArray *found = standin_object_find(array, OBJECT_ARRAY);
    REQUIRE(found, STATUS_BAD_HANDLE);
    set_format(texture, found->shape.format);
    texture->levels[texture->level_count++] = found->level;
    return STATUS_OK;
}

Status standin_texture_of_mipmap(const void *mipmap, Texture *texture)
{
    const Mipmap *found = standin_object_find(mipmap, OBJECT_MIPMAP);
    REQUIRE(found, STATUS_BAD_HANDLE);
    ARRAY_EACH (level, &found->levels)
        TRY(standin_texture_of_array(*level, texture));
    return STATUS_OK;
}

static Status add_rows(Texture *texture, void *start, size_t width, size_t height, size_t pitch)
{
    VALID(standin_buffer(start) && (uintptr_t)start % TEXTURE_ALIGNMENT == 0);
    VALID(width <= LARGEST_LINEAR_TEXTURE && height && height <= MOST_ROWS);
    VALID(width * texture_texel_size(texture) <= pitch);
    texture->levels[texture->level_count++] =
        (TextureLevel){start, (uint32_t)width, (uint32_t)height, 1, pitch, pitch * height};
    return STATUS_OK;
}

Status standin_texture_of_line(void *start, TexelFormat format, size_t bytes, Texture *texture)
{
    set_format(texture, format);
    texture->linear_memory = true;
    return add_rows(texture, start, bytes / texture_texel_size(texture), 1, bytes);
}

Status standin_texture_of_rows(void *start, TexelFormat format, size_t width, size_t height,
                               size_t pitch, Texture *texture)
{
    set_format(texture, format);
    VALID(width && pitch % TEXTURE_PITCH_ALIGNMENT == 0);
    return add_rows(texture, start, width, height, pitch);
}

TextureView *standin_view_new(int gpu, const Texture *texture)
{
    assert(texture->level_count);
    TextureView *view = OBJECT_NEW(TextureView, OBJECT_VIEW, gpu);
    view->texture = *texture;
    view->handle = memory_add_handle(core.memory, &view->texture);
    return view;
}

TextureView *standin_view_find(uint64_t handle)
{
    char *texture = memory_handle(core.memory, handle);
    TextureView *view = texture ? (TextureView *)(texture - offsetof(TextureView, texture)) : NULL;
    return view && !view->is_destroyed ? view : NULL;
}

static void free_view(TextureView *view)
{
    memory_remove_handle(core.memory, view->handle);
    object_free(&view->object);
}

Status standin_view_destroy(uint64_t handle)
{
    TextureView *view = standin_view_find(handle);
    VALID(view || !handle);
    if (view) {
        view->is_destroyed = true;
        ARRAY_PUSH(&core.arena, &destroyed, object_link(&view->object));
    }
    while (destroyed.count && !queue.count)
        if ((view = object_follow(destroyed.items[--destroyed.count])))
            free_view(view);
    return STATUS_OK;
}

void view_destroy_all(int gpu)
{
    TextureView *view;
    for (size_t at = 0; (view = object_next(OBJECT_VIEW, &at));)
        if (view->object.gpu == gpu)
            free_view(view);
}
