// A hash table of kept launches, and a list of them in order of use.
#include "analysis/reuse/store.h"

#include "support/bits.h"

#include <sys/resource.h>

enum { MOST_LAUNCHES = 4096, MOST_BYTES = 32 << 20 };
// Copies of results may take half as much as the rest of the process ever has, within these bounds.
#define LEAST_SAVED (UINT64_C(16) << 20)
#define MOST_SAVED (UINT64_C(2) << 30)

void store_open(LaunchStore *store)
{
    TAILQ_INIT(&store->by_age);
}

void store_close(LaunchStore *store)
{
    while (store->count)
        store_forget(store, TAILQ_FIRST(&store->by_age));
}

bool store_note_key(LaunchStore *store, LaunchKey *key)
{
    key->hash = bits_hash(key->parameters, key->parameter_size,
                          bits_hash(&key->fixed, sizeof key->fixed, 0));
    uint32_t *seen = &store->seen[key->hash % STORE_BUCKETS], check = (uint32_t)(key->hash >> 32);
    bool was_seen = *seen == check;
    *seen = check;
    return was_seen;
}

static bool keys_equal(const LaunchKey *a, const LaunchKey *b)
{
    return a->hash == b->hash && !memcmp(&a->fixed, &b->fixed, sizeof a->fixed) &&
           (!a->parameter_size || !memcmp(a->parameters, b->parameters, a->parameter_size));
}

KeptLaunch *store_next(const LaunchStore *store, const LaunchKey *key, const KeptLaunch *after)
{
    KeptLaunch *kept = after ? LIST_NEXT(after, in_bucket)
                             : LIST_FIRST(&store->buckets[key->hash % STORE_BUCKETS]);
    while (kept && !keys_equal(&kept->key, key))
        kept = LIST_NEXT(kept, in_bucket);
    return kept;
}

static void link_as_latest(LaunchStore *store, KeptLaunch *kept)
{
    LIST_INSERT_HEAD(&store->buckets[kept->key.hash % STORE_BUCKETS], kept, in_bucket);
    TAILQ_INSERT_TAIL(&store->by_age, kept, in_age);
    kept->last_use = ++store->uses;
}

static void take_off_lists(LaunchStore *store, KeptLaunch *kept)
{
    LIST_REMOVE(kept, in_bucket);
    TAILQ_REMOVE(&store->by_age, kept, in_age);
}

KeptLaunch *store_add(LaunchStore *store, const LaunchKey *key)
{
    KeptLaunch made = {.key = *key};
    made.key.parameters = KEEP(&made.room, (const char *)key->parameters, key->parameter_size);
    KeptLaunch *kept = KEEP(&made.room, &made, 1);
    kept->room = made.room;
    link_as_latest(store, kept);
    store->count++;
    return kept;
}

void store_note_use(LaunchStore *store, KeptLaunch *kept)
{
    take_off_lists(store, kept);
    link_as_latest(store, kept);
}

static void count_bytes(LaunchStore *store, KeptLaunch *kept)
{
    store->bytes += kept->room.bytes - kept->known_bytes;
    kept->known_bytes = kept->room.bytes;
    store->saved_bytes -= kept->known_saved_bytes;
    store->saved_bytes += kept->known_saved_bytes = effect_saved_bytes(&kept->effect);
}

void store_settle(LaunchStore *store, KeptLaunch *kept)
{
    count_bytes(store, kept);
    while (store->count > MOST_LAUNCHES || store->bytes > MOST_BYTES)
        store_forget(store, TAILQ_FIRST(&store->by_age));
}

static uint64_t most_saved(const LaunchStore *store)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    uint64_t peak = (uint64_t)usage.ru_maxrss << 10,
             rest = peak - MIN(peak, store->most_ever_saved);
    return MIN(MAX(rest / 2, LEAST_SAVED), MOST_SAVED);
}

// Sparing those in use keeps the launches of one cycle from taking turns to push each other out.
bool store_make_room_to_save(LaunchStore *store, uint64_t bytes, uint64_t since)
{
    uint64_t most = store->saved_bytes + bytes <= LEAST_SAVED ? LEAST_SAVED : most_saved(store);
    for (KeptLaunch *kept = TAILQ_FIRST(&store->by_age);
         kept && kept->last_use < since && bytes <= most && store->saved_bytes + bytes > most;
         kept = TAILQ_NEXT(kept, in_age)) {
        effect_drop_saved(&kept->effect);
        count_bytes(store, kept);
    }
    if (store->saved_bytes + bytes > most)
        return false;
    store->most_ever_saved = MAX(store->most_ever_saved, store->saved_bytes + bytes);
    return true;
}

void store_forget(LaunchStore *store, KeptLaunch *kept)
{
    take_off_lists(store, kept);
    effect_drop_saved(&kept->effect);
    store->count--;
    store->bytes -= kept->known_bytes;
    store->saved_bytes -= kept->known_saved_bytes;
    arena_free(&kept->room.arena);
}

void store_forget_released(LaunchStore *store)
{
    for (KeptLaunch *kept = TAILQ_FIRST(&store->by_age), *next; kept; kept = next) {
        next = TAILQ_NEXT(kept, in_age);
        if (effect_was_released(&kept->effect))
            store_forget(store, kept);
    }
}
