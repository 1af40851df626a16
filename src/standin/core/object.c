// The table of live objects. Their numbers are reused, so that a loop which makes and destroys
// streams or marks repeats in the log.
#include "standin/core/object.h"

#include "standin/core/state.h"

#include <assert.h>

static Map objects; // by address
static ARRAY(ObjectHeader *) numbered[OBJECT_KIND_COUNT];
static ARRAY(uint32_t) free_numbers[OBJECT_KIND_COUNT];
static uint64_t last_serial;

static void **slot_of(const void *handle)
{
    return map_slot(&core.arena, &objects, &handle, sizeof handle);
}

ObjectHeader *object_new(ObjectKind kind, int gpu, size_t size)
{
    assert(caller.depth && gpu >= NO_GPU && gpu < core.gpu_count);
    uint32_t number = (uint32_t)numbered[kind].count;
    if (free_numbers[kind].count)
        number = free_numbers[kind].items[--free_numbers[kind].count];
    else
        ARRAY_PUSH(&core.arena, &numbered[kind], NULL);
    Arena arena = {0};
    ObjectHeader *object = arena_allocate(&arena, 1, size, _Alignof(max_align_t));
    *object = (ObjectHeader){arena, kind, gpu, number, ++last_serial};
    *slot_of(object) = object;
    return numbered[kind].items[number] = object;
}

void *standin_object_find(const void *handle, ObjectKind kind)
{
    ObjectHeader *object = map_find(&objects, &handle, sizeof handle);
    return object && object->kind == kind ? object : NULL;
}

ObjectLink object_link(ObjectHeader *object)
{
    return (ObjectLink){object, object->serial};
}

void *object_follow(ObjectLink link)
{
    if (!link.serial)
        return NULL;
    ObjectHeader *object = map_find(&objects, &link.object, sizeof link.object);
    return object && object->serial == link.serial ? object : NULL;
}

void object_free(ObjectHeader *object)
{
    *slot_of(object) = NULL;
    numbered[object->kind].items[object->number] = NULL;
    ARRAY_PUSH(&core.arena, &free_numbers[object->kind], object->number);
    arena_free(&object->arena);
}

void *object_next(ObjectKind kind, size_t *position)
{
    while (*position < numbered[kind].count)
        if (numbered[kind].items[(*position)++])
            return numbered[kind].items[*position - 1];
    return NULL;
}

void object_free_all(ObjectKind kind, int gpu)
{
    ARRAY_EACH (object, &numbered[kind])
        if (*object && (*object)->gpu == gpu)
            object_free(*object);
}
