// Chooses the shapes of block that are worth trying, from what a kernel's code shows.
#include "check/plan.h"

#include "device/occupancy.h"
#include "support/bits.h"
#include "support/text.h"
#include "toolchain/names.h"

enum { USUAL_THREADS = 256, FEWEST_THREADS = 4 };

static uint32_t floor_power_of_two(uint32_t value)
{
    return 1U << (31 - __builtin_clz(value));
}

// The one argument of the kernel's template that could be a block's size; else 0.
static uint32_t size_in_template(Arena *arena, const Subject *subject)
{
    const char *arguments = strchr(name_whole(arena, subject->listing->kernel->name, 0), '<');
    Strings each = text_split(arena, arguments ? arguments + 1 : "", ',');
    uint32_t found = 0;
    ARRAY_EACH (argument, &each) {
        unsigned long size = strtoul(*argument, NULL, 10);
        if (!size || size % WARP_SIZE || size > subject->device->max_threads_per_block)
            continue;
        if (found && found != size)
            return 0;
        found = (uint32_t)size;
    }
    return found;
}

// For a block of one dimension, with no tile. A kernel that reads blockDim suits any size that its
// shared arrays have room for; one that does not has its size written into it.
static uint32_t likeliest_threads(Arena *arena, const Subject *subject)
{
    const UsageAxis *x = &subject->usage.axes[0];
    uint32_t most = subject->device->max_threads_per_block;
    uint32_t room = x->shared_limit >= WARP_SIZE ? MIN(x->shared_limit, most) : 0;
    uint32_t limit = room ? room : most;
    uint32_t named = x->reads_block_size ? 0 : size_in_template(arena, subject);
    uint32_t step = x->spans || x->loop_step > limit ? 0 : x->loop_step;
    if (named && x->loop_step % named == 0 && (!room || room < 2 * named) && named <= limit)
        return named;
    if (step && !x->reads_block_size)
        return step;
    if (!room && !x->reads_block_size && x->guarded_limit > WARP_SIZE)
        room = MIN(x->guarded_limit, USUAL_THREADS);
    return room ? floor_power_of_two(room) : USUAL_THREADS;
}

static Dim3 likeliest_block(Arena *arena, const Subject *subject)
{
    static const uint32_t usual[][3] = {{USUAL_THREADS, 1, 1}, {32, 8, 1}, {32, 4, 2}};
    const UsageAxis *axes = subject->usage.axes;
    Dim3 bounds = subject->listing->kernel->most_threads;
    if (bounds.y > 1)
        return bounds;
    unsigned count = axes[2].reads_thread ? 3 : axes[1].reads_thread ? 2 : 1;
    if (count == 1 && bounds.x)
        return bounds;
    uint32_t sizes[3];
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t limit = axes[axis].shared_limit ?: axes[axis].guarded_limit,
                 tile = axes[axis].spans ? 0 : axes[axis].tile;
        sizes[axis] = usual[count - 1][axis];
        if (tile)
            sizes[axis] = tile <= subject->device->max_threads_per_block ? tile : sizes[axis];
        else if (count == 1 && !axis)
            sizes[axis] = likeliest_threads(arena, subject);
        else if (limit)
            sizes[axis] = MIN(floor_power_of_two(limit), WARP_SIZE);
        if (!axes[axis].reads_thread && !axes[axis].spans)
            sizes[axis] = 1;
        if (axes[axis].expected_size && (count > 1 || axes[axis].expected_size >= WARP_SIZE))
            sizes[axis] = axes[axis].expected_size;
    }
    // The block's rows lie end to end in one tile.
    if (axes[0].tile_row && axes[0].tile > axes[0].tile_row && !axes[0].spans && !axes[1].tile &&
        !axes[1].spans)
        return (Dim3){axes[0].tile_row, axes[0].tile / axes[0].tile_row, sizes[2]};
    return (Dim3){sizes[0], sizes[1], sizes[2]};
}

static bool fits(const Subject *subject, Dim3 block)
{
    uint64_t threads = dim3_volume(block),
             most = dim3_volume(subject->listing->kernel->most_threads);
    OccupancyRequest request = {threads, subject->resources.registers};
    return threads <= subject->device->max_threads_per_block && (!most || threads <= most) &&
           occupancy_of(subject->device, request).blocks > 0;
}

Shapes plan_blocks(Arena *arena, const Subject *subject)
{
    Shapes shapes = {0};
    Dim3 block = subject->statement.block.x ? subject->statement.block
                                            : subject->listing->kernel->required_threads;
    if (block.x) {
        ARRAY_PUSH(arena, &shapes, block);
        return shapes;
    }
    // A tile is often covered by fewer threads, which each take several of its rows.
    for (block = likeliest_block(arena, subject); block.x;) {
        if (fits(subject, block))
            ARRAY_PUSH(arena, &shapes, block);
        if (dim3_volume(block) <= FEWEST_THREADS)
            break;
        if (block.y * block.z == 1 && block.x > WARP_SIZE) // to whole warps
            block.x = floor_power_of_two(block.x - 1);
        else
            *(block.z > 1 ? &block.z : block.y > 1 ? &block.y : &block.x) /= 2;
    }
    return shapes;
}
