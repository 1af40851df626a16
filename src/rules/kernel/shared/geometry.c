// Reads strides and waste from sampled warps. Each pair of neighbouring threads votes for a stride,
// so that a row's end or a clamped border does not hide it.
#include "rules/kernel/shared/geometry.h"

#include "device/access.h"
#include "support/bits.h"

enum { MOST_VOTES = 128 };

typedef struct Ballot {
    int64_t votes[MOST_VOTES];
    size_t count;
} Ballot;

static void vote(Ballot *ballot, int64_t distance)
{
    if (ballot->count < MOST_VOTES)
        ballot->votes[ballot->count++] = distance;
}

static Stride winner(const Ballot *ballot)
{
    Stride stride = {.seen = ballot->count > 0};
    size_t most = 0;
    for (size_t i = 0; i < ballot->count && 2 * most <= ballot->count; i++) {
        size_t same = 0;
        for (size_t j = i; j < ballot->count; j++)
            same += ballot->votes[j] == ballot->votes[i];
        if (same > most) {
            most = same;
            stride.bytes = ballot->votes[i];
        }
    }
    stride.regular = 5 * most > 3 * ballot->count;
    return stride;
}

static bool is_active(const WarpSample *sample, uint64_t lane)
{
    return lane < WARP_SIZE && sample->mask >> lane & 1;
}

static Stride stride_across(const WarpSample *sample, Dim3 block)
{
    Ballot ballot = {0};
    uint64_t first = (uint64_t)sample->warp * WARP_SIZE;
    for (int lane = 0, last = -1; lane < WARP_SIZE; lane++) {
        if (!is_active(sample, lane))
            continue;
        if (last >= 0 && (first + last) / block.x == (first + lane) / block.x)
            vote(&ballot,
                 (int64_t)(sample->addresses[lane] - sample->addresses[last]) / (lane - last));
        last = lane;
    }
    return winner(&ballot);
}

static Stride stride_down(const ProfileSite *site, Dim3 block)
{
    Ballot ballot = {0};
    ARRAY_EACH (above, &site->samples)
        ARRAY_EACH (below, &site->samples) {
            if (above->block != below->block || above->execution != below->execution)
                continue;
            int64_t shift = block.x - ((int64_t)below->warp - above->warp) * WARP_SIZE;
            for (int lane = 0; lane < WARP_SIZE; lane++)
                if (is_active(above, lane) && is_active(below, lane + shift))
                    vote(&ballot,
                         (int64_t)(below->addresses[lane + shift] - above->addresses[lane]));
        }
    return winner(&ballot);
}

uint32_t geometry_machine_bytes(const ProfileSite *site)
{
    return site->machine_bytes ? site->machine_bytes : site->bytes;
}

static double waste(const ProfileSite *site, const WarpSample *sample)
{
    if (site->space == PTX_CONST)
        return access_collisions(sample->addresses, sample->mask).distinct;
    uint32_t bytes = MIN(site->bytes, WIDEST_ACCESS_BYTES);
    if (site->space == PTX_SHARED) {
        SharedAccess access =
            access_shared(sample->addresses, sample->mask, bytes, site->kind == ACCESS_LOAD);
        return (double)access.wavefronts / MAX(access.ideal_wavefronts, 1);
    }
    GlobalAccess access;
    access_global(sample->addresses, sample->mask, bytes, &access);
    return (double)access.sectors / MAX(access.ideal_sectors, 1);
}

Geometry geometry_of(const ProfileSite *site, Dim3 block)
{
    Geometry geometry = {0};
    ARRAY_EACH (sample, &site->samples) {
        double wasted = sample->mask ? waste(site, sample) : 0;
        if (wasted > geometry.worst_waste) {
            geometry.worst_waste = wasted;
            geometry.worst = sample;
        }
    }
    if (!geometry.worst || !block.x)
        return geometry;
    geometry.across = stride_across(geometry.worst, block);
    if (block.y * block.z > 1)
        geometry.down = stride_down(site, block);
    return geometry;
}

uint64_t geometry_first_address(const WarpSample *sample)
{
    return sample->addresses[__builtin_ctz(sample->mask)];
}

bool geometry_has_neighbour(const WarpSample *sample, const ProfileSite *other, uint64_t distance)
{
    ARRAY_EACH (near, &other->samples) {
        uint32_t both = near->mask & sample->mask;
        if (near == sample || near->block != sample->block || near->warp != sample->warp || !both)
            continue;
        uint64_t a = sample->addresses[__builtin_ctz(both)];
        uint64_t b = near->addresses[__builtin_ctz(both)];
        if (a != b && MAX(a, b) - MIN(a, b) < distance)
            return true;
    }
    return false;
}

WarpPicture geometry_picture(const ProfileSite *site, const WarpSample *sample, Dim3 grid)
{
    WarpPicture picture = {.kind = site->space == PTX_SHARED ? PICTURE_BANKS : PICTURE_SECTORS,
                           .warp = sample->warp,
                           .mask = sample->mask,
                           .bytes = site->bytes};
    if (dim3_volume(grid))
        picture.block = dim3_position(grid, sample->block);
    uint64_t lowest = UINT64_MAX;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        if (is_active(sample, lane))
            lowest = MIN(lowest, sample->addresses[lane]);
    for (int lane = 0; lane < WARP_SIZE; lane++)
        if (is_active(sample, lane))
            picture.addresses[lane] = sample->addresses[lane] - lowest / LINE_BYTES * LINE_BYTES;
    return picture;
}
