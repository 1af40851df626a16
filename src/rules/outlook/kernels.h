// Gives each group of launches its floor, and its time with its kernel's warnings repaired.
#pragma once

#include "rules/outlook/outlook.h"

// Sets `floor` and `repaired_us` in `groups`, which is as in an Outlook.
void outlook_price_kernels(const Device *device, const Profile *profile, const Findings *findings,
                           GroupOutlook *const *groups);

// Whether it is one of the warnings that are repaired together.
bool outlook_repairs(const Finding *finding);
// What the finding alone saves in a group.
double outlook_group_saving_us(const Finding *finding, const ProfileGroup *group,
                               double kernels_us);
