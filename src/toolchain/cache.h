// The build cache: a compiler's output, kept under WARPLINT_CACHE or else XDG_CACHE_HOME/warplint.
// WARPLINT_CACHE=off turns it off. It never fails: a cache that cannot be used is only slower.
#pragma once

#include "support/array.h"
#include "support/file.h"

#include <stdint.h>

enum { CACHE_LIMIT = 1 << 30 }; // bytes; the least recently used entries make room

// Start with a zeroed key, and add everything that decides the output.
typedef struct CacheKey {
    uint64_t hash[2];
} CacheKey;

void cache_key_add(CacheKey *key, const char *text); // may be null

// A file's *stamp*: a text that changes when the file does. It is made from the content, or else
// from the size and times. A file that does not exist has a stamp too.
const char *cache_stamp(Arena *arena, const char *path, bool by_content);

typedef struct CacheInput {
    const char *path;
    bool by_content; // how it is stamped; true for the user's own files
} CacheInput;

typedef ARRAY(CacheInput) CacheInputs;

typedef struct CacheEntry {
    Bytes output;
    CacheInputs inputs; // the entry holds only while all of them stay as they are
} CacheEntry;

bool cache_load(Arena *arena, const CacheKey *key, CacheEntry *entry);
void cache_store(const CacheKey *key, const CacheEntry *entry);
// Why this process could not store something, or null.
const char *cache_problem(void);
