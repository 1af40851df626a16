// Learns which launch follows which, and replays the expected one early.
#include "observe/counting/foresight.h"

static Sequel *sequel_in(Foresight *foresight)
{
    return &foresight->sequels[foresight->situation / 2 % KEPT_SEQUELS];
}

void foresight_begin(Foresight *foresight, L2 *l2, const L1Launch *shape)
{
    size_t sites = shape->sites->all.count;
    uint64_t facts[] = {(uintptr_t)shape->sites, sites, shape->blocks, shape->warps};
    foresight->situation = bits_hash(facts, sizeof facts, foresight->last_key) | 1;
    const Sequel *sequel = sequel_in(foresight);
    if (sequel->situation == foresight->situation && sequel->is_kept)
        l2_replay_early(&foresight->arena, l2, &sequel->order, &sequel->sample, sites);
}

void foresight_end(Foresight *foresight, L2 *l2, const L2Launch *order, uint64_t logs_hash)
{
    uint64_t key = l2_launch_hash(order, bits_mix(l2_limit(l2)) + logs_hash);
    Sequel *sequel = sequel_in(foresight);
    if (sequel->situation != foresight->situation || sequel->key != key) {
        l2_undo_early_replay(l2);
        arena_free(&sequel->room.arena);
        *sequel = (Sequel){foresight->situation, key};
    } else if (!sequel->is_kept) {
        sequel->is_kept = true;
        sequel->order = *order;
        sequel->sample = l2_keep_sample(l2, order, &sequel->room);
    }
    foresight->last_key = key;
    foresight->situation = 0;
}

void foresight_free(Foresight *foresight)
{
    for (size_t i = 0; i < KEPT_SEQUELS; i++)
        arena_free(&foresight->sequels[i].room.arena);
    arena_free(&foresight->arena);
}
