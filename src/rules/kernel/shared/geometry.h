// How an instruction's addresses change from thread to thread, read from its sampled warps.
#pragma once

#include "profile/profile.h"
#include "rules/finding.h"

// A distance in bytes that most sampled pairs of accesses agree on.
typedef struct Stride {
    bool seen;    // there were pairs to compare
    bool regular; // more than three in five of them agreed
    int64_t bytes;
} Stride;

static inline uint64_t stride_size(Stride stride)
{
    return (uint64_t)llabs(stride.bytes);
}

typedef struct Geometry {
    const WarpSample *worst; // the sample that wastes most; null if there are none
    double worst_waste;      // its sectors, wavefronts or passes, over those it needs
    Stride across;           // to the next thread in x, in that sample
    Stride down;             // to the next thread in y
} Geometry;

Geometry geometry_of(const ProfileSite *site, Dim3 block);
uint64_t geometry_first_address(const WarpSample *sample); // of its first active lane
// Whether the thread that makes `sample` also touches, at `other`, a different address less than
// `distance` bytes away.
bool geometry_has_neighbour(const WarpSample *sample, const ProfileSite *other, uint64_t distance);
// A lane's bytes in what ptxas made of the access: merged loads and stores are wider than the PTX
// says.
uint32_t geometry_machine_bytes(const ProfileSite *site);
WarpPicture geometry_picture(const ProfileSite *site, const WarpSample *sample, Dim3 grid);
