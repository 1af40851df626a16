// Building and comparing strings, and writing figures for people.
#pragma once

#include "support/array.h"
#include "support/dim3.h"

#include <stdbool.h>
#include <stdint.h>

// A growing string: `Text text = {arena};`.
typedef struct Text {
    Arena *arena;
    char *bytes;
    size_t size, capacity;
} Text;

void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const void *bytes, size_t size);
__attribute__((format(printf, 2, 3))) void text_addf(Text *text, const char *format, ...);
const char *text_string(const Text *text);

bool text_equal(const char *a, const char *b); // null equals only null
bool text_starts_with(const char *string, const char *prefix);
bool text_ends_with(const char *string, const char *suffix);
Strings text_split(Arena *arena, const char *string, char separator); // keeps empty parts
const char *text_join(Arena *arena, const Strings *parts, const char *separator);
// The candidate of which `typed` is a likely misspelling, or null.
const char *text_closest(const char *typed, const char *const *candidates, size_t count);

const char *text_count(Arena *arena, uint64_t count);     // 16,777,216
const char *text_bytes(Arena *arena, double bytes);       // 1.5 MiB
const char *text_time(Arena *arena, double microseconds); // 86 us, 1.2 ms
const char *text_dim3(Arena *arena, Dim3 shape);          // 32x8
const char *text_plural(Arena *arena, uint64_t count, const char *one,
                        const char *many); // 2 passes
