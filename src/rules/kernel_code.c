// Parses a profile's modules as their kernels are asked for.
#include "rules/kernel_code.h"

const Code *kernel_code(Arena *arena, KernelCodes *codes, const ProfileKernel *kernel)
{
    const Profile *profile = codes->profile;
    if ((size_t)kernel->module >= profile->modules.count || !kernel->groups.count)
        return NULL;
    if (!codes->modules)
        codes->modules = ARENA_ARRAY(codes->arena, PtxModule *, profile->modules.count);
    Error error; // a kernel that ran has been parsed before
    PtxModule **module = &codes->modules[kernel->module];
    if (!*module)
        *module =
            profile_parse_module(codes->arena, &profile->modules.items[kernel->module], &error);
    PtxFunction *function = *module ? ptx_function(*module, NULL, kernel->symbol) : NULL;
    const PtxListing *listing = function ? ptx_listing(*module, function, &error) : NULL;
    return listing ? code_analyse(arena, listing) : NULL;
}
