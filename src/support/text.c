// Growing strings, and the wording of counts, times and sizes. A Text always has a zero byte after
// its last one.
#include "support/text.h"

#include "support/bits.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// Makes the text `size` bytes longer, and gives the start of the new part.
static char *extend(Text *text, size_t size)
{
    text->bytes =
        array_reserve(text->arena, text->bytes, &text->capacity, text->size + size + 1, 1, 1);
    text->size += size;
    text->bytes[text->size] = '\0';
    return text->bytes + text->size - size;
}

void text_add_bytes(Text *text, const void *bytes, size_t size)
{
    if (size)
        memcpy(extend(text, size), bytes, size);
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_addf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(extend(text, size), size + 1, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *string, const char *suffix)
{
    size_t size = strlen(string), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(string + size - suffix_size, suffix) == 0;
}

Strings text_split(Arena *arena, const char *string, char separator)
{
    Strings parts = {0};
    for (;;) {
        const char *end = strchrnul(string, separator);
        ARRAY_PUSH(arena, &parts, arena_copy(arena, string, (size_t)(end - string)));
        if (!*end)
            return parts;
        string = end + 1;
    }
}

const char *text_join(Arena *arena, const Strings *parts, const char *separator)
{
    Text joined = {arena};
    for (size_t i = 0; i < parts->count; i++)
        text_addf(&joined, "%s%s", i ? separator : "", parts->items[i]);
    return text_string(&joined);
}

enum { LONGEST_COMPARED = 63 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// The fewest insertions, deletions, changes and swaps of neighbours that turn one word into the
// other.
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_COMPARED || columns > LONGEST_COMPARED)
        return SIZE_MAX;
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i && j)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[rows][columns];
}

const char *text_closest(const char *typed, const char *const *candidates, size_t count)
{
    const char *closest = NULL;
    size_t least = strlen(typed) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(typed, candidates[i]);
        if (strlen(typed) >= 3 && text_starts_with(candidates[i], typed))
            distance = MIN(distance, 2);
        if (distance < least) {
            least = distance;
            closest = candidates[i];
        }
    }
    return closest;
}

const char *text_count(Arena *arena, uint64_t count)
{
    if (count < 1000)
        return arena_format(arena, "%" PRIu64, count);
    return arena_format(arena, "%s,%03" PRIu64, text_count(arena, count / 1000), count % 1000);
}

static const char *in_units(Arena *arena, double value, double step, const char *const *units)
{
    for (; value >= step - 0.5 && units[1]; units++)
        value /= step;
    bool whole = value >= 9.95 || value == floor(value);
    return arena_format(arena, "%.*f %s", whole ? 0 : 1, value, *units);
}

const char *text_bytes(Arena *arena, double bytes)
{
    return in_units(arena, bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

const char *text_time(Arena *arena, double microseconds)
{
    return in_units(arena, microseconds, 1000, (const char *[]){"us", "ms", "s", NULL});
}

const char *text_plural(Arena *arena, uint64_t count, const char *one, const char *many)
{
    return arena_format(arena, "%s %s", text_count(arena, count), count == 1 ? one : many);
}

const char *text_dim3(Arena *arena, Dim3 shape)
{
    if (shape.z > 1)
        return arena_format(arena, "%ux%ux%u", shape.x, shape.y, shape.z);
    if (shape.y > 1)
        return arena_format(arena, "%ux%u", shape.x, shape.y);
    return arena_format(arena, "%u", shape.x);
}
