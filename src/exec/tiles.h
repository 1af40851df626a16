// When each thread walks along a row of its own, every load takes a word from each of hundreds of
// the host's cache lines, which often all compete for one set. A tile is a copy of one line of each
// of a team's lanes, turned so that the loads which fall in it read rows. isa/tiles.c makes them.
//
// A copy must stay true. So a worker has none of a buffer that it has written in this launch, and
// none at all for a kernel that could learn of another thread's writes.
#pragma once

#include "exec/pattern.h"

enum { TILE_BYTES = 64, TILE_COUNT = 4 }; // bytes of each lane; tiles of a worker

typedef struct Tile {
    uint64_t stamp; // of the team's pattern; zero if the tile is free
    const Buffer *buffer;
    uint64_t start; // the offset in the buffer of the lowest lane's bytes
    uint32_t uses;
    uint32_t (*words)[TEAM_SIZE][WARP_SIZE]; // by word; null while its uses are only counted
} Tile;

typedef struct Tiles {
    Tile all[TILE_COUNT];
    unsigned oldest;
    uint64_t written; // a bit for each buffer, by its number
    _Alignas(64) uint32_t rooms[TILE_COUNT][TILE_BYTES / 4][TEAM_SIZE][WARP_SIZE];
} Tiles;

static inline void tiles_begin_launch(Tiles *tiles)
{
    memset(tiles, 0, offsetof(Tiles, rooms));
}

// A buffer that does not own its bytes may be another's under a second address.
static inline uint64_t tiles_bits_of(const Buffer *buffer)
{
    return buffer->owns_bytes ? UINT64_C(1) << buffer->id % 64 : UINT64_MAX;
}

// Whether a load's lanes are many and far enough apart for a tile to pay.
static inline bool tiles_may_serve(const Port *port)
{
    enum { LEAST_LANES = 16, LEAST_STRIDE = 20 };
    const TeamPattern *team = port->access.pattern;
    const LanePattern *lowest = team->of[team->anchor];
    return port->may_use_tiles && lowest->shape == SHAPE_SCATTERED &&
           lane_count(lowest->mask) >= LEAST_LANES && lowest->span >= WARP_SIZE * LEAST_STRIDE;
}
