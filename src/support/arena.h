// Arenas: the one way to own memory. Every allocation belongs to an arena, and all are freed with
// it at once. A zeroed Arena is ready to use. An arena is not thread-safe. Allocation never fails:
// when the machine has no memory left, the process ends with a message and exit code 2.
#pragma once

#include <stdarg.h>
#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

typedef struct Arena {
    ArenaChunk *chunks;
    char *next, *end; // the unused part of the chunk that small allocations come from
    size_t chunk_size;
} Arena;

#define ARENA_NEW(arena, Type) ARENA_ARRAY(arena, Type, 1)
#define ARENA_ARRAY(arena, Type, count) \
    ((Type *)arena_allocate(arena, count, sizeof(Type), _Alignof(Type)))

// Zeroed room for `count` items.
__attribute__((returns_nonnull)) void *arena_allocate(Arena *arena, size_t count, size_t item_size,
                                                      size_t alignment);
// Moves an allocation into a larger one, zeroed past the old size. `items` may be null.
__attribute__((returns_nonnull)) void *arena_grow(Arena *arena, void *items, size_t old_size,
                                                  size_t new_size, size_t alignment);
// A copy followed by a zero byte, so that it also makes a string of a slice.
void *arena_copy(Arena *arena, const void *bytes, size_t size);
// A copy of a string; null stays null.
char *arena_string(Arena *arena, const char *string);
__attribute__((format(printf, 2, 3))) char *arena_format(Arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) char *arena_vformat(Arena *arena, const char *format,
                                                          va_list arguments);
// Frees everything, and leaves the arena ready for use again.
void arena_free(Arena *arena);
