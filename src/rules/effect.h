// What a finding's repair does to the profile that it came from, kept so that several repairs can
// be played together.
#pragma once

#include "rules/program/shared/review.h"

typedef struct GroupSaving {
    const ProfileKernel *kernel;
    const ProfileGroup *group;
    double us;
} GroupSaving;

typedef struct EventEdit {
    const EventLog *log;
    uint32_t event;
    EventChange change;
} EventEdit;

typedef struct OwnCost {
    const EventLog *log;
    double us;
} OwnCost;

// A priced finding with no effect is taken to speed up all kernels alike.
typedef struct RepairEffect {
    ARRAY(GroupSaving) savings;
    ARRAY(EventEdit) edits;
    ARRAY(OwnCost) costs; // paid once, as set-up
} RepairEffect;
