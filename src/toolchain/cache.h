// The build cache: a compiler's output, kept under WARPLINT_CACHE or else XDG_CACHE_HOME/warplint.
// WARPLINT_CACHE=off turns it off. It never fails: a cache that cannot be used is only slower.
#pragma once

#include "support/array.h"
#include "support/file.h"

#include <stdint.h>

enum { CACHE_LIMIT = 1 << 30 }; // bytes; the least recently used entries make room

// A zeroed key, to which everything that decides the output is added.
typedef struct CacheKey {
    uint64_t hash[2];
} CacheKey;

void cache_key_add(CacheKey *key, const char *text); // may be null

// What a file is like now, to compare with later: its content if it is the user's, else its size
// and times. A file that does not exist has a stamp too.
const char *cache_stamp(Arena *arena, const char *path, bool by_content);

typedef struct CacheInput {
    const char *path;
    bool by_content;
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
