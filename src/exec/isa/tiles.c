// Decides which loads get a tile (exec/tiles.h), and fills it. A tile is filled only if the one
// that it replaces had the same pattern and was used often, or would have been.
#include "exec/isa/accesses.h"

#include "support/shuffles.h"

enum { USES_WORTH_A_TILE = 4 };

// A lane that takes no part has offset zero, and so copies its warp's lowest.
OUT_OF_LINE void fill(const Tile *tile, const TeamPattern *pattern)
{
    uint32_t(*words)[TEAM_SIZE][WARP_SIZE] = tile->words;
    EACH_MEMBER (member, pattern->mask.members) {
        const char *lowest = tile->buffer->bytes + tile->start + pattern->starts[member];
        const uint32_t *offsets = pattern->of[member]->offsets;
        for (size_t first = 0; first < WARP_SIZE; first += VECTOR_WORDS)
            for (size_t word = 0; word < TILE_BYTES / 4; word += VECTOR_WORDS) {
                Vector rows[VECTOR_WORDS];
                EACH_UNROLLED (i, VECTOR_WORDS)
                    rows[i] = vector_load(lowest + offsets[first + i] + 4 * word);
                vector_transpose(rows);
                EACH_UNROLLED (i, VECTOR_WORDS)
                    vector_store(&words[word + i][member][first], rows[i]);
            }
    }
}

OUT_OF_LINE const Tile *replace(Tiles *tiles, Tile wanted, const TeamPattern *pattern)
{
    size_t place = 0;
    for (const Tile *tile = tiles->all; place < TILE_COUNT; place++, tile++)
        if (tile->stamp == wanted.stamp && tile->buffer == wanted.buffer &&
            (tile->start + TILE_BYTES == wanted.start || tile->start == wanted.start + TILE_BYTES))
            break;
    place = place < TILE_COUNT ? place : tiles->oldest++ % TILE_COUNT;
    Tile *tile = &tiles->all[place];
    bool pays = tile->stamp == wanted.stamp && tile->uses >= USES_WORTH_A_TILE;
    *tile = wanted;
    if (!pays || wanted.start + pattern->span - pattern->width + TILE_BYTES > wanted.buffer->size)
        return NULL;
    tile->words = tiles->rooms[place];
    fill(tile, pattern);
    return tile;
}

// While a tile is read, each load asks for some of the lines that will fill the next.
INLINE void prefetch_next(const Tile *tile, const TeamPattern *pattern, uint64_t offset)
{
    enum { SPAN_THAT_MISSES = 1 << 20 };
    if (pattern->span < SPAN_THAT_MISSES || offset % 4)
        return;
    for (size_t half = offset % TILE_BYTES / 4, end = half + divide_up(pattern->width, 4);
         half < end; half++) {
        size_t member = half / 2;
        if (!pattern->mask.of[member])
            continue;
        uintptr_t next =
            (uintptr_t)tile->buffer->bytes + tile->start + TILE_BYTES + pattern->starts[member];
        const uint32_t *offsets = pattern->of[member]->offsets + half % 2 * HALF_WARP;
        EACH_UNROLLED (lane, HALF_WARP)
            __builtin_prefetch((const void *)(next + offsets[lane]), 0, 1);
    }
}

const Tile *FOR_ISA(isa_find_tile)(const Team *team, const Port *port, uint64_t offset)
{
    Tiles *tiles = &team->worker->tiles;
    const TeamPattern *pattern = port->access.pattern;
    const Buffer *buffer = port->access.buffer;
    if (!buffer || !buffer->owns_bytes || buffer->kind == BUFFER_HEAP ||
        tiles->written & tiles_bits_of(buffer))
        return NULL;
    uint64_t start = offset - offset % TILE_BYTES;
    for (Tile *tile = tiles->all; tile < tiles->all + TILE_COUNT; tile++)
        if (tile->stamp == pattern->stamp && tile->start == start && tile->buffer == buffer) {
            tile->uses += tile->uses < USES_WORTH_A_TILE;
            if (!tile->words)
                return NULL;
            prefetch_next(tile, pattern, offset);
            return tile;
        }
    return replace(tiles, (Tile){pattern->stamp, buffer, start, 1}, pattern);
}
