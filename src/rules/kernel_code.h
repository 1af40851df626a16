// Gives the kernels of a profile their analysed PTX, parsing each module once.
#pragma once

#include "profile/profile.h"
#include "rules/kernel/shared/code.h"

// `KernelCodes codes = {arena, profile};`
typedef struct KernelCodes {
    Arena *arena; // for the modules
    const Profile *profile;
    PtxModule **modules;
} KernelCodes;

// Null if the kernel has no PTX, or never ran.
const Code *kernel_code(Arena *arena, KernelCodes *codes, const ProfileKernel *kernel);
