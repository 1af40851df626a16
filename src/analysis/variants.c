// Chooses the what-if assemblies that rules will want to price, and counts each group under them.
#include "analysis/variants.h"

#include "analysis/fold.h"
#include "support/bits.h"

enum {
    MOST_CONSTANTS = 6, // arguments of one kernel that are tried as constants
    POINTER_BITS = 64,  // parameters that fit in the mask of CHANGE_NO_ALIASING
};

typedef struct VariedKernel {
    Arena *arena;
    const KernelRecord *record;
    ProfileKernel *kernel;
    const ExecCount *executed; // over all groups
} VariedKernel;

static double bytes_a_lane(const MachineAccess *access, uint32_t written_bytes)
{
    double bytes = 0;
    for (unsigned i = 0; i < access->piece_count; i++)
        bytes +=
            access->as_written ? written_bytes : access->pieces[i].bytes * access->pieces[i].share;
    return bytes;
}

// A group's counters without the global accesses that a change removes. Those were repeats, so the
// DRAM traffic stays as it was.
static Counters counters_under(const KernelRecord *record, const ProfileGroup *group,
                               const MachineKernel *variant)
{
    Counters total = {0};
    ARRAY_EACH (site, &group->sites) {
        Counters counters = site->cost.counters;
        double before = bytes_a_lane(&record->machine->accesses[site->index], site->bytes);
        double after = bytes_a_lane(&variant->accesses[site->index], site->bytes);
        double kept = site->space == PTX_GLOBAL && after < before ? after / before : 1;
        counters_scale_dram(&counters, 0);
        counters_add(&total, &counters, kept);
    }
    total.dram_read_bytes = group->workload.cost.counters.dram_read_bytes;
    total.dram_write_bytes = group->workload.cost.counters.dram_write_bytes;
    total.dram_scattered_bytes = group->workload.cost.counters.dram_scattered_bytes;
    return total;
}

// Adds the variant to every group, and returns whether it could be assembled.
static bool try_change(const VariedKernel *varied, MachineChange change)
{
    const MachineKernel *machine =
        machine_variant(varied->record->machine, varied->executed, change);
    for (size_t i = 0; machine && i < varied->kernel->groups.count; i++) {
        ProfileGroup *group = &varied->kernel->groups.items[i];
        ProfileVariant variant = {change, machine->resources,
                                  .cost.counters = counters_under(varied->record, group, machine)};
        machine_count(machine, varied->record->groups.items[i]->executed, &variant.cost.machine);
        ARRAY_PUSH(varied->arena, &group->variants, variant);
    }
    return machine != NULL;
}

// A lower register cap is worth assembling only if the occupancy that it allows would gain time.
static void try_next_register_step(const VariedKernel *varied, const Device *device,
                                   const ProfileGroup *group)
{
    OccupancyRequest request = workload_request(&group->workload), next;
    Estimate now = estimate(device, &group->workload);
    if (occupancy_of(device, request).limiter != LIMITER_REGISTERS || now.waves <= 1 ||
        !occupancy_next_step(device, request, &next) || next.registers >= request.registers)
        return;
    Workload fewer = group->workload;
    fewer.resources.registers = next.registers;
    if (estimate(device, &fewer).us < 0.98 * now.us)
        try_change(varied, (MachineChange){CHANGE_REGISTER_CAP, .value = next.registers});
}

// A bit for each parameter whose buffer was only ever read.
static uint64_t unwritten_pointers(const ProfileKernel *kernel)
{
    uint64_t read = 0, written = 0;
    ARRAY_EACH (group, &kernel->groups)
        ARRAY_EACH (buffer, &group->buffers)
            if (buffer->parameter != PROFILE_NONE && buffer->parameter < POINTER_BITS)
                *(buffer->written ? &written : &read) |= 1ULL << buffer->parameter;
    return read & ~written;
}

static void try_tuning(const VariedKernel *varied, const Device *device)
{
    const ProfileKernel *kernel = varied->kernel;
    uint64_t most_threads = 0;
    ARRAY_EACH (group, &kernel->groups)
        most_threads = MAX(most_threads, dim3_volume(group->workload.block));
    try_change(varied, (MachineChange){CHANGE_NO_REGISTER_CAP, .value = most_threads});

    const ProfileGroup *costliest = profile_totals(kernel).costliest;
    Workload idle = costliest->workload;
    idle.cost = (Cost){0};
    if (estimate(device, &idle).us > 0.9 * estimate(device, &costliest->workload).us)
        return; // nothing in its code could make it much faster
    try_next_register_step(varied, device, costliest);
    try_change(varied, (MachineChange){CHANGE_FAST_MATH});
    try_change(varied, (MachineChange){CHANGE_NO_WIDTH_TESTS});
    uint64_t unwritten = unwritten_pointers(kernel);
    if (unwritten)
        try_change(varied, (MachineChange){CHANGE_NO_ALIASING, .value = unwritten});
    unsigned constants = 0;
    for (uint32_t i = 0; i < kernel->arguments.count && constants < MOST_CONSTANTS; i++) {
        const ProfileArgument *argument = &kernel->arguments.items[i];
        if (argument->constant && !argument->pointer)
            constants += try_change(varied, (MachineChange){CHANGE_CONSTANT, i, argument->bits});
    }
}

void variants_add(Arena *arena, const Device *device, const KernelRecord *record,
                  ProfileKernel *kernel)
{
    if (!kernel->groups.count)
        return;
    Arena scratch = {0};
    size_t count = record->listing->instructions.count;
    ExecCount *executed = ARENA_ARRAY(&scratch, ExecCount, count);
    ARRAY_EACH (group, &record->groups)
        fold_executed(executed, (*group)->executed, count, 1);
    VariedKernel varied = {arena, record, kernel, executed};
    try_change(&varied, (MachineChange){CHANGE_NO_DEBUG_CALLS});
    try_tuning(&varied, device);
    arena_free(&scratch);
}
