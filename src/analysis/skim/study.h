// What --skim learns from a kernel's code, and reads from the arguments of one of its launches.
#pragma once

#include "analysis/skim/ledger.h"
#include "exec/exec.h"
#include "ptx/steering.h"

enum { MOST_STEERING_FIELDS = 32, MOST_POINTERS = 64 };
// A launch's place has these coordinates, and then one for each steering field.
enum { PLACE_BLOCKS, PLACE_ROW, PLACE_SHARED, PLACE_UPLOADS, PLACE_SETTINGS, PLACE_FIELDS };
enum { MOST_COORDINATES = PLACE_FIELDS + MOST_STEERING_FIELDS };

// Some bytes of the arguments that decide addresses or branches.
typedef struct SteeringField {
    uint32_t offset, width;
    bool is_float;
} SteeringField;

// Where accesses of a kernel may lead, besides those that were seen to run.
typedef struct UnseenAccesses {
    uint64_t loads, stores; // a bit for each parameter that their addresses come from
    bool may_read_anything;
} UnseenAccesses;

typedef struct KernelStudy {
    const PtxListing *listing;
    // By listing index.
    const float *weights; // see effort.h
    const PtxSteering *steering;
    const UnseenAccesses *unseen; // what each adds if it does not run
    ARRAY(SteeringField) fields;
    bool is_steered_by_data;
    bool is_opaque; // it follows pointers that it has loaded, reads textures, or prints
} KernelStudy;

typedef struct PointerArgument {
    uint32_t offset, parameter;
    uint64_t address;
    const Buffer *buffer;
} PointerArgument;

static inline bool pointer_is_among(const PointerArgument *pointer, uint64_t parameters)
{
    return pointer->parameter >= 64 || parameters >> pointer->parameter & 1;
}

typedef struct LaunchArguments {
    // Launches whose places are close are expected to cost alike. A step of 1 in a coordinate is
    // from one small integer to the next, or a factor of e.
    double place[MOST_COORDINATES];
    size_t coordinates;
    PointerArgument pointers[MOST_POINTERS];
    size_t pointer_count;
    uint64_t hash; // of the arguments and the shape
} LaunchArguments;

KernelStudy study_kernel(Arena *arena, const PtxListing *listing);
UnseenAccesses study_unseen(const KernelStudy *study, const ExecCount *executed);
// Notes a copy from the host. A few words may be settings, which steer a kernel as arguments do.
void study_upload(LedgerEntry *entry, const void *bytes, uint64_t size);
// Leaves PLACE_SETTINGS to exemplar_settings.
void study_launch(const KernelStudy *study, const ExecLaunch *launch, Memory *memory,
                  Ledger *ledger, LaunchArguments *arguments);
