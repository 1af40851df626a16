// The launches that are kept in case they repeat. Their number and their memory are limited, and
// those that have gone unused for longest make way.
#pragma once

#include "analysis/reuse/effect.h"
#include "exec/exec.h"

#include <sys/queue.h>

enum { STORE_BUCKETS = 1 << 12 };

// All that decides what a launch does, apart from memory.
typedef struct LaunchKey {
    struct {
        const ExecKernel *kernel;
        Dim3 grid, block;
        uint64_t dynamic_shared;
        uint64_t removed_handles; // if it uses textures: one of them may be gone
    } fixed;
    const void *parameters;
    size_t parameter_size;
    uint64_t hash;
} LaunchKey;

typedef struct KeptLaunch {
    Keeping room; // which holds this
    LaunchKey key;
    MemoryEffect effect;
    uint64_t cost;     // of running it: see reuse.c
    ExecResult result; // with its counts only if it has `observed`
    void **observed;   // see announce_keep; null if only the effect is kept
    unsigned reruns;   // since it was last reused

    uint64_t last_use;
    size_t known_bytes, known_saved_bytes; // that the store's sums include
    LIST_ENTRY(KeptLaunch) in_bucket;
    TAILQ_ENTRY(KeptLaunch) in_age;
} KeptLaunch;

typedef struct LaunchStore {
    LIST_HEAD(, KeptLaunch) buckets[STORE_BUCKETS]; // the latest used come first
    TAILQ_HEAD(, KeptLaunch) by_age;                // and here last
    uint32_t seen[STORE_BUCKETS];                   // hashes of recent keys, kept or not
    size_t count, bytes, saved_bytes, most_ever_saved;
    uint64_t uses;
} LaunchStore;

void store_open(LaunchStore *store);
void store_close(LaunchStore *store);

// Fills in the key's hash. Returns whether the key has been noted lately.
bool store_note_key(LaunchStore *store, LaunchKey *key);
// The launches with this key, the latest used first. `after` starts as null.
KeptLaunch *store_next(const LaunchStore *store, const LaunchKey *key, const KeptLaunch *after);
KeptLaunch *store_add(LaunchStore *store, const LaunchKey *key);
void store_note_use(LaunchStore *store, KeptLaunch *kept);
// Call it when a launch has grown. It may forget any launch, that one included.
void store_settle(LaunchStore *store, KeptLaunch *kept);
// Whether there is room for copies of so many bytes of results, once those of launches that have
// not been used `since` are dropped.
bool store_make_room_to_save(LaunchStore *store, uint64_t bytes, uint64_t since);
void store_forget(LaunchStore *store, KeptLaunch *kept);
void store_forget_released(LaunchStore *store); // the launches whose buffers have gone
