// Numbers are reused, so that a loop which makes and destroys streams or events repeats in the log.
#include "standin/cudart/object.h"

static Map objects;
static ARRAY(Object *) numbered[OBJECT_KIND_COUNT];
static ARRAY(uint32_t) free_numbers[OBJECT_KIND_COUNT];
static uint64_t last_serial;

static void **slot_of(const void *handle)
{
    return map_slot(&runtime.arena, &objects, &handle, sizeof handle);
}

Object *object_new(ObjectKind kind, size_t size)
{
    uint32_t number = (uint32_t)numbered[kind].count;
    if (free_numbers[kind].count)
        number = free_numbers[kind].items[--free_numbers[kind].count];
    else
        ARRAY_PUSH(&runtime.arena, &numbered[kind], NULL);
    Arena arena = {0};
    Object *object = arena_allocate(&arena, 1, size, _Alignof(max_align_t));
    *object = (Object){arena, kind, caller.gpu, number, ++last_serial};
    *slot_of(object) = object;
    return numbered[kind].items[number] = object;
}

void *object_find(const void *handle, ObjectKind kind)
{
    Object *object = map_find(&objects, &handle, sizeof handle);
    return object && object->kind == kind ? object : NULL;
}

Reference object_remember(Object *object)
{
    return (Reference){object, object->serial};
}

void *object_recall(Reference reference)
{
    if (!reference.serial)
        return NULL;
    Object *object = map_find(&objects, &reference.object, sizeof reference.object);
    return object && object->serial == reference.serial ? object : NULL;
}

void object_free(Object *object)
{
    *slot_of(object) = NULL;
    numbered[object->kind].items[object->number] = NULL;
    ARRAY_PUSH(&runtime.arena, &free_numbers[object->kind], object->number);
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
