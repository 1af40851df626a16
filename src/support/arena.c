// The allocator behind every Arena. Small allocations share chunks that double in size. A large one
// has a chunk of its own, which is freed when the allocation grows, so that growing arrays leave
// little behind.
#include "support/arena.h"

#include "support/bits.h"
#include "support/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct ArenaChunk {
    ArenaChunk *older, *newer;
};

enum { FIRST_CHUNK = 1 << 10, LARGEST_CHUNK = 1 << 17 };

#ifdef __SANITIZE_ADDRESS__
enum { OWN_CHUNK_FROM = 0 }; // so that the sanitizer sees the bounds of every allocation
#else
enum { OWN_CHUNK_FROM = 1 << 14 };
#endif

static _Noreturn void out_of_memory(void)
{
    fputs("warplint: error: out of memory\n", stderr);
    _exit(EXIT_CANNOT);
}

static char *align_pointer(char *pointer, size_t alignment)
{
    return pointer + (-(uintptr_t)pointer & (alignment - 1));
}

// The chunk's address is kept in the word before the bytes returned.
static char *add_chunk(Arena *arena, size_t size, size_t alignment)
{
    size_t header = sizeof(ArenaChunk) + sizeof(ArenaChunk *);
    size_t padding = alignment > sizeof(void *) ? alignment - sizeof(void *) : 0;
    ArenaChunk *chunk = size < SIZE_MAX / 2 ? calloc(1, header + padding + size) : NULL;
    if (!chunk)
        out_of_memory();
    chunk->older = arena->chunks;
    if (chunk->older)
        chunk->older->newer = chunk;
    arena->chunks = chunk;
    char *bytes = align_pointer((char *)chunk + header, alignment);
    ((ArenaChunk **)bytes)[-1] = chunk;
    return bytes;
}

static void remove_chunk(Arena *arena, ArenaChunk *chunk)
{
    *(chunk->newer ? &chunk->newer->older : &arena->chunks) = chunk->older;
    if (chunk->older)
        chunk->older->newer = chunk->newer;
    free(chunk);
}

static bool has_own_chunk(size_t size)
{
    return size + 1 > OWN_CHUNK_FROM;
}

void *arena_allocate(Arena *arena, size_t count, size_t item_size, size_t alignment)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size == SIZE_MAX)
        out_of_memory();
    if (has_own_chunk(size))
        return add_chunk(arena, size, alignment);
    if (!arena->next || size + alignment > (size_t)(arena->end - arena->next)) {
        arena->chunk_size = MIN(MAX(2 * arena->chunk_size, FIRST_CHUNK), LARGEST_CHUNK);
        size_t room = MAX(arena->chunk_size, size + alignment);
        arena->next = add_chunk(arena, room, 1);
        arena->end = arena->next + room;
    }
    char *bytes = align_pointer(arena->next, alignment);
    arena->next = bytes + size;
    return bytes;
}

void *arena_grow(Arena *arena, void *items, size_t old_size, size_t new_size, size_t alignment)
{
    void *grown = arena_allocate(arena, new_size, 1, alignment);
    if (!items)
        return grown;
    memcpy(grown, items, old_size);
    if (has_own_chunk(old_size))
        remove_chunk(arena, ((ArenaChunk **)items)[-1]);
    return grown;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size + 1, 1, _Alignof(max_align_t));
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string)) : NULL;
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, measured) + 1;
    va_end(measured);
    char *string = ARENA_ARRAY(arena, char, size);
    vsnprintf(string, size, format, arguments);
    return string;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return string;
}

void arena_free(Arena *arena)
{
    // The Arena itself may live in one of its chunks.
    ArenaChunk *chunk = arena->chunks;
    *arena = (Arena){0};
    while (chunk) {
        ArenaChunk *older = chunk->older;
        free(chunk);
        chunk = older;
    }
}
