// Saves a profile as a packed file, and loads one. The file carries a profile from the program's
// process to warplint. Zeros are left out, since most of a site's counts are zero.
#include "profile/profile.h"

#include "binary/packed.h"

enum { PROFILE_VERSION = 1 };

#define FIELD(Type, name, ...) JSON_FIELD(Type, name, .sparse = true, __VA_ARGS__)
#define LIST(Type, name, ...) JSON_LIST(Type, name, .sparse = true, __VA_ARGS__)
#define BY_PIPE(name) JSON_FIXED(MachineCounts, name, .sparse = true, JSON_KEYS(machine_pipe_names))

static const JsonField line_fields[] = {
    FIELD(ProfileLine, file), FIELD(ProfileLine, line), FIELD(ProfileLine, column), {0}};

#define COUNTER_FIELD(name, meaning) FIELD(Counters, name),
static const JsonField counter_fields[] = {COUNTERS(COUNTER_FIELD){0}};

static const JsonField machine_fields[] = {
    FIELD(MachineCounts, warp_instructions),
    FIELD(MachineCounts, thread_instructions),
    BY_PIPE(warps),
    BY_PIPE(threads),
    BY_PIPE(waits),
    FIELD(MachineCounts, fp64_threads),
    FIELD(MachineCounts, flops32),
    FIELD(MachineCounts, flops64),
    FIELD(MachineCounts, flops16),
    JSON_FIXED(MachineCounts, tensor_flops, .sparse = true, JSON_KEYS(tensor_type_names)),
    FIELD(MachineCounts, wide_products),
    FIELD(MachineCounts, operand_stalls),
    FIELD(MachineCounts, taken_branches),
    FIELD(MachineCounts, stall_cycles),
    FIELD(MachineCounts, global_load_bytes),
    FIELD(MachineCounts, code_misses),
    FIELD(MachineCounts, far_code_misses),
    FIELD(MachineCounts, far_code_jumps),
    FIELD(MachineCounts, heap_calls),
    FIELD(MachineCounts, heap_threads),
    FIELD(MachineCounts, spill_loads),
    FIELD(MachineCounts, spill_stores),
    FIELD(MachineCounts, spill_load_sectors),
    FIELD(MachineCounts, spill_store_sectors),
    FIELD(MachineCounts, spill_waits),
    FIELD(MachineCounts, calls),
    FIELD(MachineCounts, pointer_calls),
    FIELD(MachineCounts, hit_waits),
    {0}};
_Static_assert(sizeof(MachineCounts) / sizeof(double) ==
                   COUNT_OF(machine_fields) - 5 + 3 * PIPE_COUNT + TENSOR_TYPE_COUNT,
               "every machine count has a row");

static const JsonField cost_fields[] = {FIELD(Cost, counters, .fields = counter_fields),
                                        FIELD(Cost, machine, .fields = machine_fields),
                                        {0}};

static const JsonField resource_fields[] = {FIELD(KernelResources, registers),
                                            FIELD(KernelResources, shared_bytes),
                                            FIELD(KernelResources, local_bytes),
                                            FIELD(KernelResources, spill_loads),
                                            FIELD(KernelResources, spill_stores),
                                            FIELD(KernelResources, max_threads),
                                            FIELD(KernelResources, register_cap),
                                            FIELD(KernelResources, barriers),
                                            {0}};

static const JsonField workload_fields[] = {
    FIELD(Workload, launches),
    FIELD(Workload, blocks),
    FIELD(Workload, cold_launches),
    FIELD(Workload, cold_code),
    FIELD(Workload, joint_trips),
    JSON_FIELD(Workload, block, .fields = json_dim3_fields, .required = true),
    FIELD(Workload, dynamic_shared_bytes),
    FIELD(Workload, resources, .fields = resource_fields),
    FIELD(Workload, imbalance.in_block),
    FIELD(Workload, imbalance.at_barrier),
    FIELD(Workload, imbalance.by_exit),
    FIELD(Workload, imbalance.longest),
    FIELD(Workload, imbalance.heaviest),
    FIELD(Workload, long_warp.lead),
    FIELD(Workload, long_warp.cost, .fields = cost_fields),
    FIELD(Workload, imbalance.by_trips),
    FIELD(Workload, imbalance.spread),
    FIELD(Workload, imbalance.after_longest),
    FIELD(Workload, crossings.device_fences),
    FIELD(Workload, crossings.system_fences),
    FIELD(Workload, crossings.waits),
    FIELD(Workload, crossings.turns),
    FIELD(Workload, cost, .fields = cost_fields),
    {0}};

static const JsonField executed_fields[] = {
    FIELD(ExecCount, warps),         FIELD(ExecCount, lanes),     FIELD(ExecCount, enabled_warps),
    FIELD(ExecCount, enabled_lanes), FIELD(ExecCount, divergent), FIELD(ExecCount, idle),
    FIELD(ExecCount, fences),        FIELD(ExecCount, waits),     {0}};

static const JsonField sample_fields[] = {
    FIELD(WarpSample, block), FIELD(WarpSample, warp),           FIELD(WarpSample, execution),
    FIELD(WarpSample, mask),  JSON_FIXED(WarpSample, addresses), {0}};

static const JsonField observation_fields[] = {
    JSON_FIELD(ProfileObservation, name, .required = true), FIELD(ProfileObservation, value), {0}};

static const JsonField site_fields[] = {
    FIELD(ProfileSite, index),
    FIELD(ProfileSite, at, .fields = line_fields),
    FIELD(ProfileSite, written_at, .fields = line_fields),
    FIELD(ProfileSite, executed, .fields = executed_fields),
    FIELD(ProfileSite, cost, .fields = cost_fields),
    LIST(ProfileSite, observations, .fields = observation_fields),
    FIELD(ProfileSite, space),
    FIELD(ProfileSite, kind),
    FIELD(ProfileSite, bytes),
    FIELD(ProfileSite, machine_bytes),
    FIELD(ProfileSite, buffer),
    LIST(ProfileSite, samples, .fields = sample_fields),
    {0}};

static const JsonField buffer_fields[] = {FIELD(ProfileBuffer, name),
                                          FIELD(ProfileBuffer, kind),
                                          FIELD(ProfileBuffer, size),
                                          FIELD(ProfileBuffer, parameter),
                                          FIELD(ProfileBuffer, read),
                                          FIELD(ProfileBuffer, written),
                                          {0}};

static const JsonField variant_fields[] = {
    FIELD(ProfileVariant, change.kind),
    FIELD(ProfileVariant, change.parameter),
    FIELD(ProfileVariant, change.value),
    FIELD(ProfileVariant, resources, .fields = resource_fields),
    FIELD(ProfileVariant, cost, .fields = cost_fields),
    {0}};

static const JsonField group_fields[] = {
    JSON_FIELD(ProfileGroup, grid, .fields = json_dim3_fields, .required = true),
    FIELD(ProfileGroup, manner),
    FIELD(ProfileGroup, launched_at, .fields = line_fields),
    JSON_FIELD(ProfileGroup, workload, .fields = workload_fields, .required = true),
    FIELD(ProfileGroup, estimated_us),
    FIELD(ProfileGroup, measured_us),
    FIELD(ProfileGroup, sampled),
    LIST(ProfileGroup, sites, .fields = site_fields),
    LIST(ProfileGroup, buffers, .fields = buffer_fields),
    LIST(ProfileGroup, variants, .fields = variant_fields),
    {0}};

static const JsonField argument_fields[] = {FIELD(ProfileArgument, bytes),
                                            FIELD(ProfileArgument, bits),
                                            FIELD(ProfileArgument, constant),
                                            FIELD(ProfileArgument, pointer),
                                            {0}};

static const JsonField kernel_fields[] = {
    JSON_FIELD(ProfileKernel, symbol, .required = true),
    JSON_FIELD(ProfileKernel, name, .required = true),
    FIELD(ProfileKernel, module),
    FIELD(ProfileKernel, at, .fields = line_fields),
    FIELD(ProfileKernel, body_at, .fields = line_fields),
    FIELD(ProfileKernel, resources, .fields = resource_fields),
    FIELD(ProfileKernel, is_debug),
    FIELD(ProfileKernel, has_machine_code),
    FIELD(ProfileKernel, caveat),
    FIELD(ProfileKernel, doubt),
    FIELD(ProfileKernel, went_astray),
    LIST(ProfileKernel, assumptions),
    FIELD(ProfileKernel, made_up_data),
    LIST(ProfileKernel, arguments, .fields = argument_fields),
    LIST(ProfileKernel, groups, .fields = group_fields),
    {0}};

static const JsonField module_fields[] = {LIST(ProfileModule, sources), {0}};

typedef struct SavedProfile {
    Profile profile;
    ARRAY(SavedLog) logs;
} SavedProfile;

static const JsonField profile_fields[] = {
    JSON_VERSION("profile", PROFILE_VERSION),
    FIELD(SavedProfile, profile.device, .key = "device"),
    FIELD(SavedProfile, profile.cold_caches, .key = "cold_caches"),
    LIST(SavedProfile, profile.modules, .key = "modules", .fields = module_fields),
    LIST(SavedProfile, profile.kernels, .key = "kernels", .fields = kernel_fields),
    FIELD(SavedProfile, profile.other_launches, .key = "other_launches"),
    LIST(SavedProfile, profile.problems, .key = "problems"),
    LIST(SavedProfile, logs, .fields = events_saved_fields),
    {0}};

bool profile_save(const Profile *profile, const char *path, Error *error)
{
    Arena scratch = {0};
    SavedProfile saved = {*profile};
    ARRAY_EACH (log, &profile->logs)
        ARRAY_PUSH(&scratch, &saved.logs, events_save(&scratch, log));
    Bytes bytes = packed_from_record(&scratch, profile_fields, &saved);
    bool done = file_write_temporary(path, bytes.data, bytes.size, error);
    arena_free(&scratch);
    return done;
}

static bool refers_within(int32_t number, size_t count)
{
    return number == PROFILE_NONE || (number >= 0 && (size_t)number < count);
}

static bool is_count(double value)
{
    return value >= 0 && value < 0x1p63;
}

static bool group_is_sound(const ProfileGroup *group, const ProfileKernel *kernel)
{
    bool sound = dim3_volume(group->grid) && dim3_volume(group->workload.block) &&
                 is_count(group->workload.launches) && is_count(group->workload.blocks);
    ARRAY_EACH (site, &group->sites)
        sound &= (site == group->sites.items || site[-1].index < site->index) &&
                 refers_within(site->buffer, group->buffers.count) &&
                 site->space < PTX_SPACE_COUNT && site->kind <= ACCESS_SURFACE_STORE;
    ARRAY_EACH (buffer, &group->buffers)
        sound &= refers_within(buffer->parameter, kernel->arguments.count);
    return sound;
}

static bool check_references(const Profile *profile, Error *error)
{
    ARRAY_EACH (module, &profile->modules)
        ARRAY_EACH (source, &module->sources)
            if (!*source)
                return error_set(error, "a module has no text");
    ARRAY_EACH (kernel, &profile->kernels) {
        bool sound = refers_within(kernel->module, profile->modules.count);
        ARRAY_EACH (group, &kernel->groups)
            sound &= group_is_sound(group, kernel);
        if (!sound)
            return error_set(error, "the record of %s is damaged", kernel->name);
    }
    return true;
}

bool profile_load(Arena *arena, const char *path, Profile *profile, Error *error)
{
    SavedProfile saved = {0};
    Bytes bytes;
    if (!file_read(arena, path, PROFILE_LIMIT, &bytes, error))
        return false;
    if (!packed_to_record(arena, bytes, profile_fields, &saved, error))
        return error_wrap(error, "%s", path);
    *profile = saved.profile;
    bool loaded = check_references(profile, error);
    ARRAY_EACH (log, &saved.logs)
        loaded = loaded &&
                 events_load(arena, log, ARRAY_PUSH(arena, &profile->logs, (EventLog){0}), error);
    return loaded || error_wrap(error, "%s", path);
}
